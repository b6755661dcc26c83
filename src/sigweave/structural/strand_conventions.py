"""Inference of a BEDPE file's strand convention: a deletion is usually `+ -`, but `+ +` in BRASS.

The two orientations of an inversion are about equally frequent in each sample and at each length,
whereas deletions and duplications are not. The strand pairs that are balanced therefore identify
the inversions, and with them the convention.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaln

from sigweave.errors import InputError
from sigweave.structural.junction_schema import DELETION, DUPLICATION, INVERSION, UNKNOWN_TYPE

# A convention is coded as the factor that converts `strand2` to the usual convention.
USUAL_CONVENTION = 1
BRASS_CONVENTION = -1
CONVENTIONS = {"usual": USUAL_CONVENTION, "brass": BRASS_CONVENTION}  # by `bedpe_strands` value
_UNDECIDED = 0

# The parameter a of the Beta(a, a) priors on the fraction of junctions with one orientation.
_BALANCED_CONCENTRATION = 50
_UNIFORM_CONCENTRATION = 1
_MIN_LOG_ODDS = 7  # nats (about 1000:1) required to accept a convention


def infer_types_from_strands(junctions: pd.DataFrame, convention: np.ndarray | int) -> np.ndarray:
    """Return the type codes of intrachromosomal `junctions` with `pos1` <= `pos2`.

    `convention` is one value of `CONVENTIONS`, or one per row.
    """
    strand1 = junctions["strand1"].to_numpy()
    strand2 = junctions["strand2"].to_numpy() * convention
    return np.select(
        [strand1 * strand2 == 0, strand1 == strand2, strand1 > 0],
        [UNKNOWN_TYPE, INVERSION, DELETION],
        default=DUPLICATION,
    )


def infer_conventions(junctions: pd.DataFrame, paths: Sequence[str]) -> pd.Series:
    """Return the convention, by file index, of each file that shows it or needs it.

    `junctions` are intrachromosomal, and their column `file` indexes `paths`. An ambiguous file
    that has junctions without a type gets the convention of all files pooled, unless a file
    contradicts it. If that also fails, `InputError` is raised.
    """
    junctions = junctions[junctions["strand1"] * junctions["strand2"] != 0]
    has_type = junctions["type"] != UNKNOWN_TYPE

    # Log odds are for the usual convention. A stated type that fits only one of them is decisive.
    fits_usual = infer_types_from_strands(junctions, USUAL_CONVENTION) == junctions["type"]
    fits_brass = infer_types_from_strands(junctions, BRASS_CONVENTION) == junctions["type"]
    row_log_odds = _MIN_LOG_ODDS * (fits_usual.astype(int) - fits_brass) * has_type
    log_odds = row_log_odds.groupby(junctions["file"]).sum()
    log_odds = log_odds.add(_compute_balance_log_odds(junctions[~has_type]), fill_value=0)

    decided_conventions = np.sign(log_odds[log_odds.abs() >= _MIN_LOG_ODDS])
    pooled_log_odds = log_odds.sum()
    fallback = np.sign(pooled_log_odds)
    if abs(pooled_log_odds) < _MIN_LOG_ODDS or (decided_conventions != fallback).any():
        fallback = _UNDECIDED

    untyped_files = junctions["file"][~has_type].unique()
    conventions = decided_conventions.reindex(untyped_files, fill_value=fallback)
    undecided_files = conventions.index[conventions == _UNDECIDED]
    if len(undecided_files):
        raise InputError(
            "cannot infer the strand convention from the junctions. Set `bedpe_strands` to `usual`"
            " if a deletion is + -, or to `brass` if it is + +, or add a column `svclass`.",
            paths[undecided_files[0]],
        )
    return conventions.combine_first(decided_conventions)


def _compute_balance_log_odds(junctions: pd.DataFrame) -> pd.Series:
    """Return each file's log odds for the usual convention, where `+ +` and `- -` are balanced."""
    has_equal_strands = junctions["strand1"] == junctions["strand2"]
    usual_evidence = _compute_balance_log_bayes_factor(junctions[has_equal_strands])
    brass_evidence = _compute_balance_log_bayes_factor(junctions[~has_equal_strands])
    return usual_evidence.sub(brass_evidence, fill_value=0)


def _compute_balance_log_bayes_factor(junctions: pd.DataFrame) -> pd.Series:
    """Return each file's log Bayes factor for a balanced against a uniform prior on `strand1`.

    The model is beta-binomial, with one stratum per sample and power of ten of the length.
    """
    length_decades = np.log10(junctions["pos2"] - junctions["pos1"]).astype(int)
    is_plus = junctions["strand1"] > 0
    strata = is_plus.groupby([junctions["file"], junctions["sample"], length_decades])
    plus_counts = strata.sum()
    minus_counts = strata.size() - plus_counts

    def compute_log_evidence(a: int) -> pd.Series:
        return betaln(plus_counts + a, minus_counts + a) - betaln(a, a)

    balanced_evidence = compute_log_evidence(_BALANCED_CONCENTRATION)
    uniform_evidence = compute_log_evidence(_UNIFORM_CONCENTRATION)
    return (balanced_evidence - uniform_evidence).groupby(level=0).sum()
