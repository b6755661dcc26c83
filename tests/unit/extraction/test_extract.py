"""Extraction options and edge cases, on small simulated catalogs."""

import numpy as np
import pytest
from support.simulated_catalogs import (
    FAST_SPARSE_METHOD,
    PUBLISHED_METHOD,
    build_sbs96_table,
    simulate_study,
)

import sigweave as sw
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.recovery import score_recovery
from sigweave.simulation.signatures import sample_catalog


def test_signature_excluded_by_forced_rank_is_tentative_with_its_carriers():
    truth = simulate_study(genomes=30, signatures=3, mutations=5000)
    exposures = truth.exposures.copy()
    exposures[0, :2] = [1000, 1500]
    exposures[0, 2:] = 0
    exposures[1, ::2] = 0
    exposures[2, 1::2] = 0
    counts = sample_catalog(truth.signatures, exposures, np.random.default_rng(1)).counts

    result = sw.extract(build_sbs96_table(counts).add_prefix("T"), rank=2, searches=3)

    assert result.signatures.shape[1] == 2
    assert result.tentative["carriers"][0] == "T1, T0"
    tentative_signature = result.tentative_signatures[["Tentative_A"]].T.to_numpy()
    assert score_recovery(truth.signatures[:1], tentative_signature).cosines[0] > 0.95


def test_small_cohort_yields_no_signatures_unless_rank_is_set():
    catalog = build_sbs96_table(simulate_study(genomes=4, signatures=2).counts)

    automatic_result = sw.extract(catalog, searches=1)
    forced_result = sw.extract(catalog, searches=1, rank=2)

    assert automatic_result.signatures.shape == (96, 0)
    assert "too small" in automatic_result.choice["explanation"]
    assert forced_result.signatures.shape == (96, 2)


@pytest.mark.parametrize("loss", ["kl", "frobenius", "negative_binomial"])
def test_fixed_signatures_are_unchanged_and_free_signatures_are_recovered(loss):
    truth = simulate_study(genomes=40, signatures=4, mutations=5000)
    method = ExtractionMethod(loss, search_count=3, fixed_signatures=truth.signatures[:2])

    scan = extract_signatures(truth.counts, method, ranks=(4, 4), replicate_count=8)

    actual = scan.solution.factors.signatures
    np.testing.assert_allclose(actual[:2], truth.signatures[:2], atol=1e-6)
    assert score_recovery(truth.signatures, actual).f1 == 1


def test_explicit_rank_range_is_used_and_choice_at_its_edge_warns():
    counts = simulate_study(genomes=40, signatures=5).counts

    scan = extract_signatures(counts, PUBLISHED_METHOD, ranks=(2, 3), replicate_count=10)

    replicate_counts = {rank: solution.replicate_count for rank, solution in scan.solutions.items()}
    assert replicate_counts == {2: 10, 3: 10}
    assert any("edge of `extraction.ranks`" in warning for warning in scan.choice.warnings)


@pytest.mark.parametrize("method", [PUBLISHED_METHOD, FAST_SPARSE_METHOD], ids=["kl", "sparse"])
def test_single_nonempty_sample_yields_its_spectrum(method):
    spectrum = simulate_study(genomes=1).counts
    counts = np.column_stack([spectrum, np.zeros(96, int)])

    actual = extract_signatures(counts, method).solution.factors.signatures

    assert score_recovery(spectrum.T, actual).cosines[0] > 0.999
