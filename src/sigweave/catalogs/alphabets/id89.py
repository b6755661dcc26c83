"""ID89: indels by repeat unit, repeat count and flanking bases (Koh et al. 2025).

In a label, `(a,b)` is an inclusive range and `(a,)` has no upper bound. The range after Ins or Del
is the indel length, U the repeat unit length, R the repeat count and M the microhomology length.
Repeats of ten or more copies, which the authors filter out, are counted in the top bins.
"""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle
from sigweave.catalogs.alphabets.id83 import FetchBases, classify_indels
from sigweave.genome.sequence import count_common_prefix, reverse_complement
lazy from sigweave.catalogs.counting import ChannelClassifier

_FLANK_MARGIN = 200  # bp of right flank that are fetched in addition to twice the indel length


class _RepeatStructure(NamedTuple):
    """An indel's sequence as whole copies of a repeat unit, followed by a spacer."""

    unit_length: int
    indel_copies: int  # copies of the unit at the start of the indel
    flank_copies: int  # copies of the unit at the start of the right flank
    spacer_length: int  # bases of the indel after its last whole copy


def classify_id89(mutations: pd.DataFrame, classifier: ChannelClassifier) -> np.ndarray:
    """Return each row's ID89 channel index, or -1."""
    kinds = ("insertion", "deletion", "complex")
    return classify_indels(mutations, classifier, kinds, _compute_label, ID89.labels)


def _compute_label(fetch_bases: FetchBases, locus: int, ref: str, alt: str) -> str:
    """Return the label of a left-aligned indel. With an unknown flank, it may not be in ID89."""
    if ref and alt:
        return "Complex"
    sequence = ref or alt
    right_flank = fetch_bases(locus + len(ref), 2 * len(sequence) + _FLANK_MARGIN)
    if len(sequence) == 1:
        indel_type = "Del" if ref else "Ins"
        left_base = fetch_bases(locus - 1, 1)
        return _label_single_base_indel(indel_type, sequence, left_base, right_flank)
    repeat = _find_repeat_structure(sequence, right_flank)
    if ref:
        return _label_long_deletion(len(sequence), repeat)
    return _label_long_insertion(len(sequence), repeat)


def _label_single_base_indel(indel_type: str, base: str, left_base: str, right_flank: str) -> str:
    """Label a 1 bp indel by its homopolymer run and the run's flanks, on the pyrimidine strand."""
    after_run = right_flank.lstrip(base)
    run_length = len(right_flank) - len(after_run)
    if indel_type == "Del":
        run_length += 1  # the deleted base
    context = left_base + base + (after_run[:1] or "N")
    if base in "AG":
        context = reverse_complement(context)
    five_prime, pyrimidine, three_prime = list(context)

    if pyrimidine == "T":
        if run_length < 5:
            run_bin = "1,4" if indel_type == "Del" else "0,4"
        else:
            run_bin = "5,7" if run_length < 8 else "8,9"
        return f"{five_prime}[{indel_type}(T):R({run_bin})]{three_prime}"
    if indel_type == "Ins":
        if run_length == 0 and five_prime == "A" and three_prime in "AT":
            return f"A[Ins(C):R0]{three_prime}"
        if run_length < 4:
            return "Ins(C):R(0,3)"
        return "Ins(C):R(4,6)" if run_length < 7 else "Ins(C):R(7,9)"
    if run_length > 5:
        return "Del(C):R(6,9)"
    if three_prime == "G":
        return "[Del(C):R(1,5)]G"
    run_bin = str(run_length) if run_length < 4 else "(4,5)"
    return f"[Del(C):R{run_bin}]{three_prime}"


def _find_repeat_structure(sequence: str, right_flank: str) -> _RepeatStructure:
    """Choose the prefix of the inserted or deleted `sequence` that is its repeat unit.

    The criteria, in order: most bases of `right_flank` covered by copies, most bases of `sequence`
    covered by further copies, shortest spacer, shortest unit.
    """

    def count_copies(unit_length: int, bases: str) -> int:
        unit = sequence[:unit_length]
        copy_count = 0
        while bases.startswith(unit, copy_count * unit_length):
            copy_count += 1
        return copy_count

    def score_unit(unit_length: int) -> tuple[int, ...]:
        flank_coverage = count_copies(unit_length, right_flank) * unit_length
        indel_coverage = count_copies(unit_length, sequence) * unit_length
        return flank_coverage, indel_coverage - unit_length, indel_coverage, -unit_length

    candidate_lengths = range(1, count_common_prefix(sequence, right_flank) + 1)
    unit_length = max(candidate_lengths, key=score_unit, default=len(sequence))
    indel_copies = count_copies(unit_length, sequence)
    return _RepeatStructure(
        unit_length=unit_length,
        indel_copies=indel_copies,
        flank_copies=count_copies(unit_length, right_flank),
        spacer_length=len(sequence) - unit_length * indel_copies,
    )


def _label_long_insertion(length: int, repeat: _RepeatStructure) -> str:
    """Label an insertion of `length` >= 2 bp."""
    repeat_count = 0 if repeat.spacer_length else repeat.flank_copies
    if repeat_count < 2:
        length_bin = "2,4" if length < 5 else "5,"
        return f"Ins({length_bin}):R{repeat_count}"
    return "Ins(2,):R(2,4)" if repeat_count < 5 else "Ins(2,):R(5,9)"


def _label_long_deletion(length: int, repeat: _RepeatStructure) -> str:
    """Label a deletion of `length` >= 2 bp."""
    if repeat.flank_copies == 0:
        return "Del(2,4):R1" if length < 5 else "Del(5,):R1"
    if repeat.spacer_length:
        flank_coverage = repeat.flank_copies * repeat.unit_length
        homology_length = min(length - repeat.spacer_length, flank_coverage)
        if length < 6:
            return {1: "Del(2,5):M1", 2: "Del(3,5):M2"}.get(homology_length, "Del(4,5):M(3,4)")
        return f"Del(6,):M{homology_length}" if homology_length < 4 else "Del(6,):M(4,)"
    repeat_count = repeat.indel_copies + repeat.flank_copies
    if repeat.unit_length < 3:
        return "Del(2,8):U(1,2):R(2,4)" if repeat_count < 5 else "Del(2,):U(1,2):R(5,9)"
    return "Del(3,):U(3,):R2" if repeat_count == 2 else "Del(3,):U(3,):R(3,9)"


def _list_thymine_labels(indel_type: str) -> list[str]:
    first_run_bin = "0,4" if indel_type == "Ins" else "1,4"
    return [
        f"{five_prime}[{indel_type}(T):R({run_bin})]{three_prime}"
        for run_bin in (first_run_bin, "5,7", "8,9")
        for five_prime, three_prime in product("ACG", repeat=2)
    ]


# (plot heading, colour) -> labels, in the authors' order.
_LABELS_BY_GROUP = {
    ("+C", "#B0DD8B"): [
        "A[Ins(C):R0]A",
        "A[Ins(C):R0]T",
        "Ins(C):R(0,3)",
        "Ins(C):R(4,6)",
        "Ins(C):R(7,9)",
    ],
    ("Insertion of T", "#36A12E"): _list_thymine_labels("Ins"),
    ("+2 or more", "#4A98C9"): [
        "Ins(2,4):R0",
        "Ins(5,):R0",
        "Ins(2,4):R1",
        "Ins(5,):R1",
        "Ins(2,):R(2,4)",
        "Ins(2,):R(5,9)",
    ],
    ("Deletion of C", "#FDBE6F"): [
        *(f"[Del(C):R{run_bin}]{base}" for run_bin, base in product((1, 2, 3, "(4,5)"), "AT")),
        "[Del(C):R(1,5)]G",
        "Del(C):R(6,9)",
    ],
    ("Deletion of T", "#FF8002"): _list_thymine_labels("Del"),
    ("-2 or more", "#F14432"): [
        "Del(2,4):R1",
        "Del(5,):R1",
        "Del(2,8):U(1,2):R(2,4)",
        "Del(2,):U(1,2):R(5,9)",
        "Del(3,):U(3,):R2",
        "Del(3,):U(3,):R(3,9)",
    ],
    ("Microhom.", "#62409B"): [
        "Del(2,5):M1",
        "Del(3,5):M2",
        "Del(4,5):M(3,4)",
        "Del(6,):M1",
        "Del(6,):M2",
        "Del(6,):M3",
        "Del(6,):M(4,)",
    ],
    ("", "#8A8F98"): ["Complex"],
}
_BARS = [
    ChannelBar(
        label,
        group=group,
        band_colour=colour,
        colour=colour,
        tick_label=re.sub(r"(Ins|Del)(\([CT]\):)?", "", label),
    )
    for (group, colour), labels in _LABELS_BY_GROUP.items()
    for label in labels
]
ID89 = Alphabet(
    name="ID89",
    labels=tuple(bar.channel for bar in _BARS),
    mutation_class="indels",
    classify_rows=classify_id89,
    get_aliases=lambda label: [label.replace(",9)", ",)")],  # mSigSpectra has open top bins
    style=PlotStyle(_BARS),
)
