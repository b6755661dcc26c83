"""Reader of copy number VCFs, such as those of cnv_facets, DRAGEN, Canvas and ASCAT_NGS.

The INFO and FORMAT keys are matched as the columns of a table are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError, format_names
from sigweave.io.columns import ColumnTable
from sigweave.io.names import validate_name
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.rows import StructuralRecords, select_sample_rows
from sigweave.structural.segment_formats import (
    ASCAT_NGS,
    CopyNumberColumns,
    build_state_table,
    find_copy_number_columns,
    name_copy_number_fields,
    parse_first_state,
)
from sigweave.variants.calls import CallFilters, ExclusionReasonTable
from sigweave.variants.vcf.header import VcfHeader, open_records

_NEUTRAL_FILTER = "neutral"  # cnv_facets' label of an unaltered segment, which has not failed


class _SegmentCall(NamedTuple):
    """One VCF record, for one sample."""

    line_number: int
    sample: str
    chrom: str
    start: str
    end: str
    filter: str
    values: dict[str, str]  # by INFO or FORMAT key


def read_vcf_segments(
    path: str, sources: Sequence[SampleFile], accepted_filters: Sequence[str]
) -> StructuralRecords:
    """Read the segments of the samples in `sources`. Every column but a normal's is a sample."""
    with open_records(path) as (header, records):
        tumor_columns = _find_tumor_columns(header, sources)
        calls = [
            call
            for line_number, cells in records
            for call in _iter_calls(cells, tumor_columns, path, line_number)
        ]
    keys = tuple(dict.fromkeys(key for call in calls for key in call.values))
    key_header = replace(header.column_header, cells=keys)
    matches = find_copy_number_columns(key_header, path, sources[0].column_names)
    if calls and not matches:
        raise InputError(
            "has no allele-specific copy number, such as TCN_EM with LCN_EM, or CN with MCN. Its"
            f" INFO and FORMAT keys are {format_names(keys, 60) or 'none'}. Name two in the config,"
            " as `column_names: {total: KEY, minor: KEY}`.",
            path,
            calls[0].line_number,
        )
    if call := next((call for call in calls if not call.end), None):
        message = "this record has neither END nor SVLEN, so it is no segment. Remove it."
        raise InputError(message, path, call.line_number)
    # Without records, any format gives the same empty table.
    matches = matches or [CopyNumberColumns(ASCAT_NGS, {"minor": 0, "total": 0})]

    fields = ["chrom", "start", "end", *(["sample"] if header.sample_names else [])]
    text = {
        field: pa.array([getattr(call, field) for call in calls], pa.string()) for field in fields
    }
    for field, key_index in name_copy_number_fields(matches).items():
        text[field] = pa.array(
            [call.values.get(keys[key_index], "") for call in calls], pa.string()
        )
    columns = ColumnTable(path, text, np.array([call.line_number for call in calls], np.int32))
    state = parse_first_state(columns, key_header, matches)
    reason_table = ExclusionReasonTable(CallFilters([*accepted_filters, _NEUTRAL_FILTER]))
    reasons = [
        reason_table.get_filter_reason(call.filter) or reason
        for call, reason in zip(calls, state["reason"].tolist(), strict=True)
    ]
    table = build_state_table(
        columns, state | {"reason": pa.array(reasons, pa.string())}, np.zeros(len(calls), bool)
    )
    if len(tumor_columns) > 1 and not sources[0].sample:
        _reject_unlabelled_normal(table, header, list(tumor_columns))
    return select_sample_rows(table, sources, list(tumor_columns))


def _reject_unlabelled_normal(table: pa.Table, header: VcfHeader, samples: list[str]) -> None:
    """Raise `InputError` if one of `samples` has no altered autosomal segment in `table`."""
    is_altered = (pc.field("total") != 2) | (pc.field("minor") == 0)
    is_known = ~pc.field("total").is_nan()
    is_autosomal = ~pc.match_substring_regex(pc.field("chrom"), "[XY]$")
    altered_samples = set(table.filter(is_altered & is_known & is_autosomal)["sample"].to_pylist())
    if unaltered_samples := [sample for sample in samples if sample not in altered_samples]:
        raise InputError(
            f"{format_names(unaltered_samples)} has no altered segment, and may be a normal. List"
            " the tumours in the sample sheet, with their VCF column names in the column `tumor`.",
            header.path,
            header.column_header.line_number,
        )


def _find_tumor_columns(header: VcfHeader, sources: Sequence[SampleFile]) -> dict[str, int | None]:
    """Return each tumour's cell index, by name. A VCF without sample columns has one, unnamed."""
    normal_names = header.normal_names | {source.normal for source in sources}
    line_number = header.column_header.line_number
    tumor_columns: dict[str, int | None] = {}
    for name, index in zip(header.sample_names, header.sample_column_indices, strict=True):
        if name in tumor_columns:
            raise InputError(f"two columns are named {name}. Rename one.", header.path, line_number)
        if name not in normal_names and name.upper() not in ("NORMAL", "CONTROL"):
            tumor_columns[validate_name(name, "sample", header.path, line_number)] = index
    if header.sample_names and not tumor_columns:
        raise InputError(
            f"has only the normal {format_names(header.sample_names)}. Provide the tumour's file.",
            header.path,
            line_number,
        )
    return tumor_columns or {"": None}


def _iter_calls(
    cells: list[str], tumor_columns: dict[str, int | None], path: str, line_number: int
) -> Iterator[_SegmentCall]:
    """Yield the record in `cells` for each tumour. `path` and `line_number` locate an error."""
    chrom, start, record_id, _, _, _, filter_text, info_text = cells[:8]
    info = dict(entry.partition("=")[::2] for entry in info_text.split(";"))
    length = info.get("SVLEN", "").partition(",")[0].removeprefix("-")
    end = info.get("END", "")
    if start.isdecimal():
        if not end and length.isdecimal():
            end = str(int(start) + int(length))
        # POS can be the base before the segment. DRAGEN and Canvas then give its start in the ID.
        if record_id.endswith(f":{int(start) + 1}-{end}"):
            start = str(int(start) + 1)
    for sample, index in tumor_columns.items():
        values = info
        if index is not None:
            values = info | dict(zip(cells[8].split(":"), cells[index].split(":"), strict=False))
        yield _SegmentCall(line_number, sample, chrom, start, end, filter_text, values)
