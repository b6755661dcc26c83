"""Layout detection for matrix files: delimiter, header, label columns and orientation.

The Snakefile imports this module, so it must not import pandas. `matrices` parses the numbers.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sigweave.catalogs.alphabets import (
    CUSTOM_ALPHABET_NAME,
    find_nearest_alphabet,
    normalise_channel_label,
)
from sigweave.errors import InputError, format_names
from sigweave.io.compression import FilePath, open_text
from sigweave.io.delimited import detect_delimiters, is_unnamed, normalise_column_name, read_rows
from sigweave.io.names import validate_name

_MAX_LABEL_COLUMNS = 4  # PCAWG splits an ID83 label over four columns
_LABEL_COLUMN_NAME_PATTERN = re.compile(
    "^$|type|channel|sample|feature|class|categor|context|label|name|^(x|id)$"
)
_NUMBER_PATTERN = re.compile(r"[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")

_NumberedRow = tuple[int, list[str]]  # line number, cells


@dataclass(frozen=True)
class RawMatrix:
    """A matrix in the orientation of its file, with validated labels and unparsed cells.

    `cells[i][j]` has the labels `row_labels[i]` and `column_labels[j]`, and is on line
    `line_numbers[i]` of the file.
    """

    alphabet_name: str
    row_labels: list[str]
    column_labels: list[str]
    cells: list[list[Any]]
    line_numbers: list[int | None]
    channels_in_rows: bool
    path: FilePath

    @property
    def channels(self) -> list[str]:
        """The channel labels, in file order."""
        return self.row_labels if self.channels_in_rows else self.column_labels

    @property
    def names(self) -> list[str]:
        """The sample or signature names, in file order."""
        return self.column_labels if self.channels_in_rows else self.row_labels


class _MatrixLayout(NamedTuple):
    """The position and type of a matrix's labels."""

    label_indices: list[int]  # the columns that together label a row
    channels_in_rows: bool
    is_standard: bool  # whether the channels are of a registered alphabet, not a custom one


def read_raw_matrix(path: FilePath) -> RawMatrix:
    """Read a matrix in either orientation, and convert its channel labels to SigProfiler's."""
    return parse_matrix_layout(_read_header_and_body(path), path)


def parse_matrix_layout(table: Sequence[tuple[int | None, list[Any]]], path: FilePath) -> RawMatrix:
    """Split `table` into labels and value cells.

    `table` has the (line number, cells) of the header, then of each row. `path` is used only to
    identify the matrix in error messages.
    """
    (header_line, header), *body = table
    line_numbers = [line_number for line_number, _ in body]
    rows = [row for _, row in body]
    if len(header) > 1 and _has_row_number_column(header, rows):
        header = header[1:]
        rows = [row[1:] for row in rows]

    layout = _detect_layout(header, rows)
    if not layout.label_indices:
        raise InputError(
            "has no column of labels or names. Add one, or name it `channel` or `sample`.",
            path,
            header_line,
        )
    row_labels = [" ".join(str(row[i]) for i in layout.label_indices) for row in rows]
    value_indices = [i for i in range(len(header)) if i not in layout.label_indices]
    if layout.channels_in_rows and layout.is_standard:
        value_indices = [i for i in value_indices if not _is_label_fragment(rows, i, row_labels)]
    if not value_indices:
        raise InputError("has labels but no counts. Add a column for each sample.", path)
    column_labels = [header[i] for i in value_indices]

    header_lines = [header_line] * len(column_labels)
    if layout.channels_in_rows:
        channels, channel_lines = row_labels, line_numbers
        names, name_lines = column_labels, header_lines
    else:
        channels, channel_lines = column_labels, header_lines
        names, name_lines = row_labels, line_numbers
    if layout.is_standard:
        channels = [normalise_channel_label(label) or label for label in channels]
    _validate_labels(channels, channel_lines, "channel", path)
    _validate_labels(names, name_lines, "sample or signature", path)
    alphabet_name = CUSTOM_ALPHABET_NAME
    if layout.is_standard:
        alphabet_name = _match_alphabet(channels, channel_lines, path)

    return RawMatrix(
        alphabet_name=alphabet_name,
        row_labels=channels if layout.channels_in_rows else names,
        column_labels=names if layout.channels_in_rows else channels,
        cells=[[row[i] for i in value_indices] for row in rows],
        line_numbers=line_numbers,
        channels_in_rows=layout.channels_in_rows,
        path=path,
    )


def _detect_layout(header: list[str], rows: list[list[Any]]) -> _MatrixLayout:
    """Search for standard channel labels in the rows, then in `header`; else assume custom ones.

    The result's `label_indices` is empty if no column labels the rows.
    """
    text_indices = [i for i, cell in enumerate(rows[0]) if not _is_number(cell)]
    if label_indices := _find_channel_columns(rows, text_indices):
        return _MatrixLayout(label_indices, channels_in_rows=True, is_standard=True)

    if _count_standard_channels([[name] for name in header]) > len(header[1:]) / 2:
        name_indices = [i for i, name in enumerate(header) if not normalise_channel_label(name)]
        return _MatrixLayout(name_indices[:1], channels_in_rows=False, is_standard=True)

    # Custom labels may be numbers, so the name of the first column takes priority over its cells.
    label_indices = [0] if _is_label_column_name(header[0]) else text_indices[:1]
    samples_in_rows = any(
        normalise_column_name(header[i]).startswith("sample") for i in label_indices
    )
    return _MatrixLayout(label_indices, channels_in_rows=not samples_in_rows, is_standard=False)


def _is_number(cell: object) -> bool:
    return _NUMBER_PATTERN.fullmatch(str(cell)) is not None


def _is_label_column_name(name: str) -> bool:
    return _LABEL_COLUMN_NAME_PATTERN.search(normalise_column_name(name)) is not None


def _count_standard_channels(label_cells: Sequence[Sequence[Any]]) -> int:
    """Count the distinct standard channels in `label_cells`, which has the cells of each label."""
    return len({normalise_channel_label(*map(str, cells)) for cells in label_cells} - {None})


def _has_row_number_column(header: list[str], rows: list[list[Any]]) -> bool:
    """Return whether the first column is row numbers from pandas or R, and another has labels."""
    has_labels = not all(map(_is_number, rows[0])) or "sample" in normalise_column_name(header[1])
    has_index_name = is_unnamed(header[0]) or normalise_column_name(header[0]) in ("x", "index")
    return has_index_name and has_labels and all(str(row[0]).isdigit() for row in rows)


def _find_channel_columns(rows: list[list[Any]], text_indices: list[int]) -> list[int]:
    """Return the indices of the adjacent columns that together name the most standard channels.

    The first column is one of `text_indices`, and the widest candidate wins a tie. The result is
    empty unless the channel count exceeds half of the row count.
    """
    candidates = [
        list(range(start, start + width))
        for start in text_indices[:_MAX_LABEL_COLUMNS]
        for width in range(min(_MAX_LABEL_COLUMNS, len(rows[0]) - start), 0, -1)
    ]
    candidates.sort(key=len, reverse=True)
    channel_counts = [
        _count_standard_channels([[row[i] for i in indices] for row in rows])
        for indices in candidates
    ]
    max_count = max(channel_counts, default=0)
    return candidates[channel_counts.index(max_count)] if max_count > len(rows) / 2 else []


def _is_label_fragment(rows: list[list[Any]], column_index: int, row_labels: list[str]) -> bool:
    """Return whether a column only repeats part of each row's label, such as `C>A`."""
    for row, label in zip(rows, row_labels, strict=True):
        letters = set(re.findall("[A-Z]", str(row[column_index]).upper()))
        if not letters or not letters <= set(label.upper()):
            return False
    return True


def _read_header_and_body(path: FilePath) -> list[_NumberedRow]:
    """Read the header and the data rows, without titles, comments and trailing empty cells."""
    with open_text(path) as stream:
        lines = [line for line in stream if line.strip() and not line.startswith("#")]
    delimiter, *_ = detect_delimiters(lines) or [" "]
    rows = list(read_rows(path, delimiter, first_line=1))
    for _, cells in rows:
        while not cells[-1]:
            cells.pop()
    width_counts = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not width_counts:
        raise InputError("is not a matrix: no line has a label and numbers.", path)
    width = width_counts.most_common(1)[0][0]

    rows = [
        (line_number, cells)
        for line_number, cells in rows
        if len(cells) == width or not cells[0].startswith("#")
    ]
    rows = _skip_to_header(rows, width, path)
    for line_number, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"{len(cells)} cells where most lines have {width}. Add the missing cells or remove"
                " the extra ones.",
                path,
                line_number,
            )
    return rows


def _skip_to_header(rows: list[_NumberedRow], width: int, path: FilePath) -> list[_NumberedRow]:
    """Return `rows` from the header on. `width` is the most common cell count of a row."""
    first_index = next(i for i, (_, cells) in enumerate(rows) if len(cells) >= width)
    line_number, (label, *values) = rows[first_index]

    # Decide whether the first full-width row is data. Numbers can also be sample names.
    has_numbers = any(map(_is_number, values)) and not _is_label_column_name(label)
    is_data = has_numbers and normalise_channel_label(label) is not None
    if has_numbers and not is_data and all(map(_is_number, values)):
        # Above standard channels, an all-numeric row is a header with numbered samples.
        channel_count = _count_standard_channels([cells[:1] for _, cells in rows])
        is_data = channel_count <= len(rows) / 2

    if first_index > 0 and (is_data or (width > 2 and has_numbers)):
        previous_line, previous_cells = rows[first_index - 1]
        if len(previous_cells) == width - 1:  # R writes no header cell above the row names
            return [(previous_line, ["", *previous_cells]), *rows[first_index:]]
    if is_data or first_index == len(rows) - 1:
        raise InputError(
            "needs a header, and rows of numbers below it. If this line is the header, name its"
            " first column `channel` or `sample`.",
            path,
            line_number,
        )
    return rows[first_index:]


def _validate_labels(
    labels: Sequence[str], line_numbers: Sequence[int | None], label_kind: str, path: FilePath
) -> None:
    """Raise `InputError` if a label is invalid, duplicated, or denotes a sum such as `Total`."""
    seen_labels = set()
    for label, line_number in zip(labels, line_numbers, strict=True):
        validate_name(label, label_kind, path, line_number)
        if label in seen_labels:
            message = f"the {label_kind} {label} occurs twice. Remove or rename the duplicate."
            raise InputError(message, path, line_number)
        if normalise_column_name(label) in ("total", "sum", "grand_total"):
            message = f"{label!r} would be taken for a {label_kind}. Remove the totals."
            raise InputError(message, path, line_number)
        seen_labels.add(label)


def _match_alphabet(
    labels: Sequence[str], line_numbers: Sequence[int | None], path: FilePath
) -> str:
    """Return the name of the alphabet of `labels`. Unknown or missing labels raise `InputError`."""
    alphabet = find_nearest_alphabet(labels)
    valid_labels = set(alphabet.labels)
    for label, line_number in zip(labels, line_numbers, strict=True):
        if label not in valid_labels:
            message = f"{label!r} is not a channel of {alphabet.name}. Fix or remove it."
            raise InputError(message, path, line_number)
    present_labels = set(labels)
    if missing_labels := [label for label in alphabet.labels if label not in present_labels]:
        raise InputError(
            f"lacks these channels of {alphabet.name}: {format_names(missing_labels)}. Add them,"
            " with zeros if they have no mutations.",
            path,
        )
    return alphabet.name
