"""Cloud membership, and the distance from a cloud to a breakpoint."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from support.sigma_samples import make_substitutions

from sigweave.sigma.cloud_tables import compute_breakpoint_distances


def test_gap_equal_to_threshold_is_within_cloud():
    mutations = make_substitutions([1, 2001, 4002, 9000])

    assert list(mutations.is_in_cloud(2000)) == [True, True, False, False]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("12"), st.integers(1, 60))))
def test_breakpoint_distances_match_linear_search(first_breakpoints):
    cloud_rows = [
        (sample, f"chr{chrom}", start, start + 8)
        for sample in "ab"
        for chrom in "12"
        for start in (30, 10)
    ]
    clouds = pd.DataFrame(cloud_rows, columns=["sample", "chrom", "start", "end"])
    junctions = pd.DataFrame(first_breakpoints, columns=["sample", "chrom1", "pos1"])
    junctions = junctions.assign(chrom2="2", pos2=50)
    breakpoints = first_breakpoints + [(sample, "2", 50) for sample, _, _ in first_breakpoints]

    actual_distances = compute_breakpoint_distances(clouds, junctions)

    for (sample, chrom, start, end), actual in zip(cloud_rows, actual_distances, strict=True):
        distances = [
            max(start - position, position - end, 0)
            for *key, position in breakpoints
            if key == [sample, chrom.removeprefix("chr")]
        ]
        if distances:
            assert actual == min(distances)
        else:
            assert pd.isna(actual)
