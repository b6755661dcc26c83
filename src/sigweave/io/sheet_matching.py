"""Matching the sheets' rows to a cohort's samples: by name, by patient and by TCGA barcode.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sigweave.errors import InputError, format_names, format_samples
from sigweave.io.barcodes import get_patient_barcode, is_normal_barcode, parse_barcode
from sigweave.io.delimited import normalise_column_name
from sigweave.io.sample_sheet import RowIndex, SampleSheet, SheetColumn, SheetTable


@dataclass(frozen=True)
class SampleMetadata:
    """What the sheets say of a cohort. The mappings are by sample, and omit missing values."""

    covariates: dict[str, dict[str, str]]  # by column, then sample, as unparsed text
    patients: dict[str, str]
    assays: dict[str, str]
    warnings: list[str]


class _RowMatches(NamedTuple):
    rows: dict[str, str]  # by sample
    ambiguous_rows: dict[str, list[str]]  # by sample, for those that are left unmatched


def match_sheet(
    sheet: SampleSheet,
    samples: Iterable[str],
    known_patients: Mapping[str, str],
    requires_match: bool = True,
) -> SampleMetadata:
    """Join the tables of `sheet`, and key their values by `samples`, which are a whole cohort.

    `known_patients` is as for `assign_patients`. Raise `InputError` if two tables give a sample
    different values or, with `requires_match`, if one of the files matches no sample.
    """
    samples = sorted(samples)
    patients = assign_patients(samples, sheet.patients, known_patients)
    matches = [(table, _match_rows(table.rows, samples, patients)) for table in sheet.tables]
    if requires_match:
        _validate_files_match(matches, samples)

    assays = _JoinedColumn("assay")
    covariates: dict[str, _JoinedColumn] = {}
    for table, (rows, _) in matches:
        assays.add_values(table, table.assays, rows)
        for name, values in table.covariates.items() if rows else ():
            column = covariates.setdefault(normalise_column_name(name), _JoinedColumn(name))
            column.add_values(table, values, rows)
    return SampleMetadata(
        covariates={column.name: column.get_values() for column in covariates.values()},
        patients=patients,
        assays=assays.get_values(),
        warnings=[
            warning
            for table, table_matches in matches
            for warning in _describe_unmatched(table, table_matches, samples)
        ],
    )


def match_column[T](
    column: SheetColumn[T], samples: Collection[str], patients: Mapping[str, str]
) -> dict[str, T]:
    """Return the values of `column` by sample. `patients` is from `assign_patients`."""
    return {
        sample: values[row]
        for rows, values in reversed(column.parts)  # as in `match_sheet`, the first spelling stays
        for sample, row in _match_rows(rows, samples, patients).rows.items()
        if row in values
    }


def assign_patients(
    samples: Iterable[str], sheet_patients: Mapping[str, str], known_patients: Mapping[str, str]
) -> dict[str, str]:
    """Return the patient of each of `samples` that has one.

    `sheet_patients`, by row name, override `known_patients`, by sample, such as a variant table's.
    Any other TCGA barcode has the patient of the barcodes that share its first 12 characters, if
    those have exactly one, and otherwise these 12 characters.
    """
    samples = sorted(samples)
    rows = _match_names({sample: sample for sample in samples}, sheet_patients).rows
    patients = {**known_patients, **{sample: sheet_patients[row] for sample, row in rows.items()}}
    patients_by_barcode = defaultdict(set)
    for name, patient in {**sheet_patients, **patients}.items():
        barcode = get_patient_barcode(name)
        if get_patient_barcode(patient) in ("", barcode):  # a swapped sample is no evidence
            patients_by_barcode[barcode].add(patient)
    for sample in samples:
        if sample not in patients and (barcode := get_patient_barcode(sample)):
            candidates = patients_by_barcode[barcode]
            patients[sample] = min(candidates) if len(candidates) == 1 else barcode
    return {sample: patients[sample] for sample in samples if sample in patients}


def is_same_value(first_text: str, second_text: str) -> bool:
    """Return whether two sheets' cells agree, as `MALE` and `Male`, or `50` and `50.0`, do."""
    try:
        return float(first_text) == float(second_text)
    except ValueError:
        return first_text.casefold() == second_text.casefold()


def describe_conflict(name: str, column: str, value: str, other_value: str, other_row: str) -> str:
    return (
        f"{name} has {column} {value!r}, but {other_value!r} in {other_row}. Use the same value in"
        " both, or rename one of the columns."
    )


class _JoinedColumn:
    """A column's values by sample, from every table that has it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._cells: dict[str, tuple[str, SheetTable, str]] = {}  # the value, its table and row

    def add_values(
        self, table: SheetTable, values: Mapping[str, str], rows: Mapping[str, str]
    ) -> None:
        """Add the `values` of `table`, given each sample's row. Raise `InputError` on conflict."""
        for sample, row in rows.items():
            if (value := values.get(row)) is None:
                continue
            first_value, first_table, first_row = self._cells.setdefault(
                sample, (value, table, row)
            )
            if value != first_value and not is_same_value(value, first_value):
                first_location = first_table.locate_row(first_row)
                message = describe_conflict(sample, self.name, value, first_value, first_location)
                raise InputError(message, table.locate_row(row))

    def get_values(self) -> dict[str, str]:
        return {sample: self._cells[sample][0] for sample in sorted(self._cells)}


def _match_rows(
    rows: RowIndex, samples: Collection[str], patients: Mapping[str, str]
) -> _RowMatches:
    """Return the row that describes each of `samples`."""
    if not rows.is_by_patient:
        return _match_names({sample: sample for sample in samples}, rows.names)
    row_names = set(rows.names)
    names = {}
    for sample in samples:
        patient = patients.get(sample, sample)
        # A patient's other identifier, such as ICGC's, does not hide the barcode's patient.
        is_usable = patient in row_names or parse_barcode(patient)
        names[sample] = patient if is_usable else get_patient_barcode(sample) or patient
    return _match_names(names, rows.names)


def _match_names(names: Mapping[str, str], row_names: Iterable[str]) -> _RowMatches:
    """Find each sample's name, the value in `names`, among `row_names`.

    A barcode without a row of its own has the longest row that it starts with. Failing that, it has
    the only row that starts with it, unless that row is another sample's.
    """
    row_names = set(row_names)
    rows_by_patient = defaultdict(list)
    for row in sorted(row_names):
        if patient := get_patient_barcode(row):
            rows_by_patient[patient].append(row)

    candidates = {}
    short_barcodes = {}
    for sample, name in names.items():
        barcode = parse_barcode(name)
        patient_rows = rows_by_patient.get(get_patient_barcode(name), [])
        prefix_rows = [row for row in patient_rows if barcode.startswith(parse_barcode(row))]
        if name in row_names:
            candidates[sample] = [name]
        elif prefix_rows:
            longest = max(map(parse_barcode, prefix_rows), key=len)
            candidates[sample] = [row for row in prefix_rows if parse_barcode(row) == longest]
        elif patient_rows:
            short_barcodes[sample] = barcode

    claimed_rows = {row for rows in candidates.values() for row in rows}
    for sample, barcode in short_barcodes.items():
        candidates[sample] = [
            row
            for row in rows_by_patient[get_patient_barcode(barcode)]
            if parse_barcode(row).startswith(barcode)
            and is_normal_barcode(parse_barcode(row)) == is_normal_barcode(barcode)
        ]
    matches = _RowMatches({}, {})
    for sample, rows in sorted(candidates.items()):
        if len(rows) == 1 and not (sample in short_barcodes and rows[0] in claimed_rows):
            matches.rows[sample] = rows[0]
        elif len(rows) > 1:
            matches.ambiguous_rows[sample] = rows
    return matches


def _validate_files_match(
    matches: Collection[tuple[SheetTable, _RowMatches]], samples: Collection[str]
) -> None:
    """Raise `InputError` for a file none of whose tables describes one of `samples`."""
    matched_paths = {table.path for table, table_matches in matches if table_matches.rows}
    for table, (_, ambiguous_rows) in matches:
        if table.path in matched_paths:
            continue
        kind, remedy = "samples", "Spell their names alike."
        if ambiguous_rows:
            remedy = _describe_ambiguity(ambiguous_rows)
        elif table.rows.is_by_patient:
            kind, remedy = "patients", "Add a sheet with the columns sample and patient."
        raise InputError(
            f"no row matches a sample. Its {kind} are {format_names(table.rows.names, 3)}, and the"
            f" cohort's samples are {format_names(samples, 3)}. {remedy}",
            table.location,
        )


def _describe_ambiguity(ambiguous_rows: Mapping[str, list[str]]) -> str:
    examples = (f"{sample} ({' or '.join(rows)})" for sample, rows in ambiguous_rows.items())
    return (
        "These barcodes match several rows, so none of the rows is used:"
        f" {format_names(examples, 3)}. Keep one row for each."
    )


def _describe_unmatched(
    table: SheetTable, matches: _RowMatches, samples: Iterable[str]
) -> Iterator[str]:
    """Yield warnings of the rows without a sample, and the samples without a row."""
    rows, ambiguous_rows = matches
    used_rows = set(rows.values()).union(*ambiguous_rows.values())
    if unused_rows := [name for name in table.rows.names if name not in used_rows]:
        yield (
            f"Rows of {table.location} match no sample in the cohort, and were ignored:"
            f" {format_names(unused_rows)}. If they should have mutations, check their names."
        )
    if ambiguous_rows:
        yield f"{table.location}: {_describe_ambiguity(ambiguous_rows)}"
    undescribed = [name for name in samples if name not in rows and name not in ambiguous_rows]
    if undescribed and rows and table.covariates:
        yield (
            f"{table.location} has no row for {format_samples(undescribed)}. Tests of its"
            " covariates omit such samples. Add the rows, or check the names."
        )
