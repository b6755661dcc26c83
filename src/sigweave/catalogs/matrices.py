"""Readers of count matrices and signature files: numeric parsing and validation.

`matrix_layout` locates the labels and the cells. The tables returned here have channels as rows.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.matrix_layout import RawMatrix, read_raw_matrix
from sigweave.errors import InputError, format_names
from sigweave.io.compression import FilePath
from sigweave.io.numbers import AMBIGUOUS_NUMBER_MESSAGE, NumberKind, normalise_separators

CHANNEL_INDEX_NAME = "MutationType"
MAX_CELL_VALUE = 10**9
_MIN_ROUNDED_FRACTION = 0.8  # of the total of non-integer counts that must remain after rounding


def read_catalog(path: FilePath) -> pd.DataFrame:
    """Read a (channels, samples) count matrix, with rows in the alphabet's order."""
    return parse_counts(read_raw_matrix(path))


def read_signatures(path: FilePath) -> pd.DataFrame:
    """Read a (channels, signatures) matrix, with each column scaled to sum to 1."""
    return parse_signatures(read_raw_matrix(path))


def parse_counts(matrix: RawMatrix) -> pd.DataFrame:
    """Return `matrix` as (channels, samples) counts.

    The dtype is int64, or float64 if the file has non-integer (corrected) counts; see
    `round_counts`. Fractions, percentages and rates raise `InputError`.
    """
    values = _parse_values(matrix, NumberKind.COUNT)
    is_fractional = values != values.round()
    if not is_fractional.any():
        return _build_channel_table(values.astype(np.int64), matrix)
    counts = _build_channel_table(values, matrix)
    if _is_normalised(counts):
        _reject_cells(is_fractional, matrix, "is a fraction or a rate. Provide mutation counts")
    return counts


def round_counts(counts: pd.DataFrame) -> pd.DataFrame:
    """Round corrected counts to int64."""
    return counts.round().astype(np.int64)


def parse_signatures(matrix: RawMatrix) -> pd.DataFrame:
    """Return `matrix` as (channels, signatures) probabilities; each column sums to 1."""
    signatures = _build_channel_table(_parse_values(matrix, NumberKind.MEASUREMENT), matrix)
    column_sums = signatures.sum()
    empty_names = signatures.columns[column_sums == 0]
    if len(empty_names):
        raise InputError(
            f"the signature {format_names(empty_names)} has only zeros. Remove it.", matrix.path
        )
    # Columns that already sum to 1 are not rescaled, so that parsing is idempotent to the bit.
    has_unit_sum = np.isclose(column_sums, 1, rtol=0, atol=1e-12)
    return signatures / column_sums.mask(has_unit_sum, 1)


def _is_normalised(counts: pd.DataFrame) -> bool:
    """Return whether non-integer `counts` appear to be percentages, fractions or rates."""
    sample_totals = counts.sum()[counts.any()]
    is_percentage = np.allclose(sample_totals, 100, atol=0.5)
    is_fraction = (sample_totals < 1.01).all()
    is_rate = counts.round().sum().sum() < sample_totals.sum() * _MIN_ROUNDED_FRACTION
    return is_percentage or is_fraction or is_rate


def _parse_values(matrix: RawMatrix, kind: NumberKind) -> np.ndarray:
    """Return the cells as floats in the file's orientation. Reject text and out-of-range values."""
    cells = np.array(matrix.cells, object)
    is_string = np.array([[isinstance(cell, str) for cell in row] for row in matrix.cells])
    normalised = normalise_separators(pa.array(cells[is_string], pa.string()), kind)
    is_ambiguous = np.zeros(cells.shape, bool)
    is_ambiguous[is_string] = normalised.is_null()
    _reject_cells(is_ambiguous, matrix, AMBIGUOUS_NUMBER_MESSAGE)
    cells[is_string] = normalised.to_numpy(zero_copy_only=False)
    try:
        values = cells.astype(float)
    except ValueError, TypeError:
        values = np.array([[_parse_float(str(cell)) for cell in row] for row in cells])
    is_text = np.isnan(values)
    in_text_column = is_text & is_text.all(axis=0)
    _reject_cells(in_text_column, matrix, "is in a column without numbers. Remove that column")
    _reject_cells(is_text, matrix, "is not a plain number. Use digits only, and 0 for no mutations")
    _reject_cells(values < 0, matrix, "is negative. Fix the value")
    _reject_cells(values > MAX_CELL_VALUE, matrix, f"is above the limit of {MAX_CELL_VALUE:,}")
    return values


def _parse_float(cell: str) -> float:
    """Return `cell` as a float, or NaN if it is not a number."""
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _reject_cells(is_invalid: np.ndarray, matrix: RawMatrix, problem: str) -> None:
    """Raise `InputError` for the first cell of `matrix` for which `is_invalid` is true."""
    if not is_invalid.any():
        return
    row_index, column_index = np.argwhere(is_invalid)[0]
    cell = matrix.cells[row_index][column_index]
    raise InputError(
        f"{cell!r} under {matrix.column_labels[column_index]} {problem}.",
        matrix.path,
        matrix.line_numbers[row_index],
    )


def _build_channel_table(values: np.ndarray, matrix: RawMatrix) -> pd.DataFrame:
    """Label `values` and orient them so that the rows are channels, in the alphabet's order."""
    table = pd.DataFrame(values, index=matrix.row_labels, columns=matrix.column_labels)
    if not matrix.channels_in_rows:
        table = table.T
    ordered_labels = list(detect_alphabet(table.index).labels)
    return table.loc[ordered_labels].rename_axis(CHANNEL_INDEX_NAME)
