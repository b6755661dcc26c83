"""The peculiarities of the clinical tables of GDC and TCGA (BCR Biotab)."""

from collections.abc import Sequence

from sigweave.io.delimited import Header, normalise_column_name

type Row = tuple[int, list[str]]  # a line number and its cells


def is_gdc_table(header: Header) -> bool:
    """Return whether `header` has GDC's or TCGA's name for a barcode.

    Such a table repeats a case for each of its treatments, diagnoses, visits or aliquots.
    """
    names = map(normalise_column_name, header.cells)
    return any(name.endswith(("submitter_id", "bcr_patient_barcode")) for name in names)


def select_gdc_rows(header: Header, rows: Sequence[Row], name_index: int) -> list[Row]:
    """Drop Biotab's further header lines, and other diagnoses of a case with a primary one."""
    header_ends = [line for line, cells in rows if cells[name_index].startswith("CDE_ID")]
    rows = [row for row in rows if row[0] > min(header_ends, default=0)]
    for index, column in enumerate(header.cells):
        if normalise_column_name(column).endswith("diagnosis_is_primary_disease"):
            primary_rows = {line: cells for line, cells in rows if cells[index].lower() == "true"}
            names = {cells[name_index] for cells in primary_rows.values()}
            rows = [
                row for row in rows if row[0] in primary_rows or row[1][name_index] not in names
            ]
    return rows
