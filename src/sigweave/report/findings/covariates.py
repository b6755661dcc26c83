"""The findings on the tests against covariates and against controls."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.errors import format_count, format_names
from sigweave.exposures.aetiologies import VALIDATED_PROCESSES
from sigweave.report.data import ReportData
from sigweave.report.labels import UNVALIDATED_LABEL, format_q_value

_MAX_LISTED_TESTS = 12
_SOURCE_QUALIFIERS = {"sigma sky": " among isolated substitutions", "sigma cloud": " in clouds"}


def describe_covariates(results: ReportData) -> Iterator[str]:
    """Yield each covariate's strongest association, the differing levels, and untested columns."""
    if not results.has_covariate_tests:
        return
    if len(results.covariate_tests):
        yield _describe_associations(results)
    yield from describe_controls(results)
    untested = results.get_table("covariates/untested.tsv")
    if len(untested):
        phrases = [
            f"{', '.join(names)} ({reason})"
            for reason, names in untested.groupby("reason", sort=False)["covariate"]
        ]
        yield f"Covariates that were not tested: {'; '.join(phrases)}."


def describe_controls(results: ReportData) -> Iterator[str]:
    """Yield a sentence for each covariate with a control, naming the levels that differ."""
    for covariate, tests in results.control_tests.groupby("covariate"):
        phrases = []
        for row in tests[tests["is_significant"]].drop_duplicates("level").itertuples():
            details = f"{row.added_fraction:.0%} of {row.alphabet} mutations added"
            if row.verdict == "known":
                details += f", resembling {results.get_reference_label(row.best_match)}"
            phrases.append(f"{row.level} ({details}; {format_q_value(row.q_value)})")
        levels = format_count(tests["level"].nunique(), "tested level")
        text = (
            f"The mutation spectrum differs from that of the control in {len(phrases) or 'none'} of"
            f" {levels} of {covariate} (F test, q < {SIGNIFICANCE_LEVEL})"
        )
        yield f"{text}: {format_names(phrases, _MAX_LISTED_TESTS)}." if phrases else f"{text}."


def _describe_associations(results: ReportData) -> str:
    """Processes and reference signatures take precedence, as they are easier to interpret."""
    tests = results.covariate_tests
    tests = tests[tests["q_value"] < SIGNIFICANCE_LEVEL]
    if tests.empty:
        return (
            "No tested covariate is associated with a signature's relative exposure or with a"
            f" process call at q < {SIGNIFICANCE_LEVEL}."
        )
    tests = tests.assign(is_secondary=~tests["source"].str.match("refit|processes"))
    top_tests = tests.sort_values(["is_secondary", "p_value"]).drop_duplicates("covariate")
    phrases = [
        f"{_format_response(results, row)} {_format_direction(row)} ({_format_statistics(row)})"
        for row in top_tests.itertuples()
    ]
    names = format_names(phrases, _MAX_LISTED_TESTS)
    return f"The leading association of each significant covariate: {names}."


def _format_response(results: ReportData, row: Any) -> str:
    """Return the signature or process of `row`, a named tuple of `covariates/tests.tsv`."""
    label = results.get_response_label(row.source, row.signature)
    if row.source == "processes" and row.signature not in VALIDATED_PROCESSES:
        label += f" ({UNVALIDATED_LABEL})"
    return label + _SOURCE_QUALIFIERS.get(row.source, "")


def _format_direction(row: Any) -> str:
    if row.design == "survival":
        comparative = "higher" if row.effect_size > 1 else "lower"
        return f"is associated with a {comparative} hazard for the endpoint {row.covariate}"
    is_call = row.measure == "call"
    if pd.notna(row.highest_group):
        return f"is {row.direction.replace('highest', 'most frequent', 1 if is_call else 0)}"
    verb = "decreases" if row.effect_size < 0 else "increases"
    return f"{verb}{' in frequency' if is_call else ''} with {row.covariate}"


def _format_statistics(row: Any) -> str:
    patients = format_count(int(row.patients), "patient")
    details = [format_q_value(row.q_value)]
    details.append(f"within {patients}" if row.design == "paired" else patients)
    if row.design == "survival":
        details.append(f"{row.effect_type}: {row.effect_size:.2f}")
    if row.proportional_hazards_p_value < SIGNIFICANCE_LEVEL:
        details.append("the hazards are not proportional")
    if pd.notna(row.adjusted_for):
        details.append(f"adjusted for {row.adjusted_for}")
    return "; ".join(details)
