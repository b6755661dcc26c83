"""The report section on associations with covariates (the sample sheet's columns).

A `source` names the values that were tested: `processes`, `refit <alphabet>`,
`denovo <alphabet>`, `sigma sky` or `sigma cloud`.
"""

import pandas as pd

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.report.data import ReportData, get_source_alphabet
from sigweave.report.plots.groups import plot_by_group
from sigweave.report.plots.heatmaps import plot_covariates
from sigweave.report.sections import controls, designs
from sigweave.report.sections.items import (
    SIGNIFICANCE_CAPTION,
    OmissionNote,
    ReportItem,
    SectionEntries,
    make_slug,
)

_MAX_GROUP_FIGURES = 6  # one for each covariate
_MAX_PANELS_PER_FIGURE = 6  # one for each signature
_MIN_GROUPING_PANELS = 3  # for the cohort's grouping covariate, whether significant or not


def iter_primary_items(results: ReportData) -> SectionEntries:
    """Yield the figures of the primary sources, and the comparisons with controls."""
    if not results.has_covariate_tests:
        yield OmissionNote(
            "No covariates were tested. To test for associations with age, subtype or other"
            " variables, add them as columns of the sample sheet."
        )
        return
    sources = _list_primary_sources(results)
    tests = results.covariate_tests
    tests = tests[tests["source"].isin(sources)]
    yield from controls.iter_control_items(results)
    yield from designs.iter_forest_items(results, tests)
    for source in sources:
        source_tests = tests[tests["source"] == source]
        yield from _iter_heatmap_items(results, source, source_tests)
        if source == sources[1]:  # the first alphabet
            yield from _iter_group_items(results, source, source_tests)
            yield from designs.iter_pair_items(results, source, source_tests)
    yield from designs.iter_survival_items(results, tests)


def iter_detail_items(results: ReportData) -> SectionEntries:
    """Yield the heat maps of the remaining sources, and the canonical correlations."""
    if not results.has_covariate_tests:
        return
    primary_sources = _list_primary_sources(results)
    for source, source_tests in results.covariate_tests.groupby("source", sort=False):
        if source not in primary_sources:
            yield from _iter_heatmap_items(results, str(source), source_tests)
    correlations = results.get_table("covariates/canonical.tsv")
    if len(correlations):
        yield ReportItem(
            name="canonical",
            title="Canonical correlation of exposures with covariates",
            caption="The first canonical correlation between all log exposures and all covariates,"
            " with its mean and p-value under permutation of the patients. It is not adjusted for"
            " other variables.",
            table=correlations,
        )


def _list_primary_sources(results: ReportData) -> list[str]:
    """Return `processes`, then each alphabet's refit or, without one, its de novo extraction."""
    signature_sources = [
        f"refit {alphabet}" if alphabet in results.exposures else f"denovo {alphabet}"
        for alphabet in results.alphabets
    ]
    return ["processes", *signature_sources]


def _format_source_title(source: str) -> str:
    stage, _, qualifier = source.partition(" ")
    if stage == "sigma":
        return f"signatures of {'isolated' if qualifier == 'sky' else 'clustered'} substitutions"
    if not qualifier:
        return "process calls"
    signature_kind = "reference" if stage == "refit" else "de novo"
    return f"{signature_kind} {qualifier} signatures"


def _iter_heatmap_items(results: ReportData, source: str, tests: pd.DataFrame) -> SectionEntries:
    """Yield the heat map of the `tests` of one `source`, unless all are of survival."""
    if (tests["design"] == "survival").all():
        return
    groups = results.get_table("covariates/groups.tsv")
    groups = groups[groups["source"] == source]
    alphabet = get_source_alphabet(source)
    yield ReportItem(
        name=f"covariates.{source.replace(' ', '_')}",
        title=f"Associations of covariates with {_format_source_title(source)}",
        caption="Colour gives the effect size for"
        f" {'the call' if source == 'processes' else 'relative exposure'}: Cliff's delta of a group"
        " against all others, Spearman's correlation with a numeric covariate, or the difference"
        " within patients for paired samples. Red is positive, and blue negative."
        f" {designs.format_tests(tests[tests['design'] != 'survival'])} {SIGNIFICANCE_CAPTION}",
        table=tests,
        figure=plot_covariates(
            results.apply_labels(tests, alphabet), results.apply_labels(groups, alphabet)
        ),
    )


def _iter_group_items(results: ReportData, source: str, tests: pd.DataFrame) -> SectionEntries:
    """Yield a figure for each categorical covariate, of the signatures that differ most by it."""
    alphabet = get_source_alphabet(source)
    tests = tests[(tests["design"] == "independent") & tests["highest_group"].notna()]
    tests = tests.sort_values("p_value")
    is_top_ranked = tests.groupby("covariate").cumcount() < _MIN_GROUPING_PANELS
    is_always_plotted = is_top_ranked & (tests["covariate"] == results.grouping.covariate)
    tests = tests[is_always_plotted | (tests["q_value"] < SIGNIFICANCE_LEVEL)]
    for covariate in tests["covariate"].unique()[:_MAX_GROUP_FIGURES]:
        plotted_tests = tests[tests["covariate"] == covariate].head(_MAX_PANELS_PER_FIGURE)
        group_by_sample = results.get_covariate(covariate).to_dict()
        shares = results.get_shares(source)[plotted_tests["signature"]]
        table = results.apply_labels(shares, alphabet)
        yield ReportItem(
            name=f"{alphabet}.by_{make_slug(covariate)}",
            title=f"Relative exposures by {covariate}",
            caption=f"The {alphabet} signatures that differ most significantly between groups. Each"
            " point is a sample, horizontal lines are medians, and labels give the number of"
            f" samples. {designs.format_tests(plotted_tests)}"
            f" {designs.format_q_values(plotted_tests)}",
            table=designs.add_group_column(table, covariate, group_by_sample),
            figure=plot_by_group(table, group_by_sample, results.get_colours(alphabet)),
        )
