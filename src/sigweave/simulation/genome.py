"""A simulated genome that repeats one random sequence, so that its size costs almost no memory."""

from pathlib import Path

import numpy as np
from xopen import xopen

from sigweave.genome.storage import BASES

_PERIOD = 30_000  # the length of the repeat unit; within gzip's window, so the FASTA compresses
_BASE_FREQUENCIES = (0.29, 0.21, 0.21, 0.29)  # A, C, G, T
_TRINUCLEOTIDE_COUNT = 64
_FASTA_LINE_LENGTH = 60


def encode_trinucleotides(left: np.ndarray, centre: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Combine three base codes (0 to 3) into a trinucleotide code (0 to 63)."""
    return left * 16 + centre * 4 + right


class SimulatedGenome:
    """`contig_count` identical contigs, with `contig_length` rounded up to whole repeat units.

    Offsets are 0-based positions within a contig.
    """

    def __init__(
        self, rng: np.random.Generator, contig_count: int = 6, contig_length: int = 30_000_000
    ) -> None:
        self.contig_names = [f"chr{index + 1}" for index in range(contig_count)]
        self.contig_length = -(-contig_length // _PERIOD) * _PERIOD
        self._base_codes = rng.choice(4, _PERIOD, p=_BASE_FREQUENCIES)
        trinucleotides = encode_trinucleotides(
            np.roll(self._base_codes, 1), self._base_codes, np.roll(self._base_codes, -1)
        )
        # An index of sites, sorted by the key trinucleotide * 2 * _PERIOD + offset. It covers two
        # repeat units, so that a forward search from the first need not wrap around.
        site_keys = np.tile(trinucleotides, 2) * 2 * _PERIOD + np.arange(2 * _PERIOD)
        self._site_keys = np.sort(site_keys)
        first_keys = np.arange(_TRINUCLEOTIDE_COUNT + 1) * 2 * _PERIOD
        self._first_site_indices = np.searchsorted(self._site_keys, first_keys)

    def find_next_sites(self, trinucleotides: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return for each trinucleotide code the first offset from `offsets` on that centres it."""
        keys = trinucleotides * 2 * _PERIOD + offsets % _PERIOD
        distances = self._site_keys[np.searchsorted(self._site_keys, keys)] - keys
        return offsets + distances

    def draw_sites(self, trinucleotides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return for each trinucleotide code a uniformly random offset that centres it."""
        site_indices = rng.integers(
            self._first_site_indices[trinucleotides], self._first_site_indices[trinucleotides + 1]
        )
        repeat_indices = rng.integers(self.contig_length // _PERIOD, size=len(trinucleotides))
        return self._site_keys[site_indices] % _PERIOD + _PERIOD * repeat_indices

    def get_sequence(self, offset: int, length: int) -> str:
        """Return `length` bases from `offset`, which are the same on every contig."""
        codes = self._base_codes.take(range(offset, offset + length), mode="wrap")
        return "".join(BASES[code] for code in codes)

    def write_fasta(self, path: Path) -> None:
        """Write the genome as FASTA, compressed according to the suffix of `path`."""
        sequence = self.get_sequence(0, _PERIOD)
        repeat_unit = "".join(
            f"{sequence[start : start + _FASTA_LINE_LENGTH]}\n"
            for start in range(0, _PERIOD, _FASTA_LINE_LENGTH)
        ).encode()
        with xopen(path, "wb", threads=0) as fasta:
            for name in self.contig_names:
                fasta.write(f">{name}\n".encode() + repeat_unit * (self.contig_length // _PERIOD))
