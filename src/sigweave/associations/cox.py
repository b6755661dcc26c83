"""Stratified Cox models with Efron's ties, one for each of many predictors.

statsmodels' `PHReg` loops over event times in Python, which is too slow for thousands of patients.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import linalg, optimize, stats

_RESULT_COLUMNS = [
    *("patients", "events", "effect_size", "lower", "upper"),
    *("p_value", "proportional_hazards_p_value"),
]
# The tolerances apply to covariates that are scaled to a range of 1.
_GRADIENT_TOLERANCE = 1e-10
_MIN_INFORMATION = 1e-8  # a covariate with less is determined by the others
_MAX_FINAL_STEP = 0.01  # Newton's step tends to 0 at a maximum, but not on a monotone likelihood


def fit_cox_models(
    predictors: pd.DataFrame, outcome: pd.DataFrame, strata: pd.Series, terms: pd.DataFrame
) -> pd.DataFrame:
    """Fit a Cox model for each column of `predictors`, with `terms` as further covariates.

    The arguments have a row per patient, and a patient with a missing value is omitted. `outcome`
    has the columns `time` and `event`. Each value of `strata` has its own baseline hazard.

    Return a row for each predictor that `strata` and `terms` do not determine: the hazard ratio per
    unit (`effect_size`), its 95% Wald interval, the likelihood ratio test's `p_value`, and the
    p-value of Grambsch and Therneau's score test, as in R's `cox.zph`. If the likelihood is
    monotone, the ratio is 0 or infinite, and the interval and the score test are NaN.
    """
    patients = outcome[["time", "event"]].assign(stratum=strata).dropna()
    patients = patients[patients.index.isin(terms.index[terms.notna().all(axis=1)])]
    rows = {}
    null_models: dict[bytes, _NullModel] = {}
    for name, column in predictors.reindex(patients.index).astype(float).items():
        is_known = column.notna().to_numpy()
        event_count = np.count_nonzero(patients["event"].to_numpy()[is_known])
        if not event_count:
            continue
        key = is_known.tobytes()
        if key not in null_models:
            null_models[key] = _NullModel(patients[is_known], terms)
        if statistics := null_models[key].test_predictor(column.to_numpy()[is_known]):
            rows[name] = (is_known.sum(), event_count, *statistics)
    tests = pd.DataFrame(list(rows.values()), list(rows), _RESULT_COLUMNS, dtype=float)
    return tests.astype({"patients": int, "events": int})


class _RiskSets:
    """The patients at risk at each event, for sums over all risk sets in linear time.

    Rows are sorted by stratum and descending time. A block has the rows that enter the risk set at
    one event time, so a risk set is its block and the stratum's preceding blocks.
    """

    def __init__(self, patients: pd.DataFrame) -> None:
        time = patients["time"].to_numpy(float)
        is_event = patients["event"].to_numpy(bool)
        strata = pd.factorize(patients["stratum"])[0]
        # A patient who is censored before the stratum's first event is in no risk set.
        first_event_times = np.full(strata.max() + 1, np.inf)
        np.minimum.at(first_event_times, strata[is_event], time[is_event])
        order = np.lexsort((is_event, -time, strata))
        self.order = order[(time >= first_event_times[strata])[order]]
        self.strata = strata[self.order]
        self.event_rows = np.flatnonzero(is_event[self.order])

        event_times = time[self.order][self.event_rows]
        event_strata = self.strata[self.event_rows]
        is_first_tie = np.r_[True, (np.diff(event_times) != 0) | (np.diff(event_strata) != 0)]
        self.tie_starts = np.flatnonzero(is_first_tie)
        self.event_blocks = is_first_tie.cumsum() - 1
        tie_counts = np.bincount(self.event_blocks)
        tie_ranks = np.arange(len(event_times)) - self.tie_starts[self.event_blocks]
        self.efron_fractions = tie_ranks / tie_counts[self.event_blocks]

        self.block_last_rows = self.event_rows[self.tie_starts + tie_counts - 1]
        self.block_starts = np.r_[0, self.block_last_rows[:-1] + 1]
        self.row_blocks = np.searchsorted(self.block_last_rows, np.arange(len(self.order)))
        self.continues_stratum = np.diff(self.strata[self.block_starts]) == 0

        # The default time scale of `cox.zph`: the pooled, left-continuous Kaplan-Meier estimate.
        curve = stats.ecdf(stats.CensoredData.right_censored(time, ~is_event)).cdf
        scaled_times = curve.evaluate(np.nextafter(event_times, -np.inf))
        self.scaled_times = scaled_times - scaled_times.mean()

    def compute_likelihood(
        self, design: np.ndarray, coefficients: np.ndarray, event_weights: np.ndarray | float = 1.0
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the log partial likelihood, the score and the information at `coefficients`.

        `design` is covariates by sorted rows. `event_weights` multiplies each event's contribution.
        """
        log_risks = coefficients @ design
        # Risks are relative to the maximum of their risk set, so that none overflows.
        offsets = self.strata * np.ptp(log_risks)
        maxima = (np.maximum.accumulate(log_risks + offsets) - offsets)[self.block_last_rows]
        log_risks -= maxima[self.row_blocks]
        risks = np.exp(log_risks)
        # Solving this bidiagonal system gives cumulative sums that restart in each stratum.
        bands = np.zeros((2, len(maxima)), order="F")
        np.exp(-np.diff(maxima), where=self.continues_stratum, out=bands[1, :-1])
        bands *= -1

        def accumulate_blocks(values: np.ndarray, transpose: str = "N") -> np.ndarray:
            return linalg.lapack.dtbtrs(bands, values.T, "L", transpose, diag="U")[0].T

        moments = np.vstack([risks, risks * design])
        risk_set_sums = accumulate_blocks(np.add.reduceat(moments, self.block_starts, axis=1))
        tie_sums = np.add.reduceat(moments[:, self.event_rows], self.tie_starts, axis=1)
        sums = risk_set_sums[:, self.event_blocks]
        sums -= self.efron_fractions * tie_sums[:, self.event_blocks]
        means = sums[1:] / sums[0]

        hazards = event_weights / sums[0]
        cumulative_hazards = accumulate_blocks(
            np.bincount(self.event_blocks, hazards), transpose="T"
        )
        row_hazards = cumulative_hazards[self.row_blocks]
        tie_corrections = np.bincount(self.event_blocks, hazards * self.efron_fractions)
        row_hazards[self.event_rows] -= tie_corrections[self.event_blocks]

        log_likelihood = np.sum(event_weights * (log_risks[self.event_rows] - np.log(sums[0])))
        score = np.sum(event_weights * (design[:, self.event_rows] - means), axis=1)
        information = (moments[1:] * row_hazards) @ design.T - (event_weights * means) @ means.T
        return log_likelihood, score, information


class _NullModel:
    """The fitted model of `patients` with `terms` alone, against which predictors are tested."""

    def __init__(self, patients: pd.DataFrame, terms: pd.DataFrame) -> None:
        self.risk_sets = _RiskSets(patients)
        design, _ = self._scale_covariates(terms.loc[patients.index].to_numpy(float).T)
        _, _, information = self.risk_sets.compute_likelihood(design, np.zeros(len(design)))
        # Keep a basis of the terms that is free of constant and collinear ones.
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        self.design = eigenvectors[:, eigenvalues > _MIN_INFORMATION].T @ design
        self.coefficients, self.log_likelihood = self._fit_coefficients(
            self.design, np.zeros(len(self.design))
        )

    def test_predictor(self, values: np.ndarray) -> tuple[float, ...] | None:
        """Return the hazard ratio, its bounds and both p-values; None if it is unidentifiable."""
        predictor, scale = self._scale_covariates(values)
        design = np.vstack([self.design, predictor])
        start = np.r_[self.coefficients, 0]
        _, null_information = _profile_last(*self.risk_sets.compute_likelihood(design, start)[1:])
        if null_information < _MIN_INFORMATION:
            return None
        coefficients, log_likelihood = self._fit_coefficients(design, start)
        p_value = stats.chi2.sf(2 * (log_likelihood - self.log_likelihood), df=1)

        _, scores, information_matrix = self.risk_sets.compute_likelihood(design, coefficients)
        score, information = _profile_last(scores, information_matrix)
        if information < _MIN_INFORMATION or abs(score) > _MAX_FINAL_STEP * information:
            return np.inf if coefficients[-1] > 0 else 0.0, np.nan, np.nan, p_value, np.nan
        margin = stats.norm.ppf(0.975) / np.sqrt(information)
        with np.errstate(over="ignore"):
            ratios = np.exp((coefficients[-1] + np.array([0, -margin, margin])) / scale)
        return (
            *ratios,
            p_value,
            self._test_proportionality(design, coefficients, information_matrix),
        )

    def _test_proportionality(
        self, design: np.ndarray, coefficients: np.ndarray, information: np.ndarray
    ) -> float:
        """Return the p-value of the score test for the last covariate's product with time."""
        times = self.risk_sets.scaled_times
        _, scores, cross_terms = self.risk_sets.compute_likelihood(design, coefficients, times)
        _, _, quadratic_terms = self.risk_sets.compute_likelihood(design, coefficients, times**2)
        extended = np.block(
            [[information, cross_terms[:, -1:]], [cross_terms[-1:], quadratic_terms[-1:, -1:]]]
        )
        score, variance = _profile_last(np.r_[np.zeros(len(design)), scores[-1]], extended)
        return stats.chi2.sf(score**2 / variance, df=1) if variance > _MIN_INFORMATION else np.nan

    def _scale_covariates(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `values` for the sorted rows, centred and scaled to range 1, and their range."""
        values = values[..., self.risk_sets.order]
        ranges = np.ptp(values, axis=-1, keepdims=True)
        centred = values - np.median(values, axis=-1, keepdims=True)
        return centred / np.where(ranges > 0, ranges, 1), ranges

    def _fit_coefficients(self, design: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the coefficients that maximise the partial likelihood, and its logarithm."""

        @lru_cache(maxsize=1)
        def evaluate_likelihood(*coefficients: float) -> tuple[float, np.ndarray, np.ndarray]:
            return self.risk_sets.compute_likelihood(design, np.array(coefficients))

        if not len(design):
            return start, evaluate_likelihood()[0]
        result = optimize.minimize(
            lambda coefficients: -evaluate_likelihood(*coefficients)[0],
            start,
            method="trust-exact",
            jac=lambda coefficients: -evaluate_likelihood(*coefficients)[1],
            hess=lambda coefficients: evaluate_likelihood(*coefficients)[2],
            options={"gtol": _GRADIENT_TOLERANCE, "max_trust_radius": np.inf},
        )
        return result.x, -result.fun


def _profile_last(scores: np.ndarray, information: np.ndarray) -> tuple[float, float]:
    """Return the score and the information of the last coefficient, given the other ones."""
    slopes = np.linalg.lstsq(information[:-1, :-1], information[:-1, -1])[0]
    contrast = np.r_[-slopes, 1]
    return contrast @ scores, contrast @ information[-1]
