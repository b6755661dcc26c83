"""Validate and convert the arguments that several public functions share.

A DataFrame is parsed by the same code as a matrix file, so that the same rules apply to both.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from sigweave.catalogs.alphabets import normalise_channel_label
from sigweave.catalogs.matrices import parse_counts, parse_signatures, round_counts
from sigweave.catalogs.matrix_layout import RawMatrix, parse_matrix_layout
from sigweave.config import Config
from sigweave.errors import InputError, format_names
from sigweave.genome.sequence import Genome, pack_fasta
from sigweave.io.compression import FilePath
from sigweave.parallel import use_workers
from sigweave.results.reader import ResultsReader
from sigweave.results.tables import SignatureSet
from sigweave.stages.catalogs import gather_matrices
from sigweave.stages.counting import CatalogResult

# One value for all samples, or a value for each sample name.
type PerSampleValue = str | Mapping[str, str] | pd.Series

DEFAULTS: Config = Config()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, as in workflow jobs.

    The thread count changes the order of summation, which can change the optimum of a search.
    """
    import scipy.linalg  # noqa: F401  # threadpoolctl can only limit libraries that are loaded

    with threadpool_limits(1):
        yield


@contextmanager
def use_threads(threads: int) -> Iterator[None]:
    """Validate `threads`, and run tasks on that many cores, each with one BLAS thread."""
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"`threads` is {threads!r}. Give a whole number from 1.")
    with limit_blas_threads(), use_workers(min(int(threads), os.process_cpu_count() or 1)):
        yield


@contextmanager
def open_genome(fasta: FilePath) -> Iterator[Genome]:
    """Yield the genome of `fasta`, packed into a temporary directory if it is not indexed."""
    with tempfile.TemporaryDirectory(prefix="sigweave-") as temporary_directory:
        yield pack_fasta(Path(fasta).expanduser(), Path(temporary_directory, "genome"))


def parse_count_table(
    catalog: pd.DataFrame | CatalogResult | ResultsReader, alphabet: str | None = None
) -> pd.DataFrame:
    """Return one catalog as integer counts, (channels, samples): of several, `alphabet`."""
    if isinstance(catalog, CatalogResult | ResultsReader):
        counts = catalog.counts if isinstance(catalog, CatalogResult) else catalog.catalogs
        if alphabet not in counts and len(counts) > 1:
            alphabets = format_names(counts, max_count=9)
            raise InputError(f"`catalog` has several alphabets. Select one by name: {alphabets}.")
        catalog = counts.get(alphabet or "", next(iter(counts.values())))
    return round_counts(parse_counts(_convert_to_raw_matrix(catalog, "The catalog")))


def parse_catalogs(catalog: CatalogResult | pd.DataFrame | Sequence[pd.DataFrame]) -> CatalogResult:
    """Return `catalog` as a `CatalogResult`, combining count tables of different alphabets."""
    if isinstance(catalog, CatalogResult):
        return catalog
    tables = catalog if isinstance(catalog, list | tuple) else [catalog]
    return gather_matrices([parse_count_table(table) for table in tables], patients={})


def parse_signature_table(signatures: pd.DataFrame | SignatureSet) -> pd.DataFrame:
    """Return `signatures` as (channels, signatures), with each column normalised to sum to 1."""
    table = signatures.signatures if isinstance(signatures, SignatureSet) else signatures
    return parse_signatures(_convert_to_raw_matrix(table, "The signatures"))


def parse_per_sample_value(
    key: str, argument: PerSampleValue | None, samples: pd.Index
) -> tuple[str, dict[str, str]]:
    """Validate `argument` as the config key `key`. Return the default and the values by sample."""

    def normalise_value(raw_value: object) -> str:
        return getattr(Config.from_mapping({key: raw_value}), key)

    if not isinstance(argument, Mapping | pd.Series):
        return normalise_value(argument), {}
    raw_values = pd.Series(argument).dropna().rename(index=str)
    if not raw_values.index.isin(samples).any():
        raise InputError(f"`{key}` names none of the catalog's samples. Index it by sample name.")
    normalised_values = {value: normalise_value(value) for value in raw_values.unique()}
    return normalise_value(None), {
        sample: normalised_values[value] for sample, value in raw_values.items()
    }


def _convert_to_raw_matrix(table: pd.DataFrame, description: str) -> RawMatrix:
    """Parse the layout of `table` as that of a file. `description` names it in error messages."""
    remedy = "Give a DataFrame with channels as its index, and names as its columns."
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"a {type(table).__name__} has no labels. {remedy}", description)
    if table.empty:
        raise InputError(f"the table is empty. {remedy}", description)
    has_default_index = table.index.name is None and table.index.dtype.kind == "i"
    has_label_column = not all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    has_channel_columns = bool(normalise_channel_label(str(table.columns[-1])))
    if has_default_index and not has_label_column and not has_channel_columns:
        raise InputError(f"its rows have no labels. {remedy}", description)
    # `read_csv` gives each column its own block, and `reset_index` inserts a column, for which
    # pandas warns above 100 blocks. Copying consolidates the blocks.
    table = table.copy()
    table = table.reset_index(drop=has_default_index and has_label_column, allow_duplicates=True)
    header = [str(column) for column in table.columns]
    rows = [header, *table.to_numpy(object).tolist()]
    return parse_matrix_layout([(None, row) for row in rows], description)  # no line numbers
