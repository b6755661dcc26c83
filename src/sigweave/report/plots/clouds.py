"""Plots of SigMa results: clouds against the sky, cross-validation, strands and genomic features.

A cloud is a run of closely spaced substitutions; the sky is all the isolated ones.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.report.colours import (
    CLOUD_COLOUR,
    GREY,
    PALETTE,
    SKY_COLOUR,
    Colours,
    assign_colours,
)
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    add_legend,
    apply_report_style,
    compute_rows_height,
    draw_rectangles,
    get_panel_grid,
    get_panels,
    mark_significant,
    set_log_scale,
    set_row_labels,
    share_x_limits,
    wrap_short_label,
)
from sigweave.report.labels import format_q_value
from sigweave.report.tooltips import add_tooltips, make_spans
from sigweave.sigma.strands import STRAND_LABELS

REGION_TITLES = {"sky": "Isolated (sky)", "cloud": "Clustered (clouds)"}
_REGION_COLOURS = {"sky": SKY_COLOUR, "cloud": CLOUD_COLOUR}
_REGION_LEGEND = {REGION_TITLES[region]: colour for region, colour in _REGION_COLOURS.items()}
_MAX_TRACK_PANELS = 9


@apply_report_style
def plot_cloud_shares(
    samples: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot each sample's observed and expected percentage of substitutions in clouds.

    Parameters
    ----------
    samples : pandas.DataFrame
        ``sw.sigma(...).samples`` or ``sigma/samples.tsv``, indexed by sample, with the columns
        ``mutations``, ``cloud_share`` and ``chance_share`` (the fraction that is expected at the
        sample's local mutation rate).

    Returns
    -------
    matplotlib.figure.Figure
        Observed (dots) and expected (dashes) percentages against the number of substitutions.
    """
    samples = samples[samples["mutations"] > 0].sort_values("mutations")
    burdens = samples["mutations"]
    observed = 100 * samples["cloud_share"]
    expected = 100 * samples["chance_share"]

    figure, (axes,) = get_panels(ax, figsize, height=3)
    (dots,) = axes.plot(burdens, observed, "o", color=CLOUD_COLOUR, markersize=4, alpha=0.7)
    (dashes,) = axes.plot(burdens, expected, "_", color=GREY)
    tooltip_columns = ["mutations", "cloud_share", "chance_share", "omikli", "kataegis"]
    add_tooltips(
        axes, samples.filter(tooltip_columns), x=burdens, y=observed, samples=samples.index
    )
    axes.set(
        xlabel="Substitutions",
        ylabel="Clustered substitutions (%)",
        xlim=(burdens.min() / 1.5, burdens.max() * 1.5),
    )
    set_log_scale(axes, "x")
    add_legend([axes], {"Observed": dots, "Expected by chance": dashes})
    return figure


@apply_report_style
def plot_gaps(gaps: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot the distribution of inter-mutation distances within clouds, by cloud size.

    Parameters
    ----------
    gaps : pandas.DataFrame
        ``sw.sigma(...).gaps`` or ``sigma/gaps.tsv``, with the columns ``cloud_size``, ``gap_from``
        (the lower edge of a bin in bases, a power of two) and ``mutations``.

    Returns
    -------
    matplotlib.figure.Figure
        A step histogram in percent for each class of cloud size, on a logarithmic x axis.
    """
    figure, (axes,) = get_panels(ax, figsize, height=3)
    bin_edges = 2 ** np.arange(int(np.log2(gaps["gap_from"].max())) + 2)
    rows_by_size = gaps.groupby("cloud_size", sort=False)
    lines = {}
    for colour, (cloud_size, rows) in zip(PALETTE, rows_by_size, strict=False):
        counts = rows.set_index("gap_from")["mutations"].reindex(bin_edges[:-1], fill_value=0)
        percentages = np.r_[0, np.repeat(100 * counts / counts.sum(), 2), 0]
        label = f"{cloud_size} (n = {counts.sum():,})"
        (lines[label],) = axes.plot(np.repeat(bin_edges, 2), percentages, color=colour, linewidth=2)
    counts_by_bin = gaps.pivot(index="gap_from", columns="cloud_size", values="mutations")
    bin_spans = (counts_by_bin.index, 2 * counts_by_bin.index)
    add_tooltips(axes, counts_by_bin.add_prefix("clouds of ").reset_index(), x=bin_spans)
    axes.set(xlabel="Inter-mutation distance (bp)", ylabel="Distances (%)")
    axes.set_ylim(bottom=0)
    set_log_scale(axes, "x")
    add_legend([axes], lines, title="Mutations per cluster")
    return figure


@apply_report_style
def plot_sky_vs_clouds(
    table: pd.DataFrame,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot each signature's relative exposure in clouds and among isolated mutations (the sky).

    Parameters
    ----------
    table : pandas.DataFrame
        ``sw.sigma(...).sky_vs_clouds`` or ``sigma/sky_vs_clouds.tsv``: a row for each
        ``signature``, with the columns ``mean_sky_share``, ``mean_cloud_share`` and
        ``log2_fold_change``.
    colours : Mapping[str, str], optional
        Colours by signature name. Other signatures get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        Mean percentages in the sky and in clouds (left), and their log2 fold change (right).
    """
    colours = assign_colours(table["signature"], colours)
    positions = np.arange(len(table))
    height = 1.2 + compute_rows_height(table["signature"], spacing=0.13)
    figure, panels = get_panels(ax, figsize, height, panel_count=2, column_count=2)
    fraction_axes, fold_change_axes = panels
    for (region, colour), offset in zip(_REGION_COLOURS.items(), (-0.2, 0.2), strict=True):
        percentages = 100 * table[f"mean_{region}_share"]
        draw_rectangles(
            fraction_axes, (0, percentages), make_spans(positions + offset, 0.2), colour
        )
    bar_colours = [colours[signature] for signature in table["signature"]]
    spans = (0, table["log2_fold_change"])
    draw_rectangles(fold_change_axes, spans, make_spans(positions, 0.35), bar_colours)
    for axes in panels:
        add_tooltips(axes, table, y=make_spans(positions))
    fold_change_axes.axvline(0, color="black", linewidth=0.8)
    set_row_labels(panels, table["signature"])
    fraction_axes.set(xlim=(0, None), xlabel="Mean relative exposure (%)")
    fold_change_axes.set_xlabel("log2 fold change (clustered / isolated)")
    add_legend(panels, _REGION_LEGEND, side="top")
    return figure


@apply_report_style
def plot_cross_validation(
    gains: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot each model's gain in held-out log-likelihood over the sequence-independent mixture.

    Parameters
    ----------
    gains : pandas.DataFrame
        ``sw.sigma(...).cross_validation`` or ``sigma/cross_validation.tsv``: a row for each
        sample, ``model`` and cloud ``threshold`` (bases), with its ``gain`` in nats.

    Returns
    -------
    matplotlib.figure.Figure
        Grouped bars by threshold and model: the sum (left) and the median (right) over samples.
    """
    rows_by_model = gains[gains["model"] != "mixture"].groupby("model", sort=False)
    colours = dict(zip(rows_by_model.groups, PALETTE, strict=False))
    bar_width = 0.8 / len(rows_by_model)
    title_by_statistic = {"sum": "Whole cohort", "median": "Median sample"}

    figure, panels = get_panels(ax, figsize, height=3.2, panel_count=2, column_count=2)
    for axes, (statistic, title) in zip(panels, title_by_statistic.items(), strict=True):
        for model_index, (model, rows) in enumerate(rows_by_model):
            heights = rows.groupby("threshold")["gain"].agg(statistic)
            positions = np.arange(len(heights)) + (model_index + 0.5) * bar_width - 0.4
            spans = make_spans(positions, bar_width / 2)
            draw_rectangles(axes, spans, (0, heights), colours[model])
            tooltip_table = heights.reset_index().assign(model=model)
            add_tooltips(axes, tooltip_table, x=spans)
        thresholds = heights.index  # the same for every model
        axes.set_xticks(range(len(thresholds)), [f"{threshold:,}" for threshold in thresholds])
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="Distance threshold (bp)", ylabel="Log-likelihood gain (nats)")
    labels = {model: model.replace("_", " ").capitalize() for model in colours}
    add_legend(panels, {labels[model]: colours[model] for model in colours}, title="Model")
    return figure


@apply_report_style
def plot_strands(
    strands: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot each signature's transcriptional and replicative strand asymmetry as a forest plot.

    Parameters
    ----------
    strands : pandas.DataFrame
        ``sw.sigma(...).strands`` or ``sigma/strands.tsv``: a row for each ``signature`` and
        ``kind`` (transcription or replication), with the columns ``ratio``, ``lower``, ``upper``
        and ``q_value``.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each kind, with log2 ratios and 95% intervals. A filled dot marks q < 0.05.
    """
    signatures = pd.Index(strands["signature"].unique())
    rows_by_kind = strands.groupby("kind", sort=False)
    height = 1.2 + compute_rows_height(signatures)
    figure, panels = get_panels(ax, figsize, height, len(rows_by_kind), column_count=2)
    for axes, (kind, rows) in zip(panels, rows_by_kind, strict=True):
        positions = signatures.get_indexer(rows["signature"])
        ratios = rows[["ratio", "lower", "upper"]]
        log_ratios = np.log2(ratios.where(ratios > 0))
        fill_colours = np.where(rows["q_value"] < SIGNIFICANCE_LEVEL, "black", "white")
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(positions, log_ratios["lower"], log_ratios["upper"], "black", linewidth=1)
        axes.scatter(
            log_ratios["ratio"], positions, s=30, c=fill_colours, edgecolors="black", zorder=3
        )
        add_tooltips(axes, rows, y=make_spans(positions))
        numerator, denominator = STRAND_LABELS[kind]
        axes.set(title=kind.capitalize(), xlabel=f"log2({numerator} / {denominator})")
    share_x_limits(panels)
    set_row_labels(panels, signatures)
    return figure


@apply_report_style
def plot_regions(
    regions: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the percentage of each signature's mutations that lie inside one genomic feature.

    Parameters
    ----------
    regions : pandas.DataFrame
        The rows of one ``feature`` in ``sw.features(...).regions`` or ``sigma/regions.tsv``, with
        the columns ``region`` (sky or cloud), ``signature``, ``mutations``, ``share``,
        ``expected`` and ``q_value``.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for the sky and one for clouds. A bar is the observed percentage, a black line the
        percentage expected with permuted labels, and a white dot marks q < 0.05.
    """
    signatures = pd.Index(regions["signature"].unique())
    height = 1.2 + compute_rows_height(signatures)
    figure, panels = get_panels(ax, figsize, height, panel_count=2, column_count=2)
    for axes, (region, colour) in zip(panels, _REGION_COLOURS.items(), strict=True):
        rows = regions[regions["region"] == region]
        positions = signatures.get_indexer(rows["signature"])
        observed = 100 * rows["share"]
        expected = 100 * rows["expected"] / rows["mutations"]
        is_significant = (rows["q_value"] < SIGNIFICANCE_LEVEL).to_numpy()
        draw_rectangles(axes, (0, observed), make_spans(positions, 0.35), colour)
        axes.vlines(expected, positions - 0.45, positions + 0.45, "black")
        mark_significant(axes, observed[is_significant] / 2, positions[is_significant])
        tooltip_table = rows.filter(["signature", "mutations", "inside", "expected", "q_value"])
        add_tooltips(axes, tooltip_table, y=make_spans(positions))
        axes.set(title=REGION_TITLES[region], xlabel="Mutations in the feature (%)")
        axes.set_xlim(left=0)
    share_x_limits(panels)
    set_row_labels(panels, signatures)
    return figure


@apply_report_style
def plot_track(track: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot the density of cloud and sky mutations by decile of a track such as replication time.

    Parameters
    ----------
    track : pandas.DataFrame
        The rows of one ``feature`` in ``sw.features(...).tracks`` or ``sigma/tracks.tsv``: a row
        for each ``signature`` and ``decile``, with the columns ``cloud``, ``cloud_density``,
        ``sky_density``, ``sky_density_low``, ``sky_density_high`` and ``q_value``.

    Returns
    -------
    matplotlib.figure.Figure
        Mutations per megabase, in up to nine panels: all mutations, and the signatures with the
        most cloud mutations. The band holds 95% of equally large samples from the sky.
    """
    cloud_counts = track.groupby("signature", sort=False)["cloud"].sum().nlargest(_MAX_TRACK_PANELS)
    signatures = cloud_counts.index[cloud_counts > 0]
    figure, panels = get_panel_grid(ax, figsize, len(signatures), row_height=2.4)
    for axes, signature in zip(panels, signatures, strict=True):
        rows = track[track["signature"] == signature]
        deciles = rows["decile"]
        axes.fill_between(
            deciles,
            rows["sky_density_low"],
            rows["sky_density_high"],
            color=SKY_COLOUR,
            alpha=0.35,
            linewidth=0,
        )
        axes.plot(deciles, rows["sky_density"], color=SKY_COLOUR)
        axes.plot(deciles, rows["cloud_density"], "o-", color=CLOUD_COLOUR, markersize=4)
        add_tooltips(axes, rows.filter(regex="decile|density$"), x=make_spans(deciles))
        title = wrap_short_label(signature)
        q_value = rows["q_value"].iloc[0]
        if not np.isnan(q_value):
            title += f"\n{format_q_value(q_value, significant_digits=2)}"
        axes.set(title=title, xticks=[1, 5, 10], xlabel="Track decile (low to high)")
        axes.set_ylabel("Mutations per Mb")
    legend_colours = {
        "Isolated (sky), rescaled": SKY_COLOUR,
        REGION_TITLES["cloud"]: CLOUD_COLOUR,
    }
    add_legend(panels, legend_colours, side="top")
    return figure
