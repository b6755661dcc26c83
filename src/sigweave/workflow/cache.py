"""The cache of job outputs: `.work/<entry name>/<key>/`.

The key is a digest of everything that an entry's content depends on, so an output that exists is
current. Beside each output, a hidden record holds the size and checksum of its files.
"""

import json
import re
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sigweave.digests import compute_digest
from sigweave.results.provenance import compute_checksum
lazy from sigweave.workflow.stage import Stage

CACHE_DIRECTORY_NAME = ".work"
_KEY = "[0-9a-f]{16}"
_ROOT_ENTRY = "catalogs"  # its key changes whenever a sample is added or removed


@dataclass(frozen=True, eq=False)
class CacheEntry:
    """A directory of job outputs. `entry / "name"` is the path of one of them."""

    stage: Stage
    name: str
    dependencies: list[CacheEntry]
    input_paths: list[str]  # the user's files that its jobs read
    sheet_values: object  # the part of the sample sheet that its jobs use
    settings: Mapping[str, Any]

    @cached_property
    def key(self) -> str:
        snapshot = self.stage.plan.snapshot
        return compute_digest(
            snapshot.versions,
            self.name,
            [dependency.key for dependency in self.dependencies],
            [snapshot.input_states[path].checksum for path in self.input_paths],
            self.sheet_values,
            self.settings,
        )

    @cached_property
    def transitive_dependencies(self) -> list[CacheEntry]:
        """All entries that this one depends on, in dependency order, and then itself."""
        entries = (
            entry
            for dependency in self.dependencies
            for entry in dependency.transitive_dependencies
        )
        return [*dict.fromkeys(entries), self]

    def __truediv__(self, name: str) -> str:
        return str(self.stage.study.cache_directory / self.name / self.key / name)


def is_cache_path(path: str) -> bool:
    """Return whether `path` is inside a cache entry."""
    return re.search(rf"(^|/){re.escape(CACHE_DIRECTORY_NAME)}/\w+/{_KEY}/", path) is not None


def list_files(output: Path) -> list[Path]:
    """Return `output` if it is a file, or else the files below it that are not hidden."""
    return [path for path in sorted([output, *output.rglob("[!.]*")]) if path.is_file()]


def map_result_files(destinations: Mapping[str, str]) -> dict[str, Path]:
    """Map result names to cached files, given each output's destination among the results."""
    return {
        Path(destination, path.relative_to(output)).as_posix(): path
        for output, destination in destinations.items()
        for path in list_files(Path(output))
    }


def commit_output(temporary_path: Path, output: Path) -> None:
    """Record the checksums of `temporary_path`, and rename it to `output`."""
    if is_intact(output):  # a submission that timed out can start a job twice
        return
    _get_record_path(output).write_text(
        json.dumps(_describe_files(temporary_path, compute_checksum))
    )
    if temporary_path.is_dir():
        remove_paths(output)
    temporary_path.replace(output)


def is_intact(output: Path, get_checksum: Callable[[str], str] | None = compute_checksum) -> bool:
    """Return whether `output` matches its record. Without `get_checksum`, compare sizes only."""
    try:
        expected = json.loads(_get_record_path(output).read_bytes())
        actual = _describe_files(output, get_checksum)
        return output.exists() and all(expected[name] == actual[name] for name in actual)
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        return False


def list_cached_files(cache_directory: Path) -> list[Path]:
    """Return the files of all outputs in the cache."""
    return [
        path
        for directory in _list_entry_directories(cache_directory)
        for path in list_files(directory)
    ]


def remove_damaged_outputs(cache_directory: Path, get_checksum: Callable[[str], str]) -> None:
    """Remove everything in the cache's entries but intact outputs, so that Snakemake redoes it."""

    def clean(directory: Path) -> None:
        for path in [*directory.iterdir()]:
            if path.is_dir(follow_symlinks=False) and not _get_record_path(path).exists():
                clean(path)
            elif not (path.name.endswith(".sha256") or is_intact(path, get_checksum)):
                remove_paths(path)
        with suppress(OSError):  # an empty directory could pass for an output
            directory.rmdir()

    for entry_directory in _list_entry_directories(cache_directory):
        clean(entry_directory)


def prune_cache(
    cache_directory: Path, keys: Mapping[str, str], shard_names: Collection[str]
) -> None:
    """Remove the outputs that the current run supersedes.

    `keys` holds the current key of each entry. An older key is kept until the current one has
    been computed, so that undoing a change of settings is cheap. If the catalogs have changed, all
    older keys are removed, since they can hold the mutations of removed samples. Under any key,
    outputs named `<shard>-<digest>` are kept only if they are among `shard_names`.
    """
    directories = _list_entry_directories(cache_directory)
    outdated = [path for path in directories if path.name != keys.get(path.parent.name)]
    has_new_root = any(path.parent.name == _ROOT_ENTRY for path in outdated)
    # The root is removed last, so that an interrupted pruning is repeated.
    for directory in sorted(outdated, key=lambda path: path.parent.name == _ROOT_ENTRY):
        current_key = keys.get(directory.parent.name)
        if has_new_root or current_key is None or directory.with_name(current_key).exists():
            remove_paths(directory)
    for directory in directories:
        for path in [*directory.rglob("*-*")]:
            shard = re.match(rf"\.?(\w[\w-]*-{_KEY})(\.|$)", path.name)
            # A file within an output directory can have any name, such as that of a user's file.
            if shard and shard[1] not in shard_names and not _is_within_output(path, directory):
                remove_paths(path)


def remove_paths(*paths: Path) -> None:
    """Remove files, links and directory trees. Paths that do not exist are ignored."""
    for path in paths:
        with suppress(FileNotFoundError):
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            else:
                path.unlink()


def _list_entry_directories(cache_directory: Path) -> list[Path]:
    paths = (path for path in cache_directory.glob("*/*") if re.fullmatch(_KEY, path.name))
    return [
        path
        for path in paths
        if path.is_dir(follow_symlinks=False) and not path.parent.is_symlink()
    ]


def _is_within_output(path: Path, entry_directory: Path) -> bool:
    parents = path.relative_to(entry_directory).parents[:-1]
    return any(_get_record_path(entry_directory / parent).exists() for parent in parents)


def _get_record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.sha256")


def _describe_files(output: Path, get_checksum: Callable[[str], str] | None) -> dict[str, Any]:
    paths = {str(path.relative_to(output)): path for path in list_files(output)}
    description: dict[str, Any] = {
        "bytes": {name: path.stat().st_size for name, path in paths.items()}
    }
    if get_checksum:
        description["sha256"] = {name: get_checksum(str(path)) for name, path in paths.items()}
    return description
