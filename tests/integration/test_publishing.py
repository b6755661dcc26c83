"""The results directory: what a run replaces and keeps, and how other workflows use it."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from support.environment import REPOSITORY_ROOT
from support.results import read_indexed_table, read_published_files
from support.studies import FAST_CONFIG, write_config
from support.workflow import run_and_list_jobs, run_cli, run_module

import sigweave as sw
from sigweave.io.config_file import read_config
from sigweave.simulation.signatures import build_rule_signatures
from sigweave.workflow.resources import JobPartitioner
from sigweave.workflow.run import create_plan

EXTRACTION = {"loss": "kl", "ranks": [2, 2], "replicates": 4}
EXTRACTION_CONFIG = FAST_CONFIG | {"batches": 1, "extraction": EXTRACTION}
IMPORTING_SNAKEFILE = f"""
module sigweave:
    snakefile: {str(REPOSITORY_ROOT / "Snakefile")!r}
    config: config

use rule * from sigweave as sigweave_*

rule copy:
    input: "results/signatures/SBS96/signatures.tsv"
    output: "copy.tsv"
    shell: "cp {{input}} {{output}}"
"""


def run_importing_workflow(study_directory):
    arguments = ["--cores", "2", "--configfile", "config.yaml", "--", "copy"]
    return run_module("snakemake", *arguments, cwd=study_directory)


@pytest.fixture(scope="module")
def demo_plan(demo_directory):
    with chdir(demo_directory):
        return create_plan(read_config(Path("config.yaml")), JobPartitioner(1))


def test_touch_reruns_nothing_and_new_seed_withdraws_outdated_stage(study_directory):
    results_directory = study_directory / "results"
    run_cli("run", write_config(study_directory, **EXTRACTION_CONFIG), "signatures")
    (results_directory / "figures").mkdir()
    (results_directory / "figures/user.svg").write_text("user content")
    expected_files = read_published_files(results_directory)

    for path in [*study_directory.glob("vcf/*"), study_directory / "genome.fa.gz"]:
        path.touch()
    assert run_and_list_jobs(study_directory, "catalogs") == set()

    process = run_cli("run", write_config(study_directory, **EXTRACTION_CONFIG, seed=2), "catalogs")
    assert "Removed as outdated from results/signatures/SBS96: candidates.tsv, " in process.stdout
    provenance = json.loads((results_directory / "provenance.json").read_text())
    assert list(provenance["stages"]) == ["catalogs"]

    write_config(study_directory, **EXTRACTION_CONFIG)
    assert run_and_list_jobs(study_directory, "signatures") == {"publish_stage/signatures"}
    assert read_published_files(results_directory) == expected_files


def test_two_configs_can_share_output_directory(study_directory):
    for accept in ("PASS", "any", "PASS"):
        config_path = write_config(study_directory, **FAST_CONFIG, filters={"accept": accept})

        run_cli("run", config_path.rename(study_directory / f"{accept}.yaml"), "catalogs")

        ledger = read_indexed_table(study_directory / "results/catalogs/ledger.tsv")
        assert ("filter:weak_evidence" in ledger) == (accept == "PASS")
        assert len(list(study_directory.glob("results/.work/batches/*"))) == 1


def test_study_directory_can_be_output_directory(study_directory):
    (study_directory / "figures").mkdir()
    (study_directory / "figures/user.svg").write_text("user content")
    user_files = read_published_files(study_directory)

    run_cli("run", write_config(study_directory, **EXTRACTION_CONFIG, output="."), "signatures")

    assert user_files.items() <= read_published_files(study_directory).items()
    assert sw.load(study_directory).signatures["SBS96"].shape == (96, 2)
    config_path = write_config(study_directory, catalog="catalogs/SBS96.tsv", output=".")
    assert "lies where results are written" in run_cli("run", config_path, check=False).stderr


def test_importing_workflow_gets_current_results(tmp_path):
    (tmp_path / "Snakefile").write_text(IMPORTING_SNAKEFILE)
    (build_rule_signatures() * 1000).round().to_csv(tmp_path / "counts.csv")
    for rank in (2, 3):
        shutil.rmtree(tmp_path / ".snakemake", ignore_errors=True)
        extraction = EXTRACTION | {"ranks": [rank, rank]}
        write_config(tmp_path, catalog="counts.csv", assay="genome", extraction=extraction)
        run_importing_workflow(tmp_path)
        assert read_indexed_table(tmp_path / "copy.tsv").shape == (96, rank)

    (tmp_path / "counts.csv").touch()
    for _ in range(2):  # with and without Snakemake's metadata
        assert "Nothing to be done" in run_importing_workflow(tmp_path).stderr
        shutil.rmtree(tmp_path / ".snakemake")


def test_cache_key_covers_every_input_of_its_jobs(demo_directory, demo_plan):
    summary = run_cli("run", demo_directory / "config.yaml", "--detailed-summary").stdout
    header, *rows = (line.split("\t") for line in summary.splitlines() if "\t" in line)
    jobs = [dict(zip(header, row, strict=False)) for row in rows]
    entries = {entry.name: entry for stage in demo_plan.stages.values() for entry in stage.entries}

    assert len(jobs) > 40
    for job in jobs:
        dependencies = entries[Path(job["output_file"]).parts[2]].transitive_dependencies
        for path in filter(None, job["input-file(s)"].split(",")):
            if ".work" in path:
                assert entries[Path(path).parts[2]] in dependencies, job
            elif job["rule"] != "count_batch":  # a batch's name has the digest of its files
                assert any(path in entry.input_paths for entry in dependencies), job


def test_declared_results_match_published_files(demo_directory, demo_plan):
    published_names = sw.load(demo_directory / "results").files

    actual_names = {name for name in published_names if not re.search("figures/|neighbours/", name)}
    assert actual_names == demo_plan.stages_by_result.keys()
