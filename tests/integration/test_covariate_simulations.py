"""`sw.covariates` on refitted simulated cohorts whose groups differ in burden."""

import numpy as np
import pandas as pd
import pytest

import sigweave as sw
from sigweave.simulation.signatures import build_rule_signatures

SIGNATURES = build_rule_signatures()


def simulate_cohort(rng, group_burdens, extra_editing=0.0, group_size=40):
    """Return the catalog and covariates of two groups with equal signature fractions.

    `extra_editing` is added to the fraction of `Editing_CT` in the second group.
    """
    sample_count = 2 * group_size
    names = [f"T{index}" for index in range(sample_count)]
    fractions = rng.dirichlet([20, 1, 1, 3, 5, 0.5, 0.5], sample_count)
    fractions[group_size:, 1] += extra_editing
    burdens = np.repeat(group_burdens, group_size) * rng.lognormal(0, 0.3, sample_count)
    counts = rng.poisson(SIGNATURES @ (fractions.T * burdens))
    covariates = {"kind": np.repeat(["a", "b"], group_size), "dose": np.arange(sample_count)}
    return pd.DataFrame(counts, SIGNATURES.index, names), pd.DataFrame(covariates, names)


def refit_and_compare(catalog, covariates, **options):
    refit = sw.refit(catalog, SIGNATURES, assay="genome")
    return sw.covariates(catalog, covariates, refit, **options)


@pytest.mark.parametrize("group_burdens", [(100, 10_000), (2000, 200_000)])
def test_burden_difference_affects_counts_but_not_fractions(group_burdens):
    rng = np.random.default_rng(1)
    cohorts = [simulate_cohort(rng, group_burdens, group_size=25) for _ in range(12)]

    tests = pd.concat(refit_and_compare(*cohort).tests for cohort in cohorts)

    rejection_rates = (tests["p_value"] < 0.05).groupby(tests["measure"]).mean()
    assert rejection_rates["share"] < 0.09
    assert rejection_rates["count"] > 0.8


def test_fraction_difference_is_detected_with_its_direction():
    cohort = simulate_cohort(np.random.default_rng(1), (30_000, 300), extra_editing=0.2)

    result = refit_and_compare(*cohort)

    tests = result.tests.query("signature == 'Editing_CT'").set_index(["measure", "covariate"])
    assert tests["direction"].to_dict() == {
        ("share", "kind"): "highest where kind is b",
        ("count", "kind"): "highest where kind is a",
        ("share", "dose"): "rises with dose",
        ("count", "dose"): "falls with dose",
    }
    assert (tests["q_value"]["share"] < 0.001).all()
    assert tests["burden_differs"].all()
    groups = result.groups.query("signature == 'Editing_CT' and measure == 'share'")
    np.testing.assert_allclose(groups["median"], [0.025, 0.19], atol=0.02)
    assert list(np.sign(groups["lower"] + groups["upper"])) == [-1, 1]


def test_imputation_drops_covariates_with_many_missing_values():
    catalog, covariates = simulate_cohort(np.random.default_rng(1), (500, 500))
    dose = covariates["dose"]
    incomplete_covariates = pd.DataFrame({"missing_5": dose[5:], "missing_20": dose[20:]})

    tests = refit_and_compare(catalog, incomplete_covariates, impute=True).tests

    assert set(tests["covariate"]) == {"missing_5"}
    assert set(tests["patients"]) == {80}
