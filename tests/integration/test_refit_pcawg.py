"""Accuracy of the refit on PCAWG genomes, with parameters learned without the sample's tissue."""

import numpy as np
import pandas as pd
import pcawg
import pytest
import score_refit

from sigweave.catalogs.matrices import read_catalog
from sigweave.exposures.model import load_bundled_parameters
from sigweave.exposures.tables import build_sample_tables

pytestmark = pytest.mark.usefixtures("data_directory")


def test_refit_agrees_with_process_labels():
    counts = pcawg.load_genome_catalog("SBS96").iloc[:, ::4]

    tables = score_refit.refit_held_out(counts)

    scores, has_false_positive = score_refit.score_process_calls(tables["exposures"] > 0)
    confident_calls = score_refit.get_confident_calls(tables)
    _, has_confident_false_positive = score_refit.score_process_calls(confident_calls)
    assert has_false_positive.mean() <= 0.04  # 3%, plus the sampling error of a quarter of PCAWG
    assert has_confident_false_positive.mean() <= 0.015
    assert (scores["true_positives"] >= 0.85 * scores["positives"]).all()
    assert scores.loc["HRD", "false_positive_rate"] <= 0.03
    assert tables["fit"]["cosine"].median() >= 0.968


@pytest.mark.parametrize(("fraction", "min_recall"), [(0.1, 0.8), (0.2, 0.96)])
def test_spiked_signature_is_detected(fraction, min_recall):
    hosts = pcawg.load_genome_catalog("SBS96").columns

    spike_ins = score_refit.run_spike_ins(hosts, fraction, repeat_count=2)

    assert spike_ins["is_detected"].mean() >= min_recall
    assert spike_ins["is_covered"].mean() >= 0.9


def test_weak_signature_is_found():
    counts, spike_ins = score_refit.build_spike_ins(
        score_refit.select_weak_signature_hosts(),
        score_refit.WEAK_SIGNATURES,
        score_refit.WEAK_FRACTION,
        repeat_count=12,
    )

    tables = build_sample_tables(counts, pcawg.load_reference_signatures("SBS96"))

    is_found = score_refit.score_spike_ins(spike_ins, tables)["is_found"]
    assert is_found.mean() >= 0.5  # 55%, less the sampling error of 228 spike-ins


def test_small_fraction_of_sbs17b_is_found(data_directory):
    counts = read_catalog(data_directory / "catalogs/breast560.SBS96.tsv.gz")[["PD11336a"]]

    tables = build_sample_tables(counts, pcawg.load_reference_signatures("SBS96"))

    assert tables["intervals"].set_index("signature").loc["SBS17b", "call"] == "found"


def test_id1_is_detected_in_most_liver_tumors():
    counts = pcawg.load_genome_catalog("ID83").filter(like="Liver").iloc[:, ::3]

    exposures = score_refit.refit_held_out(counts, "ID83")["exposures"]

    assert (exposures["ID1"] > 0).mean() >= 0.85


def test_platinum_doublets_are_rare_in_lung_tumors():
    counts = pcawg.load_genome_catalog("DBS78").filter(like="Lung")

    exposures = score_refit.refit_held_out(counts, "DBS78")["exposures"]

    assert (exposures["DBS5"] > 0).mean() <= 0.15


@pytest.mark.parametrize("alphabet", ["SBS96", "DBS78", "ID83"])
def test_training_script_reproduces_bundled_parameters(alphabet):
    expected = load_bundled_parameters(alphabet)

    actual = score_refit.fit_cached_parameters(alphabet)

    pd.testing.assert_frame_equal(actual.signature_priors, expected.signature_priors, atol=2e-3)
    # Loadings are unique only up to rotation, so compare the covariances.
    actual_loadings = actual.noise_factors.drop(columns="dispersion").to_numpy()
    expected_loadings = expected.noise_factors.drop(columns="dispersion").to_numpy()
    np.testing.assert_allclose(
        actual_loadings @ actual_loadings.T, expected_loadings @ expected_loadings.T, atol=2e-3
    )
