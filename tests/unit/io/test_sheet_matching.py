"""Joining sample sheets, and matching their rows to a cohort's samples."""

import pytest
from support.sheets import match_sheet_texts, read_sheet_texts

from sigweave.errors import InputError
from sigweave.io.sheet_matching import assign_patients, match_column

PATIENT = "TCGA-3C-AALI"
PRIMARY = f"{PATIENT}-01"
METASTASIS = f"{PATIENT}-06"
ALIQUOT = f"{PRIMARY}A-11D-A41F-09"
SAMPLE_SHEET = "SAMPLE_ID,PATIENT_ID,site\na,P,lung\nb,P,liver\nc,Q,lung\n"
PATIENT_SHEET = "PATIENT_ID,age\nP,50\nQ,60\n"


@pytest.mark.parametrize("step", [1, -1])
def test_sheets_are_joined_on_patient_in_any_order(tmp_path, step):
    metadata = match_sheet_texts(tmp_path, [SAMPLE_SHEET, PATIENT_SHEET][::step], "abc")

    assert metadata.patients == {"a": "P", "b": "P", "c": "Q"}
    assert metadata.covariates == {
        "site": {"a": "lung", "b": "liver", "c": "lung"},
        "age": {"a": "50", "b": "50", "c": "60"},
    }
    assert metadata.warnings == []


def test_patient_sheet_matches_known_patient_barcode_or_sample_name(tmp_path):
    text = f"donor,age,assay\nD1,1,WGS\n{PATIENT},2,\nD3,3,\nD4,4,\n"
    known_patients = {"a": "D1", ALIQUOT: "DO9", "D4": "D9"}

    metadata = match_sheet_texts(tmp_path, [text], ["a", ALIQUOT, "D3", "D4"], known_patients)

    assert metadata.covariates == {"age": {"a": "1", ALIQUOT: "2", "D3": "3"}}
    assert metadata.assays == {"a": "WGS"}
    unmatched_row_warning, missing_row_warning = metadata.warnings
    assert "were ignored: D4." in unmatched_row_warning
    assert "no row for 1 sample (D4)." in missing_row_warning


def test_equal_values_in_other_spellings_are_joined(tmp_path):
    texts = ["sample,Sex,age\na,MALE,50.0\nb,,\n", "sample,SEX,age\na,Male,50\nb,Female,NA\n"]

    metadata = match_sheet_texts(tmp_path, texts, "ab")

    assert metadata.covariates == {"Sex": {"a": "MALE", "b": "Female"}, "age": {"a": "50.0"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,SITE\nQ,lung\nP,lung\n", "sheet2, line 3: b has site 'lung', but 'liver' in"),
        ("sample,patient\nb,Q\n", "sheet2, line 2: b has patient 'Q', but 'P' in"),
    ],
)
def test_conflict_names_both_rows(tmp_path, text, message):
    with pytest.raises(InputError, match=f"{message} .*sheet1, line 3. Use the same"):
        match_sheet_texts(tmp_path, [SAMPLE_SHEET, text], "abc")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,age\nA,1\n", "Its samples are A, .* Spell their names alike"),
        ("patient,age\nR,1\n", "Its patients are R, .* Add a sheet"),
        (f"sample,age\n{PRIMARY},1\n{METASTASIS},2\n", f"{PRIMARY} or {METASTASIS}"),
    ],
)
def test_each_file_must_match_a_sample(tmp_path, text, message):
    with pytest.raises(InputError, match=f"sheet2: no row matches a sample.*{message}"):
        match_sheet_texts(tmp_path, [SAMPLE_SHEET, text], ["a", PATIENT])


@pytest.mark.parametrize(
    ("sample", "rows", "expected_row"),
    [
        (ALIQUOT, [PATIENT], PATIENT),
        (ALIQUOT, [PATIENT, PRIMARY, METASTASIS], PRIMARY),
        (ALIQUOT, [f"{PRIMARY}A", f"{PRIMARY}B"], f"{PRIMARY}A"),
        (f"Breast-cancer::{ALIQUOT}", [PRIMARY], PRIMARY),
        (ALIQUOT.replace("-", "."), [PRIMARY], PRIMARY),
        (PRIMARY, [f"Breast-cancer::{ALIQUOT}", METASTASIS], f"Breast-cancer::{ALIQUOT}"),
        (PATIENT, [ALIQUOT, f"{PATIENT}-10"], ALIQUOT),
        (PATIENT, [f"{PATIENT}-11"], None),
        (PATIENT, [PRIMARY, METASTASIS], None),
        (PRIMARY, [f"{PRIMARY}A", f"{PRIMARY}B"], None),
        (ALIQUOT, [METASTASIS], None),
        (ALIQUOT, [f"{PRIMARY}B"], None),
        (f"{PATIENT}X", [PATIENT], None),
        ("PD10", ["PD1"], None),
    ],
)
def test_barcode_matches_only_compatible_row(tmp_path, sample, rows, expected_row):
    text = "sample,row\n" + "".join(f"{row},{row}\n" for row in ["other", *rows])

    metadata = match_sheet_texts(tmp_path, [text], ["other", sample])

    assert metadata.covariates["row"].get(sample) == expected_row
    column = read_sheet_texts(tmp_path, text).find_covariate("Row")
    assert match_column(column, ["other", sample], {}) == metadata.covariates["row"]


def test_short_barcode_does_not_take_row_of_another_sample(tmp_path):
    texts = [f"sample,site\n{METASTASIS},liver\n"]

    metadata = match_sheet_texts(tmp_path, texts, [PATIENT, f"{METASTASIS}A"])

    assert metadata.covariates == {"site": {f"{METASTASIS}A": "liver"}}


def test_ambiguous_barcode_has_one_warning(tmp_path):
    texts = [f"sample,age\na,1\n{PRIMARY},1\n{METASTASIS},2\n"]

    (warning,) = match_sheet_texts(tmp_path, texts, ["a", PATIENT]).warnings

    assert f"none of the rows is used: {PATIENT} ({PRIMARY} or {METASTASIS})" in warning


@pytest.mark.parametrize(
    ("sheet_patients", "expected"),
    [
        ({}, [PATIENT, PATIENT]),
        ({PRIMARY: "P"}, ["P", "P"]),
        ({PRIMARY: "P", METASTASIS: "Q"}, ["P", "Q"]),
        ({PRIMARY: "TCGA-ZZ-0000"}, ["TCGA-ZZ-0000", PATIENT]),
    ],
)
def test_barcodes_share_patient_unless_sheet_differs(sheet_patients, expected):
    patients = assign_patients([ALIQUOT, METASTASIS, "other"], sheet_patients, {})

    assert patients == dict(zip([ALIQUOT, METASTASIS], expected, strict=True))


def test_cache_key_ignores_row_order(tmp_path):
    header, *rows = SAMPLE_SHEET.splitlines(keepends=True)
    expected = str(read_sheet_texts(tmp_path, SAMPLE_SHEET))

    assert str(read_sheet_texts(tmp_path, header + "".join(rows[::-1]))) == expected
