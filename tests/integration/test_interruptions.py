"""A run that fails or is interrupted reports the cause, and the same command finishes it."""

import hashlib
import shlex
import subprocess
import sys
from itertools import cycle

import pytest
from support.results import read_indexed_table, read_published_files
from support.studies import ALL_TARGETS, FAST_CONFIG, copy_inputs, write_config
from support.workflow import RULE_NAMES, build_fault_options, run_and_list_jobs, run_cli

import sigweave as sw

EXIT_INPUT_ERROR = 2
EXIT_INTERRUPTED = 130


@pytest.fixture
def create_fault_options(tmp_path_factory):
    """A function from faults by rule name to options of `run_cli` or `subprocess.run`."""

    def create_options(code="", **rules):
        marker_directory = tmp_path_factory.mktemp("markers")
        fault_plan = {"marker_directory": marker_directory, "rules": rules, "code": code}
        return build_fault_options(fault_plan)

    return create_options


@pytest.fixture
def repeat_job(tmp_path_factory):
    """A function that runs the command in a job's log, from an unrelated directory."""
    directory = tmp_path_factory.mktemp("unrelated")
    (directory / "click.py").write_text("raise ImportError('a module of the working directory')")

    def run_logged_command(log_path, **options):
        prefix = "To repeat this job: "
        (line,) = [line for line in log_path.read_text().splitlines() if line.startswith(prefix)]
        command = shlex.split(line.removeprefix(prefix))
        return subprocess.run(command, cwd=directory, capture_output=True, text=True, **options)

    return run_logged_command


def test_run_resumes_after_interruption_of_every_rule(full_study, tmp_path, tmp_path_factory):
    study_directory = copy_inputs(full_study, tmp_path / "study")
    config_path = study_directory / "config.yaml"
    marker_directory = tmp_path_factory.mktemp("markers")
    faults = cycle(["interrupt", "kill_job"] * 3 + ["kill_run"])
    rules = dict(zip(sorted(RULE_NAMES), faults, strict=False))
    options = build_fault_options({"marker_directory": marker_directory, "rules": rules})

    for _ in range(len(RULE_NAMES) + 1):
        process = run_cli("run", config_path, *ALL_TARGETS, "--cores=1", **options)
        assert "Traceback" not in process.stderr
        if process.returncode == 0:
            break
        if process.returncode < 0:
            run_cli("run", config_path, "--unlock")
        elif process.returncode == EXIT_INTERRUPTED:
            assert process.stderr.endswith("to resume; completed jobs are cached.\n")
        else:
            assert "it was killed (SIGKILL)" in process.stderr, process.stderr

    assert process.returncode == 0, process.stderr
    assert {path.name for path in marker_directory.iterdir()} == RULE_NAMES
    assert not list(study_directory.glob("results/.work/**/.tmp.*"))
    expected_files = read_published_files(full_study / "results")
    assert read_published_files(study_directory / "results") == expected_files


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [
        ("interrupt", "Interrupted."),
        ("segfault", "stopped by a signal (Segmentation fault)"),
        ("memory_error", "it ran out of memory"),
    ],
)
def test_failed_job_reports_cause(study_directory, create_fault_options, fault, expected_message):
    config_path = write_config(study_directory, **FAST_CONFIG)

    options = create_fault_options(pack_genome=fault)

    # A new interpreter, since signal handling depends on how the processes were started.
    process = run_cli("run", config_path, "catalogs", python=sys.executable, **options)

    assert process.returncode != 0
    assert expected_message in process.stderr
    assert ("memory" in process.stderr) == (fault == "memory_error")


def test_logged_command_repeats_exception(study_directory, create_fault_options, repeat_job):
    config_path = write_config(study_directory, **FAST_CONFIG)
    log_path = study_directory / "results/logs/pack_genome.log"

    run = run_cli("run", config_path, "catalogs", **create_fault_options(pack_genome="exception"))
    repetition = repeat_job(log_path, **create_fault_options(pack_genome="exception"))

    assert "To repeat this job: " in run.stderr
    for text in (run.stderr, log_path.read_text(), repetition.stderr):
        assert "ZeroDivisionError" in text
    assert repetition.returncode != 0
    assert not list(study_directory.glob("results/.work/genome/*/packed.genome"))

    assert repeat_job(log_path).returncode == 0  # without the fault
    assert "pack_genome" not in run_and_list_jobs(study_directory, "catalogs")


def test_input_edited_during_run_fails_job_until_restored(
    study_directory, create_fault_options, repeat_job
):
    config_path = write_config(study_directory, **FAST_CONFIG, batches=1)
    vcf_path = study_directory / "vcf/T01.vcf"
    lines = vcf_path.read_text().splitlines(keepends=True)
    (study_directory / "edited.vcf").write_text("".join(lines[:-1]))
    code = "Path('edited.vcf').replace('vcf/T01.vcf')"

    options = create_fault_options(code, pack_genome="run_code")
    run = run_cli("run", config_path, "catalogs", **options)

    (log_path,) = study_directory.glob("results/logs/count_batch/*.log")
    for process in (run, repeat_job(log_path)):
        assert process.returncode == EXIT_INPUT_ERROR
        assert "vcf/T01.vcf: was changed during the run" in process.stderr

    vcf_path.write_text("".join(lines))
    assert repeat_job(log_path).returncode == 0
    job_names = run_and_list_jobs(study_directory, "catalogs")
    assert job_names == {"gather_catalogs", "assign_assays", "publish_stage/catalogs"}
    ledger = read_indexed_table(study_directory / "results/catalogs/ledger.tsv")
    assert ledger.loc["T01", "read"] == sum(not line.startswith("#") for line in lines)


def test_paths_exchanged_in_sheet_during_run_do_not_swap_catalogs(
    study_directory, create_fault_options
):
    config_path = write_config(study_directory, **FAST_CONFIG, batches=2)
    sheet_path = study_directory / "samples.tsv"
    original_text = sheet_path.read_text()
    edited_text = original_text.replace("T01\tvcf/T01", "T01\tvcf/T02")
    edited_text = edited_text.replace("T02\tvcf/T02", "T02\tvcf/T01")
    expected = sw.catalog(samples=sheet_path, fasta=study_directory / "genome.fa.gz")["SBS96"]
    assert not expected["T01"].equals(expected["T02"])
    code = f"Path('samples.tsv').write_text({edited_text!r})"

    options = create_fault_options(code, pack_genome="run_code")
    process = run_cli("run", config_path, "catalogs", **options)

    assert process.returncode == 0, process.stderr
    assert sheet_path.read_text() == edited_text != original_text
    results = sw.load(study_directory / "results")
    assert results.catalogs["SBS96"].equals(expected)
    original_checksum = hashlib.sha256(original_text.encode()).hexdigest()
    assert results.provenance["sha256"]["samples.tsv"] == original_checksum

    sheet_path.write_text(original_text)
    run_cli("run", config_path, "catalogs")
    assert sw.load(study_directory / "results").catalogs["SBS96"].equals(expected)


def test_job_that_exits_late_does_not_end_run(study_directory, create_fault_options):
    """Its outputs exist before Snakemake knows that it has ended, as on a polled cluster."""
    reference = {"fasta": "genome.fa.gz"}
    config_path = write_config(study_directory, mutations="vcf/T01.vcf", reference=reference)
    options = create_fault_options(pack_genome="delay_exit", index_table="delay")

    process = run_cli("run", config_path, "catalogs", "--cores=2", **options)

    assert process.returncode == 0, process.stderr
    assert sw.load(study_directory / "results").catalogs["SBS96"].sum(axis=None) > 100
