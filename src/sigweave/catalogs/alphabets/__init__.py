"""Registry of alphabets (mutation classifications such as SBS96), and channel label lookup.

The Snakefile imports this package, so its modules must import pandas lazily.
"""

import re
from collections.abc import Iterable
from functools import cache
from pkgutil import resolve_name

from sigweave.catalogs.alphabets.base import Alphabet

# One "module:attribute" entry per alphabet, relative to this package.
_ALPHABET_PATHS = (
    "sbs:SBS6",
    "sbs:SBS96",
    "stranded:SBS192",
    "stranded:SBS288",
    "stranded:SBS384",
    "sbs:SBS1536",
    "dbs78:DBS78",
    "id83:ID83",
    "id89:ID89",
    "mixed100:MIXED100",
    "cn48:CN48",
    "sv32:SV32",
)
ALPHABETS: dict[str, Alphabet] = {
    alphabet.name: alphabet
    for alphabet in (resolve_name(f"{__name__}.{path}") for path in _ALPHABET_PATHS)
}
CUSTOM_ALPHABET_NAME = "custom"


def detect_alphabet(labels: Iterable[str]) -> Alphabet:
    """Return the registered alphabet with exactly these `labels`, or else a custom alphabet."""
    labels = tuple(labels)
    label_set = set(labels)
    for alphabet in ALPHABETS.values():
        if set(alphabet.labels) == label_set:
            return alphabet
    return Alphabet(name=CUSTOM_ALPHABET_NAME, labels=labels, mutation_class=CUSTOM_ALPHABET_NAME)


def find_nearest_alphabet(labels: Iterable[str]) -> Alphabet:
    """Return the registered alphabet with the smallest symmetric difference from `labels`."""
    label_set = set(labels)
    return min(ALPHABETS.values(), key=lambda alphabet: len(label_set ^ set(alphabet.labels)))


def normalise_channel_label(*cells: str) -> str | None:
    """Return the SigProfiler label of the channel written in `cells`, or None if unrecognised.

    Some tools split a label over several cells. Letter case and punctuation are ignored.
    """
    return _build_alias_index().get(_tokenise_label(" ".join(cells)))


def _tokenise_label(label: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[A-Z0-9]+", label.upper()))


@cache
def _build_alias_index() -> dict[tuple[str, ...], str]:
    """Map the tokens of every label and alias to the SigProfiler label."""
    return {
        _tokenise_label(alias): label
        for alphabet in ALPHABETS.values()
        for label in alphabet.labels
        for alias in (label, *alphabet.get_aliases(label))
    }
