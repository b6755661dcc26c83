"""Mutual exclusion between a user's processes on one machine."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from sigweave.digests import compute_digest


@contextmanager
def acquire_file_lock(*key_parts: object) -> Iterator[None]:
    """Hold the exclusive lock that `key_parts` identify. Also usable as a decorator."""
    lock_name = f"sigweave-{compute_digest(os.getuid(), *key_parts)}"
    # Use the local temporary directory: locks on a network file system can hang.
    with FileLock(Path(tempfile.gettempdir(), lock_name)):
        yield
