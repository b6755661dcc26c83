"""Detection of the columns of a BEDPE file or a similar table, with or without a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sigweave.errors import InputError
from sigweave.io.column_roles import (
    ColumnNames,
    create_header_error,
    describe_missing_columns,
    find_columns,
)
from sigweave.io.delimited import (
    Header,
    align_header_with_rows,
    iter_candidate_headers,
    normalise_column_name,
)
from sigweave.structural.junction_schema import UNKNOWN_TYPE, parse_junction_type
from sigweave.variants.table_layout import TableLayout

# The required roles, with their column indices in the bedtools layout.
_REQUIRED_ROLES = {"chrom1": 0, "pos1": 1, "chrom2": 3, "pos2": 4}
_OPTIONAL_ROLES = ("sample", "type", "connection", "strand1", "strand2", "filter", "status")
_COORDINATE_COLUMN_COUNT = 6  # chrom1, start1, end1, chrom2, start2, end2
_TABLE_FORMAT = "junctions"


@dataclass(frozen=True)
class BedpeLayout(TableLayout):
    """The columns of a BEDPE file."""

    has_header: bool

    @property
    def is_headerless(self) -> bool:
        return not self.has_header


def detect_bedpe_layout(path: str, column_names: ColumnNames) -> BedpeLayout | None:
    """Find the first line that is a BEDPE row or header. Return None if the file is empty."""
    is_empty = True
    for header in iter_candidate_headers(path):
        if any(header.cells):
            is_empty = False
        if column_indices := _detect_headerless_columns(header.cells):
            layout = BedpeLayout(_TABLE_FORMAT, header, column_indices, has_header=False)
            return _validate_layout(layout, path)
        if len(find_columns(header, path, _REQUIRED_ROLES, column_names)) == len(_REQUIRED_ROLES):
            header = _rename_gene_strands(align_header_with_rows(header, path))
            roles = [*_REQUIRED_ROLES, *_OPTIONAL_ROLES]
            column_indices = find_columns(header, path, roles, column_names, _TABLE_FORMAT)
            layout = BedpeLayout(_TABLE_FORMAT, header, column_indices, has_header=True)
            return _validate_layout(layout, path)
    if is_empty:
        return None
    raise create_header_error(path, _REQUIRED_ROLES, column_names, "VCF header, and no BEDPE")


def _rename_gene_strands(header: Header) -> Header:
    """Rename a repeated `strand1` or `strand2` that follows its gene's column, as in BRASS."""
    names = [normalise_column_name(cell) for cell in header.cells]
    cells = list(header.cells)
    for side in (1, 2):
        strand_name, gene_name = f"strand{side}", f"gene{side}"
        if names.count(strand_name) == 2 and gene_name in names:
            first_index = names.index(strand_name)
            second_index = names.index(strand_name, first_index + 1)
            if first_index < names.index(gene_name) < second_index:
                cells[second_index] = f"gene_{strand_name}"
    return replace(header, cells=tuple(cells))


def _detect_headerless_columns(cells: Sequence[str]) -> dict[str, int]:
    """Return each role's column index if `cells` is a data row in the bedtools layout, else {}.

    The row may start with one extra cell, such as R's row name. Where chromosomes are numbers both
    readings can fit, and the right one has the narrower intervals from start to end.
    """
    interval_widths = {}  # by the index of chrom1
    for offset in (0, 1):
        coordinates = cells[offset : offset + _COORDINATE_COLUMN_COUNT]
        bounds = [*coordinates[1:3], *coordinates[4:]]
        if len(bounds) == 4 and all(re.fullmatch(r"-?\d{1,18}", cell) for cell in bounds):
            start1, end1, start2, end2 = map(int, bounds)
            interval_widths[offset] = abs(end1 - start1) + abs(end2 - start2)
    if not interval_widths:
        return {}
    offset = min(interval_widths, key=interval_widths.__getitem__)
    column_indices = {role: index + offset for role, index in _REQUIRED_ROLES.items()}

    # The strands follow the name and score columns or, without those, the coordinates.
    name_index = offset + _COORDINATE_COLUMN_COUNT
    for index in (name_index + 2, name_index):
        strands = cells[index : index + 2]
        if len(strands) == 2 and set(strands) <= {"+", "-", "."}:
            column_indices |= {"strand1": index, "strand2": index + 1}
            break
    # The type may be in the name column, or after the strands.
    for index in range(name_index, len(cells)):
        if parse_junction_type(cells[index]) != UNKNOWN_TYPE:
            column_indices["type"] = index
            break
    return column_indices


def _validate_layout(layout: BedpeLayout, path: str) -> BedpeLayout:
    """Return `layout`, or raise `InputError` if none of its columns gives a junction's type."""
    roles = layout.column_indices.keys()
    if roles & {"type", "connection"} or roles >= {"strand1", "strand2"}:
        return layout
    message = (
        "has no columns that distinguish deletions, duplications and inversions. Add the columns"
        " `strand1` and `strand2`, or `svclass`."
    )
    if not layout.is_headerless:
        message += f" The table {describe_missing_columns(layout.header, ['type'])}"
    raise InputError(message, path, layout.header.line_number)
