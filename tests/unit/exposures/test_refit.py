"""The refit on arrays, with simulated counts and random signatures."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import nnls
from scipy.special import gammaln, logsumexp, xlogy

from sigweave.exposures.attribution import compute_attribution_probabilities
from sigweave.exposures.model import NoiseModel, SignaturePrior
from sigweave.exposures.posterior import Posterior
from sigweave.exposures.refit import fit_exposures

SIGNATURE_COUNT = 40
SIGNATURES = np.random.default_rng(1).dirichlet(np.full(96, 0.4), SIGNATURE_COUNT)


def simulate_cohort(sample_count, mutation_count):
    """Return counts and true exposures. Each sample has about three of the first 8 signatures."""
    rng = np.random.default_rng(2)
    shape = (sample_count, SIGNATURE_COUNT)
    weights = rng.uniform(0.2, 1, shape)
    weights[rng.random(shape) >= 0.3] = 0
    weights[:, 8:] = 0
    weights[:, 0] += 0.3
    exposures = weights / weights.sum(axis=1, keepdims=True) * mutation_count
    return rng.poisson(exposures @ SIGNATURES), exposures


@pytest.mark.parametrize("mutation_count", [500, 20_000])
def test_refit_detects_signatures_with_calibrated_intervals(mutation_count):
    counts, true_exposures = simulate_cohort(200, mutation_count)

    estimates = fit_exposures(counts, SIGNATURES)

    is_detected = estimates.exposures > 0
    is_present = true_exposures > 0
    f1_score = 2 * (is_detected & is_present).sum() / (is_detected.sum() + is_present.sum())
    is_covered = (estimates.lower <= true_exposures) & (true_exposures <= estimates.upper)
    assert f1_score > 0.97
    assert 0.90 <= is_covered[is_present].mean() <= 0.98
    assert estimates.goodness.poor_fit.mean() <= 0.01


def test_exposures_agree_with_weighted_least_squares():
    counts, true_exposures = simulate_cohort(1, 100_000)
    is_present = true_exposures[0] > 0
    weights = (true_exposures[0] @ SIGNATURES) ** -0.5
    expected = np.zeros(SIGNATURE_COUNT)
    expected[is_present], _ = nnls((SIGNATURES[is_present] * weights).T, counts[0] * weights)

    actual = fit_exposures(counts, SIGNATURES).exposures[0]

    np.testing.assert_allclose(actual, expected, rtol=0.02)


@pytest.mark.parametrize("sample_count", [1, 40])
def test_signature_missing_from_reference_gives_poor_fit(sample_count):
    counts, _ = simulate_cohort(sample_count, 5000)
    rng = np.random.default_rng(3)
    counts[0] += rng.poisson(2000 * rng.dirichlet(np.full(96, 0.2)))

    is_poor_fit = fit_exposures(counts, SIGNATURES).goodness.poor_fit

    assert list(np.flatnonzero(is_poor_fit)) == [0]


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 5, 10**7]), st.integers(1, 5))
def test_exposures_sum_to_mutation_count(seed, mutation_count, signature_count):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(mutation_count, rng.dirichlet(np.full(96, 0.1)), 2)
    signatures = rng.dirichlet(np.full(96, 0.02), signature_count)

    estimates = fit_exposures(counts, signatures)
    probabilities = compute_attribution_probabilities(estimates.exposures[0], signatures)

    np.testing.assert_allclose(estimates.exposures.sum(axis=1), mutation_count)
    assert (estimates.lower <= estimates.exposures).all()
    assert (estimates.exposures <= estimates.upper * (1 + 1e-9)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1 if mutation_count else 0)


def integrate_log_evidence(counts, signatures, channel_loadings, nb_size):
    """Integrate over two gamma-distributed exposures and one normal factor, on a grid."""
    exposure_grid, exposure_step = np.linspace(1, 1200, 90, retstep=True)
    factor_grid, factor_step = np.linspace(-4, 4, 41, retstep=True)
    *exposures, factor = np.meshgrid(exposure_grid, exposure_grid, factor_grid, indexing="ij")
    means = np.stack(exposures, -1) @ signatures * np.exp(factor[..., None] * channel_loadings)
    log_joint = stats.nbinom.logpmf(counts, nb_size, nb_size / (nb_size + means)).sum(axis=-1)
    log_joint += stats.norm.logpdf(factor)
    log_joint += stats.gamma.logpdf(exposures, 2, scale=counts.sum() / 4).sum(axis=0)
    return logsumexp(log_joint) + np.log(exposure_step**2 * factor_step)


@pytest.mark.parametrize("factor_count", [0, 1])
def test_log_evidence_agrees_with_numerical_integration(factor_count):
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(30, 2), 2)
    loadings = rng.normal(0, 0.15, (1, 30))
    counts = rng.poisson([500, 300] @ signatures * np.exp(loadings[0])).astype(float)
    nb_size = 200
    prior = SignaturePrior(
        log_odds=np.zeros(2), gamma_shapes=np.full(2, 2.0), mean_fractions=np.full(2, 0.5)
    )
    noise_model = NoiseModel(loadings[:factor_count], np.full(30, 1 / nb_size), log_weight=0)
    expected = integrate_log_evidence(counts, signatures, noise_model.loadings.sum(axis=0), nb_size)

    actual = Posterior(signatures, prior, [noise_model]).compute_log_evidence(counts)

    omitted_constant = (xlogy(counts, counts) - gammaln(counts + 1)).sum()  # same for every model
    assert actual + omitted_constant == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("fraction", [0.05, 0.15, 0.4])
def test_minor_slab_adds_its_density_to_the_evidence(fraction):
    counts = np.round(np.array([1 - fraction, fraction]) @ SIGNATURES[:2] * 100_000)
    noise_model = NoiseModel(np.full((1, 96), 1e-3), np.full(96, 1e-4), log_weight=0)
    main_prior = SignaturePrior(np.full(2, -3.0), np.full(2, 3.0), np.full(2, 0.5))
    mixture_prior = replace(main_prior, minor_log_odds=np.array([-np.inf, -3.0]))
    _, shapes, means = mixture_prior.stack_slabs()
    densities = stats.gamma.pdf(fraction, shapes[:, 1], scale=means[:, 1] / shapes[:, 1])

    main_evidence, mixture_evidence = (
        Posterior(SIGNATURES[:2], prior, [noise_model]).compute_log_evidence(counts)
        for prior in (main_prior, mixture_prior)
    )

    expected_gain = np.log(densities.sum() / densities[0])
    assert mixture_evidence - main_evidence == pytest.approx(expected_gain, abs=0.05)
