"""Saving a figure as SVG and PDF.

Most of matplotlib's drawing time goes to ticks and text layout, whatever the format. So a figure is
drawn once, to a renderer that records the calls, and these are replayed for each format.
"""

import warnings
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pdf import RendererPdf
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path as VertexPath
from matplotlib.transforms import IdentityTransform

from sigweave.io.result_tables import write_table
from sigweave.report.figure_layout import lay_out_figure
from sigweave.report.figures import POINTS_PER_INCH, RC_PARAMS, ReportFigure

# In a layer with more markers, those that coincide to within half of their size are drawn once.
_MAX_EXACT_MARKERS = 100
_FILE_RC_PARAMS: Any = RC_PARAMS | {
    "axes.unicode_minus": False,
    "pdf.use14corefonts": True,  # text stays editable, and no glyphs are loaded
    "svg.fonttype": "none",  # likewise
    "svg.hashsalt": "sigweave",
}
# Fonts with the character widths of PDF's standard Courier and Helvetica.
_SVG_RC_PARAMS: Any = {
    "font.monospace": ["Courier New", "Courier", "Liberation Mono"],
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans"],
}
_STANDARD_FONT_ENCODING = "cp1252"


class _RecordingRenderer(RendererBase):
    """Records each drawing call, in points from the bottom left."""

    def __init__(self, figure: Figure) -> None:
        super().__init__()
        self.size = tuple(figure.bbox.size)
        self.calls: list[tuple[str, Any, tuple[Any, ...], dict[str, Any]]] = []
        self.needs_embedded_font = False

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> Any:
        return self.size

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if s.encode(_STANDARD_FONT_ENCODING, "ignore").decode(_STANDARD_FONT_ENCODING) != s:
            self.needs_embedded_font = True
        if mpl.rcParams["pdf.use14corefonts"]:
            prop = _get_standard_font(prop)
        return _measure_text(s, prop)

    def draw_path(self, gc: Any, *args: Any, **kwargs: Any) -> None:
        self.calls.append(("draw_path", gc, args, kwargs))

    def draw_path_collection(self, gc: Any, *args: Any, **kwargs: Any) -> None:
        self.calls.append(("draw_path_collection", gc, args, kwargs))

    def draw_text(self, gc: Any, *args: Any, **kwargs: Any) -> None:
        self.calls.append(("draw_text", gc, args, kwargs))

    def draw_markers(
        self,
        gc: Any,
        marker_path: Any,
        marker_trans: Any,
        path: Any,
        trans: Any,
        rgbFace: Any = None,
    ) -> None:
        if len(path) > _MAX_EXACT_MARKERS:
            points = trans.transform(path.vertices)
            cell_size = np.maximum(np.ptp(marker_trans.transform(marker_path.vertices), 0) / 2, 1)
            _, indices = np.unique((points / cell_size).round(), axis=0, return_index=True)
            path, trans = VertexPath(points[indices]), IdentityTransform()
        self.calls.append(
            ("draw_markers", gc, (marker_path, marker_trans, path, trans, rgbFace), {})
        )


class _Recording(Artist):
    """An artist that replays the calls of a `_RecordingRenderer`."""

    def __init__(self, recorder: _RecordingRenderer) -> None:
        super().__init__()
        self.recorder = recorder

    def draw(self, renderer: RendererBase) -> None:
        for method_name, recorded_context, args, kwargs in self.recorder.calls:
            if method_name == "draw_text":
                x, y, text, font, angle = args
                if renderer.flipy():  # SVG
                    y = self.recorder.size[1] - y
                elif not self.recorder.needs_embedded_font:
                    font = _get_standard_font(font)
                args = (x, y, text, font, angle)
            context = renderer.new_gc()
            context.copy_properties(recorded_context)
            getattr(renderer, method_name)(context, *args, **kwargs)


def save_figure(figure: Figure, table: pd.DataFrame, stem: Path) -> bytes:
    """Write a plot's own `figure` to `<stem>.svg` and `<stem>.pdf`, and `table` to `<stem>.tsv`.

    Return the SVG. The files carry no date or creator, so they are reproducible.
    """
    assert isinstance(figure, ReportFigure)
    svg_path = stem.with_name(f"{stem.name}.svg")
    figure.set_dpi(POINTS_PER_INCH)
    with mpl.rc_context(_FILE_RC_PARAMS), warnings.catch_warnings():
        # Missing glyphs are harmless in SVG: the viewer draws the text with its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        recorder = _record_figure(figure)
        if recorder.needs_embedded_font:
            mpl.rcParams["pdf.use14corefonts"] = False
            recorder = _record_figure(figure)
        page = Figure(tuple(figure.get_size_inches()), POINTS_PER_INCH, frameon=False)
        page.add_artist(_Recording(recorder))
        pdf_metadata = {"CreationDate": None, "Creator": None, "Producer": None}
        page.savefig(svg_path.with_suffix(".pdf"), metadata=pdf_metadata)
        if not recorder.needs_embedded_font:
            mpl.rcParams.update(_SVG_RC_PARAMS)
        page.savefig(svg_path, metadata={"Date": None, "Creator": None})
    write_table(table, svg_path.with_suffix(".tsv"))
    return svg_path.read_bytes()


def _record_figure(figure: ReportFigure) -> _RecordingRenderer:
    recorder = _RecordingRenderer(figure)
    lay_out_figure(figure, recorder)
    figure.draw(recorder)
    return recorder


@cache
def _get_standard_font(font: FontProperties) -> FontProperties:
    """Return the standard PDF font for `font`. Their regular weight is called medium."""
    family = "Courier" if "monospace" in font.get_family() else "Helvetica"
    weight = "bold" if font.get_weight() == "bold" else "medium"
    return FontProperties(
        family=family, style=font.get_style(), weight=weight, size=font.get_size()
    )


@lru_cache(maxsize=4096)
def _measure_text(text: str, font: FontProperties) -> Any:
    """Return the width, height and descent of `text` in a PDF, in points."""
    return RendererPdf(None, POINTS_PER_INCH, 0, 0).get_text_width_height_descent(text, font, False)
