"""A Parquet copy of multi-sample files, so that each is parsed once for all batches.

Rows are sorted by sample, which lets a batch skip the row groups of other samples.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sigweave.io.compression import FilePath
from sigweave.variants.calls import (
    CALL_SCHEMA,
    GENE_CALL_SCHEMA,
    VariantCalls,
    strip_dictionary_encoding,
)

_ROW_GROUP_SIZE = 16_384  # rows


def write_sorted_calls(files: Sequence[VariantCalls], path: FilePath) -> None:
    """Write the tables of `files`, which the readers have sorted by sample, to `path`."""
    has_genes = any("gene" in file.table.column_names for file in files)
    schema = strip_dictionary_encoding(GENE_CALL_SCHEMA if has_genes else CALL_SCHEMA)
    with pq.ParquetWriter(path, schema) as writer:
        for file in files:
            table = file.table
            if has_genes and "gene" not in table.column_names:
                table = table.append_column("gene", pa.nulls(len(table)))
            for start in range(0, len(table), _ROW_GROUP_SIZE):
                writer.write_table(table.slice(start, _ROW_GROUP_SIZE).cast(schema))


def read_sample_calls(path: FilePath, files: Sequence[VariantCalls]) -> Iterator[VariantCalls]:
    """Yield each of `files` with the rows of its `samples`, read from the Parquet file `path`."""
    samples = sorted({sample for file in files for sample in file.samples})
    sample_filter = [("sample", "in", samples)]
    table = pq.read_table(path, filters=sample_filter, use_threads=False)
    table = table.cast(GENE_CALL_SCHEMA if "gene" in table.column_names else CALL_SCHEMA)
    for file in files:
        file_table = table if len(files) == 1 else table.filter(pc.equal(table["file"], file.path))
        yield replace(file, table=file_table)
