"""The genome and its annotation, in the forms that the stages share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from sigweave.genome.annotation import read_callable_regions, read_genes, read_replication_forks
from sigweave.genome.contexts import count_trinucleotides
from sigweave.genome.intervals import CallableRegions, Genes, StrandedIntervals
from sigweave.genome.sequence import Genome, pack_fasta
from sigweave.io.compression import FilePath


def pack_genome(fasta: FilePath) -> Callable[[Path], Genome]:
    """Return the writer of a directory that `Genome.open` can memory-map."""
    return partial(pack_fasta, fasta)


def select_regions(
    genome: Genome, keep: FilePath | None = None, exclude: FilePath | None = None
) -> CallableRegions:
    """Return the regions of the BED file `keep` (default: the genome) minus those of `exclude`."""
    intervals = read_callable_regions(genome, keep, exclude)
    trinucleotides = count_trinucleotides(genome, intervals)
    return CallableRegions(intervals, trinucleotides, is_capture=keep is not None)


def index_genes(path: FilePath, genome: Genome) -> Genes:
    """Return the genes of an annotation file, as intervals of `genome`."""
    return read_genes(path, genome)


def index_forks(path: FilePath, genome: Genome) -> StrandedIntervals:
    """Return the directions of replication forks, as intervals of `genome`."""
    return read_replication_forks(path, genome)
