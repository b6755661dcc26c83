"""Excel and OpenDocument workbooks, as rows of text."""

from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path

lazy import python_calamine

from sigweave.errors import InputError
from sigweave.io.compression import FilePath

_MAGIC_NUMBERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of .xlsx and .ods, and of .xls


def is_workbook(path: FilePath) -> bool:
    """Return whether `path` has a workbook's content. Some programs name a TSV file `.xls`."""
    with suppress(OSError), Path(path).open("rb") as file:  # the text reader reports the error
        return file.read(4) in _MAGIC_NUMBERS
    return False


def read_workbook(path: FilePath) -> dict[str, list[list[str]]]:
    """Return the cells of each worksheet from its first row on, by the worksheet's name."""
    try:
        with Path(path).open("rb") as file, python_calamine.load_workbook(file) as workbook:
            return {name: _read_cells(workbook, name) for name in workbook.sheet_names}
    except python_calamine.CalamineError as error:
        problem = f"cannot be read as a workbook ({error})"
        raise InputError(f"{problem}. Save it as .xlsx without a password.", path) from None


def format_cell(value: object) -> str:
    """Return a typed cell as text: a whole number without decimals, and a date in ISO format."""
    match value:
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return " ".join(str(value).split())  # a wrapped column name has a line break


def _read_cells(workbook: python_calamine.CalamineWorkbook, name: str) -> list[list[str]]:
    """A cell that is merged across rows, as a patient's may be, is repeated in each of them."""
    try:
        worksheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = worksheet.merged_cell_ranges
    except python_calamine.MergedCellsNotSupported:  # in .ods
        worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged_ranges = []
    rows = [[*map(format_cell, row)] for row in worksheet.to_python(skip_empty_area=False)]
    for (first_row, column), (last_row, _) in merged_ranges:
        for row in rows[first_row + 1 : last_row + 1]:
            row[column : column + 1] = rows[first_row][column : column + 1]
    return rows
