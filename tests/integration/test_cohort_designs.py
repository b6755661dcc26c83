"""Pairs, controls and survival through the workflow, and the tests of a finished run in Python."""

import numpy as np
import pandas as pd
import pytest
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.simulation.signatures import build_rule_signatures

SIGNATURES = build_rule_signatures()
PATIENT_COUNT = 40
OPTIONS = {
    "controls": {"Drug": "none"},
    "survival": {"relapse": {"time": "weeks", "event": "relapsed"}},
}


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """Pairs of samples. Therapy adds Oxidation, and Editing_CT shortens the time to relapse."""
    directory = tmp_path_factory.mktemp("designs")
    rng = np.random.default_rng(1)
    patients = np.arange(PATIENT_COUNT).repeat(2)
    is_post = np.resize([False, True], len(patients))
    shares = pd.DataFrame(
        rng.dirichlet([20, 3, 1, 3, 5, 0.5, 0.5], PATIENT_COUNT)[patients],
        columns=SIGNATURES.columns,
    )
    weeks = rng.exponential(50, PATIENT_COUNT)[patients] * np.exp(-30 * shares["Editing_CT"])
    shares["Oxidation"] += 0.25 * is_post
    samples = [f"S{index}" for index in range(len(patients))]
    counts = rng.poisson(SIGNATURES @ (2000 * shares.T))
    pd.DataFrame(counts, SIGNATURES.index, samples).to_csv(directory / "SBS96.csv")
    SIGNATURES.to_csv(directory / "signatures.csv")
    columns = {
        "SAMPLE_ID": samples,
        "PATIENT_ID": patients,
        "cancer_type": np.where(patients % 2, "x", "y"),
        "ward": np.where(patients % 2, "east", "west"),
        "timepoint": np.where(is_post, "post", "pre"),
        "drug": np.where(is_post, "=oxidant", "None"),
        "weeks": weeks.round(2) + 0.01,
        "relapsed": "yes",
        "biobank_id": 1000 + patients,
        "collected": "2024-01-31",
    }
    pd.DataFrame(columns).to_csv(directory / "sheet.csv", index=False)
    config_path = write_config(
        directory,
        samples="sheet.csv",
        catalog="SBS96.csv",
        assay="genome",
        reference={"signatures": "signatures.csv"},
        extraction={"loss": "kl", "ranks": [2, 2], "replicates": 2},
        covariates=OPTIONS,
    )
    run_cli("run", config_path)
    return directory


@pytest.fixture(scope="module")
def run(study_directory):
    return sw.load(study_directory / "results")


def test_each_column_gets_its_design(run):
    tests = run["covariates/tests.tsv"]

    assert tests.groupby("covariate")["design"].agg(set).to_dict() == {
        "cancer_type": {"independent"},
        "timepoint": {"paired"},
        "drug": {"paired", "control"},
        "relapse": {"survival"},
    }
    assert set(tests.query("design != 'control' and source != 'processes'")["patients"]) == {40}
    assert set(tests.query("covariate == 'relapse'")["adjusted_for"]) <= {
        "cancer_type",
        "cancer_type, burden",
    }
    assert list(run["covariates/added_matches.tsv"]["best_match"]) == ["Oxidation"]


def test_findings_name_the_links_and_what_was_not_tested(run):
    findings = run["findings.txt"]

    assert "Oxidation is highest where timepoint is post (q < 1e-15; within 40 patients" in findings
    assert "Editing_CT is associated with a higher hazard for the endpoint relapse" in findings
    assert "resembling Oxidation" in findings
    assert (
        "not tested: biobank_id (its name is that of an identifier); collected (it holds dates);"
        " ward (it is determined by cancer_type)."
    ) in findings


def test_report_has_the_figures_and_methods_of_each_design(run):
    figure_names = " ".join(run.files)
    for name in ("covariates.effects", "pairs.timepoint", "survival.relapse", "added.drug"):
        assert name in figure_names
    for phrase in ("paired t-test", "Cox regression", "adjusted for cancer_type", "control"):
        assert phrase in run["report.html"]


def test_no_cell_of_a_table_is_a_formula(run):
    for name in run.files:
        if name.endswith(".tsv"):
            assert "\t=" not in "\t" + run.files[name].read_text().replace("\n", "\t"), name


def test_finished_run_gives_its_own_tests_again(run):
    columns = ["source", "signature", "covariate", "design", "measure", "effect_size", "q_value"]
    expected = run["covariates/tests.tsv"][columns].sort_values(columns[:5], ignore_index=True)

    actual = sw.covariates(run).tests[columns].sort_values(columns[:5], ignore_index=True)

    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-3, atol=1e-5)


def test_finished_run_is_tested_on_a_subset_with_another_design(run):
    pre_samples = [f"S{2 * index}" for index in range(30)]

    result = sw.covariates(run, samples=pre_samples, adjust=[], controls={})

    assert set(result.tests["covariate"]) == {"cancer_type", "ward", "relapse"}
    assert result.tests["patients"].max() == 30
    reasons = result.untested.set_index("covariate")["reason"]
    assert reasons["timepoint"] == "all patients have the same value"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"adjust": "agee"}, "`covariates.adjust` names the column agee, which is not among"),
        ({"adjust": "biobank_id"}, "but its name is that of an identifier"),
        ({"controls": {"drug": "dmso"}}, "is 'dmso', which no sample has. The levels are"),
        ({"survival": {"os": {"time": "weeks"}}}, "covariates.survival.os.event"),
        ({"samples": ["S0", "S999"]}, "`samples` names S999"),
    ],
)
def test_invalid_design_is_refused(run, arguments, message):
    with pytest.raises(sw.InputError, match=message):
        sw.covariates(run, **arguments)


def test_misspelled_column_is_refused_before_any_job(study_directory, tmp_path):
    inputs = {"samples": "sheet.csv", "catalog": "SBS96.csv"}
    paths = {key: str(study_directory / name) for key, name in inputs.items()}
    config_path = write_config(tmp_path, **paths, covariates={"controls": {"drugs": "none"}})

    result = run_cli("run", config_path, check=False)

    assert "`covariates.controls` names the column drugs" in result.stderr
    assert not (tmp_path / "results/catalogs").exists()
