"""Cluster bootstrap replicates and score the clusters (steps 5 and 6 of Alexandrov et al. 2013)."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from sigweave.extraction.factors import (
    Factors,
    compute_cosines,
    compute_kl_divergence,
    normalise_l2,
)
from sigweave.extraction.results import Replicates

MIN_SILHOUETTE = 0.5  # of every signature of a reproducible solution
_CLUSTERING_START_COUNT = 5


@dataclass(frozen=True, eq=False)
class ConsensusSolution:
    """The solution at one rank: fixed signatures first, then the rest by descending silhouette."""

    factors: Factors
    silhouettes: np.ndarray  # (rank,): the mean silhouette width of each signature's cluster
    frobenius_error: float  # the sum of squared residuals
    divergence: float  # generalised Kullback-Leibler, in nats
    # The largest cosine distance between a centroid of the first half of the replicates and
    # the same centroid of all of them. It measures convergence in the number of replicates.
    drift: float
    members: Replicates  # with signatures in the order of `factors`

    @property
    def replicate_count(self) -> int:
        return len(self.members.signatures)


def build_consensus(
    counts: np.ndarray,
    replicates: Replicates,
    fixed_count: int = 0,
    estimate: Factors | None = None,
) -> ConsensusSolution:
    """Cluster the signatures of `replicates`, and score the solution against `counts`.

    The solution is the cluster means or, if given, `estimate`, whose signatures then serve as
    the centroids. The first `fixed_count` signatures keep their indices.
    """
    member_indices = _assign_members(replicates.signatures, fixed_count, estimate)[:, :, None]
    signatures = np.take_along_axis(replicates.signatures, member_indices, axis=1)
    exposures = np.take_along_axis(replicates.exposures, member_indices, axis=1)
    silhouettes = compute_silhouettes(signatures)
    free_order = np.argsort(-silhouettes[fixed_count:], kind="stable")
    order = np.r_[:fixed_count, fixed_count + free_order]

    centroids = signatures.mean(axis=0, dtype=float)
    half_centroids = signatures[: max(1, len(signatures) // 2)].mean(axis=0, dtype=float)
    half_cosines = (normalise_l2(half_centroids) * normalise_l2(centroids)).sum(axis=1)
    if estimate is None:
        estimate = Factors.from_unnormalised(centroids, exposures.mean(axis=0, dtype=float))
    return ConsensusSolution(
        factors=estimate.select_signatures(order),
        silhouettes=silhouettes[order],
        frobenius_error=float(np.square(counts - estimate.reconstruct()).sum()),
        divergence=compute_kl_divergence(counts, estimate.reconstruct()),
        drift=float(1 - half_cosines.min()),
        members=replace(replicates, signatures=signatures[:, order], exposures=exposures[:, order]),
    )


def _assign_members(
    signatures: np.ndarray, fixed_count: int, estimate: Factors | None
) -> np.ndarray:
    """Return the index of the signature that each replicate contributes to each cluster."""
    replicate_count, rank, _ = signatures.shape
    member_indices = np.tile(np.arange(rank), (replicate_count, 1))
    if rank > fixed_count:
        free_signatures = signatures[:, fixed_count:]
        if estimate is None:
            free_indices = cluster_replicates(free_signatures)
        else:
            centroids = normalise_l2(estimate.signatures[fixed_count:])
            free_indices = _match_to_centroids(centroids, normalise_l2(free_signatures))
        member_indices[:, fixed_count:] = fixed_count + free_indices
    return member_indices


def match_rows(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows of `a` and `b` one to one, with the highest total cosine. Return their indices."""
    return linear_sum_assignment(compute_cosines(a, b), maximize=True)


def _match_to_centroids(centroids: np.ndarray, unit_signatures: np.ndarray) -> np.ndarray:
    """Match each replicate's signatures one-to-one to `centroids`, maximising the total cosine."""
    cosines = centroids @ unit_signatures.swapaxes(1, 2)
    return np.array([linear_sum_assignment(matrix, maximize=True)[1] for matrix in cosines])


def cluster_replicates(signatures: np.ndarray) -> np.ndarray:
    """Cluster `signatures`, (replicates, rank, channels), by constrained spherical k-means.

    Each replicate contributes exactly one signature to each cluster. Return that signature's
    index, (replicates, rank). Each of the first few replicates initialises one run.
    """
    unit_signatures = normalise_l2(signatures)
    best_indices = np.zeros(signatures.shape[:2], int)
    best_cohesion = -np.inf
    for centroids in unit_signatures[:_CLUSTERING_START_COUNT]:
        previous_cohesion = -np.inf
        while True:
            indices = _match_to_centroids(centroids, unit_signatures)
            sums = np.take_along_axis(unit_signatures, indices[:, :, None], axis=1).sum(axis=0)
            centroids = normalise_l2(sums)
            cohesion = np.linalg.norm(sums, axis=1).sum()  # the total cosine to the centroids
            if cohesion <= previous_cohesion:
                break
            previous_cohesion = cohesion
        if cohesion > best_cohesion:
            best_indices = indices
            best_cohesion = cohesion
    return best_indices


def compute_silhouettes(signatures: np.ndarray) -> np.ndarray:
    """Return each cluster's mean silhouette width under the cosine distance.

    `signatures` is (replicates, clusters, channels). With one cluster or replicate the width is 1.
    """
    replicate_count, rank, _ = signatures.shape
    if rank == 1 or replicate_count == 1:
        return np.ones(rank)
    unit_signatures = normalise_l2(signatures.astype(float))
    # The total cosine to a cluster is the dot product with its sum, so no pairwise loop is needed.
    total_cosines = unit_signatures @ unit_signatures.sum(axis=0).T
    within_totals = np.diagonal(total_cosines, axis1=1, axis2=2) - 1  # without the member itself
    nearest_totals = np.where(np.eye(rank, dtype=bool), -np.inf, total_cosines).max(axis=2)
    within_distances = 1 - within_totals / (replicate_count - 1)
    nearest_distances = 1 - nearest_totals / replicate_count
    denominators = np.maximum(np.maximum(nearest_distances, within_distances), 1e-12)
    return ((nearest_distances - within_distances) / denominators).mean(axis=0)
