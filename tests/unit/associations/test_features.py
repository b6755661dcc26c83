"""Power and calibration of the tests for genomic intervals and tracks."""

import numpy as np
import pandas as pd
import pytest
from support.associations import compute_false_positive_rate

from sigweave.associations import features
from sigweave.genome.annotation import Track
from sigweave.genome.intervals import Intervals

# 100 ranges of 100 bases with increasing values.
TRACK = Track(Intervals(np.arange(100) * 100, np.arange(1, 101) * 100), np.arange(100.0))
CALLABLE_INTERVALS = Intervals(np.array([500]), np.array([10_000]))


def simulate_labels(rng, bias=0.0):
    """Return 20 samples' labels. A cloud is five mutations with the same label and locus.

    A positive `bias` moves the clouds of signature `b` towards low loci.
    """
    event_counts = rng.lognormal(4, 1, 20).astype(int) + 5
    events = pd.DataFrame({"sample": np.repeat([f"S{i}" for i in range(20)], event_counts)})
    events["region"] = rng.choice(["sky", "cloud"], len(events))
    events["signature"] = rng.choice(["a", "b"], len(events))
    events["channel"] = rng.integers(3, size=len(events))
    is_cloud = events["region"] == "cloud"
    exponents = np.where(is_cloud & (events["signature"] == "b"), 1 + bias, 1)
    events["locus"] = (rng.random(len(events)) ** exponents * 10_000).astype(int)
    return events.loc[events.index.repeat(np.where(is_cloud, 5, 1))].reset_index(drop=True)


def simulate_region_table(rng, bias=0):
    labels = simulate_labels(rng, bias)
    counts = features.count_in_regions(labels, Intervals(np.array([0]), np.array([600])))
    samples = pd.Index(labels["sample"].unique())
    return features.build_region_table(counts.assign(feature="f"), samples)


def simulate_track_table(rng, bias=0):
    labels = simulate_labels(rng, bias)
    deciles, decile_bases = features.compute_track_deciles(TRACK, CALLABLE_INTERVALS)
    counts = features.count_by_decile(labels, TRACK, deciles)
    table = features.build_track_table(counts, decile_bases, pd.Index(labels["sample"].unique()))
    return features.concatenate_track_tables({"timing": table})


def test_region_enrichment_is_detected():
    table = simulate_region_table(np.random.default_rng(1), bias=2)

    row = table.set_index(["region", "signature"]).loc["cloud", "b"]
    assert row["q_value"] < 0.05
    assert row["inside"] > row["expected"]


def test_track_shift_is_detected():
    table = simulate_track_table(np.random.default_rng(1), bias=1)

    lowest_decile = table.set_index("signature").loc["b"].iloc[0]
    assert lowest_decile["q_value"] < 0.05
    assert lowest_decile["shift"] < 0
    assert lowest_decile["cloud_density"] > lowest_decile["sky_density_high"]


@pytest.mark.parametrize("simulate_table", [simulate_region_table, simulate_track_table])
def test_false_positive_rate_is_controlled(simulate_table):
    assert compute_false_positive_rate(simulate_table) <= 0.1


def test_region_moments_match_permutations():
    rng = np.random.default_rng(1)
    labels = simulate_labels(rng).query("sample == 'S1'")

    row = features.count_in_regions(labels, Intervals(np.array([0]), np.array([3000]))).iloc[0]

    in_row = (labels["region"] == row["region"]) & (labels["signature"] == row["signature"])
    permuted_counts = [
        (labels.groupby("channel")["locus"].transform(rng.permutation)[in_row] < 3000).sum()
        for _ in range(1000)
    ]
    assert row["expected"] == pytest.approx(np.mean(permuted_counts), rel=0.12)
    assert row["variance"] == pytest.approx(np.var(permuted_counts), rel=0.12)


def test_decile_sizes_count_only_callable_bases():
    _, decile_bases = features.compute_track_deciles(TRACK, CALLABLE_INTERVALS)

    assert list(decile_bases) == [500] + [1000] * 9
