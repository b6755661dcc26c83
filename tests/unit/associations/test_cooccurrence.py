"""Power and calibration of the co-occurrence test."""

import numpy as np
from support.associations import compute_false_positive_rate, simulate_patients

from sigweave.associations.cooccurrence import build_cooccurrence_table


def test_only_cooccurring_pair_is_significant():
    exposures_by_source, _ = simulate_patients(np.random.default_rng(1))
    exposures = exposures_by_source["refit"]

    table = build_cooccurrence_table({"sky": exposures.assign(d=exposures["c"])})

    significant = table.query("q_value < 0.05")
    assert significant[["signature_a", "signature_b"]].to_numpy().tolist() == [["c", "d"]]


def test_false_positive_rate_is_controlled():
    def simulate_null_table(rng):
        exposures_by_source, _ = simulate_patients(rng)
        return build_cooccurrence_table(exposures_by_source)

    assert compute_false_positive_rate(simulate_null_table) <= 0.1
