"""The usage errors of `sigweave run`, and the commands `check`, `init`, `repeat` and `power`."""

import shutil

import pytest
from support.results import read_table_bytes
from support.studies import FAST_CONFIG, write_config
from support.workflow import run_cli

from sigweave.io.result_tables import read_table

COSMIC_REFERENCE = {"fasta": "genome.fa.gz", "signatures": "COSMIC_v3.4_GRCh38"}


def test_run_rejects_option_before_config():
    assert "config before any option" in run_cli("run", "-n", "config.yaml", check=False).stderr


@pytest.mark.parametrize(
    ("overrides", "argument", "message"),
    [
        ({"reference": {"fasta": "absent.fa"}, "sigma": None}, "report", "No such file: absent.fa"),
        ({"sigmaa": {}}, "report", "Did you mean `sigma`?"),
        ({}, "catalog", "Choose from catalogs,"),
        ({}, "--cores=catalogs", "must be integer"),
        (
            {"reference": {"fasta": "genome.fa.gz"}, "sigma": None},
            "exposures",
            "give `reference.signatures`",
        ),
        ({"sigma": {"signatures": "reference", "use": ["SBS1"]}}, "sigma", "names SBS1"),
        ({"output": "samples.tsv/results"}, "catalogs", "samples.tsv is a file"),
        ({"output": "x" * 300}, "catalogs", "too long a name"),
        ({"output": "/proc/results"}, "catalogs", "/proc/results: cannot be written"),
        ({"output": "{sample}"}, "catalogs", "braces"),
        ({"extraction": {"fixed": ["Deamination", "Oxidation"], "rank": 1}}, "report", "too few"),
        (
            {
                "reference": COSMIC_REFERENCE,
                "extraction": {"fixed": ["SBS1", "SBS05"]},
                "sigma": None,
            },
            "signatures",
            "`extraction.fixed` names SBS05",
        ),
        ({"reference": {"fasta": "short.fa"}, "sigma": None}, "report", "another genome build"),
    ],
)
def test_invalid_run_prints_one_error_and_publishes_nothing(
    study_directory, overrides, argument, message
):
    (study_directory / "short.fa").write_text(">1\nACGT\n>2\nACGT\n")
    config_path = write_config(study_directory, **FAST_CONFIG | overrides)
    process = run_cli("run", config_path, argument, check=False)

    assert message in process.stderr
    assert process.stderr.count("Error") == 1, process.stderr
    assert process.returncode == 2
    assert read_table_bytes(study_directory / "results") == {}
    assert not (study_directory / "results/provenance.json").exists()


def test_check_only_warns_about_duplicate_samples(study_directory):
    shutil.copy(study_directory / "vcf/T01.vcf", study_directory / "vcf/T02.vcf")
    stdout = run_cli("check", write_config(study_directory, **FAST_CONFIG)).stdout
    assert "T01 and T02 share 100%" in stdout
    assert "CPU minutes" in stdout
    assert not (study_directory / "results").exists()


def test_check_lists_every_error(study_directory):
    (study_directory / "vcf/T03.vcf").unlink()
    truncated_path = study_directory / "vcf/T05.vcf"
    truncated_path.write_bytes(truncated_path.read_bytes()[:-9])
    (study_directory / "truth/signatures.tsv").write_text("nothing\n")

    process = run_cli("check", write_config(study_directory, **FAST_CONFIG), check=False)
    assert process.returncode == 2
    assert process.stderr.count("Error: ") == 3, process.stderr


def test_check_reports_that_sigma_needs_substitutions(study_directory):
    (study_directory / "indels.tsv").write_text("sample,chrom,pos,ref,alt\nS,1,500,-,A\n")
    config = {"mutations": "indels.tsv", "reference": {"fasta": "genome.fa.gz"}}
    process = run_cli("check", write_config(study_directory, **config), check=False)
    assert process.returncode == 2
    assert "SigMa cannot run" in process.stderr
    assert "1 insertion" in process.stderr


def test_check_names_each_vcf_of_different_genome_build(study_directory):
    names = ["vcf/T02.vcf", "vcf/T04.vcf"]
    for path in map(study_directory.joinpath, names):
        path.write_text(path.read_text().replace("length=", "length=1"))
    stderr = run_cli("check", write_config(study_directory, **FAST_CONFIG), check=False).stderr
    assert [line.split(": ")[1] for line in stderr.splitlines()] == names


def test_init_writes_templates_and_does_not_overwrite_them(tmp_path):
    run_cli("init", tmp_path)
    assert "lists no samples" in run_cli("check", tmp_path / "config.yaml", check=False).stderr
    assert "exists already" in run_cli("init", tmp_path, check=False).stderr


def test_power_writes_table_and_figure(tmp_path):
    run_cli("power", tmp_path, "--genomes=8", "--genomes=20", "--signatures=2", "--repeats=1")
    assert list(read_table(tmp_path / "power.tsv")["genomes"]) == [8, 20]
    assert "F1" in (tmp_path / "power.svg").read_text()
