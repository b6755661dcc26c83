"""The collapsed Gibbs sampler."""

import numpy as np
import pytest
from scipy.special import gammaln, softmax

from sigweave.extraction.gibbs import average_with_gibbs_mean
from sigweave.extraction.kernels import run_gibbs_sweep
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.results import Candidates, SearchResult
from sigweave.extraction.sparse import SparseNMF
from sigweave.extraction.sparse_method import SparseExtractor

# Four mutations in three channels and two samples, for a model with two signatures.
CHANNELS = np.array([0, 0, 1, 2])
SAMPLES = np.array([0, 0, 0, 1])
STATE_SHAPE = (2, 2, 2, 2)


def count_labels(labels):
    """Return the label counts by channel, by sample and in total, with pseudocounts."""
    channel_counts = np.full((3, 2), 0.7)
    sample_counts = np.tile([0.3, 1.2], (2, 1))
    np.add.at(channel_counts, (CHANNELS, labels), 1)
    np.add.at(sample_counts, (SAMPLES, labels), 1)
    return channel_counts, sample_counts, channel_counts.sum(axis=0)


def compute_log_posterior(labels):
    """Return the collapsed LDA log posterior of `labels`, up to a constant."""
    channel_counts, sample_counts, totals = count_labels(np.array(labels))
    return gammaln(channel_counts).sum() + gammaln(sample_counts).sum() - gammaln(totals).sum()


def simulate_fit(mutations_per_sample, rng):
    """Return true signatures, a perturbed copy of them, and a model of 300 samples."""
    true_signatures = rng.dirichlet(np.ones(96), 3)
    start = 0.6 * true_signatures + 0.4 * rng.dirichlet(np.ones(96), 3)
    fractions = rng.dirichlet(np.full(3, 0.3), 300).T
    counts = rng.poisson(true_signatures.T @ fractions * mutations_per_sample)
    return true_signatures, start, SparseNMF(counts, nb_size=100)


def test_gibbs_state_frequencies_match_exact_posterior():
    sweep_count = 40_000
    labels = np.zeros(4, int)
    label_counts = count_labels(labels)
    visit_counts = np.zeros(STATE_SHAPE)

    for uniforms in np.random.default_rng(1).random((sweep_count, 4)):
        run_gibbs_sweep(CHANNELS, SAMPLES, labels, *label_counts, uniforms, np.empty(2))
        visit_counts[*labels] += 1

    expected = softmax([compute_log_posterior(state) for state in np.ndindex(STATE_SHAPE)])
    np.testing.assert_allclose(visit_counts.ravel() / sweep_count, expected, atol=0.015)


def test_gibbs_averaging_reduces_error_at_low_counts():
    rng = np.random.default_rng(1)
    true_signatures, start, model = simulate_fit(mutations_per_sample=60, rng=rng)

    actual = average_with_gibbs_mean(model, start, rng)

    assert np.abs(actual - true_signatures).sum() < 0.7 * np.abs(start - true_signatures).sum()


@pytest.mark.parametrize(("mutations_per_sample", "is_refined"), [(60, True), (6000, False)])
def test_only_low_counts_are_refined(mutations_per_sample, is_refined):
    _, start, model = simulate_fit(mutations_per_sample, np.random.default_rng(1))
    factors = model.initialise_exposures(start)
    candidates = Candidates(start, len(start), [SearchResult(start, start[:0], 0, model.nb_size)])

    actual = SparseExtractor(model.counts, ExtractionMethod()).refine_solution(factors, candidates)

    assert np.allclose(actual.signatures, start, atol=1e-4) != is_refined
