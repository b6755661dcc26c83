"""The valid chromosomes for segments and junctions, with or without a reference FASTA."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.genome import human
from sigweave.genome.sequence import Genome, match_contig_names, normalise_contig_name


@dataclass(frozen=True, eq=False)
class Chromosomes:
    """The chromosomes of a genome. Lengths are in bp."""

    names: tuple[str, ...]
    lengths: np.ndarray  # infinite for a human genome, so that positions are not checked
    genome_length: float
    builds: tuple[str, ...]  # candidate human builds; empty for other genomes

    @classmethod
    def from_genome(cls, genome: Genome | None = None, build: str = "auto") -> Chromosomes:
        """Return the contigs of a non-human `genome`, or else the human 1 to 22, X and Y.

        `build` is the config's `reference.build`. If it is "auto", it is detected from `genome`;
        without a `genome`, every human build is a candidate.
        """
        if genome:
            contig_names = map(normalise_contig_name, genome.names)
            contig_lengths = dict(zip(contig_names, genome.lengths, strict=True))
            detected_build = human.detect_build(contig_lengths)
            if not detected_build and build not in human.CHROMOSOME_LENGTHS:
                return cls(
                    names=genome.names,
                    lengths=genome.lengths,
                    genome_length=float(genome.lengths.sum()),
                    builds=(),
                )
            if detected_build and build == "auto":
                build = detected_build
        return cls(
            names=human.CHROMOSOMES,
            lengths=np.full(len(human.CHROMOSOMES), np.inf),
            genome_length=human.GENOME_LENGTH,
            builds=tuple(name for name in human.CHROMOSOME_LENGTHS if build in (name, "auto")),
        )

    def get_indices(self, names: Iterable[str]) -> np.ndarray:
        """Return the index in `self.names` of each of `names`, or -1. `1.0` is read as `1`."""
        codes, unique_names = pd.factorize(names)
        stripped_names = (name.removesuffix(".0") for name in unique_names)
        return match_contig_names(self.names, stripped_names)[codes]
