"""The covariate stage: test exposures, calls and spectra against the sample sheet's columns."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sigweave.associations.adjustment import CohortDesign
from sigweave.associations.canonical import build_canonical_table
from sigweave.associations.comparison_tables import ComparisonTables, concatenate_tables
from sigweave.associations.comparisons import Comparison, compare_responses
from sigweave.associations.covariates import UntestableError, is_numeric
from sigweave.associations.design import split_by_design
from sigweave.associations.endpoints import Endpoint
from sigweave.associations.inference import (
    SIGNIFICANCE_LEVEL,
    encode_patients,
    select_one_sample_per_patient,
)
from sigweave.associations.measures import build_exposure_measures, has_seen_prior
from sigweave.associations.responses import Response, ResponseSource
from sigweave.associations.survival import compare_survival
from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.io.sample_sheet import SampleSheet
from sigweave.io.sheet_matching import match_sheet
from sigweave.randomness import create_rng
from sigweave.results.tables import Cohort, ResultFile, StageResult
from sigweave.stages.controls import (
    ADDED_MATCH_COLUMNS,
    ADDED_SPECTRUM_COLUMNS,
    ControlTests,
    compare_with_controls,
)
from sigweave.stages.covariate_plan import CovariatePlan, plan_covariate_tests


@dataclass(frozen=True, eq=False, repr=False)
class CovariateResult(StageResult):
    """Tests of exposures, process calls and spectra against covariates.

    Attributes
    ----------
    tests : DataFrame
        Per source, signature, covariate, design and measure: effect size, p-value and q-value.
    groups : DataFrame
        Per test and group of a categorical covariate: median, mean and effect size.
    untested : DataFrame
        Each `covariate` that has no test, with the `reason`.
    estimates : DataFrame
        The tested values that are not the reported ones, where they are not 0.
    added_spectra, added_matches : DataFrame
        Per level that differs from its control: the spectrum that it adds, and its best matches.
    canonical : DataFrame
        Per source: the first canonical correlation with all covariates.
    sheet : dict
        The `patients` by sample, and the text of the `covariates` by column and sample.
    """

    tests: pd.DataFrame
    groups: pd.DataFrame
    untested: pd.DataFrame
    estimates: pd.DataFrame
    added_spectra: pd.DataFrame
    added_matches: pd.DataFrame
    canonical: pd.DataFrame
    sheet: dict[str, Any]

    def iter_files(self) -> Iterator[ResultFile]:
        yield from super().iter_files()
        yield "sheet.json", self.sheet


def compare_covariates(
    results: Iterable[ResponseSource],
    catalogs: Iterable[pd.DataFrame],
    cohort: Cohort,
    sheet: SampleSheet,
    options: Mapping[str, Any],
    seed: int,
    samples: Collection[str] | None = None,
) -> CovariateResult:
    """Test the exposures or calls in each of `results` against each column of `sheet`.

    `catalogs` are the count matrices that `results` were fitted to, and `options` is the config
    section `covariates`. `samples` restricts the tests to a part of the cohort.
    """
    counts = {detect_alphabet(catalog.index).name: catalog for catalog in catalogs}
    responses: dict[str, Response] = {}
    total_exposures: dict[str, pd.DataFrame] = {}
    known_signatures: dict[str, pd.DataFrame] = {}
    for result in results:
        responses |= result.build_responses(counts)
        total_exposures |= result.build_total_exposures()
        known_signatures |= result.get_known_signatures()

    metadata = match_sheet(sheet, cohort.burden.index, cohort.patients)
    burden = cohort.burden[cohort.burden > 0]
    if samples is not None:
        burden = burden[burden.index.isin(samples)]
    plan = plan_covariate_tests(metadata.covariates, burden, options)
    given_assays = pd.Series(metadata.assays, dtype="str")
    fitted_assays = [
        response.assays for response in responses.values() if response.assays is not None
    ]
    design = CohortDesign(
        burden=burden,
        patients=encode_patients(burden.index, metadata.patients),
        adjustments=plan.adjustments,
        assays=max([*fitted_assays, given_assays], key=pd.Series.nunique),
        seed=seed,
    )

    tables = ComparisonTables()
    reasons = dict(plan.reasons)
    for covariate in (*plan.covariates.values(), *plan.endpoints):
        name = str(covariate.name)
        try:
            for source, comparison in _compare_sources(responses, covariate, design):
                tables.add_comparison(source, name, comparison)
        except UntestableError as error:
            reasons[name] = str(error)
    # An inferred assay follows the burden, and would separate a mutagen from its control.
    control_design = replace(design, assays=given_assays)
    control_tests = []
    for name, (levels, control) in plan.controls.items():
        level_tests = _compare_levels(counts, known_signatures, levels, control, control_design)
        control_tests.append(level_tests)
        tables.add_tests(level_tests.tests)
        reasons.pop(name, None)
        reasons |= {f"{name}: {level}": reason for level, reason in level_tests.untested.items()}

    tests = tables.build_tests()
    significant_tests = tests[tests["q_value"] < SIGNIFICANCE_LEVEL]
    added = [result.estimate_added_spectra(significant_tests) for result in control_tests]
    return CovariateResult(
        tests=tests,
        groups=tables.build_groups(),
        untested=pd.DataFrame(reasons.items(), columns=["covariate", "reason"]),
        estimates=tables.build_estimates(),
        added_spectra=concatenate_tables((spectra for spectra, _ in added), ADDED_SPECTRUM_COLUMNS),
        added_matches=concatenate_tables((matches for _, matches in added), ADDED_MATCH_COLUMNS),
        canonical=_correlate_all(responses, total_exposures, plan, design),
        sheet={"patients": metadata.patients, "covariates": metadata.covariates},
    )


def _compare_sources(
    responses: Mapping[str, Response], covariate: pd.Series | Endpoint, cohort: CohortDesign
) -> list[tuple[str, Comparison]]:
    """Return the comparisons with each source. If there is no test, raise the first reason."""
    comparisons = []
    errors = []
    for source, response in responses.items():
        if isinstance(covariate, Endpoint):
            iterators = [compare_survival(response, covariate, cohort)]
        else:
            values = covariate[covariate.index.isin(response.values.index)]
            iterators = [
                compare_responses(response, part, cohort, is_paired)
                for part, is_paired in split_by_design(values, cohort)
            ]
        for iterator in iterators:
            try:
                comparisons += [(source, item) for item in iterator if len(item.tests)]
            except UntestableError as error:
                errors.append(error)
    if not comparisons:
        raise next(iter(errors), UntestableError("no signature or call varies among its patients"))
    return comparisons


def _compare_levels(
    counts: Mapping[str, pd.DataFrame],
    known_signatures: Mapping[str, pd.DataFrame],
    levels: pd.Series,
    control: str,
    cohort: CohortDesign,
) -> ControlTests:
    """Compare each level with `control`. Spectra can be stratified, but take no terms."""
    name = str(levels.name)
    categorical = [
        item for item in cohort.adjustments.items() if item[0] != name and not is_numeric(item[1])
    ]
    adjustment = replace(cohort, adjustments=dict(categorical[:1])).build_adjustment(
        levels.index, name
    )
    result = compare_with_controls(
        counts,
        name,
        levels,
        control,
        adjustment.strata,
        cohort.patients,
        known_signatures,
        cohort.seed,
    )
    tests = result.tests.assign(
        design="control",
        adjusted_for=", ".join(adjustment.names),
        effect_type="added fraction",
        estimates="reported",
    )
    return replace(result, tests=tests)


def _correlate_all(
    responses: Mapping[str, Response],
    total_exposures: Mapping[str, pd.DataFrame],
    plan: CovariatePlan,
    cohort: CohortDesign,
) -> pd.DataFrame:
    """Return the canonical correlations, which are not adjusted, with one sample per patient."""

    def select_samples(table: pd.DataFrame) -> pd.Index:
        burden = cohort.burden[cohort.burden.index.isin(table.index)]
        return select_one_sample_per_patient(burden, cohort.patients)

    exposures = {}
    for source, response in responses.items():
        if not response.has_calls:
            samples = select_samples(response.values)
            is_circular = has_seen_prior(response, pd.Series(0, samples))
            exposures[source] = build_exposure_measures(response, samples, is_circular)[1].values
    exposures |= {name: table.loc[select_samples(table)] for name, table in total_exposures.items()}
    return build_canonical_table(exposures, plan.covariates, create_rng(cohort.seed, "canonical"))
