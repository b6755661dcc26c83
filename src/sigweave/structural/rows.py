"""Row handling common to segments and junctions: sample assignment, exclusion and the ledger.

No row is dropped by a filter. Its column `reason` holds the exclusion reason, or "" if the row is
counted, and the ledger tallies these reasons by sample.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError, format_names
from sigweave.io.columns import ColumnTable
from sigweave.io.names import derive_sample_name, validate_name
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.calls import is_placeholder

_FILE_SUFFIX_PATTERN = "bedpe|[vb]cf|[tc]sv|txt|seg|cns"


@dataclass(frozen=True, eq=False)
class StructuralRecords:
    """The segments or junctions of one file."""

    path: str
    table: pa.Table  # includes the columns `sample`, `line` (line number) and `reason`
    samples: list[str]  # includes samples without rows
    is_named_by_path: bool  # whether the only sample's name was derived from the file name
    is_vcf: bool = False


class ExclusionLimit(NamedTuple):
    """The fraction of a sample's rows in a file that one reason may exclude without an error."""

    max_fraction: float
    message: str


_MIN_EXCLUDED_ROWS = 5  # with fewer excluded rows, no `ExclusionLimit` applies
_GENOME_MISMATCH_LIMITS = {
    "unknown_contig": ExclusionLimit(
        max_fraction=0.75,
        message="this and most other rows have an unknown chromosome. Without `reference.fasta`,"
        " only 1 to 22, X and Y are valid. Set it to the genome that the calls were made on.",
    ),
    "outside_contig": ExclusionLimit(
        max_fraction=0.25,
        message="this and many other rows are beyond the end of their chromosome in the FASTA. Set"
        " `reference.fasta` to the genome that the calls were made on.",
    ),
}


def parse_sample_column(records: ColumnTable) -> pa.Array:
    """Return each row's validated sample name, or "" if the file has no sample column."""
    if "sample" not in records.text:
        return pa.repeat("", len(records.line_numbers))
    encoded = records["sample"].dictionary_encode()
    _, first_rows = np.unique(encoded.indices, return_index=True)
    for name, row_index in zip(encoded.dictionary.to_pylist(), first_rows, strict=True):
        validate_name(name, "sample", records.path, int(records.line_numbers[row_index]))
    return records["sample"]


def select_sample_rows(
    table: pa.Table, sources: Sequence[SampleFile], file_samples: Sequence[str] | None = None
) -> StructuralRecords:
    """Keep the rows of `table` that `sources` request, and rename their samples accordingly.

    Args:
        table: The rows of one file, with the file's sample names in the column `sample`.
        sources: The sorted entries for that file. An entry without a `sample` requests all samples.
        file_samples: The sample names in the file; by default, the distinct values in `table`.
    """
    path = sources[0].path
    selects_all = not sources[0].sample
    if file_samples is None:
        file_samples = pc.unique(table["sample"]).to_pylist()
    if selects_all and not file_samples and not table.num_rows:
        raise InputError(
            "has a header but no rows. Remove the file, or list it in the sample sheet.", path
        )
    is_anonymous = len(file_samples) < 2 and all(map(is_placeholder, file_samples))

    # Pairs of (name in the study, name in the file).
    name_pairs = {
        (source.sample, _resolve_file_sample(source, file_samples))
        for source in sources
        if source.sample
    }
    if selects_all:
        name_pairs |= {
            (derive_sample_name(path, _FILE_SUFFIX_PATTERN) if is_anonymous else name, name)
            for name in file_samples
        }
    study_names, file_names = zip(*sorted(name_pairs), strict=True)
    if len(set(file_names)) < len(file_names):
        raise InputError(
            f"the same rows would be assigned to several samples: {format_names(study_names)}."
            " Use one file per sample, or add sample names to the file.",
            path,
        )

    samples = pa.array(study_names).take(pc.index_in(table["sample"], pa.array(file_names)))
    table = table.drop_columns("sample").append_column("sample", samples)
    if samples.null_count:
        table = table.filter(samples.is_valid())
    return StructuralRecords(
        path, table, samples=list(study_names), is_named_by_path=is_anonymous and selects_all
    )


def _resolve_file_sample(source: SampleFile, file_samples: Sequence[str]) -> str:
    """Return the one of `file_samples` that `source` refers to. An only sample always matches."""
    for name in (source.tumor, source.sample):
        if name and name in file_samples:
            return name
    if len(file_samples) > 1:
        raise InputError(
            f"contains the samples {format_names(sorted(file_samples))}, but not {source.sample}."
            " In the sample sheet, use the same name as the file, put that name in the column"
            " `tumor`, or leave the sample's cell for this file empty.",
            source.path,
        )
    return file_samples[0] if file_samples else ""


def concatenate_records(files: Sequence[StructuralRecords]) -> pd.DataFrame:
    """Return the rows of all `files`, with each row's index into `files` in the column `file`.

    The column `sample` is categorical, and its categories include samples without rows.
    """
    file_counts = Counter(sample for file in files for sample in file.samples)
    for file in files:
        if file.is_named_by_path and file_counts[file.samples[0]] > 1:
            raise InputError(
                f"has no sample name, and its file name {file.samples[0]} is also a sample of"
                " another file. List both files in the sample sheet.",
                file.path,
            )
    rows = pa.concat_tables([file.table for file in files]).to_pandas(use_threads=False)
    return rows.assign(
        sample=pd.Categorical(rows["sample"], pd.Index(sorted(file_counts), dtype="str")),
        reason=rows["reason"].astype("category"),
        file=np.repeat(np.arange(len(files)), [len(file.table) for file in files]),
    )


def exclude_rows(rows: pd.DataFrame, **masks: np.ndarray | pd.Series) -> None:
    """Set each counted row's `reason`, in place, to the keyword of its first true mask."""
    categories = rows["reason"].cat.categories.union(["", *masks])
    reasons = rows["reason"].cat.set_categories(categories)
    for reason, mask in masks.items():
        reasons = reasons.mask((reasons == "") & mask, reason)
    rows["reason"] = reasons


def check_exclusion_limits(
    rows: pd.DataFrame, files: Sequence[StructuralRecords], limits: Mapping[str, ExclusionLimit]
) -> None:
    """Raise `InputError` if one reason excludes so many rows that the file itself must be wrong.

    `limits` is keyed by reason, and is checked after the limits that detect a wrong genome. The
    error names the first affected line.
    """
    for reason, limit in {**_GENOME_MISMATCH_LIMITS, **limits}.items():
        is_excluded = rows["reason"] == reason
        if not is_excluded.any():
            continue
        groups = is_excluded.groupby([rows["file"], rows["sample"]])
        exceeds_limit = groups.transform("mean") > limit.max_fraction
        exceeds_limit &= groups.transform("sum") >= _MIN_EXCLUDED_ROWS
        if exceeds_limit.any():
            first_row = rows[is_excluded & exceeds_limit].sort_values(["file", "line"]).iloc[0]
            raise InputError(limit.message, files[first_row["file"]].path, int(first_row["line"]))


def build_ledger(rows: pd.DataFrame, reasons: Sequence[str]) -> pd.DataFrame:
    """Count each sample's rows by exclusion reason.

    The columns are `read` (the total), `counted`, all of `reasons`, and then any other reason that
    occurs, such as `filter:LowQual`.
    """
    counts = rows.groupby(["sample", "reason"], observed=False).size().unstack(fill_value=0)
    counts = counts.set_axis(list(counts.columns), axis=1)  # plain labels, not a CategoricalIndex
    counts = counts.reindex(rows["sample"].cat.categories, fill_value=0)
    extra_reasons = sorted(set(counts.columns[counts.any()]) - {"", *reasons})
    ledger = counts.reindex(columns=["", *reasons, *extra_reasons], fill_value=0)
    ledger.insert(0, "read", ledger.sum(axis=1))
    return ledger.rename(columns={"": "counted"}).rename_axis("sample")
