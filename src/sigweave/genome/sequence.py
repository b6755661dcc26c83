"""Random access to a reference genome, and matching of contig names.

A *locus* is a 0-based offset into the concatenation of all contigs, each padded with unknown bases.
One integer therefore both locates and sorts a position.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sigweave.errors import InputError
from sigweave.genome.fasta import read_fasta_index, write_packed_bases
from sigweave.genome.storage import BASE_CODES, BASES, FastaStorage, PackedStorage, SequenceStorage
from sigweave.io.compression import FilePath

_BLOCK_LENGTH = 1 << 18  # bases
# Human RefSeq accessions. Without their version suffix, they are the same in every build.
_CHROMOSOME_BY_ACCESSION = {"NC_012920": "MT"} | {
    f"NC_{serial:06}": str(name) for serial, name in enumerate([*range(1, 23), "X", "Y"], 1)
}
_COMPLEMENT = str.maketrans(BASES, BASES[::-1])


def reverse_complement(bases: str) -> str:
    """Return the reverse complement of upper-case `bases`."""
    return bases.translate(_COMPLEMENT)[::-1]


def count_common_prefix(first: str, second: str) -> int:
    """Return the length of the longest common prefix of two sequences."""
    mismatches = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))


def normalise_contig_name(name: str) -> str:
    """Return the Ensembl-style name: `1` for `chr1` and `NC_000001.11`, and `MT` for `chrM`."""
    name = name.upper().removeprefix("CHR")
    if name == "M":
        return "MT"
    return _CHROMOSOME_BY_ACCESSION.get(name.partition(".")[0], name)


def sort_naturally(names: Iterable[str]) -> list[str]:
    """Sort `names`, comparing digits as numbers: 1, 2, 10, X."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))


def match_contig_names(contigs: tuple[str, ...], names: Iterable[str]) -> np.ndarray:
    """Return the index in `contigs` of each of `names`, or -1.

    An exact match takes precedence over a match after `normalise_contig_name`.
    """
    exact, normalised = _build_contig_lookups(contigs)
    indices = [exact.get(name, normalised.get(normalise_contig_name(name), -1)) for name in names]
    return np.array(indices, int)


@cache
def _build_contig_lookups(contigs: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the contigs' indices by exact name and by normalised name."""
    exact = {name: index for index, name in enumerate(contigs)}
    normalised = {normalise_contig_name(name): index for index, name in enumerate(contigs)}
    if "22" in normalised and "23" not in normalised:
        for alias, name in (("23", "X"), ("24", "Y")):  # common in tables of human data
            if name in normalised:
                normalised[alias] = normalised[name]
    return exact, normalised


@dataclass(frozen=True, eq=False)
class Genome:
    """A reference genome. `names`, `lengths` and `starts` have one entry per contig."""

    storage: SequenceStorage
    names: tuple[str, ...]
    lengths: np.ndarray
    starts: np.ndarray  # the locus of each contig's first base

    @classmethod
    def open(cls, directory: FilePath) -> Genome:
        """Open a `directory` written by `pack_fasta`."""
        runs_path = Path(directory, "runs.npy")
        if not runs_path.is_file():
            problem = "the directory has no genome in this release's format"
            raise InputError(f"{problem}. Pack the FASTA again.", directory)
        contigs, fasta_path = json.loads(Path(directory, "contigs.json").read_text())
        runs = np.asarray(np.load(runs_path, mmap_mode="r"))
        storage: SequenceStorage
        if fasta_path:
            storage = FastaStorage(Path(fasta_path), runs)
        else:
            storage = PackedStorage(Path(directory, "bases"), runs)
        lengths, starts = np.array(list(contigs.values())).T.copy()
        return cls(storage=storage, names=tuple(contigs), lengths=lengths, starts=starts)

    def get_contig_indices(self, names: Iterable[str]) -> np.ndarray:
        """Return the contig index of each of `names`, or -1. See `match_contig_names`."""
        return match_contig_names(self.names, names)

    def get_contexts(self, loci: np.ndarray) -> np.ndarray:
        """Return the base codes of the pentanucleotide centred on each locus: (loci, 5)."""
        return self.storage.get_windows(loci - 2, 5)

    @contextmanager
    def open_reader(self) -> Iterator[Callable[[int, int], str]]:
        """Yield a function from (locus, length) to upper-case bases, with NUL for unknown ones."""
        with self.storage.open_reader() as read_bases:
            yield lambda locus, length: read_bases(locus, length).decode()

    def iter_blocks(self, stride: int = 1) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (start locus, base codes) for one block in every `stride`, unless it is all N.

        Consecutive blocks overlap by two bases, so that each trinucleotide is in exactly one.
        """
        end_locus = self.starts[-1] + self.lengths[-1]
        with self.storage.open_reader() as read_bases:
            for start in range(0, end_locus, _BLOCK_LENGTH * stride):
                bases = read_bases(start, _BLOCK_LENGTH + 2)
                if np.frombuffer(bases, np.uint8).any():
                    yield start, np.frombuffer(bases.translate(BASE_CODES.tobytes()), np.uint8)


def _create_unsequenced_genome() -> Genome:
    roman_numerals = "I II III IV V VI VII VIII IX XI XII XIII XIV XV XVI"  # X is listed
    names = (*map(str, range(1, 61)), *f"X Y W Z MT 2A 2B 2L 2R 3L 3R {roman_numerals}".split())
    lengths = np.full(len(names), 2**31)
    storage = PackedStorage(Path(os.devnull), np.empty((0, 3), np.int64, order="F"))
    return Genome(storage, names, lengths, starts=2 * lengths.cumsum())


# For mutations without a FASTA: the usual chromosome names of any species, and no bases. It is
# fixed, so that a position has the same locus in every batch.
UNSEQUENCED_GENOME = _create_unsequenced_genome()


def pack_fasta(fasta: FilePath, directory: FilePath) -> Genome:
    """Prepare `fasta` for random access in a new `directory`, and open it.

    An uncompressed FASTA with a .fai index is read in place. Any other is packed at 2 bits a base.
    """
    Path(directory).mkdir(parents=True)
    if index := read_fasta_index(fasta):
        contigs, runs = index
        fasta_path = str(Path(fasta).absolute())
    else:
        contigs, runs = write_packed_bases(fasta, Path(directory, "bases"))
        fasta_path = None
    np.save(Path(directory, "runs.npy"), np.asfortranarray(runs))
    Path(directory, "contigs.json").write_text(json.dumps([contigs, fasta_path]))
    return Genome.open(directory)
