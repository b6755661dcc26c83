"""The `Alphabet` dataclass: the interface between a mutation classification and other packages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

lazy import numpy as np


@dataclass(frozen=True)
class ChannelBar:
    """The bar of one channel in a spectrum plot."""

    channel: str
    group: str  # heading of the band above consecutive bars, such as "C>A"
    band_colour: str
    colour: str
    tick_label: str


@dataclass(frozen=True)
class PlotStyle:
    """The conventional layout of an alphabet's spectrum plot."""

    bars: Sequence[ChannelBar] = ()  # left to right; if empty, unstyled bars are drawn
    legend: Mapping[str, str] = field(default_factory=dict)  # legend text -> colour
    sections: Mapping[str, int] = field(default_factory=dict)  # title below the axis -> bar count


@dataclass(frozen=True)
class ParentAlphabet:
    """A coarser alphabet whose reference signatures are used to name those of a finer one.

    Attributes:
        name: The name of the coarser alphabet.
        get_label: Maps a label of the finer alphabet to the parent's label, or to None.
        is_proxy: Whether the parent replaces the finer alphabet in extraction searches and small
            plots, because the finer one has too many channels.
    """

    name: str
    get_label: Callable[[str], str | None]
    is_proxy: bool = False


@dataclass(frozen=True)
class Alphabet:
    """A classification of mutations, copy number segments or junctions into channels.

    Attributes:
        name: The name used in configs and file names, such as "SBS96".
        labels: The channel labels, in the row order of a catalog.
        mutation_class: Alphabets with the same value count the same mutations.
        classify_rows: Returns, for each row of a table, its index in `labels`, or -1 if the row is
            not counted. For the input kind "mutations", it also takes a `ChannelClassifier`.
        input_kind: The config key of the input that is classified.
        needs_genes: Whether `classify_rows` requires a gene annotation.
        parent: The coarser alphabet that this one refines, if any.
        get_context: Maps a label to the reference bases at which that channel can occur.
        cosmic_name: The alphabet's name in COSMIC file names, such as "SBS".
        contrast: The statistical test that compares channels with the same parent channel.
        get_aliases: Maps a label to the labels that other tools use for that channel.
        style: The layout of the spectrum plot.
    """

    name: str
    labels: tuple[str, ...]
    mutation_class: str
    classify_rows: Callable[..., np.ndarray] | None = None
    input_kind: str = "mutations"
    needs_genes: bool = False
    parent: ParentAlphabet | None = None
    get_context: Callable[[str], str] | None = None
    cosmic_name: str | None = None
    contrast: Literal["strand_bias", "outer_context"] | None = None
    get_aliases: Callable[[str], Iterable[str]] = lambda label: ()
    style: PlotStyle = field(default_factory=PlotStyle)
