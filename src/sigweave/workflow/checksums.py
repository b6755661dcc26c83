"""SHA-256 checksums of files, cached by file status so that an unchanged file is read once."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sigweave.cache import get_cache_directory
from sigweave.digests import compute_digest
from sigweave.results.provenance import (
    compute_checksum,
    read_verified_json,
    serialize_with_checksum,
)

_TIMESTAMP_RESOLUTION_SECONDS = 2  # a file can change twice within this and keep its timestamps
_MIN_SHARED_BYTES = 100_000_000  # larger files, such as genomes, are cached for all studies


class FileState(NamedTuple):
    """A checksum, and the `get_status` for which it holds. An empty `status` matches no file."""

    status: list[int]
    checksum: str


def get_status(path: str | Path) -> list[int]:
    """Return the size in bytes, and the modification and change times in nanoseconds."""
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class ChecksumCache:
    """The checksums of a study's inputs, cached outputs and results, stored at `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._states = {
            name: FileState(*state) for name, state in (read_verified_json(path) or {}).items()
        }

    def find_uncached(self, paths: Iterable[str]) -> list[str]:
        """Return the `paths` that `get_state` would have to read."""
        return [path for path in paths if not self._look_up(path, get_status(path))]

    def get_state(self, path: str) -> FileState:
        """Return the file's current checksum, computing it unless it is cached."""
        status = get_status(path)
        if not (state := self._look_up(path, status)):
            is_settled = abs(time.time() - status[-1] / 1e9) > _TIMESTAMP_RESOLUTION_SECONDS
            state = FileState(status if is_settled else [], compute_checksum(path))
            if is_settled and status[0] > _MIN_SHARED_BYTES:
                with suppress(OSError):
                    _write_json(_get_shared_path(path, status), {"checksum": state.checksum})
        self._states[path] = state
        return state

    def save(self) -> None:
        """Store the states of the files that still exist."""
        _write_json(
            self.path, {name: state for name, state in self._states.items() if Path(name).exists()}
        )

    def _look_up(self, path: str, status: list[int]) -> FileState | None:
        if path in self._states and self._states[path].status == status:
            return self._states[path]
        shared = (
            read_verified_json(_get_shared_path(path, status))
            if status[0] > _MIN_SHARED_BYTES
            else None
        )
        return FileState(status, shared["checksum"]) if shared else None


def compute_checksums(paths: list[str], cache_path: str) -> list[str]:
    """Add the checksums of `paths` to the `ChecksumCache` at `cache_path`, and return them."""
    time.sleep(_TIMESTAMP_RESOLUTION_SECONDS)  # a file that was just written is not cached
    cache = ChecksumCache(Path(cache_path))
    checksums = [cache.get_state(path).checksum for path in paths]
    cache.save()
    return checksums


def _get_shared_path(path: str, status: list[int]) -> Path:
    return (
        get_cache_directory() / "sigweave/checksums" / compute_digest(Path(path).resolve(), status)
    )


def _write_json(path: Path, content: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{os.getpid()}")
    temporary_path.write_bytes(serialize_with_checksum(content))
    temporary_path.replace(path)
