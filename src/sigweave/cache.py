"""Location of the cache for compiled kernels and downloads."""

import os
from pathlib import Path

import platformdirs

FALLBACK_CACHE_NAME = ".sigweave-cache"


def _is_writable(directory: Path) -> bool:
    """Return whether `directory` is writable or, if it does not exist, can be created."""
    nearest_existing = next(path for path in [directory, *directory.parents] if path.exists())
    return os.access(nearest_existing, os.W_OK)


def get_cache_directory() -> Path:
    """Return the user's cache directory, or `./.sigweave-cache` if that is read-only."""
    user_cache = platformdirs.user_cache_path()
    return user_cache if _is_writable(user_cache) else Path(FALLBACK_CACHE_NAME).absolute()
