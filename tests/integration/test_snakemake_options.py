"""Snakemake's options under `sigweave run`, mostly in a study that has both checkpoints."""

import shutil
from collections import Counter

import pytest
import yaml
from support.results import read_published_files, read_table_bytes
from support.studies import (
    CHECKPOINT_CONFIG,
    copy_inputs,
    write_config,
    write_inputs,
    write_mutation_table,
)
from support.workflow import run_and_list_jobs, run_cli

# Options that run no job, each with a text that it prints for a fresh study.
INSPECTION_OPTIONS = {
    "--filegraph": "gather_catalogs",
    "--rulegraph": "gather_catalogs",
    "--dag": "gather_catalogs",
    "--list-target-rules": "catalogs (Target: ",
    "--summary": "gather_catalogs",
    "-n": "gather_catalogs",
    "--report=out.html": "Report created",
    "--touch": "Nothing to touch",
    "--executor=dryrun": "gather_catalogs",
    "--delete-all-output": "",
}


@pytest.fixture(scope="module")
def reference_study(tmp_path_factory):
    """A finished study. Tests may run it, but must leave it finished."""
    directory = tmp_path_factory.mktemp("reference")
    write_inputs(directory)
    overrides = write_mutation_table(directory)
    run_cli("run", write_config(directory, **CHECKPOINT_CONFIG | overrides))
    return directory


@pytest.fixture
def fresh_study(reference_study, tmp_path):
    return copy_inputs(reference_study, tmp_path / "fresh")


@pytest.fixture
def finished_study(reference_study, tmp_path):
    return shutil.copytree(reference_study, tmp_path / "finished")


def run_study(study_directory, *arguments):
    """Run a study, and return all that the command prints."""
    process = run_cli("run", "config.yaml", *arguments, cwd=study_directory)
    output = process.stdout + process.stderr
    assert "Traceback" not in output
    return output


def count_jobs_by_rule(study_directory):
    """Count the jobs that the last run started. Each saves a file, even if it is a repetition."""
    job_paths = study_directory.glob("results/.work/run/*.*.json")
    return Counter(path.name.partition(".")[0] for path in job_paths)


def assert_same_results(study_directory, reference_study):
    expected = read_published_files(reference_study / "results")
    assert read_published_files(study_directory / "results") == expected


def test_inspecting_fresh_study_runs_no_job(fresh_study):
    for option, expected_text in INSPECTION_OPTIONS.items():
        assert expected_text in run_study(fresh_study, option), option
        assert not [*fresh_study.glob("results/logs/**/*.log")], option
        assert read_published_files(fresh_study / "results") == {}, option
    assert (fresh_study / "out.html").exists()


def test_inspecting_finished_study_changes_nothing(reference_study):
    expected = read_published_files(reference_study / "results")
    for option in [option for option in INSPECTION_OPTIONS if option != "--delete-all-output"]:
        output = run_study(reference_study, option)
        assert "The report is in" not in output, option
        assert read_published_files(reference_study / "results") == expected, option
        if option in ("--filegraph", "--rulegraph", "--dag", "--summary"):
            assert "factorise_replicates" in output, option  # it follows both checkpoints
    assert (reference_study / "out.html").exists()
    assert run_and_list_jobs(reference_study) == set()


def test_delete_all_output_clears_cache_and_keeps_results(finished_study, reference_study):
    run_study(finished_study, "report", "results/catalogs/SBS96.tsv", "--delete-all-output")
    assert not [*finished_study.glob("results/.work/**/[!.]*.npz")]
    assert_same_results(finished_study, reference_study)

    run_study(finished_study, "signatures")
    assert count_jobs_by_rule(finished_study)["count_batch"] == 2
    assert_same_results(finished_study, reference_study)


def test_until_and_omit_from_stop_at_rule_and_run_resumes(fresh_study, reference_study):
    output = run_study(fresh_study, "--until", "count_batch")
    assert "to finish report" in output
    assert count_jobs_by_rule(fresh_study)["count_batch"] == 2
    assert "gather_catalogs" not in count_jobs_by_rule(fresh_study)

    output = run_study(fresh_study, "signatures", "--omit-from", "plan_replicates")
    assert "to finish signatures" in output
    assert {"gather_catalogs", "search_signatures"} <= count_jobs_by_rule(fresh_study).keys()
    assert not {"count_batch", "plan_replicates"} & count_jobs_by_rule(fresh_study).keys()

    run_study(fresh_study, "signatures", "--until", "factorise_replicates")
    assert count_jobs_by_rule(fresh_study).keys() == {"plan_replicates", "factorise_replicates"}

    run_study(fresh_study, "signatures")
    expected = read_table_bytes(reference_study / "results/signatures")
    assert read_table_bytes(fresh_study / "results/signatures") == expected


def test_partial_run_does_not_present_outdated_results(finished_study, reference_study):
    config = yaml.safe_load((finished_study / "config.yaml").read_text())
    write_config(finished_study, **config, doublets="keep")
    first_finding = (finished_study / "results/findings.txt").read_text().splitlines()[0]

    for arguments in (["--until", "count_batch"], ["--omit-from", "count_batch"], ["pack_genome"]):
        output = run_study(finished_study, *arguments)
        assert "The selected jobs are done" in output, arguments
        assert first_finding not in output
        assert_same_results(finished_study, reference_study)


def test_partial_run_does_not_present_missing_results(finished_study):
    (finished_study / "results/findings.txt").unlink()
    assert "to finish report" in run_study(finished_study, "--until", "count_batch")


@pytest.mark.parametrize("arguments", [["--forcerun", "count_batch"], ["--forceall"]], ids=str)
def test_forced_jobs_run_once_in_fresh_study(fresh_study, reference_study, arguments):
    run_study(fresh_study, "signatures", *arguments)

    job_counts = count_jobs_by_rule(fresh_study)
    assert job_counts["count_batch"] == 2
    assert job_counts.total() == len([*fresh_study.glob("results/logs/**/*.log")])
    actual = read_table_bytes(fresh_study / "results")
    assert "signatures/SBS96/signatures.tsv" in actual
    assert actual.items() <= read_table_bytes(reference_study / "results").items()


@pytest.mark.parametrize("arguments", [["--forcerun", "count_batch"], ["--forceall"]], ids=str)
def test_forced_jobs_run_once_in_finished_study(finished_study, reference_study, arguments):
    shutil.rmtree(finished_study / "results/logs")
    run_study(finished_study, "signatures", "results/catalogs/SBS96.tsv", *arguments)

    job_counts = count_jobs_by_rule(finished_study)
    assert job_counts["count_batch"] == 2
    assert job_counts["gather_catalogs"] == 1
    assert job_counts["pack_genome"] == ("--forceall" in arguments)
    assert job_counts.total() == len([*finished_study.glob("results/logs/**/*.log")])
    assert_same_results(finished_study, reference_study)


def test_until_and_forcerun_with_sheet_of_vcfs(study_directory):
    write_config(study_directory, **CHECKPOINT_CONFIG)
    assert "to finish report" in run_study(study_directory, "--until", "count_batch")

    run_study(study_directory, "catalogs", "--forcerun", "count_batch")
    expected = {
        "count_batch": 2,
        "gather_catalogs": 1,
        "count_contexts": 1,
        "assign_assays": 1,
        "publish_stage": 1,
    }
    assert count_jobs_by_rule(study_directory) == expected
