"""The workflow without `sigweave run`: plain `snakemake`, use as a module, and `--sdm conda`."""

import json
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name
from support.checkout import read_conda_pins
from support.environment import REPOSITORY_ROOT, require
from support.results import read_indexed_table, read_published_files, read_table_bytes
from support.studies import (
    CHECKPOINT_CONFIG,
    FAST_CONFIG,
    copy_inputs,
    write_config,
    write_mutation_table,
)
from support.workflow import run_cli, run_module

from sigweave.io.config_file import read_config
from sigweave.workflow.job import REPEAT_PREFIX

OUTER_SNAKEFILE = f"""
module sigweave:
    snakefile: {str(REPOSITORY_ROOT / "Snakefile")!r}
    config: config["sigweave"]

use rule * from sigweave as sigweave_*

rule all:
    input: rules.sigweave_report.input
    output: "findings.txt"
    shell: "cp results/findings.txt {{output}}"

rule copy_catalog:
    input: "results/catalogs/SBS96.tsv"
    output: "copy.tsv"
    shell: "cp {{input}} {{output}}"
"""


def run_snakemake(study_directory, *arguments, cwd=REPOSITORY_ROOT, **options):
    """Run the Snakefile in `cwd` as docs/cluster.md does, and return what it prints."""
    arguments += ("--cores", "2", "--configfile", study_directory / "config.yaml")
    process = run_module(
        "snakemake", *arguments, "--directory", study_directory, cwd=cwd, **options
    )
    return process.stdout + process.stderr


def assert_tables_match_sigweave_run(study_directory, config, target):
    config_path = study_directory / "expected.yaml"
    config_path.write_text(json.dumps(config | {"output": "expected"}))
    run_cli("run", config_path, target)
    expected = read_table_bytes(study_directory / "expected")
    assert "catalogs/SBS96.tsv" in expected
    assert read_table_bytes(study_directory / "results") == expected
    assert not (study_directory / "results/report.html").exists()


def test_outer_rule_runs_after_whole_target(full_study, tmp_path):
    study_directory = copy_inputs(full_study, tmp_path / "study")
    shutil.copytree(full_study / "results/.work", study_directory / "results/.work")
    (study_directory / "Snakefile").write_text(OUTER_SNAKEFILE)
    write_config(study_directory, sigweave=read_config(full_study / "config.yaml"))

    run_snakemake(study_directory, "all", cwd=study_directory)

    actual_files = read_published_files(study_directory / "results")
    assert actual_files.items() <= read_published_files(full_study / "results").items()
    assert "report.html" in actual_files
    assert "The cohort has 6 samples" in (study_directory / "findings.txt").read_text()
    assert "Nothing to be done" in run_snakemake(study_directory, "all", cwd=study_directory)


def test_conda_environment_has_every_library_that_jobs_import(full_study):
    """Under conda a script also sees the host's site-packages, which hides a missing library."""
    modules = {path.name for path in (full_study / "imports").iterdir()}
    modules -= {"sigweave", *sys.stdlib_module_names}
    distributions = packages_distributions()
    imported = {canonicalize_name(name) for module in modules for name in distributions[module]}
    assert {"numba", "matplotlib"} <= imported  # both are imported lazily
    assert imported <= read_conda_pins().keys()


def test_default_target_is_report(study_directory):
    write_config(study_directory, **FAST_CONFIG)

    assert "rule write_report:" in run_snakemake(study_directory, "--dry-run")


def test_mutation_table_finishes_and_follows_config_change(study_directory):
    config = CHECKPOINT_CONFIG | write_mutation_table(study_directory) | {"batches": 1}
    write_config(study_directory, **config)
    run_snakemake(study_directory, "signatures")
    assert_tables_match_sigweave_run(study_directory, config, "signatures")

    published_files = read_published_files(study_directory / "results")
    assert "Nothing to be done" in run_snakemake(study_directory, "signatures")
    assert read_published_files(study_directory / "results") == published_files

    shutil.rmtree(study_directory / ".snakemake")
    user_path = study_directory / "results/signatures/user.txt"
    user_path.write_text("user content")
    config["regions"] = {"keep": "genes.bed"}
    write_config(study_directory, **config)
    assert "Removed as outdated" in run_snakemake(study_directory, "catalogs")
    assert_tables_match_sigweave_run(study_directory, config, "catalogs")
    assert list(user_path.parent.iterdir()) == [user_path]


def test_outer_rule_reads_current_result_by_path(study_directory):
    (study_directory / "Snakefile").write_text(OUTER_SNAKEFILE)
    config = FAST_CONFIG | write_mutation_table(study_directory) | {"batches": 1}
    totals = []
    for overrides in ({}, {"regions": {"keep": "genes.bed"}}):
        write_config(study_directory, sigweave=config | overrides)
        run_snakemake(study_directory, "copy_catalog", cwd=study_directory)
        expected = (study_directory / "results/catalogs/SBS96.tsv").read_bytes()
        assert (study_directory / "copy.tsv").read_bytes() == expected
        totals.append(read_indexed_table(study_directory / "copy.tsv").sum().sum())
    assert totals[0] > totals[1]

    (study_directory / "genome.fa.gz").touch()
    output = run_snakemake(study_directory, "copy_catalog", cwd=study_directory)
    assert "Nothing to be done" in output


def test_conda_deployment_finishes_study(study_directory, monkeypatch):
    require(shutil.which("conda"), "conda")
    monkeypatch.setenv("PIP_COMPILE", "false")  # the jobs import a small part of each library
    config = FAST_CONFIG | write_mutation_table(study_directory) | {"batches": 1}
    run_cli("run", write_config(study_directory, **config), "exposures", "--sdm", "conda")

    (snakemake_log_path,) = study_directory.glob(".snakemake/log/*")
    assert "Activating conda environment" in snakemake_log_path.read_text()
    job_log = (study_directory / "results/logs/gather_catalogs.log").read_text()
    subprocess.run(shlex.split(job_log.splitlines()[0].removeprefix(REPEAT_PREFIX)), check=True)
    assert_tables_match_sigweave_run(study_directory, config, "exposures")
