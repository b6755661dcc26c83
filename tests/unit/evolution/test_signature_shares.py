"""Shares of uncertain classes against a direct search, and the test against exact references."""

import numpy as np
import pytest
from scipy import optimize, stats

from sigweave.evolution.change_test import Classes, compute_change_statistics, compute_p_value
from sigweave.evolution.shares import PatientSignatures, ShareFit

OVERLAPPING = PatientSignatures(
    ["A", "B"], np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]), np.array([0.5, 0.5]), ["A", "B"]
)
DISJOINT = PatientSignatures(["A", "B"], np.eye(2), np.array([0.5, 0.5]), ["A", "B"])


def draw_classes(rng, true_shares, size):
    """Return channels, and memberships that are the true probabilities of each class."""
    after = rng.beta(0.3, 0.3, size)
    is_a = rng.random(size) < np.where(rng.random(size) < after, *true_shares[::-1])
    cumulative = OVERLAPPING.spectra.cumsum(axis=1)[np.where(is_a, 0, 1)]
    return (rng.random((size, 1)) > cumulative).sum(axis=1), np.column_stack([1 - after, after])


def test_shares_maximise_the_posterior():
    channels, memberships = draw_classes(np.random.default_rng(1), (0.8, 0.3), 200)
    first, second = OVERLAPPING.spectra[:, channels]

    def compute_loss(shares):
        likelihoods = (memberships @ shares) * first + (memberships @ (1 - shares)) * second
        return -np.log(likelihoods).sum() - 2 * np.log(shares * (1 - shares)).sum()

    expected = optimize.minimize(compute_loss, [0.5, 0.5], bounds=[(0.01, 0.99)] * 2).x
    actual = ShareFit(channels, memberships, OVERLAPPING, prior_shares=OVERLAPPING.shares)
    np.testing.assert_allclose(actual.shares[:, 0], expected, atol=2e-3)


def test_intervals_cover_true_shares():
    rng = np.random.default_rng(2)
    is_covered = []
    for _ in range(150):
        lower, upper = ShareFit(
            *draw_classes(rng, (0.7, 0.3), 300), OVERLAPPING
        ).estimate_intervals()
        is_covered += [*((lower[:, 0] < (0.7, 0.3)) & (upper[:, 0] > (0.7, 0.3)))]
    assert 0.91 < np.mean(is_covered) < 0.99


def test_interval_of_absent_signature_is_narrow():
    _, upper = ShareFit(np.zeros(1000, int), np.ones((1000, 1)), DISJOINT).estimate_intervals()
    assert upper[0, 1] < 0.01


def test_p_value_of_certain_classes_matches_fisher():
    channels = np.repeat([0, 1, 0, 1], [24, 16, 16, 24])
    after = np.repeat([0.0, 1.0], 40)
    classes = Classes(channels, 1 - after, after, np.zeros(80, int))

    statistics = compute_change_statistics(classes, DISJOINT, np.random.default_rng(1))

    expected = stats.fisher_exact([[24, 16], [16, 24]]).pvalue
    assert compute_p_value([statistics]) == pytest.approx(
        expected + 0.015, abs=0.025
    )  # an upper bound


def test_p_values_are_uniform_if_only_strata_differ():
    rng = np.random.default_rng(3)
    strata = np.repeat([0, 1], 40)
    p_values = []
    for _ in range(300):
        after = rng.beta(1 + 3 * strata, 4 - 3 * strata)
        channels = (rng.random(80) < 0.2 + 0.6 * strata).astype(int)
        classes = Classes(channels, 1 - after, after, strata)
        p_values.append(compute_p_value([compute_change_statistics(classes, DISJOINT, rng)]))
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
