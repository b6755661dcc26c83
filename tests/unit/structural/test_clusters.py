"""Detection of clustered rearrangements."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.structural_inputs import count_junctions

from sigweave.structural.clusters import fit_piecewise_constant


def iter_segmentations(start, stop, min_size):
    """Yield the bounds of every partition of [start, stop) into segments of >= `min_size`."""
    yield [start, stop]
    for split in range(start + min_size, stop - min_size + 1):
        for bounds in iter_segmentations(split, stop, min_size):
            yield [start, *bounds]


def compute_squared_error(values, bounds):
    return sum(values[start:stop].var() * (stop - start) for start, stop in pairwise(bounds))


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=10).map(np.array), st.integers(1, 4))
def test_piecewise_constant_fit_matches_exhaustive_search(values, min_size):
    segmentations = list(iter_segmentations(0, len(values), min_size))
    expected_error = min(compute_squared_error(values, bounds) for bounds in segmentations)

    actual_bounds = fit_piecewise_constant(values, min_size)

    assert actual_bounds in segmentations
    assert compute_squared_error(values, actual_bounds) == pytest.approx(expected_error, abs=1e-6)


def test_uniformly_distributed_junctions_are_not_clustered(tmp_path):
    rng = np.random.default_rng(1)
    junction_count = 6000
    chroms = rng.integers(1, 23, (2, junction_count))
    positions = rng.integers(1, 130_000_000, (2, junction_count))
    rows = pd.DataFrame(
        {
            "chrom1": chroms[0],
            "pos1": positions[0],
            "chrom2": chroms[1],
            "pos2": positions[1],
            "sample": np.arange(junction_count) % 20,
            "svclass": "inversion",
        }
    )

    junctions = count_junctions(tmp_path, rows).junctions

    assert junctions["clustered"].mean() < 0.005
