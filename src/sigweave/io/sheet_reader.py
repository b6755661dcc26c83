"""Reading and validating sample sheets."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from os.path import expanduser
from pathlib import Path

from sigweave.errors import InputError, format_names
from sigweave.io.column_roles import ColumnNames
from sigweave.io.compression import FilePath
from sigweave.io.delimited import is_unnamed, normalise_column_name
from sigweave.io.gdc import Row, is_gdc_table, select_gdc_rows
from sigweave.io.missing_values import drop_missing_values, is_missing
from sigweave.io.names import validate_name
from sigweave.io.sample_sheet import (
    RENAME_COLUMN_REMEDY,
    STRUCTURAL_INPUT_KEYS,
    RowIndex,
    SampleFile,
    SampleSheet,
    SheetTable,
    drop_missing_patients,
)
from sigweave.io.sheet_layout import RawTable, find_name_column, read_raw_tables
from sigweave.io.sheet_matching import describe_conflict


def read_sample_sheets(
    paths: Iterable[FilePath], paths_optional: bool = False, column_names: ColumnNames = ()
) -> SampleSheet:
    """Parse sample sheets and resolve their file paths. Structural input files must exist.

    A path is relative to the working directory or, if it is not found there, to its sheet.
    """
    return combine_sheets(
        [
            _resolve_paths(parse_sample_sheet(path, paths_optional, column_names), path)
            for path in paths
        ]
    )


def parse_sample_sheet(
    path: FilePath, paths_optional: bool = False, column_names: ColumnNames = ()
) -> SampleSheet:
    """Parse a text file or a workbook, without resolving its paths.

    A sample may have several rows. If the sheet has a column `path`, every row must name a file
    unless `paths_optional`.
    """
    return combine_sheets(
        [
            _TableParser(table, path, column_names).parse_rows(paths_optional)
            for table in read_raw_tables(path, column_names)
        ]
    )


def combine_sheets(sheets: Sequence[SampleSheet]) -> SampleSheet:
    """Concatenate `sheets`. Raise `InputError` if they give a sample two patients."""
    tables = tuple(table for sheet in sheets for table in sheet.tables)
    first_tables: dict[str, SheetTable] = {}
    for table in tables:
        for sample, patient in table.patients.items():
            first_table = first_tables.setdefault(sample, table)
            if patient != (first_patient := first_table.patients[sample]):
                first_row = first_table.locate_row(sample)
                message = describe_conflict(sample, "patient", patient, first_patient, first_row)
                raise InputError(message, table.locate_row(sample))
    return SampleSheet(
        tables=tables,
        sources=_sort_distinct(source for sheet in sheets for source in sheet.sources),
        structural={
            key: _sort_distinct(file for sheet in sheets for file in sheet.structural.get(key, ()))
            for key in STRUCTURAL_INPUT_KEYS
            if any(key in sheet.structural for sheet in sheets)
        },
        warnings=tuple(warning for sheet in sheets for warning in sheet.warnings),
    )


def _sort_distinct(sources: Iterable[SampleFile]) -> tuple[SampleFile, ...]:
    return tuple(sorted(set(sources)))


def _resolve_paths(sheet: SampleSheet, path: FilePath) -> SampleSheet:
    def resolve_path(source: SampleFile) -> SampleFile:
        # Path.expanduser raises for an unknown user.
        resolved = Path(expanduser(source.path))  # noqa: PTH111
        sheet_relative = Path(path).parent / source.path
        if resolved != sheet_relative and not resolved.exists() and sheet_relative.exists():
            resolved = sheet_relative
        return replace(source, path=str(resolved))

    structural = {
        column: tuple(map(resolve_path, sources)) for column, sources in sheet.structural.items()
    }
    for column, sources in structural.items():
        for source in sources:
            if not os.path.isfile(source.path):  # noqa: PTH113
                problem = f"{source.path!r} in column `{column}` is not a file"
                raise InputError(f"{problem}. Check the path. {RENAME_COLUMN_REMEDY}", path)
    return replace(sheet, sources=tuple(map(resolve_path, sheet.sources)), structural=structural)


class _TableParser:
    """Parses one table, whose rows are samples or, if it has no sample column, patients."""

    def __init__(self, table: RawTable, path: FilePath, column_names: ColumnNames) -> None:
        self._column_names = column_names
        self._path = str(path)
        self._location, self._header, self._raw_rows = table
        self._warnings: list[str] = []
        self._is_gdc = is_gdc_table(self._header)
        sample_index = find_name_column(table, "sample", column_names)
        if sample_index is None and self._find_column("parent") is not None:
            sample_index = self._find_column("clone")  # the nodes of a tree
        self._patient_index = find_name_column(table, "patient", column_names)
        self._is_by_patient = sample_index is None
        self._name_index = (self._patient_index if sample_index is None else sample_index) or 0
        self._file_indices = {
            column: index
            for column in ("path", *STRUCTURAL_INPUT_KEYS)
            if (index := self._find_column(column)) is not None
        }
        # These select a file's columns. Without files they are covariates like any other.
        has_files = bool(self._file_indices)
        self._tumor_index = self._find_column("tumor", "tumour") if has_files else None
        self._normal_index = self._find_column("normal") if has_files else None

    def parse_rows(self, paths_optional: bool) -> SampleSheet:
        kind = "patient" if self._is_by_patient else "sample"
        columns = self._find_metadata_columns()
        rows = self._read_rows()
        line_numbers: dict[str, int] = {}
        for line, cells in rows:
            name = validate_name(cells[self._name_index], kind, self._location, line)
            line_numbers.setdefault(name, line)
        if not rows:
            raise InputError(f"the sheet lists no {kind}s. Add a row for each.", self._location)

        sources = self._collect_sources(rows, paths_optional)
        values = self._collect_values(rows, columns)
        patients = values.pop(self._patient_index, {})
        assays = values.pop(self._find_column("assay"), {})
        table = SheetTable(
            rows=RowIndex(tuple(sorted(line_numbers)), self._is_by_patient),
            patients=drop_missing_patients(patients),
            assays=assays,
            covariates={
                column: values[index]
                for index, column in columns.items()
                # GDC's tables have every column of its data model, and most are empty.
                if index in values and (values[index] or not self._is_gdc)
            },
            path=self._path,
            location=self._location,
            line_numbers=line_numbers,
        )
        return SampleSheet((table,), sources.pop("path", ()), sources, tuple(self._warnings))

    def _find_column(self, *names: str) -> int | None:
        return self._header.find_column(self._location, *names)

    def _find_metadata_columns(self) -> dict[int, str]:
        """Return the names, by index, of the named columns that describe a row."""
        excluded_indices = {self._name_index, self._tumor_index, *self._file_indices.values()}
        columns = {
            index: validate_name(name, "column", self._location, self._header.line_number)
            for index, name in enumerate(self._header.cells)
            if not is_unnamed(name) and index not in excluded_indices
        }
        for name in columns.values():
            self._find_column(normalise_column_name(name))  # raises for a duplicate name
        return columns

    def _read_rows(self) -> list[Row]:
        """Return the data rows, padded to the width of the header."""
        column_count = len(self._header.cells)
        rows = []
        commented_lines = []
        for line, cells in self._raw_rows:
            if tuple(cells) == self._header.cells:
                continue
            if cells[0].startswith("#") and not is_missing(cells[0]):  # `#N/A` is not a comment
                if any(cells[1:]):
                    commented_lines.append(line)
                continue
            if any(cells[column_count:]):
                problem = f"{len(cells)} cells, but {column_count} column names"
                remedy = "Quote values that contain the delimiter."
                raise InputError(f"{problem}. {remedy}", self._location, line)
            rows.append((line, cells + [""] * (column_count - len(cells))))
        if commented_lines:
            self._warnings.append(
                f"Rows of {self._location} that start with # were ignored as comments: line"
                f" {format_names(commented_lines)}. Remove the # to include them."
            )
        return select_gdc_rows(self._header, rows, self._name_index) if self._is_gdc else rows

    def _collect_sources(
        self, rows: Iterable[Row], paths_optional: bool
    ) -> dict[str, tuple[SampleFile, ...]]:
        """Return the files that `rows` name, by column."""
        if self._is_by_patient and self._file_indices:
            raise InputError(
                f"the column `{min(self._file_indices)}` names files, but no column names their"
                f" samples. Add a column `sample`. {RENAME_COLUMN_REMEDY}",
                self._location,
                self._header.line_number,
            )
        sources: dict[str, list[SampleFile]] = {column: [] for column in self._file_indices}
        for line, cells in rows:
            sample = cells[self._name_index]
            tumor = _get_optional_cell(cells, self._tumor_index)
            normal = _get_optional_cell(cells, self._normal_index)
            files = {
                column: file
                for column, index in self._file_indices.items()
                if (file := _get_optional_cell(cells, index))
            }
            for column, file in files.items():
                sources[column].append(SampleFile(file, sample, tumor, normal, self._column_names))
            if "path" in sources and not files and not paths_optional:
                message = f"{sample} has no path. Give its variant file."
                raise InputError(message, self._location, line)
        return {column: tuple(files) for column, files in sources.items()}

    def _collect_values(
        self, rows: Collection[Row], columns: dict[int, str]
    ) -> dict[int | None, dict[str, str]]:
        """Return the known values by column index and row name.

        Rows of one name must agree, except in a GDC table, where the value is then unknown.
        """
        values: dict[int | None, dict[str, str]] = {}
        ambiguous_counts = {}
        for index, column in columns.items():
            column_values: dict[str, str] = {}
            ambiguous_names = set()
            for name, value, line in self._iter_conflicts(rows, index, column_values):
                if self._is_gdc and index != self._patient_index:
                    ambiguous_names.add(name)
                elif index != self._normal_index:
                    problem = (
                        f"{name} has {column} {value!r}, but {column_values[name]!r} in an earlier"
                        " row"
                    )
                    remedy = "Use the same value in both"
                    if self._is_by_patient:
                        remedy += ", or name each row's sample in a column `sample`"
                    raise InputError(f"{problem}. {remedy}.", self._location, line)
            known_names = sorted(column_values.keys() - ambiguous_names)
            values[index] = drop_missing_values({name: column_values[name] for name in known_names})
            if ambiguous_names:
                ambiguous_counts[column] = len(ambiguous_names)
        if ambiguous_counts:
            counts = (f"{column} ({count:,})" for column, count in ambiguous_counts.items())
            kind = "patient" if self._is_by_patient else "sample"
            self._warnings.append(
                f"{self._location} has several rows for a {kind}, and their conflicting values are"
                " treated as missing. Keep one row for each to use them. Affected columns, with"
                f" their numbers of {kind}s: {format_names(counts)}."
            )
        return values

    def _iter_conflicts(
        self, rows: Iterable[Row], index: int, first_values: dict[str, str]
    ) -> Iterator[tuple[str, str, int]]:
        """Fill `first_values` from column `index`; yield the name, value and line of any other."""
        for line, cells in rows:
            name, value = cells[self._name_index], cells[index]
            first_value = first_values.setdefault(name, value)
            if value == first_value:
                continue
            if is_missing(first_value):
                first_values[name] = value or first_value
            elif not is_missing(value):
                yield name, value, line


def _get_optional_cell(cells: list[str], index: int | None) -> str:
    """Return `cells[index]`, or an empty string if the column or the value is missing."""
    return "" if index is None or is_missing(cells[index]) else cells[index]
