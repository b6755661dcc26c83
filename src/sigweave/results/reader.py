"""Read a results directory written by this or any earlier release."""

import json
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sigweave.errors import InputError, format_names
from sigweave.io.compression import FilePath
from sigweave.io.result_tables import read_table
from sigweave.results import format1
from sigweave.results.provenance import (
    PROVENANCE_FILE_NAME,
    JsonObject,
    compute_checksum,
    read_provenance,
)

_INDEX_COLUMNS = ("MutationType", "Samples")  # as a table's first column, these become its index


class ResultsReader:
    """The files of a finished run, read on demand.

    `results["sigma/samples.tsv"]` reads any of `files`, and `name in results` tests for one.

    Attributes
    ----------
    files : Mapping[str, Path]
        The location of each result file, by its path relative to the output directory.
    config : dict
        The run's config, with all defaults filled in.
    provenance : dict
        The content of provenance.json.
    catalogs, signatures, exposures : dict[str, DataFrame]
        The counts, de novo signatures and refitted exposures, by alphabet.
    """

    def __init__(self, files: Mapping[str, Path], provenance: JsonObject) -> None:
        self.files = files
        self.provenance = provenance
        self.config: dict[str, Any] = provenance["config"]

    def __repr__(self) -> str:
        top_level_names = dict.fromkeys(name.split("/")[0] for name in self.files)
        return f"Results with {format_names(top_level_names, max_count=10)}"

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def __getitem__(self, name: str) -> Any:
        """Read file `name`: TSV as a DataFrame, JSON as a dict, PDF as bytes, others as str."""
        path = self._get_verified_path(name)
        if name.endswith((".tsv", ".tsv.gz")):
            table = read_table(path)
            first_column = table.columns[0]
            return table.set_index(first_column) if first_column in _INDEX_COLUMNS else table
        if name.endswith(".pdf"):
            return path.read_bytes()
        text = path.read_text("utf-8")
        return json.loads(text) if name.endswith(".json") else text

    @cached_property
    def catalogs(self) -> dict[str, pd.DataFrame]:
        """Counts, (channels, samples), by alphabet."""
        return self._read_matching_tables(r"catalogs/([A-Z]\w*|custom)\.tsv")

    @cached_property
    def signatures(self) -> dict[str, pd.DataFrame]:
        """De novo signatures, (channels, signatures), by alphabet or `<alphabet>/groups/<name>`."""
        return self._read_matching_tables(r"signatures/(.+)/signatures\.tsv")

    @cached_property
    def exposures(self) -> dict[str, pd.DataFrame]:
        """Refitted exposures, (samples, known signatures), by alphabet."""
        return self._read_matching_tables(r"exposures/(.+)/exposures\.tsv")

    def _get_verified_path(self, name: str) -> Path:
        """Return the path of the file `name`. Warn if its checksum differs from its manifest's."""
        if name not in self.files:
            raise InputError(f"These results have no {name}. Their `files` lists the valid names.")
        path = self.files[name]
        for manifest in self.provenance.get("stages", {}).values():
            expected_checksum = manifest["files"].get(name)
            if expected_checksum and compute_checksum(path) != expected_checksum:
                warnings.warn(f"{name} was changed after sigweave wrote it.", stacklevel=3)
        return path

    def _read_matching_tables(self, pattern: str) -> dict[str, pd.DataFrame]:
        """Read the tables whose name matches `pattern`, keyed by its first group."""
        return {
            match[1]: self[name] for name in self.files if (match := re.fullmatch(pattern, name))
        }


def load(folder: FilePath) -> ResultsReader:
    """Open the results of a finished run, of this or any earlier release, for reading.

    Parameters
    ----------
    folder : str or path-like
        The run's output directory (config key `output`).

    Returns
    -------
    ResultsReader
        Its `catalogs`, `signatures` and `exposures` map alphabets to the counts, the de novo
        signatures and the refitted exposures. `config` and `provenance` describe the run. Index it
        with any name in `files`, such as `"sigma/samples.tsv"`, to read that file: a table as a
        DataFrame, JSON as a dict, a PDF as bytes, and SVG, HTML or text as str. This warns if the
        file was edited after the run.

    Raises
    ------
    InputError
        If `folder` has no valid provenance.json, or was written by a later release.
    """
    output_directory = Path(folder).expanduser().absolute()
    provenance_path = output_directory / PROVENANCE_FILE_NAME
    if not provenance_path.is_file():
        raise InputError(
            f"has no {PROVENANCE_FILE_NAME}. Give the `output` directory of a run. If the run was"
            " interrupted, rerun it.",
            output_directory,
        )
    provenance = read_provenance(provenance_path)
    if provenance["format"] == 1:
        # Skip hidden files: Snakemake's timestamps are not results.
        names = [name for name in format1.list_result_files(output_directory) if "/." not in name]
    else:
        names = [name for manifest in provenance["stages"].values() for name in manifest["files"]]
        names.append(PROVENANCE_FILE_NAME)
    files = {name: output_directory / name for name in names if (output_directory / name).exists()}
    return ResultsReader(files, provenance)
