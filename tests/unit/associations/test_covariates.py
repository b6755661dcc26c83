"""Parsing of covariates, selection of patients, and canonical correlation."""

import numpy as np
import pandas as pd
import pytest
from support.associations import compute_false_positive_rate, simulate_patients

from sigweave.associations.canonical import build_canonical_table
from sigweave.associations.covariates import (
    UntestableError,
    find_tumor_type_column,
    parse_covariate,
    parse_testable_covariate,
)
from sigweave.associations.inference import select_one_sample_per_patient
from sigweave.errors import InputError


@pytest.mark.parametrize(
    ("raw_values", "expected"),
    [
        ({"a": "1,5", "b": "NA", "c": "2"}, {"a": 1.5, "c": 2}),
        ({"a": "2", "b": "3.125", "c": "[Not Available]"}, {"a": 2, "b": 3.125}),
        ({"a": "Pos", "b": "pos", "c": "neg", "d": "n/a"}, {"a": "Pos", "b": "Pos", "c": "neg"}),
        ({"a": ">89", "b": "40.5", "c": "-Inf"}, {"a": 89, "b": 40.5}),
        ({"a": "<65", "b": ">=65", "c": ">=65"}, {"a": "<65", "b": ">=65", "c": ">=65"}),
    ],
    ids=[
        "decimal_comma",
        "decimal_point",
        "case_insensitive_categories",
        "bound_and_infinity",
        "bounds_as_groups",
    ],
)
def test_parse_covariate_normalises_values(raw_values, expected):
    assert parse_testable_covariate("x", raw_values).to_dict() == expected


@pytest.mark.parametrize(("plain_value", "ambiguous_value"), [("1.5", "1,200"), ("800", "1.200")])
def test_ambiguous_number_raises_input_error(plain_value, ambiguous_value):
    with pytest.raises(InputError) as error:
        parse_covariate("x", {"a": plain_value, "b": ambiguous_value})

    assert "Column x of the sample sheet is numeric" in str(error.value)
    assert f"sample b has '{ambiguous_value}'. That may be thousands" in str(error.value)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        *((name, "17", "identifier") for name in ("ModelID", "case_id", "Other Patient ID", "MRN")),
        *(
            ("seen", text, "dates")
            for text in ("2024-01-31", "31.01.2024", "1/31/24", "5-Jan-2024")
        ),
        ("updated", "2019-08-08T16:25:42.2-05:00", "dates"),
        ("surgery date", "45321", "dates"),
        ("age", "NA", "no sample has a value"),
    ],
)
def test_identifiers_and_dates_are_untestable(name, value, reason):
    with pytest.raises(UntestableError, match=reason):
        parse_testable_covariate(name, {"a": value})


@pytest.mark.parametrize("name", ["steroid", "AID", "project_id", "age_at_index_date", "update"])
def test_names_that_resemble_identifiers_or_dates_are_testable(name):
    assert parse_testable_covariate(name, {"a": "17"}).to_dict() == {"a": 17}


def test_tumor_type_is_the_first_usual_column_that_varies():
    constant, variable = {"a": "x", "b": "x"}, {"a": "x", "b": "y"}
    covariates = {"Oncotree Code": variable, "CANCER_TYPE": variable, "tissue": constant}

    assert find_tumor_type_column(covariates) == "CANCER_TYPE"
    assert find_tumor_type_column({"stage": variable}) is None


def test_largest_sample_represents_each_patient():
    burden = pd.Series({"a": 5, "b": 9, "P": 3, "empty": 0})  # sample P is not patient P's

    assert list(select_one_sample_per_patient(burden, {"a": "P", "b": "P"})) == ["b", "P"]


def simulate_canonical_table(rng, effect_size=0):
    exposures, covariates = simulate_patients(rng, effect_size)
    return build_canonical_table(exposures, covariates, rng)


def test_canonical_correlation_is_detected():
    assert simulate_canonical_table(np.random.default_rng(1), effect_size=1)["p_value"][0] < 0.01


def test_canonical_false_positive_rate_is_controlled():
    assert compute_false_positive_rate(simulate_canonical_table, run_count=30) <= 0.1
