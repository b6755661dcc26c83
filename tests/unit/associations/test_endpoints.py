"""Survival endpoints from the raw text of a sample sheet."""

import pandas as pd
import pytest

from sigweave.associations.endpoints import find_endpoints
from sigweave.errors import InputError

TIMES = ["10", "0", "30.5"]
EVENTS = ["1", "0", "1"]
EXPECTED_OUTCOME = {"time": [10, 0, 30.5], "event": [1, 0, 1]}
OS_CONFIG = {"os": {"time": "os_days", "event": "os_event"}}


def build_covariates(columns):
    return {
        name: {f"S{index}": text for index, text in enumerate(values)}
        for name, values in columns.items()
    }


def read_covariates(path):
    return pd.read_csv(path, sep="\t", index_col=0, dtype=str, keep_default_na=False).to_dict()


@pytest.mark.parametrize(
    ("time_column", "event_column", "expected_name"),
    [
        ("OS_MONTHS", "OS_STATUS", "os"),
        ("DFS_MONTHS", "DFS_STATUS", "dfs"),
        ("Overall Survival (Months)", "Overall Survival Status", "os"),
        ("Disease Free (Months)", "Disease Free Status", "dfs"),
        ("Progress Free Survival (Months)", "Progression Free Status", "pfs"),
        ("Months of disease-specific survival", "Disease-specific Survival status", "dss"),
        ("Relapse Free Status (Months)", "Relapse Free Status", "rfs"),
        ("PFI.time", "PFI", "pfi"),
        ("PFS", "PFS_event", "pfs"),
        ("os_days", "vital", "os"),
        ("days_to_last_followup", "Overall_Survival_Status", "os"),
        ("donor_survival_time", "donor_vital_status", "os"),
    ],
)
def test_usual_column_names_imply_endpoint(time_column, event_column, expected_name):
    covariates = build_covariates({event_column: EVENTS, time_column: TIMES})
    (endpoint,), reasons = find_endpoints(covariates, {})
    assert (endpoint.name, endpoint.columns) == (expected_name, (time_column, event_column))
    assert endpoint.outcome.to_dict("list") == EXPECTED_OUTCOME
    assert reasons == {}


def test_other_columns_are_not_claimed():
    names = ["time", "status", "dose_days", "msi_status", "days_to_birth", "pos_status", "age"]
    assert find_endpoints(build_covariates(dict.fromkeys(names, EVENTS)), {}) == ([], {})


@pytest.mark.parametrize(
    "templates", [("{}", "{}"), ("demographic.{}", "diagnoses.0.{}"), ("{}.demographic", "{}")]
)
def test_gdc_time_of_death_precedes_last_follow_up(templates):
    demographic, diagnoses = (template.format for template in templates)
    columns = {
        diagnoses("days_to_last_follow_up"): ["-3", "0", "30.5", "8"],
        demographic("days_to_death"): ["10", "'--", "'--", "'--"],
        demographic("vital_status"): ["Dead", "Alive", "Dead", "Not Reported"],
    }
    (endpoint,), reasons = find_endpoints(build_covariates(columns), {})
    assert endpoint.outcome.to_dict("list") == EXPECTED_OUTCOME
    assert reasons == {}


def test_months_are_not_complemented_with_days():
    columns = {"days_to_death": ["1"] * 4, "vital_status": ["dead"] * 4}
    columns |= {"OS_MONTHS": [*TIMES, "NA"], "OS_STATUS": [*EVENTS, "1"]}
    (endpoint,), reasons = find_endpoints(build_covariates(columns), {})
    assert endpoint.outcome.to_dict("list") == EXPECTED_OUTCOME
    expected_reason = "survival endpoint os uses OS_MONTHS, OS_STATUS"
    assert reasons == dict.fromkeys(["days_to_death", "vital_status"], expected_reason)


@pytest.mark.parametrize(
    ("event", "censored"),
    [
        ("1.0", "0.0"),
        ("1:DECEASED", "0:LIVING"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("Recurred/Progressed", "DiseaseFree"),
        ("Dead", "Lost to follow-up"),
        ("Yes", "no"),
        ("TRUE", "FALSE"),
        ("event", "censored"),
    ],
)
def test_event_codings(event, censored):
    covariates = build_covariates({"os_days": TIMES, "os_event": [event, censored, event]})
    (endpoint,), _ = find_endpoints(covariates, OS_CONFIG)
    assert endpoint.outcome.to_dict("list") == EXPECTED_OUTCOME


def test_configured_endpoint_replaces_inferred_one_with_its_times():
    columns = {"Exit Day": ["10", "", ""], "OS.time": ["99", *TIMES[1:]], "OS": EVENTS}
    columns |= {"Died": EVENTS, "PFI.time": TIMES, "PFI": EVENTS}
    configured = {"death": {"time": ["exit_day", "os_time"], "event": "DIED"}}
    (death, pfi), reasons = find_endpoints(build_covariates(columns), configured)
    assert (death.name, pfi.name) == ("death", "pfi")
    assert death.columns == ("Exit Day", "OS.time", "Died")
    assert death.outcome.to_dict("list") == EXPECTED_OUTCOME
    assert list(reasons) == ["OS"]


@pytest.mark.parametrize(
    ("times", "events", "message"),
    [
        (TIMES, ["1", "2", "1"], "'2' for sample S1, which is an ambiguous code. Write 1"),
        (TIMES, ["dead", "well", "dead"], "'well' for sample S1, which is not a known"),
        (["10", "-2", "3"], EVENTS, "negative time -2 for sample S1"),
        (["long", "short", "long"], EVENTS, "is not numeric: it has 'long', 'short'"),
        (["1.5", ">60", "2.5"], EVENTS, "sample S1 has '>60'"),
        (["10", "NA", "3"], EVENTS, "with no event in os_event all lack a time in os_days"),
    ],
)
def test_invalid_values_raise_only_if_configured(times, events, message):
    covariates = build_covariates({"os_days": times, "os_event": events})
    with pytest.raises(InputError, match=f"`covariates.survival.os`: .*{message}"):
        find_endpoints(covariates, OS_CONFIG)
    endpoints, reasons = find_endpoints(covariates, {})
    assert endpoints == []
    assert message in reasons["os_days"]
    assert message in reasons["os_event"]


def test_missing_configured_column_raises():
    with pytest.raises(InputError, match=r"survival.os` names the column os_event.*: os_days"):
        find_endpoints(build_covariates({"os_days": TIMES}), OS_CONFIG)


def test_censoring_indicator_is_ambiguous():
    covariates = build_covariates({"days": TIMES, "censored": EVENTS})
    with pytest.raises(InputError, match="column censored of the sample sheet makes '1' ambiguous"):
        find_endpoints(covariates, {"os": {"time": "days", "event": "censored"}})


@pytest.mark.parametrize("column", ["os_days", "vital_status", "PFS", "days_to_recurrence"])
def test_unpaired_column_has_reason(column):
    endpoints, reasons = find_endpoints(build_covariates({column: TIMES}), {})
    assert endpoints == []
    assert "`covariates.survival`" in reasons[column]


def test_tcga_endpoints_keep_zero_times(data_directory):
    path = data_directory / "labelled/tcga_exomes.labels.tsv.gz"
    endpoints, reasons = find_endpoints(read_covariates(path), {})
    assert ([endpoint.name for endpoint in endpoints], reasons) == (["os", "pfi"], {})
    expected = pd.read_csv(path, sep="\t", index_col=0)[["os_days", "os_event"]].dropna()
    assert (expected["os_days"] == 0).any()
    assert endpoints[0].outcome.to_numpy().tolist() == expected.sort_index().to_numpy().tolist()


def test_infinite_times_of_maftools_are_missing():
    covariates = build_covariates({"os_days": [*TIMES, "-Inf"], "os_event": [*EVENTS, "1"]})
    (endpoint,), _ = find_endpoints(covariates, {})
    assert endpoint.outcome.to_dict("list") == EXPECTED_OUTCOME
