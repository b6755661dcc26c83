"""Storage backends for a genome's bases: an indexed FASTA, or a 2-bit packed file.

Both store *runs* of consecutive bases, addressed by locus (an offset into the concatenated
contigs). Bases outside all runs are unknown.
"""

import os
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

BASES = "ACGT"  # a base's code is its index here
UNKNOWN_BASE = 4
BASE_CODES = np.full(256, UNKNOWN_BASE, np.int8)  # by ASCII value
BASE_CODES[list(BASES.encode())] = range(4)
BASE_CODES[list(BASES.lower().encode())] = range(4)

# Memory-mapped pages count towards a job's memory, so the file is remapped for each such span.
_MAX_MAPPED_LOCI = 1 << 25
_BASE_CHUNK_SIZE = 1 << 17  # bases gathered at once; bounds the temporary index arrays
# For `bytes.translate`: to upper case, with NUL for anything but A, C, G and T.
_UPPER_CASE_TABLE = bytes(f"{BASES}\0".encode()[code] for code in BASE_CODES)
# (256, 4): the four letters that each packed byte encodes, lowest bits first.
_UNPACK_TABLE = np.frombuffer(BASES.encode(), np.uint8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]


@dataclass(frozen=True, eq=False)
class SequenceStorage(ABC):
    """A file of bases, and a sorted table with one row per run.

    The columns of `runs` are the start locus, the end locus (exclusive), and then the *layout*:
    subclass-specific values that locate the run in the file.
    """

    path: Path
    runs: np.ndarray  # in Fortran order, so that a column can be searched without a copy

    def get_windows(self, starts: np.ndarray, width: int) -> np.ndarray:
        """Return the codes of `width` bases from each locus in `starts`: (starts, width), int8."""
        windows = np.full((len(starts), width), UNKNOWN_BASE, np.int8)
        if not len(starts) or not len(self.runs):
            return windows
        chunk_size = _BASE_CHUNK_SIZE // width + 1
        span_indices = (starts // _MAX_MAPPED_LOCI).astype(np.int16)
        order = np.argsort(span_indices, kind="stable")
        for span_rows in np.split(order, np.flatnonzero(np.diff(span_indices[order])) + 1):
            file_bytes = np.asarray(np.memmap(self.path, np.uint8, "r"))
            for rows in np.split(span_rows, range(chunk_size, len(span_rows), chunk_size)):
                loci = starts[rows, None] + np.arange(width)
                # Search once per window, and again per base only if the window leaves that run.
                run_indices = self._find_runs(loci[:, :1])
                windows[rows] = self._get_codes(file_bytes, run_indices, loci)
                leaves_run = loci[:, -1] >= self.runs[run_indices[:, 0], 1]
                if leaves_run.any():
                    loci = loci[leaves_run]
                    run_indices = self._find_runs(loci)
                    windows[rows[leaves_run]] = self._get_codes(file_bytes, run_indices, loci)
        return windows

    def _find_runs(self, loci: np.ndarray) -> np.ndarray:
        """Return the index of the run that contains each locus or, if none does, of the next."""
        return np.searchsorted(self.runs[:, 1], loci, "right").clip(max=len(self.runs) - 1)

    def _get_codes(
        self, file_bytes: np.ndarray, run_indices: np.ndarray, loci: np.ndarray
    ) -> np.ndarray:
        """Return the base codes at `loci`, with `UNKNOWN_BASE` outside the given runs."""
        starts, ends, *layout = (column[run_indices] for column in self.runs.T)
        codes = self._gather_codes(file_bytes, loci - starts, *layout)
        codes[(loci < starts) | (loci >= ends)] = UNKNOWN_BASE
        return codes

    @contextmanager
    def open_reader(self) -> Iterator[Callable[[int, int], bytes]]:
        """Yield a function from (locus, length) to upper-case bases, with NUL for unknown ones."""
        # Indexing a memoryview gives Python integers, which are faster than NumPy scalars.
        starts, ends, *layout_columns = (column.data for column in self.runs.T)

        def read_bases(locus: int, length: int) -> bytes:
            parts = []
            end_locus = locus + length
            run_index = bisect_right(ends, locus)
            while run_index < len(starts) and starts[run_index] < end_locus:
                part_start = max(locus, starts[run_index])
                part_end = min(end_locus, ends[run_index])
                position = part_start - starts[run_index]
                layout = (column[run_index] for column in layout_columns)
                bases = self._read_run(file.fileno(), position, part_end - part_start, *layout)
                parts.append(bases.rjust(part_end - locus, b"\0"))
                locus = part_end
                run_index += 1
            return b"".join(parts).ljust(length, b"\0")

        with self.path.open("rb") as file:
            yield read_bases

    @abstractmethod
    def _gather_codes(
        self, file_bytes: np.ndarray, positions: np.ndarray, *layout: np.ndarray
    ) -> np.ndarray:
        """Return the codes at 0-based `positions` within runs. Outside a run they are arbitrary."""

    @abstractmethod
    def _read_run(self, descriptor: int, position: int, length: int, *layout: int) -> bytes:
        """Read `length` letters from the 0-based `position` within one run."""


class FastaStorage(SequenceStorage):
    """An uncompressed FASTA with one run per contig.

    The layout is that of the .fai index: byte offset, bases per line and bytes per line.
    """

    def _gather_codes(
        self, file_bytes: np.ndarray, positions: np.ndarray, *layout: np.ndarray
    ) -> np.ndarray:
        return BASE_CODES[file_bytes.take(compute_fasta_offset(positions, *layout), mode="clip")]

    def _read_run(self, descriptor: int, position: int, length: int, *layout: int) -> bytes:
        first_byte = compute_fasta_offset(position, *layout)
        last_byte = compute_fasta_offset(position + length - 1, *layout)
        text = os.pread(descriptor, last_byte + 1 - first_byte, first_byte)
        return text.translate(_UPPER_CASE_TABLE, b"\r\n")


class PackedStorage(SequenceStorage):
    """A file of four bases per byte, with one run per stretch without N.

    The layout is one value: the number of bases that precede the run in the file.
    """

    def _gather_codes(
        self, file_bytes: np.ndarray, positions: np.ndarray, *layout: np.ndarray
    ) -> np.ndarray:
        base_indices = layout[0] + positions
        bit_shifts = (base_indices.astype(np.uint8) & 3) * 2
        return (file_bytes.take(base_indices >> 2, mode="clip") >> bit_shifts & 3).view(np.int8)

    def _read_run(self, descriptor: int, position: int, length: int, *layout: int) -> bytes:
        first_byte, skip_count = divmod(layout[0] + position, 4)
        byte_count = (skip_count + length + 3) // 4
        packed = np.frombuffer(os.pread(descriptor, byte_count, first_byte), np.uint8)
        return _UNPACK_TABLE.take(packed, axis=0).tobytes()[skip_count : skip_count + length]


def compute_fasta_offset[Integer: (int, np.ndarray)](
    position: Integer, contig_offset: Integer, line_bases: Integer, line_bytes: Integer
) -> Integer:
    """Return the byte offset in a FASTA of a contig's 0-based `position`, from its .fai fields."""
    return contig_offset + position + position // line_bases * (line_bytes - line_bases)
