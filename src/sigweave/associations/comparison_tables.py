"""The tables of all comparisons with covariates, and their correction for multiple testing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sigweave.associations.comparisons import EFFECT_COLUMNS, Comparison
from sigweave.associations.inference import compute_two_stage_q_values
from sigweave.associations.measures import REESTIMATED

# Counts get a third of the error rate, and all other tests two thirds.
COUNT_Q_FACTOR = 3
OTHER_Q_FACTOR = 1.5
_KEY_COLUMNS = ["source", "signature", "covariate"]
_TEST_COLUMNS = [
    *(*_KEY_COLUMNS, "design", "measure", "test", "adjusted_for", "patients", "p_value", "q_value"),
    *("direction", "effect_type", *EFFECT_COLUMNS, "highest_group", "medians", "level"),
    *("events", "proportional_hazards_p_value", "burden_differs", "estimates"),
]
_GROUP_COLUMNS = [
    *(*_KEY_COLUMNS, "measure", "group", "patients", "median", "mean", *EFFECT_COLUMNS, "design")
]
_ESTIMATE_COLUMNS = ["source", "covariate", "design", "measure", "sample", "signature", "value"]


class ComparisonTables:
    """Collects the rows of `tests.tsv`, `groups.tsv` and `estimates.tsv`."""

    def __init__(self) -> None:
        self._tests: list[pd.DataFrame] = []
        self._groups: list[pd.DataFrame] = []
        self._estimates: list[pd.DataFrame] = []

    def add_comparison(self, source: str, covariate: str, comparison: Comparison) -> None:
        measure, tests = comparison.measure, comparison.tests
        if tests.empty:
            return
        keys = {"source": source, "covariate": covariate, "measure": measure.name}
        self.add_tests(
            tests.reset_index(names="signature").assign(**keys, estimates=measure.estimates)
        )
        if comparison.groups is not None:
            self._groups.append(comparison.groups.reset_index(names="signature").assign(**keys))
        if measure.estimates == REESTIMATED:
            values = measure.values.rename_axis(index="sample", columns="signature").stack()
            rows = values[values > 0].rename("value").reset_index()
            self._estimates.append(rows.assign(**keys, design=tests["design"].iloc[0]))

    def add_tests(self, rows: pd.DataFrame) -> None:
        self._tests.append(rows)

    def build_tests(self) -> pd.DataFrame:
        """Return all tests, with q-values.

        A family is one covariate's tests in one design. Counts are corrected apart, with their own
        part of the error rate: where burden differs they all do, which says nothing of the shares.
        """
        tests = concatenate_tables(self._tests, _TEST_COLUMNS)
        families = tests.groupby(["covariate", "design"]).ngroup()
        q_values = pd.Series(np.nan, tests.index)
        for is_count, p_values in tests["p_value"].groupby(tests["measure"] == "count"):
            factor = COUNT_Q_FACTOR if is_count else OTHER_Q_FACTOR
            q_values.update(factor * compute_two_stage_q_values(p_values, families[p_values.index]))
        return tests.assign(
            q_value=q_values.clip(upper=1), burden_differs=tests["burden_differs"].astype("boolean")
        )

    def build_groups(self) -> pd.DataFrame:
        return concatenate_tables(self._groups, _GROUP_COLUMNS)

    def build_estimates(self) -> pd.DataFrame:
        return concatenate_tables(self._estimates, _ESTIMATE_COLUMNS)


def concatenate_tables(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Stack `tables` into one with exactly `columns`, even if there are none."""
    tables = [table for table in tables if len(table)]
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=columns)
