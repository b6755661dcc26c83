"""CN48: copy number segments by total copy number, zygosity and length (Steele et al. 2022)."""

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle

# Upper bounds are inclusive, and the last bin has none.
_LENGTH_BINS = ("0-100kb", "100kb-1Mb", "1Mb-10Mb", "10Mb-40Mb", ">40Mb")
_LENGTH_UPPER_BOUNDS = (100_000, 1_000_000, 10_000_000, 40_000_000)  # bp
_TOTAL_BINS = ("1", "2", "3-4", "5-8", "9+")
_TOTAL_UPPER_BOUNDS = (1, 2, 4, 8)  # copies
_HET_TOTAL_BINS = _TOTAL_BINS[1:]  # a single copy cannot be heterozygous
_TOTAL_COLOURS = {
    "0": "#2C4FA3",
    "1": "#6E6E6E",
    "2": "#2E9E5B",
    "3-4": "#7B4FB5",
    "5-8": "#E0A030",
    "9+": "#C2185B",
}

_HOMDEL_LABELS = [f"0:homdel:{length}" for length in (*_LENGTH_BINS[:2], ">1Mb")]
_LOH_LABELS = [f"{total}:LOH:{length}" for total in _TOTAL_BINS for length in _LENGTH_BINS]
_HET_LABELS = [f"{total}:het:{length}" for total in _HET_TOTAL_BINS for length in _LENGTH_BINS]
_LABELS = (*_HOMDEL_LABELS, *_LOH_LABELS, *_HET_LABELS)


def classify_segments(segments: pd.DataFrame) -> np.ndarray:
    """Return each segment's channel index, from the columns `start`, `end`, `total`, `has_loh`."""
    totals = segments["total"].to_numpy()
    length_bins = np.searchsorted(_LENGTH_UPPER_BOUNDS, segments["end"] - segments["start"])
    total_bins = np.searchsorted(_TOTAL_UPPER_BOUNDS, totals)
    # A block is the length bins of one total and zygosity. The LOH blocks come first.
    block_indices = total_bins + np.where(segments["has_loh"], 0, len(_HET_TOTAL_BINS))
    channels = len(_HOMDEL_LABELS) + block_indices * len(_LENGTH_BINS) + length_bins
    homdel_channels = length_bins.clip(max=len(_HOMDEL_LABELS) - 1)
    return np.where(totals == 0, homdel_channels, channels)


def _build_bar(label: str) -> ChannelBar:
    total, _, length = label.split(":")
    colour = _TOTAL_COLOURS[total]
    return ChannelBar(label, group=total, band_colour=colour, colour=colour, tick_label=length)


CN48 = Alphabet(
    name="CN48",
    labels=_LABELS,
    mutation_class="segments",
    classify_rows=classify_segments,
    input_kind="copy_number",
    cosmic_name="CN",
    style=PlotStyle(
        bars=[_build_bar(label) for label in _LABELS],
        sections={
            "Deleted": len(_HOMDEL_LABELS),
            "Loss of heterozygosity": len(_LOH_LABELS),
            "Heterozygous": len(_HET_LABELS),
        },
    ),
)
