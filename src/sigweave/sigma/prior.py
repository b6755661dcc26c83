"""The extended model's empirical Bayes prior: Dirichlet pseudo-counts pooled over the cohort.

The parameter tables `rho`, `pi`, `A`, `B` and `strand` are defined in `sigma.models`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigweave.sigma.cloud_signatures import CloudCounts
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.fitting import create_hmm, select_sky_counts
from sigweave.sigma.hmm import HMM
from sigweave.sigma.mixture import build_emissions, fit_mixture
from sigweave.sigma.models import SKY_LIKE, SigmaModel

_MAX_SAMPLE_MUTATIONS = 500  # in clouds; more are thinned, so that no hypermutator dominates
_ROUND_COUNT = 4  # of fitting every sample and pooling its expected counts
# Total pseudo-counts of each probability distribution.
_WEAK_CONCENTRATION = 2
_COHORT_CONCENTRATION = 5
_CHAIN_CONCENTRATION = 10  # of a row of `A`
_SKY_LIKE_ODDS = 9


@dataclass(frozen=True, eq=False)
class CohortSample:
    """The part of one sample that the cohort-level fits need."""

    clouds: Substitutions  # thinned to about `_MAX_SAMPLE_MUTATIONS`
    counts: CloudCounts  # of all its mutations
    has_reverse_strand: bool

    @classmethod
    def from_substitutions(
        cls, mutations: Substitutions, threshold: int, fold_count: int
    ) -> CohortSample:
        clouds = mutations[mutations.is_in_cloud(threshold)]
        return cls(
            clouds.thin_clouds(threshold, _MAX_SAMPLE_MUTATIONS),
            CloudCounts.from_substitutions(mutations, threshold, fold_count),
            has_reverse_strand=not mutations.forward.all(),
        )


def build_weak_prior(model: SigmaModel) -> np.ndarray:
    """Return data-independent pseudo-counts, (parameters,).

    They favour self-transitions between dependent states. They also favour the sky-like state,
    because a dependent state can mimic the sky and would otherwise absorb its mutations.
    """
    indices = model.parameter_indices
    weights = np.ones(len(model.free_parameter_mask))
    weights[np.diagonal(indices["A"])] = model.rank
    weights[indices["rho"][:, SKY_LIKE]] = _SKY_LIKE_ODDS
    weights[indices["B"][:, :, SKY_LIKE]] = _SKY_LIKE_ODDS
    return _WEAK_CONCENTRATION * model.normalise_distributions(weights)


def iter_sample_hmms(
    model: SigmaModel,
    samples: Sequence[CohortSample],
    signatures: np.ndarray,
    cloud_spectra: np.ndarray,
    prior: np.ndarray,
    fold_masks: np.ndarray | None = None,
) -> Iterator[HMM]:
    """Yield each sample's unfitted HMM: the mean of `prior`, and the weights of its sky.

    There is one fit for each row of `prior`, (fits, parameters), and of `fold_masks`, (fits,
    folds); without `fold_masks`, one fit that sees all folds.
    """
    if not samples:
        return
    sky_counts = np.array([sample.counts.sky for sample in samples])
    all_counts = np.array([sample.counts.total for sample in samples])
    fold_weights = np.ones((1, sky_counts.shape[1])) if fold_masks is None else fold_masks
    counts = select_sky_counts(fold_weights @ sky_counts, fold_weights @ all_counts)
    counts = counts.reshape(-1, signatures.shape[1])
    initial_weights = np.full((len(counts), len(signatures)), 1 / len(signatures))
    weights = fit_mixture(counts, build_emissions(signatures), initial_weights)
    parameters = model.normalise_distributions(prior)
    for sky_weights in np.split(weights, len(samples)):
        yield create_hmm(model, signatures, cloud_spectra, sky_weights, parameters, fold_masks)


def fit_cohort_prior(
    model: SigmaModel,
    samples: Sequence[CohortSample],
    signatures: np.ndarray,
    cloud_spectra: np.ndarray,
    fold_masks: np.ndarray | None = None,
) -> np.ndarray:
    """Return pseudo-counts, (fits, parameters), whose mean pools the fits to all `samples`.

    Each round fits every sample under the previous round's prior. `fold_masks` is as in
    `iter_sample_hmms`, and `signatures` and `cloud_spectra` as in `create_hmm`.
    """
    weak_prior = np.tile(build_weak_prior(model), (1 if fold_masks is None else len(fold_masks), 1))
    concentrations = np.full(weak_prior.shape[1], _COHORT_CONCENTRATION)
    concentrations[model.parameter_indices["A"]] = _CHAIN_CONCENTRATION
    samples = [sample for sample in samples if len(sample.clouds)]
    sample_clouds = [model.encode_clouds(sample.clouds) for sample in samples]
    hmms = list(iter_sample_hmms(model, samples, signatures, cloud_spectra, weak_prior, fold_masks))
    prior = weak_prior
    for _ in range(_ROUND_COUNT):
        mean = model.normalise_distributions(prior)
        counts = weak_prior.copy()
        for hmm, clouds in zip(hmms, sample_clouds, strict=True):
            counts += replace(hmm, parameters=mean).fit(clouds, prior).expected_counts
        prior = concentrations * model.normalise_distributions(counts)
    return prior
