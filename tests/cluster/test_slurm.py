"""Every rule runs on real SLURM, and gives the results of a local run."""

import sys
from pathlib import Path

from support.results import read_published_files
from support.slurm import SLURM_OPTIONS
from support.studies import ALL_TARGETS, copy_inputs, write_config
from support.workflow import RULE_NAMES, run_cli


def run_on_slurm(config_path, cluster, *targets, **options):
    """Run the study on SLURM, and return the names of the rules that SLURM ran."""
    process = run_cli(
        "run", config_path, *targets, *SLURM_OPTIONS, prefix=cluster.prefix, **options
    )
    assert "failed" not in process.stderr
    assert f"in {config_path.parent}/results" in process.stdout.splitlines()[-1]
    comments = cluster.list_completed_comments()
    return {comment.removeprefix("rule_").partition("_wildcards")[0] for comment in comments}


def compare_with_local_run(directory, cluster, config, *targets, **options):
    """Run `config` on SLURM and locally. Return the names of the rules that SLURM ran."""
    config_path = write_config(directory, **config)
    rule_names = run_on_slurm(config_path, cluster, *targets, **options)
    run_cli("run", config_path, *targets, "--config", "output=local")
    assert read_published_files(directory / "results") == read_published_files(directory / "local")
    return rule_names


def test_every_rule_runs_on_slurm(full_study, tmp_path, cluster):
    directory = copy_inputs(full_study, tmp_path / "study")

    rule_names = run_on_slurm(directory / "config.yaml", cluster, *ALL_TARGETS)

    expected_files = read_published_files(full_study / "results")
    assert read_published_files(directory / "results") == expected_files
    assert RULE_NAMES - rule_names == {"read_reference"}  # it can download, so it is local
    assert (directory / "results/logs/read_reference.log").exists()


def test_21_genomes_match_local_run(data_directory, tmp_path, cluster):
    config = {
        "mutations": str(data_directory / "variants/breast21.snv.tsv.gz"),
        "reference": {
            "fasta": str(data_directory / "reference/GRCh37.sparse_contexts.fa.gz"),
            "signatures": str(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz"),
        },
        "assay": "genome",
        "sigma": {"signatures": "reference", "use": ["SBS1", "SBS2", "SBS3", "SBS13"], "starts": 2},
    }
    assert "label_batch" in compare_with_local_run(tmp_path, cluster, config, "sigma")


def test_paths_with_spaces_and_shell_characters(data_directory, tmp_path, cluster):
    (tmp_path / "my tools").symlink_to(sys.prefix)
    python = tmp_path / "my tools" / Path(sys.executable).relative_to(sys.prefix)
    directory = tmp_path / "Ann's $HOME study"
    directory.mkdir()
    config = {
        "catalog": str(data_directory / "catalogs/breast21.SBS96.tsv.gz"),
        "extraction": {"searches": 1, "replicates": 2},
    }
    rule_names = compare_with_local_run(directory, cluster, config, "signatures", python=python)
    assert {"plan_replicates", "factorise_replicates"} < rule_names
