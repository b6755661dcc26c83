"""Bar plots of signatures and catalogs, in each alphabet's conventional order and colours."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.alphabets.base import ChannelBar
from sigweave.report.colours import (
    GREY,
    PRIMARY_COLOUR,
)
from sigweave.report.figures import (
    POINTS_PER_INCH,
    FigureSize,
    PanelAxes,
    add_legend,
    apply_report_style,
    draw_rectangles,
    get_panel_width,
    get_panels,
    wrap_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

# The first comes with matplotlib, and its capitals are short enough for 96 rotated labels.
_CHANNEL_FONTS = ["cmtt10", "monospace"]
_CHANNEL_FONT_SIZE = 9.75  # points; 7 in print
_CHARACTER_WIDTH = 0.6 * _CHANNEL_FONT_SIZE  # of a monospaced font
_MIN_CHANNEL_LABEL_SPACING = 0.7 * _CHANNEL_FONT_SIZE  # the height of its capitals
_MAX_SEPARATED_BARS = 100  # with more channels, the bars touch
_ERROR_BAR_WIDTH = 0.001  # of the panel's width
_MAX_TITLE_WIDTH = 120  # characters
_LUMA_WEIGHTS = (0.3, 0.59, 0.11)  # perceived brightness of red, green and blue


def get_channel_bars(channels: Sequence[str]) -> Sequence[ChannelBar]:
    """Return the bar style of each of `channels`, in plotting order; plain bars by default."""
    alphabet = detect_alphabet(channels)
    return alphabet.style.bars or [
        ChannelBar(
            channel=channel,
            group="",
            band_colour=GREY,
            colour=PRIMARY_COLOUR,
            tick_label=wrap_label(channel, width=24, max_lines=1),
        )
        for channel in alphabet.labels
    ]


@apply_report_style
def plot_spectra(
    spectra: pd.DataFrame,
    spread: pd.DataFrame | None = None,
    titles: Mapping[str, str] | None = None,
    intervals: tuple[pd.DataFrame, pd.DataFrame] | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot signatures or catalogs as mutational spectra, each scaled to sum to 100%.

    Parameters
    ----------
    spectra : pandas.DataFrame
        Channels by signatures or samples, such as ``sw.extract(...).signatures``
        (``signatures/<alphabet>/signatures.tsv``) or some columns of ``sw.catalog(...)["SBS96"]``
        (``catalogs/SBS96.tsv``). The alphabet is detected from the channel labels in the index.
    spread : pandas.DataFrame, optional
        Half-widths of symmetric error bars, with the labels and units of `spectra`, such as
        ``sw.extract(...).signatures_sd``. Ignored if `intervals` is given.
    titles : Mapping[str, str], optional
        Panel titles by column of `spectra`. The default is the column name.
    intervals : tuple of two pandas.DataFrame, optional
        Lower and upper ends of the error bars, with the labels and units of `spectra`, such as
        ``.signatures_lower`` and ``.signatures_upper`` of ``sw.extract(...)``.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each column of `spectra`, with a bar for each channel.
    """
    half_widths = 0 if spread is None else spread.reindex_like(spectra)
    lower_bounds, upper_bounds = intervals or (
        (spectra - half_widths).clip(lower=0),
        spectra + half_widths,
    )
    bars = get_channel_bars(list(spectra.index))
    style = detect_alphabet(spectra.index).style
    channels = [bar.channel for bar in bars]
    positions = np.arange(len(bars))
    label_points = _CHARACTER_WIDTH * max(len(bar.tick_label) for bar in bars)

    panel_count = spectra.shape[1]
    height = 1.5 * panel_count + 0.7 + label_points / POINTS_PER_INCH
    figure, panels = get_panels(ax, figsize, height, panel_count)
    half_width = 0.36 if len(bars) <= _MAX_SEPARATED_BARS else 0.5
    bar_colours = [bar.colour for bar in bars]
    for axes, (name, spectrum) in zip(panels, spectra.items(), strict=True):
        percent_scale = 100 / max(spectrum.sum(), 1e-300)  # a spectrum may be all zeros
        percentages = spectrum[channels].to_numpy() * percent_scale
        lower = lower_bounds.loc[channels, name].to_numpy() * percent_scale
        upper = upper_bounds.loc[channels, name].to_numpy() * percent_scale
        draw_rectangles(axes, make_spans(positions, half_width), (0, percentages), bar_colours)
        tooltip_columns = {"channel": channels, "%": percentages}
        if (lower < upper).any():
            line_spans = make_spans(positions, min(_ERROR_BAR_WIDTH * len(bars), 0.3) / 2)
            draw_rectangles(axes, line_spans, (lower, upper), "#555555")
            tooltip_columns |= {"lower": lower, "upper": upper}
        y_max = max(upper.max(), 1e-9) * 1.22  # leaves room for the group bands
        axes.set(xlim=(-0.6, len(bars) - 0.4), ylim=(0, y_max), xticks=[], ylabel="Percentage")
        axes.locator_params(axis="y", nbins=3)
        add_tooltips(axes, pd.DataFrame(tooltip_columns), x=make_spans(positions))
        title = name if titles is None else titles.get(name, name)
        axes.set_title(wrap_label(title, _MAX_TITLE_WIDTH), pad=4)
        _draw_group_bands(axes, bars)
    for axes in panels:  # the caller's axes may be side by side
        if axes.bbox.y0 == min(panel.bbox.y0 for panel in panels):
            _label_channels(axes, bars)
            _label_runs(axes, list(style.sections.items()), offset=label_points + 9, va="top")
    if style.legend:
        add_legend(panels, style.legend, side="top")
    return figure


def _draw_group_bands(axes: Axes, bars: Sequence[ChannelBar]) -> None:
    """Draw a labelled band of colour above each group of channels, such as C>T."""
    y_max = axes.get_ylim()[1]
    bands = []
    start = -0.5
    for (group, colour), members in groupby(bars, key=lambda bar: (bar.group, bar.band_colour)):
        end = start + len(list(members))
        if group:
            bands.append((start, end, colour))
            text_colour = "white" if np.dot(to_rgb(colour), _LUMA_WEIGHTS) < 0.5 else "black"
            x, y = (start + end) / 2, 0.92 * y_max
            axes.add_artist(
                Text(x, y, group, color=text_colour, ha="center", va="center", in_layout=False)
            )
        start = end
    if bands:
        starts, ends, colours = zip(*bands, strict=True)
        draw_rectangles(axes, (starts, ends), (0.85 * y_max, y_max), colours)


def _label_channels(axes: Axes, bars: Sequence[ChannelBar]) -> None:
    """Label the channels. Adjacent bars of one group with equal labels share a centred label."""
    groups = groupby(bars, key=lambda bar: (bar.group, bar.band_colour, bar.tick_label))
    runs = [(label, len(list(run))) for (_, _, label), run in groups]
    spacing = POINTS_PER_INCH * get_panel_width(axes) / len(runs)
    stride = ceil(_MIN_CHANNEL_LABEL_SPACING / spacing)
    runs = [("" if index % stride else label, length) for index, (label, length) in enumerate(runs)]
    style: dict[str, Any] = {"va": "top"}
    if _CHARACTER_WIDTH * max(len(label) for label, _ in runs) > spacing:
        style = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center_baseline"}
    _label_runs(axes, runs, offset=3, family=_CHANNEL_FONTS, size=_CHANNEL_FONT_SIZE, **style)


def _label_runs(axes: Axes, runs: Sequence[tuple[str, int]], offset: float, **style: Any) -> None:
    """Write each `(label, bar_count)` of `runs`, `offset` points below the middle of its bars.

    These are plain texts, as 96 ticks take longer than the rest of the figure.
    """
    figure: Any = axes.get_figure(root=True)
    transform = offset_copy(axes.get_xaxis_transform(), figure, y=-offset, units="points")
    style = {"ha": "center", "transform": transform, "clip_on": False, **style}
    start = -0.5
    for label, bar_count in runs:
        if label:
            axes.add_artist(Text(start + bar_count / 2, 0, label, **style))
        start += bar_count
