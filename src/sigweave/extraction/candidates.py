"""Merge the signatures that the searches found in the parts of a cohort, and rank the result."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from sigweave.extraction.consensus import MIN_SILHOUETTE, compute_silhouettes, match_rows
from sigweave.extraction.factors import EPSILON, average_spectra, compute_cosines
from sigweave.extraction.partition import PART_COUNTS
from sigweave.extraction.rank_moves import fit_mixture
from sigweave.extraction.results import SearchResult

# A cosine distance. Closer signatures are merged, and one this close to a mixture is dropped.
_MIN_DISTANCE = 0.04
_MIN_SUPPORT = 1 / 3  # the fraction of the searches that must contribute to a candidate


def rank_candidates(
    search_results: Sequence[SearchResult], fixed_signatures: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return the candidates, (candidates, channels), strongest first, and how many are stable.

    The order is from backward elimination. A candidate's value is the number of parts in which it
    was found, times its distance from the nearest mixture of two others. Such mixtures are dropped,
    and unstable candidates go before stable ones. `fixed_signatures` come first.
    """
    fixed_count = len(fixed_signatures)
    candidates, sizes = _merge_signatures(search_results, fixed_signatures)
    pair_distances = compute_pair_distances(candidates)
    remaining = np.arange(len(candidates))
    eliminated: list[int] = []
    stable_count = 0
    while len(remaining) > max(fixed_count, 1):
        free = remaining[fixed_count:]
        distances = pair_distances[np.ix_(free, remaining, remaining)].min(axis=(1, 2))
        is_failing = is_mixture = distances < _MIN_DISTANCE
        if not stable_count:
            members = np.array(
                [
                    select_members(candidates[remaining], search_results, index)[1]
                    for index in range(len(search_results))
                ]
            )
            is_failing = is_mixture | (compute_silhouettes(members)[fixed_count:] < MIN_SILHOUETTE)
        if not is_failing.any():
            stable_count = stable_count or len(remaining)
        weakest = np.lexsort((sizes[free] * distances, ~is_failing))[0]
        if not is_mixture[weakest]:
            eliminated.append(free[weakest])
        remaining = np.delete(remaining, fixed_count + weakest)
    return candidates[[*remaining, *reversed(eliminated)]], stable_count or len(remaining)


def select_members(
    signatures: np.ndarray, search_results: Sequence[SearchResult], replicate_index: int
) -> np.ndarray:
    """Return one replicate's one-to-one matches to `signatures`, and their bootstrap refits.

    A replicate draws on consecutive searches, one for each size of part. The shape is (2, rank,
    channels), with zeros if the searches have too few signatures.
    """
    indices = np.unique((replicate_index + np.arange(len(PART_COUNTS))) % len(search_results))
    pool = SearchResult.from_parts([search_results[index] for index in indices], fixed_count=0)
    members = np.zeros((2, *signatures.shape))
    rows, matches = match_rows(signatures, pool.signatures)
    members[:, rows] = pool.signatures[matches], pool.bootstrap_signatures[matches]
    return members


def _merge_signatures(
    search_results: Sequence[SearchResult], fixed_signatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `fixed_signatures` and the centroids of the searches' clusters, with their sizes.

    A cluster needs enough searches, and must not be a mixture of the larger clusters. A test
    against all others would drop the common flat signatures, which rare ones can reconstruct.
    """
    pools = [result.signatures[len(fixed_signatures) :] for result in search_results]
    signatures = np.vstack(pools)
    search_indices = np.repeat(np.arange(len(pools)), [len(pool) for pool in pools])
    labels = np.zeros(len(signatures))
    if len(signatures) > 1:
        labels = fcluster(linkage(signatures, "average", "cosine"), _MIN_DISTANCE, "distance")
    min_search_count = min(max(_MIN_SUPPORT * len(pools), 2), len(pools))
    centroids = list(fixed_signatures)
    sizes = [np.inf] * len(fixed_signatures)
    for is_member in sorted(labels == np.unique(labels)[:, None], key=np.sum, reverse=True):
        centroid = average_spectra(signatures[is_member])
        is_supported = len(np.unique(search_indices[is_member])) >= min_search_count
        if not centroids or (
            is_supported and fit_mixture(centroid, np.array(centroids))[1] < 1 - _MIN_DISTANCE
        ):
            centroids.append(centroid)
            sizes.append(is_member.sum())
    return np.array(centroids), np.array(sizes)


def compute_pair_distances(signatures: np.ndarray) -> np.ndarray:
    """Return the cosine distance of signature i from the nearest mixture of j and k, as [i, j, k].

    It is 1 where j or k is i.
    """
    cosines = compute_cosines(signatures, signatures)
    first, second = cosines[:, :, None], cosines[:, None, :]
    first_weights, second_weights = first - cosines * second, second - cosines * first
    explained = (first_weights * first + second_weights * second) / (1 - cosines**2 + EPSILON)
    is_interior = (first_weights > EPSILON) & (second_weights > EPSILON)
    distances = 1 - np.where(is_interior, np.sqrt(np.abs(explained)), np.maximum(first, second))
    indices = np.arange(len(signatures))
    distances[indices, indices, :] = distances[indices, :, indices] = 1
    return distances
