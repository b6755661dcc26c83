"""Interval sets over loci (offsets into the concatenated contigs), and their base composition."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import pandas as pd

from sigweave.genome.sequence import Genome
from sigweave.genome.storage import UNKNOWN_BASE

_PROMOTER_LENGTH = 2000  # bases upstream of a gene


@dataclass(frozen=True, eq=False)
class Intervals:
    """Sorted, non-overlapping, half-open intervals of loci."""

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def from_ranges(cls, starts: np.ndarray, ends: np.ndarray) -> Intervals:
        """Return the union of unsorted ranges, merging those that overlap or abut."""
        starts = np.sort(starts)
        ends = np.sort(ends)
        has_gap_before = np.ones(len(starts) + 1, bool)
        has_gap_before[1:-1] = starts[1:] > ends[:-1]
        return cls(starts[has_gap_before[:-1]], ends[has_gap_before[1:]])

    @classmethod
    def from_genome(cls, genome: Genome) -> Intervals:
        """Return one interval per contig."""
        return cls(genome.starts, genome.starts + genome.lengths)

    @property
    def total_length(self) -> int:
        return int((self.ends - self.starts).sum())

    def find_indices(self, loci: np.ndarray) -> np.ndarray:
        """Return the index of the interval that contains each of `loci`, or -1."""
        indices = np.searchsorted(self.ends, loci, side="right")
        is_inside = np.searchsorted(self.starts, loci, side="right") > indices
        return np.where(is_inside, indices, -1)

    def contains(self, loci: np.ndarray) -> np.ndarray:
        """Return whether each of `loci` lies in an interval."""
        return self.find_indices(loci) >= 0

    def count_overlap(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the number of covered bases in each range from `starts` to `ends`, as floats."""
        boundaries = np.column_stack([self.starts, self.ends]).ravel()
        # The cumulative coverage is piecewise linear between the boundaries.
        coverage = np.repeat(np.cumsum(np.append(0, self.ends - self.starts)), 2)[1:-1]
        return np.interp(ends, boundaries, coverage) - np.interp(starts, boundaries, coverage)

    def subtract(self, excluded: Intervals) -> Intervals:
        """Return the loci that are not in `excluded`."""
        boundaries = np.unique(
            np.concatenate([self.starts, self.ends, excluded.starts, excluded.ends])
        )
        starts, ends = boundaries[:-1], boundaries[1:]
        is_kept = self.contains(starts) & ~excluded.contains(starts)
        return Intervals.from_ranges(starts[is_kept], ends[is_kept])

    def build_mask(self, start: int, length: int) -> np.ndarray:
        """Return `contains` for `length` consecutive loci from `start`, without a search each."""
        overlapping = slice(
            np.searchsorted(self.ends, start), np.searchsorted(self.starts, start + length)
        )
        boundaries = np.column_stack([self.starts[overlapping], self.ends[overlapping]]).ravel()
        # Runs alternate between outside and inside, starting outside.
        run_lengths = np.diff((boundaries - start).clip(0, length), prepend=0, append=length)
        return np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)


@dataclass(frozen=True, eq=False)
class CallableRegions:
    """The regions in which mutations are counted."""

    intervals: Intervals
    trinucleotides: pd.DataFrame  # 32 counts in each of the columns `regions` and `genome`
    is_capture: bool  # True for capture targets, False for the complement of a blacklist


@dataclass(frozen=True, eq=False)
class StrandedIntervals:
    """Loci where a feature runs towards higher (`forward`) or lower (`reverse`) coordinates."""

    forward: Intervals
    reverse: Intervals

    @classmethod
    def from_ranges(
        cls, starts: np.ndarray, ends: np.ndarray, is_forward: np.ndarray, is_reverse: np.ndarray
    ) -> Self:
        """Merge the ranges that each of the masks `is_forward` and `is_reverse` selects."""
        return cls(
            forward=Intervals.from_ranges(starts[is_forward], ends[is_forward]),
            reverse=Intervals.from_ranges(starts[is_reverse], ends[is_reverse]),
        )

    def get_directions(self, loci: np.ndarray) -> np.ndarray:
        """Return 1 (forward), -1 (reverse) or 0 (both or neither) for each of `loci`."""
        return np.subtract(self.forward.contains(loci), self.reverse.contains(loci), dtype=np.int8)


class Genes(StrandedIntervals):
    """The bodies of protein-coding genes on each strand."""

    def partition_genome(self, genome: Genome) -> dict[str, Intervals]:
        """Split `genome` into promoters, gene bodies and the rest. Gene bodies take precedence."""
        promoter_starts = np.concatenate(
            [self.forward.starts - _PROMOTER_LENGTH, self.reverse.ends]
        )
        promoters = Intervals.from_ranges(promoter_starts, promoter_starts + _PROMOTER_LENGTH)
        whole_genome = Intervals.from_genome(genome)
        outside_genes = whole_genome.subtract(self.forward).subtract(self.reverse)
        intergenic = outside_genes.subtract(promoters)
        return {
            "promoter": outside_genes.subtract(intergenic),
            "intragenic": whole_genome.subtract(outside_genes),
            "intergenic": intergenic,
        }


def count_trinucleotide_contexts(
    genome: Genome, regions: Intervals, block_stride: int = 1
) -> np.ndarray:
    """Count the 32 pyrimidine-centred trinucleotides on both strands, in `regions` and `genome`.

    The shape is (2, 4, 2, 4): regions or genome, 5' base, C or T, 3' base. Only one block of the
    genome in every `block_stride` is read.
    """
    # Bins are (outside the regions, 5' base, centre, 3' base). A base has 5 codes, with N.
    bin_counts = np.zeros(2 * 5**3, np.int64)
    for start, codes in genome.iter_blocks(block_stride):
        is_outside = ~regions.build_mask(start + 1, len(codes[2:]))
        bins = is_outside * np.uint8(125) + codes[:-2] * 25 + codes[1:-1] * 5 + codes[2:]
        bin_counts += np.bincount(bins, minlength=len(bin_counts))
    counts = bin_counts.reshape(2, 5, 5, 5).cumsum(axis=0)  # genome = inside + outside
    forward_counts = counts[:, :UNKNOWN_BASE, :UNKNOWN_BASE, :UNKNOWN_BASE]
    reverse_counts = forward_counts[:, ::-1, ::-1, ::-1].transpose(0, 3, 2, 1)
    return (forward_counts + reverse_counts)[:, :, 1::2]


def find_unmasked_intervals(genome: Genome) -> Intervals:
    """Return the loci whose base is A, C, G or T."""
    boundaries = [
        start + np.flatnonzero(np.diff(codes != UNKNOWN_BASE, prepend=False, append=False))
        for start, codes in genome.iter_blocks()
    ]
    starts, ends = np.concatenate([np.zeros(0, int), *boundaries]).reshape(-1, 2).T
    return Intervals.from_ranges(starts, ends)
