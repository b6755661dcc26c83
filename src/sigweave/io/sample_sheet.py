"""The content of the sample sheets: input files, patients, assays and covariates.

Values are keyed by the sheets' own row names. `sheet_matching` keys them by a cohort's samples.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from sigweave.errors import InputError, format_names
from sigweave.io.column_roles import ColumnNames
from sigweave.io.delimited import normalise_column_name
from sigweave.io.missing_values import drop_missing_values

# Each is both a config key and a sample sheet column that names files.
STRUCTURAL_INPUT_KEYS = ("copy_number", "rearrangements")
RENAME_COLUMN_REMEDY = "If the column means something else, rename it: it is then a covariate."


@dataclass(frozen=True, order=True)
class SampleFile:
    """An input file of `sample` or, if `sample` is empty, of the samples that the file names.

    `tumor` and `normal` optionally select sample columns of a VCF. `column_names` is the config's,
    which thereby reaches every reader and every cache key that has the file.
    """

    path: str
    sample: str = ""
    tumor: str = ""
    normal: str = ""
    column_names: ColumnNames = ()


class RowIndex(NamedTuple):
    """The sorted names of a table's rows, which are either samples or patients."""

    names: tuple[str, ...]
    is_by_patient: bool = False


@dataclass(frozen=True)
class SheetTable:
    """One text file or worksheet. Its mappings are by row name, and omit missing values.

    Its location is only for messages. It is not in the `repr`, from which cache keys are computed.
    """

    rows: RowIndex
    patients: dict[str, str] = field(default_factory=dict)
    assays: dict[str, str] = field(default_factory=dict)
    covariates: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, then row
    path: str = field(default="", repr=False, compare=False)
    location: str = field(default="", repr=False, compare=False)  # `path`, and any worksheet
    line_numbers: dict[str, int] = field(default_factory=dict, repr=False, compare=False)

    def locate_row(self, name: str) -> str:
        line_number = self.line_numbers.get(name)
        return f"{self.location}, line {line_number}" if line_number else self.location


@dataclass(frozen=True)
class SheetColumn[T]:
    """One column, as the rows and values of each table that has it. It is false without values.

    A job that takes one receives its values by the cohort's samples: see `workflow.job`.
    """

    parts: tuple[tuple[RowIndex, dict[str, T]], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.parts)

    @classmethod
    def from_parts(cls, parts: Iterable[tuple[RowIndex, dict[str, T]]]) -> SheetColumn[T]:
        return cls(tuple((rows, values) for rows, values in parts if values))

    def list_values(self) -> list[T]:
        return [value for _, values in self.parts for value in values.values()]

    def map_values[U](self, function: Callable[[T], U]) -> SheetColumn[U]:
        return SheetColumn.from_parts(
            (rows, {name: function(value) for name, value in values.items()})
            for rows, values in self.parts
        )

    def select_value(self, selected_value: T) -> SheetColumn[T]:
        """Return the column with every value other than `selected_value` missing."""
        return self.from_parts(
            (rows, {name: value for name, value in values.items() if value == selected_value})
            for rows, values in self.parts
        )


@dataclass(frozen=True)
class SampleSheet:
    """All of a study's sheets. Nothing that is compared depends on the order of their rows."""

    tables: tuple[SheetTable, ...] = ()
    sources: tuple[SampleFile, ...] = ()  # small-variant files, from the column `path`
    structural: dict[str, tuple[SampleFile, ...]] = field(default_factory=dict)  # by column
    warnings: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def descriptions(self) -> SampleSheet:
        """The sheet without its input files, for the jobs that match it to the cohort."""
        return SampleSheet(self.tables)

    @property
    def patients(self) -> dict[str, str]:
        """The patient of each row that names both a sample and a patient."""
        return dict(sorted(item for table in self.tables for item in table.patients.items()))

    @property
    def assays(self) -> SheetColumn[str]:
        return SheetColumn.from_parts((table.rows, table.assays) for table in self.tables)

    @property
    def covariates(self) -> dict[str, dict[str, str]]:
        """The values by column and row name. A column has the first of its spellings."""
        spellings: dict[str, str] = {}
        covariates: dict[str, dict[str, str]] = {}
        for table in self.tables:
            for column, values in table.covariates.items():
                spelling = spellings.setdefault(normalise_column_name(column), column)
                covariates.setdefault(spelling, {}).update(values)
        return covariates

    def find_covariate(self, name: str) -> SheetColumn[str] | None:
        """Return the column `name`, in any case and with any separators, or None."""
        parts = [
            (table.rows, values)
            for table in self.tables
            for column, values in table.covariates.items()
            if normalise_column_name(column) == normalise_column_name(name)
        ]
        return SheetColumn.from_parts(parts) if parts else None


def match_covariate_name(name: str, columns: Collection[str], key: str) -> str:
    """Return the first of `columns` that is `name`, in any case and with any separators.

    `key` is the config key that gives `name`, for the error message.
    """
    for column in columns:
        if normalise_column_name(column) == normalise_column_name(name):
            return column
    raise InputError(
        f"`{key}` names the column {name}, which is not among the sample sheet's covariates:"
        f" {format_names(columns, max_count=30) or 'none'}. Check the spelling."
    )


def group_by_path(sources: Iterable[SampleFile]) -> dict[str, list[SampleFile]]:
    """Group the distinct `sources` by path, in sorted order."""
    groups = groupby(sorted(set(sources)), key=lambda source: source.path)
    return {path: list(group) for path, group in groups}


def drop_missing_patients(patients: Mapping[str, str]) -> dict[str, str]:
    """Drop the samples whose patient is missing; each of them counts as a separate patient.

    `None` is missing here, although it is a valid value of a covariate such as therapy.
    """
    return {
        sample: patient
        for sample, patient in drop_missing_values(patients).items()
        if patient.lower() != "none"
    }
