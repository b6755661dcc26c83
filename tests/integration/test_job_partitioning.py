"""Results do not depend on how work is split into jobs, and unaffected jobs are reused."""

import json

import numpy as np
import pandas as pd
from support.results import read_indexed_table, read_table_bytes
from support.studies import FAST_CONFIG, write_config
from support.workflow import run_and_list_jobs, run_cli

from sigweave.io.result_tables import read_table
from sigweave.simulation.cohort import write_cohort
from sigweave.simulation.signatures import Design, simulate_catalog
from sigweave.workflow.batches import get_batch_name


def test_tables_do_not_depend_on_cores_batches_chunks_or_row_order(study_directory):
    config = FAST_CONFIG | {"extraction": {"loss": "kl", "ranks": [2, 2]}, "sigma": {"starts": 3}}
    run_cli("run", write_config(study_directory, **config, batches=1), "sigma", "--cores", "1")

    sheet_path = study_directory / "samples.tsv"
    header, *rows = sheet_path.read_text().splitlines(keepends=True)
    sheet_path.write_text(header + "".join(reversed(rows)))
    config["extraction"]["chunk"] = 20
    run_cli("run", write_config(study_directory, **config, batches=3, output="split"), "sigma")

    expected = read_table_bytes(study_directory / "results")
    assert read_table_bytes(study_directory / "split") == expected


def test_mutation_table_in_per_sample_batches_gives_labels_of_vcfs(study_directory):
    run_cli("run", write_config(study_directory, **FAST_CONFIG), "sigma")
    mutations = read_table(study_directory / "results/sigma/mutations.tsv.gz")
    mutations.sample(frac=1, random_state=1).to_csv(study_directory / "all mutations.csv")

    config = FAST_CONFIG | {"samples": None, "mutations": "all mutations.csv"}
    config_path = write_config(study_directory, **config, batches="per_sample", output="split")
    run_cli("run", config_path, "sigma")

    assert len([*study_directory.glob("split/logs/label_batch/*")]) == 6
    expected = read_table_bytes(study_directory / "results/sigma")
    assert read_table_bytes(study_directory / "split/sigma") == expected


def test_default_batch_count_follows_cores_and_changes_no_table(tmp_path):
    write_cohort(tmp_path, 12, 12_000, contig_count=3, contig_length=6_000_000)
    for core_count in (1, 2):
        config_path = write_config(tmp_path, **FAST_CONFIG, output=f"on {core_count}")
        run_cli("run", config_path, "exposures", f"--cores={core_count}")
        assert len([*tmp_path.glob(f"on {core_count}/logs/count_batch/*")]) == core_count
    assert read_table_bytes(tmp_path / "on 1") == read_table_bytes(tmp_path / "on 2")


def test_adding_sample_reruns_only_its_batch(study_directory):
    sheet_path = study_directory / "samples.tsv"
    sheet_lines = sheet_path.read_text().splitlines(keepends=True)
    sheet_path.write_text("".join(sheet_lines[:-1]))  # without T06
    write_config(study_directory, **FAST_CONFIG, batches=4)
    run_and_list_jobs(study_directory, "catalogs", "sigma")

    sheet_path.write_text("".join(sheet_lines))
    job_names = run_and_list_jobs(study_directory, "catalogs", "sigma")

    batch_name = get_batch_name("T06", batch_count=4)
    batch_jobs = {f"count_batch/{batch_name}", f"label_batch/{batch_name}"}
    gather_jobs = {"gather_catalogs", "assign_assays", "learn_cluster_model", "gather_labels"}
    gather_jobs |= {"run_permutation_tests"}
    publish_jobs = {"publish_stage/catalogs", "publish_stage/sigma"}
    actual_jobs = {name.partition("-")[0] for name in job_names}  # drop the digest suffix
    classify_jobs = {name for name in actual_jobs if name.startswith("classify_batch/")}
    assert actual_jobs - classify_jobs == batch_jobs | gather_jobs | publish_jobs
    assert "T06" in read_indexed_table(study_directory / "results/sigma/samples.tsv").index


def test_cached_replicates_are_reused_until_counts_change(tmp_path):
    counts = simulate_catalog(Design(20, 3, 3000), np.random.default_rng(1)).counts
    catalog = pd.DataFrame(counts).add_prefix("S").add_prefix("feature ", axis=0)
    catalog.to_csv(tmp_path / "counts.csv")
    output_directory = tmp_path / "results/signatures/custom"

    def run_and_list_chunks(**extraction):
        extraction["chunk"] = 10
        write_config(tmp_path, catalog="counts.csv", preset="paper", extraction=extraction)
        job_names = run_and_list_jobs(tmp_path, "signatures")
        return {name.rpartition("/")[2] for name in job_names if name.startswith("factorise")}

    assert run_and_list_chunks(ranks=[2, 3], replicates=10) == {"rank2.0-10", "rank3.0-10"}

    new_chunks = {"rank2.10-15", "rank3.10-15", "rank4.0-10", "rank4.10-15"}
    assert run_and_list_chunks(ranks=[2, 4], replicates=15) == new_chunks
    assert read_indexed_table(output_directory / "signatures.tsv").shape == (96, 3)

    assert run_and_list_chunks(ranks=[2, 4], replicates=15, rank=2) == set()
    assert read_indexed_table(output_directory / "signatures.tsv").shape == (96, 2)
    choice = json.loads((output_directory / "choice.json").read_text())
    assert choice["firm"] is False
    assert "firm" not in choice["explanation"]
    assert "set by `extraction.rank`" in choice["explanation"]

    catalog.iloc[:, 1:].to_csv(tmp_path / "counts.csv")
    assert run_and_list_chunks(ranks=[2, 2], replicates=15) == {"rank2.0-10", "rank2.10-15"}
