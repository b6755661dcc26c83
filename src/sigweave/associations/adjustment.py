"""What a cohort's tests adjust for: strata, within which samples are compared, and linear terms."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from sigweave.associations.covariates import is_numeric

BURDEN = "burden"  # the name of log2(mutations) as an adjustment
_ASSAY = "assay"


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Covers the samples for which every numeric adjustment is known."""

    names: tuple[str, ...]  # of the adjustments that vary among the samples
    strata: pd.Series  # integer codes
    terms: pd.DataFrame  # numbers, and indicators of categories

    def add_term(self, name: str, values: pd.Series) -> Adjustment:
        names = tuple(dict.fromkeys([*self.names, name]))
        return Adjustment(names, self.strata, self.terms.assign(**{name: values}))


@dataclass(frozen=True, eq=False)
class CohortDesign:
    """The properties of a cohort that all of its tests share. Every Series is by sample."""

    burden: pd.Series  # mutations
    patients: pd.Series  # integer codes
    adjustments: Mapping[str, pd.Series]  # parsed covariates
    assays: pd.Series
    seed: int

    def build_adjustment(self, samples: pd.Index, covariate_name: str) -> Adjustment:
        """Return the adjustment of a test of `covariate_name`, which is not adjusted for itself.

        The assay and the first categorical adjustment form the strata, in which an unknown value
        is a category. The other adjustments are terms.
        """
        table = pd.DataFrame(
            {name: values for name, values in self.adjustments.items() if name != covariate_name},
            samples,
        )
        table = table.dropna(subset=[name for name in table if is_numeric(table[name])])
        table[_ASSAY] = self.assays.reindex(table.index).astype("category")
        table = table.loc[:, table.nunique(dropna=False) > 1]
        categorical_names = [name for name in table if not is_numeric(table[name])]
        stratum_names = list(table.columns.intersection([*categorical_names[:1], _ASSAY]))
        strata = pd.Series(0, table.index)
        if stratum_names:
            strata = table.groupby(stratum_names, dropna=False).ngroup()
        terms = table.drop(columns=stratum_names)
        if len(terms.columns):
            terms = pd.get_dummies(terms, dtype=float)
        return Adjustment(tuple(table.columns), strata, terms)
