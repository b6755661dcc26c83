"""Part of the catalog stage: each sample's assay and its size, which all later stages use.

An assay is what was sequenced: a genome, an exome or a panel.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sigweave.aetiology.samples import flag_samples, infer_assay_kinds
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.quality import append_flags, find_hypermutated_samples
from sigweave.errors import InputError
from sigweave.exposures.assays import (
    AUTO,
    CAPTURE_REGIONS,
    EXOME,
    GENOME,
    PANEL,
    AssayNames,
    ContextCounts,
    SampleAssays,
)
from sigweave.genome import human
from sigweave.genome.annotation import read_regions
from sigweave.genome.contexts import (
    TRINUCLEOTIDES,
    count_trinucleotides,
    estimate_genome_contexts,
    read_context_counts,
)
from sigweave.genome.intervals import CallableRegions, Intervals
from sigweave.genome.sequence import Genome
from sigweave.genome.species import is_human_genome
from sigweave.results.tables import Cohort
from sigweave.stages.counting import CatalogResult

_MAX_BASES_BY_KIND = {PANEL: 15e6, EXOME: 1e9, GENOME: np.inf}
_MIN_TABLE_BASES = 10_000  # a context table with a smaller sum holds fractions
# Fractions of a FASTA's bases that are not N. Below the first, the rest is not representative of
# the genome. Below the second, it is less than any chromosome, and only the calls' own contexts.
_MIN_REPRESENTATIVE_FRACTION = 2 / 3
_MIN_SEQUENCE_FRACTION = 0.005


def count_contexts(
    genome: Genome | None = None,
    regions: CallableRegions | None = None,
    assay_paths: Iterable[str] = (),
    has_variants: bool = False,
) -> ContextCounts:
    """Count the trinucleotides and bases of `genome`, the callable `regions` and each custom assay.

    Each of `assay_paths` is a table of trinucleotide counts, or a BED file, which needs `genome`.
    With `has_variants`, mutations were counted against `genome`, so none lies outside it.
    """
    genome_counts = estimate_genome_contexts(genome) if genome else None
    known_fraction = 0.0
    if genome and genome_counts is not None:
        known_fraction = genome_counts.sum() / genome.lengths.sum()
    # A matrix can hold mutations from outside a partial FASTA, which then gives no size.
    gives_sizes = genome is not None and (has_variants or not _is_partial_human_genome(genome))

    def count_bases(intervals: Intervals, counts: pd.Series | None) -> float:
        if not gives_sizes or counts is None:
            return np.nan
        has_sequence = known_fraction >= _MIN_SEQUENCE_FRACTION
        return float(counts.sum() if has_sequence else intervals.total_length)

    counts_by_assay = {}
    bases_by_assay = {}
    if genome:
        bases_by_assay[GENOME] = count_bases(Intervals.from_genome(genome), genome_counts)
    if regions:
        name = CAPTURE_REGIONS if regions.is_capture else GENOME
        counts_by_assay[name] = regions.trinucleotides
        bases_by_assay[name] = count_bases(regions.intervals, regions.trinucleotides["regions"])
    for path in assay_paths:
        counts = read_context_counts(path)
        if counts is not None:
            counts_by_assay[path] = counts.to_frame("regions")
            bases = float(counts.sum()) if counts.sum() >= _MIN_TABLE_BASES else np.nan
            if bases > bases_by_assay.get(CAPTURE_REGIONS, np.inf):
                bases = bases_by_assay[CAPTURE_REGIONS]
        elif genome:
            targets = read_regions(path, genome)
            counts_by_assay[path] = count_trinucleotides(genome, targets)
            bases = count_bases(targets, counts_by_assay[path]["regions"])
            if regions and bases > 0:
                overlaps = regions.intervals.count_overlap(targets.starts, targets.ends)
                bases *= float(overlaps.sum()) / targets.total_length
        else:
            raise InputError(
                "is not a table of trinucleotides and their counts. If it is a BED file, also give"
                " the FASTA of its genome.",
                path,
            )
        bases_by_assay[path] = bases
    return ContextCounts(
        genome=genome_counts if known_fraction > _MIN_REPRESENTATIVE_FRACTION else None,
        assays=counts_by_assay,
        bases={name: bases for name, bases in bases_by_assay.items() if bases > 0},
        is_human=genome is None or is_human_genome(genome),
    )


def assign_assays(
    cohort: Cohort,
    quality: pd.DataFrame,
    contexts: ContextCounts,
    alphabets: Sequence[str],
    assay: str,
    sample_assays: Mapping[str, str],
    is_human: bool,
) -> dict[str, Any]:
    """Return the `assays`, and the `quality` table with their columns and flags.

    `assay` applies to the samples that are not in `sample_assays`. `alphabets` are the catalogs'.
    """
    specified = AssayNames.from_settings(assay, sample_assays, contexts)
    assays = determine_assays(cohort, contexts, specified, is_human)

    flag_masks = {"non_human": pd.Series(True, quality.index)}
    if assays.is_human:
        flag_masks = flag_samples(cohort.spectra, assays)
    is_hypermutated = find_hypermutated_samples(quality["mutations"], assays.kinds)
    mutation_counts = quality["mutations"].where(_has_small_variants(quality, alphabets))
    quality = append_flags(quality, {"hypermutated": is_hypermutated, **flag_masks}).assign(
        assay=assays.kinds,
        assay_inferred=assays.is_inferred,
        megabases=assays.megabases,
        mutations_per_megabase=mutation_counts.astype(float) / assays.megabases,
    )
    return {"assays": assays, "quality": quality}


def add_assays(
    catalogs: CatalogResult,
    contexts: ContextCounts,
    assay: str,
    sample_assays: Mapping[str, str],
    is_human: bool,
) -> CatalogResult:
    """Return `catalogs` with the results of `assign_assays`."""
    tables = catalogs.cohort, catalogs.quality, contexts, list(catalogs.counts)
    return replace(catalogs, **assign_assays(*tables, assay, sample_assays, is_human))


def determine_assays(
    cohort: Cohort,
    contexts: ContextCounts,
    specified: AssayNames,
    is_human: bool = True,
    inferred_kinds: pd.Series | None = None,
) -> SampleAssays:
    """Determine the kind and size of each sample's assay. No other code does.

    A kind follows from the `specified` name, or else from the size of the targets. Failing both,
    it is taken from `inferred_kinds`, a result for the same samples, or is inferred now.
    """
    is_human = is_human and contexts.is_human
    samples = cohort.burden.index.rename("sample")
    names = pd.Series(map(specified.get_assay, samples), samples, dtype="str")
    kind_by_name = {name: _classify_size(bases) for name, bases in contexts.bases.items()}
    kinds = names.map(kind_by_name | {kind: kind for kind in _MAX_BASES_BY_KIND}).astype("str")
    is_inferred = kinds.isna()
    if not is_human:
        kinds = kinds.fillna(GENOME)
    elif inferred_kinds is not None:
        kinds = kinds.fillna(inferred_kinds)
    if kinds.isna().any():
        open_samples = samples[kinds.isna()]
        kinds = kinds.fillna(infer_assay_kinds(cohort.spectra, open_samples, contexts.genome))

    # `regions.keep` are also the targets of a named assay, unless they are of a larger kind.
    capture_bases = contexts.bases.get(CAPTURE_REGIONS, 0)
    captured_kinds = [kind for kind, limit in _MAX_BASES_BY_KIND.items() if capture_bases < limit]
    target_names = names.mask(names == AUTO, kinds)
    if CAPTURE_REGIONS in contexts.assays:
        target_names = target_names.mask(names.isin(captured_kinds), CAPTURE_REGIONS)
    default_bases = {GENOME: human.GENOME_LENGTH} if is_human else {}
    bases = target_names.map({**default_bases, **contexts.bases}).astype(float)
    if is_human:  # without a spectrum there is no evidence for an inferred genome
        has_spectrum = samples.isin([name for table in cohort.spectra.values() for name in table])
        bases = bases.where(has_spectrum | (names != AUTO))

    target_names = target_names[target_names.isin(contexts.assays.keys() - {GENOME})]
    contexts_by_name = {name: counts["regions"] for name, counts in contexts.assays.items()}
    target_contexts = pd.DataFrame(contexts_by_name, TRINUCLEOTIDES, dtype=float).T
    return SampleAssays(
        kinds=kinds,
        megabases=bases / 1e6,
        target_contexts=target_contexts.loc[target_names].set_axis(target_names.index),
        is_human=is_human,
        is_inferred=is_inferred,
        specified=specified,
        contexts=contexts,
    )


def _classify_size(bases: float) -> str:
    return next(kind for kind, limit in _MAX_BASES_BY_KIND.items() if bases < limit)


def _is_partial_human_genome(genome: Genome) -> bool:
    human_lengths = {length for lengths in human.CHROMOSOME_LENGTHS.values() for length in lengths}
    is_short = genome.lengths.sum() < 0.9 * human.GENOME_LENGTH
    return is_short and not human_lengths.isdisjoint(genome.lengths.tolist())


def _has_small_variants(quality: pd.DataFrame, alphabets: Sequence[str]) -> pd.Series:
    """Return whether each sample's `mutations` are small variants, not segments or junctions."""
    names = [
        name
        for name in alphabets
        if name not in ALPHABETS or ALPHABETS[name].input_kind == "mutations"
    ]
    if len(alphabets) == 1:  # a single matrix has no column of totals
        return pd.Series(bool(names), quality.index)
    return quality[names].notna().any(axis=1)
