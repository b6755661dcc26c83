"""SBS192, SBS288 and SBS384: SBS96 split by the transcriptional strand of the pyrimidine."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
lazy import pandas as pd

from sigweave.catalogs.alphabets import sbs
from sigweave.catalogs.alphabets.base import Alphabet, ParentAlphabet, PlotStyle
lazy from sigweave.catalogs.counting import ChannelClassifier

# By label prefix, as in `T:A[C>T]G`. A strand code is an index into these keys.
_STRAND_NAMES = {"T": "Transcribed", "U": "Untranscribed", "B": "Both strands", "N": "Intergenic"}
_STRAND_COLOURS = {"T": "#0072B2", "U": "#E69F00", "B": "#009E73", "N": "#BBBBBB"}
_TRANSCRIBED, _UNTRANSCRIBED, _BOTH_STRANDS, _INTERGENIC = range(len(_STRAND_NAMES))


def classify_stranded(
    mutations: pd.DataFrame, classifier: ChannelClassifier, strand_prefixes: str
) -> np.ndarray:
    """Return each row's channel index, or -1.

    The alphabet has one block of 96 channels for each letter of `strand_prefixes`.
    """
    assert classifier.genes is not None
    sbs96_channels = sbs.classify_substitutions(mutations, classifier)
    loci = mutations["locus"].to_numpy()
    in_forward_gene = classifier.genes.forward.contains(loci)
    in_reverse_gene = classifier.genes.reverse.contains(loci)
    is_on_template = in_forward_gene != sbs.is_pyrimidine(mutations)
    strand_codes = np.select(
        [in_forward_gene & in_reverse_gene, ~in_forward_gene & ~in_reverse_gene, is_on_template],
        [_BOTH_STRANDS, _INTERGENIC, _TRANSCRIBED],
        default=_UNTRANSCRIBED,
    )
    if strand_prefixes == "TUN":
        # SBS288 has no B: within a sample and channel, those rows alternate between T and U.
        ambiguous_rows = np.flatnonzero((strand_codes == _BOTH_STRANDS) & (sbs96_channels >= 0))
        samples = mutations["sample"].iloc[ambiguous_rows]
        groups = samples.groupby([samples.array.codes, sbs96_channels[ambiguous_rows]])
        strand_codes[ambiguous_rows] = groups.cumcount() % 2

    block_lookup = np.array([strand_prefixes.find(prefix) for prefix in _STRAND_NAMES], np.int16)
    block_indices = block_lookup[strand_codes]
    is_counted = (sbs96_channels >= 0) & (block_indices >= 0)
    channels = block_indices * len(sbs.SBS96.labels) + sbs96_channels
    return np.where(is_counted, channels, np.int16(-1))


def _iter_aliases(label: str) -> Iterator[str]:
    yield from sbs.iter_pcawg_aliases(label)
    prefix, sbs96_label = label.split(":")
    if prefix in "TU":
        yield f"{sbs96_label}-{_STRAND_NAMES[prefix]}"  # MutationalPatterns


def _build_alphabet(strand_prefixes: str) -> Alphabet:
    """Build the alphabet with one block of SBS96 channels per letter of `strand_prefixes`."""
    labels = [f"{prefix}:{label}" for prefix, label in product(strand_prefixes, sbs.SBS96.labels)]
    bars = [
        replace(bar, channel=f"{prefix}:{bar.channel}", colour=_STRAND_COLOURS[prefix])
        for bar, prefix in product(sbs.SBS96.style.bars, strand_prefixes)
    ]
    legend = {_STRAND_NAMES[prefix]: _STRAND_COLOURS[prefix] for prefix in strand_prefixes}
    return Alphabet(
        name=f"SBS{len(labels)}",
        labels=tuple(labels),
        mutation_class="substitutions",
        classify_rows=partial(classify_stranded, strand_prefixes=strand_prefixes),
        needs_genes=True,
        parent=ParentAlphabet("SBS96", sbs.get_sbs96_label),
        get_context=sbs.get_trinucleotide,
        contrast="strand_bias",
        get_aliases=_iter_aliases,
        style=PlotStyle(bars, legend=legend),
    )


SBS192 = _build_alphabet("TU")
SBS288 = _build_alphabet("TUN")
SBS384 = _build_alphabet("TUBN")
