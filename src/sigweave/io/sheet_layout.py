"""A sample sheet's header, and its sample and patient columns."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from sigweave.errors import InputError
from sigweave.io.column_roles import (
    ColumnNames,
    create_header_error,
    describe_missing_columns,
    list_role_names,
)
from sigweave.io.compression import FilePath
from sigweave.io.delimited import (
    Header,
    align_header_with_rows,
    iter_candidate_headers,
    normalise_column_name,
    read_rows,
)
from sigweave.io.workbooks import is_workbook, read_workbook

_EXPECTED_HEADER = "header with a column `sample` or `patient`"
_HEADER_SEARCH_LINES = 5  # lines from the first candidate header in which a better one may lie


class RawTable(NamedTuple):
    """A text file or a worksheet."""

    location: str  # for messages
    header: Header
    rows: Iterable[tuple[int, list[str]]]  # the line number and cells of each non-empty row


def read_raw_tables(path: FilePath, column_names: ColumnNames = ()) -> list[RawTable]:
    """Return the table of a text file, or of each worksheet with a sample or patient column."""
    if is_workbook(path):
        return _read_worksheets(path, column_names)
    header = _find_header(iter_candidate_headers(path), column_names)
    if header is None:
        raise create_header_error(path, ["sample"], column_names, _EXPECTED_HEADER)
    header = align_header_with_rows(header, path)
    return [RawTable(str(path), header, read_rows(path, header.delimiter, header.line_number + 1))]


def find_name_column(table: RawTable, role: str, column_names: ColumnNames) -> int | None:
    """Return the index of the column with the `role` "sample" or "patient", or None.

    A column that is named `role` overrides `column_names`, which may be meant for other inputs.
    """
    return table.header.find_column(table.location, role, *list_role_names(role, column_names))


def _read_worksheets(path: FilePath, column_names: ColumnNames) -> list[RawTable]:
    tables = []
    widest_row = Header((), "\t", 1)
    for name, all_cells in read_workbook(path).items():
        rows = [(line, cells) for line, cells in enumerate(all_cells, 1) if any(cells)]
        candidates = [Header(tuple(cells), "\t", line) for line, cells in rows]
        widest_row = max([widest_row, *candidates], key=_count_names)
        header = _find_header(iter(candidates), column_names)
        if header and (data_rows := [row for row in rows if row[0] > header.line_number]):
            tables.append(RawTable(f"{path}, worksheet {name}", header, data_rows))
    if not tables:
        details = describe_missing_columns(widest_row, ["sample"], column_names)
        raise InputError(f"found no {_EXPECTED_HEADER} above rows. The workbook {details}", path)
    return tables


def _find_header(candidates: Iterator[Header], column_names: ColumnNames) -> Header | None:
    """Return the line that names a sample or a patient column.

    A title, or one of cBioPortal's four comments, may do so too, so a better match just below the
    first is preferred.
    """

    def has_column(header: Header, role: str) -> bool:
        names = list_role_names(role, column_names)
        return any(normalise_column_name(cell) in names for cell in header.cells)

    def is_header(header: Header) -> bool:
        return has_column(header, "sample") or (
            has_column(header, "patient") and _count_names(header) > 1
        )

    def rank_header(header: Header) -> tuple[bool, bool, int, bool]:
        """A title has one cell. A data row may have the value `patient`, but hardly `sample`."""
        name_count = _count_names(header)
        is_comment = header.cells[0].startswith("#")
        return name_count > 1, has_column(header, "sample"), name_count, not is_comment

    first_match = next(filter(is_header, candidates), None)
    if first_match is None:
        return None
    search_lines = range(first_match.line_number, first_match.line_number + _HEADER_SEARCH_LINES)
    later_matches = [
        header
        for header in takewhile(lambda header: header.line_number in search_lines, candidates)
        if header.delimiter != " " and is_header(header)
    ]
    return max([first_match, *later_matches], key=rank_header)


def _count_names(header: Header) -> int:
    return sum(map(bool, header.cells))
