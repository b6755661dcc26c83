"""Report items on the comparison of each level with its control."""

import pandas as pd

from sigweave.report.data import CONTROL_KEY_COLUMNS, ReportData
from sigweave.report.labels import format_q_value
from sigweave.report.plots.controls import plot_added_spectrum
from sigweave.report.sections.items import ReportItem, SectionEntries, make_slug

_MAX_FIGURES = 8
_TABLE_COLUMNS = [
    *CONTROL_KEY_COLUMNS,
    "replicates",
    "q_value",
    "added_fraction",
    "lower",
    "upper",
    "best_match",
    "cosine",
    "decomposition",
]


def iter_control_items(results: ReportData) -> SectionEntries:
    """Yield a table of all levels, and the spectra of the levels that differ most clearly."""
    tests = results.control_tests
    if tests.empty:
        return
    yield ReportItem(
        name="controls",
        title="Comparison of mutation spectra with the control",
        caption="Each level's spectrum is compared with that of the control by an F test;"
        " `replicates` counts the samples of both. For a significant level (q < 0.05), the added"
        " fraction is the fraction of its mutations that the control spectrum does not explain,"
        " with a 95% credible interval. If either side has only one replicate, a difference may be"
        " specific to that sample.",
        table=tests[_TABLE_COLUMNS],
    )
    spectra = results.get_table("covariates/added_spectra.tsv").groupby(CONTROL_KEY_COLUMNS)
    for row in tests[tests["is_significant"]].head(_MAX_FIGURES).itertuples():
        table = spectra.get_group((row.covariate, row.level, row.alphabet))
        caption = (
            f"From the top: the spectra of the control and of {row.level}, and the estimated"
            f" spectrum that {row.level} adds, with 95% credible intervals. The added spectrum"
            f" accounts for {row.added_fraction:.0%} of the mutations (95% interval {row.lower:.0%}"
            f" to {row.upper:.0%}; F test, {format_q_value(row.q_value)}; n = {int(row.replicates)}"
            " replicates, including controls)."
        )
        if pd.notna(row.best_match):
            caption += (
                " The closest reference signature is"
                f" {results.get_reference_label(row.best_match)}, with a cosine similarity of"
                f" {row.cosine:.2f}."
            )
        yield ReportItem(
            name=f"{row.alphabet}.added.{make_slug(row.covariate)}.{make_slug(row.level)}",
            title=f"{row.alphabet}: {row.covariate} {row.level} compared with the control",
            caption=caption,
            table=table,
            figure=plot_added_spectrum(table),
        )
