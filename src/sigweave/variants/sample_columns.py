"""Detection of a column of sample names whose header is not recognised.

The result is only used to refuse the table, never to assign its rows.
"""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.io.column_roles import COLUMN_NAMES
from sigweave.io.columns import ColumnTable
from sigweave.io.delimited import normalise_column_name, read_first_rows
from sigweave.io.missing_values import is_missing
from sigweave.variants.table_layout import TableLayout, read_table_columns

# A word or an integer: no decimal, genotype, list or HGVS string.
_NAME_PATTERN = re.compile(r"(?![\d.]*\.[\d.]*(e[-+]?\d+)?$|[cgmnp]\.)\w[\w .#+-]*")
_MEASUREMENT_PATTERN = re.compile(r"[ACGT]+|[\d./|,:%eE+-]+")  # an allele, a number or a genotype
_SAMPLE_HEADER_PATTERN = re.compile(
    r"(.*_)?(sample|tumou?r|patient|donor|case|subject|individual|specimen|biopsy|aliquot|model"
    r"|cell_?line|mouse|animal|library)_?(id|name|barcode|code|number|no)?"
)
# The headers of annotations whose values resemble identifiers, such as Tier1, SBS5 or Mutect2.
_ANNOTATION_HEADER_PATTERN = re.compile(
    r"tier|class|type|clust|clon|sig|exon|intron|caller|tool|source|filter|acmg|domain|repeat|rmsk"
)


def find_unrecognised_sample_column(
    records: ColumnTable, layout: TableLayout, requested_names: Collection[str]
) -> tuple[str, list[str]] | None:
    """Return the header and the distinct values of a column that names several samples, if any.

    `requested_names` are the sample sheet's names for the table.
    """
    headers = _select_candidate_columns(str(records.path), layout, requested_names)
    if not headers:
        return None
    indices = {str(index): index for index in headers}
    # With the columns of `records`, the same rows are dropped as empty.
    columns = read_table_columns(str(records.path), layout, layout.column_indices | indices)
    for index, header in headers.items():
        encoded = columns[str(index)].dictionary_encode()
        if _has_sample_names(header, encoded, records["chrom"], requested_names):
            return header, encoded.dictionary.to_pylist()
    return None


def _select_candidate_columns(
    path: str, layout: TableLayout, requested_names: Collection[str]
) -> dict[int, str]:
    """Return the headers, by index, of the columns whose first rows could be sample names."""
    assigned_indices = {index for role, index in layout.column_indices.items() if role != "sample"}
    headers = {
        index: f"number {index + 1}" if layout.is_headerless or not cell else cell
        for index, cell in enumerate(layout.header.cells)
        if index not in assigned_indices
    }
    rows = read_first_rows(layout.header, path)
    requested_kinds = {_classify_name(name) for name in requested_names}
    candidates = {}
    for index, header in headers.items():
        values = {row[index].strip() for row in rows if index < len(row)}
        kinds = {_classify_name(value) for value in values}
        if is_sample_header(header):
            is_candidate = bool(kinds - {"other"})
        else:
            is_similar = kinds == {"identifier"} or not kinds.isdisjoint(requested_kinds)
            is_candidate = is_similar and "other" not in kinds
        if is_candidate or not values.isdisjoint(requested_names):
            candidates[index] = header
    return candidates


def _classify_name(text: str) -> str:
    """Return "integer", "identifier" (letters and digits), "word" or "other"."""
    if is_missing(text) or not _NAME_PATTERN.fullmatch(text):
        return "other"
    if text.isdigit():
        return "integer"
    return "identifier" if re.search(r"\d", text) else "word"


def is_sample_header(header: str) -> bool:
    """Return whether the column name `header` suggests names of samples or patients."""
    name = normalise_column_name(header)
    # Such as Normal_Sample, is_case or AF_tumor.
    is_attribute = re.search("norm|control|(^|_)(in|is|n|num)_|_tumou?r$", name)
    return name in COLUMN_NAMES["patient"] or bool(
        _SAMPLE_HEADER_PATTERN.fullmatch(name) and not is_attribute
    )


def _has_sample_names(
    header: str, encoded: pa.DictionaryArray, chroms: pa.Array, requested_names: Collection[str]
) -> bool:
    """Return whether the column's header, the sheet's names or its distribution show samples."""
    values = [value for value in encoded.dictionary.to_pylist() if not is_missing(value)]
    kinds = {_classify_name(value) for value in values}
    is_measurement = "identifier" not in kinds and all(map(_MEASUREMENT_PATTERN.fullmatch, values))
    if len(values) < 2 or (is_measurement and kinds != {"integer"}):
        return False
    codes = encoded.indices.to_numpy()
    name = normalise_column_name(header)
    if is_sample_header(header) or not set(values).isdisjoint(requested_names):
        # Integers may be read counts, unless the header says otherwise or they form blocks of rows.
        is_grouped = (np.diff(codes) >= 0).all() and len(values) <= len(codes) / 2
        is_labelled = name in COLUMN_NAMES["patient"] or name.endswith(("id", "name", "code"))
        return kinds != {"integer"} or bool(is_grouped) or is_labelled
    if kinds != {"identifier"} or len(values) < len(encoded.dictionary):
        return False
    # Unlike a gene, a transcript or a variant's ID, a sample has rows on several chromosomes.
    pairs = pa.table({"code": codes, "chrom": chroms})
    counts = pairs.group_by("code", use_threads=False).aggregate([("chrom", "count_distinct")])
    is_dispersed = pc.mean(pc.greater(counts["chrom_count_distinct"], 1)).as_py() > 0.5
    return is_dispersed and not _ANNOTATION_HEADER_PATTERN.search(name)
