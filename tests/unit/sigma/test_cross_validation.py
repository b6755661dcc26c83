"""Held-out likelihoods, and the exclusion of each fold from what it is scored with."""

from dataclasses import replace

import numpy as np
import pytest
from support.sigma_samples import (
    BLURRED_SIGNATURES,
    SIGNATURE_TABLE,
    learn_prior,
    simulate_blurred_sample,
    simulate_blurred_tumors,
    simulate_cloud_signature_cohort,
)

from sigweave.sigma.cloud_signatures import CloudCounts, CohortParameters, fit_cloud_spectra
from sigweave.sigma.cross_validation import compute_held_out_scores
from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.models import SigmaModel
from sigweave.simulation.cohort import build_planted_clouds
from sigweave.simulation.tumor import convert_to_substitutions

PUBLISHED_MODEL = SigmaModel("published", 5)
EXTENDED_MODEL = SigmaModel("extended", 5)


def permute_samples(samples):
    return [sample.permute(np.random.default_rng(1)) for sample in samples]


def compute_cohort_gains(samples, fold_count=6):
    """Return the summed held-out gains of the published and the extended model."""
    starts = RandomStarts(BLURRED_SIGNATURES, "S", 5)
    priors = learn_prior(samples, BLURRED_SIGNATURES, EXTENDED_MODEL, fold_count)
    parameters = CohortParameters([], np.empty((fold_count, 0, 96)), priors, is_stranded=True)
    models = [PUBLISHED_MODEL, EXTENDED_MODEL]
    scores = sum(compute_held_out_scores(sample, models, starts, parameters) for sample in samples)
    return scores[1:] - scores[0]


def test_held_out_gain_is_positive_only_for_ordered_mutations():
    tumors = simulate_blurred_tumors(8, build_planted_clouds())
    samples = [convert_to_substitutions(tumor) for tumor in tumors]

    published_gain, extended_gain = compute_cohort_gains(samples)
    permuted_gains = compute_cohort_gains(permute_samples(samples))

    assert extended_gain > max(published_gain, 100)
    assert (permuted_gains < 0).all()


def test_fold_prior_excludes_its_fold():
    mutations = simulate_blurred_sample()
    modified = replace(mutations, channels=np.where(mutations.contigs == 2, 0, mutations.channels))

    priors = learn_prior([mutations], BLURRED_SIGNATURES, EXTENDED_MODEL, fold_count=6)
    modified_priors = learn_prior([modified], BLURRED_SIGNATURES, EXTENDED_MODEL, fold_count=6)

    is_unchanged = np.isclose(priors, modified_priors, rtol=1e-9).all(axis=1)
    assert list(np.flatnonzero(is_unchanged)) == [2]


@pytest.fixture(scope="module")
def cloud_signature_samples():
    _, tumors = simulate_cloud_signature_cohort()
    return [convert_to_substitutions(tumor) for tumor in tumors]


def fit_fold_spectra(samples):
    counts = [CloudCounts.from_substitutions(sample, 2000, fold_count=6) for sample in samples]
    signatures = SIGNATURE_TABLE.T.to_numpy()
    return fit_cloud_spectra(counts, signatures, 1, np.random.default_rng(1), by_fold=True)


def test_fold_cloud_signatures_exclude_their_fold(cloud_signature_samples):
    truncated_samples = [
        sample[(sample.contigs != 2) | (sample.positions < 10**7)]
        for sample in cloud_signature_samples
    ]

    spectra = fit_fold_spectra(cloud_signature_samples)
    truncated_spectra = fit_fold_spectra(truncated_samples)

    unchanged_folds = np.flatnonzero((spectra == truncated_spectra).all(axis=(1, 2)))
    assert list(unchanged_folds) == [2]


def test_permuted_samples_have_no_cloud_signatures(cloud_signature_samples):
    assert fit_fold_spectra(permute_samples(cloud_signature_samples)).size == 0
