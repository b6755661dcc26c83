"""Header and delimiter detection, and a row-by-row reader for small tables.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from sigweave.errors import InputError
from sigweave.io.compression import MAX_LINE_BYTES, FilePath, open_text

UNCLOSED_QUOTE_MESSAGE = 'a quote (") is not closed on this line. Close or remove it.'
# In order of priority: names and decimal commas may contain a later one, but rarely an earlier one.
_DELIMITERS = "\t;|,"
_MAX_PREAMBLE_LINES = 1000  # lines that are searched for the header
_SAMPLED_LINE_COUNT = 200  # lines below the header that show the shape of the rows

# The process-wide default of 128 KiB would reject a valid line, such as a long insertion.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@lru_cache(4096)
def normalise_column_name(name: str) -> str:
    """Normalise case, word separators and a leading `#`: `#Sample ID` becomes `sample_id`."""
    return re.sub(r"[\s_.-]+", "_", name.strip().lstrip("#").strip().lower())


def is_unnamed(name: str) -> bool:
    """Return whether a column name is empty, or a placeholder of pandas or R (`Unnamed: 0`)."""
    return re.fullmatch(r"|unnamed:_\d+|_\d+", normalise_column_name(name)) is not None


@dataclass(frozen=True)
class Header:
    """The first row of a table: its column names or, in a headerless format, its first record."""

    cells: tuple[str, ...]
    delimiter: str  # a space stands for any run of spaces and tabs
    line_number: int  # 1-based
    quoted: bool = False  # whether the line starts with a quote, as R writes it

    def find_column(self, path: FilePath, *names: str) -> int | None:
        """Return the index of the first of the normalised `names` that is present, or None.

        Raise `InputError` for the file at `path` if that name occurs twice.
        """
        column_names = [normalise_column_name(cell) for cell in self.cells]
        for name in names:
            if column_names.count(name) > 1:
                message = f"two columns are named {name}. Rename one."
                raise InputError(message, path, self.line_number)
            if name in column_names:
                return column_names.index(name)
        return None


def detect_delimiters(lines: Sequence[str]) -> list[str]:
    """Return the delimiters that occur in over half of `lines`, in order of priority."""
    return [
        delimiter
        for delimiter in _DELIMITERS
        if sum(delimiter in line for line in lines) > len(lines) / 2
    ]


def iter_candidate_headers(path: FilePath) -> Iterator[Header]:
    """Yield each of a file's first lines split at each delimiter that it contains.

    Splits at whitespace follow in a second pass over the same lines.
    """
    for split_at_whitespace in (False, True):
        with open_text(path) as text:
            # Funcotator MAFs and Picard interval lists can start with thousands of contig lines.
            numbered_lines = (
                (line_number, line)
                for line_number, line in enumerate(text, 1)
                if not line.startswith(("##", "@SQ"))
            )
            for line_number, line in islice(numbered_lines, _MAX_PREAMBLE_LINES):
                delimiters = [" "] if split_at_whitespace else detect_delimiters([line])
                for delimiter in delimiters or ["\t"]:  # a single column is read as TSV
                    cells = tuple(map(str.strip, _split_line(line, delimiter)))
                    yield Header(cells, delimiter, line_number, quoted=line[0] == '"')


def find_header(path: FilePath, is_header: Callable[[Header], bool], description: str) -> Header:
    """Return the first line that satisfies `is_header`, skipping titles and comments above it.

    `description` names the expected line in the error that is raised if there is none.
    """
    for header in iter_candidate_headers(path):
        if is_header(header):
            return header
    raise InputError(f"found no {description}. Check the file's format and spelling.", path)


def read_first_rows(header: Header, path: FilePath) -> list[list[str]]:
    """Return the cells of the rows among the first lines below `header`."""
    with open_text(path) as text:
        lines = islice(text, header.line_number, header.line_number + _SAMPLED_LINE_COUNT)
        rows = [_split_line(line, header.delimiter) for line in lines if line[0] != "#"]
    return [cells for cells in rows if any(map(str.strip, cells))]


def align_header_with_rows(header: Header, path: FilePath) -> Header:
    """Add an empty column name to `header` if every row has one more cell than it.

    The extra cell is either R's row name, which is first, or the result of a trailing delimiter.
    Raise `InputError` if the rows do not show which.
    """
    rows = read_first_rows(header, path)
    if {len(cells) for cells in rows} != {len(header.cells) + 1}:
        return header
    first_is_number = all(cells[0].isdigit() for cells in rows)
    first_is_repeated = all(cells[0] in cells[1:] for cells in rows)
    first_is_unique = len({cells[0] for cells in rows}) == len(rows)
    last_is_empty = not any(cells[-1].strip() for cells in rows)
    resembles_row_names = not last_is_empty and (first_is_number or first_is_repeated)
    if first_is_unique and (header.quoted or resembles_row_names):
        return replace(header, cells=("", *header.cells))
    if last_is_empty and not (first_is_unique and first_is_number):
        return replace(header, cells=(*header.cells, ""))
    problem = f"{len(rows[0])} cells in each row, but {len(header.cells)} column names"
    remedy = "Name every column, including row names, and quote values that contain the delimiter."
    raise InputError(f"{problem}. {remedy}", path, header.line_number + 1)


def read_rows(path: FilePath, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the 1-based line number and stripped cells of each non-empty row from `first_line`."""
    with open_text(path) as text:
        reader = _create_csv_reader(islice(text, first_line - 1, None), delimiter)
        line_number = first_line
        try:
            for row in reader:
                # A quoted cell may span lines. If it also has a delimiter, it has absorbed rows.
                if any(delimiter in cell and re.search("[\r\n]", cell) for cell in row):
                    raise InputError(UNCLOSED_QUOTE_MESSAGE, path, line_number)
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield line_number, cells
                line_number = first_line + reader.line_num
        except csv.Error:  # a cell exceeds csv.field_size_limit
            raise InputError(UNCLOSED_QUOTE_MESSAGE, path, line_number) from None


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(_create_csv_reader([line], delimiter))


def _create_csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
