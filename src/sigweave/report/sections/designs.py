"""Report items for study designs: adjusted effects, paired samples and survival."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from sigweave.associations.endpoints import find_endpoints
from sigweave.associations.inference import SIGNIFICANCE_LEVEL, select_one_sample_per_patient
from sigweave.errors import format_count
from sigweave.report.data import ReportData, get_source_alphabet
from sigweave.report.labels import format_q_value, join_words
from sigweave.report.plots.designs import plot_forest, plot_pairs, plot_survival
from sigweave.report.sections.items import ReportItem, SectionEntries, make_slug

_MAX_FIGURES = 6  # of each kind
_MAX_TESTS_PER_COVARIATE = 6
_MIN_TESTS_PER_COVARIATE = 2  # whether significant or not


def select_top_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Return each covariate's few tests of lowest p-value, in ascending order."""
    tests = tests.sort_values("p_value", kind="stable")
    ranks = tests.groupby("covariate").cumcount()
    is_significant = (tests["q_value"] < SIGNIFICANCE_LEVEL) & (ranks < _MAX_TESTS_PER_COVARIATE)
    return tests[is_significant | (ranks < _MIN_TESTS_PER_COVARIATE)]


def format_tests(tests: pd.DataFrame) -> str:
    """Return a caption's sentence on the statistical `tests` and their numbers of patients."""
    min_count, max_count = tests["patients"].astype(int).agg(["min", "max"])
    count_range = f"{min_count:,}" if min_count == max_count else f"{min_count:,} to {max_count:,}"
    names = join_words(tests["test"].unique(), "or")
    return f"Significance was assessed by {names} (n = {count_range} patients)."


def format_q_values(tests: pd.DataFrame) -> str:
    """Return a caption's sentence on the q-values of a figure's panels."""
    q_values = ", ".join(format_q_value(q_value, 2) for q_value in tests["q_value"])
    is_reported = (tests["estimates"] == "reported").all()
    remark = "" if is_reported else ", from exposures re-estimated to remove confounding"
    return f"In panel order{remark}: {q_values}."


def add_group_column(
    table: pd.DataFrame, covariate: str, groups: Mapping[str, str]
) -> pd.DataFrame:
    """Add each sample's group, behind the covariate's name, so that it is never a formula."""
    return table.assign(group=f"{covariate}: " + pd.Series(groups, dtype="str"))


def iter_forest_items(results: ReportData, tests: pd.DataFrame) -> SectionEntries:
    """Yield the forest plot of each covariate's strongest `tests`."""
    if tests.empty:
        return
    tests = select_top_tests(tests)
    labels = [results.get_response_label(row.source, row.signature) for row in tests.itertuples()]
    yield ReportItem(
        name="covariates.effects",
        title="Strongest associations of each covariate",
        caption="Effect sizes with 95% confidence intervals, after any adjustment: Cliff's delta of"
        " the highest group against all others, Spearman's correlation, the difference within"
        " patients, or the hazard ratio for a positive call or per 0.1 of relative exposure. Filled"
        f" points have q < 0.05. {format_tests(tests)}",
        table=tests,
        figure=plot_forest(tests.assign(signature=labels)),
    )


def iter_pair_items(results: ReportData, source: str, tests: pd.DataFrame) -> SectionEntries:
    """Yield a figure for each covariate that varies within patients. `tests` are of `source`."""
    alphabet = get_source_alphabet(source)
    tests = select_top_tests(tests[tests["design"] == "paired"])
    for covariate in tests["covariate"].unique()[:_MAX_FIGURES]:
        plotted_tests = tests[tests["covariate"] == covariate]
        shares = results.get_shares(source)[plotted_tests["signature"]]
        table = results.apply_labels(shares, alphabet)
        levels = results.get_covariate(covariate).astype("str").to_dict()
        yield ReportItem(
            name=f"{alphabet}.pairs.{make_slug(covariate)}",
            title=f"Relative exposures by {covariate}, within patients",
            caption=f"The {alphabet} signatures that change most significantly. Each line connects"
            f" the samples of one patient. {format_tests(plotted_tests)}"
            f" {format_q_values(plotted_tests)}",
            table=add_group_column(table, covariate, levels),
            figure=plot_pairs(table, levels, results.patients, results.get_colours(alphabet)),
        )


def iter_survival_items(results: ReportData, tests: pd.DataFrame) -> SectionEntries:
    """Yield Kaplan-Meier curves for each endpoint's strongest `tests`."""
    tests = select_top_tests(tests[tests["design"] == "survival"]).head(_MAX_FIGURES)
    if tests.empty:
        return
    endpoints, _ = find_endpoints(results.covariates, results.config["covariates"]["survival"])
    outcomes = {endpoint.name: endpoint.outcome for endpoint in endpoints}
    for row in tests.itertuples():
        outcome = outcomes[row.covariate]
        burden = results.quality["mutations"][outcome.index]
        outcome = outcome.loc[select_one_sample_per_patient(burden, results.patients)]
        label = results.get_response_label(row.source, row.signature)
        groups = _assign_groups(results, row, outcome.index)
        grouping = "by call" if row.measure == "call" else "split at the median relative exposure"
        caption = (
            f"Unadjusted Kaplan-Meier curves of {format_count(len(groups), 'patient')}, {grouping},"
            " with 95% confidence bands. Ticks mark censored times. In the Cox regression, the"
            f" {row.effect_type} is {row.effect_size:.2f} ({format_q_value(row.q_value)};"
            f" {format_count(int(row.events), 'event')})."
        )
        if pd.notna(p_value := row.proportional_hazards_p_value):
            caption += f" The test of proportional hazards gives p = {p_value:.2g}."
        yield ReportItem(
            name=".".join(
                map(make_slug, ["survival", row.covariate, *row.source.split(), row.signature])
            ),
            title=f"Kaplan-Meier curves of the endpoint {row.covariate}, by {label}",
            caption=caption,
            table=outcome.assign(group=groups).rename_axis("sample").dropna(),
            figure=plot_survival(outcome, groups.to_dict()),
        )


def _assign_groups(results: ReportData, row: Any, samples: pd.Index) -> pd.Series:
    """Divide `samples` by the call that the test `row` is of, or at the median of its share."""
    if row.measure == "call":
        calls = results.get_table("processes/calls.tsv")
        calls = calls[(calls["process"] == row.signature) & (calls["call"] != "undetermined")]
        return calls.set_index("sample")["call"].reindex(samples).dropna()
    shares = results.get_shares(row.source)[row.signature].reindex(samples).dropna()
    median = shares.median()
    if not median:
        return (shares > 0).map({True: "present", False: "absent"})
    return (shares > median).map({True: f"over {median:.0%}", False: f"at most {median:.0%}"})
