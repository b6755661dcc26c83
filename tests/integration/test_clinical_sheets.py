"""Runs whose samples are named by a variant table, and described by clinical files."""

import pandas as pd
import pytest
from support.results import read_indexed_table
from support.studies import FAST_CONFIG, write_config, write_mutation_table
from support.workflow import run_cli

import sigweave as sw
from sigweave.errors import InputError

BARCODES = [f"TCGA-ZZ-000{index // 2}-0{1 + index % 2 * 5}A-11D-A000-09" for index in range(6)]
PATIENT_SHEET = "case_submitter_id,tissue,arm\nTCGA-ZZ-0000,breast,a\nTCGA-ZZ-0001,lung,b\n"


@pytest.fixture
def config(study_directory):
    """Three patients, each with a primary tumour and a metastasis."""
    keys = write_mutation_table(study_directory)
    table = pd.read_table(study_directory / "mutations.tsv")
    table["sample"] = [BARCODES[code] for code in table["sample"].factorize()[0]]
    table.to_csv(study_directory / "mutations.tsv", sep="\t", index=False)
    (study_directory / "patients.csv").write_text(PATIENT_SHEET)
    (study_directory / "assays.csv").write_text("SAMPLE_ID,assay\nTCGA-ZZ-0000-06,WXS\n")
    return FAST_CONFIG | keys | {"samples": ["patients.csv", "assays.csv"], "batches": 1}


def test_short_barcodes_give_assays_and_groups(study_directory, config):
    extraction = {"loss": "kl", "ranks": [2, 2], "replicates": 2, "by": "arm"}
    config_path = write_config(study_directory, **config, extraction=extraction)

    run_cli("run", config_path, "signatures", "exposures")

    results = study_directory / "results"
    expected_assays = ["genome", "exome", *["genome"] * 4]
    assert list(read_indexed_table(results / "catalogs/quality.tsv")["assay"]) == expected_assays
    fit = read_indexed_table(results / "exposures/SBS96/fit.tsv")
    assert list(fit["assay"]) == expected_assays
    group_exposures = read_indexed_table(results / "signatures/SBS96/groups/b/exposures.tsv")
    assert list(group_exposures.index) == BARCODES[2:4]


def test_sheet_that_matches_no_sample_is_error(study_directory, config):
    (study_directory / "assays.csv").write_text("SAMPLE_ID,assay\nTCGA-ZZ-0000-02,WXS\n")
    config_path = write_config(study_directory, **config)
    message = "assays.csv: no row matches a sample"

    for arguments in (["check", config_path], ["run", config_path, "catalogs"]):
        process = run_cli(*arguments, check=False)
        assert process.returncode
        assert message in process.stdout + process.stderr
    assert not (study_directory / "results/catalogs").exists()
    with pytest.raises(InputError, match=message):
        sw.catalog(
            study_directory / "mutations.tsv",
            fasta=study_directory / "genome.fa.gz",
            samples=[study_directory / name for name in config["samples"]],
        )
