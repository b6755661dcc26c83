"""The metadata of a results directory: a manifest per stage, and provenance.json for the run.

Each file stores a digest of its other content under the key `seal`. A matching digest shows that
sigweave wrote the file and that it has not been edited.
"""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from sigweave import __version__
from sigweave.digests import compute_digest, compute_source_digest
from sigweave.errors import InputError
from sigweave.io.compression import FilePath, open_text

JsonObject = dict[str, Any]

FORMAT_VERSION = 2
PROVENANCE_FILE_NAME = "provenance.json"
_REQUIRED_PROVENANCE_KEYS = {"directory", "config", "versions", "sha256"}
_PACKAGE_PATTERNS = ("**/*.py", "report/page/*", "*/parameters/*")
_WORKFLOW_PATTERNS = ("Snakefile", "rules/*.smk", "scripts/*.py")
_RECORDED_LIBRARIES = ("matplotlib", "numba", "numpy", "pandas", "pyarrow", "scipy", "snakemake")


def compute_checksum(path: FilePath) -> str:
    """Return the file's SHA-256 in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def get_versions(workflow_directory: Path) -> dict[str, str]:
    """Return the versions of all code that affects results, and a digest of sigweave's source."""
    package_digest = compute_source_digest(*_PACKAGE_PATTERNS)
    workflow_digest = compute_source_digest(*_WORKFLOW_PATTERNS, directory=workflow_directory)
    return {
        "sigweave": __version__,
        "source": compute_digest(package_digest, workflow_digest),
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in _RECORDED_LIBRARIES},
    }


def get_manifest_path(stage: str) -> str:
    """Return the path of the manifest of `stage`, relative to the output directory."""
    directory_name = {"report": "figures", "annotate": "annotated"}.get(stage, stage)
    return f"{directory_name}/manifest.json"


def serialize_with_checksum(record: Mapping[str, Any]) -> bytes:
    """Return `record` as UTF-8 JSON, with its digest added under `seal`."""
    content = {**record, "seal": _compute_record_digest(record)}
    return json.dumps(content, indent=2, ensure_ascii=False).encode()


def read_verified_json(path: Path) -> JsonObject | None:
    """Return the record without its `seal`, or None if it is unreadable or has been edited."""
    try:
        record = json.loads(path.read_bytes())
        expected_digest = record.pop("seal")
        return record if _compute_record_digest(record) == expected_digest else None
    except OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return None


def read_manifests(output_directory: Path, stages: Iterable[str]) -> dict[str, JsonObject]:
    """Return the valid manifests of `stages`, by stage."""
    return {
        stage: manifest
        for stage in stages
        if (manifest := read_verified_json(output_directory / get_manifest_path(stage)))
    }


def read_provenance(path: Path) -> JsonObject:
    """Read a provenance.json of any format up to `FORMAT_VERSION`."""
    try:
        with open_text(path) as file:
            record = {"format": 1} | json.load(file)  # format 1 has no key `format`
    except json.JSONDecodeError, TypeError:
        record = {}
    if not record.keys() >= _REQUIRED_PROVENANCE_KEYS:
        raise InputError("is not a provenance.json written by sigweave.", path)
    if record["format"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"was written by a later release, in format {record['format']}. Upgrade sigweave.", path
        )
    return record


def _compute_record_digest(record: Mapping[str, Any]) -> str:
    return compute_digest(json.dumps(record, sort_keys=True))
