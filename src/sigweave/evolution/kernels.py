"""The beta-binomial likelihood of reads and the probability of detection, with derivatives."""

from math import exp, log

import numpy as np

from sigweave.compiled.jit import jit, jit_inline

_MIN_STIRLING_ARGUMENT = 7.0  # from which the series below is accurate to 1e-9
_MIN_DETECTION_PROBABILITY = 1e-9


@jit_inline
def _compute_log_gamma(x: float) -> tuple[float, float]:
    """Return log Γ(x) - log(2π) / 2 and the digamma function, from Stirling's series."""
    product = 1.0
    reciprocal_sum = 0.0
    while x < _MIN_STIRLING_ARGUMENT:
        product *= x
        reciprocal_sum += 1 / x
        x += 1
    log_x, inverse = log(x), 1 / x
    square = inverse * inverse
    log_gamma = (x - 0.5) * log_x - x + inverse * (1 / 12 - square * (1 / 360 - square / 1260))
    digamma = log_x - inverse / 2 - square * (1 / 12 - square * (1 / 120 - square / 252))
    if reciprocal_sum:
        log_gamma -= log(product)
    return log_gamma, digamma - reciprocal_sum


@jit
def evaluate_beta_binomial(
    reads: np.ndarray, fractions: np.ndarray, concentration: float, out: np.ndarray
) -> None:
    """Fill `out`, (2, 3, mutations, states), for the expected `fractions`, (mutations, states).

    The columns of `reads` are the mutant reads a, the depth d and the detection limit. With
    α = `concentration` * fraction and β = `concentration` - α, `out[0, 0]` is
    P(a) = C(d, a) B(a + α, d - a + β) / B(α, β), and `out[1, 0]` is P(a >= limit). `out[:, 1]` and
    `out[:, 2]` are their derivatives by the fraction and by log `concentration`. Where the fraction
    is 0, `out` is left as it is.
    """  # noqa: RUF002
    log_gamma_sum, digamma_sum = _compute_log_gamma(concentration)
    for row in range(len(reads)):
        alt, depth, limit = reads[row, 0], reads[row, 1], reads[row, 2]
        log_gamma_total, digamma_total = _compute_log_gamma(depth + concentration)
        log_scale, scale_slope = log_gamma_sum - log_gamma_total, digamma_sum - digamma_total
        log_choices = _compute_log_gamma(depth + 1)[0] - 0.9189385332046727  # log(2π) / 2
        log_choices -= _compute_log_gamma(alt + 1)[0] + _compute_log_gamma(depth - alt + 1)[0]
        for state in range(fractions.shape[1]):
            if fractions[row, state] == 0:
                continue
            alpha = concentration * fractions[row, state]
            beta = concentration - alpha
            log_alpha, digamma_alpha = _compute_log_gamma(alpha)
            log_beta, digamma_beta = _compute_log_gamma(beta)
            log_alt, digamma_alt = _compute_log_gamma(alt + alpha)
            log_ref, digamma_ref = _compute_log_gamma(depth - alt + beta)
            mass = exp(log_choices + log_scale + log_alt + log_ref - log_alpha - log_beta)
            by_alpha = mass * (digamma_alt - digamma_alpha + scale_slope)
            by_beta = mass * (digamma_ref - digamma_beta + scale_slope)
            out[0, 0, row, state] = mass
            out[0, 1, row, state] = concentration * (by_alpha - by_beta)
            out[0, 2, row, state] = alpha * by_alpha + beta * by_beta

            # Subtract P(0), P(1), ... below the limit, each from its predecessor.
            log_ref, digamma_ref = _compute_log_gamma(depth + beta)
            mass = exp(log_scale + log_ref - log_beta)
            alpha_slope, beta_slope = scale_slope, digamma_ref - digamma_beta + scale_slope
            detection, by_alpha, by_beta = 1.0, 0.0, 0.0
            for count in range(int(limit)):
                detection -= mass
                by_alpha -= mass * alpha_slope
                by_beta -= mass * beta_slope
                inverse_ref = 1 / (beta + depth - count - 1)
                mass *= (depth - count) * (alpha + count) * inverse_ref / (count + 1)
                alpha_slope += 1 / (alpha + count)
                beta_slope -= inverse_ref
            out[1, 0, row, state] = max(detection, _MIN_DETECTION_PROBABILITY)
            out[1, 1, row, state] = concentration * (by_alpha - by_beta)
            out[1, 2, row, state] = alpha * by_alpha + beta * by_beta
