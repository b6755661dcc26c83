"""The workflow's decision of each sample's assay and species."""

import pandas as pd
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_and_list_jobs, run_cli

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.simulation.signatures import build_rule_signatures


def test_assay_and_species_change_without_recounting(tmp_path):
    signatures = build_rule_signatures()
    signatures.to_csv(tmp_path / "signatures_mm10.csv")
    (signatures.iloc[:, :2] * 3000).round().to_csv(tmp_path / "counts.csv")
    quality_path = tmp_path / "results/catalogs/quality.tsv"
    config = {"catalog": "counts.csv"}
    write_config(tmp_path, **config, assay="genome")
    run_and_list_jobs(tmp_path, "signatures")
    assert read_indexed_table(quality_path)["mutations_per_megabase"].between(0.99, 1.01).all()

    reference = {"signatures": "signatures_mm10.csv"}
    config_path = write_config(tmp_path, **config, assay="panel", reference=reference)
    job_names = run_and_list_jobs(tmp_path, "signatures", "processes")

    rule_names = {name.partition("/")[0] for name in job_names}
    assert rule_names.isdisjoint({"gather_catalogs", "gather_replicates"})
    assert read_indexed_table(quality_path)["mutations_per_megabase"].isna().all()
    for name in ("catalogs/quality.tsv", "exposures/SBS96/fit.tsv", "processes/calls.tsv"):
        assert set(read_indexed_table(tmp_path / "results" / name)["assay"]) == {"panel"}
    process = run_cli("check", config_path)
    assert "Assays: panel (2 samples)" in process.stdout
    assert "Process calls are withheld" in process.stdout


def test_doublet_catalog_has_target_processes(tmp_path):
    pd.DataFrame(2, ALPHABETS["DBS78"].labels, ["A", "B"]).to_csv(tmp_path / "counts.csv")

    run_cli("run", write_config(tmp_path, catalog="counts.csv"), "processes")

    assert set(read_indexed_table(tmp_path / "results/processes/calls.tsv").index) == {"A", "B"}
