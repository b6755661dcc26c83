"""The findings on tumour evolution."""

from collections.abc import Iterator

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.errors import format_count
from sigweave.report.data import ReportData
from sigweave.report.labels import CONTRAST_TITLES, format_q_value, join_words

_MAX_NAMED_CHANGES = 4  # per contrast


def describe_evolution(results: ReportData) -> Iterator[str]:
    """Yield how many samples changed, and a sentence on each of the cohort's contrasts."""
    if not results.has_evolution:
        return
    samples = results.get_table("evolution/samples.tsv")
    if len(clone_counts := samples["clone_count"].dropna()):
        yield (
            f"Mutations were timed in {format_count(len(clone_counts), 'sample')}, and at least one"
            f" subclone was resolved in {(clone_counts > 1).sum():,}."
        )
    if len(q_values := samples["q_value"].dropna()):
        changed_count = (q_values < SIGNIFICANCE_LEVEL).sum()
        yield (
            f"Signature exposures changed over time in {changed_count:,} of"
            f" {format_count(len(q_values), 'tested sample')} (permutation test, q <"
            f" {SIGNIFICANCE_LEVEL})."
        )
    changes = results.get_table("evolution/process_changes.tsv").dropna(subset="q_value")
    for contrast, rows in changes.groupby("contrast", sort=False):
        significant = rows[rows["q_value"] < SIGNIFICANCE_LEVEL]
        largest_indices = significant["difference"].abs().nlargest(_MAX_NAMED_CHANGES).index
        phrases = [
            f"{results.get_reference_label(row.process)} {'rose' if row.difference > 0 else 'fell'}"
            f" from {row.share_before:.0%} to {row.share_after:.0%} ({format_q_value(row.q_value)})"
            for row in significant.loc[largest_indices].itertuples()
        ]
        patients = format_count(rows["patients"].iloc[0], "patient")
        outcome = f"the mean contribution of {join_words(phrases)}"
        if not phrases:
            outcome = "no process changed significantly"
        yield f"From {CONTRAST_TITLES[str(contrast)]} ({patients}, paired t-test), {outcome}."
