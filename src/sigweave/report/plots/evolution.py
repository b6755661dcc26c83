"""Plots of a tumour's clones, of its signatures over time, and of a cohort's changes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.errors import InputError, format_names
from sigweave.evolution.tables import TAIL
from sigweave.report.colours import (
    GREY,
    HIGHLIGHT_COLOUR,
    PALETTE,
    PRIMARY_COLOUR,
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
    draw_stack,
    get_panels,
    make_marker,
    wrap_label,
)
from sigweave.report.labels import CONTRAST_TITLES, format_q_value
from sigweave.report.tooltips import add_tooltips, make_spans

_BIN_WIDTH = 0.02  # of allele fractions
_CLONAL_COLOURS = {"early": "#332288", "late": "#56B4E9", "clonal": PRIMARY_COLOUR}
_TIMING_LABELS = {
    "early": "Clonal, early",
    "late": "Clonal, late",
    "clonal": "Clonal, untimed",
    "subclonal": "Subclonal",
}
_SUBCLONE_COLOURS = [PALETTE[index] for index in (1, 2, 3, 5)]
_TAIL_COLOUR = "#BBBBBB"
_MAX_SIGNATURE_COUNT = 7  # in the plot of one tumour
_MAX_CHANGE_ROWS = 8  # per contrast
_MIN_CHANGE_SHARE = 0.02  # on either side, unless the change is significant
_MAX_LABELLED_CLONES = 30


def _select_rows(table: pd.DataFrame, column: str, value: str | None) -> pd.DataFrame:
    """Return the rows whose `column` is `value`, which may be None if there is only one."""
    values = table[column].unique()
    if value in values or (value is None and len(values) == 1):
        return table[table[column] == (value or values[0])]
    raise InputError(f"`{column}` is {value!r}. Give one of {format_names(values) or 'none'}.")


@apply_report_style
def plot_clones(
    mutations: pd.DataFrame,
    clones: pd.DataFrame,
    sample: str | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot a tumour's variant allele fractions, coloured by clone and timing.

    Parameters
    ----------
    mutations, clones : pandas.DataFrame
        Of ``sw.evolution``, or ``evolution/mutations.tsv.gz`` and ``evolution/clones.tsv``.
    sample : str, optional
        Required if `mutations` has several samples.

    Returns
    -------
    matplotlib.figure.Figure
        A stacked histogram. The legend has each subclone's cancer cell fraction.
    """
    rows = _select_rows(mutations, "sample", sample)
    sample = rows["sample"].iloc[0]
    ccfs = clones[clones["sample"] == sample].set_index("clone")["ccf"].rename(index=str)
    subclones = [name for name in ccfs.index[1:] if name != TAIL]
    labels = _TIMING_LABELS | {name: f"Subclone, CCF {ccfs[name]:.2f}" for name in subclones}
    labels[TAIL] = "Subclonal tail"
    colours = _CLONAL_COLOURS | dict(zip(subclones, _SUBCLONE_COLOURS, strict=False))
    colours[TAIL] = _TAIL_COLOUR
    groups = rows["timing"].mask(rows["timing"] == "subclonal", rows["clone"].astype(str))
    fractions = rows["alt_count"] / rows["depth"]
    edges = np.arange(0, fractions.max() + 1.5 * _BIN_WIDTH, _BIN_WIDTH)

    figure, (axes,) = get_panels(ax, figsize, height=3.2)
    counts = {
        name: np.histogram(fractions[groups == name] + 1e-9, edges)[0]
        for name in colours
        if (groups == name).any()
    }
    draw_stack(axes, edges, pd.DataFrame(counts), colours)
    table = pd.DataFrame({"VAF from": edges[:-1], **counts}).rename(columns=labels)
    add_tooltips(axes, table, x=(edges[:-1], edges[1:]))
    axes.set(xlabel="Variant allele fraction", ylabel="Mutations", xlim=(0, min(edges[-1], 1.02)))
    axes.set(title=wrap_label(sample), ylim=(0, None))
    axes.locator_params(axis="y", integer=True)
    legend = {f"{labels[name]} (n = {counts[name].sum():,})": colours[name] for name in counts}
    add_legend([axes], legend)
    return figure


@apply_report_style
def plot_timing(
    exposures: pd.DataFrame,
    sample: str | None = None,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot the shares of a tumour's seven largest signatures, from early to late to subclonal.

    Parameters
    ----------
    exposures : pandas.DataFrame
        Of ``sw.evolution``, or ``evolution/exposures.tsv``.
    sample : str, optional
        Required if `exposures` has several samples.
    colours : Mapping[str, str], optional
        Colours by signature name. Others get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each signature, with 95% intervals. Untimed clonal mutations are a mixture of
        early and late ones, and stand between them.
    """
    rows = _select_rows(exposures, "sample", sample)
    totals = rows.groupby("timing")["mutations"].sum()
    timings = [name for name in ("early", "clonal", "late", "subclonal") if name in totals]
    names = rows.groupby("signature")["mutations"].sum().nlargest(_MAX_SIGNATURE_COUNT).index
    colours = assign_colours(names, colours)

    figure, (axes,) = get_panels(ax, figsize, height=max(3.4, compute_legend_height(names)))
    for index, name in enumerate(names):
        points = rows[rows["signature"] == name].set_index("timing").loc[timings]
        x = np.arange(len(timings)) + 0.045 * (index - (len(names) - 1) / 2)
        axes.vlines(x, points["lower"], points["upper"], color=colours[name], linewidth=1)
        axes.plot(x, points["share"], "o-", color=colours[name], markersize=5)
        add_tooltips(axes, points.reset_index(), x=x, y=points["share"].to_numpy())
    tick_labels = [f"{_TIMING_LABELS[name]}\nn = {totals[name]:,.0f}" for name in timings]
    axes.set_xticks(range(len(timings)), tick_labels)
    axes.set(xlim=(-0.4, len(timings) - 0.6), ylabel="Relative exposure")
    axes.set_ylim(bottom=0)
    axes.set_title(wrap_label(rows["sample"].iloc[0]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_legend([axes], {name: make_marker(colours[name]) for name in names})
    return figure


@apply_report_style
def plot_changes(
    changes: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the cohort's mean shares before and after each contrast, for up to eight signatures.

    Parameters
    ----------
    changes : pandas.DataFrame
        ``changes`` or ``process_changes`` of ``sw.evolution``, or their files in ``evolution/``.

    Returns
    -------
    matplotlib.figure.Figure
        A line from the earlier share to the later, coloured if q < 0.05, with the 95% interval of
        the difference around the later share.
    """
    if changes.empty:
        raise InputError("`changes` has no rows: no patient has enough mutations for a contrast.")
    key = "signature" if "signature" in changes else "process"
    is_significant = changes["q_value"] < SIGNIFICANCE_LEVEL
    is_large = changes[["share_before", "share_after"]].max(axis=1) >= _MIN_CHANGE_SHARE
    table = changes[is_significant | is_large].groupby("contrast").head(_MAX_CHANGE_ROWS)
    group_indices = pd.factorize(table["contrast"])[0]
    y = np.arange(len(table)) + 1.6 * group_indices

    figure, (axes,) = get_panels(
        ax, figsize, height=1.4 + compute_rows_height(table[key]) * (y[-1] + 2) / len(y)
    )
    before, after = table["share_before"].to_numpy(), table["share_after"].to_numpy()
    directions = np.where(after > before, HIGHLIGHT_COLOUR, PRIMARY_COLOUR)
    colours = np.where(table["q_value"] < SIGNIFICANCE_LEVEL, directions, GREY).tolist()
    lower, upper = ((before + table[name].to_numpy(float)).clip(0) for name in ("lower", "upper"))
    axes.hlines(y, lower, upper, colors=colours, linewidth=8, alpha=0.25)
    axes.hlines(y, before, after, colors=colours, linewidth=1.5)
    axes.scatter(before, y, s=32, facecolors="white", edgecolors=colours, zorder=3, clip_on=False)
    axes.scatter(after, y, s=32, c=colours, zorder=3, clip_on=False)
    on_rows = axes.get_yaxis_transform()
    for row_y, q_value in zip(y, table["q_value"], strict=True):
        text = "not tested" if pd.isna(q_value) else format_q_value(q_value)
        axes.text(1.01, row_y, text, transform=on_rows, va="center")
    for index in np.unique(group_indices, return_index=True)[1]:
        contrast, patient_count = table.iloc[index][["contrast", "patients"]]
        title = f"{CONTRAST_TITLES[contrast].capitalize()} (n = {patient_count:,})"
        axes.text(0.005, y[index] - 1, title, transform=on_rows, va="center", weight="bold")
    add_tooltips(axes, table, y=make_spans(y))
    axes.set_yticks(y, map(wrap_label, table[key]))
    axes.set(ylim=(y[-1] + 0.8, -1.7), xlabel="Mean relative exposure")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_legend([axes], {"Earlier": make_marker(GREY, "white"), "Later": make_marker(GREY)}, "top")
    return figure


@apply_report_style
def plot_tree(
    samples: pd.DataFrame,
    exposures: pd.DataFrame,
    patient: str | None = None,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot a patient's tree, with each branch divided among the signatures of its mutations.

    Parameters
    ----------
    samples, exposures : pandas.DataFrame
        Of ``sw.evolution``, or ``evolution/samples.tsv`` and ``evolution/exposures.tsv``.
    patient : str, optional
        Required if `samples` has several patients.
    colours : Mapping[str, str], optional
        Colours by signature name. Others get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        A branch's length is its number of mutations. An asterisk marks a change at q < 0.05.
    """
    nodes = _select_rows(samples, "patient", patient).set_index("sample")
    rows = exposures[exposures["sample"].isin(nodes.index)]
    if rows.empty:
        raise InputError(f"`exposures` has no sample of the patient {nodes['patient'].iloc[0]}.")
    counts = rows.pivot_table("mutations", "sample", "signature", "sum", fill_value=0)
    counts = counts[counts.sum().sort_values(ascending=False, kind="stable").index]
    lengths = counts.sum(axis=1)
    parents = nodes["parent"].where(nodes["parent"].isin(counts.index))[counts.index]
    starts, y = _lay_out_tree(parents, lengths)
    colours = assign_colours(counts.columns, colours)

    is_small = len(counts) <= _MAX_LABELLED_CLONES
    height = max(1.2 + (0.45 if is_small else 0.07) * len(y), compute_legend_height(colours))
    figure, (axes,) = get_panels(ax, figsize, height)
    children = parents.dropna()
    axes.vlines(starts[children.index], y[children.index], y[children], color="#444444", lw=0.8)
    lefts = counts.cumsum(axis=1).sub(counts).add(starts, axis=0)
    for name, widths in counts.items():
        rows_y = make_spans(y, 0.2 if is_small else 0.35)
        draw_rectangles(axes, (lefts[name], lefts[name] + widths), rows_y, colours[name])
    for name, is_changed in (nodes["q_value"][counts.index] < SIGNIFICANCE_LEVEL).items():
        label = (wrap_label(name, max_lines=1) if is_small else "") + ("*" if is_changed else "")
        if label:
            location = starts[name] + (0 if is_small else lengths[name]), y[name]
            offset = (2, 9) if is_small else (1, -5)
            axes.annotate(label, location, offset, textcoords="offset points")
    table = counts.div(lengths, axis=0).assign(mutations=lengths, q_value=nodes["q_value"])
    add_tooltips(axes, table.reset_index(), x=(starts, starts + lengths), y=make_spans(y, 0.35))
    axes.set(xlabel="Mutations from the root", yticks=[], ylim=(y.max() + 0.6, -0.8))
    axes.set_xlim(0, 1.08 * (starts + lengths).max())
    axes.set_title(wrap_label(nodes["patient"].iloc[0]))
    axes.spines["left"].set_visible(False)
    add_legend([axes], {name: colours[name] for name in counts})
    return figure


def _lay_out_tree(parents: pd.Series, lengths: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return each branch's start and row. Rows are in depth-first order, so labels never clash."""
    children = parents.fillna("").groupby(parents.fillna("")).groups
    starts: dict[Any, float] = {}
    stack = [(name, 0.0) for name in reversed(children[""])]
    while stack:
        name, start = stack.pop()
        starts[name] = start
        stack += [(child, start + lengths[name]) for child in reversed(children.get(name, []))]
    rows = pd.Series(range(len(starts)), [*starts])
    return pd.Series(starts)[parents.index], rows[parents.index]
