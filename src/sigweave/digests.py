"""Hashes that are reproducible across machines, and the source directories that are hashed."""

import hashlib
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent
# The directory of the Snakefile: inside the package of a wheel, or else the checkout's root.
_BUNDLED_DIRECTORY = PACKAGE_DIRECTORY / "bundled"
WORKFLOW_DIRECTORY = (
    _BUNDLED_DIRECTORY if _BUNDLED_DIRECTORY.is_dir() else PACKAGE_DIRECTORY.parents[1]
)


def compute_digest(*parts: object) -> str:
    """Return the first 16 hex digits of the SHA-256 of `parts`, each converted with `str`."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def compute_source_digest(*patterns: str, directory: Path = PACKAGE_DIRECTORY) -> str:
    """Return a digest of the contents of the files in `directory` that match the `patterns`."""
    paths = sorted({path for pattern in patterns for path in directory.glob(pattern)})
    return compute_digest(*(path.read_bytes() for path in paths if path.is_file()))
