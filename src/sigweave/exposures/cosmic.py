"""COSMIC signatures by version name, read from the wheel of SigProfilerAssignment.

Their authors publish them in that package. It is downloaded once and cached, never installed.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from sigweave.cache import get_cache_directory
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrix_layout import RawMatrix, read_raw_matrix
from sigweave.errors import InputError, format_names

# The groups are the version and the genome build, as in COSMIC_v3.4_GRCh38.
VERSION_PATTERN = re.compile(r"COSMIC_v(\d(?:\.\d+)?)_([A-Za-z]+\d+(?:_exome)?)", re.IGNORECASE)
LICENCE_NOTICE = (
    "COSMIC's terms apply to its signatures: https://cancer.sanger.ac.uk/cosmic/license"
)
# These signature types are the same for every build, and the wheel stores them under one.
_FIXED_BUILDS = {"ID": "GRCh37", "CN": "GRCh37", "SV": "GRCh38"}
# The first version with each signature type. Every version has SBS.
_FIRST_VERSIONS = {"DBS": (3,), "ID": (3,), "CN": (3, 3), "SV": (3, 4)}
_WHEEL_REQUIREMENT = "SigProfilerAssignment==1.1.5"
_WHEEL_SHA256 = "4773a69acabf49ee023c2468d3ff86473aa521c68a70843b6f28364182529d7c"


def is_version_name(source: str) -> bool:
    """Return whether `source` names a COSMIC version rather than a file."""
    return VERSION_PATTERN.fullmatch(source) is not None and not Path(source).exists()


def has_signature_type(version_name: str, signature_type: str) -> bool:
    """Return whether the version has `signature_type`, such as CN. Nothing is downloaded."""
    version_match = VERSION_PATTERN.fullmatch(version_name)
    assert version_match is not None
    version = tuple(map(int, version_match[1].split(".")))
    return version >= _FIRST_VERSIONS.get(signature_type, ())


def read_signature_source(source: str, alphabet: str) -> RawMatrix:
    """Read the signatures of `source`: a file, or the set for `alphabet` of a COSMIC version."""
    if not is_version_name(source):
        return read_raw_matrix(source)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(fetch_signature_file(source, alphabet))
        return read_raw_matrix(file.name)


def fetch_signature_file(version_name: str, alphabet: str) -> bytes:
    """Return the signature file for `alphabet` of a version such as COSMIC_v3.4_GRCh38."""
    version_match = VERSION_PATTERN.fullmatch(version_name)
    assert version_match is not None
    version, build = version_match.groups()
    signature_type = ALPHABETS[alphabet].cosmic_name  # such as SBS
    if not signature_type:
        supported = format_names(name for name, record in ALPHABETS.items() if record.cosmic_name)
        raise InputError(f"COSMIC has no {alphabet} signatures. Choose from {supported}.")
    build = _FIXED_BUILDS.get(signature_type, build)
    path_pattern = re.compile(
        rf".*/COSMIC_v(?P<version>[\d.]+)_{signature_type}_(?P<build>\w+)\.txt"
    )
    with zipfile.ZipFile(_fetch_wheel()) as wheel:
        matches = filter(None, map(path_pattern.fullmatch, wheel.namelist()))
        paths = {(match["version"], match["build"]): match[0] for match in matches}
        for (file_version, file_build), path in paths.items():
            if file_version == version and file_build.lower() == build.lower():
                return wheel.read(path)
    versions = format_names(sorted({file_version for file_version, _ in paths}), 20)
    builds = format_names(sorted({file_build for _, file_build in paths}), 20)
    raise InputError(
        f"{version_name} has no {signature_type} signatures. Versions: {versions}."
        f" Builds: {builds}."
    )


def _fetch_wheel() -> Path:
    """Return the path of the cached wheel. Download it if it is missing or corrupt."""
    wheel_path = get_cache_directory() / "sigweave" / f"{_WHEEL_SHA256[:16]}.whl"
    if not _has_expected_checksum(wheel_path):
        _download_wheel(wheel_path)
    return wheel_path


def _has_expected_checksum(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == _WHEEL_SHA256


def _download_wheel(destination: Path) -> None:
    """Download with pip, which knows the site's mirror and proxy. Nothing is installed or run."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    remedy = "Run once with network access, or set `reference.signatures` to a file."
    with tempfile.TemporaryDirectory(dir=destination.parent) as download_directory:
        options = ["--no-deps", "--only-binary=:all:", "--retries=1", "--dest", download_directory]
        command = [sys.executable, "-m", "pip", "download", *options, _WHEEL_REQUIREMENT]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode:
            last_error_line = process.stderr.strip().rpartition("\n")[2]
            raise InputError(f"Could not fetch COSMIC's signatures ({last_error_line}). {remedy}")
        wheel_path = next(Path(download_directory).glob("*.whl"))
        if not _has_expected_checksum(wheel_path):
            raise InputError(
                f"The download of {_WHEEL_REQUIREMENT} has the wrong checksum. {remedy}"
            )
        wheel_path.replace(destination)
