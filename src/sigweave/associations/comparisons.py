"""Tests of each signature's share and count, and of each process call, against one covariate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.associations.adjustment import BURDEN, CohortDesign
from sigweave.associations.covariates import UntestableError, is_numeric
from sigweave.associations.design import Design
from sigweave.associations.measures import (
    MIN_CARRIERS,
    Measure,
    build_downsampled_shares,
    build_exposure_measures,
    has_seen_prior,
    select_calls,
    select_variable_columns,
)
from sigweave.associations.regression import fit_regression
from sigweave.associations.responses import Response

MAX_BURDEN_P_VALUE = 0.1  # below this, a covariate counts as associated with burden
EFFECT_COLUMNS = ("effect_size", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Comparison:
    """Rows of `tests.tsv` and `groups.tsv`, indexed by signature, and the values behind them."""

    measure: Measure
    tests: pd.DataFrame
    groups: pd.DataFrame | None = None


def compare_responses(
    response: Response, covariate: pd.Series, cohort: CohortDesign, is_paired: bool
) -> Iterator[Comparison]:
    """Test each measure of `response` against `covariate`, or raise `UntestableError`."""
    design = Design(covariate, cohort, is_paired)
    log_burden = response.compute_log_burden(cohort.burden).to_frame()
    burden_differs = bool(fit_regression(log_burden, design).p_values[0] < MAX_BURDEN_P_VALUE)
    is_circular = has_seen_prior(response, design.strata)
    if response.has_calls:
        comparisons = _compare_calls(response, design, burden_differs, is_circular)
    else:
        comparisons = _compare_exposures(response, design, burden_differs, is_circular)
    for comparison in comparisons:
        names = [*design.adjustment.names]
        if burden_differs and comparison.measure.name != "count":
            names.append(BURDEN)
        comparison.tests["adjusted_for"] = ", ".join(dict.fromkeys(names))
        comparison.tests["burden_differs"] = burden_differs
        yield comparison


def _compare_exposures(
    response: Response, design: Design, burden_differs: bool, is_circular: bool
) -> Iterator[Comparison]:
    shares, counts = build_exposure_measures(response, design.samples, is_circular)
    if burden_differs:
        shares = build_downsampled_shares(response, design)
    yield from _compare_measure(shares, design)
    yield from _compare_measure(counts, design)


def _compare_calls(
    response: Response, design: Design, burden_differs: bool, is_circular: bool
) -> Iterator[Comparison]:
    """Omit undetermined calls, unless burden or the prior may have made them so in one group.

    Both only turn other calls into undetermined ones. So then a link must hold whether those count
    as absent or as present, and the test with the larger p-value is reported.
    """
    calls = select_calls(response, design.samples, is_circular)
    if not (burden_differs or is_circular):
        for _, column in select_variable_columns(calls, MIN_CARRIERS).items():
            yield from _compare_measure(Measure("call", (column.dropna() == 1).to_frame()), design)
        return
    bounds = [
        *_compare_measure(Measure("call", calls == 1, "undetermined as absent"), design),
        *_compare_measure(Measure("call", calls != 0, "undetermined as present"), design),
    ]
    if len(bounds) < 2:
        return
    first, second = bounds[0].tests.align(bounds[1].tests, join="inner", axis=0)
    is_first_weaker = first["p_value"] >= second["p_value"]
    is_contradictory = _compute_agreement(*bounds).reindex(first.index) <= 0
    for bound, is_reported in zip(bounds, (is_first_weaker, ~is_first_weaker), strict=True):
        tests = bound.tests.loc[first.index[is_reported]]
        tests["p_value"] = tests["p_value"].mask(is_contradictory, 1)
        groups = bound.groups
        if groups is not None:
            groups = groups[groups.index.isin(tests.index)]
        yield Comparison(bound.measure, tests, groups)


def _compute_agreement(first: Comparison, second: Comparison) -> pd.Series:
    """Return the dot product of each response's effects, which is negative if they are opposed."""
    if first.groups is None or second.groups is None:
        return first.tests["effect_size"] * second.tests["effect_size"]
    effects = [
        groups.pivot(columns="group", values="effect_size")
        for groups in (first.groups, second.groups)
    ]
    return (effects[0] * effects[1]).sum(axis=1)


def _compare_measure(measure: Measure, design: Design) -> Iterator[Comparison]:
    """Yield the tests of the responses that vary, unless too few samples have values."""
    try:
        design = design.select_samples(measure.values.index)
    except UntestableError:
        return
    values = select_variable_columns(measure.values.loc[design.samples], MIN_CARRIERS)
    if values.empty:
        return
    result = fit_regression(np.log2(1 + values) if measure.name == "count" else values, design)
    is_estimable = ~np.isnan(result.p_values)
    effects = {name: getattr(result, name)[:, is_estimable] for name in EFFECT_COLUMNS}
    values = values.loc[:, is_estimable]
    tests = pd.DataFrame({"p_value": result.p_values[is_estimable]}, values.columns).assign(
        design="paired" if design.is_paired else "independent",
        test=result.test,
        effect_type=result.effect_type,
        patients=design.patients.nunique(),
    )
    if is_numeric(design.covariate):
        tests = tests.assign(**{name: array[0] for name, array in effects.items()})
        verbs = np.where(tests["effect_size"] < 0, "falls", "rises")
        directions = [f"{verb} with {design.name}" for verb in verbs]
        yield Comparison(measure, tests.assign(direction=directions))
    elif len(tests):
        yield Comparison(measure, *_describe_groups(tests, effects, values, design))


def _describe_groups(
    tests: pd.DataFrame, effects: dict[str, np.ndarray], values: pd.DataFrame, design: Design
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `tests` with the effect of each response's highest group, and all groups' rows."""
    levels = design.covariate.cat.categories
    grouped_values = values.astype(float).groupby(design.covariate)
    medians = grouped_values.median()
    # The covariate's name in front keeps a value such as `=A1` or `-/-` text in a spreadsheet.
    labels = f"{design.name}: " + levels
    groups = pd.DataFrame(
        {
            "group": labels.repeat(len(tests)),
            "patients": design.patients.groupby(design.covariate)
            .nunique()
            .repeat(len(tests))
            .array,
            "median": medians.to_numpy().ravel(),
            "mean": grouped_values.mean().to_numpy().ravel(),
            **{name: array.ravel() for name, array in effects.items()},
        },
        np.tile(tests.index, len(levels)),
    )
    highest = np.nan_to_num(effects["effect_size"], nan=-np.inf).argmax(axis=0)
    tests = tests.assign(
        **{name: array[highest, np.arange(len(tests))] for name, array in effects.items()},
        highest_group=labels[highest],
        direction=f"highest where {design.name} is " + levels[highest],
        medians=[
            f"{design.name}: "
            + "; ".join(f"{level} {median:,.4g}" for level, median in column.items())
            for _, column in medians.items()
        ],
    )
    return tests, groups.assign(design=tests["design"].iloc[0])
