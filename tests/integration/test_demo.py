"""The results of `sigweave demo`, against the simulation's truth."""

import re

import numpy as np
from support.results import read_indexed_table
from support.workflow import run_and_list_jobs, run_cli

from sigweave.extraction.recovery import score_recovery
from sigweave.io.result_tables import read_table


def test_demo_recovers_signatures_and_transitions(demo_directory):
    expected = read_indexed_table(demo_directory / "truth/signatures.tsv")
    actual = read_indexed_table(demo_directory / "results/signatures/SBS96/signatures.tsv")
    recovery = score_recovery(expected.T.to_numpy(), actual.T.to_numpy())
    assert recovery.f1 == 1
    assert recovery.cosines.min() > 0.97

    true_names = dict(zip(actual.columns[recovery.matched_indices], expected.columns, strict=True))
    transitions = read_table(demo_directory / "results/sigma/transitions.tsv")
    significant = transitions.query("q_value < 0.05")
    assert (significant["lower"] > 1).all()
    actual_pairs = significant[["from", "to"]].map(true_names.get).to_numpy().tolist()
    expected_pairs = read_table(demo_directory / "truth/transitions.tsv").to_numpy().tolist()
    assert sorted(actual_pairs) == expected_pairs


def test_demo_recovers_exposures(demo_directory):
    expected = read_indexed_table(demo_directory / "truth/exposures.tsv")
    actual = read_indexed_table(demo_directory / "results/exposures/SBS96/exposures.tsv")
    absolute_error = actual.sub(expected, fill_value=0).abs().sum().sum()
    assert absolute_error < 0.04 * expected.sum().sum()


def test_demo_recovers_covariate_associations(demo_directory):
    tests = read_table(demo_directory / "results/covariates/tests.tsv")
    significant = tests.query("q_value < 0.05 and source == 'refit SBS96'")
    assert set(significant["covariate"]) == {"age", "subtype"}


def test_mutation_tables_agree_with_catalog_and_vcf(demo_directory):
    results = demo_directory / "results"
    vcf_lines = (demo_directory / "vcf/T07.vcf").read_text().splitlines()
    ledger = read_indexed_table(results / "catalogs/ledger.tsv")
    assert ledger.loc["T07", "read"] == sum(not line.startswith("#") for line in vcf_lines)

    expected_counts = read_indexed_table(results / "catalogs/SBS96.tsv").sum().to_dict()
    labels = read_table(results / "sigma/mutations.tsv.gz")
    attributions = read_table(results / "exposures/SBS96/mutations.tsv.gz")
    assert labels.groupby("sample").size().to_dict() == expected_counts
    assert attributions.groupby("sample").size().to_dict() == expected_counts

    probabilities = attributions.loc[:, "channel":].iloc[:, 1:]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-3)
    for row in attributions.query("sample == 'T07'").itertuples():
        vcf_fields = vcf_lines[row.line - 1].split("\t")
        assert vcf_fields[:5] == [row.chrom, str(row.pos), ".", row.ref, row.alt]

    cloud_sizes = read_table(results / "sigma/clouds.tsv.gz")["size"]
    assert cloud_sizes.sum() == (labels["region"] == "cloud").sum()


def test_rerun_without_changes_runs_no_job(demo_directory):
    assert run_and_list_jobs(demo_directory) == set()


def test_check_estimates_jobs_and_disk_within_factor_of_two(demo_directory):
    stdout = run_cli("check", demo_directory / "config.yaml").stdout
    match = re.search(r"about (\d+) jobs.* ([\d.]+) GB of disk", stdout)

    paths = [path for path in demo_directory.glob("results/**/*") if path.is_file()]
    job_count = sum(path.suffix == ".log" for path in paths)
    total_bytes = sum(path.stat().st_size for path in paths)
    assert 0.5 < int(match[1]) / job_count < 2
    assert 0.5 < float(match[2]) * 1e9 / total_bytes < 2
