"""The examples in docs/ run as they are printed."""

import subprocess
import sys

from support.checkout import copy_checkout, read_code_blocks
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli, run_shell_script


def test_tutorial_commands_produce_report(study_directory):
    stdout = run_shell_script(read_code_blocks("tutorial.md", "bash"), study_directory)

    assert "The report is in" in stdout
    exposures_path = study_directory / "study/results/signatures/SBS96/exposures.tsv"
    assert read_indexed_table(exposures_path).shape == (6, 4)


def test_python_examples_run(study_directory, demo_directory):
    (study_directory / "results").symlink_to(demo_directory / "results")
    process = subprocess.run(
        [sys.executable, "-c", read_code_blocks("python.md", "python")],
        cwd=study_directory,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert (study_directory / "exposures.pdf").stat().st_size > 1000


def test_new_alphabet_needs_one_module_and_one_registry_line(study_directory, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    options = copy_checkout(checkout)
    package_directory = checkout / "src/sigweave/catalogs/alphabets"
    (package_directory / "titv2.py").write_text(read_code_blocks("architecture.md", "python"))
    registry_path = package_directory / "__init__.py"
    registry = registry_path.read_text().replace("= (\n", '= (\n    "titv2:TITV2",\n', 1)
    registry_path.write_text(registry)
    config_path = write_config(
        study_directory,
        samples="samples.tsv",
        reference={"fasta": "genome.fa.gz"},
        alphabets=["titv2", "SBS6"],
        batches=1,
    )
    run_cli("run", config_path, "catalogs", **options)

    counts = read_indexed_table(study_directory / "results/catalogs/TITV2.tsv")
    sbs6_counts = read_indexed_table(study_directory / "results/catalogs/SBS6.tsv")
    assert counts.loc["transition"].to_dict() == sbs6_counts.loc[["C>T", "T>C"]].sum().to_dict()

    config_path = write_config(
        study_directory,
        catalog="results/catalogs/TITV2.tsv",
        extraction={"loss": "kl", "ranks": [1, 1], "replicates": 4},
        output="copy",
    )
    run_cli("run", config_path, **options)
    assert read_indexed_table(study_directory / "copy/catalogs/TITV2.tsv").equals(counts)
    assert (study_directory / "copy/figures/TITV2.signatures_01.svg").exists()
