"""DBS78: doublet base substitutions, that is, substitutions at exactly two adjacent bases."""

from itertools import product

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets.base import Alphabet, ChannelBar, PlotStyle
from sigweave.catalogs.alphabets.sbs import encode_bases
from sigweave.genome.sequence import reverse_complement
from sigweave.genome.storage import BASES
lazy from sigweave.catalogs.counting import ChannelClassifier

# The ten reference dinucleotides. The other six are counted as their reverse complements.
_REF_COLOURS = {
    "AC": "#03BDEF",
    "AT": "#0366CC",
    "CC": "#A2CF63",
    "CG": "#016601",
    "CT": "#FF9999",
    "GC": "#E42926",
    "TA": "#FFB266",
    "TC": "#FF8001",
    "TG": "#CC99FF",
    "TT": "#4C0199",
}
# A palindromic REF is its own reverse complement, so only convention selects the strand of ALT.
_PALINDROME_ALTS = {
    "AT": ["CA", "CC", "CG", "GA", "GC", "TA"],
    "CG": ["AT", "GC", "GT", "TA", "TC", "TT"],
    "GC": ["AA", "AG", "AT", "CA", "CG", "TA"],
    "TA": ["AT", "CG", "CT", "GC", "GG", "GT"],
}


def classify_doublets(mutations: pd.DataFrame, classifier: ChannelClassifier) -> np.ndarray:
    """Return each row's channel index, or -1.

    A doublet occupies two consecutive rows of `mutations`. Only the first gets the channel.
    """
    channel_lookup = np.full((4, 4, 4, 4), -1, np.int16)  # by two REF and two ALT base codes
    for channel, label in enumerate(DBS78.labels):
        ref, alt = label.split(">")
        for bases in (ref + alt, reverse_complement(ref) + reverse_complement(alt)):
            channel_lookup[tuple(map(BASES.index, bases))] = channel

    first_rows, second_rows = np.flatnonzero(mutations["kind"] == "doublet").reshape(-1, 2).T
    ref_codes = encode_bases(mutations["ref"])
    alt_codes = encode_bases(mutations["alt"])
    channels = np.full(len(mutations), -1, np.int16)
    channels[first_rows] = channel_lookup[
        ref_codes[first_rows], ref_codes[second_rows], alt_codes[first_rows], alt_codes[second_rows]
    ]
    return channels


def _list_alts(ref: str) -> list[str]:
    """Return the ALT dinucleotides that have a channel with the REF dinucleotide `ref`."""
    if ref in _PALINDROME_ALTS:
        return _PALINDROME_ALTS[ref]
    return [
        first + second
        for first, second in product(BASES, repeat=2)
        if first != ref[0] and second != ref[1]
    ]


_BARS = [
    ChannelBar(f"{ref}>{alt}", group=f"{ref}>NN", band_colour=colour, colour=colour, tick_label=alt)
    for ref, colour in _REF_COLOURS.items()
    for alt in _list_alts(ref)
]
DBS78: Alphabet = Alphabet(
    name="DBS78",
    labels=tuple(bar.channel for bar in _BARS),
    mutation_class="doublets",
    classify_rows=classify_doublets,
    get_context=lambda label: label[:2],
    cosmic_name="DBS",
    style=PlotStyle(_BARS),
)
