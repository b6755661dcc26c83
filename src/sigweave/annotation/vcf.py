"""Adding the labels to a VCF: to INFO if it is of one tumour, and otherwise to FORMAT."""

import re
from collections.abc import Buffer, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.annotation.labels import FIELD_NAMES, MISSING_ALLELE, AlleleLabels, group_sorted_keys
from sigweave.annotation.text_blocks import Edits, TextBlock, iter_blocks
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.vcf.header import VcfHeader

_KEYS = [name.upper() for name in FIELD_NAMES]
_ENCODED_KEYS = [key.encode() for key in _KEYS]
_DEFINITIONS = (
    ("String", "Likeliest mutational signature of the allele"),
    ("String", "Mutational process of that signature, with ? if the link is only proposed"),
    ("Float", "Probability that this signature caused the allele"),
)
_DEFINITION_PATTERN = re.compile(rb"##(INFO|FORMAT)=<ID=(%b)," % b"|".join(_ENCODED_KEYS))
_FIXED_COLUMNS = (b"QUAL", b"FILTER", b"INFO")  # those that a file may lack
_ALT_COLUMN, _INFO_COLUMN, _FORMAT_COLUMN = 4, 7, 8
_MAX_PAIR_COLUMNS = 2  # a tumour and its normal


class _RecordColumns:
    """The byte ranges of the columns of a block's records."""

    def __init__(self, block: TextBlock) -> None:
        self._block = block
        self._tabs = np.r_[block.find_byte(b"\t"), len(block.text)]
        self._first_tabs = self._tabs.searchsorted(block.starts)

    def locate_cells(
        self, lines: np.ndarray, columns: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and end offsets of the cells at `lines` and `columns`."""
        tab_indices = self._first_tabs[lines] + columns
        ends = np.minimum(self._tabs[tab_indices], self._block.ends[lines])
        return self._tabs[tab_indices - 1] + 1, ends

    def count_values(
        self, lines: np.ndarray, columns: np.ndarray | int, separator: str
    ) -> np.ndarray:
        """Return the number of values, delimited by `separator`, in each cell."""
        cells = self._block.slice_ranges(*self.locate_cells(lines, columns))
        return pc.count_substring(cells, separator).to_numpy() + 1

    def append_texts(
        self, lines: np.ndarray, column: int, separator: str, texts: pa.Array
    ) -> Edits:
        """Return the edits that add `texts` to the cells, or replace a cell that is missing."""
        starts, ends = self.locate_cells(lines, column)
        is_dot = np.frombuffer(self._block.text, np.uint8).take(starts, mode="clip") == ord(".")
        is_missing = (ends == starts) | ((ends == starts + 1) & is_dot)
        separators = pa.array([separator, ""]).take(is_missing.view(np.int8))
        texts = pc.binary_join_element_wise(separators, texts, "")
        return Edits(np.where(is_missing, starts, ends), ends, texts)


def iter_annotated_vcf(
    stream: BinaryIO, header: VcfHeader, sources: Sequence[SampleFile], labels: AlleleLabels
) -> Iterator[Buffer]:
    """Yield the text of the VCF in `stream`, with `labels` in place of any earlier ones."""
    line_count = header.column_header.line_number
    *meta_lines, column_line = (stream.readline() for _ in range(line_count))
    kept_lines = [line for line in meta_lines if not _DEFINITION_PATTERN.match(line)]
    sample_columns = _find_sample_columns(header, sources, labels)
    column_names = column_line.rstrip(b"\r\n")
    line_ending = column_line[len(column_names) :]
    absent_columns = _FIXED_COLUMNS[len(header.column_header.cells) - _ALT_COLUMN - 1 :]
    section = "INFO" if sample_columns is None else "FORMAT"
    definitions = [
        f'##{section}=<ID={key},Number=A,Type={value_type},Description="{description}">'.encode()
        for key, (value_type, description) in zip(_KEYS, _DEFINITIONS, strict=True)
    ]
    new_lines = [*definitions, b"\t".join([column_names, *absent_columns])]
    yield b"".join(kept_lines) + b"".join(line + line_ending for line in new_lines)

    labels = labels.escape_names(_escape_value)
    for block in iter_blocks(stream, line_count + 1):
        text = block.text
        if absent_columns:
            text = re.sub(rb"(?m)^[^#\s][^\r\n]*", rb"\g<0>" + b"\t." * len(absent_columns), text)
        if len(kept_lines) < len(meta_lines):
            text = re.sub(rb"(?m)^[^#\r\n][^\r\n]*", _remove_labels, text)
        records = block if text is block.text else TextBlock(text, block.first_line)
        block_labels = labels.select_block(records)
        if sample_columns is None:
            yield records.apply_edits(_build_info_edits(records, block_labels))
        else:
            yield records.apply_edits(_build_format_edits(records, block_labels, sample_columns))


def _escape_value(text: str) -> str:
    """Percent-encode the special characters of VCF 4.3, and the space, which 4.2 forbids."""
    if text == MISSING_ALLELE:
        return "%2E"
    return re.sub(r"[:;=%,\r\n\t ]", lambda match: f"%{ord(match[0]):02X}", text) or MISSING_ALLELE


def _find_sample_columns(
    header: VcfHeader, sources: Sequence[SampleFile], labels: AlleleLabels
) -> np.ndarray | None:
    """Return the column index of each of `labels.samples`, or None if INFO takes the labels."""
    column_by_name = dict(zip(header.sample_names, header.sample_column_indices, strict=True))
    column_by_name |= {
        source.sample: column_by_name[source.tumor] for source in sources if source.tumor
    }
    labelled_samples = {labels.samples[code] for code in np.unique(labels.sample_codes)}
    samples = labelled_samples.union(source.sample for source in sources if source.sample)
    is_multi_sample = len(samples) > 1 or len(header.sample_names) > _MAX_PAIR_COLUMNS
    if not (is_multi_sample and samples <= column_by_name.keys()):
        return None
    return np.array([column_by_name.get(sample, 0) for sample in labels.samples], int)


def _build_info_edits(block: TextBlock, labels: AlleleLabels) -> list[Edits]:
    columns = _RecordColumns(block)
    lines, line_indices = group_sorted_keys(labels.lines)
    values = labels.format_cells(line_indices, columns.count_values(lines, _ALT_COLUMN, ","))
    prefixes = [f"{';' if index else ''}{key}=" for index, key in enumerate(_KEYS)]
    parts = [part for pair in zip(prefixes, values, strict=True) for part in pair]
    texts = pc.binary_join_element_wise(*parts, "")
    return [columns.append_texts(lines, _INFO_COLUMN, ";", texts)]


def _build_format_edits(
    block: TextBlock, labels: AlleleLabels, sample_columns: np.ndarray
) -> list[Edits]:
    """The other samples' cells stay as they are, since a cell may omit its trailing fields."""
    columns = _RecordColumns(block)
    column_count = sample_columns.max(initial=0) + 1
    keys = labels.lines * column_count + sample_columns[labels.sample_codes]
    order = np.argsort(keys, kind="stable")
    cell_keys, cell_indices = group_sorted_keys(keys[order])
    cell_lines, cell_columns = np.divmod(cell_keys, column_count)
    lines, line_indices = group_sorted_keys(cell_lines)

    alt_counts = columns.count_values(lines, _ALT_COLUMN, ",")[line_indices]
    values = labels.select_rows(order).format_cells(cell_indices, alt_counts)
    key_counts = columns.count_values(lines, _FORMAT_COLUMN, ":")[line_indices]
    omitted_counts = key_counts - columns.count_values(cell_lines, cell_columns, ":")
    padding = pc.binary_repeat(":.", omitted_counts.clip(min=0))
    cell_texts = pc.binary_join_element_wise(padding, *values, ":")
    _, cell_ends = columns.locate_cells(cell_lines, cell_columns)
    _, format_ends = columns.locate_cells(lines, _FORMAT_COLUMN)
    return [
        Edits(format_ends, format_ends, pa.repeat(":".join(["", *_KEYS]), len(lines))),
        Edits(cell_ends, cell_ends, cell_texts),
    ]


def _remove_labels(record: re.Match[bytes]) -> bytes:
    """Return a record without the fields of an earlier annotation."""
    cells = record[0].split(b"\t")
    if len(cells) > _INFO_COLUMN and cells[_INFO_COLUMN]:
        entries = cells[_INFO_COLUMN].split(b";")
        entries = [entry for entry in entries if entry.partition(b"=")[0] not in _ENCODED_KEYS]
        cells[_INFO_COLUMN] = b";".join(entries) or b"."
    keys = cells[_FORMAT_COLUMN].split(b":") if len(cells) > _FORMAT_COLUMN else []
    if indices := [index for index, key in enumerate(keys) if key in _ENCODED_KEYS]:
        for column, cell in enumerate(cells[_FORMAT_COLUMN:], _FORMAT_COLUMN):
            if cell.count(b":") >= indices[0]:
                values = enumerate(cell.split(b":"))
                cells[column] = b":".join(value for i, value in values if i not in indices) or b"."
    return b"\t".join(cells)
