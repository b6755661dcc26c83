"""Copy number and rearrangements through the workflow, `sigweave check` and the report."""

import pandas as pd
import pytest
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_and_list_jobs, run_cli

import sigweave as sw
from sigweave.extraction.recovery import score_recovery


@pytest.mark.parametrize(
    ("alphabet", "max_differing_samples"),
    [("CN48", 0), ("SV32", 1)],  # on the demo's small genome, junctions can cluster at random
)
def test_demo_recovers_simulated_catalog_signatures_and_exposures(
    demo_directory, alphabet, max_differing_samples
):
    expected_catalog = read_indexed_table(demo_directory / f"truth/{alphabet}.tsv")
    expected_signatures = read_indexed_table(demo_directory / f"signatures.{alphabet}.tsv")
    expected_exposures = read_indexed_table(demo_directory / f"truth/exposures.{alphabet}.tsv")

    results = sw.load(demo_directory / "results")

    assert (results.catalogs[alphabet] != expected_catalog).any().sum() <= max_differing_samples
    actual_signatures = results.signatures[alphabet]
    assert score_recovery(expected_signatures.T.to_numpy(), actual_signatures.T.to_numpy()).f1 == 1
    assert (results.exposures[alphabet] - expected_exposures).abs().sum(axis=1).median() < 1
    assert (demo_directory / f"results/figures/{alphabet}.signatures_01.svg").exists()


def test_sample_without_an_input_kind_is_missing_from_its_catalog(study_directory):
    sheet_path = study_directory / "samples.tsv"
    sheet = pd.read_csv(sheet_path, sep="\t").set_index("sample")
    sheet["Copy number"] = "segments.tsv"
    sheet["rearrangements"] = "junctions.bedpe"
    sheet.loc["T01", "path"] = ""
    sheet.loc["T02", "Copy number"] = ""
    sheet.loc["T03", "rearrangements"] = ""
    sheet.loc["T04", "rearrangements"] = "empty.bedpe"  # zero junctions, which is not missing data
    sheet.to_csv(sheet_path, sep="\t")
    (study_directory / "empty.bedpe").touch()
    config_path = write_config(
        study_directory,
        samples="samples.tsv",
        bedpe_strands="usual",
        reference={"fasta": "genome.fa.gz"},
        extraction={"loss": "kl", "ranks": [2, 2], "replicates": 4},
        batches=1,
    )

    check_process = run_cli("check", config_path)
    run_cli("run", config_path)

    assert (
        "3 samples (T01, T02, T03) have no data for" in check_process.stdout + check_process.stderr
    )
    results = sw.load(study_directory / "results")
    for alphabet, missing_sample in {"SBS96": "T01", "CN48": "T02", "SV32": "T03"}.items():
        assert list(results.catalogs[alphabet]) == list(sheet.index.drop(missing_sample))
    quality = read_indexed_table(study_directory / "results/catalogs/quality.tsv")
    assert quality[["mutations", "CN48", "SV32"]].isna().sum().tolist() == [1, 1, 1]
    assert quality.loc["T04", "SV32"] == 0
    assert "no scar counts" in results["report.html"]

    # The Python API gives the same catalogs.
    api_catalogs = sw.catalog(
        samples=sheet_path, fasta=study_directory / "genome.fa.gz", bedpe_strands="usual"
    )
    for alphabet, counts in results.catalogs.items():
        assert api_catalogs[alphabet].equals(counts), alphabet

    # Editing the segment file recounts neither mutations nor junctions.
    segment_path = study_directory / "segments.tsv"
    segment_lines = segment_path.read_text().splitlines(keepends=True)
    segment_path.write_text("".join(segment_lines[:-1]))
    expected_jobs = {
        "count_copy_number",
        "gather_catalogs",
        "assign_assays",
        "publish_stage/catalogs",
    }
    assert run_and_list_jobs(study_directory, "catalogs") == expected_jobs


def test_real_cohort_runs_without_fasta_against_cosmic_signatures(data_directory, tmp_path):
    config_path = write_config(
        tmp_path,
        copy_number=str(data_directory / "copy_number/breast34.ascat_ngs.tsv.gz"),
        rearrangements=str(data_directory / "rearrangements/breast50.bedpe.gz"),
        reference={"signatures": "COSMIC_v3.4_GRCh37"},
        extraction={"searches": 2, "ranks": [2, 3], "rank": 2},
    )

    run_cli("run", config_path)

    results = sw.load(tmp_path / "results")
    assert results.exposures["CN48"].shape == (34, 25)
    assert results.exposures["SV32"].shape == (50, 10)
    scar_sums = results["catalogs/scars.tsv"].set_index("sample")["sum"]
    assert scar_sums["PD4006a"] >= 42  # a BRCA1-deficient tumour
    assert {"figures/scars.svg", "figures/SV32.tentative_spectra.svg"} <= set(results.files)
    assert "the strands + + denoted a deletion" in results["report.html"]


@pytest.mark.parametrize(
    ("config", "sheet_text", "expected_message"),
    [
        ({"samples": "samples.tsv"}, "sample,path,copy_number\nT01,vcf/T01.vcf,3\n", "rename it"),
        ({"samples": "samples.tsv"}, "sample,copy_number\nT9,segments.tsv\n", "but not T9"),
        ({"copy_number": "segments.tsv", "alphabets": "SV32"}, "", "No input gives SV32"),
        ({"copy_number": "segments.tsv", "catalog": "truth/CN48.tsv"}, "", "Remove one"),
        ({"copy_number": "segments.tsv", "filters": {"min_depth": 5}}, "", "would do nothing"),
        ({"copy_number": "junctions.bedpe", "rearrangements": "segments.tsv"}, "", "no VCF header"),
    ],
)
def test_check_rejects_invalid_structural_inputs(
    study_directory, config, sheet_text, expected_message
):
    (study_directory / "samples.tsv").write_text(sheet_text)

    process = run_cli("check", write_config(study_directory, **config), check=False)

    output = process.stdout + process.stderr
    assert process.returncode == 2, output
    assert expected_message in output
