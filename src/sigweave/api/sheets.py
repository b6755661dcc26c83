"""The argument `described`: a table of covariates, or the paths of sample sheets."""

from collections.abc import Sequence
from os import PathLike

import pandas as pd

from sigweave.errors import InputError, format_names
from sigweave.io.column_roles import COLUMN_NAMES, ColumnNames
from sigweave.io.compression import FilePath
from sigweave.io.delimited import Header, normalise_column_name
from sigweave.io.missing_values import drop_missing_values
from sigweave.io.sample_sheet import RowIndex, SampleSheet, SheetTable, drop_missing_patients
from sigweave.io.sheet_reader import combine_sheets, parse_sample_sheet
from sigweave.io.workbooks import format_cell

_LOCATION = "`described`"


def parse_described(
    described: pd.DataFrame | FilePath | Sequence[FilePath] | None, column_names: ColumnNames = ()
) -> SampleSheet:
    """Return the sheet of a table, or of one or more files. Its input files are not used."""
    if isinstance(described, pd.DataFrame):
        return SampleSheet((_convert_table(described),))
    paths = [described] if isinstance(described, str | PathLike) else described
    if not (
        isinstance(paths, Sequence)
        and paths
        and all(isinstance(path, str | PathLike) for path in paths)
    ):
        raise InputError(f"{_LOCATION} must be a DataFrame, a sheet's path, or a list of paths.")
    return combine_sheets(
        [parse_sample_sheet(path, paths_optional=True, column_names=column_names) for path in paths]
    )


def _convert_table(table: pd.DataFrame) -> SheetTable:
    """`table` is indexed by sample or, if its index has a patient column's name, by patient."""
    table = table.rename(index=format_cell, columns=str)
    if table.index.has_duplicates:
        repeated_names = format_names(table.index[table.index.duplicated()].unique())
        raise InputError(
            f"{_LOCATION} must have one row per sample, indexed by name, but it repeats"
            f" {repeated_names}."
        )
    covariates = {
        str(name): drop_missing_values(
            {str(row): format_cell(value) for row, value in column.dropna().items()}
        )
        for name, column in table.items()
    }
    header = Header(tuple(table.columns), delimiter="", line_number=1)
    patient_index = header.find_column(_LOCATION, *COLUMN_NAMES["patient"])
    patients = {} if patient_index is None else covariates.pop(header.cells[patient_index])
    is_by_patient = normalise_column_name(str(table.index.name)) in COLUMN_NAMES["patient"]
    return SheetTable(
        rows=RowIndex(tuple(sorted(table.index)), is_by_patient),
        patients={} if is_by_patient else drop_missing_patients(patients),
        covariates=covariates,
        location=_LOCATION,
    )
