"""The steps of SigMa that fit all samples together: the extended model's parameters, and tests.

In all functions, `batches` are tables of mutations, and `signature_sources` and `use` are the
arguments of `choose_signatures`. `threshold` is the largest gap within a cloud, in bases.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase

import numpy as np
import pandas as pd
lazy from scipy.special import ndtr, ndtri

from sigweave.catalogs.alphabets.sbs import SBS96
from sigweave.catalogs.counting import select_counted_mutations
from sigweave.digests import compute_digest
from sigweave.parallel import run_tasks
from sigweave.randomness import create_rng
from sigweave.results.tables import Cohort
from sigweave.sigma.cloud_signatures import (
    HELD_OUT_SPLIT_COUNT,
    MAX_COHORT_SAMPLES,
    CohortParameters,
    fit_cloud_spectra,
)
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.models import SigmaModel
from sigweave.sigma.summaries import iter_samples
from sigweave.stages.signature_sources import SignatureSources, choose_signatures
lazy from sigweave.associations.inference import select_one_sample_per_patient
lazy from sigweave.associations.permutations import compute_permutation_p_value
lazy from sigweave.associations.transitions import PatientCounts, estimate_enrichment
lazy from sigweave.sigma.fitting import permute_sample
lazy from sigweave.sigma.prior import CohortSample, fit_cohort_prior
lazy from sigweave.sigma.transitions import get_permutation_count, iter_permutation_fits
lazy from sigweave.stages.matching import MatchResult, build_match_result

_SUBSTITUTION_COLUMNS = ["sample", "chrom", "pos", "ref", "SBS96"]


@dataclass(frozen=True, eq=False)
class PermutationTests:
    """The tests of order within clouds, against permutations of each patient's cloud mutations."""

    dependence_p_value: float
    enrichment: pd.DataFrame  # one row per ordered pair of signatures


def learn_cohort_parameters(
    batches: Iterable[pd.DataFrame],
    signature_sources: SignatureSources,
    threshold: int,
    fold_count: int,
    max_signature_count: int,
    seed: int,
    use: Sequence[str] = (),
) -> CohortParameters:
    """Learn the signatures that occur only in clouds, and then the extended model's prior.

    With `fold_count` 0, fit them for the labels. Otherwise fit them once for each cross-validation
    fold, without that fold.
    """
    signature_table = choose_signatures(signature_sources, use)
    signatures = signature_table.T.to_numpy()

    def summarise_sample(sample: str, mutations: Substitutions) -> list[CohortSample]:
        versions = (
            [mutations] if fold_count else [mutations, permute_sample(mutations, sample, seed)]
        )
        split_count = fold_count or HELD_OUT_SPLIT_COUNT
        return [CohortSample.from_substitutions(each, threshold, split_count) for each in versions]

    summaries = map_sample_subset(summarise_sample, iter_substitution_tables(batches))
    samples, *controls = zip(*summaries.values(), strict=True)
    spectra = fit_cloud_spectra(
        [sample.counts for sample in samples],
        signatures,
        max_signature_count,
        create_rng(seed, "cloud signatures"),
        by_fold=fold_count > 0,
    )
    is_stranded = _has_strands(samples)
    model = SigmaModel("extended", len(signatures) + spectra.shape[1], threshold, (), is_stranded)
    fold_masks = ~np.eye(fold_count, dtype=bool) if fold_count else None
    tasks = [
        partial(fit_cohort_prior, model, cohort_samples, signatures, spectra, fold_masks)
        for cohort_samples in (samples, *controls)
    ]
    priors = run_tasks(tasks, "Cohort prior")
    names = (f"Cloud_{letter}" for letter in ascii_uppercase)
    unused_names = [name for name in names if name not in signature_table]
    return CohortParameters(
        unused_names[: spectra.shape[1]], spectra, np.vstack(priors), is_stranded
    )


def match_cloud_signatures(
    cohort_parameters: CohortParameters, reference_signatures: pd.DataFrame
) -> MatchResult:
    """Match and decompose the cloud signatures, as `match_de_novo_signatures` does."""
    spectra = pd.DataFrame(cohort_parameters.spectra[0].T, SBS96.labels, cohort_parameters.names)
    return build_match_result(spectra, reference_signatures)


def run_permutation_tests(
    batches: Iterable[pd.DataFrame],
    signature_sources: SignatureSources,
    cohort: Cohort,
    threshold: int,
    seed: int,
    use: Sequence[str] = (),
    cohort_parameters: CohortParameters | None = None,
) -> PermutationTests:
    """Test for dependence within clouds, and for each pair's enrichment, on one sample a patient.

    The fits are of the extended model, whichever gives the labels. Without gaps and a prior,
    dependent states absorb chance clouds, and the sky's signatures seem to follow each other.
    """
    signatures = choose_signatures(signature_sources, use).T.to_numpy()
    spectra = cohort_parameters.spectra[0] if cohort_parameters else signatures[:0]
    samples = {
        name: CohortSample.from_substitutions(mutations, threshold, fold_count=1)
        for table in iter_substitution_tables(batches)
        for name, mutations in iter_samples(table)
    }
    burdens = pd.Series({name: samples[name].counts.total.sum() for name in sorted(samples)})
    names = sorted(select_one_sample_per_patient(burdens, cohort.patients), key=compute_digest)
    tested_samples = {name: samples[name] for name in names if len(samples[name].clouds)}
    rank = len(signatures) + len(spectra)
    model = SigmaModel("extended", rank, threshold, is_stranded=_has_strands(samples.values()))

    permutation_count = get_permutation_count(len(tested_samples))
    patient_counts, log_likelihoods = [], []
    for fits in iter_permutation_fits(model, tested_samples, signatures, spectra, seed):
        patient_counts.append(PatientCounts.from_fits(fits.transitions))
        log_likelihoods.append(fits.log_likelihoods)
    p_value = compute_permutation_p_value(np.reshape(log_likelihoods, (-1, 1 + permutation_count)))
    if len(tested_samples) > 1:
        # Each half is fitted under the other's prior. That at most doubles the sum's variance.
        p_value = float(ndtr(ndtri(p_value) / np.sqrt(2)))
    return PermutationTests(
        p_value, estimate_enrichment(patient_counts, permutation_count, rank**2)
    )


def map_sample_subset[T](
    function: Callable[[str, Substitutions], T], tables: Iterable[pd.DataFrame]
) -> dict[str, T]:
    """Return the value of `function` for up to `MAX_COHORT_SAMPLES` samples, by name.

    Samples are selected and ordered by the digest of their name, which is independent of batching.
    """
    items = (
        (sample, function(sample, substitutions))
        for table in tables
        for sample, substitutions in iter_samples(table)
    )
    return dict(
        heapq.nsmallest(MAX_COHORT_SAMPLES, items, key=lambda item: compute_digest(item[0]))
    )


def iter_substitution_tables(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the rows of each of `batches` that SBS96 counts, for `iter_samples`."""
    return (select_counted_mutations(batch[_SUBSTITUTION_COLUMNS], "SBS96") for batch in batches)


def _has_strands(samples: Iterable[CohortSample]) -> bool:
    """Return False if the input writes every substitution by its pyrimidine."""
    return any(sample.has_reverse_strand for sample in samples)
