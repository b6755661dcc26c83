"""Bias and calibration of the strand asymmetry test."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.associations import build_skewed_genome

from sigweave.associations.strands import build_strand_table
from sigweave.genome.opportunities import compute_opposite_strand_fractions
from sigweave.sigma.strands import STRAND_LABELS, compute_strand_sums


def make_decoding_stub(posteriors):
    """Return what `compute_strand_sums` reads of a `Decoding`. `posteriors` is (mutations, K)."""
    return SimpleNamespace(
        signature=posteriors.argmax(axis=1),
        posterior_counts=posteriors.sum(axis=0, keepdims=True),
        iter_posteriors=lambda: [(np.arange(len(posteriors)), posteriors)],
    )


def compute_sums(on_first_strand, weights, posteriors):
    """Return `StrandSums`. The first axes of the arguments are (patients, mutations)."""
    strands = pd.Categorical.from_codes(1 - np.ravel(on_first_strand), STRAND_LABELS["replication"])
    decodings = [make_decoding_stub(patient_posteriors) for patient_posteriors in posteriors]
    sums = compute_strand_sums({"replication": strands}, np.ravel(weights), decodings)
    return sums["replication"]


def test_skewed_base_composition_gives_no_asymmetry(tmp_path):
    genome, sequence = build_skewed_genome(tmp_path)
    rng = np.random.default_rng(2)
    bases = np.array(list(sequence))
    sites = np.flatnonzero(np.isin(bases[:-1], ["C", "G"]))[1:]

    tables = []
    for _ in range(60):
        positions = rng.choice(sites, (10, 200))
        weights = compute_opposite_strand_fractions(genome, genome.starts[0] + positions.ravel())
        on_first_strand = bases[positions] == "C"
        assert on_first_strand.mean() > 0.7
        sums = compute_sums(on_first_strand, weights, np.ones((10, 200, 1)))
        tables.append(build_strand_table(["a"], *sums))

    results = pd.concat(tables)
    assert results["ratio"].mean() == pytest.approx(1, abs=0.03)
    assert (results["p_value"] < 0.05).mean() < 0.1


def test_strand_ratio_is_unbiased_for_similar_signatures():
    rng = np.random.default_rng(3)
    spectra = np.array([[0.7, 0.3], [0.3, 0.7]])
    shape = (20, 1000)  # patients, mutations

    tables = []
    for _ in range(100):
        fractions = rng.uniform(0.05, 0.95, (20, 1))
        is_asymmetric = rng.random(shape) < fractions
        channels = (rng.random(shape) < spectra[1 - is_asymmetric, 1]).astype(int)
        joint = spectra.T[channels] * np.stack([fractions, 1 - fractions], axis=-1)
        posteriors = joint / joint.sum(axis=-1, keepdims=True)
        on_first_strand = rng.random(shape) < np.where(is_asymmetric, 0.6, 0.5)
        sums = compute_sums(on_first_strand, np.full(shape, 0.5), posteriors)
        tables.append(build_strand_table(["asymmetric", "symmetric"], *sums))

    results = pd.concat(tables).set_index("signature")
    for signature, true_ratio in (("asymmetric", 1.5), ("symmetric", 1)):
        rows = results.loc[signature]
        assert rows["ratio"].mean() == pytest.approx(true_ratio, rel=0.02)
        assert ((rows["lower"] < true_ratio) & (true_ratio < rows["upper"])).mean() >= 0.92


def test_asymmetry_in_one_patient_is_not_significant():
    first_strand_probabilities = np.array([0.9] + [0.5] * 11)[:, None]
    on_first_strand = np.random.default_rng(4).random((12, 2000)) < first_strand_probabilities
    sums = compute_sums(on_first_strand, np.full((12, 2000), 0.5), np.ones((12, 2000, 1)))

    cohort_row = build_strand_table(["a"], *sums).iloc[0]
    single_patient_row = build_strand_table(["a"], *(field[:1] for field in sums)).iloc[0]

    assert cohort_row["p_value"] > 0.1
    assert single_patient_row["ratio"] > 5
    assert single_patient_row[["lower", "upper", "p_value"]].isna().all()
