"""Building a genome's contig and run tables from a FASTA, by its .fai index or by 2-bit packing.

`genome.storage` describes the run tables.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sigweave.errors import InputError
from sigweave.genome.storage import compute_fasta_offset
from sigweave.io.compression import (
    MAX_LINE_BYTES,
    FilePath,
    create_long_line_error,
    open_decompressed,
    open_text,
    read_lf_line,
)
lazy from sigweave.genome import kernels

ContigTable = dict[str, list[int]]  # contig name -> [length, first locus]

_CONTIG_PADDING = 16  # unknown bases before each contig, so that no context spans two contigs
_BLOCK_BYTES = 1 << 18
_MAX_HEADER_BYTES = 10_000  # of a FASTA header line, when it is compared with the index


def read_fasta_index(fasta: FilePath) -> tuple[ContigTable, np.ndarray] | None:
    """Return the contigs, and the runs of a `FastaStorage`, from the .fai file next to `fasta`.

    Return None if the index is absent or does not match the file, as for a compressed FASTA.
    """
    contigs: ContigTable = {}
    runs = []
    end_locus = 0
    end_offset = 0  # of the byte after the previous contig's last base
    with (
        suppress(OSError, ValueError, ZeroDivisionError),
        Path(fasta).open("rb") as file,
        open_text(f"{fasta}.fai") as index_lines,
    ):
        for line in index_lines:
            name, *fields = line.split("\t")
            length, offset, line_bases, line_bytes = map(int, fields)
            # The bytes between two contigs' bases must be exactly this contig's header line.
            file.seek(end_offset)
            header_line = file.read(min(max(offset - end_offset, 0), _MAX_HEADER_BYTES))
            header_pattern = rb"\s*>%s([ \t\r].*)?\n" % re.escape(name.encode())
            if name in contigs or not re.fullmatch(header_pattern, header_line):
                return None
            start_locus = end_locus + _CONTIG_PADDING
            end_locus = start_locus + length
            contigs[name] = [length, start_locus]
            runs.append([start_locus, end_locus, offset, line_bases, line_bytes])
            end_offset = compute_fasta_offset(length - 1, offset, line_bases, line_bytes) + 1
        # Only whitespace may follow the last base.
        file.seek(end_offset - 1)
        if runs and re.fullmatch(rb"\S\s*", file.read(_MAX_HEADER_BYTES)):
            return contigs, np.array(runs)
    return None


def write_packed_bases(fasta: FilePath, output_path: Path) -> tuple[ContigTable, np.ndarray]:
    """Write the A, C, G and T bases of a plain or compressed FASTA to `output_path`, 2 bits each.

    Return the contigs, and the runs of a `PackedStorage`.
    """
    contigs: ContigTable = {}
    run_boundaries = [np.zeros(0, int)]
    locus = 0
    pending_letters = b""  # known bases that are not yet written
    with output_path.open("wb") as file:
        for name, letters in _iter_sequence_blocks(fasta):
            if name is not None:
                if name in contigs:
                    raise InputError(f"two contigs are named {name}. Remove one.", fasta)
                locus += _CONTIG_PADDING
                contig_name = name
                contigs[contig_name] = [0, locus]
            is_known = np.empty(len(letters), bool)
            kernels.mark_known_bases(np.frombuffer(letters, np.uint8), is_known)
            if is_known.all():
                run_boundaries.append(np.array([locus, locus + len(letters)]))
                pending_letters += letters
            else:
                changes = np.flatnonzero(np.diff(is_known, prepend=False, append=False))
                run_boundaries.append(locus + changes)
                pending_letters += np.frombuffer(letters, np.uint8)[is_known].tobytes()
            contigs[contig_name][0] += len(letters)
            locus += len(letters)
            packed = _pack_letters(pending_letters)
            file.write(packed)
            pending_letters = pending_letters[4 * len(packed) :]
        file.write(_pack_letters(pending_letters + b"AAA"))
    # A run that continues in the next block contributes the same boundary twice; drop such pairs.
    boundaries, occurrences = np.unique(np.concatenate(run_boundaries), return_counts=True)
    starts, ends = boundaries[occurrences % 2 == 1].reshape(-1, 2).T
    run_lengths = ends - starts
    return contigs, np.column_stack([starts, ends, np.cumsum(run_lengths) - run_lengths])


def _iter_sequence_blocks(fasta: FilePath) -> Iterator[tuple[str | None, bytes]]:
    """Yield (contig name, letters). The name is None if the block continues a contig."""
    with open_decompressed(fasta) as stream:  # a sequence line may be a whole chromosome
        block = stream.read(_BLOCK_BYTES).lstrip()
        if not block.startswith(b">"):
            raise InputError("this is not a FASTA file: it does not start with `>`.", fasta, 1)
        while block:
            block += _read_header_remainder(stream, block, fasta)
            continuation, *records = block.split(b">") if b">" in block else [block]
            if continuation:
                yield None, _remove_whitespace(continuation)
            partial_header = b""
            for record in records:
                header, newline, bases = (partial_header + record).partition(b"\n")
                if newline:
                    partial_header = b""
                    name = next(iter(header.split()), b"").decode()
                    yield name, _remove_whitespace(bases)
                else:  # the header line itself contains `>`
                    partial_header = header + b">"
            block = stream.read(_BLOCK_BYTES)


def _read_header_remainder(stream: BinaryIO, block: bytes, fasta: FilePath) -> bytes:
    """If `block`, just read from `stream`, ends within a header line, read the rest of it."""
    last_line = block[block.rfind(b"\n") + 1 :]
    if b">" not in last_line:
        return b""
    line_offset = stream.tell() - len(last_line)
    remainder = read_lf_line(stream)
    if len(last_line) + len(remainder.rstrip(b"\r\n")) > MAX_LINE_BYTES:
        raise create_long_line_error(fasta, line_offset)
    return remainder


def _remove_whitespace(lines: bytes) -> bytes:
    for whitespace in (b"\n", b"\r", b" ", b"\t"):  # faster than `translate(delete=...)`
        lines = lines.replace(whitespace, b"")
    return lines


def _pack_letters(letters: bytes) -> np.ndarray:
    """Return one byte for each complete group of four known `letters`."""
    packed = np.empty(len(letters) // 4, np.uint8)
    kernels.pack_bases(np.frombuffer(letters, "<u4", len(packed)), packed)
    return packed
