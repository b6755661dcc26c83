"""MIXED100: SBS96 plus kataegis, doublets and two indel classes (Alexandrov et al. 2013)."""

from dataclasses import replace

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle
from sigweave.catalogs.alphabets.dbs78 import classify_doublets
from sigweave.catalogs.alphabets.id83 import ID83, classify_id83
from sigweave.catalogs.alphabets.sbs import SBS96, classify_substitutions
from sigweave.catalogs.kataegis import assign_kataegis_events
lazy from sigweave.catalogs.counting import ChannelClassifier

_EXTRA_LABELS = ("kataegis", "doublet", "indel_microhomology", "indel_repeat")
_KATAEGIS_CHANNEL, _DOUBLET_CHANNEL, _MICROHOMOLOGY_CHANNEL, _REPEAT_CHANNEL = range(96, 100)
_MAX_TICK_LABEL_LENGTH = 8  # characters


def classify_mixed100(mutations: pd.DataFrame, classifier: ChannelClassifier) -> np.ndarray:
    """Return each row's channel index, or -1. Kataegis and doublets are excluded from SBS96."""
    id83_channels = classify_id83(mutations, classifier)
    indel_lookup = np.array([_convert_id83_label(label) for label in ID83.labels])
    is_kataegis = assign_kataegis_events(mutations) >= 0
    is_doublet = classify_doublets(mutations, classifier) >= 0
    return np.select(
        [is_kataegis, is_doublet, id83_channels >= 0],
        [_KATAEGIS_CHANNEL, _DOUBLET_CHANNEL, indel_lookup[id83_channels]],
        default=classify_substitutions(mutations, replace(classifier, keep_doublets=False)),
    )


def _convert_id83_label(label: str) -> int:
    """Return the MIXED100 channel index, or -1 for an indel without repeat or microhomology."""
    if ":M:" in label:
        return _MICROHOMOLOGY_CHANNEL
    return -1 if label.endswith(":0") else _REPEAT_CHANNEL


_EXTRA_BARS = [
    ChannelBar(
        label,
        group="",
        band_colour="#8A8F98",
        colour="#882255",
        tick_label=label.removeprefix("indel_")[:_MAX_TICK_LABEL_LENGTH],
    )
    for label in _EXTRA_LABELS
]
MIXED100 = Alphabet(
    name="MIXED100",
    labels=(*SBS96.labels, *_EXTRA_LABELS),
    mutation_class="substitutions",
    classify_rows=classify_mixed100,
    style=PlotStyle([*SBS96.style.bars, *_EXTRA_BARS]),
)
