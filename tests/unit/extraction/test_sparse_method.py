"""The components of the sparse (default) extraction method."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.simulated_catalogs import simulate_study

from sigweave.extraction.candidates import compute_pair_distances, rank_candidates
from sigweave.extraction.evidence import estimate_nb_size
from sigweave.extraction.factors import Factors
from sigweave.extraction.identifiability import resolve_mixing
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.partition import get_part_count, partition_samples
from sigweave.extraction.rank_moves import fit_mixture
from sigweave.extraction.recovery import score_recovery
from sigweave.extraction.results import SearchResult
from sigweave.extraction.sparse import SparseNMF
from sigweave.simulation.signatures import build_rule_signatures, sample_catalog


def test_estimate_nb_size_recovers_simulated_size():
    truth = simulate_study(signatures=1, mutations=20_000)
    counts = sample_catalog(truth.signatures, truth.exposures, np.random.default_rng(1), 25).counts

    actual = estimate_nb_size(counts.astype(float), Factors(truth.signatures, truth.exposures))

    assert actual == pytest.approx(25, rel=0.15)


def test_resolve_mixing_separates_cooccurring_signatures():
    rng = np.random.default_rng(1)
    true_signatures = build_rule_signatures()[["Editing_CT", "Editing_CG"]].T.to_numpy()
    exposures = rng.lognormal(7, 0.3, (2, 80))
    model = SparseNMF(sample_catalog(true_signatures, exposures, rng).counts, nb_size=1000)
    mixed_signatures = np.array([[1, 0], [0.4, 0.6]]) @ true_signatures
    assert score_recovery(true_signatures, mixed_signatures).cosines.min() < 0.9

    resolved = resolve_mixing(model, model.initialise_exposures(mixed_signatures))

    assert score_recovery(true_signatures, resolved.signatures).cosines.min() > 0.99


@given(sample_count=st.integers(1, 3000), search_index=st.integers(0, 5))
def test_partition_has_every_sample_once(sample_count, search_index):
    rng = np.random.default_rng(sample_count)
    counts = 1 + rng.poisson(3, (6, sample_count))

    parts = partition_samples(counts, get_part_count(sample_count, search_index), rng)

    assert sorted(np.concatenate(parts)) == list(range(sample_count))
    assert min(map(len, parts)) >= min(sample_count, 75)


def test_partition_separates_tumor_types():
    rng = np.random.default_rng(1)
    tumor_types = rng.permutation(np.arange(200) % 2)
    spectra = rng.dirichlet(np.ones(96), 2)
    counts = rng.poisson(spectra[tumor_types].T * rng.lognormal(7, 1, 200))

    parts = partition_samples(counts, 2, rng)

    assert [len(set(tumor_types[part])) for part in parts] == [1, 1]


def test_candidates_exclude_blends_and_rank_unstable_signatures_last():
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(96, 0.3), 4)
    pool = np.vstack([signatures, signatures[:2].mean(axis=0)])

    def simulate_search():
        bootstrap = pool.copy()
        bootstrap[3] = signatures[rng.integers(3)]  # it collapses into another signature
        stray_signature = rng.dirichlet(np.ones(96), 1)
        pools = np.vstack([pool, stray_signature]), np.vstack([bootstrap, stray_signature])
        return SearchResult(*pools, cost=0, nb_size=100)

    candidates, stable_count = rank_candidates([simulate_search() for _ in range(12)], pool[:0])

    assert (len(candidates), stable_count) == (4, 3)
    np.testing.assert_allclose(candidates[3], signatures[3])


@given(seed=st.integers(0, 1000), concentration=st.sampled_from([0.1, 1, 10]))
def test_pair_distances_match_non_negative_least_squares(seed, concentration):
    signatures = np.random.default_rng(seed).dirichlet(np.full(12, concentration), 5)

    distances = compute_pair_distances(signatures)

    for j, k in combinations(range(1, 5), 2):
        expected = 1 - fit_mixture(signatures[0], signatures[[j, k]])[1]
        assert distances[0, j, k] == pytest.approx(expected, abs=1e-5)


def test_candidate_that_is_minor_in_every_sample_is_dropped():
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(96, 0.3), 3)
    exposures = np.tile([[5000], [150], [0]], 700)
    exposures[2, 0] = 2000  # one carrier is enough
    counts = sample_catalog(signatures, exposures, rng).counts
    results = {(index, 0): SearchResult(signatures, signatures, 0, 100) for index in range(3)}

    candidates = ExtractionMethod().create_sparse_extractor(counts).pool_searches(results)

    np.testing.assert_allclose(sorted(candidates.signatures[:, 0]), sorted(signatures[[0, 2], 0]))


@given(sample_count=st.integers(601, 100_000), search_index=st.integers(0, 5))
def test_part_size_is_bounded(sample_count, search_index):
    assert 75 <= sample_count / get_part_count(sample_count, search_index) <= 1200
