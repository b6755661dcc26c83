"""Adding the labels to a table, as three columns at the end or in place of earlier ones."""

import re
from collections.abc import Buffer, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.annotation.labels import FIELD_NAMES, AlleleLabels, group_sorted_keys
from sigweave.annotation.text_blocks import Edits, TextBlock, iter_blocks
from sigweave.io.columns import NON_DATA_LINE
from sigweave.io.delimited import Header
from sigweave.io.names import escape_formula
from sigweave.variants.table_layout import TableLayout


def iter_annotated_table(
    stream: BinaryIO, layout: TableLayout, labels: AlleleLabels
) -> Iterator[Buffer]:
    """Yield the text of the table in `stream`, with `labels`. Other rows get missing values."""
    header = layout.header
    delimiter = header.delimiter
    column_groups = _list_column_groups(layout, labels.escape_names(escape_formula))
    names = [name for column_names, _ in column_groups for name in column_names]
    yield b"".join(stream.readline() for _ in range(header.line_number - 1))
    header_text = None
    if not layout.is_headerless:
        header_line = stream.readline()
        header_text = header_line.rstrip(b"\r\n")
        yield _extend_header(header_text, header, names) + header_line[len(header_text) :]

    for block in iter_blocks(stream, header.line_number + (not layout.is_headerless)):
        is_labelled = np.zeros(len(block), bool)
        is_labelled[labels.select_block(block).lines] = True
        other_lines = np.flatnonzero(~is_labelled)
        header_lines = _find_repeated_headers(block, other_lines, header_text)
        rows = np.delete(np.arange(len(block)), _find_comments(block, other_lines, header))
        cells_by_name = {}
        for column_names, column_labels in column_groups:
            lines, columns = _format_lines(column_labels.select_block(block))
            # Indices into the values of `lines`, which a missing value and the name follow.
            value_indices = np.full(len(block), len(lines))
            value_indices[lines] = np.arange(len(lines))
            value_indices[header_lines] += 1
            for name, column in zip(column_names, columns, strict=True):
                values = _quote_cells(pa.concat_arrays([column, pa.array(["", name])]), delimiter)
                cells_by_name[name] = values.take(value_indices[rows])
        yield block.apply_edits(_build_edits(block, rows, header, cells_by_name))


def _list_column_groups(
    layout: TableLayout, labels: AlleleLabels
) -> list[tuple[Sequence[str], AlleleLabels]]:
    """Return the new columns' names and labels: by sample if the samples share the rows."""
    sample_codes = np.unique(labels.sample_codes) if layout.table_format == "VCF" else ()
    if len(sample_codes) <= 1:
        return [(FIELD_NAMES, labels)]
    return [
        (
            [f"{name}_{labels.samples[code]}" for name in FIELD_NAMES],
            labels.select_rows(labels.sample_codes == code),
        )
        for code in sample_codes
    ]


def _format_lines(labels: AlleleLabels) -> tuple[np.ndarray, list[pa.Array]]:
    """Return the distinct lines of `labels`, and their text in each of `FIELD_NAMES`."""
    lines, line_indices = group_sorted_keys(labels.lines)
    alt_counts = np.ones(len(lines), int)
    np.maximum.at(alt_counts, line_indices, labels.alt_indices.astype(int))
    return lines, labels.format_cells(line_indices, alt_counts)


def _extend_header(header_text: bytes, header: Header, names: Sequence[str]) -> bytes:
    """Append the new `names`, after an empty one for each unnamed column at the end."""
    new_names = [name for name in names if name not in header.cells]
    new_names = _quote_cells(pa.array(new_names, pa.string()), header.delimiter).to_pylist()
    unnamed_count = len(header.cells) - _count_cells(header_text, header.delimiter)
    if unnamed_count == 1 and not header.cells[0]:  # R's row names, which come first
        unnamed_count = 0
    cells = [header_text, *[b""] * unnamed_count, *map(str.encode, new_names)]
    return header.delimiter.encode().join(cells)


def _build_edits(
    block: TextBlock, rows: np.ndarray, header: Header, cells_by_name: dict[str, pa.Array]
) -> list[Edits]:
    """Return the edits that replace the columns that `header` has, and append the others."""
    edits = []
    row_starts, row_ends = block.starts[rows], block.ends[rows]
    if old_names := [name for name in cells_by_name if name in header.cells]:
        delimiter_starts, delimiter_ends = _find_delimiters(block, header.delimiter)
        first_delimiters = delimiter_starts.searchsorted(row_starts)
        delimiter_starts = np.r_[delimiter_starts, len(block.text)]
        for name in old_names:
            index = header.cells.index(name)
            starts = delimiter_ends[first_delimiters + index - 1] if index else row_starts
            ends = np.minimum(delimiter_starts[first_delimiters + index], row_ends)
            edits.append(Edits(starts, ends, cells_by_name[name]))
    if new_columns := [cells for name, cells in cells_by_name.items() if name not in old_names]:
        texts = pc.binary_join_element_wise("", *new_columns, header.delimiter)
        edits.append(Edits(row_ends, row_ends, texts))
    return edits


def _quote_cells(cells: pa.Array, delimiter: str) -> pa.Array:
    """Quote the cells that need it. Where spaces delimit, an empty cell becomes NA."""
    if delimiter == " ":
        cells = pc.if_else(pc.equal(cells, ""), "NA", cells)
    text = bytes(cells.buffers()[2] or b"")
    if b'"' not in text and delimiter.encode() not in text:
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f'["{delimiter}]'), quoted, cells)


def _find_repeated_headers(
    block: TextBlock, lines: np.ndarray, header_text: bytes | None
) -> np.ndarray:
    """Return those of `lines` that equal the header, as in files that were concatenated."""
    if header_text is None:
        return lines[:0]
    lines = lines[block.ends[lines] - block.starts[lines] == len(header_text)]
    texts = block.slice_ranges(block.starts[lines], block.ends[lines])
    return lines[np.asarray(pc.equal(texts.view(pa.binary()), header_text))]


def _find_comments(block: TextBlock, lines: np.ndarray, header: Header) -> list[int]:
    """Return those of `lines` that are blank or comments, and lack the width of a row."""
    texts = block.slice_ranges(block.starts[lines], block.ends[lines])
    is_candidate = pc.match_substring_regex(texts, f"^(?:{NON_DATA_LINE.pattern})")
    return [
        line
        for line in lines[np.asarray(is_candidate)].tolist()
        if _count_cells(block.get_line(line), header.delimiter) != len(header.cells)
    ]


def _count_cells(line: bytes, delimiter: str) -> int:
    starts, _ = _find_delimiters(TextBlock(line), delimiter)
    return len(starts) + 1


def _find_delimiters(block: TextBlock, delimiter: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end offsets of the delimiters that are outside quoted cells."""
    if delimiter == "\t" or (delimiter != " " and b'"' not in block.text):
        starts = block.find_byte(delimiter.encode())
        return starts, starts + 1
    characters = r" \t" if delimiter == " " else re.escape(delimiter)
    separator = r"(?<=\S)[ \t]+(?=\S)" if delimiter == " " else characters
    quoted_cell = rf'(?<![^{characters}\r\n])"(?:[^"\r\n]|"")*+"'
    matches = re.finditer(f"{quoted_cell}|({separator})".encode(), block.text)
    spans = np.array([match.span() for match in matches if match[1]], int).reshape(-1, 2)
    return spans[:, 0], spans[:, 1]
