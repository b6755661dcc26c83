"""Clustering of replicates, and silhouette widths."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from sigweave.extraction.consensus import cluster_replicates, compute_silhouettes

REPLICATE_COUNT = 20
RANK = 4
CHANNEL_COUNT = 30


@pytest.fixture
def signatures():
    """Noisy replicates of the same signatures, in the same order."""
    rng = np.random.default_rng(1)
    centroids = rng.random((RANK, CHANNEL_COUNT)) ** 4
    return centroids + 0.3 * rng.random((REPLICATE_COUNT, RANK, CHANNEL_COUNT))


def test_cluster_replicates_inverts_permutations(signatures):
    rng = np.random.default_rng(2)
    permutations = np.array([rng.permutation(RANK) for _ in range(REPLICATE_COUNT)])
    permuted_signatures = np.take_along_axis(signatures, permutations[:, :, None], axis=1)

    member_indices = cluster_replicates(permuted_signatures)

    original_indices = np.take_along_axis(permutations, member_indices, axis=1)
    assert (original_indices == original_indices[0]).all()


def test_silhouettes_match_scikit_learn(signatures):
    actual = compute_silhouettes(signatures)

    labels = np.tile(range(RANK), REPLICATE_COUNT)
    widths = silhouette_samples(signatures.reshape(-1, CHANNEL_COUNT), labels, metric="cosine")
    np.testing.assert_allclose(actual, widths.reshape(REPLICATE_COUNT, RANK).mean(axis=0))
