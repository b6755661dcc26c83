"""Local mutational opportunity on each strand: the null expectation for strand asymmetry."""

import numpy as np

from sigweave.genome.intervals import Intervals
from sigweave.genome.sequence import Genome
from sigweave.genome.storage import UNKNOWN_BASE

TILE_LENGTH = 128  # bases; about one exon, whose composition is more skewed than its gene's
_MUTATION_CHUNK_SIZE = 20_000  # bounds the size of the (mutations, TILE_LENGTH) arrays


def compute_opposite_strand_fractions(
    genome: Genome, loci: np.ndarray, callable_intervals: Intervals | None = None
) -> np.ndarray:
    """For each locus, return the fraction of its trinucleotide's sites on the opposite strand.

    Sites are counted in the locus's tile, within `callable_intervals` if given. Tiles are fixed, so
    without strand asymmetry a mutation is equally likely at each of those sites.
    """
    chunks = np.split(loci, range(_MUTATION_CHUNK_SIZE, len(loci), _MUTATION_CHUNK_SIZE))
    return np.concatenate(
        [_compute_chunk_fractions(genome, chunk, callable_intervals) for chunk in chunks]
    )


def _compute_chunk_fractions(
    genome: Genome, loci: np.ndarray, callable_intervals: Intervals | None
) -> np.ndarray:
    tile_starts = loci // TILE_LENGTH * TILE_LENGTH
    bases = genome.storage.get_windows(tile_starts - 1, TILE_LENGTH + 2)
    left, centre, right = bases[:, :-2], bases[:, 1:-1], bases[:, 2:]
    site_codes = left * 25 + centre * 5 + right  # (loci, TILE_LENGTH) trinucleotides in base 5
    is_unknown = np.maximum(np.maximum(left, centre), right) == UNKNOWN_BASE
    if callable_intervals is not None:
        callable_lengths = callable_intervals.count_overlap(tile_starts, tile_starts + TILE_LENGTH)
        partial_tiles = np.flatnonzero(callable_lengths < TILE_LENGTH)
        is_callable = callable_intervals.contains(
            tile_starts[partial_tiles, None] + np.arange(TILE_LENGTH)
        )
        site_codes[partial_tiles] = np.where(is_callable, site_codes[partial_tiles], -1)
        is_unknown[partial_tiles] &= is_callable
    # A site with an N counts as 1/64 of every trinucleotide, so a masked tile gives 0.5.
    pseudocounts = is_unknown.sum(axis=1) / 64

    def count_sites(codes: np.ndarray) -> np.ndarray:
        return (site_codes == codes.astype(np.int8)[:, None]).sum(axis=1) + pseudocounts

    contexts = np.take_along_axis(bases, (loci - tile_starts)[:, None] + np.arange(3), axis=1)
    same_strand_counts = count_sites(contexts @ [25, 5, 1])
    opposite_strand_counts = count_sites((3 - contexts) @ [1, 5, 25])  # reverse complement
    return np.asarray(opposite_strand_counts / (same_strand_counts + opposite_strand_counts))
