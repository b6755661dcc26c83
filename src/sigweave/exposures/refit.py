"""Sparse Bayesian refit of samples to known signatures. Each sample is fitted independently."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from sigweave.exposures import model
from sigweave.exposures.goodness_of_fit import (
    MAX_UNEXPLAINED,
    MAX_UNEXPLAINED_WITH_LEARNED_NOISE,
    GoodnessOfFit,
    compute_goodness_of_fit,
)
from sigweave.exposures.posterior import Posterior, draw_standard_normals
from sigweave.randomness import create_rng

# Any sample may have a few false variant calls, so `detection` is shrunk towards the prior with
# the weight of this many mutations.
_FALSE_CALL_COUNT = 3
MIN_BAYES_FACTOR = 3  # posterior odds / prior odds, from which the counts support a signature
_NORMAL_QUANTILE = 1.96  # of a central 95% interval


@dataclass(frozen=True, eq=False)
class ExposureEstimates:
    """Arrays are (samples, K). Exposures and their 95% intervals are in mutations."""

    exposures: np.ndarray  # 0 for an absent signature; each row sums to the sample's mutation count
    detection: np.ndarray  # posterior probability of presence
    is_supported: np.ndarray  # whether the counts favour presence, whatever the prior odds
    lower: np.ndarray
    upper: np.ndarray
    goodness: GoodnessOfFit


def fit_exposures(
    counts: np.ndarray,
    signatures: np.ndarray,
    seed: int = 1,
    prior: model.SignaturePrior | None = None,
    noise_models: Sequence[model.NoiseModel] = (),
    needs_upper_bound: np.ndarray | bool = False,
) -> ExposureEstimates:
    """Fit each row of `counts` (samples, channels) with a subset of `signatures` (K, channels).

    The default `prior` and `noise_models` use no learned parameters, because arrays have no labels.
    An absent signature gets an `upper` bound if its credible interval extends above zero, or if
    the mask `needs_upper_bound` (K,) marks it.
    """
    counts = _copy_for_kernels(counts)
    prior = prior or model.build_signature_prior([""] * len(signatures))
    noise_models = noise_models or model.build_noise_models(counts.shape[1])
    posterior = Posterior(_copy_for_kernels(signatures), prior, noise_models)
    standard_normals = draw_standard_normals(create_rng(seed, "intervals"))
    totals = counts.sum(axis=1, keepdims=True)
    exposures, margins, detection, lower, upper = np.zeros((5, len(counts), len(signatures)))
    for row in np.flatnonzero(totals):
        posterior.compute_log_evidence(counts[row])
        detection[row] = posterior.compute_inclusion_probabilities()
        raw_exposures, standard_errors = posterior.estimate_exposures()
        exposures[row] = raw_exposures * totals[row] / raw_exposures.sum()
        margins[row] = _NORMAL_QUANTILE * standard_errors * totals[row] / raw_exposures.sum()
        lower[row], upper[row] = posterior.estimate_intervals(standard_normals)
        is_absent = raw_exposures == 0
        for k in np.flatnonzero(is_absent & (needs_upper_bound | (upper[row] > 0))):
            upper[row, k] = max(upper[row, k], posterior.estimate_upper_bound(int(k)))

    log_odds = np.logaddexp(prior.log_odds, prior.minor_log_odds)
    is_supported = detection >= expit(log_odds + np.log(MIN_BAYES_FACTOR))
    is_forced = prior.log_odds == model.FORCED_LOG_ODDS
    if is_forced.any():  # no set lacks these, so their Bayes factors need a fit at even odds
        unforced_prior = replace(prior, log_odds=np.where(is_forced, 0, prior.log_odds))
        unforced_estimates = fit_exposures(counts, signatures, seed, unforced_prior, noise_models)
        is_supported[:, is_forced] = unforced_estimates.is_supported[:, is_forced]
    prevalence = expit(log_odds).clip(max=model.MAX_PREVALENCE)
    prior_detection = np.where(totals > 0, prevalence, 0)
    detection = totals * detection.clip(max=1) + _FALSE_CALL_COUNT * prior_detection
    detection /= totals + _FALSE_CALL_COUNT
    has_learned_noise = any(len(noise_model.loadings) for noise_model in noise_models)
    max_unexplained = MAX_UNEXPLAINED_WITH_LEARNED_NOISE if has_learned_noise else MAX_UNEXPLAINED
    return ExposureEstimates(
        exposures=exposures,
        detection=detection,
        is_supported=is_supported,
        # The exposures assume nearly Poisson noise, and the credible intervals the selected noise
        # model. The two fits can disagree, so the result spans the 95% interval of each.
        lower=np.minimum(lower, exposures - margins).clip(min=0),
        upper=np.maximum(upper, exposures + margins).clip(max=totals),
        goodness=compute_goodness_of_fit(counts, exposures, signatures, max_unexplained),
    )


def compute_sample_log_evidence(
    counts: np.ndarray,
    signatures: np.ndarray,
    prior: model.SignaturePrior,
    noise_models: Sequence[model.NoiseModel],
) -> np.ndarray:
    """Return the log evidence of each row of `counts`, or 0 for a row without mutations.

    It serves to compare two rescalings of the same `signatures`. Shapes are as in `fit_exposures`.
    """
    posterior = Posterior(_copy_for_kernels(signatures), prior, noise_models)
    rows = _copy_for_kernels(counts)
    return np.array([posterior.compute_log_evidence(row) if row.any() else 0 for row in rows])


def _copy_for_kernels(array: np.ndarray) -> np.ndarray:
    """Return a writable C-ordered float copy. Any other array type would recompile the kernels."""
    return np.array(array, float, order="C")
