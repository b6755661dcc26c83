"""Recognition of other species' genomes, to which the models of human cancer do not apply."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from sigweave.genome import human
lazy from sigweave.genome.sequence import Genome

# By build: the lengths of chromosome 1 and of the last autosome.
_CHROMOSOME_LENGTHS = {
    "mm9": (197195432, 61342430),
    "mm10": (195471971, 61431566),
    "mm39": (195154279, 61420004),
    "rn6": (282763074, 56205956),
    "rn7": (260522016, 54435887),
    "rn8": (270518180,),
}
RODENT_BUILDS = tuple(_CHROMOSOME_LENGTHS)
RODENT_BUILD_ALIASES = {"grcm38": "mm10", "grcm39": "mm39", "mratbn7.2": "rn7", "grcr8": "rn8"}
# Of birds; apes; flies; worms and yeasts; cats; and fish, dogs, cattle and horses.
_NON_HUMAN_CHROMOSOMES = ("Z", "2A", "2L", "II", "A1", "25")
_MIN_MAMMAL_BASES = 2e9


def has_rodent_build_name(names: Iterable[str]) -> bool:
    """Return whether any of `names` (builds, COSMIC versions or paths) names a rodent's build."""
    builds = "|".join(map(re.escape, [*RODENT_BUILDS, *RODENT_BUILD_ALIASES]))
    pattern = re.compile(rf"(?i)(?<![a-z\d])({builds})(?![a-z\d])")
    return any(pattern.search(Path(name).name) for name in names)


def is_human_genome(genome: Genome) -> bool:
    """Return False if the chromosomes of `genome` identify another species.

    A genome without such evidence, such as an excerpt or a simulation, counts as human.
    """

    def has_length(lengths_by_build: Mapping[str, Iterable[int]]) -> bool:
        return not {*chain(*lengths_by_build.values())}.isdisjoint(genome.lengths.tolist())

    def has_chromosome(*names: str) -> bool:
        return bool((genome.get_contig_indices(names) >= 0).any())

    if has_length(human.CHROMOSOME_LENGTHS):  # also the combined reference of a xenograft
        return True
    is_whole_mammal = genome.lengths.sum() > _MIN_MAMMAL_BASES and has_chromosome("X")
    return not (
        has_length(_CHROMOSOME_LENGTHS)
        or has_chromosome(*_NON_HUMAN_CHROMOSOMES)
        or (is_whole_mammal and not has_chromosome("22"))
    )
