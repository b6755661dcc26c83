"""The results and configs of earlier releases, stored in ../shared/released, keep working."""

import json
import shutil

import pandas as pd
import pytest
from support.environment import SHARED_DIRECTORY, require
from support.results import read_published_files
from support.workflow import run_cli

import sigweave as sw

RELEASED_DIRECTORY = SHARED_DIRECTORY / "released"
FORMAT_1_RELEASE = "783a9a6"
FORMAT_2_RELEASE = "4893fb7"
RELEASES = [FORMAT_1_RELEASE, FORMAT_2_RELEASE]
CATALOG_SHAPES = {
    FORMAT_1_RELEASE: {"SBS96": (96, 20), "SBS192": (192, 20)},
    FORMAT_2_RELEASE: {"SBS96": (96, 20), "SBS192": (192, 20), "CN48": (48, 1), "SV32": (32, 2)},
}
# Files that a user added to the results directory. A run must not change them.
USER_FILES = ["figures/regions.user.svg", "signatures/SBS96/neighbours/notes.tsv", "sigma/x.tsv"]


@pytest.fixture
def released_study(release, data_directory, tmp_path):
    """A writable copy of the study of `release`. Its config refers to ../../data."""
    require((RELEASED_DIRECTORY / release).is_dir(), f"the study in ../shared/released/{release}")
    (tmp_path / "data").symlink_to(data_directory)
    directory = tmp_path / "released/study"
    shutil.copytree(RELEASED_DIRECTORY / release, directory, copy_function=shutil.copyfile)
    for subdirectory, _, _ in directory.walk():
        subdirectory.chmod(0o755)
    return directory


def rerun_study(study_directory, release):
    """Rerun the study in place, and assert that its inputs and `USER_FILES` are unchanged."""
    user_paths = [study_directory / "results" / name for name in USER_FILES]
    for path in user_paths:
        path.write_text("user content")

    run_cli("run", study_directory / "config.yaml")

    for path in user_paths:
        assert path.read_text() == "user content", path
    for input_path in (RELEASED_DIRECTORY / release).glob("*.*"):
        assert (study_directory / input_path.name).read_bytes() == input_path.read_bytes()


def assert_compatible_results(actual, released):
    """Assert that `actual` has the catalogs of `released`, and all its files except figures."""
    expected_names = {name for name in released.files if not name.startswith("figures/")}
    assert expected_names <= actual.files.keys()
    assert actual.catalogs.keys() == released.catalogs.keys()
    for alphabet, expected_counts in released.catalogs.items():
        pd.testing.assert_frame_equal(actual.catalogs[alphabet], expected_counts)


@pytest.mark.parametrize("release", RELEASES)
def test_released_results_are_tested_against_covariates_again(released_study):
    results = sw.load(released_study / "results")
    expected_sources = set(results["covariates/tests.tsv"]["source"])

    tests = sw.covariates(results, released_study / "samples.tsv").tests

    assert set(tests["source"]) >= expected_sources - {"processes"}


@pytest.mark.filterwarnings("error")  # includes the warning about a changed checksum
@pytest.mark.parametrize("release", RELEASES)
def test_load_opens_every_released_file(released_study):
    results_directory = released_study / "results"

    results = sw.load(results_directory)

    # Hidden files are Snakemake's. The pages in samples/ are from `sigweave page`, not from a run.
    expected_names = {
        name
        for name in read_published_files(results_directory)
        if "/." not in name and not name.startswith("samples/")
    }
    assert set(results.files) == expected_names | {"provenance.json"}
    for name in results.files:
        path = results_directory / name
        actual = results[name]
        if name.endswith((".tsv", ".tsv.gz")):
            actual = actual.reset_index() if actual.index.name else actual
            pd.testing.assert_frame_equal(actual, pd.read_csv(path, sep="\t"), check_dtype=False)
        elif name.endswith(".json"):
            assert actual == json.loads(path.read_bytes()), name
        elif name.endswith(".pdf"):
            assert actual == path.read_bytes(), name
        else:
            assert actual == path.read_text("utf-8"), name


@pytest.mark.parametrize("release", RELEASES)
def test_load_gives_released_tables_by_alphabet(released_study, release):
    results = sw.load(released_study / "results")

    actual_shapes = {alphabet: counts.shape for alphabet, counts in results.catalogs.items()}
    assert actual_shapes == CATALOG_SHAPES[release]
    rank = results["signatures/SBS96/choice.json"]["rank"]
    assert results.signatures["SBS96"].shape == (96, rank)
    assert list(results.exposures["SBS96"].index) == list(results.catalogs["SBS96"].columns)


@pytest.mark.parametrize("release", [FORMAT_1_RELEASE])
def test_rerun_moves_format_1_results_to_subdirectory(released_study, release):
    released_files = read_published_files(released_study / "results")

    rerun_study(released_study, release)

    (backup_directory,) = released_study.glob("results/earlier-*")
    assert read_published_files(backup_directory) == released_files
    assert_compatible_results(sw.load(released_study / "results"), sw.load(backup_directory))


@pytest.mark.parametrize("release", [FORMAT_2_RELEASE])
def test_rerun_replaces_format_2_results(released_study, release):
    released = sw.load(RELEASED_DIRECTORY / release / "results")

    rerun_study(released_study, release)

    actual = sw.load(released_study / "results")
    assert not list(released_study.glob("results/earlier-*"))
    assert actual.provenance["versions"]["source"] != released.provenance["versions"]["source"]
    assert actual.provenance["stages"].keys() == released.provenance["stages"].keys()
    assert_compatible_results(actual, released)
    assert (released_study / "results/samples/PD4006a.html").is_file()


@pytest.mark.parametrize("release", RELEASES)
def test_repeat_reproduces_released_catalogs(released_study, tmp_path):
    provenance_path = released_study / "results/provenance.json"
    output_directory = tmp_path / "repeated"

    run_cli("repeat", provenance_path, output_directory, "--inputs", released_study, "catalogs")

    actual = sw.load(output_directory).catalogs
    for alphabet, expected_counts in sw.load(released_study / "results").catalogs.items():
        pd.testing.assert_frame_equal(actual[alphabet], expected_counts)


@pytest.mark.parametrize("release", RELEASES)
def test_stored_results_are_accepted_by_the_functions(released_study):
    run = sw.load(released_study / "results")

    fit = sw.refit(run, run["exposures/SBS96/signatures.tsv"])
    calls = sw.processes(run, run).calls

    assert set(fit.exposures.index) == set(calls["sample"]) == set(run.catalogs["SBS96"])
