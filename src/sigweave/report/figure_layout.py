"""A one-pass layout for saved figures, several times faster than the constrained layout."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Affine2D, Bbox

from sigweave.report.figures import ReportFigure

_PADDING = 6  # points around the labels of a panel
_AXIS_TITLE_PADDING = 5  # points from the tick labels
_MIN_PANELS_FRACTION = 0.1  # of the figure's width or height


def lay_out_figure(figure: ReportFigure, renderer: RendererBase) -> None:
    """Size the panels of `figure`, whose pixels are points, to leave room for all labels.

    The ticks and axis titles are fixed too, so that drawing does not compute them again.
    """
    figure.set_layout_engine(None)
    specs: list[Any] = [axes.get_subplotspec() for axes in figure.axes]
    grid = specs[0].get_gridspec()
    column_margins = np.zeros((grid.ncols, 2))  # left and right
    row_margins = np.zeros((grid.nrows, 2))  # top and bottom
    for axes, spec in zip(figure.axes, specs, strict=True):
        outer, inner = _measure_panel(axes, renderer), axes.bbox
        column, row = column_margins[spec.colspan.start], row_margins[spec.rowspan.start]
        np.maximum(column, (inner.x0 - outer.x0, outer.x1 - inner.x1), out=column)
        np.maximum(row, (outer.y1 - inner.y1, inner.y0 - outer.y0), out=row)
    if figure.legend_side == "right":
        column_margins[-1, 1] += figure.legends[0].get_window_extent(renderer).width + _PADDING
    elif figure.legend_side == "top":
        row_margins[0, 0] += figure.legends[0].get_window_extent(renderer).height

    width, height = figure.bbox.size
    columns = _divide_length(width, column_margins + _PADDING, grid.get_width_ratios())
    rows = _divide_length(height, row_margins + _PADDING, grid.get_height_ratios())
    for axes, spec in zip(figure.axes, specs, strict=True):
        (left, right), (top, bottom) = columns[spec.colspan.start], 1 - rows[spec.rowspan.start]
        axes.set_position(Bbox.from_extents(left, bottom, right, top))


def _divide_length(length: float, margins: np.ndarray, ratios: list[float]) -> np.ndarray:
    """Return each panel's start and end as fractions of `length`, given its two `margins`."""
    available_length = max(length - margins.sum(), _MIN_PANELS_FRACTION * length)
    sizes = available_length * np.divide(ratios, sum(ratios))
    ends = np.cumsum(sizes + margins.sum(axis=1)) - margins[:, 1]
    return np.c_[ends - sizes, ends] / length


def _measure_panel(axes: Axes, renderer: RendererBase) -> Bbox:
    """Return the bounds of `axes` with its ticks, titles, texts and colour bar."""
    boxes = [_fix_axis(axes, axis, renderer) for axis in (axes.xaxis, axes.yaxis)]
    for child in axes.get_children():
        if isinstance(child, Axes):
            locator: Any = child.get_axes_locator()
            child.apply_aspect(locator(child, renderer))
            boxes.append(_measure_panel(child, renderer))
        elif isinstance(child, Text) and child.get_text() and child.get_in_layout():
            boxes.append(child.get_window_extent(renderer))
    return Bbox.union(boxes)


def _fix_axis(axes: Axes, axis: Any, renderer: RendererBase) -> Bbox:
    """Fix the ticks and the title of `axis`, and return the bounds of `axes` with them."""
    low, high = sorted(axis.get_view_interval())
    tolerance = 1e-10 * (high - low)
    ticks = [tick for tick in axis.get_majorticklocs() if low <= tick + tolerance]
    axis.set_major_locator(FixedLocator([tick for tick in ticks if tick <= high + tolerance]))
    labels = axis.get_majorticklabels() if ticks else []
    bounds = Bbox.union([axes.bbox, *(label.get_window_extent(renderer) for label in labels)])
    for label in labels:
        label.set_in_layout(False)  # or each draw measures it again

    x, y, offset = {
        "bottom": (0.5, 0, (0, bounds.y0 - axes.bbox.y0 - _AXIS_TITLE_PADDING)),
        "left": (0, 0.5, (bounds.x0 - axes.bbox.x0 - _AXIS_TITLE_PADDING, 0)),
        "right": (1, 0.5, (bounds.x1 - axes.bbox.x1 + _AXIS_TITLE_PADDING, 0)),
    }[axis.get_label_position()]
    axis.set_label_coords(x, y, axes.transAxes + Affine2D().translate(*offset))
    if axis.label.get_text():
        return Bbox.union([bounds, axis.label.get_window_extent(renderer)])
    return bounds
