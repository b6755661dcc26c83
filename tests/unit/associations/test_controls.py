"""The F test of a level's spectrum against its control's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sigweave.associations.controls import compare_spectra, estimate_overdispersion


def simulate_group(rng, spectrum, burdens, overdispersion=0.002):
    spectra = rng.dirichlet(spectrum * (1 / overdispersion - 1), len(burdens))
    return rng.multinomial(burdens, spectra).astype(float)


def compute_p_value(treated, control):
    overdispersion = estimate_overdispersion([treated, control])
    return compare_spectra([treated], [control], overdispersion).p_value


def test_statistic_is_pearsons_for_identical_replicates():
    treated = np.array([[30.0, 20, 10, 15]] * 2)
    control = np.array([[20.0, 25, 20, 15]] * 3)
    pearson = stats.chi2_contingency([treated.sum(axis=0), control.sum(axis=0)]).statistic
    assert compute_p_value(treated, control) == pytest.approx(stats.f.sf(pearson / 3, 3, 9))


def test_two_channels_give_welchs_statistic_for_overdispersed_replicates():
    treated_counts, control_counts = np.array([600, 700, 830]), np.array([300, 420, 500, 350])
    treated, control = (np.c_[counts, 1000 - counts] for counts in (treated_counts, control_counts))
    t = stats.ttest_ind(treated_counts, control_counts, equal_var=False).statistic
    actual = compare_spectra([treated], [control], overdispersion=0).p_value
    assert actual == pytest.approx(2 * stats.t.sf(t, df=5))


def test_strata_give_mantel_haenszel_statistic():
    tables = np.array([[[300, 200], [220, 230]], [[100, 900], [30, 370]]], float)
    treated, control = ([table[[side]] for table in tables] for side in (0, 1))
    expected = np.array([stats.contingency.expected_freq(table) for table in tables])
    totals = tables.sum(axis=(1, 2))
    weights = tables.sum(axis=2).prod(axis=1) / totals
    fraction = np.average(tables[:, :, 0].sum(axis=1) / totals, weights=weights)
    score = (tables - expected)[:, 0, 0].sum()
    statistic = score**2 / (weights.sum() * fraction * (1 - fraction))
    actual = compare_spectra(treated, control, overdispersion=0).p_value
    assert actual == pytest.approx(stats.f.sf(statistic, 1, 3))


def test_overdispersion_is_recovered_from_unequal_burdens():
    rng = np.random.default_rng(1)
    groups = [
        simulate_group(rng, rng.dirichlet(np.full(96, 3)), [2000, 20_000, 200_000], 2e-4)
        for _ in range(30)
    ]
    assert estimate_overdispersion(groups) == pytest.approx(2e-4, rel=0.1)


@pytest.mark.parametrize(
    ("treated_burdens", "control_burdens"),
    [
        ([300] * 2, [300] * 2),
        ([10] * 3, [10] * 20),
        ([100, 100, 50_000], [30, 300, 3000]),
        ([1000], [1000] * 5),
    ],
)
def test_null_holds_with_correlated_replicate_noise(treated_burdens, control_burdens):
    rng = np.random.default_rng(1)
    signatures = rng.dirichlet(np.full(96, 0.5), 4)

    def simulate_replicates(burdens):
        spectra = rng.dirichlet(np.full(4, 10), len(burdens)) @ signatures
        return rng.multinomial(burdens, spectra).astype(float)

    p_values = np.array(
        [
            compute_p_value(
                simulate_replicates(treated_burdens), simulate_replicates(control_burdens)
            )
            for _ in range(300)
        ]
    )
    assert (p_values < 0.05).mean() <= 0.07


def test_fifth_of_mutations_is_found_from_two_replicates():
    rng = np.random.default_rng(1)
    background, signature = rng.dirichlet(np.ones(96)), rng.dirichlet(np.full(96, 0.1))
    treated = simulate_group(rng, 0.8 * background + 0.2 * signature, [400] * 2, 1e-4)
    assert compute_p_value(treated, simulate_group(rng, background, [320] * 2, 1e-4)) < 0.01


@given(
    burdens=st.lists(st.integers(1, 100_000), min_size=3, max_size=7),
    channel_count=st.integers(1, 200),
    seed=st.integers(0, 1000),
)
def test_p_value_ignores_replicate_order_side_and_empty_channels(burdens, channel_count, seed):
    rng = np.random.default_rng(seed)
    counts = simulate_group(rng, rng.dirichlet(np.ones(channel_count)), burdens, 0.01)
    reordered = np.pad(counts[::-1], [(0, 0), (0, 3)])
    results = [
        compare_spectra([first], [second], estimate_overdispersion([first, second]))
        for first, second in [(counts[:2], counts[2:]), (reordered[:-2], reordered[-2:])]
    ]
    if results[0] is None:
        assert results[1] is None
    else:
        assert 0 <= results[0].p_value <= 1
        assert results[1].p_value == pytest.approx(results[0].p_value, rel=1e-4)
