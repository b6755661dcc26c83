"""Plots of exposures by group of samples, and of exposures as mutations per megabase."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from sigweave.report.colours import (
    Colours,
    assign_colours,
)
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    SampleValues,
    add_colour_bar,
    align_groups,
    apply_report_style,
    compute_column_label_height,
    compute_rows_height,
    get_panel_grid,
    get_panels,
    set_column_labels,
    set_log_scale,
    set_row_labels,
    wrap_short_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

_MAX_NARROW_PANEL_GROUPS = 8  # with more, a panel is as wide as the figure


@apply_report_style
def plot_by_group(
    shares: pd.DataFrame,
    groups: SampleValues,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot the distribution of each signature's relative exposure in each group of samples.

    Parameters
    ----------
    shares : pandas.DataFrame
        Fractions of each sample's mutations, from 0 to 1, samples by signatures:
        ``sw.refit(...).shares`` or ``exposures/<alphabet>/shares.tsv``, or some of its columns.
    groups : pandas.Series or Mapping[str, str]
        Group names by sample. Samples without one are omitted.
    colours : Mapping[str, str], optional
        Colours by signature name. Other signatures get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each signature, with a dot for each sample and a line at each group's median.
    """
    colours = assign_colours(shares.columns, colours)
    sample_groups = align_groups(groups, shares.index)
    group_count = sample_groups.nunique()
    column_count = 3 if group_count <= _MAX_NARROW_PANEL_GROUPS else 1
    labels = [f"{name} (n = {size:,})" for name, size in sample_groups.value_counts().items()]
    label_height = compute_column_label_height(labels, panel_width=8 / column_count)
    figure, panels = get_panel_grid(ax, figsize, shares.shape[1], 1.9 + label_height, column_count)
    for axes, (signature, fractions) in zip(panels, shares.items(), strict=True):
        strips = dict(list((100 * fractions.dropna()).groupby(sample_groups)))
        strip_colours = dict.fromkeys(strips, colours[signature])
        _draw_sorted_strips(axes, strips, strip_colours, ("group", f"{signature}, %"))
        axes.set(title=wrap_short_label(signature), ylabel="Relative exposure (%)")
    return figure


@apply_report_style
def plot_rates(
    rates: pd.DataFrame,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot each signature's mutations per megabase, in the samples that carry it.

    Parameters
    ----------
    rates : pandas.DataFrame
        Mutations per megabase, samples by signatures: ``sw.refit(...).exposures`` divided by the
        callable megabases, or ``figures/<alphabet>.rates.tsv``. Zeros are omitted.
    colours : Mapping[str, str], optional
        Colours by signature name. Other signatures get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        For each signature, a dot for each carrier and a line at their median, on a log scale.
    """
    colours = assign_colours(rates.columns, colours)
    rates = rates.loc[:, rates.any()]
    strips = {signature: values[values > 0] for signature, values in rates.items()}
    height = 3.7 + compute_column_label_height(rates.columns)
    figure, (axes,) = get_panels(ax, figsize, height)
    _draw_sorted_strips(axes, strips, colours, ("signature", "Mutations per Mb"))
    axes.set_ylabel("Mutations per Mb")
    set_log_scale(axes, "y")
    return figure


@apply_report_style
def plot_rates_by_type(
    table: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the prevalence and median mutation rate of each signature in each tumour type.

    Parameters
    ----------
    table : pandas.DataFrame
        ``figures/<alphabet>.rates_by_type.tsv``: a row for each ``signature`` and tumour ``type``,
        with the ``share`` of that type's tumours that carry the signature (0 to 1) and the
        carriers' ``median`` mutations per megabase.

    Returns
    -------
    matplotlib.figure.Figure
        A dot plot of signatures by types. Area shows ``share``, and colour shows ``median``.
    """
    x, tumor_types = pd.factorize(table["type"], sort=True)
    y, signatures = pd.factorize(table["signature"])
    medians = table["median"]
    colour_scale = LogNorm(medians.min() / 1.1, medians.max() * 1.1)
    dot_areas = 8 + 170 * table["share"]

    height = 1 + compute_column_label_height(tumor_types) + compute_rows_height(signatures, 0.05)
    figure, (axes,) = get_panels(ax, figsize, height)
    dots = axes.scatter(x, y, dot_areas, medians, norm=colour_scale, cmap="plasma_r", linewidths=0)
    add_tooltips(axes, table, x, y)
    set_column_labels(axes, tumor_types)
    set_row_labels([axes], signatures)
    set_log_scale(add_colour_bar(axes, dots, "Median mutations per Mb"), "y")
    return figure


def _draw_sorted_strips(
    axes: Axes, strips: Mapping[str, pd.Series], colours: Colours, tooltip_columns: tuple[str, str]
) -> None:
    """Draw each of `strips` (indexed by sample) as a column of ascending dots, with its median.

    `tooltip_columns` name a dot's strip and its value.
    """
    if not strips:
        return
    sizes = [len(values) for values in strips.values()]
    y = pd.concat([values.sort_values(kind="stable") for values in strips.values()])
    quantiles = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    x = np.repeat(range(len(strips)), sizes) + 0.7 * (quantiles - 0.5)
    dot_colours = np.repeat([colours[name] for name in strips], sizes)
    style: Any = {"markersize": 4 if max(sizes) < 100 else 3, "markeredgewidth": 0}
    for colour in pd.unique(dot_colours):
        axes.plot(x[dot_colours == colour], y[dot_colours == colour], "o", color=colour, **style)
    columns = (np.repeat(np.array(list(strips), object), sizes), y.to_numpy())
    table = pd.DataFrame(dict(zip(tooltip_columns, columns, strict=True)))
    add_tooltips(axes, table, x=x, y=y, samples=y.index)
    medians = [values.median() for values in strips.values()]
    axes.hlines(medians, *make_spans(range(len(strips)), 0.4), "black", linewidth=1.2, zorder=3)
    set_column_labels(axes, [f"{name} (n = {len(values):,})" for name, values in strips.items()])
