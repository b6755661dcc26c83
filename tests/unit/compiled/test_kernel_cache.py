"""The location of the kernel cache, and its recovery from damaged files."""

import os
import tempfile

import pytest

from sigweave.compiled.jit import jit
from sigweave.compiled.kernel_cache import create_private_directory


def double_value(value):
    return 2 * value


def count_compilations(value=21):
    """Call a new dispatcher, as a new process would, and return its number of cache misses."""
    kernel = jit(double_value)
    assert kernel(value) == 2 * value
    return kernel.stats.cache_misses.total()


@pytest.fixture
def kernel_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("sigweave.compiled.jit._get_kernel_cache_directory", lambda: tmp_path)
    return tmp_path


def zero_middle(content):
    middle = len(content) // 2
    return content[:middle] + bytes(64) + content[middle + 64 :]


CORRUPTIONS = {
    "empty": lambda _: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": zero_middle,
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_damaged_entry_is_recompiled_and_replaced(kernel_directory, suffix, corruption):
    count_compilations()
    (path,) = kernel_directory.rglob(f"*.{suffix}")
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))

    assert count_compilations() == 1
    assert count_compilations() == 0


def test_data_file_of_another_signature_is_not_loaded(kernel_directory):
    count_compilations(21)
    count_compilations(0.25)
    integer_path, float_path = sorted(kernel_directory.rglob("*.nbc"))
    integer_path.replace(float_path)

    assert count_compilations(0.25) == 1


@pytest.fixture
def cache_roots(tmp_path, monkeypatch):
    """Return a directory with the cache roots `numba`, `user` and `temporary`, and `study`."""
    for name in ("numba", "user", "temporary", "study"):
        (tmp_path / name).mkdir(mode=0o755)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path


def get_selected_root(cache_roots):
    return create_private_directory("key").relative_to(cache_roots).parts[0]


@pytest.mark.parametrize(
    ("mode", "is_group_private", "expected_root"),
    [
        (0o755, False, "numba"),
        (0o1777, False, "numba"),
        (0o775, True, "numba"),
        (0o775, False, "user"),
        (0o757, True, "user"),
    ],
)
def test_root_that_others_can_modify_is_skipped(
    cache_roots, monkeypatch, mode, is_group_private, expected_root
):
    monkeypatch.setattr(
        "sigweave.compiled.kernel_cache._is_user_private_group", lambda _: is_group_private
    )
    (cache_roots / "numba").chmod(mode)

    assert get_selected_root(cache_roots) == expected_root


def test_existing_directory_that_others_can_access_is_skipped(cache_roots):
    create_private_directory("key").chmod(0o777)

    assert get_selected_root(cache_roots) == "user"


def test_symbolic_link_is_skipped(cache_roots):
    (cache_roots / "study").chmod(0o700)
    (cache_roots / "numba/key").symlink_to(cache_roots / "study")

    assert get_selected_root(cache_roots) == "user"


def test_directories_of_another_user_are_skipped(cache_roots, monkeypatch):
    other_user_id = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: other_user_id)

    assert create_private_directory("key") is None


def test_study_directory_is_not_used(cache_roots, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "results/kernels")
    # As `sigweave run` sets it if the home directory is read-only.
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_roots / "study/.sigweave-cache"))

    assert get_selected_root(cache_roots) == "temporary"
    assert not any((cache_roots / "study").iterdir())
