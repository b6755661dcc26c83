"""Trinucleotide counts of a genome or its regions, computed or read from a table."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from sigweave.errors import InputError, format_names
from sigweave.genome.intervals import Intervals, count_trinucleotide_contexts
from sigweave.genome.sequence import Genome, reverse_complement
from sigweave.io.compression import FilePath
from sigweave.io.delimited import Header, iter_candidate_headers, normalise_column_name, read_rows
from sigweave.io.numbers import AMBIGUOUS_NUMBER_MESSAGE, NumberKind, normalise_separators

# The 32 trinucleotides with a pyrimidine in the centre.
TRINUCLEOTIDES = pd.Index(map("".join, product("ACGT", "CT", "ACGT")), name="trinucleotide")
_MAX_SAMPLED_BASES = 100_000_000  # bases read to estimate a genome's composition
_COUNT_COLUMN_NAMES = ("regions", "count", "counts")


def count_trinucleotides(genome: Genome, regions: Intervals, block_stride: int = 1) -> pd.DataFrame:
    """Count `TRINUCLEOTIDES` (rows) in `regions` and in `genome` (columns), on both strands.

    Only one block of the genome in every `block_stride` is read.
    """
    counts = count_trinucleotide_contexts(genome, regions, block_stride).reshape(2, -1).T
    return pd.DataFrame(counts, index=TRINUCLEOTIDES, columns=["regions", "genome"])


def estimate_genome_contexts(genome: Genome) -> pd.Series:
    """Return the trinucleotide counts of `genome`, extrapolated from evenly spaced blocks."""
    block_stride = 1 + genome.lengths.sum() // _MAX_SAMPLED_BASES
    counts = count_trinucleotides(genome, Intervals.from_genome(genome), block_stride)["genome"]
    return counts * block_stride


def read_context_counts(path: FilePath) -> pd.Series | None:
    """Read a table of 32 or 64 trinucleotide counts, summing reverse complements.

    Return None if the file is not such a table.
    """
    match = _find_first_trinucleotide(path)
    if match is None:
        return None
    first_record, context_index = match
    rows = dict(read_rows(path, first_record.delimiter, first_line=1))
    preamble = [cells for line, cells in rows.items() if line < first_record.line_number]
    column_names = preamble[-1] if preamble else []
    count_index = _find_count_column(path, column_names, first_record, context_index)

    contexts = {line: _get_cell(cells, context_index).upper() for line, cells in rows.items()}
    record_lines = [
        line
        for line, context in contexts.items()
        if line >= first_record.line_number and re.fullmatch("[ACGT]{3}", context)
    ]
    raw_counts = [_get_cell(rows[line], count_index) for line in record_lines]
    count_texts = normalise_separators(pa.array(raw_counts, pa.string()), NumberKind.MEASUREMENT)

    counts = pd.Series(np.nan, index=TRINUCLEOTIDES)
    for line, count_text in zip(record_lines, count_texts.to_pylist(), strict=True):
        context = contexts[line]
        if count_text is None:
            raise InputError(f"the count of {context} {AMBIGUOUS_NUMBER_MESSAGE}.", path, line)
        count = pd.to_numeric(count_text, errors="coerce")
        if not 0 <= count < np.inf:
            raise InputError(f"{context} has no count. Write it in plain digits.", path, line)
        if context not in counts:
            context = reverse_complement(context)
        counts[context] = np.nansum([counts[context], count])
    # A table of zeros is treated as having no counts.
    missing_contexts = list(counts.index[counts.isna()] if counts.any() else counts.index)
    if missing_contexts:
        problem = f"the table has no count for {format_names(missing_contexts)}"
        raise InputError(f"{problem}. Give all 32 or all 64 trinucleotides.", path)
    return counts


def _find_first_trinucleotide(path: FilePath) -> tuple[Header, int] | None:
    """Return the first row of several cells that has a trinucleotide, and its column index."""
    for row in iter_candidate_headers(path):
        # Search two columns only: a BED file's name column could also hold three such letters.
        for index, cell in enumerate(row.cells[:2]):
            if len(row.cells) > 1 and re.fullmatch("(?i)[ACGT]{3}", cell):
                return row, index
    return None


def _find_count_column(
    path: FilePath, column_names: list[str], first_record: Header, context_index: int
) -> int:
    """Return the index of the counts: by column name, or else the only other non-empty column."""
    indices = [
        index
        for index, name in enumerate(column_names)
        if normalise_column_name(name) in _COUNT_COLUMN_NAMES
    ]
    if not indices:
        indices = [i for i, cell in enumerate(first_record.cells) if cell and i != context_index]
    if len(indices) > 1:
        message = "the table has several columns of counts. Name the assay's column `count`."
        raise InputError(message, path, first_record.line_number)
    return indices[0] if indices else context_index + 1


def _get_cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""
