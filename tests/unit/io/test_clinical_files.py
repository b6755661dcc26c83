"""The layouts of cBioPortal's, GDC's and TCGA's clinical files, and workbooks."""

import re
from datetime import date, datetime
from zipfile import ZipFile

import openpyxl
import pytest
from support.environment import REPOSITORY_ROOT
from support.sheets import read_sheet_texts

from sigweave.errors import InputError
from sigweave.io.column_roles import COLUMN_NAMES
from sigweave.io.delimited import normalise_column_name
from sigweave.io.sheet_matching import match_sheet
from sigweave.io.sheet_reader import parse_sample_sheet

CBIOPORTAL_COMMENTS = "#Patient ID\tSample ID\tAge\n" * 2 + "#STRING\tSTRING\tNUMBER\n#1\t1\t1\n"
SAMPLE_LAYOUTS = {
    "cBioPortal": f"{CBIOPORTAL_COMMENTS}PATIENT_ID\tSAMPLE_ID\tage\nP\tS\t50\n",
    "cBioPortal's web table": "Patient ID\tSample ID\tage\nP\tS\t50\n",
    "maftools": "Tumor_Sample_Barcode\tsubject\tage\nS\tP\t50\n",
    "GDC": "case_id\tcase_submitter_id\tsample_id\tsample_submitter_id\tage\nu1\tP\tu2\tS\t50\n",
    "a value `patient`": '"sample" "patient" "age" "arm"\n"1" "S" "P" 50 "patient"\n',
}
PATIENT_LAYOUTS = {
    "cBioPortal": "#Identifier\tAge\n#a\tb\n#STRING\tNUMBER\n#1\t1\nPATIENT_ID\tage\nP\t50\n",
    "GDC": "cases.case_id\tcases.submitter_id\tage\nu1\tP\t50\nu1\tP\t'--\n",
    "Biotab": (
        "bcr_patient_uuid\tbcr_patient_barcode\tage\nbcr_patient_uuid\tbcr_patient_barcode\tyears\n"
        "CDE_ID:\tCDE_ID:2003301\tCDE_ID:2006657\nu1\tP\t50\n"
    ),
    "title named Samples": "Samples,\ndonor_id,age\nP,50\n",
}


@pytest.mark.parametrize("layout", SAMPLE_LAYOUTS)
def test_sample_and_patient_columns_are_found(tmp_path, layout):
    sheet = read_sheet_texts(tmp_path, SAMPLE_LAYOUTS[layout])

    assert sheet.patients == {"S": "P"}
    assert sheet.covariates["age"] == {"S": "50"}
    assert sheet.warnings == ()


@pytest.mark.parametrize("layout", PATIENT_LAYOUTS)
def test_sheet_without_sample_column_is_by_patient(tmp_path, layout):
    sheet = read_sheet_texts(tmp_path, PATIENT_LAYOUTS[layout])

    assert [table.rows for table in sheet.tables] == [(("P",), True)]
    assert sheet.covariates["age"] == {"P": "50"}
    assert sheet.warnings == ()


def test_manual_lists_column_names_in_order_of_precedence():
    text = (REPOSITORY_ROOT / "docs/inputs.md").read_text()
    rows = re.findall(r"(?m)^\| `(sample|patient)` \| (`\1`, .*)", text)

    names = [tuple(map(normalise_column_name, re.findall("`(.*?)`", row))) for _, row in rows]

    assert names == [COLUMN_NAMES["sample"], COLUMN_NAMES["patient"]]


def test_gdc_values_that_differ_within_case_are_unknown(tmp_path):
    text = (
        "case_submitter_id,stage,treatment_type,diagnosis_is_primary_disease,empty\n"
        "P,II,Radiation,true,'--\nP,II,Drug,true,'--\nP,IV,Drug,false,'--\nQ,I,Drug,'--,'--\n"
    )

    sheet = read_sheet_texts(tmp_path, text)

    assert sheet.covariates["stage"] == {"P": "II", "Q": "I"}
    assert sheet.covariates["treatment_type"] == {"Q": "Drug"}
    assert "empty" not in sheet.covariates
    assert sheet.warnings[0].endswith("patients: treatment_type (1).")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,biopsy\nP,1\nP,2\n", "line 3: P has biopsy '2'.* a column `sample`"),
        ("patient,Path\nP,ductal\n", "line 1: the column `path` names files.* rename it"),
    ],
)
def test_invalid_patient_sheet_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_sheet_texts(tmp_path, text)


def test_tumor_and_normal_are_covariates_in_sheet_without_files(tmp_path):
    sheet = read_sheet_texts(tmp_path, "sample,Tumor,Normal\nS,primary,blood\n")

    assert sheet.covariates == {"Tumor": {"S": "primary"}, "Normal": {"S": "blood"}}


def write_workbook(path, rows_by_worksheet, merged_range=None):
    workbook = openpyxl.Workbook()
    for name, rows in rows_by_worksheet.items():
        worksheet = workbook.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    if merged_range:
        worksheet.merge_cells(merged_range)
    workbook.save(path)
    return path


def test_worksheets_are_joined_and_cells_are_text(tmp_path):
    rows_by_worksheet = {
        "Legend": [["Column", "Meaning"], ["sample", "The name"], ["age", "In years"]],
        "Patients": [
            ["Table S1"],
            [],
            ["Patient ID", "age", "born", "seen", "tumour\npurity"],
            [7, 50.0, date(1970, 1, 2), datetime(2020, 1, 2, 3, 4), 0.125],
        ],
        "Samples": [["patient", "sample"], [7, 1], [None, 2]],
    }
    path = write_workbook(tmp_path / "clinical.xlsx", rows_by_worksheet, merged_range="A2:A3")

    metadata = match_sheet(parse_sample_sheet(path), ["1", "2"], {})

    assert metadata.patients == {"1": "7", "2": "7"}
    assert {column: values["2"] for column, values in metadata.covariates.items()} == {
        "age": "50",
        "born": "1970-01-02",
        "seen": "2020-01-02T03:04:00",
        "tumour purity": "0.125",
    }


def test_opendocument_workbook_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (["sample", "site"], ["S", "lung"])
    )
    with ZipFile(tmp_path / "clinical.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Cohort">{rows}</table:table>')

    assert parse_sample_sheet(tmp_path / "clinical.ods").covariates == {"site": {"S": "lung"}}


def test_workbook_error_names_worksheet_and_row(tmp_path):
    rows = [[], [None, "sample", "age"], [None, "a", 1], [None, "a", 2]]
    path = write_workbook(tmp_path / "clinical.xlsx", {"Cohort": rows})

    with pytest.raises(InputError, match="worksheet Cohort, line 4: a has age '2'"):
        parse_sample_sheet(path)

    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        parse_sample_sheet(path)
