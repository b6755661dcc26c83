"""The classification of clouds, on small samples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.independent_mutations import CONTIG_LENGTH, find_cohort_clusters, make_sample

from sigweave.sigma.cluster_types import CloudFeatures, ClusterTypes


@given(
    loci=st.lists(st.integers(0, 30_000) | st.integers(0, 3 * CONTIG_LENGTH), max_size=30),
    threshold=st.integers(1, 10**5),
)
def test_probabilities_are_valid_for_any_sample(loci, threshold):
    sample = make_sample(sorted(loci), np.random.default_rng(0))

    (result,) = find_cohort_clusters([sample], threshold)

    values = np.append(result.q_values, [result.expected_cloud_fraction, result.excess_p_value])
    assert ((values >= 0) & (values <= 1)).all()
    opens_cloud = sample.is_in_cloud(threshold) & (sample.compute_gaps() > threshold)
    assert len(result.classes) == opens_cloud.sum()


def test_posteriors_of_single_cloud_match_enumeration_of_runs():
    rng = np.random.default_rng(1)
    size, mutation_count, prior_count = 7, 500, 0.1
    features = CloudFeatures(
        opens_cloud=np.arange(size) == 0,
        channels=rng.integers(96, size=size),
        log_channel_probabilities=np.log(rng.uniform(0.005, 0.02, size)),
        gap_bins=rng.integers(11, size=size),
        log_densities=np.log(rng.uniform(1e-4, 1e-3, size)),
        strand_ratios=2.0 * rng.integers(2, size=size),
    )
    types = ClusterTypes(
        rng.dirichlet(np.full(96, 5), 4), rng.uniform(0, 0.01, (4, 11)), *rng.random((2, 4))
    )

    null_probability, large_probability = types.compute_posteriors(features, mutation_count, 6)

    channels = types.spectra[:, features.channels] / np.exp(features.log_channel_probabilities)
    channels[0] = 1
    links = types.gap_densities[:, features.gap_bins] / np.exp(features.log_densities)
    links *= (
        np.outer(types.coordinations, features.strand_ratios) + 1 - types.coordinations[:, None]
    )
    extensions = types.extension_probabilities
    odds_by_size = np.zeros(size + 1)
    for start in range(size):
        for stop in range(start + 2, size + 1):
            ratios = channels[:, start:stop].prod(axis=1) * links[:, start + 1 : stop].prod(axis=1)
            size_probabilities = (1 - extensions) * extensions ** (stop - start - 2)
            odds_by_size[stop - start] += ratios @ size_probabilities * prior_count / mutation_count
    assert null_probability == pytest.approx(1 / (1 + odds_by_size.sum()))
    assert large_probability == pytest.approx(odds_by_size[6:].sum() / odds_by_size.sum())
