"""Pearson residuals, enrichment and the saddlepoint approximation, against exact values."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sigweave.associations.permutations import compute_permutation_p_value
from sigweave.associations.transitions import (
    PatientCounts,
    compute_pearson_residuals,
    estimate_enrichment,
)


def test_pearson_residuals_match_scipy():
    counts = np.random.default_rng(1).poisson(30, (4, 4))
    expected_counts = stats.contingency.expected_freq(counts)

    actual = compute_pearson_residuals(counts, np.ones((4, 4)))

    np.testing.assert_allclose(actual, (counts - expected_counts) / np.sqrt(expected_counts))


def test_masked_diagonal_does_not_affect_residuals():
    counts = np.outer([1, 2, 3, 4], [5, 1, 2, 2]) + 100 * np.eye(4)

    np.testing.assert_allclose(compute_pearson_residuals(counts, 1 - np.eye(4)), 0, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_saddlepoint_p_value_approximates_enumeration(seed):
    values = np.random.default_rng(seed).gamma(1, 10, (7, 5))
    values[:, 0] += seed * 3
    scores = values / np.sqrt(values.var(axis=1, keepdims=True) + 0.25)
    observed_sum = scores[:, 0].sum()
    expected = np.mean([sum(draw) >= observed_sum - 1e-9 for draw in product(*scores)])

    actual = compute_permutation_p_value(values)

    # A sum below its mean gets p = 1, so only p-values up to 0.5 are comparable.
    assert min(actual, 0.5) == pytest.approx(min(expected, 0.5), rel=0.4)


def estimate_from_counts(counts):
    """Return the enrichment table for `counts`, (patients, 1 + permutations, pairs)."""
    patient_counts = [PatientCounts.from_fits(fits) for fits in counts]
    return estimate_enrichment(patient_counts, counts.shape[1] - 1, counts.shape[2])


def simulate_counts(rng, patient_count, enrichments, cluster_size=1):
    """Return counts whose patients differ in rate, and come in clusters of `cluster_size`."""
    rates = rng.lognormal(-1, 1.5, (patient_count, 1, len(enrichments))).repeat(16, axis=1)
    rates[:, 0] *= enrichments
    return rng.poisson(rates) * cluster_size


def test_enrichment_without_overdispersion_matches_exact_binomial_test():
    counts = np.ones((30, 16, 1), int)
    counts[:, 0] = 3
    expected = stats.binomtest(90, 90 + 450, 1 / 16, alternative="greater")
    limits = np.array(stats.binomtest(90, 90 + 450).proportion_ci())

    actual = estimate_from_counts(counts).iloc[0]

    assert actual[["enrichment", "patients"]].tolist() == [3, 30]
    assert actual["p_value"] == pytest.approx(expected.pvalue)
    assert actual[["lower", "upper"]].tolist() == pytest.approx(15 * limits / (1 - limits))


def test_one_patient_cannot_make_a_pair_significant():
    counts = np.zeros((30, 16, 1), int)
    counts[0, 0] = 500

    assert estimate_from_counts(counts)["q_value"].item() == pytest.approx(1 / 16)


@given(seed=st.integers(0, 1000), patient_count=st.integers(0, 40))
def test_q_value_agrees_with_enrichment_and_interval(seed, patient_count):
    rng = np.random.default_rng(seed)
    counts = simulate_counts(rng, patient_count, rng.lognormal(0, 1.5, 25))

    table = estimate_from_counts(counts)

    is_significant = table["q_value"] < 0.05
    assert (table["enrichment"][is_significant] > 1).all()
    assert not (table["lower"][~is_significant] > 1).any()
    assert not (
        (table["lower"] > table["enrichment"]) | (table["upper"] < table["enrichment"])
    ).any()


@pytest.mark.parametrize("cluster_size", [1, 8])
def test_enrichment_test_holds_its_level_and_interval_covers(cluster_size):
    rng = np.random.default_rng(1)

    null_table = estimate_from_counts(simulate_counts(rng, 20, np.ones(2000), cluster_size))
    table = estimate_from_counts(simulate_counts(rng, 20, np.full(2000, 3), cluster_size))

    assert (null_table["p_value"] < 0.05).mean() <= 0.05
    assert (null_table["q_value"] >= 0.05).all()
    assert ((table["lower"] < 3) & (table["upper"] > 3)).mean() > 0.93
    assert (table["q_value"] < 0.05).mean() > 0.8
