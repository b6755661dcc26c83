"""The summary of the cohort's mutational processes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.errors import format_count
from sigweave.exposures.aetiologies import VALIDATED_PROCESSES
from sigweave.report.data import ReportData
from sigweave.report.labels import (
    AGEING,
    RESEARCH_DISCLAIMER,
    UNVALIDATED_LABEL,
    format_process_title,
    join_words,
)


def build_process_rows(results: ReportData) -> list[dict[str, Any]]:
    """Return a row for each called process in descending order of prevalence, then for ageing.

    A row has the process's specific signatures that occur in the cohort, whether it
    `is_validated`, and the number of tumours with each call (`present`, `undetermined`, `absent`).
    """
    if "processes/calls.tsv" not in results:
        return []
    calls = results.get_table("processes/calls.tsv")
    counts = pd.crosstab(calls["process"], calls["call"])
    counts = counts.reindex(columns=["present", "undetermined", "absent"], fill_value=0)
    counts = counts.sort_values("present", ascending=False, kind="stable")
    if len(results.ageing_calls):
        ageing_counts = results.ageing_calls.value_counts()
        counts.loc[AGEING] = ageing_counts.reindex(counts.columns, fill_value=0)
    aetiologies = [
        entry
        for alphabet in results.exposures
        for signature in results.get_carriers(alphabet)
        for entry in results.get_aetiologies(signature)
        if entry.is_specific and (entry.is_callable or entry.process == AGEING)
    ]
    return [
        {
            "process": process,
            "title": format_process_title(str(process)),
            "signatures": [entry.signature for entry in aetiologies if entry.process == process],
            "is_validated": process in VALIDATED_PROCESSES,
            "tumor_count": call_counts.sum(),
            **call_counts,
        }
        for process, call_counts in counts.iterrows()
    ]


def describe_processes(results: ReportData) -> Iterator[str]:
    """Yield a paragraph on the processes that are present, if processes were called."""
    rows = build_process_rows(results)
    if not rows:
        return
    ageing_row = rows.pop() if len(results.ageing_calls) else None
    phrases = [
        f"{row['title']} in {format_count(row['present'], 'sample')}"
        + ("" if row["is_validated"] else f" ({UNVALIDATED_LABEL})")
        for row in rows
        if row["present"]
    ]
    if phrases:
        text = f"Mutational processes called present: {'; '.join(phrases)}. {RESEARCH_DISCLAIMER}"
    elif any(row["absent"] for row in rows):
        text = f"No mutational process was called present. {RESEARCH_DISCLAIMER}"
    else:
        text = "Every process call is undetermined in every sample."
    if ageing_row and ageing_row["present"]:
        text += (
            f" Clock-like signatures of ageing ({join_words(ageing_row['signatures'], 'or')}) were"
            f" detected by the refit in {format_count(ageing_row['present'], 'sample')}."
        )
    yield text


def describe_unconfirmed_calls(results: ReportData) -> Iterator[str]:
    """Count the present calls for which the refit finds none of its substitution signatures."""
    if "processes/calls.tsv" not in results:
        return
    calls = results.get_table("processes/calls.tsv")
    is_refitted = pd.Series(False, calls.index)
    for alphabet, exposures in results.exposures.items():
        if detect_alphabet(results.signatures[alphabet].index).mutation_class == "substitutions":
            aetiologies = (entry for name in exposures for entry in results.get_aetiologies(name))
            processes = {entry.process for entry in aetiologies if entry.is_callable}
            samples = exposures.index[exposures.any(axis=1)]
            is_refitted |= calls["process"].isin(processes) & calls["sample"].isin(samples)
    is_unconfirmed = is_refitted & (calls["call"] == "present") & calls["signatures"].isna()
    if is_unconfirmed.any():
        yield (
            f"For {format_count(is_unconfirmed.sum(), 'positive process call')}, the refit detected"
            " none of the process's substitution signatures. The two can differ because a call also"
            " uses the mutation burden and other classes of mutation."
        )
