"""Transitions between adjacent dependent mutations, as observed and after permutation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sigweave.randomness import create_rng
from sigweave.sigma.cloud_signatures import MAX_COHORT_SAMPLES
from sigweave.sigma.hmm import HMM
from sigweave.sigma.models import CloudSequences, SigmaModel
from sigweave.sigma.prior import CohortSample, fit_cohort_prior, iter_sample_hmms


class PermutationFits(NamedTuple):
    """One sample's fits to the observed order (index 0) and to each permutation."""

    transitions: np.ndarray  # (1 + permutations, K, K)
    log_likelihoods: np.ndarray  # (1 + permutations,)


def count_transitions(paths: np.ndarray, clouds: CloudSequences, rank: int) -> np.ndarray:
    """Count adjacent pairs of dependent states in `paths`, (mutations, fits): (fits, K, K)."""
    shape = (paths.shape[1], rank + 1, rank + 1)  # the last state is sky-like
    target_rows = np.delete(np.arange(len(paths)), clouds.bounds[:-1])
    indices = (np.arange(shape[0]), paths[target_rows - 1], paths[target_rows])
    counts = np.bincount(np.ravel_multi_index(indices, shape).ravel(), minlength=np.prod(shape))
    return counts.reshape(shape)[:, :rank, :rank]


def get_permutation_count(sample_count: int) -> int:
    """Return the permutations per sample. A small cohort needs more to reach a small p-value."""
    if sample_count <= 8:
        return 63
    return 31 if sample_count <= 60 else 15


def iter_permutation_fits(
    model: SigmaModel,
    samples: Mapping[str, CohortSample],
    signatures: np.ndarray,
    cloud_spectra: np.ndarray,
    seed: int,
) -> Iterator[PermutationFits]:
    """Yield the fits of each of `samples`, for the permutation tests.

    A prior that had seen a sample's observed order would favour it. So `samples` are split in two
    halves, and each is fitted under the prior of the other.
    """
    permutation_count = get_permutation_count(len(samples))
    halves = [dict(list(samples.items())[offset::2]) for offset in (0, 1)]
    for tested_half, training_half in zip(halves, reversed(halves), strict=True):
        training_samples = list(training_half.values())[: MAX_COHORT_SAMPLES // 2]
        prior = fit_cohort_prior(model, training_samples, signatures, cloud_spectra)
        hmms = iter_sample_hmms(model, [*tested_half.values()], signatures, cloud_spectra, prior)
        for (name, sample), hmm in zip(tested_half.items(), hmms, strict=True):
            clouds = model.encode_clouds(sample.clouds)
            rng = create_rng(seed, "null", name)
            yield fit_permutations(hmm, clouds, prior, permutation_count, rng)


def fit_permutations(
    initial_hmm: HMM,
    clouds: CloudSequences,
    prior: np.ndarray,
    permutation_count: int,
    rng: np.random.Generator,
) -> PermutationFits:
    """Fit and decode the observed `clouds`, and `permutation_count` permutations of their channels.

    Gaps and strands stay in position. Every fit begins at `initial_hmm`, which has one fit.
    """
    permutations = [rng.permutation(clouds.channels) for _ in range(permutation_count)]
    clouds = clouds._replace(channels=np.column_stack([clouds.channels, *permutations]))
    hmm = replace(
        initial_hmm,
        sky_weights=initial_hmm.sky_weights.repeat(1 + permutation_count, axis=0),
        parameters=initial_hmm.parameters.repeat(1 + permutation_count, axis=0),
    ).fit(clouds, prior)
    paths, _ = hmm.decode_viterbi(clouds)
    return PermutationFits(
        count_transitions(paths, clouds, hmm.model.rank), hmm.compute_log_likelihood(clouds)
    )
