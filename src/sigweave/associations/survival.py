"""Cox models of one survival endpoint on each signature's share and count, and on each call."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from sigweave.associations.adjustment import BURDEN, Adjustment, CohortDesign
from sigweave.associations.comparisons import MAX_BURDEN_P_VALUE, Comparison
from sigweave.associations.covariates import UntestableError
from sigweave.associations.cox import fit_cox_models
from sigweave.associations.endpoints import Endpoint
from sigweave.associations.inference import select_one_sample_per_patient
from sigweave.associations.measures import (
    MIN_CARRIERS,
    Measure,
    build_exposure_measures,
    has_seen_prior,
    select_calls,
    select_variable_columns,
)
from sigweave.associations.responses import Response

_MIN_EVENTS = 10
_SHARE_UNIT = 0.1  # a hazard ratio is for this much more


def compare_survival(
    response: Response, endpoint: Endpoint, cohort: CohortDesign
) -> Iterator[Comparison]:
    """Model the hazard of `endpoint` on each measure of `response`, with one sample per patient.

    If burden predicts survival, it is a term in the models of shares and calls.
    """
    samples = endpoint.outcome.index.intersection(response.values.index)
    samples = select_one_sample_per_patient(cohort.burden[samples], cohort.patients)
    adjustment = cohort.build_adjustment(samples, endpoint.name)
    samples = adjustment.strata.index
    outcome = endpoint.outcome.loc[samples]
    if (event_count := int(outcome["event"].sum())) < _MIN_EVENTS:
        raise UntestableError(f"a Cox model needs {_MIN_EVENTS} events, and it has {event_count}")

    log_burden = response.compute_log_burden(cohort.burden)[samples]
    burden_test = fit_cox_models(
        log_burden.to_frame(), outcome, adjustment.strata, adjustment.terms
    )
    burden_differs = bool((burden_test["p_value"] < MAX_BURDEN_P_VALUE).any())
    is_circular = has_seen_prior(response, adjustment.strata)
    measures: tuple[Measure, ...]
    if response.has_calls:
        measures = (Measure("call", select_calls(response, samples, is_circular)),)
    else:
        measures = build_exposure_measures(response, samples, is_circular)
    for measure in measures:
        if burden_differs and measure.name != "count":
            tests = _fit_measure(measure, outcome, adjustment.add_term(BURDEN, log_burden))
        else:
            tests = _fit_measure(measure, outcome, adjustment)
        comparatives = np.where(tests["effect_size"] > 1, "shorter", "longer")
        tests["direction"] = [f"goes with {word} {endpoint.name}" for word in comparatives]
        yield Comparison(measure, tests.assign(burden_differs=burden_differs))


def _fit_measure(measure: Measure, outcome: pd.DataFrame, adjustment: Adjustment) -> pd.DataFrame:
    predictors = select_variable_columns(measure.values, MIN_CARRIERS)
    unit = "if present"
    if measure.name == "share":
        predictors, unit = predictors / _SHARE_UNIT, f"per {_SHARE_UNIT:g} of share"
    elif measure.name == "count":
        predictors, unit = predictors.add(1).transform(np.log2), "per doubling"
    tests = fit_cox_models(predictors, outcome, adjustment.strata, adjustment.terms)
    term_count = adjustment.terms.shape[1]
    tests = tests[tests["events"] >= max(_MIN_EVENTS, term_count + 1)]
    # The chi-squared tail is too thin with few events, above all if the model has many terms.
    statistics = stats.chi2.isf(tests["p_value"].to_numpy(float), 1)
    return tests.assign(
        p_value=stats.f.sf(statistics, 1, tests["events"].to_numpy(int) - term_count),
        design="survival",
        test="Cox regression",
        effect_type=f"hazard ratio {unit}",
        adjusted_for=", ".join(adjustment.names),
    )
