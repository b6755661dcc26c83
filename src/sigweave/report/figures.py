"""The style, panels, labels and marks that all figures share.

A figure is 10 inches wide with 10-point text, which is 7.2 points at a journal's 183 mm.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from io import BytesIO
from math import ceil, radians, sin
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from sigweave.errors import InputError, format_names

PanelAxes = Axes | Sequence[Axes] | np.ndarray | None
FigureSize = tuple[float, float] | None  # inches
type SampleValues = Mapping[str, str] | pd.Series  # by sample
LegendSide = Literal["right", "top"]

POINTS_PER_INCH = 72
LINE_HEIGHT = 0.17  # inches
_FIGURE_WIDTH = 10  # inches
_LABEL_WIDTH = 44  # characters in a line
_SHORT_LABEL_WIDTH = 34  # in a legend, or in the title of one of three panels
_MAX_ROTATED_LABEL_WIDTH = 56  # where there is room for one line only
_CHARACTER_WIDTH = 0.072  # inches, on average
_MIN_COLUMNS_FRACTION = 0.6  # of a panel's width, beside row labels and a colour bar
_MAX_DENSE_TICK_RATIO = 100  # a log axis with a smaller max/min also has ticks at 2 and 5
RC_PARAMS: Any = {
    "axes.formatter.limits": (-9, 9),
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titley": 1,  # automatic title placement is slow
    "font.family": "sans-serif",
    "font.size": 10,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a sample or signature name is literal
}
_SHARED_PARAMETER_DOCS = """\
ax : matplotlib.axes.Axes or a sequence of them, optional
    Where to draw, with one axes for each panel. The default is a new figure.
figsize : tuple of two floats, optional
    The width and height of the new figure in inches. Ignored if `ax` is given.
"""


class ReportFigure(Figure):
    """A figure that a plot function created, rather than the caller."""

    legend_side: LegendSide | None = None

    def _repr_png_(self) -> bytes:
        """Display the figure in a notebook, even if pyplot has not activated a backend."""
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def apply_report_style[**P](plot_function: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate `plot_function` to run with `RC_PARAMS`, and document `ax` and `figsize`."""

    @wraps(plot_function)
    def plot_with_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(RC_PARAMS):
            return plot_function(*args, **kwargs)

    docstring = plot_function.__doc__ or ""
    plot_with_style.__doc__ = docstring.replace(
        "\nReturns\n", f"{_SHARED_PARAMETER_DOCS}\nReturns\n"
    )
    return plot_with_style


def get_panels(
    ax: PanelAxes,
    figsize: FigureSize,
    height: float,
    panel_count: int = 1,
    column_count: int = 1,
    height_ratios: Sequence[float] | None = None,
) -> tuple[Figure, list[Any]]:
    """Return a figure and `panel_count` axes: those in `ax`, or else a new grid, row by row.

    Without `figsize`, a new figure is page-wide and `height` inches tall.
    """
    if ax is not None:
        panels = list(np.ravel(np.array(ax, dtype=object)))
        if not all(isinstance(axes, Axes) for axes in panels):
            raise InputError(f"`ax` is {ax!r}. Give a matplotlib Axes, or a sequence of them.")
        if len(panels) != panel_count:
            raise InputError(
                f"`ax` has {len(panels)} axes, but this plot needs {panel_count}, one for each"
                f" panel. Create them with `figure, ax = plt.subplots({panel_count})`."
            )
        return panels[0].get_figure(root=True), panels
    size = (_FIGURE_WIDTH, height) if figsize is None else figsize
    figure = ReportFigure(size, layout="constrained")
    column_count = min(column_count, panel_count)
    row_count = ceil(panel_count / column_count)
    # The margins are an estimate, for choices that depend on a panel's width before the layout.
    grid = figure.add_gridspec(
        row_count, column_count, left=0.06, right=0.99, height_ratios=height_ratios
    )
    panels = [figure.add_subplot(grid[index]) for index in range(panel_count)]
    for axes in panels:
        axes.locator_params(nbins=5)
    return figure, panels


def get_panel_grid(
    ax: PanelAxes, figsize: FigureSize, panel_count: int, row_height: float, column_count: int = 3
) -> tuple[Figure, list[Any]]:
    """Return `get_panels` for rows of `column_count` panels that are `row_height` inches tall."""
    height = 0.3 + row_height * ceil(panel_count / column_count)
    return get_panels(ax, figsize, height, panel_count, column_count)


def align_groups(groups: SampleValues, samples: pd.Index, parameter: str = "groups") -> pd.Series:
    """Return the categorical group of each of `samples`; missing if `groups` has none for it."""
    values = pd.Series(groups if isinstance(groups, pd.Series) else dict(groups)).dropna()
    if values.index.has_duplicates:
        duplicates = format_names(map(str, values.index[values.index.duplicated()].unique()))
        raise InputError(f"`{parameter}` has several values for {duplicates}. Give one per sample.")
    values = values.reindex(samples)
    if values.isna().all():
        raise InputError(
            f"No sample in `{parameter}` is among those to plot: {format_names(map(str, samples))}."
            f" Index `{parameter}` by sample name."
        )
    return values.astype("category").cat.remove_unused_categories()


def wrap_label(name: object, width: int = _LABEL_WIDTH, max_lines: int = 3) -> str:
    """Wrap `name` at `width` characters, before its parenthesis or else between words.

    Only a word that exceeds `width` is split. An ellipsis replaces the lines after `max_lines`.
    """
    text = str(name)
    if len(text) <= width:
        return text
    head, _, qualifier = text.partition(" (")
    if max_lines > 1 and max(len(head), len(qualifier) + 1) <= width:
        return f"{head}\n({qualifier}"
    lines = textwrap.wrap(text, width)
    return "\n".join(lines[:max_lines]) + ("…" if len(lines) > max_lines else "")


def wrap_short_label(name: object) -> str:
    """Wrap `name` for a legend, or for the title of a narrow panel."""
    return wrap_label(name, _SHORT_LABEL_WIDTH)


def compute_rows_height(names: Iterable[object], spacing: float = 0.09) -> float:
    """Return the inches that equal rows need for the labels `names`, `spacing` inches apart."""
    line_counts = [wrap_label(name).count("\n") + 1 for name in names]
    return len(line_counts) * (spacing + LINE_HEIGHT * max(line_counts, default=1))


def compute_legend_height(names: Iterable[object]) -> float:
    """Return the inches that a one-column legend of `names` needs."""
    return 0.3 + sum(0.05 + LINE_HEIGHT * len(wrap_short_label(name).split("\n")) for name in names)


def compute_column_label_height(
    names: Sequence[object] | pd.Index, panel_width: float = 9
) -> float:
    """Return about the inches that `set_column_labels` needs in `panel_width` inches."""
    labels, rotation = _format_column_labels(names, panel_width)
    if not rotation:
        return LINE_HEIGHT * max((label.count("\n") + 1 for label in labels), default=1)
    length = max(len(line) for label in labels for line in label.split("\n"))
    return 0.2 + _CHARACTER_WIDTH * length * sin(radians(rotation))


def _format_column_labels(
    names: Sequence[object] | pd.Index, panel_width: float
) -> tuple[list[str], int]:
    """Return the labels of equal columns, and their rotation: 0 if they fit side by side."""
    column_width = _MIN_COLUMNS_FRACTION * panel_width / max(len(names), 1)
    width = max(int(column_width / _CHARACTER_WIDTH), 1)
    if all(len(word) <= width for name in names for word in str(name).split()):
        labels = [wrap_label(name, width, max_lines=4) for name in names]
        if not any(label.endswith("…") for label in labels):
            return labels, 0
    max_lines = 2 if column_width > 3 * LINE_HEIGHT else 1
    width = _LABEL_WIDTH if max_lines > 1 else _MAX_ROTATED_LABEL_WIDTH
    labels = [wrap_label(name, width, max_lines) for name in names]
    return labels, 45 if column_width > 1.3 * LINE_HEIGHT else 90


def set_row_labels(panels: Sequence[Axes], names: Iterable[object], **text_options: Any) -> None:
    """Give `panels` the rows y = 0, 1, ... from the top down, and label the first with `names`."""
    labels = [wrap_label(name) for name in names]
    for axes in panels:
        axes.tick_params(axis="y", left=False, pad=1)
        axes.set_yticks([])
        axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    panels[0].set_yticks(range(len(labels)), labels, **text_options)


def set_column_labels(axes: Axes, names: Sequence[object] | pd.Index, stride: int = 1) -> None:
    """Label x = 0, `stride`, ... with those of `names`, rotated unless they fit side by side."""
    positions = range(0, len(names), stride)
    labels, rotation = _format_column_labels(names[::stride], get_panel_width(axes))
    options: dict[str, Any] = {}
    if rotation:
        options = {"rotation": rotation, "rotation_mode": "anchor", "ha": "right"}
        options["va"] = "center" if rotation == 90 else "top"
    axes.set_xticks(positions, labels, **options)
    axes.set_xlim(-0.5, max(len(names), 1) - 0.5)


def get_panel_width(axes: Axes) -> float:
    """Return the width of `axes` in inches, before the layout."""
    return axes.bbox.width / axes.figure.dpi


def share_x_limits(panels: Sequence[Axes]) -> None:
    """Extend the x axis of each of `panels` to the range of all."""
    limits = np.array([axes.get_xlim() for axes in panels])
    for axes in panels:
        axes.set_xlim(limits.min(), limits.max())


def set_log_scale(axes: Axes, axis_name: Literal["x", "y"]) -> None:
    """Give an axis a log scale with plain numbers as tick labels, as mathtext is disabled."""
    getattr(axes, f"set_{axis_name}scale")("log")
    axis = getattr(axes, f"{axis_name}axis")
    data_min, data_max = axis.get_data_interval()
    is_dense = data_max < _MAX_DENSE_TICK_RATIO * data_min
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_dense else (1,)))
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.set_minor_locator(NullLocator())


def make_marker(colour: str, fill: str | None = None, marker: str = "o") -> Line2D:
    """Return a legend entry for a marker with the outline `colour`."""
    return Line2D([], [], linestyle="", marker=marker, color=colour, markerfacecolor=fill or colour)


def add_legend(
    panels: Sequence[Any], entries: Mapping[str, Any], side: LegendSide = "right", **options: Any
) -> None:
    """Add a legend outside `panels`. The values of `entries` are colours or artists."""
    handles = [
        entry if isinstance(entry, Line2D) else Patch(color=entry, linewidth=0)
        for entry in entries.values()
    ]
    labels = [wrap_short_label(name) for name in entries]
    options = {"ncols": len(labels) if side == "top" else 1, "handlelength": 1.2} | options
    figure = panels[0].figure
    if isinstance(figure, ReportFigure):
        figure.legend_side = side
        location: Any = "outside right upper" if side == "right" else "outside upper right"
        figure.legend(handles, labels, loc=location, **options)
    else:  # the caller's figure may have other plots
        axes = max(panels, key=lambda axes: (axes.bbox.y1, axes.bbox.x1))
        location = "upper left" if side == "right" else "lower right"
        axes.legend(handles, labels, loc=location, bbox_to_anchor=(1, 1), **options)


def add_colour_bar(axes: Axes, colours: ScalarMappable, label: str) -> Axes:
    """Add the scale of `colours` to the right of `axes`, and return the bar's axes."""
    width = 0.16 / get_panel_width(axes)
    bar_axes = axes.inset_axes((1 + width, 0.1, width, 0.8))
    # Each of a colour map's 256 levels would be a path in the file.
    levels = ScalarMappable(colours.norm, colours.cmap.resampled(25))
    colour_bar: Any = axes.figure.colorbar(levels, bar_axes, label=label, ticks=MaxNLocator(4))
    colour_bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.3)
    colour_bar.outline.set_visible(False)
    return bar_axes


def mark_significant(axes: Axes, x: Any, y: Any) -> None:
    """Draw the white dots that mark a significant q-value."""
    style: Any = {"markersize": 4.7, "markerfacecolor": "white", "markeredgewidth": 0.8}
    axes.plot(x, y, "o", color="black", clip_on=False, in_layout=False, zorder=3, **style)


def draw_rectangles(
    axes: Axes, x: tuple[Any, Any], y: tuple[Any, Any], colours: Any, **style: Any
) -> None:
    """Draw rectangles from their `(starts, ends)` in `x` and `y`, which are broadcast.

    Those of one colour are one path, which is far faster than the artists of `Axes.bar`.
    """
    bounds = np.column_stack(np.broadcast_arrays(*(np.asarray(edge, float) for edge in (*x, *y))))
    is_finite = np.isfinite(bounds).all(axis=1)
    corners = bounds[is_finite][:, [[0, 2], [0, 3], [1, 3], [1, 2]]]
    colour_codes, unique_colours = pd.factorize(np.broadcast_to(colours, len(bounds))[is_finite])
    paths = [
        Path.make_compound_path_from_polys(corners[colour_codes == code])
        for code in range(len(unique_colours))
    ]
    style.setdefault("linewidths", 0)
    axes.add_collection(PathCollection(paths, facecolors=list(unique_colours), **style))


def draw_stack(
    axes: Axes,
    edges: np.ndarray,
    heights: pd.DataFrame,
    colours: Mapping[str, str],
    base: float = 0,
) -> None:
    """Draw a bar between each pair of `edges`, divided among the columns of `heights`.

    Each layer is one outline down to `base`, in front of the taller ones, which leaves no seams.
    """
    x = np.repeat(edges, 2)
    layers = heights.cumsum(axis=1).iloc[:, ::-1]
    paths = [Path(np.c_[x, np.r_[base, np.repeat(tops, 2), base]]) for tops in layers.to_numpy().T]
    face_colours = [colours[name] for name in layers.columns]
    axes.add_collection(PathCollection(paths, facecolors=face_colours, linewidths=0))
