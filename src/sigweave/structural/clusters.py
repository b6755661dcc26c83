"""Detection of clustered rearrangements by piecewise constant fitting (Nik-Zainal et al. 2016)."""

from itertools import pairwise

import numpy as np
import pandas as pd

_MIN_SEGMENT_SIZE = 10  # breakpoints per segment of the fit
_MIN_DENSITY_RATIO = 10  # breakpoint density of a cluster over the sample's genome-wide mean


def find_clustered_junctions(junctions: pd.DataFrame, genome_length: float) -> np.ndarray:
    """Return whether each junction has a breakpoint in a cluster of its sample's breakpoints.

    `junctions` has a categorical `sample`, chromosome indices `chrom1` and `chrom2`, and positions
    `pos1` and `pos2`. `genome_length` is in bp.
    """
    # One element per breakpoint: all first breakpoints, then all second breakpoints.
    sample_codes = np.tile(junctions["sample"].cat.codes, 2)
    chrom_indices = np.r_[junctions["chrom1"], junctions["chrom2"]]
    positions = np.r_[junctions["pos1"], junctions["pos2"]]
    breakpoint_counts = np.maximum(np.bincount(sample_codes), 1)
    max_mean_distances = genome_length / breakpoint_counts / _MIN_DENSITY_RATIO

    # A group is the breakpoints of one sample on one chromosome.
    order = np.lexsort((positions, chrom_indices, sample_codes))
    ends_group = (np.diff(sample_codes[order]) != 0) | (np.diff(chrom_indices[order]) != 0)
    group_bounds = np.r_[0, np.flatnonzero(ends_group) + 1, len(order)]
    is_clustered = np.zeros(len(order), bool)
    for group_index in np.flatnonzero(np.diff(group_bounds) > _MIN_SEGMENT_SIZE):
        indices = order[group_bounds[group_index] : group_bounds[group_index + 1]]
        max_mean_distance = max_mean_distances[sample_codes[indices[0]]]
        is_clustered[indices] = _find_clustered_breakpoints(positions[indices], max_mean_distance)
    return is_clustered[: len(junctions)] | is_clustered[len(junctions) :]


def _find_clustered_breakpoints(positions: np.ndarray, max_mean_distance: float) -> np.ndarray:
    """Return whether each of one chromosome's sorted breakpoint `positions` is in a cluster.

    A cluster is a segment of the fit whose mean distance between breakpoints is at most
    `max_mean_distance` bp, and whose density is at least that of the whole chromosome.
    """
    distances = np.diff(positions, prepend=0).clip(min=1)
    chromosome_span = positions[-1] - positions[0]
    is_clustered = np.zeros(len(positions), bool)
    for start, stop in pairwise(fit_piecewise_constant(distances)):
        segment_span = positions[stop - 1] - positions[start]
        is_dense = (stop - start) * chromosome_span >= len(positions) * segment_span
        is_clustered[start:stop] = is_dense and distances[start:stop].mean() <= max_mean_distance
    return is_clustered


def fit_piecewise_constant(values: np.ndarray, min_size: int = _MIN_SEGMENT_SIZE) -> list[int]:
    """Return the bounds `[0, ..., len(values)]` of the least-squares piecewise constant fit.

    Each segment has at least `min_size` values. Dynamic programming maximises the sum over segments
    of (segment sum)^2 / (segment size), which minimises the squared error. The authors' penalty per
    segment is omitted, because it is negligible compared with squared distances in bp.
    """
    value_count = len(values)
    if value_count < 2 * min_size:
        return [0, value_count]
    prefix_sums = np.r_[0, values.cumsum()].astype(float)
    # For the optimal fit of values[:i]: its score, and the start of its last segment.
    best_scores = np.r_[0, np.full(value_count, -np.inf)]
    best_starts = np.zeros(value_count + 1, int)

    # `min_size` consecutive stops do not depend on each other, so they are solved together.
    for first_stop in range(min_size, value_count + 1, min_size):
        stops = np.arange(first_stop, min(first_stop + min_size, value_count + 1))
        sizes = stops[:, None] - np.arange(first_stop)  # (stops, starts)
        segment_sums = prefix_sums[stops, None] - prefix_sums[:first_stop]
        scores = best_scores[:first_stop] + segment_sums**2 / sizes
        scores[sizes < min_size] = -np.inf
        best_scores[stops] = scores.max(axis=1)
        best_starts[stops] = scores.argmax(axis=1)

    bounds = [value_count]
    while bounds[-1] > 0:
        bounds.append(int(best_starts[bounds[-1]]))
    return bounds[::-1]
