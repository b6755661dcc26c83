"""Undetermined calls, the tissue prior, survival, and the correction for multiple testing."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.stats.multitest import multipletests
from support.associations import build_cohort_design

from sigweave.associations.comparisons import compare_responses
from sigweave.associations.covariates import UntestableError
from sigweave.associations.design import Design
from sigweave.associations.endpoints import Endpoint
from sigweave.associations.inference import compute_two_stage_q_values
from sigweave.associations.measures import build_downsampled_shares
from sigweave.associations.responses import Response
from sigweave.associations.survival import compare_survival

GROUPS = pd.Series(np.repeat(["a", "b"], 50), dtype="category", name="kind")


def collect_tests(comparisons):
    return pd.concat(
        item.tests.assign(measure=item.measure.name, estimates=item.measure.estimates)
        for item in comparisons
    )


@pytest.mark.parametrize(
    ("present_fraction", "absent_fraction"), [(0.8, 0.1), (0.1, 0.8), (0.3, 0.3)]
)
def test_undetermined_calls_at_low_burden_cause_no_false_positives(
    present_fraction, absent_fraction
):
    rng = np.random.default_rng(1)
    cohort = build_cohort_design(100, burden=np.repeat([30, 3000], 50))

    def compute_rejection_rate(group_prevalences):
        calls = pd.DataFrame(rng.random((100, 60)) < np.repeat(group_prevalences, 50)[:, None])
        is_called = rng.random((100, 60)) < np.where(calls, present_fraction, absent_fraction)
        is_called[50:] = True
        response = Response(calls.astype(float).where(is_called))
        tests = collect_tests(compare_responses(response, GROUPS, cohort, is_paired=False))
        return (tests["p_value"] < 0.05).mean()

    assert compute_rejection_rate([0.3, 0.3]) <= 0.05
    if present_fraction > absent_fraction:
        assert compute_rejection_rate([0.7, 0.1]) > 0.9


def test_calls_from_the_refit_are_not_tested_against_its_prior():
    calls = pd.DataFrame({"network": GROUPS == "a", "refit": GROUPS == "a"}, dtype=float)
    response = Response(calls, tissue_priors=GROUPS.astype("str"), refit_calls={"refit"})

    tests = collect_tests(compare_responses(response, GROUPS, build_cohort_design(100), False))

    assert list(tests.index) == ["network"]


def test_downsampling_matches_a_group_whose_samples_often_have_no_mutations():
    rng = np.random.default_rng(1)
    is_shallow = np.arange(4000) % 2 == 0
    counts = pd.DataFrame(
        {"a": rng.poisson(rng.lognormal(4, 1, 4000) / np.where(is_shallow, 100, 1))}
    )
    covariate = pd.Series(is_shallow, dtype="category", name="arm")[counts["a"] > 0]
    design = Design(covariate, build_cohort_design(4000), is_paired=False)
    response = Response(counts, counts.T, pd.DataFrame({"a": [1]}, ["a"]))

    kept_samples = build_downsampled_shares(response, design).values.index

    assert is_shallow[kept_samples].mean() == pytest.approx(0.5, abs=0.03)


def simulate_survival(rng, log_hazards):
    times = rng.exponential(np.exp(-log_hazards))
    outcome = pd.DataFrame({"time": times.clip(max=1.5), "event": 1.0 * (times < 1.5)})
    return Endpoint("os", outcome, ("os_days", "os_event"))


def test_hazard_ratios_equal_those_of_statsmodels():
    rng = np.random.default_rng(1)
    shares, ages, tissues = rng.random(200), rng.normal(60, 10, 200), rng.integers(0, 3, 200)
    exposures = pd.DataFrame({"a": shares, "b": 1 - shares}) * 100
    endpoint = simulate_survival(rng, 2 * shares + (ages - 60) / 20 + tissues - 2)
    cohort = build_cohort_design(200, tissue=tissues, age=ages)
    times, events = endpoint.outcome.to_numpy().T
    model = PHReg(times, np.c_[10 * shares, ages], events, strata=tissues, ties="efron").fit()

    response = Response(exposures, exposures.T, pd.DataFrame(np.eye(2), ["a", "b"], ["a", "b"]))
    tests = collect_tests(compare_survival(response, endpoint, cohort))

    row = tests[tests["measure"] == "share"].loc["a"]
    expected = np.exp([model.params[0], *model.conf_int()[0]])
    np.testing.assert_allclose(row[["effect_size", "lower", "upper"]].astype(float), expected, 1e-5)
    assert (row["direction"], row["adjusted_for"]) == ("goes with shorter os", "tissue, age")


def test_burden_that_predicts_survival_is_a_term():
    rng = np.random.default_rng(1)
    log_burden = rng.normal(8, 1.5, 300)
    calls = pd.DataFrame(1.0 * (log_burden[:, None] + rng.normal(size=(300, 30)) > 8))
    cohort = build_cohort_design(300, burden=2**log_burden)

    tests = collect_tests(
        compare_survival(Response(calls), simulate_survival(rng, 8 - log_burden), cohort)
    )

    assert set(tests["adjusted_for"]) == {"burden"}
    assert (tests["p_value"] < 0.05).mean() < 0.15


def test_survival_with_few_events_is_untestable():
    outcome = pd.DataFrame({"time": np.arange(1.0, 101), "event": 1.0 * (np.arange(100) < 4)})
    response = Response(pd.DataFrame({"HRD": GROUPS == "a"}, dtype=float))

    with pytest.raises(UntestableError, match="needs 10 events, and it has 4"):
        next(compare_survival(response, Endpoint("os", outcome, ()), build_cohort_design(100)))


def test_real_links_of_one_covariate_do_not_lower_the_q_values_of_another():
    p_values = pd.Series([1e-9] * 20 + [0.02, 0.5, 0.9] + [0.001, 0.004, 0.7])
    families = pd.Series(np.repeat([0, 1, 2], [20, 3, 3]))
    within = np.concat(
        [multipletests(p, method="fdr_bh")[1] for _, p in p_values.groupby(families)]
    )
    across = multipletests(within[[0, 20, 23]], method="holm")[1]

    q_values = compute_two_stage_q_values(p_values, families)

    np.testing.assert_allclose(q_values, np.maximum(within, across[families]))
    assert multipletests(p_values, method="fdr_bh")[1][20] < 0.05 < q_values[20]
