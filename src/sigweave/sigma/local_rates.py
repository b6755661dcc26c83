"""A sample's local mutation rate: the null model for the distance between its mutations.

Distance is transformed by Ripley's K, the expected number of neighbours within that distance, which
is estimated from pairs of mutations in different tumours of one assay. That accounts for capture
targets, regions without calls, and the rate variation that tumours share.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from sigweave.genome.intervals import Intervals
from sigweave.sigma.assay_groups import (
    ASSAYS,
    GENOME,
    AssayEvidence,
    AssayGroups,
    approximate_pair_fractions,
    group_samples,
)
from sigweave.sigma.clouds import Substitutions

_RATE_WINDOW_GAPS = 20  # long gaps on each side of a mutation from which its rate is estimated
_DISTANCE_GRID = np.append(0, 2 ** np.arange(4, 35))  # bases; where Ripley's K is tabulated
_MAX_POOLED_MUTATIONS = 100_000  # a larger group is thinned before pairs are counted
_MAX_SPACING_MUTATIONS = 20_000  # per sample, for the estimate of its group's spacing
_HASH_MULTIPLIER = np.uint32(2_654_435_761)  # Knuth's multiplicative hash
_REGION_GRID_SIZE = 5000  # evenly spaced loci at which Ripley's K of a set of regions is measured
_MAX_SHORT_GAP_FRACTION = 0.8  # of all gaps, so that a hypermutator has long gaps too
_OVERDISPERSION_RANGE = 10  # times the longest short gap; gaps up to this measure overdispersion
_OVERDISPERSION_PSEUDOCOUNT = 10  # gaps added to both the observed and the expected count
_EPSILON = 1e-15  # avoids division by zero: Ripley's K is constant beyond a tiny genome's length
_FLANK_LENGTH = 30_000  # bases
_MIN_FLANK_EXCESS = 2  # mutations
_MAX_FLANK_RATE_RATIO = 20  # times the sample's median rate; a denser flank is itself clustered


@dataclass(frozen=True, eq=False)
class ThinnedSample:
    """A pseudorandom subset of one sample's mutations, for the estimates from the cohort."""

    mutations: Substitutions
    mutation_count: int  # before thinning

    @classmethod
    def from_substitutions(cls, mutations: Substitutions) -> ThinnedSample:
        return cls(
            deepcopy(_thin_mutations(mutations)), len(mutations)
        )  # a view would retain its batch


def _thin_mutations(mutations: Substitutions) -> Substitutions:
    """Return up to about `_MAX_SPACING_MUTATIONS`, chosen by a hash of each one's index."""
    if len(mutations) <= _MAX_SPACING_MUTATIONS:
        return mutations
    hashes = np.arange(len(mutations), dtype=np.uint32) * _HASH_MULTIPLIER
    hashes = (hashes ^ (hashes >> 15)) * _HASH_MULTIPLIER  # one round alone is evenly spaced
    return mutations[np.flatnonzero(hashes < 2**32 * _MAX_SPACING_MUTATIONS // len(mutations))]


@dataclass(frozen=True, eq=False)
class AssaySpacings:
    """The spacing of each assay in a cohort, and the groups that decide a sample's assay."""

    contig_extents: np.ndarray  # (contigs,): the position of each contig's last mutation
    groups: AssayGroups
    spacings: list[Spacing]  # by assay

    @classmethod
    def from_samples(
        cls, samples: Sequence[ThinnedSample], regions: Intervals | None = None
    ) -> AssaySpacings:
        """Group the `samples` by assay, and estimate each spacing. All calls lie in `regions`."""
        contig_extents = np.zeros(1, np.int64)
        for sample in samples:
            contig_extents = _extend_contigs(contig_extents, sample.mutations)
        genome_length = max(int(contig_extents.sum()), 1)
        evidence = [
            _compute_assay_evidence(sample.mutations, sample.mutation_count, contig_extents)
            for sample in samples
        ]
        groups, assays = group_samples(evidence, genome_length)
        members: list[list[Substitutions]] = [[] for _ in ASSAYS]
        for sample, assay in zip(samples, assays, strict=True):
            members[assay].append(sample.mutations)

        regions = regions or Intervals(np.array([0]), np.array([genome_length]))
        uniform_counts = _count_uniform_pairs(regions)
        min_fractions = uniform_counts / uniform_counts[-1]
        spacings = [
            Spacing.from_samples(members[assay], assay, contig_extents, min_fractions)
            for assay in ASSAYS
        ]
        return cls(contig_extents, groups, spacings)

    def compute_assay_probabilities(self, mutations: Substitutions) -> np.ndarray:
        """Return the posterior probability of each assay, for one sample's `mutations`."""
        evidence = _compute_assay_evidence(
            _thin_mutations(mutations), len(mutations), self.contig_extents
        )
        log_likelihoods = self.groups.compute_log_likelihoods(evidence)
        return np.exp(log_likelihoods - np.logaddexp.reduce(log_likelihoods))


def _compute_assay_evidence(
    mutations: Substitutions, mutation_count: int, contig_extents: np.ndarray
) -> AssayEvidence:
    """`mutations` are a subset of `mutation_count`, and may lie beyond `contig_extents`."""
    loci = np.sort(_compute_loci(mutations, contig_extents), kind="stable")
    return AssayEvidence.from_loci(loci, mutation_count, max(int(contig_extents.sum()), 1))


@dataclass(frozen=True, eq=False)
class Spacing:
    """The null distribution of the distance between mutations in one assay."""

    ripley_k: np.ndarray  # at `_DISTANCE_GRID`, up to a constant factor

    @classmethod
    def from_samples(
        cls,
        samples: Sequence[Substitutions],
        assay: int,
        contig_extents: np.ndarray,
        min_fractions: np.ndarray,
    ) -> Spacing:
        """Estimate Ripley's K from pairs of mutations in different `samples`.

        The fractions of pairs within each grid distance are at least `min_fractions`.
        """
        pair_counts = _count_between_sample_pairs(samples, contig_extents)
        total_pair_count = max(pair_counts[-1], 1)
        if assay != GENOME:
            # Assume typical targets, except where enough pairs show that close ones are rarer.
            upper_limits = (pair_counts + 2 * np.sqrt(pair_counts) + 2) / total_pair_count
            genome_length = max(int(contig_extents.sum()), 1)
            typical = approximate_pair_fractions(assay, _DISTANCE_GRID, genome_length).clip(max=1)
            min_fractions = np.maximum(min_fractions, np.minimum(upper_limits, typical))
        pair_fractions = np.maximum(pair_counts / total_pair_count, min_fractions)

        # Close pairs may be too few to count, but their density is no lower than distant pairs'.
        densities = pair_fractions[1:] / _DISTANCE_GRID[1:]
        densities = np.maximum.accumulate(densities[::-1])[::-1]
        return cls(np.append(0, densities) * _DISTANCE_GRID)

    def compute_ripley_k(self, distances: np.ndarray | float) -> np.ndarray:
        """Return a value proportional to the expected neighbours within `distances` on one side."""
        return np.interp(distances, _DISTANCE_GRID, self.ripley_k)


def _extend_contigs(contig_extents: np.ndarray, mutations: Substitutions) -> np.ndarray:
    """Return a copy of `contig_extents` that contains all `mutations`."""
    last_rows = (
        np.searchsorted(
            mutations.contigs,
            np.arange(mutations.contigs.max(initial=-1) + 1, dtype=mutations.contigs.dtype),
            "right",
        )
        - 1
    )
    last_rows = last_rows[last_rows >= 0]
    contigs = mutations.contigs[last_rows]
    extents = np.zeros(max(len(contig_extents), contigs.max(initial=0) + 1), np.int64)
    extents[: len(contig_extents)] = contig_extents
    extents[contigs] = np.maximum(extents[contigs], mutations.positions[last_rows])
    return extents


def _compute_loci(mutations: Substitutions, contig_extents: np.ndarray) -> np.ndarray:
    """Return positions on the concatenated contigs, so that a sparse sample still has gaps."""
    contig_offsets = np.cumsum(contig_extents) - contig_extents
    return contig_offsets.take(mutations.contigs, mode="clip") + mutations.positions


def _count_between_sample_pairs(
    samples: Sequence[Substitutions], contig_extents: np.ndarray
) -> np.ndarray:
    """Return the number of between-sample pairs within each grid distance."""
    if not samples:
        return np.zeros(len(_DISTANCE_GRID), np.int64)
    stride = 1 + sum(map(len, samples)) // _MAX_POOLED_MUTATIONS
    sample_loci = [_compute_loci(sample[::stride], contig_extents) for sample in samples]
    # A locus that several samples share counts once, for the first of them.
    loci, first_indices = np.unique(np.concatenate(sample_loci), return_index=True)
    sample_sizes = list(map(len, sample_loci))
    sample_indices = np.repeat(np.arange(len(samples)), sample_sizes)[first_indices]
    # Offset the samples beyond the largest distance, so that only within-sample pairs remain.
    separated_loci = np.sort(loci + sample_indices * 2 * _DISTANCE_GRID[-1])
    return _count_pairs(loci) - _count_pairs(separated_loci)


def _count_pairs(loci: np.ndarray) -> np.ndarray:
    """Return the number of pairs of sorted `loci` within each grid distance."""
    next_indices = np.arange(len(loci)) + 1
    pair_counts = [
        (np.searchsorted(loci, loci + distance, "right") - next_indices).sum()
        for distance in _DISTANCE_GRID
    ]
    return np.array(pair_counts)


def _count_uniform_pairs(regions: Intervals) -> np.ndarray:
    """Return the relative number of pairs of bases of `regions` within each grid distance."""
    cumulative_lengths = np.cumsum(regions.ends - regions.starts)
    offsets = np.linspace(0, cumulative_lengths[-1], _REGION_GRID_SIZE, endpoint=False)
    region_indices = np.searchsorted(cumulative_lengths, offsets, "right")
    loci = (regions.ends[region_indices] - cumulative_lengths[region_indices] + offsets)[:, None]
    return regions.count_overlap(loci - _DISTANCE_GRID, loci + _DISTANCE_GRID).sum(axis=0)


@dataclass(frozen=True, eq=False)
class LocalRates:
    """One sample's rates, (2, mutations): before and after each mutation, per unit of K."""

    assay_probabilities: np.ndarray  # (assays,)
    spacing: Spacing  # of the likeliest assay
    regional: np.ndarray  # from gaps too long for a cloud
    local: np.ndarray  # the same, but raised where the flank is clearly denser

    @classmethod
    def from_substitutions(
        cls, mutations: Substitutions, threshold: int, spacings: AssaySpacings
    ) -> LocalRates:
        """Estimate the rates around `mutations`, whose clouds have gaps up to `threshold`."""
        assay_probabilities = spacings.compute_assay_probabilities(mutations)
        spacing = spacings.spacings[assay_probabilities.argmax()]
        contig_extents = _extend_contigs(spacings.contig_extents, mutations)
        loci = _compute_loci(mutations, contig_extents)
        # The first gap wraps around from the last mutation.
        gaps = np.diff(loci, prepend=loci[-1:] - contig_extents.sum() - threshold)
        max_short_gap: float = threshold
        if np.count_nonzero(gaps <= threshold) > _MAX_SHORT_GAP_FRACTION * len(gaps):
            max_short_gap = min(threshold, np.quantile(gaps, _MAX_SHORT_GAP_FRACTION))
        if np.count_nonzero(gaps > max_short_gap) < 2:
            mean_rate = len(gaps) / spacing.compute_ripley_k(max(gaps.sum(), 1))
            uniform_rates = np.full((2, len(gaps)), mean_rate)
            return cls(assay_probabilities, spacing, uniform_rates, uniform_rates)
        regional = _estimate_regional_rates(gaps, max_short_gap, spacing)
        local = _raise_dense_flanks(regional, loci, gaps, max_short_gap, spacing)
        return cls(assay_probabilities, spacing, regional, local)


def _raise_dense_flanks(
    regional_rates: np.ndarray,
    loci: np.ndarray,
    gaps: np.ndarray,
    max_short_gap: float,
    spacing: Spacing,
) -> np.ndarray:
    """Return `regional_rates`, replaced by a flank's own rate where that is clearly higher."""
    # Each flank runs from `flank_start` to `_FLANK_LENGTH` bases away.
    flank_start = int(min(max_short_gap, _FLANK_LENGTH / 2))
    flank_k = spacing.compute_ripley_k(_FLANK_LENGTH) - spacing.compute_ripley_k(flank_start)
    max_rate = _MAX_FLANK_RATE_RATIO * np.median(regional_rates[0, gaps > max_short_gap])
    # Only a flank of more than `_MIN_FLANK_EXCESS` mutations can be denser.
    offset = _MIN_FLANK_EXCESS + 1
    first_rows = np.flatnonzero(loci[offset:] - loci[:-offset] <= _FLANK_LENGTH)
    sides = (
        (first_rows + offset, -_FLANK_LENGTH, -flank_start),
        (first_rows, flank_start, _FLANK_LENGTH),
    )
    local_rates = regional_rates.copy()
    for rates, (rows, start, stop) in zip(local_rates, sides, strict=True):
        counts = np.searchsorted(loci, loci[rows] + stop) - np.searchsorted(
            loci, loci[rows] + start
        )
        expected_counts = rates[rows] * flank_k
        # An upper limit of about two standard deviations for a Poisson count.
        is_denser = counts > expected_counts + 2 * np.sqrt(expected_counts) + _MIN_FLANK_EXCESS
        flank_rates = np.minimum(counts / (flank_k + _EPSILON), max_rate)
        rates[rows] = np.maximum(rates[rows], np.where(is_denser, flank_rates, 0))
    return local_rates


def _estimate_regional_rates(
    gaps: np.ndarray, max_short_gap: float, spacing: Spacing
) -> np.ndarray:
    """Return rates, (2, mutations), from the nearest gaps above `max_short_gap` on each side.

    Clusters do not affect long gaps. The exponential distribution is memoryless, so a gap's excess
    over `max_short_gap` has the same rate as a whole gap.
    """
    is_long = gaps > max_short_gap
    short_k = spacing.compute_ripley_k(max_short_gap)
    excesses = spacing.compute_ripley_k(gaps[is_long]) - short_k
    window = min(_RATE_WINDOW_GAPS, len(excesses))
    cumulative = np.cumsum(np.concatenate([excesses[-window:], excesses, excesses[:window]]))
    window_rates = (window - 1) / (cumulative[window:] - cumulative[:-window] + _EPSILON)
    side_rates = np.array([window_rates[: len(excesses)], window_rates[window:]])

    # If the rate varies within a window, the shortest long gaps are over-represented.
    max_excess = spacing.compute_ripley_k(_OVERDISPERSION_RANGE * max_short_gap) - short_k
    observed_count = (excesses < max_excess).sum() + _OVERDISPERSION_PSEUDOCOUNT
    expected_count = (
        side_rates.mean(axis=0) @ np.minimum(excesses, max_excess) + _OVERDISPERSION_PSEUDOCOUNT
    )
    overdispersion = max(observed_count / expected_count, 1)
    return (side_rates * overdispersion).take(np.cumsum(is_long) - 1, axis=1)
