"""The compiled bounds and prior of a in the signature k + a * j. See `identifiability`."""

import numpy as np

from sigweave.compiled.jit import jit, jit_inline
from sigweave.compiled.simd import compute_dot_product
from sigweave.extraction.factors import EPSILON

# Limits on subtracting a * j from k: the largest a, and the fraction of a * j that may exceed k,
# with and without half a standard error added to k.
_MAX_SUBTRACTED_COEFFICIENT = 0.8
_MAX_EXCESS_BEYOND_NOISE = 0.02
_MAX_EXCESS = 0.25

# The flatness of a peaked signature such as SBS13, and of a flat one such as SBS5.
_FLATNESS_RANGE = (0.1, 0.6)
# The prior mean position of a in its range, from 0 (lower bound) to 1 (upper bound).
_PEAKED_POSITIONS = (0.2, 0.02)  # for a peaked k: if j is peaked, and if j is flat
_FLAT_POSITION = 0.5  # for a flat k


@jit
def compute_lower_bound(
    signature_k: np.ndarray, signature_j: np.ndarray, errors_k: np.ndarray
) -> float:
    """Return the lowest a for which k + a * j is non-negative, within the standard `errors_k`."""
    return -min(
        _compute_max_multiple(signature_k, errors_k, 0.5, signature_j, _MAX_EXCESS_BEYOND_NOISE),
        _compute_max_multiple(signature_k, errors_k, 0.0, signature_j, _MAX_EXCESS),
        _MAX_SUBTRACTED_COEFFICIENT,
    )


@jit
def compute_upper_bound(
    exposures_k: np.ndarray,
    exposures_j: np.ndarray,
    is_carrier: np.ndarray,
    sample_weights: np.ndarray,
) -> float:
    """Return the highest a, at most 1, that leaves j's exposures non-negative in k's carriers.

    It is also at most the regression slope of `exposures_j` on `exposures_k`, because only the
    part of j that increases with k can belong to k.
    """
    mean_k = compute_dot_product(exposures_k, sample_weights)
    min_ratio = 1.0
    covariance = variance = 0.0
    for sample in range(len(exposures_k)):
        if is_carrier[sample]:
            min_ratio = min(min_ratio, exposures_j[sample] / exposures_k[sample])
        deviation = (exposures_k[sample] - mean_k) * sample_weights[sample]
        covariance += deviation * exposures_j[sample]
        variance += deviation * exposures_k[sample]
    return min(min_ratio, covariance / (variance + EPSILON))


@jit
def choose_coefficient(
    signature_k: np.ndarray, signature_j: np.ndarray, lower: float, upper: float, quantile: float
) -> float:
    """Return the a between the bounds at the prior's `quantile` or, if that is NaN, its mean."""
    flatness_j, _ = _measure_blend(signature_j, signature_j, 0.0)
    flatness_k, lower_norm = _measure_blend(signature_k, signature_j, lower)
    _, upper_norm = _measure_blend(signature_k, signature_j, upper)
    peaked_position = _interpolate_by_flatness(flatness_j, *_PEAKED_POSITIONS)
    position = _interpolate_by_flatness(flatness_k, peaked_position, _FLAT_POSITION)
    if not np.isnan(quantile):  # the inverse CDF of a Beta(alpha, 1) whose mean is `position`
        position = quantile ** (1 / position - 1)
    # The position interpolates between the two extremes after scaling them to unit length.
    lower_weight, upper_weight = (1 - position) / lower_norm, position / upper_norm
    return (lower_weight * lower + upper_weight * upper) / (lower_weight + upper_weight)


@jit_inline
def _interpolate_by_flatness(flatness: float, peaked_value: float, flat_value: float) -> float:
    peaked, flat = _FLATNESS_RANGE
    fraction = min(max((flatness - peaked) / (flat - peaked), 0), 1)
    return peaked_value + fraction * (flat_value - peaked_value)


@jit_inline
def _measure_blend(
    signature_k: np.ndarray, signature_j: np.ndarray, coefficient: float
) -> tuple[float, float]:
    """Return the flatness and the Euclidean norm of the positive part of k + `coefficient` * j.

    Flatness is the perplexity divided by the number of channels; 1 is uniform.
    """
    total = weighted_log_sum = square_sum = 0.0
    for c in range(len(signature_k)):
        value = max(signature_k[c] + coefficient * signature_j[c], EPSILON)
        total += value
        weighted_log_sum += value * np.log(value)
        square_sum += value * value
    return total * np.exp(-weighted_log_sum / total) / len(signature_k), np.sqrt(square_sum)


@jit_inline
def _compute_max_multiple(
    mixture: np.ndarray, errors: np.ndarray, z: float, component: np.ndarray, max_excess: float
) -> float:
    """Return the largest a with sum(max(a * component - limit, 0)) <= a * max_excess.

    The limit is `mixture` + `z` * `errors`. The sum is convex and piecewise linear in a, so
    Newton's method from above ends at the solution.
    """
    multiple = np.inf
    while True:
        mixture_sum = component_sum = 0.0
        for c in range(len(mixture)):
            limit = mixture[c] + z * errors[c]
            if multiple * (component[c] + EPSILON) >= limit:
                mixture_sum += limit
                component_sum += component[c]
        next_multiple = mixture_sum / max(component_sum - max_excess, EPSILON)
        if not next_multiple < multiple:
            return multiple
        multiple = next_multiple
