"""Reader of BEDPE files and similar tables: one junction per row."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError
from sigweave.io.columns import ColumnTable, map_distinct
from sigweave.io.missing_values import is_missing
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.bedpe_layout import detect_bedpe_layout
from sigweave.structural.junction_schema import (
    DELETION,
    DUPLICATION,
    INVERSION,
    JUNCTION_SCHEMA,
    UNKNOWN_TYPE,
    get_type_exclusion_reason,
    parse_junction_type,
)
from sigweave.structural.rows import StructuralRecords, parse_sample_column, select_sample_rows
from sigweave.variants.calls import ExclusionReasonTable
from sigweave.variants.table_layout import read_table_columns
from sigweave.variants.table_samples import validate_single_sample

_STRAND_CODES = {"+": 1, "1": 1, "-": -1, "-1": -1}
_CONNECTION_TYPES = {"3to5": DELETION, "5to3": DUPLICATION, "3to3": INVERSION, "5to5": INVERSION}


def read_bedpe(
    path: str, sources: Sequence[SampleFile], reason_table: ExclusionReasonTable
) -> StructuralRecords:
    """Read the junctions of the samples in `sources` into a table with `JUNCTION_SCHEMA`."""
    layout = detect_bedpe_layout(path, sources[0].column_names)
    if layout is None:  # bedtools writes an empty file if there are no junctions
        return select_sample_rows(JUNCTION_SCHEMA.empty_table(), sources)
    records = read_table_columns(path, layout, layout.column_indices)
    if "sample" not in records.text:
        requested_names = {source.tumor or source.sample for source in sources} - {""}
        first_breakpoints = replace(records, text={"chrom": records["chrom1"]})
        validate_single_sample(first_breakpoints, layout, sources, requested_names)

    empty_column = pa.repeat("", len(records.line_numbers))
    filter_values = records.text.get("filter", empty_column)
    reasons = map_distinct(filter_values, reason_table.get_filter_reason, object)
    type_reasons = map_distinct(
        records.text.get("type", empty_column), get_type_exclusion_reason, object
    )
    reasons = np.where(reasons == "", type_reasons, reasons)

    samples, is_germline = _split_sample_lists(parse_sample_column(records), sources)
    if "status" in records.text:
        is_germline |= map_distinct(records["status"], lambda s: s.lower() == "germline", bool)
    columns = {"sample": samples, "line": records.line_numbers, "type": _parse_types(records)}
    is_unmapped = np.zeros((2, len(samples)), bool)  # by side
    has_no_position = np.zeros((2, len(samples)), bool)
    for index, side in enumerate("12"):
        is_unmapped[index] = map_distinct(records[f"chrom{side}"], is_missing, bool)
        positions, has_no_position[index] = _parse_positions(
            records, f"pos{side}", is_unmapped[index]
        )
        columns[f"chrom{side}"] = records[f"chrom{side}"]
        columns[f"pos{side}"] = positions
        columns[f"strand{side}"] = _parse_strands(records, f"strand{side}")
    masks = {
        "lone_breakend": is_unmapped[0] != is_unmapped[1],
        "no_position": has_no_position.any(axis=0),
        "not_somatic": is_germline,
    }
    for reason, mask in masks.items():
        if mask.any():
            reasons[(reasons == "") & mask] = reason
    columns["reason"] = reasons
    return select_sample_rows(pa.table(columns, schema=JUNCTION_SCHEMA), sources)


def _parse_types(records: ColumnTable) -> np.ndarray:
    """Return each row's type code, from its type or else from its connection, such as 3to5."""
    type_codes = np.full(len(records.line_numbers), UNKNOWN_TYPE, np.int8)
    if "type" in records.text:
        type_codes = map_distinct(records["type"], parse_junction_type, np.int8)
    if "connection" not in records.text:
        return type_codes
    connection_codes = map_distinct(
        records["connection"],
        lambda cell: _CONNECTION_TYPES.get(cell.lower(), UNKNOWN_TYPE),
        np.int8,
    )
    return np.where(type_codes == UNKNOWN_TYPE, connection_codes, type_codes)


def _parse_positions(
    records: ColumnTable, role: str, is_unmapped: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions in column `role`, and a mask of the rows that have 0 for lack of one.

    These are the rows with `is_unmapped`, a missing value, or the placeholder -1.
    """
    cells = records[role]
    is_absent = is_unmapped.copy()
    is_text = ~np.asarray(pc.ascii_is_decimal(cells))
    if is_text.any():
        text_cells = cells.filter(is_text)
        is_absent[is_text] |= map_distinct(text_cells, lambda s: s == "-1" or is_missing(s), bool)
    column = {role: pc.if_else(is_absent, "0", cells)}
    return ColumnTable(records.path, column, records.line_numbers).parse_positions(role), is_absent


def _parse_strands(records: ColumnTable, role: str) -> np.ndarray:
    """Parse the column `role` as 1 (+), -1 (-) or 0 (missing value or missing column)."""
    if role not in records.text:
        return np.zeros(len(records.line_numbers), np.int8)
    cells = records[role]
    is_valid = map_distinct(cells, lambda cell: cell in _STRAND_CODES or is_missing(cell), bool)
    records.reject_rows(~is_valid, role, "{} is not a valid strand. Use + or -.")
    return map_distinct(cells, lambda cell: _STRAND_CODES.get(cell, 0), np.int8)


def _split_sample_lists(
    samples: pa.Array, sources: Sequence[SampleFile]
) -> tuple[pa.Array, np.ndarray]:
    """Return each row's tumour, and whether a normal has the junction too.

    BRASS lists every sample that has reads, as in `T1,N1`. A tumour is a name that also occurs
    alone or in `sources`, unless `sources` or BRASS's file name (T1_vs_N1.bedpe) makes it a normal.
    """
    path = sources[0].path
    cells = pc.unique(samples).to_pylist()
    requested_names = {name for source in sources for name in (source.sample, source.tumor)}
    name_lists = {
        cell: [name.strip() for name in cell.split(",")]
        for cell in cells
        if "," in cell and cell not in requested_names
    }
    listed_names = {name for names in name_lists.values() for name in names}
    normal_names = {source.normal for source in sources if source.normal} | {
        name for name in listed_names if f"_vs_{name}." in Path(path).name
    }
    tumor_names = {*cells, *requested_names} - normal_names

    tumor_by_cell = {}
    for cell, names in name_lists.items():
        tumors = [name for name in names if name in tumor_names]
        if not tumors and normal_names.intersection(names):
            tumors = [name for name in names if name not in normal_names]
        if len(tumors) > 1:
            raise InputError(
                f"the sample {cell!r} lists several samples that also have rows of their own. Name"
                " the normal in the sample sheet's column `normal`, or write one row per tumour.",
                path,
            )
        if tumors:  # otherwise the comma is part of one name
            tumor_by_cell[cell] = tumors[0]
    if len(file_tumors := set(tumor_by_cell.values())) == 1:
        tumor_by_cell |= dict.fromkeys(normal_names & listed_names, file_tumors.pop())
    if not tumor_by_cell:
        return samples, np.zeros(len(samples), bool)
    tumors_by_row = map_distinct(samples, lambda cell: tumor_by_cell.get(cell, cell), object)
    return pa.array(tumors_by_row), map_distinct(samples, tumor_by_cell.__contains__, bool)
