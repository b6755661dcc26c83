"""One sample's mutations as early, late, otherwise clonal or subclonal, from reads and copy number.

The classes are those of Gerstung et al. (2020). A clonal mutation on several copies preceded their
gain. One on a single copy followed it, unless an allele that was not gained can carry it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sigweave.evolution.clones import CloneFit, CopyNumbers, fit_clones
from sigweave.evolution.reads import Reads
from sigweave.evolution.sheet_values import UntimedError
from sigweave.genome import human
from sigweave.genome.sequence import match_contig_names, normalise_contig_name

TIMINGS = ("early", "late", "clonal", "subclonal")
EARLY, LATE, CLONAL, SUBCLONAL = range(len(TIMINGS))
MIN_TIMED_MUTATIONS = 20
# Callers fit purity and copy number together, so a larger error discredits the copy numbers too.
MAX_PURITY_RATIO = 1.5
_MIN_CLONAL_FRACTION = 0.1  # of the mutations outside the tail
_MIN_STRATUM_SIZE = 20  # mutations, for a segment to be a stratum of its own
_POSITION_BITS = 40


@dataclass(frozen=True, eq=False)
class SampleTiming:
    """The mutations that could be timed, and the model of their reads."""

    rows: np.ndarray  # indices among the sample's mutations
    reads: Reads
    copy_numbers: CopyNumbers
    segment_indices: np.ndarray
    fit: CloneFit

    @property
    def can_be_late(self) -> np.ndarray:
        return (self.copy_numbers.major > 1) & (self.copy_numbers.minor != 1)

    @cached_property
    def state_timings(self) -> np.ndarray:
        """The index in `TIMINGS` of each of the model's states, (mutations, states)."""
        timings = np.full(self.fit.probabilities.shape, SUBCLONAL)
        timings[:, : self.fit.multiplicities.shape[1]] = EARLY
        timings[:, 0] = np.where(self.can_be_late, LATE, CLONAL)
        return timings

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(mutations, timings), from the reads alone."""
        return self.sum_by_timing(self.fit.probabilities)

    def sum_by_timing(self, state_probabilities: np.ndarray) -> np.ndarray:
        masks = (self.state_timings == timing for timing in range(len(TIMINGS)))
        return np.column_stack([(state_probabilities * mask).sum(axis=1) for mask in masks])

    @cached_property
    def strata(self) -> np.ndarray:
        """An index for each segment with many mutations, and for each copy number of the others."""
        is_large = np.bincount(self.segment_indices)[self.segment_indices] >= _MIN_STRATUM_SIZE
        return np.where(is_large, self.segment_indices, -1 - self.copy_numbers.encode_states())

    def find_purity_problem(self, given_purity: float) -> str:
        """Return why `given_purity` cannot be right, or "" if it can."""
        probabilities = self.fit.probabilities
        clonal_count = len(probabilities) - self.probabilities[:, SUBCLONAL].sum()
        if clonal_count < _MIN_CLONAL_FRACTION * (len(probabilities) - probabilities[:, -1].sum()):
            return f"purity contradicted: there is no clonal peak at a purity of {given_purity:.2f}"
        if abs(np.log(self.fit.purity / given_purity)) > np.log(MAX_PURITY_RATIO):
            return (
                f"purity contradicted: the clonal peak implies {self.fit.purity:.2f}, not"
                f" {given_purity:.2f}"
            )
        return ""


def time_mutations(
    mutations: pd.DataFrame,
    segments: pd.DataFrame,
    purity: float,
    is_male: bool | None,
    damage_limit: float = 0,
) -> SampleTiming:
    """Fit the model to the `mutations` that have reads and a copy number, or raise `UntimedError`.

    `mutations` has chrom, pos, alt_count and depth. Those with an allele fraction of at most
    `damage_limit` are left out. `segments` has chrom, start, end, major and minor.
    """
    alt_counts, depths = mutations["alt_count"].to_numpy(), mutations["depth"].to_numpy()
    if len(mutations) and np.isnan(alt_counts).all():
        raise UntimedError("no read counts")
    if segments.empty:
        raise UntimedError("no allele-specific copy number")
    segment_indices, copy_numbers = find_copy_numbers(mutations, segments, is_male)
    rows = np.flatnonzero((copy_numbers.major > 0) & (alt_counts / depths > damage_limit))
    reads = Reads.from_counts(alt_counts[rows], depths[rows], damage_limit) if len(rows) else None
    usable_count = reads.is_detectable.sum() if reads else 0
    if not reads or usable_count < MIN_TIMED_MUTATIONS:
        raise UntimedError(
            f"too few mutations: {usable_count} have reads and a copy number, and"
            f" {MIN_TIMED_MUTATIONS} are needed"
        )
    copy_numbers = copy_numbers.select_rows(rows)
    fit = fit_clones(reads, copy_numbers, purity)
    return SampleTiming(rows, reads, copy_numbers, segment_indices[rows], fit)


def find_copy_numbers(
    mutations: pd.DataFrame, segments: pd.DataFrame, is_male: bool | None
) -> tuple[np.ndarray, CopyNumbers]:
    """Return each mutation's row of `segments`, and its copy numbers; `major` is 0 if unknown.

    A man's X or Y with two alleles was called as if it were diploid, so it is unknown. With an
    unknown sex, so is an X with one allele.
    """
    chrom_codes, names = pd.factorize(pd.concat([mutations["chrom"], segments["chrom"]]))
    names = [*map(normalise_contig_name, names)]
    contigs = tuple(dict.fromkeys([*human.CHROMOSOMES, *names]))
    if "X" in names and len(contigs) <= len(human.CHROMOSOMES) + 2:  # 23 and 24 are then X and Y
        contigs = tuple(name for name in contigs if name not in ("23", "24"))
    contig_indices = match_contig_names(contigs, names)[chrom_codes]
    mutation_offsets, segment_offsets = np.split(contig_indices << _POSITION_BITS, [len(mutations)])
    loci = mutation_offsets + mutations["pos"].to_numpy()
    starts, ends = (segment_offsets + segments[name].to_numpy() for name in ("start", "end"))
    order = np.argsort(starts, kind="stable")
    indices = order[(np.searchsorted(starts[order], loci, "right") - 1).clip(0)]
    major, minor = (segments[name].to_numpy()[indices] for name in ("major", "minor"))

    is_x, is_y = (contig_indices[: len(mutations)] == contigs.index(name) for name in "XY")
    is_hemizygous = is_y | (is_x & (is_male is True))
    is_known = (starts[indices] <= loci) & (loci <= ends[indices])
    is_known &= ~(is_hemizygous & (minor > 0)) & ~(is_x & (minor == 0) & (is_male is None))
    return indices, CopyNumbers(major * is_known, minor, np.where(is_hemizygous, 1, 2))
