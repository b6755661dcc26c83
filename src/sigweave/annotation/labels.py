"""The values that are added to one file, and their text for each cell."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.annotation.text_blocks import TextBlock

FIELD_NAMES = ("sigweave_signature", "sigweave_process", "sigweave_probability")
PROBABILITY_SCALE = 10_000  # probabilities are stored as integers, with four decimals
MISSING_ALLELE = "."  # in a list with one value per ALT


@dataclass(frozen=True)
class AlleleLabels:
    """The counted alleles of one file, as parallel arrays that are sorted by line.

    An allele with several rows, as for the bases of a multi-base substitution, takes the first.
    """

    lines: np.ndarray
    alt_indices: np.ndarray  # 1 for a record's first ALT
    sample_codes: np.ndarray  # indices into `samples`
    signature_codes: np.ndarray  # indices into `signatures` and `processes`
    probabilities: np.ndarray  # in units of 1 / `PROBABILITY_SCALE`
    samples: list[str]
    signatures: pa.Array
    processes: pa.Array  # "" for a signature without one

    def select_rows(self, rows: slice | np.ndarray) -> AlleleLabels:
        return replace(
            self,
            lines=self.lines[rows],
            alt_indices=self.alt_indices[rows],
            sample_codes=self.sample_codes[rows],
            signature_codes=self.signature_codes[rows],
            probabilities=self.probabilities[rows],
        )

    def select_block(self, block: TextBlock) -> AlleleLabels:
        """Return the rows within `block`, with `lines` as indices into it."""
        start, stop = self.lines.searchsorted(
            np.array([block.first_line, block.first_line + len(block)], self.lines.dtype)
        )
        labels = self.select_rows(slice(start, stop))
        return replace(labels, lines=labels.lines - block.first_line)

    def escape_names(self, escape: Callable[[str], str]) -> AlleleLabels:
        """Return a copy with `escape` applied to the names of signatures and processes."""
        signatures, processes = (
            pa.array([*map(escape, names.to_pylist())], pa.string())
            for names in (self.signatures, self.processes)
        )
        return replace(self, signatures=signatures, processes=processes)

    def format_cells(self, cell_indices: np.ndarray, alt_counts: np.ndarray) -> list[pa.Array]:
        """Return the text of each of `FIELD_NAMES` per cell: a list with one value per ALT.

        `cell_indices` has each row's cell, and `alt_counts` each cell's number of ALTs.
        """
        offsets = np.r_[0, alt_counts.cumsum()]
        row_count = len(self.lines)
        rows = np.full(offsets[-1], row_count)
        np.minimum.at(rows, offsets[cell_indices] + self.alt_indices - 1, np.arange(row_count))
        is_missing = rows == row_count
        signature_codes, probabilities = (
            pa.array(values.take(rows, mode="clip"), mask=is_missing)
            for values in (self.signature_codes, self.probabilities)
        )
        columns = [
            self.signatures.take(signature_codes),
            self.processes.take(signature_codes),
            _format_probabilities().take(probabilities),
        ]
        if len(rows) == len(alt_counts):
            return columns
        list_offsets = pa.array(offsets, pa.int32())
        return [
            pc.binary_join(
                pa.ListArray.from_arrays(list_offsets, column.fill_null(MISSING_ALLELE)), ","
            )
            for column in columns
        ]


def group_sorted_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values of the sorted, non-negative `keys`, and each key's index."""
    is_first = np.diff(keys, prepend=-1) != 0
    return keys[is_first], is_first.cumsum() - 1


@cache
def _format_probabilities() -> pa.Array:
    return pa.array(np.arange(PROBABILITY_SCALE + 1) / PROBABILITY_SCALE).cast(pa.string())
