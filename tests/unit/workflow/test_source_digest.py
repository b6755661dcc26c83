"""The digest of sigweave's source, which is part of every cache key."""

from support.checkout import copy_checkout

from sigweave import digests
from sigweave.results.provenance import get_versions


def test_editing_any_type_of_source_file_changes_versions(tmp_path, monkeypatch):
    copy_checkout(tmp_path)
    package_directory = tmp_path / "src/sigweave"
    monkeypatch.setitem(
        digests.compute_source_digest.__kwdefaults__, "directory", package_directory
    )
    paths_by_suffix = {path.suffix: path for path in sorted(package_directory.rglob("*.*"))}
    paths = [path for suffix, path in paths_by_suffix.items() if suffix not in (".pyc", ".typed")]
    paths += [tmp_path / "Snakefile", *tmp_path.glob("rules/*"), tmp_path / "scripts/run_job.py"]

    for path in paths:
        previous_versions = get_versions.__wrapped__(tmp_path)
        path.write_bytes(path.read_bytes() + b"\n")
        assert get_versions.__wrapped__(tmp_path) != previous_versions, path
