"""A result of `sw.load` is accepted wherever a stage's result is, and gives the same tables."""

import shutil

import pandas as pd
import pytest

import sigweave as sw


@pytest.fixture
def run(demo_directory):
    return sw.load(demo_directory / "results")


@pytest.fixture
def known(demo_directory):
    return sw.read_signatures(demo_directory / "signatures.tsv")


def assert_tables_close(actual, expected):
    actual = actual.astype(expected.dtypes.to_dict())
    pd.testing.assert_frame_equal(actual, expected, check_names=False, rtol=1e-3, atol=1e-4)


def test_refit_uses_the_stored_catalog_and_assay(run, known, demo_directory):
    fit = sw.refit(run, known, aetiologies=demo_directory / "aetiologies.tsv")

    assert_tables_close(fit.exposures, run.exposures["SBS96"])
    assert not fit.fit["assay_inferred"].any()


def test_match_uses_the_stored_silhouettes_and_carriers(run, known):
    matches = sw.match(run, sw.rescale(known, run), catalog=run)

    columns = ["best_match", "verdict"]
    assert_tables_close(matches[columns], run["signatures/SBS96/matches.tsv"][columns])


def test_processes_find_the_stored_positive_calls(run, demo_directory):
    """The run also used indels, which it did not store, to exclude processes."""
    calls = sw.processes(run, run, aetiologies=demo_directory / "aetiologies.tsv").calls

    actual, expected = (
        table.query("call == 'present'")[["sample", "process", "assay"]]
        for table in (calls, run["processes/calls.tsv"])
    )
    assert len(expected)
    assert_tables_close(actual, expected)


def test_features_use_the_stored_labels(run, demo_directory):
    tracks = {"timing": demo_directory / "timing.bedgraph"}

    actual = sw.features(run, fasta=demo_directory / "genome.fa.gz", tracks=tracks).tracks

    assert_tables_close(actual, run["sigma/tracks.tsv"])


def test_features_use_the_regions_of_the_run(full_study):
    run = sw.load(full_study / "results")
    assert run.config["regions"]["exclude"]
    fasta = full_study / run.config["reference"]["fasta"]
    tracks = {name: full_study / path for name, path in run.config["features"]["tracks"].items()}

    actual = sw.features(run, fasta=fasta, tracks=tracks).tracks

    assert_tables_close(actual, run["sigma/tracks.tsv"])


def test_attribute_counts_the_inputs_again(run):
    actual = sw.attribute(run, run).reset_index(drop=True).drop(columns="file")

    assert_tables_close(actual, run["exposures/SBS96/mutations.tsv.gz"].drop(columns="file"))


def test_changed_inputs_are_rejected(run, demo_directory, tmp_path):
    shutil.copytree(demo_directory, tmp_path / "study", ignore=shutil.ignore_patterns("results"))
    run.provenance["directory"] = str(tmp_path / "study")
    run.config["filters"]["min_depth"] = 60

    with pytest.raises(sw.InputError, match="no longer give this run's SBS96 catalog"):
        sw.annotate(run, run, output=tmp_path / "annotated")
