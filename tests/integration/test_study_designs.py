"""Whole runs on unusual cohorts and configs."""

import numpy as np
import pandas as pd
from support.results import read_indexed_table
from support.studies import FAST_CONFIG, write_config
from support.workflow import run_cli

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.io.result_tables import read_table


def test_cohort_too_small_for_extraction_uses_known_signatures(study_directory):
    sheet_path = study_directory / "samples.tsv"
    header, *rows = sheet_path.read_text().splitlines(keepends=True)
    sheet_path.write_text(header + "".join(rows[:2]))
    config = FAST_CONFIG | {"sigma": {"starts": 3}, "extraction": {"searches": 1}, "batches": 1}
    run_cli("run", write_config(study_directory, **config))

    results = study_directory / "results"
    assert read_indexed_table(results / "signatures/SBS96/signatures.tsv").shape == (96, 0)
    assert "Deamination" in read_indexed_table(results / "sigma/signatures.tsv")
    assert "too small to extract" in (results / "report.html").read_text()


def test_groups_with_fixed_signature_regions_and_empty_alphabet(study_directory):
    extraction = {"loss": "kl", "ranks": [2, 2], "replicates": 4}
    config_path = write_config(
        study_directory,
        samples="samples.tsv",
        reference=FAST_CONFIG["reference"] | {"genes": "genes.bed"},
        regions={"keep": "genes.bed"},
        alphabets=["SBS96", "SBS192", "DBS78"],
        extraction=extraction | {"by": "Subtype", "fixed": "Deamination"},
        sigma={"signatures": "reference"},
        batches=1,
    )
    run_cli("run", config_path)

    results = study_directory / "results"
    group_exposures = read_indexed_table(results / "signatures/SBS96/groups/edited/exposures.tsv")
    assert list(group_exposures.index) == ["T01", "T03", "T05"]
    assert list(group_exposures.columns) == ["Deamination", "Denovo_A"]
    assert read_indexed_table(results / "signatures/DBS78/signatures.tsv").shape == (78, 0)
    stranded_totals = read_indexed_table(results / "catalogs/SBS192.tsv").sum()
    assert stranded_totals.equals(read_indexed_table(results / "catalogs/SBS96.tsv").sum())
    assert len(read_table(results / "signatures/SBS192/contrasts.tsv")) == 12


def test_count_matrices_are_joined_by_sample_name(tmp_path):
    rng = np.random.default_rng(1)
    names = [f"S{index}" for index in range(9)]
    for alphabet, samples in (("SBS96", names[:8]), ("SBS6", names[:8]), ("ID83", names[:1:-1])):
        labels = ALPHABETS[alphabet].labels
        counts = rng.multinomial(600, np.ones(len(labels)) / len(labels), len(samples))
        pd.DataFrame(counts.T, labels, samples).to_csv(tmp_path / f"{alphabet}.csv")
    pd.DataFrame({"sample": names, "age": range(9)}).to_csv(tmp_path / "sheet.csv", index=False)
    config = {"samples": "sheet.csv", "extraction": {"loss": "kl", "ranks": [2, 2]}}
    config["extraction"]["replicates"] = 4
    config_path = write_config(tmp_path, **config, catalog=["ID83.csv", "SBS96.csv", "SBS6.csv"])
    run_cli("run", config_path, "covariates")

    quality = read_indexed_table(tmp_path / "results/catalogs/quality.tsv").loc[["S0", "S4", "S8"]]
    assert list(quality["mutations"]) == [600, 1200, 600]  # SBS6 and SBS96 are counted once
    assert list(quality["ID83"].isna()) == [True, False, False]
    tests = read_table(tmp_path / "results/covariates/tests.tsv")
    assert tests[tests["source"] != "processes"].groupby("source")["patients"].max().to_dict() == {
        "denovo ID83": 7,
        "denovo SBS6": 8,
        "denovo SBS96": 8,
    }

    (tmp_path / "renamed.csv").write_text((tmp_path / "ID83.csv").read_text().replace(",S", ",s"))
    for path, message in (("renamed.csv", "Spell their names alike"), ("./SBS6.csv", "twice")):
        config_path = write_config(tmp_path, catalog=["SBS6.csv", path])
        assert message in run_cli("run", config_path, check=False).stderr
