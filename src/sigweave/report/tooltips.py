"""Tooltips for static figures.

A plot function registers a table row for each mark (dot, bar or cell) with `add_tooltips`. After
layout, `build_tooltip_data` gives each mark a bounding box for hit testing in the browser.
"""

import re
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_COORDINATE_SCALE = 10_000  # integer units across a figure's width or height, as in figures.js
# Display labels of the result tables' columns, where the words of the name would not do.
_COLUMN_LABELS = {
    "%": "Share, %",
    "by_chance": "Expected by chance",
    "ccf": "Cancer cell fraction",
    "chance_share": "Fraction in clouds expected by chance",
    "clock_log2_ratio": "log2 ratio relative to clock-like signatures",
    "clock_p_value": "p-value relative to clock-like signatures",
    "clock_q_value": "q-value relative to clock-like signatures",
    "cloud": "Mutations in clouds",
    "cloud_by_chance": "Expected in clouds by chance",
    "cloud_density": "Density of mutations in clouds",
    "cloud_share": "Fraction in clouds",
    "cosine": "Cosine similarity",
    "expected": "Expected by chance",
    "falling": "Patients with a decrease",
    "fate": "Outcome",
    "frobenius_error": "Reconstruction error (Frobenius)",
    "gap_from": "Minimum distance, bp",
    "held_out_gain": "Gain on held-out data",
    "inside": "Inside the regions",
    "kataegis": "Kataegis events",
    "log2_fold_change": "log2 fold change",
    "lower": "Lower limit",
    "mean_cloud_share": "Mean fraction in clouds",
    "mean_sky_share": "Mean fraction among isolated mutations",
    "min_silhouette": "Minimum silhouette",
    "needed_gain": "Required gain",
    "omikli": "Omikli events",
    "p_value": "p-value",
    "q_value": "q-value",
    "rank": "Number of signatures",
    "rising": "Patients with an increase",
    "sky": "Isolated mutations",
    "sky_density": "Density of isolated mutations",
    "standing": "Strength of evidence",
    "upper": "Upper limit",
}
_BOUND_BY_WHOLE = {"1": ">0.999", "-1": "<-0.999", "100": ">99.9"}
_RELATIVE_TOLERANCE = 1e-12  # of floating-point arithmetic
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z0-9]+)*")


class _TooltipLayer(NamedTuple):
    """The arguments of one call of `add_tooltips`."""

    axes_index: int  # not the axes, whose reference to the figure would keep the weak key alive
    table: pd.DataFrame
    x: Any
    y: Any
    samples: Any


_LAYERS_BY_FIGURE: WeakKeyDictionary[Figure, list[_TooltipLayer]] = WeakKeyDictionary()


def add_tooltips(
    axes: Any, table: pd.DataFrame, x: Any = None, y: Any = None, samples: Any = ()
) -> None:
    """Register each row of `table` as the tooltip of one mark on `axes`.

    `x` and `y` are in data coordinates: an array of positions, a tuple of arrays `(starts, ends)`,
    or None for the whole axis. A click on mark `i` opens the page of `samples[i]`.
    """
    figure = axes.figure
    if axes not in figure.axes:  # the caller's inset, which is not in the report
        return
    layer = _TooltipLayer(figure.axes.index(axes), table, x, y, samples)
    _LAYERS_BY_FIGURE.setdefault(figure, []).append(layer)


def make_spans(centres: Any, half_width: float = 0.5) -> tuple[Any, Any]:
    """Return `(starts, ends)` of the intervals `centres` ± `half_width`, for `add_tooltips`."""
    return np.subtract(centres, half_width), np.add(centres, half_width)


def build_tooltip_data(figure: Figure) -> list[dict[str, Any]]:
    """Return a JSON object for each tooltip layer of `figure`, whose layout must be final.

    A box is (left, bottom, right, top), from 0 to `_COORDINATE_SCALE` within the figure.
    """
    layers = []
    for layer in _LAYERS_BY_FIGURE.get(figure, ()):
        axes = figure.axes[layer.axes_index]
        x_bounds = _get_bounds(layer.x, axes.get_xlim(), len(layer.table))
        y_bounds = _get_bounds(layer.y, axes.get_ylim(), len(layer.table))
        data_to_figure = axes.transData + figure.transFigure.inverted()
        corners = data_to_figure.transform(np.c_[x_bounds.ravel(), y_bounds.ravel()])
        corners = np.sort(corners.reshape(-1, 2, 2), axis=1)  # an axis may be inverted
        # Non-finite coordinates go outside the figure, where the pointer cannot reach them.
        boxes = np.nan_to_num(corners, nan=-1).clip(-1, 2).reshape(-1, 4)
        layers.append(
            {
                "boxes": (boxes * _COORDINATE_SCALE).astype(int).tolist(),
                "columns": [format_column_label(column) for column in layer.table.columns],
                "rows": format_cells(layer.table),
                "samples": [str(sample) for sample in layer.samples],
            }
        )
    return layers


def _get_bounds(coordinates: Any, axis_limits: tuple[float, float], mark_count: int) -> np.ndarray:
    """Return the start and end of each mark along one axis, with shape (mark_count, 2)."""
    if coordinates is None:
        bounds = axis_limits
    elif isinstance(coordinates, tuple):
        bounds = coordinates
    else:
        bounds = (coordinates, coordinates)
    return np.column_stack(
        [np.broadcast_to(np.asarray(bound, float), mark_count) for bound in bounds]
    )


def format_column_label(column: object) -> str:
    """Return the display label of `column`. A name that is not in snake case is unchanged."""
    name = str(column)
    default_label = name.replace("_", " ").capitalize() if _IDENTIFIER.fullmatch(name) else name
    return _COLUMN_LABELS.get(name, default_label)


def format_cells(table: pd.DataFrame) -> list[list[str]]:
    """Return the rows of `table` as display strings: rounded numbers, yes/no, empty if missing."""
    is_present = table.notna().to_numpy(bool)
    cells = np.full(table.shape, "", dtype=object)
    cells[is_present] = list(map(_format_cell, table.astype(object).to_numpy()[is_present]))
    return cells.tolist()


def _format_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return _format_number(value)
    return str(value)


def _format_number(value: float) -> str:
    """Round to three significant digits, but never up to 1 or 100, which read as the whole."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    text = f"{value:.3g}"
    if text in _BOUND_BY_WHOLE and abs(value) < abs(float(text)) * (1 - _RELATIVE_TOLERANCE):
        return _BOUND_BY_WHOLE[text]
    return text
