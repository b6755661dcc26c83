"""Damaged, forged and superseded files in `.work` never reach the results."""

import gzip
import json
import re
import shutil

import pytest
from support.cache_files import (
    PAYLOAD_BUILDERS,
    build_pickle,
    overwrite_bytes,
    truncate_file,
    write_output,
)
from support.results import read_published_files
from support.studies import FAST_CONFIG, write_config
from support.workflow import build_fault_options, run_and_list_jobs, run_cli

import sigweave as sw
from sigweave.simulation.cohort import write_cohort
from sigweave.workflow.batches import get_batch_name

# `mutations` adds the checkpoint index_table, whose JSON output Snakemake's own process reads.
CONFIG = {
    "samples": "samples.tsv",
    "mutations": "vcf/T06.vcf",
    "reference": {"fasta": "genome.fa.gz"},
    "batches": 1,
    "extraction": {"loss": "kl", "ranks": [2, 2], "replicates": 4},
    "sigma": {"starts": 3},
}
CATALOG_JOBS = {
    "pack_genome",
    "index_table",
    "count_batch",
    "gather_catalogs",
    "validate_sheet",
    "count_contexts",
    "assign_assays",
    "publish_stage",
}


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    write_cohort(directory, 6, 600, contig_count=3, contig_length=6_000_000)
    remove_last_sample(directory)
    run_cli("page", write_config(directory, **CONFIG), "T01")  # runs all that a page shows
    return directory


@pytest.fixture
def copied_study(finished_study, tmp_path):
    """A copy of `finished_study` with new timestamps. Its next run has to publish again."""
    return shutil.copytree(finished_study, tmp_path / "copy", copy_function=shutil.copyfile)


def remove_last_sample(study_directory):
    sheet_path = study_directory / "samples.tsv"
    sheet_path.write_text("".join(sheet_path.read_text().splitlines(keepends=True)[:-1]))


def find_cached_files(study_directory, pattern="**/*"):
    paths = [path for path in study_directory.glob(f"results/.work/{pattern}") if path.is_file()]
    assert paths, pattern
    return paths


def rerun_and_list_rules(study_directory, *arguments):
    """Assert that a run leaves the results as they are, and return the rules that it ran."""
    expected_files = read_published_files(study_directory / "results")
    job_names = run_and_list_jobs(study_directory, *arguments)
    assert read_published_files(study_directory / "results") == expected_files
    return {name.partition("/")[0] for name in job_names}


def list_cached_batches(study_directory):
    """Return the names of the batches in the cache, such as `1of2-<digest>`."""
    paths = find_cached_files(study_directory, "**/*of*-*")
    return {path.name.lstrip(".").partition(".")[0] for path in paths}


def find_files_with_sample(study_directory, sample):
    """Return the cached files that name `sample`. The run's job descriptions are included."""
    matches = []
    for path in find_cached_files(study_directory):
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        if re.search(rf'(^|["\t]){sample}["\t\n]'.encode(), content, re.MULTILINE):
            matches.append(path)
    return matches


@pytest.mark.parametrize(
    ("pattern", "damage", "expected_rules"),
    [
        ("catalogs/*/tables/SBS96.tsv", truncate_file, {"gather_catalogs"}),
        ("catalogs/*/tables/SBS96.tsv", overwrite_bytes, {"gather_catalogs"}),
        ("catalogs/*/.tables.sha256", truncate_file, {"gather_catalogs"}),
        ("tables/*/*.samples.json", truncate_file, {"index_table"}),
        ("checksums.json", truncate_file, set()),
        ("run/snapshot.json", truncate_file, set()),
    ],
)
def test_damaged_file_is_recomputed(copied_study, pattern, damage, expected_rules):
    (path,) = find_cached_files(copied_study, pattern)
    damage(path)
    damaged_content = path.read_bytes()

    dry_run = run_cli("run", copied_study / "config.yaml", "catalogs", "--dry-run")
    actual_rules = rerun_and_list_rules(copied_study, "catalogs")

    if damage is truncate_file:  # a dry run compares only sizes
        assert all(f" {name}:\n" in dry_run.stdout for name in expected_rules)
    assert actual_rules >= expected_rules | {"publish_stage"}
    assert "pack_genome" not in actual_rules
    assert path.read_bytes() != damaged_content


def test_truncated_npz_files_are_recomputed_for_deleted_result(copied_study):
    expected_files = read_published_files(copied_study / "results")
    for path in find_cached_files(copied_study, "**/*.npz"):
        truncate_file(path)
    (copied_study / "results/sigma/samples.tsv").unlink()
    find_cached_files(copied_study, "sigma/*/tables/samples.tsv")[0].unlink()

    run_cli("run", copied_study / "config.yaml", "sigma")

    assert read_published_files(copied_study / "results") == expected_files


def test_purged_pdfs_are_redrawn(tmp_path):
    (tmp_path / "counts.csv").write_text("class,a,b\ngain,30,20\nloss,5,9\n")
    run_cli("run", write_config(tmp_path, catalog="counts.csv"))
    for path in find_cached_files(tmp_path, "**/*.pdf"):
        path.unlink()

    assert rerun_and_list_rules(tmp_path) == {"write_report"}
    assert find_cached_files(tmp_path, "**/*.pdf")


def test_cache_purged_file_by_file_is_recomputed(copied_study):
    for path in find_cached_files(copied_study):
        path.unlink()

    assert rerun_and_list_rules(copied_study, "catalogs") == CATALOG_JOBS


def test_pickles_in_place_of_all_cached_files_are_not_loaded(copied_study, tmp_path):
    marker_path = tmp_path / "marker"
    config_path = copied_study / "config.yaml"
    for path in find_cached_files(copied_study):
        path.write_bytes(build_pickle(marker_path))

    results = sw.load(copied_study / "results")
    assert all(results[name] is not None for name in results.files)
    run_cli("run", config_path, "--dry-run")
    run_cli("page", config_path, "T01")
    assert rerun_and_list_rules(copied_study, "catalogs") == CATALOG_JOBS

    assert not marker_path.exists()


@pytest.mark.parametrize(
    ("pattern", "build_payload"),
    [
        ("tables/*/*.samples.json", build_pickle),
        *(("batches/*/*.counts.npz", build_payload) for build_payload in PAYLOAD_BUILDERS),
    ],
)
def test_payload_with_matching_record_is_rejected(copied_study, tmp_path, pattern, build_payload):
    marker_path = tmp_path / "marker"
    config_path = copied_study / "config.yaml"
    (path,) = find_cached_files(copied_study, pattern)
    write_output(path, build_payload(marker_path))
    shutil.rmtree(copied_study / "results/.work/catalogs")  # so that the payload is a job's input
    (copied_study / "results/catalogs/SBS96.tsv").unlink()

    dry_run = run_cli("run", config_path, "catalogs", "--dry-run", check=False)
    page_run = run_cli("page", config_path, "T01", check=False)

    assert not marker_path.exists()
    assert "most recent call last" not in dry_run.stdout + dry_run.stderr + page_run.stderr
    assert f"{path.name}: is not a valid cache file" in page_run.stderr


def test_cache_of_earlier_release_is_removed(study_directory, tmp_path):
    marker_path = tmp_path / "marker"
    config_path = write_config(study_directory, **FAST_CONFIG)
    cache_directory = study_directory / "results/.work"
    key = "0123456789abcdef"
    paths = [
        cache_directory / f"tables/{key}/samples.pickle",
        cache_directory / f"batches/{key}/1of1-{key}.mutations.pickle",
        cache_directory / f"solutions/{key}/SBS96/planned.pickle",
        cache_directory / f"receipts/{key}/catalogs",
    ]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_bytes(build_pickle(marker_path))
    (cache_directory / "checksums.json").write_text(json.dumps({"samples.tsv": [[1, 2, 3], key]}))

    run_cli("run", config_path, "catalogs", "--dry-run")
    run_cli("run", config_path, "catalogs")

    assert not marker_path.exists()
    assert not list(cache_directory.glob(f"*/{key}"))


def test_removed_sample_and_superseded_batches_leave_cache(study_directory):
    config_path = write_config(study_directory, **FAST_CONFIG, batches=2)
    run_cli("run", config_path, "sigma", "exposures")
    old_batches = list_cached_batches(study_directory)
    assert {".npz", ".gz", ".tsv"} <= {
        p.suffix for p in find_files_with_sample(study_directory, "T06")
    }

    remove_last_sample(study_directory)
    run_cli("run", config_path, "catalogs")

    assert find_files_with_sample(study_directory, "T06") == []
    (superseded_batch,) = old_batches - list_cached_batches(study_directory)
    assert superseded_batch.startswith(get_batch_name("T06", batch_count=2))

    run_cli("run", write_config(study_directory, **FAST_CONFIG, batches=1), "sigma")

    (batch,) = list_cached_batches(study_directory)
    assert batch.startswith("1of1-")


def test_sample_of_unfinished_run_leaves_cache(study_directory, tmp_path_factory):
    config_path = write_config(study_directory, **FAST_CONFIG, batches=1)
    sheet_path = study_directory / "samples.tsv"
    full_sheet = sheet_path.read_text()
    remove_last_sample(study_directory)
    run_cli("run", config_path, "catalogs")
    sheet_path.write_text(full_sheet)
    rules = {"gather_catalogs": "kill_job"}
    fault_plan = {"marker_directory": tmp_path_factory.mktemp("markers"), "rules": rules}
    run_cli("run", config_path, "catalogs", **build_fault_options(fault_plan))
    assert find_files_with_sample(study_directory, "T06")

    remove_last_sample(study_directory)

    assert rerun_and_list_rules(study_directory, "catalogs") == set()
    assert find_files_with_sample(study_directory, "T06") == []
