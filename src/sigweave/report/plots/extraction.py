"""Plots of de novo extraction: rank selection, contrasts within signatures, and power analysis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.report.colours import GREY, HIGHLIGHT_COLOUR, PALETTE, PRIMARY_COLOUR, assign_colours
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    add_legend,
    apply_report_style,
    compute_legend_height,
    draw_rectangles,
    get_panel_grid,
    get_panels,
    mark_significant,
    set_log_scale,
    wrap_short_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

_GAIN_TICKS = [-20, -5, -2, 0, 2, 5, 10, 20, 50]  # standard errors
_MAX_NARROW_PANEL_CATEGORIES = 6  # contrasts with more get wider panels and vertical labels
_DESIGN_PARAMETERS = ["genomes", "mutations", "signatures", "similarity", "share"]
_POWER_METRIC_LABELS = {
    "f1": "F1 score at cosine similarity 0.9",
    "mean_cosine": "Cosine similarity to true signatures",
    "exposure_error": "Fraction of mutations misattributed",
}


@apply_report_style
def plot_selection(
    selection: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot signature stability and reconstruction error against the number of signatures.

    Parameters
    ----------
    selection : pandas.DataFrame
        ``sw.extract(...).selection`` or ``signatures/<alphabet>/selection.tsv``: a row for each
        ``rank``, with the columns ``mean_silhouette``, ``min_silhouette``, ``frobenius_error``
        and ``selected`` (true in one row).

    Returns
    -------
    matplotlib.figure.Figure
        Silhouette widths (left) and squared Frobenius error (right). A grey band marks the
        selected rank.
    """
    ranks = selection["rank"]
    min_silhouettes = selection["min_silhouette"]
    figure, (silhouette_axes, error_axes) = get_panels(
        ax, figsize, height=3, panel_count=2, column_count=2
    )
    silhouette_axes.plot(
        ranks, selection["mean_silhouette"], "o-", color=PRIMARY_COLOUR, label="Mean"
    )
    silhouette_axes.plot(
        ranks, min_silhouettes, "s--", color=PALETTE[4], label="Minimum", markersize=4
    )
    silhouette_axes.set(
        title="Stability",
        ylabel="Silhouette width",
        ylim=(min(0, min_silhouettes.min()) - 0.05, 1.05),
    )
    silhouette_axes.legend(loc="lower left")

    errors = selection["frobenius_error"].clip(lower=1)  # zero has no logarithm
    error_axes.plot(ranks, errors, "o-", color=HIGHLIGHT_COLOUR)
    error_axes.set(title="Reconstruction error", ylabel="Squared Frobenius error")
    set_log_scale(error_axes, "y")

    selected_rank = ranks[selection["selected"]].iloc[0]
    for axes in (silhouette_axes, error_axes):
        add_tooltips(axes, selection.filter(regex="rank|silhouette|error"), x=make_spans(ranks))
        axes.axvspan(selected_rank - 0.3, selected_rank + 0.3, color=GREY, alpha=0.25, linewidth=0)
        _format_rank_axis(axes, ranks)
    return figure


@apply_report_style
def plot_candidates(
    candidates: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the evidence for the signature that each evaluated rank adds.

    Parameters
    ----------
    candidates : pandas.DataFrame
        ``sw.extract(...).candidates`` or ``signatures/<alphabet>/candidates.tsv``: a row for each
        ``rank``, with the columns ``held_out_gain``, ``needed_gain``, ``recurrence``, ``settled``
        and ``reported``. Only the default extraction method fills this table.

    Returns
    -------
    matplotlib.figure.Figure
        Held-out gain in standard errors, with a dash at the required gain (left), and recurrence
        in bootstrap catalogs (right). Reported signatures are blue, and unsettled ones hollow.
    """
    ranks = candidates["rank"]
    gains = candidates["held_out_gain"]
    required_gains = candidates["needed_gain"].replace(np.inf, np.nan)
    edge_colours = np.where(candidates["reported"], PRIMARY_COLOUR, GREY)
    fill_colours = np.where(candidates["settled"], edge_colours, "white")

    figure, (gain_axes, recurrence_axes) = get_panels(
        ax, figsize, height=3, panel_count=2, column_count=2
    )
    gain_axes.hlines(required_gains, ranks - 0.4, ranks + 0.4, "black", linewidth=1)
    for axes, values in ((gain_axes, gains), (recurrence_axes, candidates["recurrence"])):
        add_tooltips(axes, candidates, x=make_spans(ranks))
        axes.scatter(ranks, values, c=fill_colours, edgecolors=edge_colours, zorder=3)
        _format_rank_axis(axes, ranks)
    gain_axes.set_yscale("symlog", linthresh=5)
    gain_axes.yaxis.set(major_locator=FixedLocator(_GAIN_TICKS), major_formatter="{x:g}")
    gain_axes.set_ylim(min(gains.min() * 1.3, 0) - 0.5, max(gains.max() * 1.3, 4))
    gain_axes.set(title="Held-out log-likelihood gain", ylabel="Gain (standard errors)")
    recurrence_axes.set(title="Recurrence", ylabel="Fraction of bootstrap catalogs")
    recurrence_axes.set(ylim=(-0.05, 1.05), yticks=[0, 0.5, 1])
    return figure


def _format_rank_axis(axes: Axes, ranks: pd.Series) -> None:
    axes.set(xlabel="Number of signatures", xlim=(ranks.min() - 0.6, ranks.max() + 0.6))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))


@apply_report_style
def plot_contrasts(
    contrasts: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot each signature's transcriptional strand bias, or its preference in the outer context.

    Parameters
    ----------
    contrasts : pandas.DataFrame
        ``sw.extract(...).contrasts`` or ``signatures/<alphabet>/contrasts.tsv``. The first four
        columns are read by position: ``signature``, ``substitution``, ``transcribed`` and
        ``untranscribed`` for a stranded alphabet; ``signature``, ``motif``, ``pyrimidine`` and
        ``purine`` for SBS1536. ``q_value`` is also required.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each signature, with a pair of bars for each substitution or motif. A white
        dot marks q < 0.05.
    """
    category_column = contrasts.columns[1]
    count_columns = list(contrasts.columns[2:4])
    rows_by_signature = contrasts.groupby("signature", sort=False)
    has_narrow_panels = contrasts[category_column].nunique() <= _MAX_NARROW_PANEL_CATEGORIES
    column_count = 3 if has_narrow_panels else 2
    figure, panels = get_panel_grid(ax, figsize, len(rows_by_signature), 2.3, column_count)
    for axes, (signature, rows) in zip(panels, rows_by_signature, strict=True):
        positions = np.arange(len(rows))
        for column, offset, colour in zip(count_columns, (-0.2, 0.2), PALETTE, strict=False):
            draw_rectangles(axes, make_spans(positions + offset, 0.2), (0, rows[column]), colour)
        bar_tops = rows[count_columns].max(axis=1)
        is_significant = (rows["q_value"] < SIGNIFICANCE_LEVEL).to_numpy()
        marker_y = bar_tops[is_significant] + 0.08 * bar_tops.max()
        mark_significant(axes, positions[is_significant], marker_y)
        add_tooltips(axes, rows, x=make_spans(positions))
        rotation = 90 if len(rows) > _MAX_NARROW_PANEL_CATEGORIES else 0
        axes.set_xticks(positions, rows[category_column], rotation=rotation)
        axes.set(title=wrap_short_label(signature), ylabel="Mutations", ylim=(0, None))
    legend_colours = dict(zip(map(str.capitalize, count_columns), PALETTE, strict=False))
    add_legend(panels, legend_colours, side="top")
    return figure


@apply_report_style
def plot_power(power: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot signature recovery (mean ± SD over repeats) in a power simulation.

    `power` has a row for each design and repeat. The x axis is the first design parameter that
    varies, and each combination of the other varying parameters has a line.
    """
    varying_parameters = [name for name in _DESIGN_PARAMETERS if power[name].nunique() > 1]
    x_parameter, *line_parameters = varying_parameters or ["genomes"]
    rows_by_line = {}
    if line_parameters:
        for values, rows in power.groupby(line_parameters):
            settings = zip(line_parameters, values, strict=True)
            rows_by_line[", ".join(f"{name} {value}" for name, value in settings)] = rows
    else:
        rows_by_line[""] = power
    colours = assign_colours(rows_by_line)

    height = max(3.4, compute_legend_height(colours))
    figure, panels = get_panels(ax, figsize, height, panel_count=3, column_count=3)
    for axes, (metric, metric_label) in zip(panels, _POWER_METRIC_LABELS.items(), strict=True):
        for line_label, rows in rows_by_line.items():
            scores = rows.groupby(x_parameter)[metric].agg(["mean", "std"]).fillna(0)
            axes.errorbar(
                scores.index,
                scores["mean"],
                yerr=scores["std"],
                fmt="o-",
                color=colours[line_label],
                capsize=2,
            )
        axes.set(xlabel=x_parameter.capitalize(), ylabel=metric_label)
    if line_parameters:
        add_legend(panels, colours)
    return figure
