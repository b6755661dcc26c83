"""Downsampling of the rainfall plot's points."""

import numpy as np
import pandas as pd
import pytest
from support.report_data import build_report_data

from sigweave.report.rainfall import build_rainfall_data

EVENT_POSITIONS = 500_000_000 + 7 * np.arange(40)


@pytest.fixture(scope="module")
def positions():
    return np.union1d(np.random.default_rng(1).integers(1, 10**9, size=70_000), EVENT_POSITIONS)


@pytest.fixture
def points(tmp_path, positions):
    """The rainfall data of a sample with mutations at `positions`, and one kataegis event."""
    signatures = pd.DataFrame({"channel": ["A[C>A]A"], "Denovo_A": [1.0]})
    event = {"chrom": "chr1", "start": EVENT_POSITIONS[0], "end": EVENT_POSITIONS[-1], "size": 40}
    labels = {"sample": "T01", "signature": "Denovo_A"}
    class_counts = {"C>A": 0, "C>G": 0, "C>T": 40, "T>A": 0, "T>C": 0, "T>G": 0}
    cloud = labels | event | class_counts | {"class": "kataegis", "signature_share": 1}
    tables = {
        "signatures/SBS96/signatures.tsv": signatures,
        "sigma/signatures.tsv": signatures,
        "sigma/clouds.tsv.gz": pd.DataFrame([cloud]),
    }
    data = build_report_data(tmp_path, tables)
    mutations = pd.DataFrame(labels | {"chrom": "chr1", "pos": positions, "channel": "T[C>T]A"})
    return build_rainfall_data(data, pd.Index(["T01"]), [mutations])["samples"]["T01"]


def test_downsampling_preserves_distance_distribution(points, positions):
    distances = np.array(points["distances"])
    assert len(distances) < 11_000
    assert points["substitutionCount"] == len(positions)
    expected_fraction = (np.diff(positions) < 2100).mean()
    assert (distances < 2100).mean() == pytest.approx(expected_fraction, abs=0.015)


def test_downsampling_keeps_exact_positions_and_all_kataegis(points, positions):
    actual_positions = np.cumsum(np.add(points["skips"], points["distances"]))
    assert set(EVENT_POSITIONS) < set(actual_positions) < set(positions)
