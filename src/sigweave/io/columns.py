"""Reading selected columns of a large delimited file as Arrow strings, with line numbers."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sigweave.errors import InputError
from sigweave.io.compression import FilePath, read_lf_line
from sigweave.io.delimited import UNCLOSED_QUOTE_MESSAGE, Header
from sigweave.io.missing_values import is_missing
from sigweave.io.numbers import (
    AMBIGUOUS_NUMBER_MESSAGE,
    NumberKind,
    cast_to_float,
    normalise_separators,
)

TRUNCATED_LINE_REMEDY = "Fix the line or, if the file is truncated, copy it again."
_MAX_POSITION = 2**40  # bases; longer than any chromosome
_BLOCK_BYTES = 4 << 20
NON_DATA_LINE = re.compile(r"[\s,;|]*$|\s*#|(track|browser)\s")  # blank, comment or UCSC header
# Excel's `1.2E+07` does not match, because Excel drops digits. R's `1.2e+07` is exact.
_POSITION_PATTERN = r"^(\d+([.,]00?)?|[1-9]\d{0,2}(,\d{3})+|\d(\.\d+)?e\+\d\d)$"
_NO_NEWLINE_MESSAGE = (
    "the last line has no newline, so the file may be truncated. Copy it again or, if it is"
    " complete, add the newline."
)


def map_distinct(text: pa.Array, function: Callable[[str], object], dtype: type) -> np.ndarray:
    """Apply `function` to every element of `text`, calling it once per distinct value."""
    encoded = text.dictionary_encode()
    results: np.ndarray = np.array(
        [function(value) for value in encoded.dictionary.to_pylist()], dtype
    )
    return results[encoded.indices.to_numpy()]


def release_arrow_memory() -> None:
    """Return freed Arrow memory to the operating system. Call it after concatenating blocks.

    The freed blocks are too small to be reused for whole columns.
    """
    pa.system_memory_pool().release_unused()


@dataclass(frozen=True)
class ColumnTable:
    """Unparsed columns of the file at `path`, with line numbers for error messages."""

    path: FilePath
    text: Mapping[str, pa.Array]  # string columns by name
    line_numbers: np.ndarray  # (rows,), 1-based
    sample_cells: pa.Array | None = None  # the per-sample columns, concatenated in column order

    def __getitem__(self, name: str) -> pa.Array:
        return self.text[name]

    def select_rows(self, row_indices: np.ndarray) -> ColumnTable:
        """Return the rows at `row_indices`, without `sample_cells`."""
        text = {name: column.take(row_indices) for name, column in self.text.items()}
        return ColumnTable(self.path, text, self.line_numbers[row_indices])

    def reject_rows(self, is_invalid: Any, name: str, message: str) -> None:
        """Raise `InputError` for the first row in the boolean mask `is_invalid`, if any.

        `{}` in `message` is replaced by that row's value in column `name`.
        """
        invalid_rows = np.flatnonzero(np.asarray(is_invalid))
        if len(invalid_rows):
            row_index = invalid_rows[0]
            value = repr(self[name][row_index].as_py()[:60])
            raise InputError(message.format(value), self.path, int(self.line_numbers[row_index]))

    def parse_positions(self, name: str) -> np.ndarray:
        """Parse column `name` as int64 positions: `1200`, `1200.0`, `1,200` or R's `1.2e+03`."""
        text = self[name]
        try:
            positions = pc.cast(text, pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            is_malformed = pc.invert(pc.match_substring_regex(text, _POSITION_PATTERN))
            message = "{} is not a valid position. Write it as an integer, with all its digits."
            self.reject_rows(is_malformed, name, message)
            without_commas = pc.replace_substring_regex(text, ",00?$|,", "")
            positions = pc.cast(without_commas, pa.float64()).to_numpy()
        is_out_of_range = (positions < 0) | (positions > _MAX_POSITION)
        message = "{} is not a valid position on a chromosome. Fix or remove the row."
        self.reject_rows(is_out_of_range, name, message)
        return positions.astype(np.int64, copy=False)

    def parse_numbers(
        self, name: str, integer_valued: bool = False, strict: bool = True
    ) -> np.ndarray:
        """Parse column `name` as floats, with NaN for missing values.

        Ambiguous numbers and other text raise `InputError` if `strict`, and are NaN otherwise.
        """
        encoded = self[name].dictionary_encode()
        distinct_values = encoded.dictionary
        kind = NumberKind.INTEGER if integer_valued else NumberKind.DECIMAL
        normalised = normalise_separators(distinct_values, kind)
        numbers = cast_to_float(normalised.fill_null(""))
        codes = encoded.indices.to_numpy()
        if strict and np.isnan(numbers).any():
            is_ambiguous = np.asarray(normalised.is_null())
            self.reject_rows(is_ambiguous[codes], name, f"{{}} {AMBIGUOUS_NUMBER_MESSAGE}.")
            is_invalid = np.isnan(numbers) & ~map_distinct(distinct_values, is_missing, bool)
            message = "{} is not a plain number. Write a number such as 0.5, or NA."
            self.reject_rows(is_invalid[codes], name, message)
        return numbers[codes]

    def parse_optional_numbers(self, name: str, **options: bool) -> np.ndarray:
        """Like `parse_numbers`, but return NaNs if there is no column `name`."""
        if name not in self.text:
            return np.full(len(self.line_numbers), np.nan)
        return self.parse_numbers(name, **options)


def read_columns(
    stream: BinaryIO,
    path: FilePath,
    header: Header,
    column_indices: Mapping[str, int],
    **options: Any,
) -> ColumnTable:
    """Read the whole `stream` into one table. The arguments are those of `read_blocks`."""
    blocks = list(read_blocks(stream, path, header, column_indices, **options))
    text = {name: pa.concat_arrays([block[name] for block in blocks]) for name in column_indices}
    return ColumnTable(path, text, np.concatenate([block.line_numbers for block in blocks]))


def read_blocks(
    stream: BinaryIO,
    path: FilePath,
    header: Header,
    column_indices: Mapping[str, int],
    *,
    sample_columns: Sequence[int] = (),
    headerless: bool = False,
    require_final_newline: bool = False,
) -> Iterator[ColumnTable]:
    """Yield the columns at `column_indices` of `stream`, in at least one block of rows.

    Empty rows, comments and repeated headers are dropped. The columns at `sample_columns` go to
    `ColumnTable.sample_cells`. With `headerless`, `header` is the first data row. Set
    `require_final_newline` for machine-written formats, where its absence indicates truncation.
    """
    first_line = header.line_number if headerless else header.line_number + 1
    for _ in range(first_line - 1):
        line = read_lf_line(stream)
        if b"\r" in line.rstrip(b"\r\n"):
            raise InputError("the file has CR line endings. Save it with LF or CRLF.", path)
        if line[-1:] not in b"\r\n":  # a partial header would pass for a file without rows
            raise InputError(_NO_NEWLINE_MESSAGE, path, header.line_number)
    parsed_indices = sorted({*column_indices.values(), *sample_columns})
    block = _read_line_block(stream) or b"\n"  # a file without rows yields one empty block
    while block:
        table, line_numbers, line_count = _parse_block(
            block, path, header, parsed_indices, first_line
        )
        first_line += line_count
        if require_final_newline and block[-1:] not in b"\r\n":
            raise InputError(_NO_NEWLINE_MESSAGE, path, first_line - 1)
        text = {
            name: _clean_cells(table[str(index)], header) for name, index in column_indices.items()
        }
        is_data = ~_match_rows(text, dict.fromkeys(column_indices, ""))
        if not headerless:
            header_row = {name: header.cells[index] for name, index in column_indices.items()}
            is_data &= ~_match_rows(text, header_row)
        chunks = [chunk for index in sample_columns for chunk in table[str(index)].chunks]
        sample_cells = _clean_cells(pa.chunked_array(chunks, pa.string()), header)
        if not is_data.all():
            text = {name: column.filter(is_data) for name, column in text.items()}
            line_numbers = line_numbers[is_data]
            sample_cells = sample_cells.filter(np.tile(is_data, len(sample_columns)))
        yield ColumnTable(path, text, line_numbers, sample_cells)
        block = _read_line_block(stream)


def _read_line_block(stream: BinaryIO) -> bytes:
    """Read about `_BLOCK_BYTES` bytes, up to the end of a line."""
    return stream.read(_BLOCK_BYTES) + stream.readline()


def _has_csv_quoting(header: Header) -> bool:
    # Machine-written TSV files contain unpaired quotes, which must not join lines.
    return header.delimiter != "\t"


def _parse_block(
    block: bytes, path: FilePath, header: Header, column_indices: list[int], first_line: int
) -> tuple[pa.Table, np.ndarray, int]:
    """Parse a `block` of complete lines, of which the first has the number `first_line`.

    Return the table (columns are named by index), its rows' line numbers and the line count.
    """
    names = [str(index) for index in range(len(header.cells))]
    skipped_indices: list[int] = []
    malformed_rows: list[csv.InvalidRow] = []

    def handle_invalid_row(row: csv.InvalidRow) -> str:
        if NON_DATA_LINE.match(row.text):
            skipped_indices.append(row.number - 1)
            return "skip"
        malformed_rows.append(row)
        return "error"

    if header.delimiter == " ":
        block = re.sub(rb"[ \t]+", b" ", block)
        block = re.sub(rb"(?m)^ | (?=\r?$)", b"", block)  # strip both ends of each line
    if _has_csv_quoting(header) and b'"' in block:
        _check_quotes_closed(block, path, header.delimiter, first_line)
    try:
        block.decode()  # validates UTF-8; `open_bytes` reports the UnicodeDecodeError
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(block)),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=header.delimiter,
                quote_char='"' if _has_csv_quoting(header) else False,
                ignore_empty_lines=False,
                invalid_row_handler=handle_invalid_row,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                include_columns=[names[index] for index in column_indices],
                column_types={names[index]: pa.string() for index in column_indices},
            ),
        )
    except pa.ArrowInvalid as error:
        if not malformed_rows:
            message = f"cannot be parsed as a table ({error}). Check the file's format."
            raise InputError(message, path) from None
        row = malformed_rows[0]
        problem = f"{row.actual_columns} columns where {row.expected_columns} are expected"
        line_number = first_line + row.number - 1
        raise InputError(f"{problem}. {TRUNCATED_LINE_REMEDY}", path, line_number) from None
    line_count = len(table) + len(skipped_indices)
    line_numbers = np.delete(np.arange(line_count, dtype=np.int32), skipped_indices) + first_line
    return table, line_numbers, line_count


def _check_quotes_closed(block: bytes, path: FilePath, delimiter: str, first_line: int) -> None:
    """Raise `InputError` for the first line of `block` that ends inside a quoted cell."""
    lines = pc.split_pattern(pa.array([block]), b"\n").flatten()
    delimiter = re.escape(delimiter)
    open_quote = '"([^"]|"")*'
    unquoted_text = f'([^"{delimiter}][^{delimiter}]*)?'
    complete_cell = f'({open_quote}")?{unquoted_text}{delimiter}'
    is_unclosed = pc.match_substring_regex(lines, f"^({complete_cell})*{open_quote}$")
    line_index = pc.index(is_unclosed, True).as_py()
    if line_index >= 0:
        raise InputError(UNCLOSED_QUOTE_MESSAGE, path, first_line + line_index)


def _clean_cells(column: pa.ChunkedArray, header: Header) -> pa.Array:
    """Trim whitespace, and remove the quotes that the parser left in a TSV file."""
    text = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    # Whitespace precedes the quote in ASCII, so one minimum rules out both in most columns.
    if np.frombuffer(text.buffers()[2] or b"", np.uint8).min(initial=255) > ord('"'):
        return text
    text = pc.ascii_trim_whitespace(text)
    if not _has_csv_quoting(header) and pc.any(pc.starts_with(text, '"')).as_py():
        unquoted = pc.replace_substring_regex(text, r'^"(.*)"$', r"\1")
        return pc.replace_substring(unquoted, '""', '"')
    return text


def _match_rows(text: Mapping[str, pa.Array], row: Mapping[str, str]) -> np.ndarray:
    """Return a mask of the rows of `text` that equal `row` in every column."""
    row_count = len(next(iter(text.values())))
    is_equal = np.ones(row_count, bool)
    for name, value in row.items():
        if is_equal.any():
            is_equal &= np.asarray(pc.equal(text[name], pa.scalar(value, pa.string())))
    return is_equal
