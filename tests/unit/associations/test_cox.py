"""Cox models, against statsmodels' `PHReg` and R's `cox.zph`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

from sigweave.associations.cox import fit_cox_models

pytestmark = pytest.mark.filterwarnings("error")


def simulate_patients(patient_count=120, seed=0, stratum_count=3, time_step=0.1):
    """Return survival with tied times that depends on a sparse `share`, `age` and `stratum`."""
    rng = np.random.default_rng(seed)
    share = rng.beta(1, 2, patient_count) * (rng.random(patient_count) < 0.5)
    age = rng.normal(60, 10, patient_count)
    stratum = rng.integers(stratum_count, size=patient_count)
    time = rng.exponential(np.exp(-share - (age - 60) / 30 + stratum / stratum_count))
    columns = {
        "share": share,
        "age": age,
        "sex": rng.integers(2, size=patient_count).astype(float),
        "stratum": stratum,
        "time": time_step * np.floor(time / time_step),
        "event": (rng.random(patient_count) < 0.7).astype(float),
    }
    return pd.DataFrame(columns).rename(index="S{}".format)


def fit_patients(patients, predictors=("share",), terms=()):
    return fit_cox_models(
        patients[list(predictors)], patients, patients["stratum"], patients[list(terms)]
    )


def build_reference_model(patients, columns):
    return PHReg(
        patients["time"].to_numpy() + 1,
        patients[columns].to_numpy(),
        patients["event"].to_numpy(),
        strata=patients["stratum"].to_numpy(),
        ties="efron",
    )


@given(
    patient_count=st.integers(60, 120),
    seed=st.integers(0, 10**6),
    stratum_count=st.integers(1, 8),
    time_step=st.sampled_from([0.01, 0.2, 1]),
    terms=st.sampled_from([[], ["age"], ["age", "sex"]]),
    unit=st.sampled_from([0.1, 1, 1e4]),
)
def test_estimates_equal_statsmodels(patient_count, seed, stratum_count, time_step, terms, unit):
    patients = simulate_patients(patient_count, seed, stratum_count, time_step)
    patients["share"] *= unit
    actual = fit_patients(patients, terms=terms).loc["share"]

    model = build_reference_model(patients, ["share", *terms])
    fit = model.fit()
    null_coefficients = build_reference_model(patients, terms).fit().params if terms else []
    statistic = 2 * (fit.llf - model.loglike(np.r_[0, null_coefficients]))
    log_ratios = np.log(actual[["effect_size", "lower", "upper"]].to_numpy())
    assert log_ratios == pytest.approx([fit.params[0], *fit.conf_int()[0]], abs=1e-5 / unit)
    assert actual["p_value"] == pytest.approx(stats.chi2.sf(statistic, 1), rel=1e-5)
    assert (actual["patients"], actual["events"]) == (patient_count, patients["event"].sum())


@pytest.mark.parametrize(("terms", "expected"), [([], 0.16393093), (["age", "sex"], 0.21500565)])
def test_proportional_hazards_p_value_equals_r(terms, expected):
    """`expected` is from cox.zph(coxph(Surv(time, event) ~ share + ... + strata(stratum)))."""
    actual = fit_patients(simulate_patients(), terms=terms)
    assert actual.loc["share", "proportional_hazards_p_value"] == pytest.approx(expected, rel=1e-5)


def test_missing_values_omit_patients_from_their_models_only():
    patients = simulate_patients()
    patients.loc[patients.index[:30], "sex"] = np.nan
    patients.loc["S40", "age"] = patients.loc["S41", "time"] = np.nan
    actual = fit_patients(patients, ["sex", "share"], ["age"])
    assert actual["patients"].to_dict() == {"sex": 88, "share": 118}
    expected = fit_patients(patients.dropna(), ["sex"], ["age"])
    pd.testing.assert_frame_equal(actual.loc[["sex"]], expected)


def test_rows_are_matched_by_label():
    patients = simulate_patients()
    reordered = patients[::-1]
    actual = fit_cox_models(
        reordered[["share"]], patients, reordered["stratum"], reordered[["age"]]
    )
    pd.testing.assert_frame_equal(actual, fit_patients(patients, terms=["age"]))


def test_redundant_terms_do_not_change_estimates():
    patients = simulate_patients().eval("months = 12 * age + stratum").assign(constant=0.1)
    actual = fit_patients(patients, terms=["constant", "age", "stratum", "months"])
    pd.testing.assert_frame_equal(actual, fit_patients(patients, terms=["age"]))


def test_determined_predictors_are_omitted():
    patients = simulate_patients().eval("months = 12 * age + stratum")
    patients = patients.assign(constant=0.1, unknown=np.nan)
    predictors = ["constant", "stratum", "months", "unknown", "share"]
    assert list(fit_patients(patients, predictors, ["age"]).index) == ["share"]


def test_cohort_without_events_gives_empty_numeric_table():
    patients = simulate_patients()
    actual = fit_patients(patients.assign(event=0))
    assert actual.empty
    assert actual.dtypes.equals(fit_patients(patients).dtypes)


@pytest.mark.parametrize(("sign", "expected_ratio"), [(1, 0), (-1, np.inf)])
def test_carriers_without_events_give_limit_of_likelihood(sign, expected_ratio):
    patients = simulate_patients()
    is_carrier = (patients["share"] > 0) & (patients["event"] == 0)
    patients["share"] = sign * is_carrier * patients["share"] ** 2
    actual = fit_patients(patients, terms=["age"]).loc["share"]
    assert actual["effect_size"] == expected_ratio
    assert actual[["lower", "upper", "proportional_hazards_p_value"]].isna().all()
    # In the limit, the carriers are in no risk set.
    limit = build_reference_model(patients[~is_carrier], ["age"]).fit().llf
    null = build_reference_model(patients, ["age"]).fit().llf
    assert actual["p_value"] == pytest.approx(stats.chi2.sf(2 * (limit - null), 1), rel=1e-5)


def test_predictor_that_orders_all_events_does_not_overflow():
    patients = simulate_patients(time_step=1e-4).eval("share = -time")
    assert fit_patients(patients).loc["share", "effect_size"] == np.inf


def test_term_with_monotone_likelihood_leaves_predictor_finite():
    patients = simulate_patients()
    patients["rare_level"] = (patients["event"] == 0) & (patients["age"] > 65)
    actual = fit_patients(patients, terms=["rare_level"])
    expected = fit_patients(patients[~patients["rare_level"]])
    columns = ["effect_size", "lower", "upper", "p_value"]
    pd.testing.assert_frame_equal(actual[columns], expected[columns])


def test_p_values_are_uniform_for_random_predictors():
    patients = simulate_patients(300)
    rng = np.random.default_rng(1)
    predictors = pd.DataFrame(
        {index: rng.permutation(patients["share"]) for index in range(300)}, patients.index
    )
    tests = fit_cox_models(predictors, patients, patients["stratum"], patients[["age"]])
    for column in ("p_value", "proportional_hazards_p_value"):
        assert stats.kstest(tests[column], "uniform").pvalue > 0.01
