"""Cohort-level enrichment of transitions between the signatures of adjacent dependent mutations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv

from sigweave.associations.inference import SIGNIFICANCE_LEVEL, compute_q_values

_PROPORTIONAL_FITTING_ITERATIONS = 200


class PatientCounts(NamedTuple):
    """One patient's transitions in the fits of the permutation test. Each array is (pairs,)."""

    observed: np.ndarray
    permuted: np.ndarray  # summed over the permutations
    variance: np.ndarray  # over all fits, the observed one included

    @classmethod
    def from_fits(cls, counts: np.ndarray) -> PatientCounts:
        """Summarise `counts`, (1 + permutations, K, K), with the observed order first."""
        counts = counts.reshape(len(counts), -1).astype(np.float32)
        return cls(counts[0].copy(), counts[1:].sum(axis=0), counts.var(axis=0, ddof=1))


def estimate_enrichment(
    patient_counts: Sequence[PatientCounts], permutation_count: int, pair_count: int
) -> pd.DataFrame:
    """Return each pair's observed count over its permuted count, with an interval and a q-value.

    Given a pair's total over all fits, its observed count is taken as quasi-binomial. The exact
    binomial test and interval are applied to the counts divided by their dispersion.
    """
    counts = np.array(patient_counts, float).reshape(-1, len(PatientCounts._fields), pair_count)
    observed, permuted, variances = counts.swapaxes(0, 1)
    tested_counts, null_counts = observed.sum(axis=0), permuted.sum(axis=0) / permutation_count
    is_seen = tested_counts + null_counts > 0
    dispersions = _estimate_dispersions(observed, permuted, variances, permutation_count)
    successes, failures = tested_counts / dispersions, permuted.sum(axis=0) / dispersions
    p_values = np.where(
        tested_counts > null_counts,
        betainc(successes, failures + 1, 1 / (1 + permutation_count)),
        1,
    )
    q_values = np.ones(pair_count)
    q_values[is_seen] = compute_q_values(p_values[is_seen])

    # Widen the interval for the number of pairs (Benjamini and Yekutieli 2005), so that it lies
    # above 1 only if the q-value is significant.
    significant_count = int((q_values < SIGNIFICANCE_LEVEL).sum())
    significant_fraction = max(significant_count, 1) / max(int(is_seen.sum()), 1)
    tail_probability = SIGNIFICANCE_LEVEL * min(significant_fraction, 0.5)
    lower = np.where(successes > 0, betaincinv(successes, failures + 1, tail_probability), 0)
    upper = np.where(failures > 0, betaincinv(successes + 1, failures, 1 - tail_probability), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = {
            "enrichment": tested_counts / null_counts,
            "lower": permutation_count * lower / (1 - lower),
            "upper": permutation_count * upper / (1 - upper),
        }
    return pd.DataFrame(
        {name: np.where(is_seen, values, np.nan) for name, values in ratios.items()}
        | {
            "q_value": q_values,
            "p_value": p_values,
            "patients": np.count_nonzero(observed, axis=0),
            "tested_count": tested_counts.astype(int),
            "null_count": null_counts,
        }
    )


def _estimate_dispersions(
    observed: np.ndarray, permuted: np.ndarray, variances: np.ndarray, permutation_count: int
) -> np.ndarray:
    """Return each pair's variance over the binomial one. The arrays are (patients, pairs).

    It is the larger of two estimates, and at least 1. Between the fits of a patient: one cluster
    gives many transitions. Between patients: their enrichments differ.
    """
    patient_totals = observed + permuted
    totals = patient_totals.sum(axis=0).clip(min=1)
    within_patients = variances.sum(axis=0) * (1 + permutation_count) / totals
    fractions = observed.sum(axis=0) / totals
    leverages = ((patient_totals / totals) ** 2).sum(axis=0)
    squared_errors = ((observed - fractions * patient_totals) ** 2).sum(axis=0)
    binomial_errors = totals * fractions * (1 - fractions) * (1 - leverages)
    between_patients = squared_errors / np.where(binomial_errors > 0, binomial_errors, np.inf)
    return np.maximum(within_patients, between_patients).clip(min=1)


def build_transition_table(
    counts: np.ndarray, enrichment: pd.DataFrame, signature_names: Sequence[str]
) -> pd.DataFrame:
    """Return one row for each ordered pair of signatures: the paper's statistics, and `enrichment`.

    `counts` is the cohort's transitions in the fit that gave the labels, (starts, K, K).
    """
    rank = len(signature_names)
    residuals = compute_pearson_residuals(counts, np.ones((rank, rank)))
    no_self_residuals = compute_pearson_residuals(counts, 1 - np.eye(rank))
    means = {
        "count": counts.mean(axis=0),
        "residual": residuals.mean(axis=0),
        "residual_no_self": np.where(np.eye(rank), np.nan, no_self_residuals.mean(axis=0)),
    }
    standard_errors = {
        f"{name}_se": values.std(axis=0) / np.sqrt(max(len(values) - 1, 1))
        for name, values in zip(means, (counts, residuals, no_self_residuals), strict=True)
    }
    columns = {**means, **enrichment.to_dict("series"), **standard_errors}
    pairs = pd.MultiIndex.from_product([signature_names, signature_names], names=["from", "to"])
    return pd.DataFrame({name: np.ravel(columns[name]) for name in columns}, pairs).reset_index()


def compute_pearson_residuals(counts: np.ndarray, cell_mask: np.ndarray) -> np.ndarray:
    """Return (observed - expected) / sqrt(expected) for contingency tables, (..., rows, columns).

    Expected counts come from iterative proportional fitting over the cells where `cell_mask` is 1.
    """
    observed = counts * cell_mask
    expected = np.ones(counts.shape) * cell_mask
    for _ in range(_PROPORTIONAL_FITTING_ITERATIONS):
        for axis in (-2, -1):
            margin = expected.sum(axis=axis, keepdims=True)
            expected *= observed.sum(axis=axis, keepdims=True) / np.where(margin > 0, margin, 1)
    return (observed - expected) / np.sqrt(np.where(expected > 0, expected, 1))
