"""Cohort overview plots: mutation burden, ledger, process calls, HRD scars, exposures and fit."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sigweave.report.colours import (
    GREY,
    HIGHLIGHT_COLOUR,
    MERGED_COLOUR,
    PRIMARY_COLOUR,
    Colours,
    assign_colours,
)
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    SampleValues,
    add_legend,
    align_groups,
    apply_report_style,
    compute_legend_height,
    compute_rows_height,
    draw_rectangles,
    draw_stack,
    get_panel_width,
    get_panels,
    make_marker,
    set_log_scale,
    set_row_labels,
    wrap_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

_MAX_LABELLED_SAMPLES = 45  # with more, bars have no names or separators
_MAX_COLOURED_SIGNATURES = 20  # more colours cannot be distinguished
_MAX_EXPOSURE_BARS = 700  # with more samples, a bar is the mean of adjacent samples
_MIN_GROUP_LABEL_SPACING = 0.024  # of the panel's width, per line
_UNKNOWN_GROUP = "unknown"
_CALL_COLOURS = {"present": HIGHLIGHT_COLOUR, "undetermined": "#D9DBDF", "absent": "#9CC3E0"}
_CALL_LEGEND = {call.capitalize(): colour for call, colour in _CALL_COLOURS.items()}
_SCAR_LABELS = {
    "loh": "Loss of heterozygosity (LOH)",
    "tai": "Telomeric allelic imbalance (TAI)",
    "lst": "Large-scale state transitions (LST)",
}
_HRD_SCORE_THRESHOLD = 42  # LOH + TAI + LST; Telli et al. 2016


@apply_report_style
def plot_burden(
    quality: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the number of mutations in each sample, in ascending order.

    Parameters
    ----------
    quality : pandas.DataFrame
        ``sw.catalog(...).quality`` or ``catalogs/quality.tsv``, indexed by sample, with the
        columns ``mutations`` and ``flags`` (missing if a sample has no flag).

    Returns
    -------
    matplotlib.figure.Figure
        A dot for each sample with mutations, on a log scale. Flagged samples are orange.
    """
    samples = quality[quality["mutations"] > 0].sort_values("mutations")
    burdens = samples["mutations"]
    sample_count = len(samples)
    ranks = np.arange(sample_count) + 1
    is_flagged = samples["flags"].notna().to_numpy()
    marker_size = 6 if sample_count < 200 else 3

    figure, (axes,) = get_panels(ax, figsize, height=2.8)
    for mask, colour in ((~is_flagged, PRIMARY_COLOUR), (is_flagged, HIGHLIGHT_COLOUR)):
        axes.plot(ranks[mask], burdens[mask], "o", color=colour, markersize=marker_size)
    add_tooltips(axes, samples[["mutations", "flags"]], x=ranks, y=burdens, samples=samples.index)
    axes.set(
        xlabel="Samples, ranked by mutation burden",
        ylabel="Mutations",
        xlim=(0.5 - sample_count / 100, sample_count * 1.01 + 0.5),
    )
    axes.set_ylim(burdens.min() / 2, burdens.max() * 2)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    set_log_scale(axes, "y")
    if is_flagged.any():
        add_legend([axes], {"Flagged by quality control": make_marker(HIGHLIGHT_COLOUR)}, "top")
    return figure


@apply_report_style
def plot_ledger(
    outcomes: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot how many input records were counted, and how many were excluded for each reason.

    The columns of `outcomes` are `fate` (a mutation class or an exclusion reason), the number of
    records (named for their unit, such as `alleles`), and the boolean `counted`.
    """
    counts = outcomes.iloc[:, 1]
    positions = range(len(outcomes))
    colours = np.where(outcomes["counted"], PRIMARY_COLOUR, HIGHLIGHT_COLOUR)

    figure, (axes,) = get_panels(ax, figsize, height=0.9 + compute_rows_height(outcomes["fate"]))
    draw_rectangles(axes, (0, counts), make_spans(positions, 0.4), colours)
    add_tooltips(axes, outcomes, y=make_spans(positions))
    x_max = max(counts.max(), 1) * 1.15
    for position, count in enumerate(counts):
        axes.text(count + 0.006 * x_max, position, f"{count:,}", va="center", in_layout=False)
    set_row_labels([axes], outcomes["fate"])
    axes.set(xlabel=str(counts.name).capitalize(), xlim=(0, x_max))
    axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return figure


@apply_report_style
def plot_processes(
    calls: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the number of tumours in which each process is present, undetermined or absent.

    Parameters
    ----------
    calls : pandas.DataFrame
        ``sw.processes(...).calls`` or ``processes/calls.tsv``: a row for each sample and process,
        with the columns ``sample``, ``process`` and ``call``.

    Returns
    -------
    matplotlib.figure.Figure
        A stacked horizontal bar for each process, with the most prevalent at the top.
    """
    counts = calls.groupby(["process", "call"]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=list(_CALL_COLOURS), fill_value=0)
    counts = counts.sort_values(["present", "absent"], kind="stable")[::-1]
    bar_ends = counts.cumsum(axis=1)
    positions = range(len(counts))
    labels = [f"{name} (n = {count:,})" for name, count in counts["present"].items()]

    figure, (axes,) = get_panels(ax, figsize, height=0.9 + compute_rows_height(labels))
    for call, colour in _CALL_COLOURS.items():
        spans = (bar_ends[call] - counts[call], bar_ends[call])
        draw_rectangles(axes, spans, make_spans(positions, 0.4), colour)
    set_row_labels([axes], labels)
    add_tooltips(axes, counts.reset_index(), y=make_spans(positions))
    axes.set(xlabel="Samples", xlim=(0, calls["sample"].nunique()))
    axes.locator_params(axis="x", integer=True)
    add_legend([axes], _CALL_LEGEND)
    return figure


@apply_report_style
def plot_tumor_processes(
    calls: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the call of each process in each tumour, as an oncoprint.

    Parameters
    ----------
    calls : pandas.DataFrame
        ``sw.processes(...).calls`` or ``processes/calls.tsv``: a row for each sample and process,
        with the columns ``sample``, ``process`` and ``call``.

    Returns
    -------
    matplotlib.figure.Figure
        A column for each tumour, and a row for each process that is present in at least one.
    """
    call_matrix = calls.pivot(index="sample", columns="process", values="call")
    call_matrix = call_matrix.fillna("undetermined")
    present_counts = (call_matrix == "present").sum().sort_values(ascending=False, kind="stable")
    processes = present_counts.index[present_counts > 0]
    # Indices into `_CALL_COLOURS`.
    call_codes = (call_matrix[processes] != "present") * 1 + (call_matrix[processes] == "absent")
    call_codes = call_codes.sort_values(list(processes), kind="stable")
    colour_by_code = np.array(list(_CALL_COLOURS.values()))
    samples = call_codes.index

    figure, (axes,) = get_panels(ax, figsize, height=0.9 + compute_rows_height(processes))
    for row_index, process in enumerate(processes):
        # One rectangle for each run of equal calls.
        codes = call_codes[process]
        run_starts = np.flatnonzero(np.diff(codes, prepend=-1))
        run_ends = np.append(run_starts[1:], len(codes))
        colours = colour_by_code[codes.iloc[run_starts]]
        draw_rectangles(axes, (run_starts, run_ends), make_spans(row_index, 0.4), colours)
    left_edges = np.arange(len(samples))
    if len(samples) <= _MAX_LABELLED_SAMPLES:
        _separate_samples(axes, len(samples), (-0.5, len(processes)))
    sample_spans = (left_edges, left_edges + 1)
    add_tooltips(axes, call_matrix.loc[samples, processes], x=sample_spans, samples=samples)
    set_row_labels([axes], processes)
    axes.set(xlim=(0, len(samples)), xticks=[], xlabel=f"Samples (n = {len(samples):,})")
    add_legend([axes], _CALL_LEGEND, side="top")
    return figure


@apply_report_style
def plot_scars(scars: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot each sample's genomic scar counts of homologous recombination deficiency (HRD).

    Parameters
    ----------
    scars : pandas.DataFrame
        ``sw.catalog(...).scars`` or ``catalogs/scars.tsv``, indexed by sample, with the columns
        ``loh``, ``tai``, ``lst`` and ``sum``. Samples with a missing value are omitted.

    Returns
    -------
    matplotlib.figure.Figure
        Stacked bars in ascending order of ``sum``, with a dashed line at the threshold of 42.
    """
    sorted_scars = scars.dropna().sort_values("sum", kind="stable")
    samples = sorted_scars.index
    heights = sorted_scars[list(_SCAR_LABELS)].rename(columns=_SCAR_LABELS).astype(float)
    colours = assign_colours(heights.columns)
    edges = np.arange(len(samples) + 1)

    figure, (axes,) = get_panels(ax, figsize, height=2.8)
    draw_stack(axes, edges, heights, colours)
    add_tooltips(axes, scars.loc[samples], x=(edges[:-1], edges[1:]), samples=samples)
    axes.axhline(_HRD_SCORE_THRESHOLD, color="black", linestyle="--", linewidth=1)
    axes.set(xlim=(0, len(samples)), xticks=[], xlabel=f"Samples (n = {len(samples):,})")
    axes.set(
        ylim=(0, 1.05 * sorted_scars["sum"].to_numpy().max(initial=_HRD_SCORE_THRESHOLD)),
        ylabel="HRD score",
    )
    add_legend([axes], colours)
    return figure


@apply_report_style
def plot_exposures(
    exposures: pd.DataFrame,
    colours: Colours | None = None,
    groups: SampleValues | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot each sample's mutation count and the fraction that each signature contributes.

    Parameters
    ----------
    exposures : pandas.DataFrame
        Mutation counts, samples by signatures: ``.exposures`` of ``sw.refit(...)`` or
        ``sw.extract(...)``, or ``exposures.tsv`` in ``exposures/<alphabet>/`` or
        ``signatures/<alphabet>/``. Rows and columns that are all zero are omitted.
    colours : Mapping[str, str], optional
        Colours by signature name. Other signatures get unused colours of the default palette.
    groups : pandas.Series or Mapping[str, str], optional
        Group names by sample. Samples without one form the group ``unknown``.

    Returns
    -------
    matplotlib.figure.Figure
        Totals on a log scale, above stacked fractions. Samples are sorted by group, then by their
        dominant signature. Signatures after the 20 largest are merged, and above 700 samples a bar
        is the mean of adjacent samples.
    """
    exposures = exposures.loc[exposures.any(axis=1), exposures.any()]
    exposures = exposures[exposures.sum().sort_values(ascending=False, kind="stable").index]
    colours = assign_colours(exposures.columns, colours)
    totals = exposures.sum(axis=1)
    minor_signatures = exposures.columns[_MAX_COLOURED_SIGNATURES:]
    if len(minor_signatures) > 1:
        merged_name = f"{len(minor_signatures)} others"
        merged_counts = exposures[minor_signatures].sum(axis=1)
        exposures = exposures.drop(columns=minor_signatures).assign(**{merged_name: merged_counts})
        colours[merged_name] = MERGED_COLOUR
    fractions = exposures.div(totals, axis=0)
    sample_groups = pd.Series(_UNKNOWN_GROUP, fractions.index, dtype="category")
    if groups is not None and len(groups):
        sample_groups = align_groups(groups, fractions.index)
        if _UNKNOWN_GROUP not in sample_groups.cat.categories:
            sample_groups = sample_groups.cat.add_categories(_UNKNOWN_GROUP)
        sample_groups = sample_groups.fillna(_UNKNOWN_GROUP).cat.remove_unused_categories()
    samples = _sort_samples(fractions, sample_groups)
    fractions = fractions.loc[samples]
    totals = totals[samples]

    sample_count = len(samples)
    left_edges = np.arange(sample_count)
    bar_indices = left_edges * min(sample_count, _MAX_EXPOSURE_BARS) // sample_count
    bar_edges = np.append(np.flatnonzero(np.diff(bar_indices, prepend=-1)), sample_count)

    has_sample_labels = sample_count <= _MAX_LABELLED_SAMPLES
    labels = [wrap_label(sample, width=30, max_lines=1) for sample in samples if has_sample_labels]
    plot_height = 4.4 + 0.08 * max(map(len, labels), default=0)
    height = max(plot_height, compute_legend_height(fractions.columns))
    figure, panels = get_panels(ax, figsize, height, panel_count=2, height_ratios=[1, 3])
    total_axes, fraction_axes = panels
    _draw_totals(total_axes, totals, bar_indices, bar_edges)
    draw_stack(fraction_axes, bar_edges, fractions.groupby(bar_indices).mean(), colours)
    sample_spans = (left_edges, left_edges + 1)
    percentages = (100 * fractions.where(fractions > 0)).add_suffix(", %")
    add_tooltips(total_axes, totals.to_frame("mutations"), x=sample_spans, samples=samples)
    add_tooltips(fraction_axes, percentages, x=sample_spans, samples=samples)
    for axes in panels:
        axes.set(xlim=(0, sample_count), xticks=[])
    fraction_axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], ylabel="Relative exposure")
    if has_sample_labels:
        _separate_samples(fraction_axes, sample_count, (0, 1))
        fraction_axes.tick_params(axis="x", bottom=False, pad=0)
        fraction_axes.set_xticks(left_edges + 0.5, labels, rotation=90)
    else:
        fraction_axes.set_xlabel(f"Samples (n = {sample_count:,})")
    if groups is not None and len(groups):
        _mark_groups(total_axes, fraction_axes, sample_groups)
    add_legend(panels, {signature: colours[signature] for signature in fractions.columns})
    return figure


def _separate_samples(axes: Axes, sample_count: int, y_range: tuple[float, float]) -> None:
    """Draw a white line between the columns of adjacent samples."""
    x = np.repeat(np.arange(1, sample_count), 3)
    axes.plot(x, np.resize([*y_range, np.nan], len(x)), color="white", linewidth=1)


def _sort_samples(fractions: pd.DataFrame, sample_groups: pd.Series) -> pd.Index:
    """Return the samples by group, then dominant signature, then its fraction (descending)."""
    sort_keys = pd.DataFrame(
        {
            "group": sample_groups,
            "dominant_signature": fractions.to_numpy().argmax(axis=1),
            "negated_fraction": -fractions.max(axis=1),
        }
    )
    return sort_keys.sort_values(list(sort_keys.columns), kind="stable").index


def _draw_totals(
    axes: Axes, totals: pd.Series, bar_indices: np.ndarray, bar_edges: np.ndarray
) -> None:
    """Draw the mean of `totals` for each bar on a log scale; sample i is in `bar_indices[i]`."""
    baseline = totals.min() / 4
    heights = totals.groupby(bar_indices).mean().to_frame("total")
    draw_stack(axes, bar_edges, heights, {"total": GREY}, base=baseline)
    axes.set(ylabel="Mutations", ylim=(baseline, totals.max() * 3))
    set_log_scale(axes, "y")
    tick_multiples = (1,) if totals.max() > 9 * totals.min() else (1, 3)
    axes.yaxis.set_major_locator(LogLocator(subs=tick_multiples, numticks=5 * len(tick_multiples)))


def _mark_groups(total_axes: Axes, fraction_axes: Axes, sample_groups: pd.Series) -> None:
    """Draw a line between the groups of samples, and their names above `total_axes`."""
    group_sizes = sample_groups.value_counts().sort_index()
    group_ends = group_sizes.cumsum()
    fraction_axes.vlines(group_ends[:-1], 0, 1, "black", linewidth=1.5)
    centres = (group_ends - group_sizes / 2).to_numpy() / len(sample_groups)
    labels = [wrap_label(group, width=18, max_lines=2) for group in group_sizes.index]
    # In inches, with a legend beside the panel.
    spacing = 0.65 * get_panel_width(total_axes) * np.diff(centres).min(initial=1)
    rotation = 0 if spacing > 0.08 * max(map(len, labels)) else 90
    previous_x = -1.0
    for x, label in zip(centres, labels, strict=True):
        x = previous_x = max(x, previous_x + _MIN_GROUP_LABEL_SPACING * len(label.split("\n")))
        style: Any = {"ha": "center", "va": "bottom", "rotation": rotation}
        total_axes.text(x, 1.03, label, transform=total_axes.transAxes, **style)


@apply_report_style
def plot_fit(fit: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot the cosine similarity of each sample to its reconstruction from known signatures.

    Parameters
    ----------
    fit : pandas.DataFrame
        ``sw.refit(...).fit`` or ``exposures/<alphabet>/fit.tsv``, indexed by sample, with the
        columns ``mutations``, ``cosine`` and ``poor_fit``.

    Returns
    -------
    matplotlib.figure.Figure
        Cosine similarity against mutation count, on a log scale. Poor fits are orange.
    """
    fit = fit[fit["mutations"] > 0]
    burdens = fit["mutations"]
    figure, (axes,) = get_panels(ax, figsize, height=2.8)
    for is_poor_fit, rows in fit.groupby("poor_fit"):
        colour = HIGHLIGHT_COLOUR if is_poor_fit else PRIMARY_COLOUR
        axes.plot(rows["mutations"], rows["cosine"], "o", color=colour, markersize=4, alpha=0.7)
    tooltip_table = fit[["mutations", "cosine", "poor_fit"]]
    add_tooltips(axes, tooltip_table, x=burdens, y=fit["cosine"], samples=fit.index)
    axes.set(
        xlabel="Mutations",
        ylabel="Cosine similarity",
        xlim=(burdens.min() / 1.5, burdens.max() * 1.5),
    )
    axes.set_ylim(min(fit["cosine"].min() - 0.01, 0.9), 1.005)
    set_log_scale(axes, "x")
    if fit["poor_fit"].any():
        add_legend([axes], {"Poor fit": make_marker(HIGHLIGHT_COLOUR)}, side="top")
    return figure
