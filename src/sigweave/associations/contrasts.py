"""Contrasts between two sets of channels within a de novo signature: strands and outer contexts."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from sigweave.associations.inference import compute_q_values
from sigweave.catalogs.alphabets.sbs import SUBSTITUTION_COLOURS

_MIN_MUTATIONS = 50  # in both sets of channels together, for a p-value
_MIN_REPLICATES = 3
_RATIO_PSEUDOCOUNT = 0.5


def compare_strands(
    replicates: np.ndarray, total_exposures: pd.Series, channel_labels: Sequence[str]
) -> pd.DataFrame:
    """Test the transcribed against the untranscribed strand, by signature and substitution.

    `replicates` is (replicates, signatures, channels); `total_exposures` is mutations by signature.
    """
    patterns = {change: (rf"T:.\[{change}", rf"U:.\[{change}") for change in SUBSTITUTION_COLOURS}
    columns = ("substitution", "transcribed", "untranscribed")
    return _build_contrast_table(replicates, total_exposures, channel_labels, patterns, columns)


def compare_outer_contexts(
    replicates: np.ndarray, total_exposures: pd.Series, channel_labels: Sequence[str]
) -> pd.DataFrame:
    """Test a pyrimidine against a purine two bases from the mutation, at N of each SBS1536 motif.

    The arguments are those of `compare_strands`.
    """
    patterns = {}
    for inner, ref in product("ACGT", "CT"):
        upstream = rf"{inner}\[{ref}"
        downstream = rf"..\[{ref}>.\]{inner}"
        patterns[f"N{inner}[{ref}]"] = (f"[CT]{upstream}", f"[AG]{upstream}")
        patterns[f"[{ref}]{inner}N"] = (f"{downstream}[CT]", f"{downstream}[AG]")
    patterns = dict(sorted(patterns.items()))
    columns = ("motif", "pyrimidine", "purine")
    return _build_contrast_table(replicates, total_exposures, channel_labels, patterns, columns)


def _build_contrast_table(
    replicates: np.ndarray,
    total_exposures: pd.Series,
    channel_labels: Sequence[str],
    patterns: Mapping[str, tuple[str, str]],
    columns: tuple[str, str, str],
) -> pd.DataFrame:
    """Return one row per signature and contrast.

    `patterns` maps each contrast to two regular expressions over `channel_labels`. `columns` names
    the output columns of the contrast and of its two mutation counts.
    """

    def count_mutations(pattern: str) -> np.ndarray:
        """Return the mutations in the matching channels, (signatures, replicates)."""
        is_match = pd.Index(channel_labels).str.match(pattern)
        return (replicates[:, :, is_match].sum(axis=2, dtype=float) * total_exposures.to_numpy()).T

    rows = []
    for contrast, (pattern_a, pattern_b) in patterns.items():
        for signature, counts_a, counts_b in zip(
            total_exposures.index,
            count_mutations(pattern_a),
            count_mutations(pattern_b),
            strict=True,
        ):
            mean_a, mean_b = counts_a.mean(), counts_b.mean()
            ratio = (mean_a + _RATIO_PSEUDOCOUNT) / (mean_b + _RATIO_PSEUDOCOUNT)
            p_value = _compute_difference_p_value(counts_a, counts_b)
            rows.append((signature, contrast, mean_a, mean_b, ratio, p_value))
    table = pd.DataFrame(rows, columns=["signature", *columns, "ratio", "p_value"])
    table = table.sort_values("signature", key=total_exposures.index.get_indexer, kind="stable")
    return table.assign(q_value=compute_q_values(table["p_value"]))


def _compute_difference_p_value(counts_a: np.ndarray, counts_b: np.ndarray) -> float:
    """Run a two-sided t-test on paired counts, (replicates,). Return NaN for too little data."""
    total = counts_a.mean() + counts_b.mean()
    if total < _MIN_MUTATIONS or len(counts_a) < _MIN_REPLICATES:
        return np.nan
    differences = counts_a - counts_b
    # The replicates give the factorisation's variance, which cannot be below the Poisson variance.
    standard_error = np.sqrt(max(differences.var(), total))
    return 2 * stats.t.sf(abs(differences.mean()) / standard_error, len(differences) - 1)
