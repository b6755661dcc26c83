"""Readers for the results directory of a test run."""

from sigweave.io.result_tables import read_table

PROVENANCE_FILE_NAMES = ("manifest.json", "provenance.json")


def read_indexed_table(path):
    return read_table(path, index=True)


def read_table_bytes(results_directory):
    """Return the content of every published table, by relative path."""
    paths = (path for path in results_directory.rglob("*.tsv*") if ".work" not in path.parts)
    return {str(path.relative_to(results_directory)): path.read_bytes() for path in paths}


def read_published_files(results_directory):
    """Return the content of every file except the cache, logs and provenance, by relative path."""
    paths = (path for path in results_directory.rglob("*") if path.is_file())
    relative_paths = (path.relative_to(results_directory) for path in paths)
    return {
        str(path): (results_directory / path).read_bytes()
        for path in relative_paths
        if path.parts[0] not in (".work", "logs") and path.name not in PROVENANCE_FILE_NAMES
    }
