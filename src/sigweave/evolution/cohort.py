"""The cohort's changes of shares: paired tests with one observation a patient."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigweave.associations.adjustment import CohortDesign
from sigweave.associations.design import MIN_GROUP_SIZE, Design
from sigweave.associations.inference import compute_two_stage_q_values
from sigweave.associations.measures import MIN_CARRIERS
from sigweave.associations.regression import fit_regression
from sigweave.evolution.signatures import CLOCK_SIGNATURES
from sigweave.evolution.tables import CONTRASTS
from sigweave.exposures.names import normalise_cosmic_name

MIN_COHORT_CLASS_SIZE = 10  # expected mutations on either side, for a comparison to count
_SHARE_COLUMNS = ["share_before", "share_after"]
_RATIO_OFFSET = 0.01  # added to both shares of a ratio
_RESULT_COLUMNS = [
    *("patients", "carriers", *_SHARE_COLUMNS, "difference", "lower", "upper", "rising", "falling"),
    *("p_value", "q_value", "clock_log2_ratio", "clock_p_value", "clock_q_value"),
]


def compare_patients(comparisons: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `changes.tsv` and `process_changes.tsv`.

    The means are over all patients with the contrast, so those of one contrast add up.
    """
    rows = _weight_comparisons(comparisons)
    groups = {name: rows[rows["contrast"] == name] for name in CONTRASTS}
    return _build_changes(groups, "signature"), _build_changes(groups, "process")


def _weight_comparisons(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that count, with shares that sum to each patient's mean over comparisons.

    A comparison of a patient's pooled samples replaces those of single ones. Otherwise samples or
    edges are weighted by the inverse variance of a difference, n1 n2 / (n1 + n2).
    """
    totals = comparisons[["total_before", "total_after"]].to_numpy()
    is_pooled = comparisons["sample"].isna().to_numpy()
    is_used = totals.min(axis=1) >= MIN_COHORT_CLASS_SIZE
    is_used &= comparisons["process"].notna().to_numpy()
    groups = comparisons.groupby(["contrast", "patient", "signature"]).ngroup().to_numpy()
    is_used &= is_pooled == (np.bincount(groups, is_pooled & is_used) > 0)[groups]
    weights = is_used / (1 / totals).sum(axis=1)
    weights = weights[is_used] / np.bincount(groups, weights)[groups[is_used]]
    rows = comparisons[is_used]
    return rows.assign(**{name: rows[name].to_numpy() * weights for name in _SHARE_COLUMNS})


def _build_changes(groups: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """Return a row for each contrast of `groups` and each value of the column `key`."""
    tables = [_compare_contrast(rows, key) for rows in groups.values() if len(rows)]
    columns = ["contrast", key, *_RESULT_COLUMNS]
    if not tables:
        return pd.DataFrame(columns=columns)
    table = pd.concat(tables, ignore_index=True)
    for prefix in ("", "clock_"):
        if len(p_values := table[f"{prefix}p_value"].dropna()):
            families = table["contrast"][p_values.index]
            table[f"{prefix}q_value"] = compute_two_stage_q_values(p_values, families)
    return table.reindex(columns=columns)


def _compare_contrast(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return a row for each signature or process, in descending order of share."""
    patient_indices, patients = pd.factorize(rows["patient"])
    name_indices, names = pd.factorize(rows[key], sort=True)
    values = rows[_SHARE_COLUMNS].to_numpy()
    shares = np.zeros((len(patients), len(names), 2))  # before and after
    np.add.at(shares, (patient_indices, name_indices), values)
    is_clock = np.array(
        [normalise_cosmic_name(name) in CLOCK_SIGNATURES for name in rows["signature"]]
    )
    clock = np.zeros((len(patients), 1, 2))
    np.add.at(clock[:, 0], patient_indices[is_clock], values[is_clock])
    is_carrier = shares[:, :, 0] > 0
    has_ratio = is_carrier & (clock[:, :, 0] > 0)
    ratios = np.log2((shares + _RATIO_OFFSET) / (clock + _RATIO_OFFSET)) * has_ratio[:, :, None]
    ratio_counts = np.where(has_ratio.any(axis=0), has_ratio.sum(axis=0), np.nan)

    lower, upper, p_values = _run_paired_tests(np.hstack([shares, ratios])).reshape(3, 2, -1)
    p_values[:, is_carrier.sum(axis=0) < MIN_CARRIERS] = np.nan
    before, after = shares.transpose(2, 0, 1)
    columns = {
        "contrast": rows["contrast"].iloc[0],
        key: names,
        "patients": len(patients),
        "carriers": is_carrier.sum(axis=0),
        "share_before": before.mean(axis=0),
        "share_after": after.mean(axis=0),
        "difference": (after - before).mean(axis=0),
        "lower": lower[0],
        "upper": upper[0],
        "rising": (after > before).sum(axis=0),
        "falling": (after < before).sum(axis=0),
        "p_value": p_values[0],
        "clock_log2_ratio": (ratios[:, :, 1] - ratios[:, :, 0]).sum(axis=0) / ratio_counts,
        "clock_p_value": p_values[1],
    }
    return pd.DataFrame(columns).take(np.argsort(-shares.sum(axis=(0, 2)), kind="stable"))


def _run_paired_tests(pairs: np.ndarray) -> np.ndarray:
    """Return the 95% bounds of each mean difference and its p-value, (3, measures).

    `pairs` is (patients, measures, 2).
    """
    patient_count, measure_count, _ = pairs.shape
    if patient_count < MIN_GROUP_SIZE:
        return np.full((3, measure_count), np.nan)
    values = pd.DataFrame(np.concatenate(pairs.transpose(2, 0, 1)))
    sides = pd.Series(np.repeat([0, 1], patient_count), name="side").astype("category")
    patients = pd.Series(np.tile(np.arange(patient_count), 2))
    unused = pd.Series(1, values.index)  # burdens and assays are the same within a pair
    cohort = CohortDesign(burden=unused, patients=patients, adjustments={}, assays=unused, seed=0)
    result = fit_regression(values, Design(sides, cohort, is_paired=True))
    return np.array([result.lower[1], result.upper[1], result.p_values])
