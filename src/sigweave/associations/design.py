"""The design of one covariate's test: its samples, strata, terms and contrasts."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse, stats

from sigweave.associations.adjustment import CohortDesign
from sigweave.associations.covariates import UntestableError, is_numeric
from sigweave.associations.inference import select_one_sample_per_patient

MIN_PATIENTS = 6
MIN_GROUP_SIZE = 3  # patients; also the fewest in whom a paired test's covariate must vary
MAX_GROUP_COUNT = 100
NEGLIGIBLE_SUM_OF_SQUARES = 1e-12  # of values of the order of 1: a rounding error


class Design:
    """A named `covariate` with its adjustment. A paired design has the patients as its strata.

    The constructor drops the samples that cannot be used, and raises `UntestableError` if the
    others do not suffice.
    """

    def __init__(self, covariate: pd.Series, cohort: CohortDesign, is_paired: bool) -> None:
        self.name = str(covariate.name)
        self.cohort = cohort
        self.is_paired = is_paired
        self.adjustment = cohort.build_adjustment(covariate.index, self.name)
        covariate = covariate[self.adjustment.strata.index]
        if not is_numeric(covariate):
            covariate = _drop_small_groups(covariate, cohort.patients)
        self.covariate = covariate
        self.samples = covariate.index
        self.patients = cohort.patients[self.samples]
        self.strata = self.adjustment.strata[self.samples]
        if is_paired:
            self.strata = self.strata.groupby([self.patients, self.strata]).ngroup()
        self._stratum_indices = pd.factorize(self.strata)[0]
        self._validate_patient_counts()

    def select_samples(self, samples: pd.Index) -> Design:
        """Return the design of those of its samples that are among `samples`."""
        is_selected = self.samples.isin(samples)
        if is_selected.all():
            return self
        return Design(self.covariate[is_selected], self.cohort, self.is_paired)

    @cached_property
    def stratum_indicators(self) -> sparse.csr_array:
        """(strata, samples). A product with it sums within each stratum."""
        return build_indicators(self._stratum_indices)

    @cached_property
    def stratum_sizes(self) -> np.ndarray:
        return np.bincount(self._stratum_indices)

    @cached_property
    def predictors(self) -> np.ndarray:
        """(samples, contrasts): the covariate's ranks, or an indicator for each of its groups."""
        if is_numeric(self.covariate):
            return compute_scaled_ranks(self.covariate.to_frame())
        return pd.get_dummies(self.covariate).to_numpy(float)

    @cached_property
    def contrasts(self) -> np.ndarray:
        """The residuals of `predictors`. A group that the adjustment determines has zeros."""
        residuals = self.compute_residuals(self.predictors)
        return np.where(residuals**2 > NEGLIGIBLE_SUM_OF_SQUARES**2, residuals, 0)

    @cached_property
    def term_basis(self) -> np.ndarray:
        """(samples, rank): an orthonormal basis of the terms' ranks, centred within strata."""
        terms = self._centre_within_strata(
            compute_scaled_ranks(self.adjustment.terms.loc[self.samples])
        )
        is_variable = (terms**2).sum(axis=0) > NEGLIGIBLE_SUM_OF_SQUARES
        return linalg.orth(terms[:, is_variable], rcond=1e-8)

    @property
    def degrees_of_freedom(self) -> int:
        """Of the residuals of the adjustment alone."""
        return len(self.samples) - len(self.stratum_sizes) - self.term_basis.shape[1]

    @property
    def leverages(self) -> np.ndarray:
        """Each sample's leverage in the adjustment alone."""
        return 1 / self.stratum_sizes[self._stratum_indices] + (self.term_basis**2).sum(axis=1)

    def compute_residuals(self, values: np.ndarray) -> np.ndarray:
        """Return the least squares residuals of `values` (samples, any) on the adjustment."""
        centred = self._centre_within_strata(values)
        return centred - self.term_basis @ (self.term_basis.T @ centred)

    def _centre_within_strata(self, values: np.ndarray) -> np.ndarray:
        means = self.stratum_indicators @ values / self.stratum_sizes[:, None]
        return values - means[self._stratum_indices]

    def _validate_patient_counts(self) -> None:
        min_count = MIN_GROUP_SIZE if self.is_paired else MIN_PATIENTS
        adjustment_names = " and ".join(self.adjustment.names)
        if (patient_count := self.patients.nunique()) < min_count:
            raise UntestableError(
                f"a test needs {min_count} patients with known values, and it has {patient_count}"
            )
        if self.covariate.nunique() < 2:
            raise UntestableError("all patients have the same value")
        if not self.contrasts.any():
            raise UntestableError(f"it is determined by {adjustment_names}")
        informative_count = self.patients[self.contrasts.any(axis=1)].nunique()
        if min(informative_count, self.degrees_of_freedom + 1) < min_count:
            raise UntestableError(
                f"too few patients are left after the adjustment for {adjustment_names}"
            )


def split_by_design(covariate: pd.Series, cohort: CohortDesign) -> Iterator[tuple[pd.Series, bool]]:
    """Yield parts of `covariate` that have no patient in common, and whether each is paired.

    The patients in whom it varies are paired, if there are enough. Of every other patient, the
    sample with the most mutations is an independent observation.
    """
    patients = cohort.patients[covariate.index]
    is_paired = covariate.groupby(patients).transform("nunique") > 1
    if patients[is_paired].nunique() >= MIN_GROUP_SIZE:
        yield covariate[is_paired], True
        covariate = covariate[~is_paired]
    samples = select_one_sample_per_patient(cohort.burden[covariate.index], cohort.patients)
    yield covariate[samples], False


def compute_scaled_ranks(table: pd.DataFrame) -> np.ndarray:
    """Return each column's mid-ranks over the row count. Their mean is about a half."""
    return stats.rankdata(table.to_numpy(float), axis=0) / len(table)


def build_indicators(group_indices: np.ndarray) -> sparse.csr_array:
    """Return the (groups, members) matrix that is 1 where a member belongs to a group."""
    member_count = len(group_indices)
    return sparse.csr_array((np.ones(member_count), (group_indices, np.arange(member_count))))


def _drop_small_groups(covariate: pd.Series, patients: pd.Series) -> pd.Series:
    group_sizes = patients[covariate.index].groupby(covariate).nunique()
    large_groups = group_sizes.index[group_sizes >= MIN_GROUP_SIZE]
    if len(group_sizes) > 1 and len(large_groups) < 2:
        raise UntestableError(f"fewer than two of its groups have {MIN_GROUP_SIZE} patients")
    if len(large_groups) > MAX_GROUP_COUNT:
        raise UntestableError(f"it has more than {MAX_GROUP_COUNT} groups")
    if len(group_sizes) > 1:
        covariate = covariate[covariate.isin(large_groups)]
    return covariate.cat.remove_unused_categories()
