"""The report's summary of the cohort's mutational processes."""

import pandas as pd
from support.report_data import build_refit_files, build_report_data

from sigweave.report.findings.processes import (
    build_process_rows,
    describe_processes,
    describe_unconfirmed_calls,
)


def build_calls(call, processes=("aflatoxin", "tobacco"), signatures=""):
    calls = {"sample": "T1", "process": processes, "call": call, "signatures": signatures}
    return {"processes/calls.tsv": pd.DataFrame(calls)}


def test_unvalidated_processes_are_marked(tmp_path):
    (text,) = describe_processes(build_report_data(tmp_path, build_calls("present")))

    assert "Aflatoxin in 1 sample (not independently validated); Tobacco in 1 sample." in text


def test_withheld_calls_are_not_summarised_as_negative(tmp_path):
    (text,) = describe_processes(build_report_data(tmp_path, build_calls("undetermined")))

    assert text == "Every process call is undetermined in every sample."


def test_summary_includes_ageing_from_the_refit(tmp_path):
    refit = build_refit_files({"SBS1": [5, 0, 0], "SBS5": [5, 5, 0], "SBS4": [5, 5, 5]})
    results = build_report_data(tmp_path, refit | build_calls("present"))

    row = build_process_rows(results)[-1]
    (text,) = describe_processes(results)

    assert (row["process"], row["present"], row["absent"]) == ("ageing", 2, 1)
    assert "ageing (SBS5 or SBS1) were detected by the refit in 2 samples" in text


def test_call_is_unconfirmed_only_if_the_refit_had_signatures_of_its_process(tmp_path):
    refit = build_refit_files({"SBS4": [0], "SBS2": [5]})
    calls = build_calls("present", ["aflatoxin", "tobacco", "APOBEC"], ["", "", "SBS2"])

    (text,) = describe_unconfirmed_calls(build_report_data(tmp_path, refit | calls))

    assert text.startswith("For 1 positive process call,")
    assert not list(describe_unconfirmed_calls(build_report_data(tmp_path, calls)))
