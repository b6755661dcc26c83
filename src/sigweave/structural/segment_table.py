"""Reader of delimited tables of copy number segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError
from sigweave.io.column_roles import (
    ColumnNames,
    create_header_error,
    describe_missing_columns,
    find_columns,
)
from sigweave.io.columns import ColumnTable, read_columns
from sigweave.io.compression import open_bytes
from sigweave.io.delimited import Header, align_header_with_rows, iter_candidate_headers
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.rows import StructuralRecords, select_sample_rows
from sigweave.structural.segment_formats import (
    ASCAT_NGS,
    BATTENBERG,
    CopyNumberColumns,
    build_state_table,
    find_copy_number_columns,
    list_missing_roles,
    name_copy_number_fields,
    parse_first_state,
    parse_state,
)
from sigweave.variants.sample_columns import is_sample_header
from sigweave.variants.table_layout import TableLayout
from sigweave.variants.table_samples import validate_single_sample

_LOCATION_ROLES = ("chrom", "start", "end")
_OPTIONAL_ROLES = ("sample", "second_minor", "second_major", "second_fraction")
# ASCAT_NGS also writes a headerless CSV file for CaVEMan.
_CAVEMAN_LOCATION_INDICES = {"chrom": 1, "start": 2, "end": 3}
_CAVEMAN_COPY_NUMBERS = CopyNumberColumns(ASCAT_NGS, {"minor": 7, "total": 6})
_CAVEMAN_COLUMN_COUNT = 8

_MIN_ROW_ID_COUNT = 5  # with fewer rows, distinct values of `ID` are accepted as sample names


class _SegmentLayout(NamedTuple):
    """The columns of a segment table."""

    header: Header  # the first data row if `is_headerless`
    role_indices: dict[str, int]  # apart from the first state's copy numbers
    copy_number_columns: list[CopyNumberColumns]
    is_headerless: bool = False


def read_table_segments(path: str, sources: Sequence[SampleFile]) -> StructuralRecords:
    """Read the segments of the samples in `sources`, with one row per copy number state."""
    column_names = sources[0].column_names
    header, role_indices, matches, is_headerless = _detect_layout(path, column_names)
    column_indices = role_indices | name_copy_number_fields(matches)
    with open_bytes(path) as stream:
        records = read_columns(stream, path, header, column_indices, headerless=is_headerless)
    first_state = parse_first_state(records, header, matches)

    is_second_dominant = np.zeros(len(records.line_numbers), bool)
    if role_indices.keys() >= {"second_minor", "second_major"}:
        has_second_state = ~np.isnan(records.parse_numbers("second_minor"))
        if "second_fraction" in role_indices:
            is_second_dominant = has_second_state & (records.parse_numbers("second_fraction") > 0.5)
        second_state = parse_state(records, BATTENBERG, "second_")
        first_rows = build_state_table(records, first_state, is_second_dominant)
        second_rows = build_state_table(records, second_state, ~is_second_dominant)
        table = pa.concat_tables([first_rows, second_rows.filter(has_second_state)])
    else:
        table = build_state_table(records, first_state, is_second_dominant)

    if "sample" in role_indices:
        is_summary = pc.and_(pc.equal(records["chrom"], ""), pc.equal(records["sample"], "Total"))
        records.reject_rows(is_summary, "sample", "the row {} is not a segment. Remove it.")
        _reject_row_ids(records, header, role_indices["sample"], column_names)
    elif not is_headerless and _may_have_several_samples(table, header):
        requested_names = {source.tumor or source.sample for source in sources} - {""}
        layout = TableLayout("segments", header, column_indices)
        validate_single_sample(records, layout, sources, requested_names)
    return select_sample_rows(table, sources)


def _detect_layout(path: str, column_names: ColumnNames) -> _SegmentLayout:
    """Find the header, and the columns of each role."""
    for candidate in iter_candidate_headers(path):
        if _is_caveman_row(candidate):
            return _SegmentLayout(
                candidate, _CAVEMAN_LOCATION_INDICES, [_CAVEMAN_COPY_NUMBERS], is_headerless=True
            )
        location_indices = find_columns(candidate, path, _LOCATION_ROLES, column_names, "segments")
        if len(location_indices) < len(_LOCATION_ROLES):
            continue
        header = align_header_with_rows(candidate, path)
        if matches := find_copy_number_columns(header, path, column_names):
            roles = (*_LOCATION_ROLES, *_OPTIONAL_ROLES)
            role_indices = find_columns(header, path, roles, column_names, "segments")
            return _SegmentLayout(header, role_indices, matches)
        missing_roles = list_missing_roles(header, path, column_names)
        raise InputError(
            "has no allele-specific copy number columns: two of `major`, `minor` and `total`. Log"
            " ratios are not supported. The table"
            f" {describe_missing_columns(header, missing_roles, column_names)}",
            path,
            header.line_number,
        )
    raise create_header_error(
        path, _LOCATION_ROLES, column_names, "header of copy number segments", ["segments"]
    )


def _is_caveman_row(row: Header) -> bool:
    """Return whether `row` is line 1 of a CaVEMan CSV: all integers, except for the chromosome."""
    if row.line_number != 1 or len(row.cells) != _CAVEMAN_COLUMN_COUNT:
        return False
    return all(cell.isdigit() for cell in (row.cells[0], *row.cells[2:]))


def _reject_row_ids(
    records: ColumnTable, header: Header, sample_index: int, column_names: ColumnNames
) -> None:
    """Raise `InputError` if the sample column is only called ID, and differs in every row."""
    row_count = len(records.line_numbers)
    is_ambiguous = (
        header.cells[sample_index].lower() == "id"
        and row_count >= _MIN_ROW_ID_COUNT
        and len(pc.unique(records["sample"])) == row_count
        and not find_columns(header, records.path, ["sample"], column_names)
    )
    if is_ambiguous:
        name = header.cells[sample_index]
        raise InputError(
            f"the column {name} differs in every row, so it may name segments rather than samples."
            f" Rename it or, if it does name samples, set `column_names: {{sample: {name}}}`.",
            records.path,
            header.line_number,
        )


def _may_have_several_samples(table: pa.Table, header: Header) -> bool:
    """Return whether segments overlap, or a column's name suggests samples.

    This spares the table of one sample the slower search for a column of sample names.
    """
    chrom_codes = table["chrom"].combine_chunks().dictionary_encode().indices.to_numpy()
    starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
    order = np.lexsort((starts, chrom_codes))
    is_overlapping = (np.diff(chrom_codes[order]) == 0) & (starts[order][1:] < ends[order][:-1])
    return bool(is_overlapping.any()) or any(map(is_sample_header, header.cells))
