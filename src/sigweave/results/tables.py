"""The base classes of the stages' results, and their conversion to files.

A DataFrame attribute has the layout of the output file of the same name, so renaming a field
renames a file. docs/outputs.md describes the columns.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.genome.intervals import Intervals
from sigweave.io.result_tables import write_table

type ResultFile = tuple[str, pd.DataFrame | dict[str, Any]]  # relative path, content

# One row per mutation or cloud. The workflow writes them separately with gzip, or only caches them.
_LARGE_TABLE_NAMES = ("mutations", "duplicates", "clouds")
_SIGNATURE_DIGITS = 10  # significant digits in files of signatures
_DEFAULT_DIGITS = 7  # significant digits in all other tables


class StageResult:
    """Base class of the results, whose DataFrame attributes are written as files."""

    def iter_files(self) -> Iterator[ResultFile]:
        """Yield each file's relative path and content, except for `_LARGE_TABLE_NAMES`."""
        for name, value in vars(self).items():
            if isinstance(value, pd.DataFrame) and name not in _LARGE_TABLE_NAMES:
                yield f"{name}.tsv", value

    def __repr__(self) -> str:
        names = (name for name, value in vars(self).items() if value is not None)
        return f"{type(self).__name__} with {', '.join(names)}"


def write_result_files(
    result: StageResult, directory: Path, excluded_names: Collection[str] = ()
) -> None:
    """Write the files of `result` to `directory`, as TSV or JSON."""
    for name, content in result.iter_files():
        if name in excluded_names:
            continue
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            path.write_text(json.dumps(content, indent=2))
        else:
            digits = _SIGNATURE_DIGITS if "signatures" in name else _DEFAULT_DIGITS
            write_table(content, path, digits=digits)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The sample metadata that later stages need in addition to the catalogs.

    Attributes
    ----------
    burden : Series
        The number of counted mutations, by sample.
    patients : Mapping[str, str]
        The patient of each sample for which it is known.
    callable_intervals : Intervals or None
        Where mutations were counted. None without a FASTA.
    spectra : Mapping[str, DataFrame]
        The catalogs that the process models use, (channels, samples), by alphabet.
    scars : DataFrame or None
        The HRD scar counts by sample, if there are copy number segments.
    """

    burden: pd.Series
    patients: Mapping[str, str]
    callable_intervals: Intervals | None = None
    spectra: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    scars: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SignatureSet(StageResult):
    """Signatures and their exposures.

    Attributes
    ----------
    signatures : DataFrame, shape (channels, signatures)
        Each column sums to 1.
    exposures : DataFrame, shape (samples, signatures)
        In mutations.
    """

    signatures: pd.DataFrame
    exposures: pd.DataFrame

    @property
    def alphabet(self) -> str:
        """The name of the signatures' alphabet, such as "SBS96"."""
        return detect_alphabet(self.signatures.index).name
