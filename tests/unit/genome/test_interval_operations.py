"""Set operations on intervals, and the trinucleotide content of intervals."""

from collections import Counter
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.catalog_inputs import build_genome

from sigweave.genome.intervals import (
    Intervals,
    count_trinucleotide_contexts,
    find_unmasked_intervals,
)
from sigweave.genome.sequence import reverse_complement

RANGES = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9)), min_size=1)  # (start, length)


def build_intervals(ranges):
    starts, lengths = np.array(ranges).T
    return Intervals.from_ranges(starts, starts + lengths)


def build_locus_set(ranges):
    return {locus for start, length in ranges for locus in range(start, start + length)}


def count_expected_trinucleotides(sequence, centre_indices):
    """Count the 32 pyrimidine-centred trinucleotides on both strands, in lexicographic order."""
    counts = Counter(sequence[i - 1 : i + 2] for i in centre_indices)
    trinucleotides = map("".join, product("ACGT", "CT", "ACGT"))
    return [counts[bases] + counts[reverse_complement(bases)] for bases in trinucleotides]


@given(RANGES, RANGES)
def test_interval_operations_match_set_operations(ranges_a, ranges_b):
    intervals_a = build_intervals(ranges_a)
    intervals_b = build_intervals(ranges_b)
    loci_a = build_locus_set(ranges_a)
    loci_b = build_locus_set(ranges_b)

    in_difference = intervals_a.subtract(intervals_b).contains(np.arange(70))
    mask = intervals_a.build_mask(5, 30)
    overlap_lengths = intervals_a.count_overlap(intervals_b.starts, intervals_b.ends)

    assert set(np.flatnonzero(in_difference)) == loci_a - loci_b
    assert set(5 + np.flatnonzero(mask)) == loci_a & set(range(5, 35))
    assert overlap_lengths.sum() == len(loci_a & loci_b)


def test_trinucleotide_counts_are_exact_across_block_boundaries(tmp_path):
    sequence = "".join(np.random.default_rng(1).choice(list("ACGTACGTACGTN"), 600_000))
    genome = build_genome(tmp_path, sequence)
    regions = Intervals(genome.starts + 100, genome.starts + 400_000)

    region_counts, genome_counts = count_trinucleotide_contexts(genome, regions)

    expected_region_counts = count_expected_trinucleotides(sequence, range(100, 400_000))
    expected_genome_counts = count_expected_trinucleotides(sequence, range(1, len(sequence) - 1))
    assert list(region_counts.ravel()) == expected_region_counts
    assert list(genome_counts.ravel()) == expected_genome_counts
    assert find_unmasked_intervals(genome).total_length == len(sequence) - sequence.count("N")
