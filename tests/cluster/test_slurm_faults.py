"""A run on real SLURM survives failed jobs, an unreliable controller and an edited sheet."""

import os
import shutil
import signal
import time

import pytest
from support.results import read_table_bytes
from support.slurm import SLURM_OPTIONS, wait_for_success, wait_until
from support.studies import FAST_CONFIG, write_config, write_inputs
from support.workflow import build_fault_options, run_and_list_jobs, run_cli

from sigweave.commands.checksum_job import MAX_LOGIN_NODE_CHECKSUM_BYTES

# An association's limit of one job needs an accounting database, so this script imitates it.
# The messages are those of SLURM's sbatch.
LIMITED_SBATCH = """#!/bin/sh
exec 9>"$0.lock"; flock 9  # as in the controller, checking and submitting are one step
if [ -n "$(squeue --noheader)" ]; then
    echo "sbatch: error: AssocMaxSubmitJobLimit" >&2
    echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" >&2
    exit 1
fi
exec {sbatch_path} "$@"
"""


@pytest.fixture
def config_path(study_directory):
    return write_config(study_directory, **FAST_CONFIG, batches=1)


@pytest.fixture
def delayed_environment(tmp_path_factory):
    """An environment in which two jobs last long enough for the test, or SLURM, to act on them."""
    rules = {"pack_genome": "delay", "gather_catalogs": "delay"}
    fault_plan = {"marker_directory": tmp_path_factory.mktemp("markers"), "rules": rules}
    return build_fault_options(fault_plan)["env"]


@pytest.fixture(scope="module")
def local_tables(tmp_path_factory):
    """The catalogs of a local run on the same inputs."""
    directory = tmp_path_factory.mktemp("local")
    write_inputs(directory)
    run_cli("run", write_config(directory, **FAST_CONFIG), "catalogs")
    return read_table_bytes(directory / "results")


@pytest.fixture
def check_catalogs(study_directory, local_tables):
    """A function that asserts that the study's catalogs equal those of a local run."""

    def check():
        assert read_table_bytes(study_directory / "results") == local_tables

    return check


@pytest.mark.parametrize(
    "options",
    # With any deployment method, jobs parse the Snakefile again.
    [["--until=gather_catalogs"], ["--until=count_batch", "--sdm=env-modules"]],
    ids=["direct", "through_snakemake"],
)
def test_edits_during_run_do_not_reach_jobs(
    study_directory, config_path, cluster, check_catalogs, options
):
    sheet_path = study_directory / "samples.tsv"
    original_sheet = sheet_path.read_text()
    process = cluster.start_run(config_path, *options)
    wait_until(cluster.list_job_ids)
    swapped_sheet = original_sheet.replace("/T01.", "/_.").replace("/T02.", "/T01.")
    sheet_path.write_text(swapped_sheet.replace("/_.", "/T02."))
    write_config(study_directory, **FAST_CONFIG, batches=1, filters={"min_depth": 1000})
    assert not list(study_directory.glob("results/logs/count_batch/*"))
    wait_for_success(process)

    sheet_path.write_text(original_sheet)
    write_config(study_directory, **FAST_CONFIG, batches=1)
    job_names = run_and_list_jobs(study_directory, "catalogs")
    assert not any(name.startswith("count_batch") for name in job_names)
    check_catalogs()


def test_cancelled_and_out_of_memory_jobs_are_retried(
    config_path, cluster, check_catalogs, delayed_environment
):
    too_little_memory_at_first = "--set-resources=gather_catalogs:mem_mb=40 * attempt ** 6"
    process = cluster.start_run(
        config_path, "catalogs", too_little_memory_at_first, env=delayed_environment
    )
    cluster.run_command("scancel", wait_until(cluster.list_job_ids)[0])
    output = wait_for_success(process)
    assert "CANCELLED" in output
    assert "A job of gather_catalogs failed: SLURM says that it ran out of memory" in output
    check_catalogs()


def test_run_survives_sbatch_timeouts(config_path, cluster, check_catalogs, delayed_environment):
    process = cluster.start_run(config_path, "catalogs", "--retries=0", env=delayed_environment)
    wait_until(lambda: (config_path.parent / "results/logs/pack_genome.log").exists())
    cluster.run_command("pkill", "-STOP", "--exact", "slurmctld")
    time.sleep(25)  # sbatch times out after 10 seconds
    cluster.run_command("pkill", "-CONT", "--exact", "slurmctld")
    assert "sbatch refused a job of count_batch (Socket timed out)" in wait_for_success(process)
    check_catalogs()


def test_run_survives_submission_limit(config_path, cluster, check_catalogs, tmp_path_factory):
    sbatch_path = tmp_path_factory.mktemp("bin") / "sbatch"
    sbatch_path.write_text(LIMITED_SBATCH.format(sbatch_path=shutil.which("sbatch")))
    sbatch_path.chmod(0o755)
    environment = os.environ | {"PATH": f"{sbatch_path.parent}:{os.environ['PATH']}"}
    process = cluster.start_run(config_path, "catalogs", "--retries=0", env=environment)
    assert "(AssocMaxSubmitJobLimit)" in wait_for_success(process)
    check_catalogs()


def test_job_that_squeue_has_forgotten_is_retried(
    config_path, cluster, check_catalogs, delayed_environment
):
    slurm_config = cluster.config_path.read_text()
    cluster.config_path.write_text(slurm_config.replace("MinJobAge=3600", "MinJobAge=2"))
    cluster.run_command("scontrol", "reconfigure")
    process = cluster.start_run(config_path, "catalogs", env=delayed_environment)
    job_id = wait_until(cluster.list_job_ids)[0]
    # Suspend the run until the controller has purged the cancelled job. Do not stop the whole
    # process group: nsenter stops itself when it sees its child stop, which may be after SIGCONT.
    cluster.run_command("pkill", "-STOP", "--full", "sigweave run")
    cluster.run_command("scancel", job_id)
    all_jobs_command = ["squeue", "--noheader", "--states=all", "--format=%i"]
    wait_until(lambda: job_id not in cluster.run_command(*all_jobs_command).split())
    os.killpg(process.pid, signal.SIGCONT)
    assert "A job of pack_genome failed" in wait_for_success(process)
    check_catalogs()


def test_killed_run_resumes_and_keeps_finished_jobs(config_path, cluster, check_catalogs):
    log_directory = config_path.parent / "results/logs"
    process = cluster.start_run(config_path, "catalogs")
    wait_until(lambda: list(log_directory.glob("count_batch/*")))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    cluster.run_command("scancel", "--me")
    wait_until(lambda: not cluster.list_job_ids())

    assert "--unlock" in run_cli("run", config_path, "catalogs", check=False).stderr
    run_cli("run", config_path, "--unlock")
    output = wait_for_success(cluster.start_run(config_path, "catalogs"))
    assert "pack genome" not in output
    check_catalogs()


def test_checksums_of_large_inputs_are_computed_in_a_job(study_directory, cluster):
    with (study_directory / "vcf/T01.vcf").open("r+") as file:
        first_line, other_lines = file.readline(), file.read()
        padding_line = f"##padding={'x' * 1_000_000}\n"
        file.seek(len(first_line))
        file.write(padding_line * (MAX_LOGIN_NODE_CHECKSUM_BYTES // 1_000_000) + other_lines)
    config_path = write_config(study_directory, **FAST_CONFIG)
    arguments = ["run", config_path, "pack_genome", *SLURM_OPTIONS]
    run_cli(*arguments, prefix=cluster.prefix)
    assert cluster.list_completed_comments().count("rule_compute_checksums") == 1

    assert "Nothing to be done" in run_cli(*arguments, prefix=cluster.prefix).stderr
    assert cluster.list_completed_comments().count("rule_compute_checksums") == 1
