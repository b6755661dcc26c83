"""Linear models of many responses on one covariate and its adjustment.

Independent patients are compared by rank. Without an adjustment, the tests are then those of
Spearman and of Kruskal and Wallis; with strata, those of van Elteren and of Mantel and Haenszel.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln

from sigweave.associations.covariates import is_numeric
from sigweave.associations.design import (
    NEGLIGIBLE_SUM_OF_SQUARES,
    Design,
    build_indicators,
    compute_scaled_ranks,
)

_Z_95 = stats.norm.isf(0.025)
_MIN_P_VALUE = 1e-300
_MIN_RELATIVE_EIGENVALUE = 1e-9


class RegressionResult(NamedTuple):
    """The first three are (contrasts, responses), with 95% intervals. NaN is not estimable."""

    effect_size: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p_values: np.ndarray  # (responses,), of all contrasts together
    test: str
    effect_type: str


def fit_regression(values: pd.DataFrame, design: Design) -> RegressionResult:
    """Regress each column of `values` on the covariate of `design`. A boolean one is a call."""
    values = values.loc[design.samples]
    # What is not estimable has no variance, and becomes NaN.
    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            _fit_within_patients(values, design) if design.is_paired else _fit_ranks(values, design)
        )


def _fit_ranks(values: pd.DataFrame, design: Design) -> RegressionResult:
    contrasts = design.contrasts
    residuals = _drop_rounding_errors(design.compute_residuals(compute_scaled_ranks(values)))
    scores = contrasts.T @ residuals
    null_variances, p_values = _run_score_test(scores, residuals, design)
    contrast_squares = (contrasts**2).sum(axis=0)[:, None]
    if is_numeric(design.covariate):
        rho = (scores / np.sqrt(contrast_squares * (residuals**2).sum(axis=0))).clip(-1, 1)
        # The variance of Bonett and Wright (2000), on Fisher's scale.
        margin = _Z_95 * np.sqrt((1 + rho**2 / 2) / (design.degrees_of_freedom - 2))
        lower, upper = np.tanh(np.arctanh(rho) - margin), np.tanh(np.arctanh(rho) + margin)
        p_values = _convert_to_t_test(p_values, values, design)
        return RegressionResult(rho, lower, upper, p_values, "rank regression", "Spearman's rho")

    slopes = scores / contrast_squares
    # The sandwich variance alone is zero for a group in which all values are tied.
    variances = np.fmax(null_variances, _compute_sandwich_variances(slopes, residuals, design))
    delta, margin = 2 * slopes, 2 * _Z_95 * np.sqrt(variances) / contrast_squares
    lower = np.minimum((delta - margin).clip(min=-1), delta)
    upper = np.maximum((delta + margin).clip(max=1), delta)
    return RegressionResult(delta, lower, upper, p_values, "rank regression", "Cliff's delta")


def _run_score_test(
    scores: np.ndarray, residuals: np.ndarray, design: Design
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances of `scores` and each response's p-value, under permutation in strata.

    The chi-squared tail is far too thin if few patients carry a signature and a group is small. So
    each score is referred to the Pearson type III distribution with its exact skewness, and the
    statistic is scaled down by the ratio of the resulting normal deviates' squares.
    """
    contrasts, indicators = design.contrasts, design.stratum_indicators
    sizes = design.stratum_sizes[:, None]
    term_inflation = (sizes - 1).sum() / design.degrees_of_freedom
    second_moments = term_inflation * (indicators @ residuals**2) / (sizes - 1).clip(1)
    third_moments = (indicators @ residuals**3) * sizes / ((sizes - 1) * (sizes - 2)).clip(1)
    variances = (indicators @ contrasts**2).T @ second_moments
    skewness = (indicators @ contrasts**3).T @ third_moments / variances**1.5

    z = np.nan_to_num(scores / np.sqrt(variances), posinf=0, neginf=0)
    tail_skewness = np.nan_to_num(skewness * np.sign(z), posinf=0).clip(min=0)
    tails = stats.pearson3.sf(np.abs(z), tail_skewness).clip(min=_MIN_P_VALUE)
    deviates = np.minimum(stats.norm.isf(tails), np.abs(z))
    shrinkage = np.nan_to_num((deviates**2).sum(axis=0) / (z**2).sum(axis=0))

    products = np.stack([indicators @ (contrasts * column[:, None]) for column in contrasts.T])
    eigenvalues, eigenvectors = np.linalg.eigh(
        np.einsum("lsm,sk->klm", products, second_moments, optimize=True)
    )
    is_estimable = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[:, -1:]
    components = np.einsum("klm,lk->km", eigenvectors, scores)
    statistics = np.where(is_estimable, components**2 / eigenvalues, 0).sum(axis=1)
    return variances, stats.chi2.sf(shrinkage * statistics, is_estimable.sum(axis=1))


def _convert_to_t_test(p_values: np.ndarray, values: pd.DataFrame, design: Design) -> np.ndarray:
    """Refer the score statistic to the t distribution, as is usual for Spearman's correlation.

    That is too liberal for a perfect order, so no p-value is below the chance of one.
    """
    degrees_of_freedom = design.degrees_of_freedom
    rho_squared = (stats.chi2.isf(p_values, 1) / degrees_of_freedom).clip(max=1)
    t = np.sqrt((degrees_of_freedom - 1) * rho_squared / (1 - rho_squared))
    array = values.to_numpy(float)
    extreme_counts = [(array == extreme).sum(axis=0) for extreme in (array.min(0), array.max(0))]
    log_order_counts = np.maximum(
        gammaln(np.add(extreme_counts, 1)).sum(axis=0),
        gammaln(design.covariate.value_counts().to_numpy() + 1).sum(),
    )
    min_p_values = np.exp((log_order_counts - gammaln(len(array) + 1)).clip(max=np.log(0.5)))
    return 2 * np.maximum(stats.t.sf(t, degrees_of_freedom - 1), min_p_values)


def _compute_sandwich_variances(
    slopes: np.ndarray, residuals: np.ndarray, design: Design
) -> np.ndarray:
    """Return the HC3 variance of each score, in the model with that contrast alone."""
    contrasts = design.contrasts
    leverages = design.leverages[:, None] + contrasts**2 / (contrasts**2).sum(axis=0)
    weights = np.where(leverages < 1 - 1e-9, (contrasts / (1 - leverages)) ** 2, 0)
    # The weighted sum of (residuals - contrasts * slopes) ** 2, expanded into matrix products.
    return (
        weights.T @ residuals**2
        - 2 * slopes * ((weights * contrasts).T @ residuals)
        + slopes**2 * (weights * contrasts**2).sum(axis=0)[:, None]
    )


def _fit_within_patients(values: pd.DataFrame, design: Design) -> RegressionResult:
    """Sum each patient's scores, and test those sums. For plain pairs they are the differences."""
    has_calls = all(values.dtypes == "bool")
    residuals = _drop_rounding_errors(design.compute_residuals(values.to_numpy(float)))
    indicators = build_indicators(pd.factorize(design.patients)[0])
    effects, margins, p_values = np.full((3, design.contrasts.shape[1], values.shape[1]), np.nan)
    for index, contrast in enumerate(design.contrasts.T):
        scores = (indicators @ (contrast[:, None] * residuals))[indicators @ contrast**2 > 0]
        if len(scores) < 2:
            continue
        scale = len(scores) / (contrast @ contrast)
        effects[index] = scale * scores.mean(axis=0)
        errors = scale * scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
        t_distribution = stats.t(max(len(scores) - 1 - design.term_basis.shape[1], 1))
        margins[index] = t_distribution.isf(0.025) * errors
        p_values[index] = np.where(
            has_calls | (errors**2 < NEGLIGIBLE_SUM_OF_SQUARES),
            _run_sign_test(scores),
            2 * t_distribution.sf(np.abs(effects[index]) / errors),
        )
    # Simes's combination of the groups' p-values.
    combined = stats.false_discovery_control(np.nan_to_num(p_values, nan=1), axis=0).min(axis=0)
    return RegressionResult(
        effects,
        effects - margins,
        effects + margins,
        np.where(residuals.any(axis=0), combined, np.nan),
        test="sign test" if has_calls else "paired t-test",
        effect_type="difference",
    )


def _run_sign_test(scores: np.ndarray) -> np.ndarray:
    """Return each column's exact two-sided p-value. For pairs of calls, it is McNemar's test."""
    signs = np.sign(scores.round(9))
    minority_counts = np.minimum((signs > 0).sum(axis=0), (signs < 0).sum(axis=0))
    return (2 * stats.binom.cdf(minority_counts, np.count_nonzero(signs, axis=0), 0.5)).clip(max=1)


def _drop_rounding_errors(residuals: np.ndarray) -> np.ndarray:
    return np.where(np.abs(residuals) > NEGLIGIBLE_SUM_OF_SQUARES, residuals, 0)
