"""The argument `described`."""

import pandas as pd
import pytest

from sigweave.api.sheets import parse_described
from sigweave.errors import InputError
from sigweave.io.sheet_matching import match_sheet


def test_table_and_paths_describe_samples_alike(tmp_path):
    table = pd.DataFrame({"PATIENT_ID": [7, 7, None], "age": [50, None, 60]}, index=[1, 2, 3])
    table.to_csv(tmp_path / "sheet.csv", index_label="sample", float_format="%d")

    for described in (table, tmp_path / "sheet.csv", [str(tmp_path / "sheet.csv")]):
        metadata = match_sheet(parse_described(described), "123", {})
        assert metadata.patients == {"1": "7", "2": "7"}
        assert metadata.covariates == {"age": {"1": "50", "3": "60"}}


def test_table_indexed_by_patient_describes_all_its_samples():
    table = pd.DataFrame({"age": [50]}, index=pd.Index(["P"], name="Patient ID"))

    metadata = match_sheet(parse_described(table), "ab", {"a": "P", "b": "P"})

    assert metadata.covariates == {"age": {"a": "50", "b": "50"}}


@pytest.mark.parametrize(
    ("described", "message"),
    [(pd.DataFrame({"age": [1, 2]}, index=["a", "a"]), "repeats a"), ({}, "must be a DataFrame")],
)
def test_invalid_argument_is_rejected(described, message):
    with pytest.raises(InputError, match=message):
        parse_described(described)
