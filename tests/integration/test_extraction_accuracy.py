"""The accuracy of de novo extraction on simulated cohorts."""

import numpy as np
import pandas as pd
import pytest
from support.simulated_catalogs import (
    FAST_SPARSE_METHOD,
    PUBLISHED_METHOD,
    build_sbs96_table,
    simulate_study,
)

import sigweave as sw
from sigweave.associations.contrasts import compare_outer_contexts, compare_strands
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.recovery import score_recovery
from sigweave.simulation.power import simulate_recovery
from sigweave.simulation.signatures import Design, sample_catalog


@pytest.mark.parametrize("method", [PUBLISHED_METHOD, FAST_SPARSE_METHOD], ids=["kl", "sparse"])
def test_ten_signatures_of_published_design_are_recovered(method):
    truth = simulate_study()

    solution = extract_signatures(truth.counts, method, replicate_count=8).solution

    assert len(solution.factors) == 10
    assert solution.silhouettes.mean() > 0.96
    assert score_recovery(truth.signatures, solution.factors.signatures).cosines.mean() > 0.98
    np.testing.assert_allclose(
        solution.factors.exposures.sum(axis=0), truth.counts.sum(axis=0), rtol=0.02
    )


@pytest.mark.parametrize(
    ("method", "nb_size"),
    [(PUBLISHED_METHOD, np.inf), (FAST_SPARSE_METHOD, np.inf), (FAST_SPARSE_METHOD, 20)],
    ids=["kl-poisson", "sparse-poisson", "sparse-overdispersed"],
)
@pytest.mark.parametrize("seed", range(3))
def test_genomes_with_one_signature_yield_rank_one(method, nb_size, seed):
    truth = simulate_study(seed, genomes=60, signatures=1)
    rng = np.random.default_rng(seed)
    counts = sample_catalog(truth.signatures, truth.exposures, rng, nb_size).counts

    assert extract_signatures(counts, method, replicate_count=8).choice.rank == 1


@pytest.mark.parametrize("median_mutation_count", [60, 300])
@pytest.mark.parametrize("nb_size", [np.inf, 20])
def test_exomes_with_one_signature_yield_rank_one(median_mutation_count, nb_size):
    mutation_range = (median_mutation_count // 3, median_mutation_count * 3)
    truth = simulate_study(genomes=300, signatures=1, mutations=mutation_range)
    rng = np.random.default_rng(1)
    counts = sample_catalog(truth.signatures, truth.exposures, rng, nb_size).counts

    assert extract_signatures(counts, FAST_SPARSE_METHOD, replicate_count=8).choice.rank == 1


def test_rare_signature_is_recovered_despite_hypermutator():
    truth = simulate_study(genomes=120, signatures=5, mutations=5000)
    exposures = truth.exposures.copy()
    exposures[0, 4:] = 0  # four carriers
    exposures[1, -1] = 500_000  # the hypermutator
    counts = sample_catalog(truth.signatures, exposures, np.random.default_rng(1), 50).counts

    solution = extract_signatures(counts, FAST_SPARSE_METHOD, replicate_count=8).solution

    assert score_recovery(truth.signatures, solution.factors.signatures).f1 == 1


def test_divided_cohort_yields_the_signatures_of_each_tumor_type():
    truth = simulate_study(genomes=640, signatures=7, mutations=2000)
    exposures = truth.exposures.copy()
    exposures[1:] *= np.arange(6)[:, None] // 2 == np.arange(640) % 3  # two for each of three types
    counts = sample_catalog(truth.signatures, exposures, np.random.default_rng(1)).counts
    catalog = build_sbs96_table(counts)
    known = build_sbs96_table(truth.signatures[:1].T).add_prefix("Known")

    result = sw.extract(catalog, searches=4, replicates=4)
    fixed_result = sw.extract(catalog, searches=2, replicates=2, known=known, fixed="Known0")

    assert score_recovery(truth.signatures, result.signatures.T.to_numpy()).f1 == 1
    assert result.stability["silhouette"].min() > 0.8
    assert (result.exposures_upper.max(axis=1) <= counts.sum(axis=0)).all()
    np.testing.assert_allclose(fixed_result.signatures["Known0"], truth.signatures[0], atol=1e-6)
    assert (
        score_recovery(truth.signatures, fixed_result.signatures.T.to_numpy()).recovered_count == 7
    )


@pytest.fixture(scope="module")
def sparse_truth():
    """An overdispersed cohort in which four of five signatures have a prevalence of one half."""
    study = simulate_study(genomes=80, signatures=5, mutations=4000)
    rng = np.random.default_rng(2)
    exposures = study.exposures.clip(min=200)
    exposures[1:] *= rng.random((4, 80)) < 0.5
    return sample_catalog(study.signatures, exposures, rng, 100)


@pytest.fixture(scope="module")
def sparse_result(sparse_truth):
    return sw.extract(build_sbs96_table(sparse_truth.counts), searches=6)


@pytest.fixture(scope="module")
def matched_indices(sparse_truth, sparse_result):
    """For each true signature, the index of its estimate in `sparse_result`."""
    estimated_signatures = sparse_result.signatures.T.to_numpy()
    return score_recovery(sparse_truth.signatures, estimated_signatures).matched_indices


def test_signature_intervals_cover_truth(sparse_truth, sparse_result, matched_indices):
    lower = sparse_result.signatures_lower.T.to_numpy()[matched_indices]
    upper = sparse_result.signatures_upper.T.to_numpy()[matched_indices]

    is_covered = (lower <= sparse_truth.signatures) & (sparse_truth.signatures <= upper)

    assert (sparse_truth.signatures * is_covered).sum(axis=1).mean() > 0.9
    assert np.median((upper - lower).sum(axis=1)) < 0.7


def test_exposure_intervals_cover_truth(sparse_truth, sparse_result, matched_indices):
    lower = sparse_result.exposures_lower.T.to_numpy()[matched_indices]
    upper = sparse_result.exposures_upper.T.to_numpy()[matched_indices]

    is_covered = (lower <= sparse_truth.exposures) & (sparse_truth.exposures <= upper)

    assert is_covered[sparse_truth.exposures > 0].mean() > 0.85


def test_nonzero_exposures_identify_carriers(sparse_truth, sparse_result, matched_indices):
    is_carrier = sparse_result.exposures.T.to_numpy()[matched_indices] > 0

    assert np.mean(is_carrier == (sparse_truth.exposures > 0)) > 0.95
    np.testing.assert_allclose(sparse_result.exposures.sum(axis=1), sparse_truth.counts.sum(axis=0))


def test_surplus_signature_has_no_gain_and_low_silhouette(sparse_result):
    candidates = sparse_result.candidates.set_index("rank")
    min_silhouettes = sparse_result.selection.set_index("rank")["min_silhouette"]

    passing_ranks = candidates.index[candidates["held_out_gain"] >= candidates["needed_gain"]]

    assert list(passing_ranks) == [2, 3, 4, 5]
    assert min_silhouettes[5] > 0.9
    assert min_silhouettes[6] < 0.5
    assert sparse_result.tentative.empty


@pytest.mark.parametrize(
    ("alphabet", "compute_contrasts", "enriched_pattern", "expected_contrasts"),
    [
        ("SBS192", compare_strands, r"T:.\[C>A", {"C>A"}),
        ("SBS1536", compare_outer_contexts, r"[CT]T\[C", {"NT[C]"}),
    ],
)
def test_contrasts_detect_only_planted_enrichment(
    alphabet, compute_contrasts, enriched_pattern, expected_contrasts
):
    channels = pd.Index(ALPHABETS[alphabet].labels)
    rng = np.random.default_rng(1)

    def find_significant_contrasts(fold_change):
        channel_weights = np.where(channels.str.match(enriched_pattern), fold_change, 1)
        counts = rng.poisson(np.outer(channel_weights, np.full(4, 5000 / len(channels))))
        signature_draws = PUBLISHED_METHOD.run_replicates(counts, 1, range(20)).signatures
        table = compute_contrasts(signature_draws, pd.Series({"A": counts.sum()}), channels)
        contrast_names = table.iloc[:, 1]
        return set(contrast_names[table["q_value"] < 0.05])

    actual_contrasts = find_significant_contrasts(fold_change=1.6)
    false_positive_count = sum(bool(find_significant_contrasts(fold_change=1)) for _ in range(20))

    assert actual_contrasts == expected_contrasts
    assert false_positive_count <= 2


def test_power_increases_with_cohort_size_and_mutation_count():
    small_design = Design(genomes=6, signatures=5, mutations=50)
    large_design = Design(genomes=40, signatures=5, mutations=5000)

    small_scores = simulate_recovery(small_design, [0], FAST_SPARSE_METHOD).iloc[0]
    large_scores = simulate_recovery(large_design, [0], FAST_SPARSE_METHOD).iloc[0]

    assert small_scores["f1"] < 1
    assert large_scores["f1"] == 1
    assert small_scores["exposure_error"] > 0.2
    assert large_scores["exposure_error"] < 0.2
