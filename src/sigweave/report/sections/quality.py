"""The report section on input quality: mutation burden, excluded records and related samples."""

import pandas as pd

from sigweave.errors import format_count
from sigweave.report.data import ReportData
from sigweave.report.plots.cohort import plot_burden, plot_ledger
from sigweave.report.sections.items import ReportItem, SectionEntries

# A ledger counts each sample's input records by outcome. The unit of a record, by file stem:
_RECORD_UNIT_BY_LEDGER = {
    "ledger": "allele",
    "copy_number_ledger": "segment",
    "rearrangements_ledger": "junction",
}
_MAX_LEDGER_BARS = 24


def iter_quality_items(results: ReportData) -> SectionEntries:
    """Yield the burden plot, a plot for each ledger, and the samples that share mutations."""
    if results.is_cohort and results.quality["mutations"].any():
        yield ReportItem(
            name="burden",
            title="Mutation burden",
            caption="Number of mutations in each sample that has any (n ="
            f" {(results.quality['mutations'] > 0).sum():,}), in ascending order on a logarithmic"
            " scale. Orange points are samples with a quality flag.",
            table=results.quality,
            figure=plot_burden(results.quality),
        )
    for ledger_name, record_unit in _RECORD_UNIT_BY_LEDGER.items():
        if f"catalogs/{ledger_name}.tsv" in results:
            yield _build_ledger_item(results, ledger_name, record_unit)
    if "catalogs/shared_mutations.tsv" in results:
        sample_pairs = results.get_table("catalogs/shared_mutations.tsv")
        if len(sample_pairs):
            yield ReportItem(
                name="shared_mutations",
                title="Pairs of samples with substitutions in common",
                caption="`share` estimates the fraction of the smaller sample's substitutions that"
                " also occur in the other sample. A high value is expected only for samples of one"
                " patient.",
                table=sample_pairs,
            )


def _build_ledger_item(results: ReportData, ledger_name: str, record_unit: str) -> ReportItem:
    """Return a bar plot of the cohort's counted records, and of excluded ones by reason."""
    totals = results.get_table(f"catalogs/{ledger_name}.tsv", index=True).sum()
    if ledger_name == "ledger":  # small variants are split by mutation class
        included_counts = results.get_table("catalogs/classes.tsv", index=True).sum()
    else:
        included_counts = totals[["counted"]]
    excluded_counts = totals.drop(["read", "counted"]).sort_values(ascending=False)

    count_column = f"{record_unit}s"
    outcomes = pd.concat([included_counts, excluded_counts])
    outcomes = outcomes.rename_axis("fate").reset_index(name=count_column)
    outcomes["fate"] = outcomes["fate"].str.replace("_", " ")
    outcomes["counted"] = outcomes.index < len(included_counts)
    outcomes = outcomes[(outcomes[count_column] > 0) | (outcomes.index == 0)]  # never empty
    caption = (
        f"Of {format_count(totals['read'], record_unit)} in the input, {totals['counted']:,} passed"
        " all filters (blue)."
    )
    if excluded_counts.any():
        caption += " Orange bars give the number excluded for each reason."
    return ReportItem(
        name=ledger_name,
        title=f"Counted and excluded {record_unit}s",
        caption=caption,
        table=outcomes,
        figure=plot_ledger(outcomes.head(_MAX_LEDGER_BARS)),
    )
