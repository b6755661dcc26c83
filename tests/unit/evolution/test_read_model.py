"""The likelihood of reads against SciPy, finite differences and the formula of allele fractions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sigweave.evolution.clones import CloneModel, CopyNumbers
from sigweave.evolution.reads import Reads
from sigweave.evolution.timing import find_copy_numbers


@given(
    depth=st.integers(12, 2000),
    observed=st.floats(0, 1),
    limit=st.integers(1, 10),
    fraction=st.floats(0.002, 0.99),
    concentration=st.floats(10, 5000),
)
def test_likelihood_and_detection_match_scipy(depth, observed, limit, fraction, concentration):
    alt_count = round(observed * depth)
    reads = Reads(np.array([alt_count]), np.array([depth]), limit, min_fraction=0)

    mass, detection = reads.compute_likelihoods(np.array([fraction]), concentration)[:, 0, 0, 0]

    expected = stats.betabinom(depth, fraction * concentration, (1 - fraction) * concentration)
    assert mass == pytest.approx(expected.pmf(alt_count), rel=1e-6, abs=1e-200)
    assert detection == pytest.approx(expected.sf(limit - 1), abs=1e-7)


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    depths = rng.integers(30, 120, 80)
    reads = Reads.from_counts(rng.binomial(depths, rng.uniform(0.05, 0.7, 80)) + 5, depths)
    major, minor = np.array([(1, 1), (2, 0), (3, 2), (9, 4)])[rng.integers(4, size=80)].T
    copy_numbers = CopyNumbers(major, minor, rng.integers(1, 3, 80))
    model = CloneModel(reads, copy_numbers, major[:, None] == [2, 3, 9], given_purity=0.6)
    means, _ = model.get_prior(subclone_count=2)
    parameters = means + rng.normal(0, 0.2, len(means))

    _, gradient, _ = model.evaluate_posterior(parameters)

    expected = [
        (
            model.evaluate_posterior(parameters + step)[0]
            - model.evaluate_posterior(parameters - step)[0]
        )
        / 2e-4
        for step in 1e-4 * np.eye(len(parameters))
    ]
    np.testing.assert_allclose(gradient, expected, atol=2e-3)


@given(major=st.integers(1, 40), minor=st.integers(0, 40))
def test_multiplicities_are_distinct_and_include_one_and_major(major, minor):
    copy_numbers = CopyNumbers(
        np.array([major, 3]), np.array([min(minor, major), 0]), np.full(2, 2)
    )

    actual = [value for value in copy_numbers.list_multiplicities()[0] if value]

    assert actual == sorted({*actual})
    assert (actual[0], actual[-1]) == (1, major)


@pytest.mark.parametrize(
    ("is_male", "expected_major", "expected_normal"),
    [
        (True, [3, 0, 0, 0, 1, 0, 1], [2, 2, 2, 2, 1, 1, 1]),
        (False, [3, 0, 0, 0, 1, 2, 1], [2, 2, 2, 2, 2, 2, 1]),
        (None, [3, 0, 0, 0, 0, 2, 1], [2, 2, 2, 2, 2, 2, 1]),
    ],
)
def test_copy_numbers_follow_segments_and_sex(is_male, expected_major, expected_normal):
    segments = pd.DataFrame(
        [("1", 10, 20, 3, 1), ("23", 1, 9, 1, 0), ("23", 10, 20, 2, 1), ("Y", 1, 9, 1, 0)],
        columns=["chrom", "start", "end", "major", "minor"],
    )
    chroms = ["chr1", "chr1", "chr1", "chr2", "chrX", "chrX", "chrY"]
    mutations = pd.DataFrame({"chrom": chroms, "pos": [20, 21, 9, 15, 5, 10, 5]})

    _, actual = find_copy_numbers(mutations, segments, is_male)

    assert actual.major.tolist() == expected_major
    assert actual.normal.tolist() == expected_normal
