"""SV32: rearrangement junctions by clustering, type and length (Nik-Zainal et al. 2016)."""

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle

JUNCTION_TYPES = ("deletion", "duplication", "inversion", "translocation")
MIN_JUNCTION_LENGTH = 1000  # bp; shorter intrachromosomal events are not counted

_LENGTH_BINS = ("1-10Kb", "10-100Kb", "100Kb-1Mb", "1Mb-10Mb", ">10Mb")
_LENGTH_UPPER_BOUNDS = (10_000, 100_000, 1_000_000, 10_000_000)  # bp, inclusive
_HEADINGS_AND_COLOURS = {
    "del": ("Deletion", "#D6453D"),
    "tds": ("Duplication", "#3D9A50"),
    "inv": ("Inversion", "#3573B9"),
    "trans": ("Tr.", "#7A5195"),
}
# One block of 16 channels for clustered junctions, then one for non-clustered junctions.
_BLOCK_LABELS = [
    *(f"{type_label}_{length}" for type_label in ("del", "tds", "inv") for length in _LENGTH_BINS),
    "trans",
]
_BLOCK_SIZE = len(_BLOCK_LABELS)
_LABELS = tuple(
    f"{prefix}_{label}" for prefix in ("clustered", "non-clustered") for label in _BLOCK_LABELS
)


def classify_junctions(junctions: pd.DataFrame) -> np.ndarray:
    """Return each junction's channel index, from the columns `pos1`, `pos2`, `type`, `clustered`.

    `type` is categorical, with the categories `JUNCTION_TYPES`.
    """
    length_bins = np.searchsorted(_LENGTH_UPPER_BOUNDS, junctions["pos2"] - junctions["pos1"])
    type_codes = junctions["type"].cat.codes.to_numpy(int)
    block_offsets = type_codes * len(_LENGTH_BINS) + length_bins
    block_offsets = block_offsets.clip(max=_BLOCK_SIZE - 1)  # translocations have no length bins
    return block_offsets + np.where(junctions["clustered"], 0, _BLOCK_SIZE)


def _build_bar(label: str) -> ChannelBar:
    _, block_label = label.split("_", maxsplit=1)
    type_label, _, length = block_label.partition("_")
    group, colour = _HEADINGS_AND_COLOURS[type_label]
    return ChannelBar(label, group=group, band_colour=colour, colour=colour, tick_label=length)


SV32 = Alphabet(
    name="SV32",
    labels=_LABELS,
    mutation_class="junctions",
    classify_rows=classify_junctions,
    input_kind="rearrangements",
    cosmic_name="SV",
    style=PlotStyle(
        bars=[_build_bar(label) for label in _LABELS],
        sections={"Clustered": _BLOCK_SIZE, "Not clustered": _BLOCK_SIZE},
    ),
)
