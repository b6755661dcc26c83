"""The marginal likelihood (evidence) of a factorisation, by Laplace's approximation.

Counts are negative binomial. Exposures have a spike-and-slab prior: a signature is present in a
sample with a prevalence estimated from the cohort, and its fraction of the sample's mutations
is then exponentially distributed. The exposures are integrated out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from sigweave.extraction.factors import Factors
from sigweave.extraction.kernels import compute_exposure_statistics

MIN_PRESENCE = 0.5  # the posterior probability from which a signature counts as present
_NB_SIZE_BOUNDS = (1.0, 10_000.0)
_MAX_LOG_BAYES_FACTOR = 30  # bounds the argument of exp(); the excess is added back as a logarithm
_PREVALENCE_ITERATION_COUNT = 12
_PREVALENCE_PSEUDOCOUNT = 0.01  # samples with, and samples without, each signature


@dataclass(frozen=True, eq=False)
class Evidence:
    """The score of a factorisation, and the posterior presence of each signature."""

    cost: float  # negative log marginal likelihood up to a constant, in nats; lower is better
    presence: np.ndarray  # (rank, samples): the probability that an exposure is non-zero


def compute_nb_variance(means: np.ndarray, nb_size: float) -> np.ndarray:
    """Return the variance of negative binomial counts with these `means`."""
    return means + means * means / nb_size


def compute_signature_information(factors: Factors, nb_size: float) -> np.ndarray:
    """Return the diagonal of the Fisher information of the signatures, (rank, channels)."""
    variances = compute_nb_variance(factors.reconstruct(), nb_size) + 0.1  # bounded away from zero
    return factors.exposures**2 @ (1 / variances).T


def compute_evidence(counts: np.ndarray, factors: Factors, nb_size: float) -> Evidence:
    """Score `factors` on `counts`, (channels, samples).

    Costs are comparable between ranks, but only for the same `counts` and `nb_size`.
    """
    fitted = factors.reconstruct()
    data_cost = np.vdot(counts + nb_size, np.log1p(fitted / nb_size))
    data_cost -= np.vdot(counts, np.log(fitted))
    # Each signature entry has a log-normal prior. Its Occam penalty grows with the Fisher
    # information about its logarithm.
    information = factors.exposures**2 @ (1 / compute_nb_variance(fitted, nb_size)).T
    signature_cost = (np.log1p(factors.signatures**2 * information) + 1).sum() / 2
    exposure_cost, presence = _compute_exposure_cost(factors, fitted, counts.sum(axis=0), nb_size)
    return Evidence(float(data_cost + signature_cost + exposure_cost), presence)


def _compute_exposure_cost(
    factors: Factors, fitted: np.ndarray, sample_totals: np.ndarray, nb_size: float
) -> tuple[float, np.ndarray]:
    """Return the exposures' Occam penalty, in nats, and their posterior presence."""
    errors, gains = _compute_errors_and_gains(factors, fitted, nb_size)
    log_bayes_factors = _compute_log_bayes_factors(
        fractions=factors.exposures / sample_totals, errors=errors / sample_totals, gains=gains
    )
    bayes_factors = np.exp(np.minimum(log_bayes_factors, _MAX_LOG_BAYES_FACTOR))

    # Estimate each signature's prevalence by expectation-maximisation.
    prevalence = np.full((len(factors), 1), 0.5)
    smoothed_sample_count = len(sample_totals) + 2 * _PREVALENCE_PSEUDOCOUNT
    for _ in range(_PREVALENCE_ITERATION_COUNT):
        presence = prevalence * bayes_factors / (prevalence * bayes_factors + 1 - prevalence)
        carrier_counts = presence.sum(axis=1, keepdims=True)
        prevalence = (carrier_counts + _PREVALENCE_PSEUDOCOUNT) / smoothed_sample_count

    clipped_excess = np.maximum(log_bayes_factors - _MAX_LOG_BAYES_FACTOR, 0)
    log_marginals = np.log(1 - prevalence + prevalence * bayes_factors) + clipped_excess
    return float((gains - log_marginals).sum()), presence


def _compute_errors_and_gains(factors: Factors, fitted: np.ndarray, nb_size: float) -> np.ndarray:
    """Return each exposure's standard error and log-likelihood gain, as (2, rank, samples)."""
    signatures = np.array(factors.signatures, order="C")
    exposures = np.array(factors.exposures.T, order="C")
    fitted = np.array(fitted.T, order="C")
    descending_order = np.argsort(-exposures)
    scratch = np.empty((len(factors) + 2, fitted.shape[1]))
    statistics = np.zeros((2, *exposures.shape))
    errors, gains = statistics
    compute_exposure_statistics(
        signatures, exposures, descending_order, fitted, float(nb_size), scratch, errors, gains
    )
    return np.ascontiguousarray(statistics.swapaxes(1, 2))


def _compute_log_bayes_factors(
    fractions: np.ndarray, errors: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    """Return the log Bayes factor of presence against absence for each exposure.

    `fractions` and their standard `errors` are relative to the sample's total. `gains` are the
    log-likelihood ratios at the fitted exposures. All are (rank, samples).
    """
    # The mean of the exponential prior: the mean fraction among the signature's likely carriers.
    carrier_weights = gains / (gains + 2) + 1e-9
    weighted_sums = (carrier_weights * fractions).sum(axis=1, keepdims=True)
    prior_means = weighted_sums / carrier_weights.sum(axis=1, keepdims=True) + errors
    # Rational approximations to the mean and the integral of a normal likelihood truncated at 0.
    z = fractions / errors
    truncated_means = fractions + 0.8 * errors / (1 + z * z)
    widths = np.sqrt(2 * np.pi) * errors * (1 - 0.5 / (1 + z + z**4))
    # The Occam factor is the prior density at the exposure times the width of the likelihood.
    log_occam_factors = np.log(widths / prior_means) - truncated_means / prior_means
    return gains + np.minimum(log_occam_factors, 0)


def estimate_nb_size(counts: np.ndarray, factors: Factors) -> float:
    """Return the negative binomial size with the best evidence. Variance is m + m^2 / size."""
    values, frequencies = np.unique(counts, return_counts=True)

    def compute_cost(log_size: float) -> float:
        nb_size = np.exp(log_size)
        # The terms of the log-likelihood that depend on the size and that `cost` omits.
        size_terms = gammaln(values + nb_size) - gammaln(nb_size) - values * log_size
        return compute_evidence(counts, factors, nb_size).cost - frequencies @ size_terms

    optimum = minimize_scalar(compute_cost, bounds=np.log(_NB_SIZE_BOUNDS), options={"xatol": 0.1})
    return float(np.exp(optimum.x))
