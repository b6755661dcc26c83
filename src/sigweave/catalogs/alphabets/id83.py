"""ID83: insertions and deletions by length, repeat count and microhomology.

A label is `length:type:subtype:count`, such as `2:Del:R:3`. The subtype is the pyrimidine of a
1 bp indel (C or T), R for a repeat, or M for microhomology. The count is the number of further
copies in the reference or, for M, the microhomology length. A 5 means five or more.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle
from sigweave.genome.sequence import count_common_prefix
lazy from sigweave.catalogs.counting import ChannelClassifier

FetchBases = Callable[[int, int], str]  # (first locus, base count) -> reference sequence

_TOP_BIN = 5  # lengths, copy counts and microhomology lengths are capped at this value
_COLOURS = {
    "1:Del": {"C": "#FDBE6F", "T": "#FF8002"},
    "1:Ins": {"C": "#B0DD8B", "T": "#36A12E"},
    "2:Del": {"R": "#FDCAB5", "M": "#E2E2EF"},
    "3:Del": {"R": "#FC8A6A", "M": "#B6B6D8"},
    "4:Del": {"R": "#F14432", "M": "#8683BD"},
    "5:Del": {"R": "#BC191A", "M": "#62409B"},
    "2:Ins": {"R": "#D0E1F2"},
    "3:Ins": {"R": "#94C4DF"},
    "4:Ins": {"R": "#4A98C9"},
    "5:Ins": {"R": "#1764AB"},
}
_SECTION_WIDTHS = {
    "1 bp deletion": 12,
    "1 bp insertion": 12,
    "Deletion at repeats": 24,
    "Insertion at repeats": 24,
    "Microhom.": 11,
}


def classify_id83(mutations: pd.DataFrame, classifier: ChannelClassifier) -> np.ndarray:
    """Return each row's ID83 channel index, or -1."""
    kinds = ("insertion", "deletion")
    return classify_indels(mutations, classifier, kinds, _compute_label, ID83.labels)


def classify_indels(
    mutations: pd.DataFrame,
    classifier: ChannelClassifier,
    kinds: Sequence[str],
    compute_label: Callable[[FetchBases, int, str, str], str],
    labels: Sequence[str],
) -> np.ndarray:
    """Return the index in `labels` of `compute_label(fetch_bases, locus, ref, alt)` for each row.

    The index is -1 if the row's `kind` is not in `kinds`, or its label is not in `labels`.
    """
    channel_by_label = {label: channel for channel, label in enumerate(labels)}
    is_selected = mutations["kind"].isin(kinds).to_numpy()
    columns = [mutations.loc[is_selected, name].tolist() for name in ("locus", "ref", "alt")]
    channels = np.full(len(mutations), -1, np.int16)
    assert classifier.genome is not None
    with classifier.genome.open_reader() as fetch_bases:
        channels[is_selected] = [
            channel_by_label.get(compute_label(fetch_bases, locus, ref, alt), -1)
            for locus, ref, alt in zip(*columns, strict=True)
        ]
    return channels


def _compute_label(fetch_bases: FetchBases, locus: int, ref: str, alt: str) -> str:
    """Return the label of a left-aligned indel, of which either `ref` or `alt` is empty."""
    indel_type = "Del" if ref else "Ins"
    sequence = ref or alt
    length = len(sequence)
    # After left alignment, all further copies and all microhomology are in the right flank.
    right_flank = fetch_bases(locus + len(ref), length * _TOP_BIN)
    match_length = count_common_prefix(sequence * _TOP_BIN, right_flank)
    copy_count = match_length // length
    if length == 1:
        pyrimidine = "C" if sequence in "CG" else "T"
        return f"1:{indel_type}:{pyrimidine}:{copy_count}"
    length_bin = min(length, _TOP_BIN)
    if indel_type == "Del" and match_length > 0 and copy_count == 0:
        return f"{length_bin}:Del:M:{min(match_length, _TOP_BIN)}"
    return f"{length_bin}:{indel_type}:R:{copy_count}"


def _iter_labels() -> Iterator[str]:
    """Yield the labels in SigProfiler's order."""
    indel_types = ("Del", "Ins")
    copy_counts = range(_TOP_BIN + 1)
    for indel_type, base, copy_count in product(indel_types, "CT", copy_counts):
        yield f"1:{indel_type}:{base}:{copy_count}"
    for indel_type, length, copy_count in product(indel_types, range(2, _TOP_BIN + 1), copy_counts):
        yield f"{length}:{indel_type}:R:{copy_count}"
    for length, max_homology_length in ((2, 1), (3, 2), (4, 3), (5, 5)):
        for homology_length in range(1, max_homology_length + 1):
            yield f"{length}:Del:M:{homology_length}"


def _format_length(length: str) -> str:
    return f"{length}+" if int(length) == _TOP_BIN else length


def _iter_aliases(label: str) -> Iterator[str]:
    """Yield the channel's label in PCAWG's files, then in MutationalPatterns."""
    length, indel_type, subtype, count = label.split(":")
    pcawg_subtype = {"R": "repeats", "M": "MH"}.get(subtype, subtype)
    yield f"{indel_type} {pcawg_subtype} {length} {count}"

    prefix = subtype if length == "1" else f"{_format_length(length)}bp"
    if subtype == "M":
        yield f"{prefix}_deletion_with_microhomology_{count}"
    elif indel_type == "Ins":
        yield f"{prefix}_insertion_{count}"
    else:
        yield f"{prefix}_deletion_{int(count) + 1}"  # includes the deleted copy


def _build_bar(label: str) -> ChannelBar:
    length, indel_type, subtype, count = label.split(":")
    tick_label = count
    if indel_type == "Del" and subtype != "M":
        tick_label = str(int(count) + 1)  # by convention, plots include the deleted copy
    if int(count) == _TOP_BIN:
        tick_label += "+"
    group = subtype if length == "1" else _format_length(length)
    colour = _COLOURS[f"{length}:{indel_type}"][subtype]
    return ChannelBar(label, group=group, band_colour=colour, colour=colour, tick_label=tick_label)


_LABELS = tuple(_iter_labels())
ID83 = Alphabet(
    name="ID83",
    labels=_LABELS,
    mutation_class="indels",
    classify_rows=classify_id83,
    cosmic_name="ID",
    get_aliases=_iter_aliases,
    style=PlotStyle([_build_bar(label) for label in _LABELS], sections=_SECTION_WIDTHS),
)
