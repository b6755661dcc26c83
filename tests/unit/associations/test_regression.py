"""The regression's effects, intervals and p-values, against SciPy, statsmodels and brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable, mcnemar
from support.associations import build_cohort_design

from sigweave.associations.covariates import UntestableError
from sigweave.associations.design import Design, split_by_design
from sigweave.associations.regression import fit_regression

SEEDS = st.integers(0, 10**6)


def build_design(covariate, patients=None, **adjustments):
    cohort = build_cohort_design(len(covariate), patients, **adjustments)
    covariate = pd.Series(covariate, name="x")
    if covariate.dtype != float:
        covariate = covariate.astype("category")
    return Design(covariate, cohort, is_paired=patients is not None)


@settings(max_examples=20)
@given(seed=SEEDS)
def test_unadjusted_statistics_are_those_of_the_plain_rank_tests(seed):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.permutation(np.arange(30) // 3))  # symmetric, with ties
    response, numbers, groups = values[0].to_numpy(), rng.random(30), np.arange(30) % 3
    expected_delta = np.sign(np.subtract.outer(response[groups == 0], response[groups != 0])).mean()
    expected_kruskal = stats.kruskal(*(response[groups == group] for group in range(3)))

    by_number = fit_regression(values, build_design(numbers))
    by_group = fit_regression(values, build_design(groups))

    expected_spearman = stats.spearmanr(numbers, response)
    np.testing.assert_allclose(
        [*by_number.effect_size[0], *by_number.p_values], expected_spearman, atol=1e-6
    )
    assert by_group.effect_size[0, 0] == pytest.approx(expected_delta)
    assert by_group.p_values.item() == pytest.approx(expected_kruskal.pvalue)


@settings(max_examples=20)
@given(seed=SEEDS)
def test_adjusted_effects_equal_those_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    tissues, batches = rng.choice(list("abc"), (2, 90))
    ages = rng.normal(size=90)
    doses = ages + rng.normal(size=90)
    is_treated = doses + (tissues == "a") > 0.8
    values = pd.DataFrame((doses + ages + (tissues == "b") + rng.normal(size=90)).clip(min=0))
    adjustments = {"tissue": tissues, "age": ages, "batch": batches}
    terms = pd.get_dummies(pd.DataFrame(adjustments), drop_first=True, dtype=float)
    terms = sm.add_constant(terms.assign(age=stats.rankdata(ages)))
    ranks = values[0].rank() / 90
    group_model = sm.OLS(ranks, terms.assign(x=1.0 * is_treated)).fit(cov_type="HC3")
    residuals = [sm.OLS(column, terms).fit().resid for column in (ranks, stats.rankdata(doses))]

    by_group = fit_regression(values, build_design(is_treated, **adjustments))
    by_number = fit_regression(values, build_design(doses, **adjustments))

    assert by_group.effect_size[1, 0] == pytest.approx(2 * group_model.params["x"])
    assert by_group.lower[1, 0] <= 2 * group_model.conf_int().loc["x", 0] + 1e-9
    assert by_number.effect_size.item() == pytest.approx(stats.pearsonr(*residuals)[0])


def test_interval_is_that_of_hc3_where_the_small_group_varies_more():
    rng = np.random.default_rng(1)
    is_treated = np.arange(100) < 20
    values = pd.DataFrame(rng.normal(size=100) * np.where(is_treated, 9, 1))
    model = sm.OLS(values[0].rank() / 100, sm.add_constant(1.0 * is_treated)).fit(cov_type="HC3")

    result = fit_regression(values, build_design(is_treated))

    np.testing.assert_allclose(
        [result.lower[1, 0], result.upper[1, 0]], 2 * model.conf_int().iloc[1]
    )


@pytest.mark.parametrize(
    ("response", "covariate", "order_count"),
    [
        (range(6), range(6), 720),
        ([0, 0, 0, 1, 1, 1], range(6), 20),
        (range(6), [0, 0, 0, 1, 1, 1], 20),
    ],
)
def test_perfect_order_gets_its_exact_p_value(response, covariate, order_count):
    design = build_design(np.array(covariate, float))

    result = fit_regression(pd.DataFrame(np.array(response, float)), design)

    assert result.p_values.item() == pytest.approx(2 / order_count)


def test_interval_has_nominal_coverage():
    in_group = np.arange(40) < 15
    values = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 1000)) + in_group[:, None])
    true_delta = 2 * stats.norm.cdf(0.5**0.5) - 1

    result = fit_regression(values, build_design(in_group))

    assert 0.94 < np.mean((result.lower[1] < true_delta) & (true_delta < result.upper[1])) < 0.995


def test_stratified_calls_get_the_mantel_haenszel_test():
    rng = np.random.default_rng(1)
    tissues, is_treated = np.repeat(list("abc"), 40), np.resize([True, False], 120)
    is_present = rng.random(120) < 0.1 + 0.3 * (tissues == "a") + 0.2 * is_treated
    tables = [pd.crosstab(is_treated[tissues == t], is_present[tissues == t]) for t in "abc"]
    expected = StratifiedTable([table.to_numpy() for table in tables]).test_null_odds()

    result = fit_regression(pd.DataFrame(is_present), build_design(is_treated, tissue=tissues))

    assert result.p_values.item() == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("group_size", "carrier_count", "shared_count"), [(5, 2, 2), (4, 20, 4)])
def test_few_carriers_in_a_small_group_get_about_the_exact_p_value(
    group_size, carrier_count, shared_count
):
    in_group = np.arange(100) < group_size
    is_carrier = np.roll(np.arange(100) < carrier_count, group_size - shared_count)
    exact_p_value = stats.hypergeom.sf(shared_count - 1, 100, carrier_count, group_size)

    result = fit_regression(pd.DataFrame(1.0 * is_carrier), build_design(in_group))

    assert stats.kruskal(is_carrier[in_group], is_carrier[~in_group]).pvalue < exact_p_value / 10
    assert 0.5 < result.p_values.item() / exact_p_value < 4


@pytest.mark.parametrize("level_count", [2, 6])
def test_sparse_responses_keep_the_tail_probability_under_confounding(level_count):
    rng = np.random.default_rng(1)
    tissues = np.repeat([0, 1], [40, 110])
    # Only the first tissue has the signature, and it has most of the rare levels.
    levels = (rng.random(150) < np.where(tissues, 0.05, 0.4)) * rng.integers(1, level_count, 150)
    values = rng.random((150, 8000)) * (rng.random((150, 8000)) < 0.15) * (tissues == 0)[:, None]

    p_values = fit_regression(pd.DataFrame(values), build_design(levels, tissue=tissues)).p_values

    assert 0.01 < np.mean(p_values < 0.05) < 0.06
    assert np.mean(p_values < 0.002) < 0.004


@settings(max_examples=20)
@given(seed=SEEDS)
def test_pairs_get_the_paired_t_test_and_mcnemars_test(seed):
    values = pd.DataFrame(np.random.default_rng(seed).random(24))
    design = build_design(np.resize([0, 1], 24), patients=np.arange(24) // 2)
    before, after = values[0].to_numpy().reshape(12, 2).T
    expected = stats.ttest_rel(after, before)
    call_table = stats.contingency.crosstab(before > 0.5, after > 0.5, levels=[[False, True]] * 2)

    shares = fit_regression(values, design)
    calls = fit_regression(values > 0.5, design)

    assert shares.p_values.item() == pytest.approx(expected.pvalue)
    assert shares.effect_size[1, 0] == pytest.approx((after - before).mean())
    np.testing.assert_allclose(
        [shares.lower[1, 0], shares.upper[1, 0]], expected.confidence_interval()
    )
    assert np.nan_to_num(calls.p_values.item(), nan=1) == pytest.approx(
        mcnemar(call_table.count).pvalue
    )


def test_repeated_biopsies_do_not_count_as_more_patients():
    values = np.random.default_rng(1).random(10)
    times, patients = np.resize([0, 1], 10), np.arange(10) // 2

    single, repeated = (
        fit_regression(
            pd.DataFrame(values.repeat(count)),
            build_design(times.repeat(count), patients.repeat(count)),
        )
        for count in (1, 5)
    )

    assert repeated.p_values == pytest.approx(single.p_values)


def test_each_patient_is_either_paired_or_independent():
    patients = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4])
    covariate = pd.Series([0.0, 1, 0, 1, 0, 1, 1, 1, 0])

    parts = split_by_design(covariate, build_cohort_design(9, patients))

    assert [(list(part.index), is_paired) for part, is_paired in parts] == [
        ([0, 1, 2, 3, 4, 5], True),
        ([6, 8], False),
    ]


@pytest.mark.parametrize(
    ("covariate", "reason"),
    [
        (list("aaaaaabbbbbb"), "it is determined by tissue"),
        (list("aaaaaaaaaaaa"), "all patients have the same value"),
        (list("aaabcdefghij"), "fewer than two of its groups have 3 patients"),
        ([1.0, 2, 3, 4], "a test needs 6 patients with known values, and it has 4"),
    ],
)
def test_untestable_covariate_has_its_true_reason(covariate, reason):
    with pytest.raises(UntestableError, match=reason):
        build_design(covariate, tissue=np.arange(len(covariate)) // 6)
