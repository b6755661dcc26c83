"""Part of the covariate stage: decide from the sheet and the config how each column is tested."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sigweave.associations.adjustment import BURDEN
from sigweave.associations.covariates import (
    RawCovariates,
    UntestableError,
    find_tumor_type_column,
    impute_covariate,
    merge_letter_cases,
    parse_testable_covariate,
)
from sigweave.associations.endpoints import Endpoint, find_endpoints
from sigweave.errors import InputError, format_names
from sigweave.io.names import FORMULA_PREFIXES
from sigweave.io.sample_sheet import match_covariate_name
from sigweave.io.sheet_matching import is_same_value


@dataclass(frozen=True, eq=False)
class CovariatePlan:
    """The dicts are by column, as the sheet spells it. Every Series is by sample."""

    covariates: dict[str, pd.Series]
    adjustments: dict[str, pd.Series]
    controls: dict[str, tuple[pd.Series, str]]  # the levels, and the control level
    endpoints: list[Endpoint]
    reasons: dict[str, str]  # why a column is not among `covariates`, unless an endpoint uses it


def plan_covariate_tests(
    columns: RawCovariates, burden: pd.Series, options: Mapping[str, Any]
) -> CovariatePlan:
    """Parse `columns` for the samples of `burden`. `options` is the config section `covariates`."""
    samples = set(burden.index)
    columns = {
        name: {sample: text for sample, text in values.items() if sample in samples}
        for name, values in columns.items()
    }
    endpoints, reasons = find_endpoints(columns, options["survival"])
    survival_columns = {*reasons, *(name for endpoint in endpoints for name in endpoint.columns)}
    covariates = {}
    for name, values in columns.items():
        if name not in survival_columns:
            try:
                covariate = parse_testable_covariate(name, values)
                covariates[name] = (
                    impute_covariate(covariate, burden.index) if options["impute"] else covariate
                )
            except UntestableError as error:
                reasons[name] = str(error)

    adjustments = {}
    if options["adjust"] is None and (type_column := find_tumor_type_column(columns)):
        adjustments[type_column] = _parse_levels(columns, type_column).astype("category")
    for requested_name in options["adjust"] or ():
        name = match_covariate_name(requested_name, [*columns, BURDEN], "covariates.adjust")
        if name not in columns:
            adjustments[BURDEN] = burden.add(1).transform(np.log2)
        elif name in covariates:
            adjustments[name] = covariates[name]
        else:
            reason = reasons.get(name, "it is part of a survival endpoint")
            raise InputError(f"`covariates.adjust` names {name}, but {reason}. Remove it.")
    controls = dict(_match_control(columns, *item) for item in options["controls"].items())
    return CovariatePlan(covariates, adjustments, controls, endpoints, reasons)


def _parse_levels(columns: RawCovariates, name: str) -> pd.Series:
    """Return column `name` as text, even if it holds numbers such as doses or codes."""
    return merge_letter_cases(pd.Series(columns[name], dtype="str", name=name))


def _match_control(
    columns: RawCovariates, requested_name: str, control: str
) -> tuple[str, tuple[pd.Series, str]]:
    name = match_covariate_name(requested_name, columns, "covariates.controls")
    levels = _parse_levels(columns, name)
    spellings = [level for level in levels.unique() if is_same_value(level, control)]
    if not spellings:
        raise InputError(
            f"`covariates.controls.{requested_name}` is {control!r}, which no sample has. The"
            f" levels are: {format_names(sorted(levels.unique()), 30) or 'none'}."
        )
    labels = levels.replace(spellings, spellings[0])
    labels = labels.mask(labels.str.startswith(FORMULA_PREFIXES), f"{name}: " + labels)
    return name, (labels, labels[levels == spellings[0]].iloc[0])
