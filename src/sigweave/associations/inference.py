"""Shared by the cohort's tests: one sample per patient, a t-test of excess counts, and q-values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from scipy import stats

SIGNIFICANCE_LEVEL = 0.05  # q-values below it are marked and reported
_MIN_PATIENTS = 3
_MIN_VARIANCE = 1e-9  # a patient with less is uninformative
_CONTINUITY_CORRECTION = 0.5  # mutations


def encode_patients(samples: pd.Index, patients: Mapping[str, str] | pd.Series) -> pd.Series:
    """Return a code for each sample's patient. A sample that `patients` omits gets its own."""
    codes = pd.factorize(pd.Series(patients).reindex(samples))[0]
    return pd.Series(np.where(codes < 0, len(samples) + np.arange(len(samples)), codes), samples)


def select_one_sample_per_patient(
    burden: pd.Series, patients: Mapping[str, str] | pd.Series
) -> pd.Index:
    """Return each patient's sample with the most mutations, in the order of `burden`.

    A patient's samples share mutations, so they are not independent. Samples without mutations are
    excluded.
    """
    sorted_samples = burden[burden > 0].sort_values(ascending=False, kind="stable").index
    selected_samples = encode_patients(sorted_samples, patients).drop_duplicates().index
    return burden.index[burden.index.isin(selected_samples)]


def compute_q_values(p_values: np.ndarray | pd.Series) -> np.ndarray:
    """Return Benjamini-Hochberg q-values. NaN entries stay NaN and do not count as tests."""
    p_values = np.asarray(p_values, float)
    q_values = np.full(p_values.shape, np.nan)
    is_tested = ~np.isnan(p_values)
    if is_tested.any():
        q_values[is_tested] = stats.false_discovery_control(p_values[is_tested].clip(0, 1))
    return q_values


def compute_two_stage_q_values(p_values: pd.Series, families: pd.Series) -> pd.Series:
    """Return Benjamini-Hochberg q-values within each family, but at least the family's p-value.

    That is its smallest q-value (Simes's test), adjusted across families by Holm's method. With
    one correction of all tests, a covariate's many real links would let another's false ones pass.
    """
    q_values = p_values.groupby(families).transform(compute_q_values)
    family_p_values = q_values.groupby(families).min().sort_values()
    adjusted = (family_p_values * np.arange(len(family_p_values), 0, -1)).cummax().clip(upper=1)
    return q_values.clip(lower=families.map(adjusted))


def compute_excess_p_value(excess: np.ndarray, variance: np.ndarray) -> float:
    """Run a two-sided t-test that patients' `excess`, observed minus expected, has mean zero.

    `variance` is each patient's null variance for independent mutations. Mutations cluster, so the
    between-patient variance is used if it is larger. Each excess is standardised, so that no
    patient dominates. Return NaN for fewer than three informative patients.
    """
    is_informative = variance > _MIN_VARIANCE
    patient_count = int(is_informative.sum())
    if patient_count < _MIN_PATIENTS:
        return np.nan
    scales = np.sqrt(variance[is_informative] + 1)
    scores = excess[is_informative] / scales
    null_variance = (variance[is_informative] / scales**2).sum()
    empirical_variance = patient_count * scores.var(ddof=1)
    standard_error = np.sqrt(max(null_variance, empirical_variance))
    t = max(abs(scores.sum()) - _CONTINUITY_CORRECTION, 0) / standard_error
    return float(2 * stats.t.sf(t, patient_count - 1))
