"""The processes or signatures behind the mutations of each gene."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sigweave.report.colours import (
    MERGED_COLOUR,
    Colours,
    assign_colours,
)
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    add_legend,
    apply_report_style,
    compute_legend_height,
    compute_rows_height,
    draw_rectangles,
    get_panels,
    set_row_labels,
    wrap_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

_MAX_GENE_COUNT = 25
_MAX_COLOURED_CAUSES = 10


def sum_by_process(genes: pd.DataFrame, processes: Mapping[str, str]) -> pd.DataFrame:
    """Return the expected mutations of the most mutated `genes`, (genes, processes).

    Both axes are in descending order. A signature that `processes` lacks stands for itself.
    """
    totals = genes.groupby("gene")["mutations"].sum().round()
    names = totals.sort_values(ascending=False, kind="stable").index[:_MAX_GENE_COUNT]
    rows = genes[genes["gene"].isin(names)]
    causes = rows["signature"].map(lambda name: processes.get(name, name)).rename("process")
    table = rows.groupby(["gene", causes])["mutations"].sum().unstack(fill_value=0)
    return table.loc[names, table.sum().sort_values(ascending=False, kind="stable").index]


@apply_report_style
def plot_genes(
    genes: pd.DataFrame,
    processes: Mapping[str, str] | None = None,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot how many mutations of the 25 most mutated genes each signature or process made.

    Parameters
    ----------
    genes : pandas.DataFrame
        ``sw.attribute(..., by="gene")`` or ``exposures/<alphabet>/genes.tsv``.
    processes : Mapping[str, str], optional
        Process names by signature. The signatures of one process are merged.
    colours : Mapping[str, str], optional
        Colours by process or signature name. A process without one takes that of its largest
        signature. Others get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        A stacked bar for each gene, followed by the name and the share of its largest part.
    """
    processes = {} if processes is None else dict(processes)
    table = sum_by_process(genes, processes)
    colours = {} if colours is None else dict(colours)
    for signature in genes.groupby("signature")["mutations"].sum().sort_values().index[::-1]:
        if signature in colours and signature in processes:
            colours.setdefault(processes[signature], colours[signature])
    totals = table.sum(axis=1)
    leading_shares = table.max(axis=1) / totals
    leading_causes = table.idxmax(axis=1)
    minor_causes = table.columns[_MAX_COLOURED_CAUSES:]
    colours = assign_colours(table.columns[:_MAX_COLOURED_CAUSES], colours)
    bars = table.drop(columns=minor_causes)
    if len(minor_causes):
        name = f"{len(minor_causes)} others" if len(minor_causes) > 1 else minor_causes[0]
        bars[name] = table[minor_causes].sum(axis=1)
        colours[name] = MERGED_COLOUR

    height = max(0.8 + compute_rows_height(table.index, 0.07), compute_legend_height(colours))
    figure, (axes,) = get_panels(ax, figsize, height)
    rows = np.arange(len(table))
    bar_ends = bars.cumsum(axis=1)
    for cause, counts in bars.items():
        spans = (bar_ends[cause] - counts, bar_ends[cause])
        draw_rectangles(axes, spans, make_spans(rows, 0.4), colours[cause])
    for row, gene in enumerate(table.index):
        cause = wrap_label(leading_causes[gene], width=26, max_lines=1)
        label = f"{cause} {leading_shares[gene]:.0%}"
        axes.text(totals[gene] + 0.01 * totals.max(), row, label, va="center", in_layout=False)
    add_tooltips(axes, table.where(table >= 0.005).reset_index(), y=make_spans(rows))
    set_row_labels([axes], table.index, style="italic")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlim=(0, 1.5 * totals.max()), xlabel="Attributed mutations")
    add_legend([axes], {cause: colours[cause] for cause in bars.columns})
    return figure
