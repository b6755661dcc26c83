"""Sample quality flags, and detection of related samples."""

import numpy as np
import pandas as pd
import pytest
from support.catalog_inputs import build_genome, build_mutations

from sigweave.catalogs.quality import (
    build_minhash_sketch,
    build_quality_table,
    find_hypermutated_samples,
    find_shared_mutations,
)


def test_find_shared_mutations_reports_only_related_samples(tmp_path):
    rng = np.random.default_rng(1)
    genome = build_genome(tmp_path, "C" * 2_000_000)
    positions = {
        sample: rng.choice(np.arange(3, 2_000_000, 3), mutation_count)
        for sample, mutation_count in {"a": 20_000, "b": 4000, "c": 4000}.items()
    }
    positions["b"][:2000] = positions["a"][:2000]
    rows = [(sample, 1, pos, "C", "T") for sample in positions for pos in positions[sample]]
    sketches = build_minhash_sketch(build_mutations(tmp_path, genome, rows))

    pairs = find_shared_mutations(sketches, patients={"a": "P", "b": "P"})

    expected_share = pytest.approx(0.5, abs=0.1)
    assert pairs.to_dict("records") == [
        {"sample_a": "a", "sample_b": "b", "share": expected_share, "same_patient": True}
    ]


def test_quality_table_flags_low_burdens():
    burden = pd.Series([0, 10, 900, 1000, 1100, 50_000])

    flags = build_quality_table(burden)["flags"]

    assert list(flags) == ["empty", "tiny", "", "", "", ""]


def test_hypermutation_is_relative_to_the_same_kind_of_assay():
    burden = pd.Series([60, 70, 80, 90, 5000, 4000, 6000])
    kinds = pd.Series(["exome"] * 5 + ["genome"] * 2)

    assert list(burden.index[find_hypermutated_samples(burden, kinds)]) == [4]
