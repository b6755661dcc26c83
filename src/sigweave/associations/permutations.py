"""A cohort's permutation test from a few permutations of each patient."""

import numpy as np
from scipy.special import erfcx, logsumexp, softmax

_VARIANCE_OFFSET = 0.25  # added to each patient's variance before standardising
_MAX_TILT = 50.0  # upper end of the bisection for the saddlepoint
_BISECTION_ITERATIONS = 30


def compute_permutation_p_value(values: np.ndarray) -> float:
    """Return the upper-tail p-value of the sum of standardised `values` over patients.

    `values` is (patients, 1 + permutations), with the observed value first. Under the null, a
    patient's values are exchangeable. A sum that does not exceed its null mean gets p = 1.
    """
    # Standardise by patient, so that no hypermutator dominates.
    scales = np.sqrt(values.var(axis=1, keepdims=True) + _VARIANCE_OFFSET)
    scores = (values - values[:, :1]) / scales
    return _compute_saddlepoint_tail(scores) if scores.sum() < 0 else 1.0


def _compute_saddlepoint_tail(scores: np.ndarray) -> float:
    """Approximate P(sum >= 0) for the sum of one uniform draw from each row of `scores`."""
    # Bisect for the exponential tilt under which the sum has mean zero.
    low, high = 0.0, _MAX_TILT
    for _ in range(_BISECTION_ITERATIONS):
        tilt = (low + high) / 2
        weights = softmax(tilt * scores, axis=1)
        means = (weights * scores).sum(axis=1, keepdims=True)
        if means.sum() < 0:
            low = tilt
        else:
            high = tilt
    chernoff_bound = np.exp((logsumexp(tilt * scores, axis=1) - np.log(scores.shape[1])).sum())
    standardised_tilt = tilt * np.sqrt((weights * (scores - means) ** 2).sum())
    # If few patients vary, the sum is discrete. Add half the tilted probability of an exact tie.
    tie_probability = (weights * (scores == 0)).sum(axis=1).prod()
    correction = erfcx(standardised_tilt / np.sqrt(2)) / 2 + tie_probability / 2
    return chernoff_bound * min(1, correction)
