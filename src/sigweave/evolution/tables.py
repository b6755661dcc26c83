"""The columns of the evolution tables, and the rows that describe one timed sample."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigweave.evolution.shares import PatientSignatures, ShareFit
from sigweave.evolution.timing import SUBCLONAL, TIMINGS, SampleTiming

type Row = dict[str, Any]

CONTRASTS = ("early_late", "clonal_subclonal", "shared_private", "parent_child")
TAIL = "tail"  # the name of the neutral tail among the clones
# The columns of each table that is built from rows, with their types.
SCHEMAS: dict[str, dict[str, Any]] = {
    "samples": {
        **dict.fromkeys(["sample", "patient", "parent"], "str"),
        **dict.fromkeys(["mutations", "timed_mutations"], "Int64"),
        **dict.fromkeys(["purity", "given_purity", "peak_purity"], float),
        "clone_count": "Int64",
        **dict.fromkeys(["overdispersion", "min_allele_fraction"], float),
        **dict.fromkeys(["damage", "strongest_contrast"], "str"),
        **dict.fromkeys(["p_value", "q_value"], float),
        "declined": "str",
    },
    "clones": {"sample": "str", "clone": "str", "ccf": float, "mutations": float, "share": float},
    "exposures": {
        **dict.fromkeys(["sample", "timing", "signature"], "str"),
        **dict.fromkeys(["mutations", "share", "lower", "upper"], float),
    },
    "comparisons": {
        **dict.fromkeys(["patient", "sample", "contrast", "signature", "process"], "str"),
        **dict.fromkeys(["total_before", "total_after", "share_before", "share_after"], float),
        "p_value": float,
    },
}
LOCATION_COLUMNS = ["sample", "chrom", "pos", "ref", "alt"]
MUTATION_COLUMNS = [
    *LOCATION_COLUMNS,
    *("alt_count", "depth", "major", "minor", "multiplicity", "ccf", "observed_ccf", "clone"),
    *(f"{timing}_probability" for timing in TIMINGS),
    "timing",
]
_MIN_REPORTED_MUTATIONS = 0.5  # expected, for a timing or the tail to have rows


def build_table(name: str, rows: Sequence[Row]) -> pd.DataFrame:
    """Return `rows` with the columns and types of `SCHEMAS[name]`."""
    return pd.DataFrame(rows, columns=[*SCHEMAS[name]]).astype(SCHEMAS[name])


def iter_exposure_rows(
    sample: str, timings: Sequence[str], fit: ShareFit, signatures: PatientSignatures
) -> Iterator[Row]:
    """Yield the rows of `exposures.tsv`. `timings` names the classes of `fit`."""
    totals = fit.count_mutations().sum(axis=1)
    for timing, total, *columns in zip(
        timings, totals, fit.shares, *fit.estimate_intervals(), strict=True
    ):
        if total >= _MIN_REPORTED_MUTATIONS:
            for name, share, lower, upper in zip(signatures.names, *columns, strict=True):
                values = sample, timing, name, share * total, share, lower, upper
                yield dict(zip(SCHEMAS["exposures"], values, strict=True))


def describe_mutations(
    sample: str, mutations: pd.DataFrame, timing: SampleTiming, share_fit: ShareFit
) -> tuple[pd.DataFrame, list[Row]]:
    """Return the sample's rows of `mutations.tsv.gz` and `clones.tsv`, from reads and channels."""
    fit, copy_numbers = timing.fit, timing.copy_numbers
    likelihoods = np.take_along_axis(share_fit.compute_class_likelihoods(), timing.state_timings, 1)
    states = fit.probabilities * likelihoods
    states /= states.sum(axis=1, keepdims=True)
    clonal, subclonal = np.hsplit(states, [fit.multiplicities.shape[1]])
    probabilities = timing.sum_by_timing(states)

    row_indices = np.arange(len(states))
    is_subclonal = probabilities[:, SUBCLONAL] > 0.5
    timing_codes = np.where(is_subclonal, SUBCLONAL, probabilities[:, :SUBCLONAL].argmax(axis=1))
    is_of_timing = timing.state_timings[:, : clonal.shape[1]] == timing_codes[:, None]
    multiplicities = fit.multiplicities[row_indices, (clonal * is_of_timing).argmax(axis=1)]
    unit_fractions = copy_numbers.compute_unit_fractions(fit.purity)
    clone_probabilities = np.column_stack([clonal.sum(axis=1), subclonal])
    clone_names = [*map(str, range(1, clone_probabilities.shape[1])), TAIL]
    clone_ccfs = np.array([1, *fit.subclone_ccfs])
    tail_ccf_sums = subclonal[:, -1] * fit.tail_ccfs
    clone_codes = np.where(is_subclonal, 1 + subclonal.argmax(axis=1), 0)

    timed = mutations.iloc[timing.rows]
    table = pd.DataFrame(
        {
            **{name: timed[name].array for name in LOCATION_COLUMNS},
            **{name: timed[name].to_numpy(int) for name in ("alt_count", "depth")},
            "major": copy_numbers.major,
            "minor": copy_numbers.minor,
            "multiplicity": multiplicities,
            "ccf": clone_probabilities[:, :-1] @ clone_ccfs + tail_ccf_sums,
            "observed_ccf": timing.reads.fractions / unit_fractions / multiplicities,
            "clone": np.array(clone_names)[clone_codes],
            **{
                f"{name}_probability": column
                for name, column in zip(TIMINGS, probabilities.T, strict=True)
            },
            "timing": np.array(TIMINGS)[timing_codes],
        }
    )
    counts = clone_probabilities.sum(axis=0)
    ccfs = [*clone_ccfs, tail_ccf_sums.sum() / max(counts[-1], 1e-9)]
    clone_rows = [
        dict(zip(SCHEMAS["clones"], (sample, name, ccf, count, count / len(table)), strict=True))
        for name, ccf, count in zip(clone_names, ccfs, counts, strict=True)
        if name != TAIL or count >= _MIN_REPORTED_MUTATIONS
    ]
    return table, clone_rows
