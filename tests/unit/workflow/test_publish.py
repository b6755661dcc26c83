"""Publishing replaces only sigweave's unedited files, and can be interrupted at any point."""

import errno
import shutil
from itertools import count
from unittest.mock import Mock

import pytest
from support.results import read_published_files

import sigweave as sw
from sigweave.workflow import publish


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def publish_texts(tmp_path_factory, output_directory):
    """A function that publishes texts by file name. `key` is the current key of all stages."""

    def publish_stage(stage_name, key, **texts):
        source_directory = tmp_path_factory.mktemp("outputs")
        for name, text in texts.items():
            (source_directory / name).write_text(text)
        publish.publish_stage(
            output_directory,
            stage_name,
            destinations={str(source_directory): stage_name},
            manifest={"key": key},
            provenance={"format": 2, "directory": "", "config": {}, "versions": {}, "sha256": {}},
            stage_keys={"catalogs": key, "sigma": key},
            entry_keys={},
            shard_names=[],
        )

    return publish_stage


def read_published_texts(output_directory):
    files = read_published_files(output_directory)
    return {name: content.decode() for name, content in files.items()}


def read_files_and_manifests(output_directory):
    paths = filter(lambda path: path.is_file(), output_directory.rglob("*"))
    return {path: path.read_bytes() for path in paths if ".work" not in path.parts}


def test_only_unedited_files_are_removed_and_each_change_is_printed(
    publish_texts, output_directory, capsys
):
    publish_texts("catalogs", "key1", a="1", b="1", c="1", d="1")
    publish_texts("sigma", "key1", e="1", f="1")
    user_texts = dict.fromkeys(["catalogs/c", "sigma/f", "sigma/notes"], "user content")
    for name, text in user_texts.items():
        (output_directory / name).write_text(text)

    publish_texts("catalogs", "key2", a="2", c="1", d="1")

    expected_texts = user_texts | {"catalogs/a": "2", "catalogs/d": "1"}
    assert read_published_texts(output_directory) == expected_texts
    assert capsys.readouterr().out.replace(f"{output_directory}/", "").splitlines() == [
        "Replaced in catalogs: a",
        "Removed as outdated from catalogs: b",
        "Removed as outdated from sigma: e",
        "Left as you changed them in catalogs: c",
        "Left as you changed them in sigma: f",
    ]
    with pytest.warns(match="catalogs/c was changed"):
        assert sw.load(output_directory)["catalogs/c"] == "user content"


@pytest.mark.parametrize(
    "name", ["catalogs/a", "catalogs/new", "catalogs/manifest.json", "provenance.json"]
)
def test_conflicting_user_file_prevents_all_changes(publish_texts, output_directory, name):
    publish_texts("catalogs", "key1", a="1", b="1")
    path = output_directory / name
    path.write_text(path.read_text().replace("1", "7") if path.exists() else "user content")
    expected_files = read_files_and_manifests(output_directory)

    with pytest.raises(sw.InputError, match=f"{name}.* Move them"):
        publish_texts("catalogs", "key2", a="2", new="2")

    assert read_files_and_manifests(output_directory) == expected_files


def test_full_disk_prevents_all_changes(publish_texts, output_directory, monkeypatch):
    publish_texts("catalogs", "key1", a="1", b="1")
    expected_files = read_files_and_manifests(output_directory)
    monkeypatch.setattr(shutil, "copyfile", Mock(side_effect=OSError(errno.ENOSPC, "disk full")))

    with pytest.raises(OSError, match="disk full"):
        publish_texts("catalogs", "key2", a="2")

    assert read_files_and_manifests(output_directory) == expected_files


def test_symlink_that_replaces_result_is_kept(publish_texts, output_directory, tmp_path):
    publish_texts("catalogs", "key1", a="1", b="1")
    result_path = output_directory / "catalogs/a"
    result_path.symlink_to(result_path.rename(tmp_path / "moved"))

    publish_texts("catalogs", "key2", b="2")

    assert result_path.is_symlink()


def test_interrupted_publishing_resumes_with_different_key(
    publish_texts, output_directory, monkeypatch
):
    def interrupt_at_zero(function, countdown):
        def call_or_interrupt(*arguments):
            if next(countdown) == 0:
                raise KeyboardInterrupt
            function(*arguments)

        return call_or_interrupt

    for change_count in count():
        publish_texts("catalogs", "key1", constant="0", a="1", b="1")
        publish_texts("sigma", "key1", c="1")
        countdown = count(change_count, -1)
        with monkeypatch.context() as patch:
            for name in ("_move_file", "_remove_file"):
                patch.setattr(publish, name, interrupt_at_zero(getattr(publish, name), countdown))
            try:
                publish_texts("catalogs", "key2", constant="0", a="2", d="2")
                break
            except KeyboardInterrupt:
                assert (output_directory / "provenance.json").exists() == (change_count == 0)

        publish_texts("catalogs", "key3", constant="0", d="3")

        expected_texts = {"catalogs/constant": "0", "catalogs/d": "3"}
        assert read_published_texts(output_directory) == expected_texts
    assert change_count > 7
