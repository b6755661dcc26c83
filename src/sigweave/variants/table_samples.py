"""Assigning the rows of a variant table to samples, without ever pooling several."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError, format_names
from sigweave.io.column_roles import describe_missing_columns, list_configured_names
from sigweave.io.columns import ColumnTable
from sigweave.io.names import derive_sample_name, validate_name
from sigweave.io.sample_sheet import SampleFile, drop_missing_patients
from sigweave.variants.calls import FILE_SUFFIX_PATTERN, is_placeholder
from sigweave.variants.sample_columns import find_unrecognised_sample_column
from sigweave.variants.table_layout import SIGPROFILER_SHORT_VCF, TableLayout

# The formats that annotate one VCF, and so are named after their file as a VCF is.
_ANNOTATOR_FORMATS = ("ANNOVAR", "VEP")
_SUFFIX_PATTERN = rf"{FILE_SUFFIX_PATTERN}|([^.]+_multianno\.|vep\.)?(txt|[tc]sv)"
_NO_SAMPLE_COLUMN = "none"  # as `column_names.sample`, it disables the search for one


class TableSamples(NamedTuple):
    """The samples of a table."""

    names: list[str]  # distinct; a single empty one if the table names none
    name_indices: np.ndarray  # per row
    named_by_file: bool  # whether the only name is derived from the file name


def parse_samples(
    records: ColumnTable, layout: TableLayout, sources: Sequence[SampleFile]
) -> TableSamples:
    """Return each row's sample. Raise `InputError` if one name may stand for several samples."""
    named_by_sheet = all(source.sample for source in sources)
    requested_names = {source.tumor or source.sample for source in sources} - {""}
    has_names = "sample" in records.text
    if named_by_sheet and layout.table_format == SIGPROFILER_SHORT_VCF:  # it may hold variant IDs
        has_names = not requested_names.isdisjoint(pc.unique(records["sample"]).to_pylist())
    names, name_indices = [""], np.zeros(len(records.line_numbers), np.int32)
    if has_names:
        names, name_indices = _encode_names(records)
    if len(names) != 1 or not is_placeholder(names[0]):
        return TableSamples(names, name_indices, named_by_file=False)

    validate_single_sample(records, layout, sources, requested_names)
    if named_by_sheet:
        return TableSamples(names, name_indices, named_by_file=False)
    if not has_names and layout.table_format not in _ANNOTATOR_FORMATS:
        message = describe_missing_columns(layout.header, ["sample"], sources[0].column_names)
        remedy = "If the table has no sample column and one sample, list it in the sample sheet."
        raise InputError(f"{message} {remedy}", records.path)
    name = derive_sample_name(str(records.path), _SUFFIX_PATTERN)
    return TableSamples([name], name_indices, named_by_file=True)


def _encode_names(records: ColumnTable) -> tuple[list[str], np.ndarray]:
    encoded = records["sample"].dictionary_encode()
    names = encoded.dictionary.to_pylist()
    name_indices = encoded.indices.to_numpy()
    # The dictionary is in order of first occurrence.
    first_rows = np.searchsorted(np.maximum.accumulate(name_indices), np.arange(len(names)))
    for name, row_index in zip(names, first_rows, strict=True):
        validate_name(name, "sample", records.path, int(records.line_numbers[row_index]))
    if len(names) > 1 and "__UNKNOWN__" in names:
        message = "the sample is {}, which may stand for several samples. Fill in the names."
        records.reject_rows(pc.equal(records["sample"], "__UNKNOWN__"), "sample", message)
    return names, name_indices


def validate_single_sample(
    records: ColumnTable,
    layout: TableLayout,
    sources: Sequence[SampleFile],
    requested_names: Collection[str],
) -> None:
    """Raise `InputError` if a table without names in the role `sample` has them elsewhere."""
    if _NO_SAMPLE_COLUMN in list_configured_names(sources[0].column_names, ["sample"]):
        return
    if match := find_unrecognised_sample_column(records, layout, requested_names):
        column_name, names = match
        details = describe_missing_columns(layout.header, ["sample"], sources[0].column_names)
        if layout.is_headerless:
            details = "has no header. Add one that has the column `sample`."
        raise InputError(
            f"{details} The column {column_name} seems to name several samples:"
            f" {format_names(names)}. If it does not, and the table has one sample, set"
            f" `column_names: {{sample: {_NO_SAMPLE_COLUMN}}}`.",
            records.path,
        )


def select_tumors(
    sources: Sequence[SampleFile], names: list[str], layout: TableLayout
) -> list[tuple[str, int]]:
    """Return the sorted (sample name, index in `names`) of the samples that `sources` select."""
    implicit_samples = sorted({source.sample for source in sources if not source.tumor} - {""})
    sheet_samples = sorted({source.sample for source in sources} - {""})
    if len(names) == 1 and len(sheet_samples) > 1 and set(implicit_samples) - {*names}:
        details = f"It has only the sample {names[0]}."
        if not names[0]:
            details = f"It {describe_missing_columns(layout.header, ['sample'])}"
        raise InputError(
            f"is listed for {format_names(sheet_samples)}, each of which would get all its rows."
            f" List each sample's own file, or one that names them. {details}",
            sources[0].path,
        )
    return sorted({pair for source in sources for pair in _select_source_tumors(source, names)})


def _select_source_tumors(source: SampleFile, names: list[str]) -> list[tuple[str, int]]:
    if not source.sample:
        return [(name, index) for index, name in enumerate(names)]
    if not names or (len(names) == 1 and not source.tumor):
        return [(source.sample, 0)]
    requested_name = source.tumor or source.sample
    if requested_name not in names:
        raise InputError(
            f"has no sample {requested_name}; it contains"
            f" {format_names(sorted(names)) or 'no sample names'}. Name the correct one under"
            " `tumor` in the sample sheet, or list the file under `mutations`.",
            source.path,
        )
    return [(source.sample, names.index(requested_name))]


def validate_unique_names(
    records: ColumnTable, names: list[str], selected_tumors: Sequence[tuple[str, int]]
) -> None:
    """Raise `InputError` if the name of a selected tumour has several of COSMIC's sample IDs."""
    selected_names = {names[index] for _, index in selected_tumors if names}
    ids_by_name: dict[str, str] = {}
    for name, sample_id in _list_distinct_pairs(records, "cosmic_sample_id"):
        if ids_by_name.setdefault(name, sample_id) != sample_id and name in selected_names:
            raise InputError(
                f"the name {name} belongs to two samples, {ids_by_name[name]} and {sample_id}. Set"
                " `column_names: {sample: COSMIC_SAMPLE_ID}`.",
                records.path,
            )


def parse_patients(records: ColumnTable) -> dict[str, str]:
    """Return the patient of each sample, if the table has both columns."""
    return drop_missing_patients(dict(_list_distinct_pairs(records, "patient")))


def _list_distinct_pairs(records: ColumnTable, role: str) -> list[tuple[str, str]]:
    """Return the distinct pairs of sample name and value of `role`; none without either column."""
    if not records.text.keys() >= {"sample", role}:
        return []
    pairs = pa.table({name: records[name] for name in ("sample", role)})
    distinct = pairs.group_by(pairs.column_names, use_threads=False).aggregate([]).to_pydict()
    return list(zip(distinct["sample"], distinct[role], strict=True))
