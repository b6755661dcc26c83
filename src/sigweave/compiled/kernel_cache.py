"""The disk cache of compiled kernels: its location, and its recovery from damaged files.

Loading an entry unpickles it and runs its machine code, so only the user may have written it.
"""

import grp
import hashlib
import os
import pickle
import pwd
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, override

from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    UserProvidedCacheLocator,
)

from sigweave.cache import FALLBACK_CACHE_NAME, get_cache_directory


def create_private_directory(name: str) -> Path | None:
    """Create the directory `name` in the first cache root where no other user can modify it."""
    for root in _iter_cache_roots():
        with suppress(OSError):
            directory = root / name
            for parent in reversed(directory.parents):
                parent.mkdir(mode=0o700, exist_ok=True)
                if _is_modifiable_by_others(parent):
                    break
            else:
                directory.mkdir(mode=0o700, exist_ok=True)
                if _is_private(directory) and os.access(directory, os.W_OK):
                    return directory
    return None


def _iter_cache_roots() -> Iterator[Path]:
    for root in Path(os.environ.get("NUMBA_CACHE_DIR", "")), get_cache_directory() / "sigweave":
        # A relative path or the fallback cache is in the study, which may come from someone else.
        if root.is_absolute() and FALLBACK_CACHE_NAME not in root.parts:
            yield root.resolve()
    with suppress(FileNotFoundError):  # no writable temporary directory
        temporary_directory = Path(tempfile.gettempdir()).resolve()
        if temporary_directory != Path.cwd():  # the last resort of `gettempdir`
            yield temporary_directory / f"sigweave-kernels-{os.getuid()}"


def _is_private(directory: Path) -> bool:
    """Return whether `directory` is not a symbolic link, and only this user can access it."""
    status = directory.lstat()
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _is_modifiable_by_others(directory: Path) -> bool:
    """Return whether a user other than root can replace this user's entries in `directory`."""
    status = directory.lstat()
    # In a user namespace, root's directories have the overflow UID, as `/` does.
    if status.st_uid not in {0, os.getuid(), Path("/").stat().st_uid}:
        return True
    if status.st_mode & stat.S_ISVTX:
        return False
    is_group_writable = status.st_mode & stat.S_IWGRP and not _is_user_private_group(status.st_gid)
    return bool(is_group_writable or status.st_mode & stat.S_IWOTH)


def _is_user_private_group(group_id: int) -> bool:
    """Return whether the group is named after this user and has no other members."""
    with suppress(KeyError):
        group = grp.getgrgid(group_id)
        return {group.gr_name, *group.gr_mem} == {pwd.getpwuid(os.getuid()).pw_name}
    return False


class _PackageNameLocator(UserProvidedCacheLocator):
    """Omits the source's path from an entry's, so that installations of one source share it."""

    @classmethod
    @override
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return Path(py_file).parent.name


class _KernelCacheImpl(CompileResultCacheImpl):
    _locator_classes = [_PackageNameLocator, *CompileResultCacheImpl._locator_classes[1:]]  # noqa: RUF012


class KernelCache(FunctionCache):
    """numba's cache, except that a damaged entry is a miss, which numba compiles and overwrites."""

    _impl_class = _KernelCacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _VerifiedCacheFile(
            self.cache_path, self._impl.filename_base, source_stamp
        )


class _VerifiedCacheFile(IndexDataCacheFile):
    """A kernel's index (.nbi) and data files (.nbc), each of those with its key and checksum."""

    @override
    def save(self, key: Any, data: Any) -> None:
        payload = self._dump(data)
        super().save(key, (key, hashlib.sha256(payload).digest(), payload))

    @override
    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise any exception
            stored_key, checksum, payload = super().load(key) or (None, b"", b"")
            # A rebuilt index reuses file names, so a file can still hold another signature's code.
            if stored_key == key and hashlib.sha256(payload).digest() == checksum:
                return pickle.loads(payload)
        return None

    @override
    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}
