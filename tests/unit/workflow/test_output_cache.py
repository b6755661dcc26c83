"""Verification and pruning of the job outputs in `.work`."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cache_files import DAMAGE_FUNCTIONS, overwrite_bytes, write_output

from sigweave.results.provenance import compute_checksum
from sigweave.workflow.cache import (
    commit_output,
    is_cache_path,
    is_intact,
    list_cached_files,
    prune_cache,
    remove_damaged_outputs,
)

OLD_KEY = "0" * 16
NEW_KEY = "1" * 16
CONTENT = b"the content of an output"
# The files of three outputs, with the output that each belongs to.
OUTPUT_BY_FILE = {
    "counts.npz": "counts.npz",
    ".counts.npz.sha256": "counts.npz",
    "SBS96/rank2/0-4.npz": "SBS96/rank2/0-4.npz",
    "SBS96/rank2/.0-4.npz.sha256": "SBS96/rank2/0-4.npz",
    "page/report.html": "page",
    "page/figures/a.pdf": "page",
    ".page.sha256": "page",
}


def write_entry(cache_directory):
    """Write the files of `OUTPUT_BY_FILE`, and return their entry's directory."""
    entry_directory = cache_directory / "report" / NEW_KEY
    write_output(entry_directory / "counts.npz", CONTENT)
    write_output(entry_directory / "SBS96/rank2/0-4.npz", CONTENT)
    (entry_directory / ".tmp/figures").mkdir(parents=True)
    for name in ("report.html", "figures/a.pdf"):
        (entry_directory / ".tmp" / name).write_bytes(CONTENT)
    commit_output(entry_directory / ".tmp", entry_directory / "page")
    return entry_directory


def prune_and_list(cache_directory, names, shard_names=()):
    """Write the outputs `names`, prune with `NEW_KEY` as current, and return the remaining ones."""
    for name in names:
        write_output(cache_directory / name, CONTENT)
    keys = dict.fromkeys(["catalogs", "batches", "sigma"], NEW_KEY)
    prune_cache(cache_directory, keys, shard_names)
    return {str(path.relative_to(cache_directory)) for path in list_cached_files(cache_directory)}


@given(st.dictionaries(st.sampled_from([*OUTPUT_BY_FILE]), st.sampled_from(DAMAGE_FUNCTIONS)))
def test_exactly_the_damaged_outputs_are_removed(tmp_path_factory, damage_by_file):
    cache_directory = tmp_path_factory.mktemp("cache")
    entry_directory = write_entry(cache_directory)
    for name, damage in damage_by_file.items():
        damage(entry_directory / name)

    remove_damaged_outputs(cache_directory, compute_checksum)

    outputs = {*OUTPUT_BY_FILE.values()}
    remaining_outputs = {name for name in outputs if (entry_directory / name).exists()}
    assert remaining_outputs == outputs - {OUTPUT_BY_FILE[name] for name in damage_by_file}


def test_copied_outputs_are_intact(tmp_path):
    shutil.copytree(write_entry(tmp_path), tmp_path / "copy", copy_function=shutil.copyfile)
    (tmp_path / "copy/page/.snakemake_timestamp").touch()

    assert all(is_intact(tmp_path / "copy" / name) for name in OUTPUT_BY_FILE.values())


def test_directory_with_additional_file_is_not_intact(tmp_path):
    output = write_entry(tmp_path) / "page"
    (output / "additional.tsv").touch()

    assert not is_intact(output)


def test_size_check_does_not_read_content(tmp_path):
    output = write_output(tmp_path / "bases", CONTENT)

    overwrite_bytes(output)
    assert is_intact(output, get_checksum=None)
    output.write_bytes(b"short")
    assert not is_intact(output, get_checksum=None)


@pytest.mark.parametrize("record", ["", "null", "[]", "{}", '{"bytes": 1}', "[" * 200_000], ids=len)
def test_malformed_record_is_not_intact(tmp_path, record):
    output = write_output(tmp_path / "counts.npz", CONTENT)
    (tmp_path / ".counts.npz.sha256").write_text(record)

    assert not is_intact(output)


def test_files_without_record_are_removed(tmp_path):
    entry_directory = tmp_path / "catalogs" / OLD_KEY
    (entry_directory / "tables").mkdir(parents=True)
    for name in ("cohort.pickle", "tables/SBS96.tsv", ".tmp.0a1b2c3d.counts.npz"):
        (entry_directory / name).write_bytes(CONTENT)

    remove_damaged_outputs(tmp_path, compute_checksum)

    assert not entry_directory.exists()


@pytest.mark.parametrize("link_name", ["sigma", f"sigma/{OLD_KEY}", f"sigma/{NEW_KEY}/tables"])
def test_cleanup_does_not_follow_symlinks(tmp_path, link_name):
    user_path = tmp_path / "user" / OLD_KEY / f"1of2-{OLD_KEY}.txt"
    user_path.parent.mkdir(parents=True)
    user_path.touch()
    link_path = tmp_path / ".work" / link_name
    link_path.parent.mkdir(parents=True)
    link_path.symlink_to(tmp_path / "user")

    prune_and_list(tmp_path / ".work", [])
    remove_damaged_outputs(tmp_path / ".work", compute_checksum)

    assert user_path.exists()


def test_prune_keeps_old_key_until_current_key_is_computed(tmp_path):
    old_names = {f"sigma/{OLD_KEY}/result.npz"}
    new_names = {f"sigma/{NEW_KEY}/result.npz"}

    assert prune_and_list(tmp_path, old_names) == old_names
    assert prune_and_list(tmp_path, new_names) == new_names


def test_prune_removes_undeclared_entry(tmp_path):
    assert prune_and_list(tmp_path, [f"solutions/{OLD_KEY}/result.npz"]) == set()


def test_prune_removes_all_old_keys_when_catalogs_change(tmp_path):
    names = [f"catalogs/{OLD_KEY}/cohort.npz", f"sigma/{OLD_KEY}/mutations.tsv.gz"]

    assert prune_and_list(tmp_path, names) == set()


def test_prune_keeps_file_of_output_directory_that_is_named_like_a_shard(tmp_path):
    output = tmp_path / f"annotated/{NEW_KEY}/1of1"
    temporary_path = output.with_name(".tmp")
    temporary_path.mkdir(parents=True)
    (temporary_path / f"tumor-{OLD_KEY}.vcf").write_bytes(CONTENT)
    commit_output(temporary_path, output)

    prune_cache(tmp_path, {"annotated": NEW_KEY}, shard_names=[])

    assert is_intact(output)


def test_prune_removes_superseded_shards_of_every_key(tmp_path):
    directories = [f"batches/{NEW_KEY}", f"batches/{NEW_KEY}/31", f"sigma/{OLD_KEY}"]
    current_shard = f"1of2-{NEW_KEY}"
    kept_names = {
        f"{directory}/{stem}.counts.npz"
        for directory in directories
        for stem in (current_shard, "0-12")  # the second is a range of replicates
    }
    superseded_names = {
        f"{directory}/{shard}.counts.npz"
        for directory in directories
        for shard in (f"1of2-{OLD_KEY}", f"1of4-{NEW_KEY}")
    }

    assert prune_and_list(tmp_path, kept_names | superseded_names, [current_shard]) == kept_names
    assert not list(tmp_path.rglob(".1of4-*"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f".work/batches/{NEW_KEY}/counts.npz", True),
        (f"/my study/results/.work/batches/{NEW_KEY}/a/counts.npz", True),
        (f"my.work/batches/{NEW_KEY}/counts.npz", False),
        ("results/.work/run/snapshot.json", False),
    ],
)
def test_is_cache_path(path, expected):
    assert is_cache_path(path) == expected
