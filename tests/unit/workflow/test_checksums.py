"""The checksum cache reads an unchanged file once, and never returns a stale checksum."""

import hashlib
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cache_files import DAMAGE_FUNCTIONS, overwrite_bytes

from sigweave.workflow import checksums
from sigweave.workflow.checksums import ChecksumCache, compute_checksums, get_status


def compute_expected_checksum(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.fixture
def input_path(tmp_path):
    path = tmp_path / "input.vcf"
    path.write_text("the content of an input file")
    return str(path)


@pytest.fixture
def checksum_spy(monkeypatch):
    """A spy on `compute_checksum`. The clock is a minute ahead, so new files can be cached."""
    clock = SimpleNamespace(time=lambda: time.time() + 60, sleep=lambda seconds: None)
    monkeypatch.setattr(checksums, "time", clock)
    monkeypatch.setattr(
        checksums, "compute_checksum", spy := Mock(wraps=checksums.compute_checksum)
    )
    return spy


def test_unchanged_file_is_read_once(tmp_path, input_path, checksum_spy):
    cache_path = tmp_path / "new/checksums.json"
    assert ChecksumCache(cache_path).find_uncached([input_path]) == [input_path]

    (checksum,) = compute_checksums([input_path], str(cache_path))

    cache = ChecksumCache(cache_path)
    assert cache.find_uncached([input_path]) == []
    assert cache.get_state(input_path).checksum == checksum == compute_expected_checksum(input_path)
    assert checksum_spy.call_count == 1


def test_edit_that_keeps_size_and_modification_time_is_detected(tmp_path, input_path, checksum_spy):
    cache = ChecksumCache(tmp_path / "checksums.json")
    old_state = cache.get_state(input_path)
    time.sleep(0.02)  # longer than a tick of the kernel's clock

    overwrite_bytes(Path(input_path))

    assert get_status(input_path)[:2] == old_state.status[:2]
    assert cache.get_state(input_path).checksum == compute_expected_checksum(input_path)


@given(st.lists(st.binary(min_size=2, max_size=2), min_size=2, max_size=5))
def test_rewrites_within_timestamp_resolution_are_detected(tmp_path, monkeypatch, contents):
    path = tmp_path / "input.vcf"
    constant_status = [2, time.time_ns(), time.time_ns()]
    monkeypatch.setattr(checksums, "get_status", lambda path: constant_status)

    for content in contents:
        path.write_bytes(content)
        cache = ChecksumCache(tmp_path / "checksums.json")
        assert cache.get_state(str(path)).checksum == compute_expected_checksum(path)
        cache.save()


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
def test_damaged_cache_is_ignored(tmp_path, input_path, checksum_spy, damage):
    cache_path = tmp_path / "checksums.json"
    compute_checksums([input_path], str(cache_path))

    damage(cache_path)

    assert ChecksumCache(cache_path).find_uncached([input_path]) == [input_path]


def test_save_drops_deleted_files(tmp_path, input_path):
    cache = ChecksumCache(tmp_path / "checksums.json")
    cache.get_state(input_path)
    Path(input_path).unlink()

    cache.save()

    assert "input.vcf" not in cache.path.read_text()


def test_large_file_is_read_once_for_all_studies(tmp_path, input_path, checksum_spy, monkeypatch):
    monkeypatch.setattr(checksums, "_MIN_SHARED_BYTES", 1)
    monkeypatch.setattr(checksums, "get_cache_directory", lambda: tmp_path / "user_cache")
    (tmp_path / "link").symlink_to(input_path)

    first_state = ChecksumCache(tmp_path / "first.json").get_state(input_path)
    second_state = ChecksumCache(tmp_path / "second.json").get_state(str(tmp_path / "link"))

    assert first_state == second_state
    assert checksum_spy.call_count == 1
