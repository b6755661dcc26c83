"""Reading and filtering of a cohort's allele-specific copy number segments."""

from collections.abc import Sequence

import pandas as pd

from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.chromosomes import Chromosomes
from sigweave.structural.rows import (
    ExclusionLimit,
    StructuralRecords,
    check_exclusion_limits,
    concatenate_records,
    exclude_rows,
)
from sigweave.structural.segment_table import read_table_segments
from sigweave.structural.segment_vcf import read_vcf_segments
from sigweave.variants.vcf.header import is_vcf

# Columns of the copy number ledger, in order.
EXCLUSION_REASONS = (
    "unknown_contig",
    "outside_contig",
    "reversed",
    "no_copy_number",
    "no_minor_copy_number",
    "negative_copy_number",
    "duplicate",
    "overlap",
)
_MAX_UNKNOWN_MINOR_FRACTION = 0.5  # of the length of a sample's segments
_EXCLUSION_LIMITS = {
    "reversed": ExclusionLimit(
        max_fraction=0.5,
        message="this and most other segments end before they start. Swap the start and end"
        " columns.",
    ),
    "negative_copy_number": ExclusionLimit(
        max_fraction=0.25,
        message="this and many other copy numbers are negative, or the total is below that of one"
        " allele. Provide absolute copy numbers, not log ratios.",
    ),
    "overlap": ExclusionLimit(
        max_fraction=0.1,
        message="this and many other segments overlap another segment of the same sample. Provide"
        " one profile per sample, and a unique name for each sample. If a column has those names,"
        " set `column_names: {sample: NAME}`.",
    ),
}


def read_segments(
    path: str, sources: Sequence[SampleFile], accepted_filters: Sequence[str] = ()
) -> StructuralRecords:
    """Read the segments of the samples in `sources` from the table or VCF `path`.

    There is one row per copy number state. If a segment has two, the one in the minority of cells
    has `subclonal` set. `accepted_filters` are the FILTER values that count in addition to PASS.
    """
    if is_vcf(path):
        return read_vcf_segments(path, sources, accepted_filters)
    return read_table_segments(path, sources)


def filter_segments(files: Sequence[StructuralRecords], chromosomes: Chromosomes) -> pd.DataFrame:
    """Return the rows of all `files`, each with its exclusion `reason`, or "" if it is counted.

    `chrom` becomes an index into `chromosomes`. Rows are sorted by sample and position.
    """
    rows = concatenate_records(files)
    rows["chrom"] = chromosomes.get_indices(rows["chrom"])
    location_columns = ["sample", "chrom", "start", "end"]
    rows = rows.sort_values([*location_columns, "file", "line"], ignore_index=True)
    exclude_rows(
        rows,
        unknown_contig=rows["chrom"] < 0,
        outside_contig=rows["start"] > chromosomes.lengths[rows["chrom"]],
        reversed=rows["end"] < rows["start"],
        duplicate=rows.duplicated([*location_columns, "total", "minor", "subclonal"]),
    )
    exclude_rows(rows, overlap=_find_overlaps(rows))
    check_exclusion_limits(rows, files, _EXCLUSION_LIMITS)
    _exclude_unknown_zygosity(rows)
    return rows


def _exclude_unknown_zygosity(rows: pd.DataFrame) -> None:
    """Exclude, in place, the segments without a minor copy number if they are most of a profile.

    A format's `default_zygosity` suits the few segments without heterozygous SNPs. For most of a
    genome, it would invent the result.
    """
    is_eligible = rows["reason"].isin(["", "no_copy_number"]) & rows["total"].notna()
    lacks_minor = is_eligible & rows["minor"].isna()
    if not lacks_minor.any():
        return
    lengths = (rows["end"] - rows["start"]).where(is_eligible, 0)
    unknown_lengths = lengths.where(lacks_minor, 0).groupby(rows["sample"]).transform("sum")
    profile_lengths = lengths.groupby(rows["sample"]).transform("sum")
    is_excluded = lacks_minor & (unknown_lengths > _MAX_UNKNOWN_MINOR_FRACTION * profile_lengths)
    rows.loc[is_excluded, "reason"] = ""  # replaces `no_copy_number`
    exclude_rows(rows, no_minor_copy_number=is_excluded)


def _find_overlaps(rows: pd.DataFrame) -> pd.Series:
    """Return whether each sorted row starts before an earlier counted segment of its sample ends.

    Adjacent segments may have one base in common. A subclonal state has the coordinates of its
    segment's dominant state, so it is not tested, and gets that state's result.
    """
    is_dominant = ~rows["subclonal"]
    ends = rows["end"].where((rows["reason"] == "") & is_dominant, -1)
    group_keys = [rows["sample"], rows["chrom"]]
    max_previous_ends = ends.groupby(group_keys).cummax().groupby(group_keys).shift(fill_value=-1)
    is_overlapping = (rows["start"] < max_previous_ends) & is_dominant
    if is_overlapping.any():
        is_overlapping = is_overlapping.groupby([rows["file"], rows["line"]]).transform("any")
    return is_overlapping
