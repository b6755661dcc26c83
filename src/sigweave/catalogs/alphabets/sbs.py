"""SBS6, SBS96 and SBS1536: single base substitutions with 0, 1 or 2 flanking bases per side.

Substitutions are read on the strand that has the pyrimidine, as in `A[C>T]G`. Bases are coded as
A=0, C=1, G=2, T=3, so the complement of a code is `3 - code`.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, ParentAlphabet, PlotStyle
from sigweave.genome.sequence import reverse_complement
from sigweave.genome.storage import BASES, UNKNOWN_BASE
lazy from sigweave.catalogs.counting import ChannelClassifier

SUBSTITUTION_COLOURS = {
    "C>A": "#03BDEF",
    "C>G": "#010101",
    "C>T": "#E42926",
    "T>A": "#CBCACA",
    "T>C": "#A2CF63",
    "T>G": "#ECC7C5",
}
_THYMINE_CODE = BASES.index("T")


def is_pyrimidine(mutations: pd.DataFrame) -> np.ndarray:
    """Return whether each row's `ref`, which is on the forward strand, is C or T."""
    return mutations["ref"].isin(["C", "T"]).to_numpy()


def encode_bases(alleles: pd.Series) -> np.ndarray:
    """Return the base code (0 to 3) of each categorical allele, or -1 unless it is one base."""
    codes = [BASES.find(allele) if len(allele) == 1 else -1 for allele in alleles.cat.categories]
    return np.array(codes, np.int8)[alleles.array.codes]


def classify_substitutions(
    mutations: pd.DataFrame, classifier: ChannelClassifier, flank_length: int = 1
) -> np.ndarray:
    """Return each row's channel index in the alphabet with `flank_length` bases per side.

    The column `base_{offset}` holds the code of the reference base at that offset from the
    mutation. The index is -1 for rows that are not substitutions or have an unknown flanking base.
    """
    kinds = ["single", "doublet", "longer_run"] if classifier.keep_doublets else ["single"]
    is_counted = mutations["kind"].isin(kinds).to_numpy()
    is_forward = is_pyrimidine(mutations)

    def get_pyrimidine_strand_codes(offset: int) -> np.ndarray:
        forward_codes = mutations[f"base_{offset}"].to_numpy()
        mirrored_codes = mutations[f"base_{-offset}"].to_numpy()
        return np.where(is_forward, forward_codes, 3 - mirrored_codes)

    ref_codes = get_pyrimidine_strand_codes(0)
    alt_codes = encode_bases(mutations["alt"])
    alt_codes = np.where(is_forward, alt_codes, 3 - alt_codes)
    # 0 to 2 for C>A, C>G, C>T and 3 to 5 for T>A, T>C, T>G: ALT is ranked without the REF base.
    substitution_indices = (ref_codes == _THYMINE_CODE) * np.int8(3) + alt_codes
    substitution_indices -= alt_codes > ref_codes

    # The channel index is a mixed-radix number with one digit per position, from 5' to 3'.
    channels = np.zeros(len(mutations), np.int16)
    for offset in range(-flank_length, flank_length + 1):
        if offset == 0:
            channels = channels * len(SUBSTITUTION_COLOURS) + substitution_indices
        else:
            channels = channels * len(BASES) + get_pyrimidine_strand_codes(offset)
            is_counted = is_counted & (mutations[f"base_{offset}"].to_numpy() != UNKNOWN_BASE)
    return np.where(is_counted, channels, np.int16(-1))


def get_sbs96_label(label: str) -> str | None:
    """Return the SBS96 label within `label` (`A[C>T]G` for `TA[C>T]GA`), or None."""
    match = re.search(r".\[.>.\].", label)
    return match[0] if match else None


def get_trinucleotide(label: str) -> str:
    """Return the reference trinucleotide of `label` (`ACG` for `A[C>T]G`)."""
    bracket_index = label.index("[")
    return label[bracket_index - 1] + label[bracket_index + 1] + label[bracket_index + 5]


def iter_pcawg_aliases(label: str) -> Iterator[str]:
    """Yield `label` as PCAWG writes it (`C>T ACG` for `A[C>T]G`), and as COSMIC v2 does."""
    if match := re.fullmatch(r"(?:(.):)?(\w+)\[(.)>(.)\](\w+)", label):
        strand, five_prime, ref, alt, three_prime = match.groups("")
        pcawg_label = f"{strand} {ref}>{alt} {five_prime}{ref}{three_prime}"
        yield pcawg_label
        yield f"{pcawg_label} {label}"  # COSMIC v2 has both forms, in adjacent columns


def _iter_aliases(label: str) -> Iterator[str]:
    """Yield other tools' labels. An unstranded channel may also be named on the purine strand."""
    bracketed_label = label if "[" in label else f"[{label}]"
    five_prime, ref, alt, three_prime = re.split(r"[\[>\]]", bracketed_label)
    purine_parts = map(reverse_complement, (three_prime, ref, alt, five_prime))
    purine_label = "{}[{}>{}]{}".format(*purine_parts)
    yield purine_label
    yield from iter_pcawg_aliases(label)
    yield from iter_pcawg_aliases(purine_label)
    if len(five_prime) == 1:
        yield f"{ref}{alt}{five_prime}{three_prime}"  # SigMA
        yield f"{ref}{alt} {five_prime}.{three_prime}"  # SomaticSignatures
        yield f"{five_prime}{ref}{three_prime}>{five_prime}{alt}{three_prime}"


def _build_bar(five_prime: str, substitution: str, three_prime: str) -> ChannelBar:
    if five_prime:
        label = f"{five_prime}[{substitution}]{three_prime}"
        tick_label = get_trinucleotide(label)
    else:
        label = tick_label = substitution
    colour = SUBSTITUTION_COLOURS[substitution]
    return ChannelBar(
        label, group=substitution, band_colour=colour, colour=colour, tick_label=tick_label
    )


def _build_alphabet(flank_length: int, **extra_fields: Any) -> Alphabet:
    """Build the alphabet with `flank_length` bases per side. `extra_fields` go to `Alphabet`."""
    flanks = ["".join(bases) for bases in product(BASES, repeat=flank_length)]
    bars = [_build_bar(*parts) for parts in product(flanks, SUBSTITUTION_COLOURS, flanks)]
    return Alphabet(
        name=f"SBS{len(bars)}",
        labels=tuple(bar.channel for bar in bars),
        mutation_class="substitutions",
        classify_rows=partial(classify_substitutions, flank_length=flank_length),
        get_context=get_trinucleotide if flank_length else None,
        get_aliases=_iter_aliases,
        style=PlotStyle(sorted(bars, key=lambda bar: (bar.group, bar.tick_label))),
        **extra_fields,
    )


SBS6 = _build_alphabet(flank_length=0)
SBS96 = _build_alphabet(flank_length=1, cosmic_name="SBS")
SBS1536 = _build_alphabet(
    flank_length=2,
    parent=ParentAlphabet("SBS96", get_sbs96_label, is_proxy=True),
    contrast="outer_context",
)
