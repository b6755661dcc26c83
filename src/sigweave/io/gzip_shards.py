"""Writing gzipped TSV tables with one row per mutation.

Each batch writes a zip archive with one shard per sample. A shard is a sequence of gzip members, so
the cohort's table is the shards' concatenation and needs no recompression.
"""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from zlib_ng import zlib_ng

from sigweave.io.compression import FilePath

_ROW_CHUNK_SIZE = 200_000  # rows per gzip member; bounds the text that is held in memory
_GZIP_WBITS = 31  # zlib's code for a gzip container with a 32 KiB window
_FLOAT_DECIMALS = 4
_HEADER_ENTRY = "header"


def write_shards(tables: Iterable[pd.DataFrame], header: Sequence[str], path: FilePath) -> None:
    """Write a batch's `tables` to a zip archive at `path`, for `concatenate_shards`.

    Each table must be sorted by its categorical column `sample`. `header` names the columns.
    """
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(_HEADER_ENTRY, _compress_header(header))
        for table in tables:
            samples = table["sample"].array
            columns = [_encode_column(column) for _, column in table.items()]
            boundaries = np.flatnonzero(np.diff(samples.codes, prepend=-1, append=-1))
            for start, stop in pairwise(boundaries.tolist()):
                # Hex is safe as an entry name, and sorts as the sample names do.
                entry_name = f"_{samples[start].encode().hex()}"
                with archive.open(entry_name, "w", force_zip64=True) as shard:
                    shard.writelines(_compress_rows(columns, start, stop))


def concatenate_shards(archive_paths: Sequence[FilePath], path: FilePath) -> None:
    """Join the shards in `archive_paths` into one gzip file at `path`, sorted by sample."""
    entries = []
    for archive_path in archive_paths:
        with zipfile.ZipFile(archive_path) as archive:
            header = archive.read(_HEADER_ENTRY)
            entries += [
                (name, archive_path) for name in archive.namelist() if name != _HEADER_ENTRY
            ]
    with Path(path).open("wb") as file:
        file.write(header)
        for name, archive_path in sorted(entries):
            with zipfile.ZipFile(archive_path) as archive:
                file.write(archive.read(name))


def write_gzip_table(table: pd.DataFrame, path: FilePath) -> None:
    """Write a whole `table` in the same format as `concatenate_shards`."""
    with Path(path).open("wb") as file:
        file.write(_compress_header(list(table.columns)))
        columns = [_encode_column(column) for _, column in table.items()]
        file.writelines(_compress_rows(columns, 0, len(table)))


def _encode_column(column: pd.Series) -> pa.Array:
    """Convert `column` to an Arrow array whose cast to string gives the cells' text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = pa.array(column.array.codes, mask=column.isna().to_numpy())
        return pa.DictionaryArray.from_arrays(codes, _quote_cells(column.cat.categories))
    values = column.to_numpy()
    if values.dtype.kind != "f":
        return pa.array(values)
    # Formatting a float is slow and few rounded values are distinct, so format each only once.
    encoded = pa.array(
        values.astype(float).round(_FLOAT_DECIMALS), from_pandas=True
    ).dictionary_encode()
    return pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(pa.string()))


def _quote_cells(texts: Sequence[str]) -> pa.Array:
    """Apply CSV quoting to those `texts` that contain a double quote."""
    cells = pa.array(texts).cast(pa.string())
    needs_quotes = pc.match_substring(cells, '"')
    if not pc.any(needs_quotes).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, cells)


def _compress_header(names: Sequence[str]) -> bytes:
    return _compress_lines(pa.array(["\t".join(_quote_cells(names).to_pylist())]))


def _compress_rows(columns: Sequence[pa.Array], start: int, stop: int) -> Iterator[bytes]:
    """Yield rows `start` to `stop` of `columns` as gzip members. Nulls become empty cells."""
    for chunk_start in range(start, stop, _ROW_CHUNK_SIZE):
        rows = slice(chunk_start, min(chunk_start + _ROW_CHUNK_SIZE, stop))
        cells = (column[rows].cast(pa.string()) for column in columns)
        yield _compress_lines(pc.binary_join_element_wise(*cells, "\t", null_handling="replace"))


def _compress_lines(lines: pa.Array) -> bytes:
    """Return `lines` as one gzip member."""
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    # ISA-L is faster than zlib-ng, but its output for the same text can differ between runs.
    compressor = zlib_ng.compressobj(level=2, wbits=_GZIP_WBITS)
    return compressor.compress(text) + compressor.compress(b"\n") + compressor.flush()
