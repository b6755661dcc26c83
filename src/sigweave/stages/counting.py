"""Catalogs and their quality tables, from batches of variant calls or from count matrices."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sigweave.aetiology.alphabets import REQUIRED_ALPHABETS, get_model_alphabet
from sigweave.catalogs import damage, quality
from sigweave.catalogs.alphabets import ALPHABETS, detect_alphabet
from sigweave.catalogs.counting import ChannelClassifier, count_channels
from sigweave.catalogs.kataegis import build_kataegis_table
from sigweave.catalogs.matrices import round_counts
from sigweave.errors import InputError, format_names
from sigweave.genome.build import validate_reference_match
from sigweave.genome.intervals import CallableRegions, Genes, Intervals
from sigweave.genome.sequence import Genome
from sigweave.io.sample_sheet import SampleSheet
from sigweave.io.sheet_matching import assign_patients
from sigweave.results.tables import Cohort, ResultFile, StageResult
from sigweave.variants.calls import VariantCalls, collect_patients
from sigweave.variants.input_files import VariantFiles
from sigweave.variants.normalise import CONTEXT_COLUMNS, EXCLUSION_REASONS, normalise_variants
lazy from sigweave.exposures.assays import SampleAssays


@dataclass(frozen=True, eq=False, repr=False)
class CatalogResult(StageResult):
    """Mutation catalogs and their quality control. `result["SBS96"]` is one alphabet's counts.

    An attribute is None if the inputs that it requires were not given.

    Attributes
    ----------
    counts : Mapping[str, DataFrame]
        The catalog of each alphabet, (channels, samples).
    cohort : Cohort
        Sample metadata for later stages.
    quality : DataFrame
        Per sample: burden, REF mismatch fraction, quality flags, assay and mutations per megabase.
    ledger, copy_number_ledger, rearrangements_ledger : DataFrame or None
        Per sample: the alleles, segments or junctions read, counted, and excluded for each reason.
    classes : DataFrame or None
        Per sample: the counted alleles by mutation class.
    kataegis : DataFrame or None
        One row per run of six or more substitutions with a mean gap of at most 1,000 bases.
    shared_mutations : DataFrame or None
        The pairs of samples that share many substitutions.
    trinucleotides : DataFrame or None
        The trinucleotide counts of the callable regions and of the genome.
    scars : DataFrame or None
        Per sample: the HRD scar counts `loh`, `tai` and `lst`, and their `sum`.
    junctions : DataFrame or None
        One row per counted rearrangement junction.
    mutations : DataFrame or None
        One row per counted mutation, with a column of channels for each alphabet.
    assays : SampleAssays or None
        Each sample's assay, which `refit` and `processes` use.
    duplicates : DataFrame or None
        The `file` and `line` of each further call of the row `mutation_index` of `mutations`.
    variant_files : VariantFiles or None
        The files that were read, for `annotate`.
    config_values : dict or None
        The arguments of `catalog` as a config, for `evolution`.
    sheet : SampleSheet or None
        The sample sheets that were read, for `evolution`.
    """

    counts: Mapping[str, pd.DataFrame]
    cohort: Cohort
    quality: pd.DataFrame
    ledger: pd.DataFrame | None = None
    classes: pd.DataFrame | None = None
    kataegis: pd.DataFrame | None = None
    shared_mutations: pd.DataFrame | None = None
    trinucleotides: pd.DataFrame | None = None
    copy_number_ledger: pd.DataFrame | None = None
    scars: pd.DataFrame | None = None
    rearrangements_ledger: pd.DataFrame | None = None
    junctions: pd.DataFrame | None = None
    mutations: pd.DataFrame | None = None
    assays: SampleAssays | None = None
    duplicates: pd.DataFrame | None = None
    variant_files: VariantFiles | None = None
    config_values: dict[str, Any] | None = None
    sheet: SampleSheet | None = None

    def __getitem__(self, alphabet: str) -> pd.DataFrame:
        return self.counts[alphabet]

    def iter_files(self) -> Iterator[ResultFile]:
        yield from super().iter_files()
        for alphabet, counts in self.counts.items():
            yield f"{alphabet}.tsv", counts


@dataclass(frozen=True, eq=False)
class BatchCounts:
    """The counts and quality statistics of one batch of samples."""

    counts: dict[str, pd.DataFrame]  # by alphabet: (channels, samples)
    requested_alphabets: list[str]  # the rest of `counts` is only for the process models
    ledger: pd.DataFrame  # alleles read, counted and excluded, by sample
    classes: pd.DataFrame  # counted alleles by sample and mutation class
    kataegis: pd.DataFrame
    minhash_sketch: pd.DataFrame  # for detecting samples that share mutations
    allele_fraction_counts: pd.DataFrame  # for detecting formalin and oxidation damage
    unsupported_counts: Counter[str]  # by sample: accepted calls without genotype or read support
    patients: dict[str, str]  # by sample, as named in the variant files


def count_calls(
    calls: list[VariantCalls],
    genome: Genome | None,
    alphabets: Sequence[str],
    doublets: str,
    regions: CallableRegions | None = None,
    genes: Genes | None = None,
    excluded_keys: Mapping[str, np.ndarray] | None = None,
) -> tuple[BatchCounts, pd.DataFrame, pd.DataFrame]:
    """Normalise and count the variants of one batch. `calls` is emptied to release its memory.

    `excluded_keys` maps each cohort filter to the variant keys that it excludes. Return the counts;
    the counted mutations, with a column of channels for each of `alphabets`; and their duplicates.
    """
    model_alphabets: tuple[str, ...] = REQUIRED_ALPHABETS
    if genome is None:
        model_alphabets = _select_alphabets_without_genome(calls, alphabets)
    patients = collect_patients(calls)
    unsupported_counts = _count_unsupported_calls(calls)
    consumed_calls = (calls.pop() for _ in range(len(calls)))
    intervals = regions.intervals if regions else None
    variants = normalise_variants(consumed_calls, genome, intervals, excluded_keys)

    mutations = variants.mutations
    classifier = ChannelClassifier(genome, genes, keep_doublets=doublets == "keep")
    counts = {}
    for alphabet in dict.fromkeys((*alphabets, *model_alphabets)):
        channels = classifier.assign_channels(mutations, alphabet)
        counts[alphabet] = count_channels(mutations["sample"].array, channels)
        if alphabet in alphabets:
            mutations[alphabet] = channels

    batch_counts = BatchCounts(
        counts=counts,
        requested_alphabets=list(alphabets),
        ledger=variants.ledger,
        classes=variants.classes,
        kataegis=build_kataegis_table(mutations).astype({"sample": "str", "chrom": "str"}),
        minhash_sketch=quality.build_minhash_sketch(mutations),
        allele_fraction_counts=damage.count_by_allele_fraction(mutations),
        unsupported_counts=unsupported_counts,
        patients=patients,
    )
    return batch_counts, mutations.drop(columns=CONTEXT_COLUMNS), variants.duplicates


def gather_batches(
    batches: Iterable[BatchCounts],
    genome: Genome | None,
    patients: Mapping[str, str],
    regions: CallableRegions | None = None,
) -> CatalogResult:
    """Combine the batches into the cohort's catalogs and quality tables.

    `patients` is from the sample sheet and overrides the patients named in the variant files.
    Raise `InputError` if the ledger shows that the variants are from another genome build.
    """
    batches = list(batches)
    ledger = _sum_by_sample(batch.ledger for batch in batches)
    standard_columns = ["read", "counted", *EXCLUSION_REASONS]
    ledger = ledger[[*standard_columns, *sorted(set(ledger) - set(standard_columns))]]
    _validate_genome_build(ledger.sum(), genome)

    all_counts = {
        alphabet: _sum_by_sample(batch.counts[alphabet].T for batch in batches).T
        for alphabet in batches[0].counts
        if all(alphabet in batch.counts for batch in batches)
    }
    counts = {alphabet: all_counts[alphabet] for alphabet in batches[0].requested_alphabets}
    file_patients = {
        sample: patient for batch in batches for sample, patient in batch.patients.items()
    }
    genome_intervals = Intervals.from_genome(genome) if genome else None
    cohort = Cohort(
        burden=ledger["counted"],
        patients=assign_patients(ledger.index, patients, file_patients),
        callable_intervals=regions.intervals if regions else genome_intervals,
        spectra={name: all_counts[name] for name in REQUIRED_ALPHABETS if name in all_counts},
    )
    kataegis = pd.concat(batch.kataegis for batch in batches)
    sketches = pd.concat(batch.minhash_sketch for batch in batches).drop_duplicates()
    return CatalogResult(
        counts=counts,
        cohort=cohort,
        quality=_gather_quality(batches, ledger, counts),
        ledger=ledger,
        classes=_sum_by_sample(batch.classes for batch in batches),
        kataegis=kataegis.sort_values("sample", kind="stable", ignore_index=True),
        shared_mutations=quality.find_shared_mutations(sketches, cohort.patients),
        trinucleotides=regions.trinucleotides if regions else None,
    )


def gather_matrices(
    matrices: Sequence[pd.DataFrame],
    patients: Mapping[str, str],
    regions: CallableRegions | None = None,
) -> CatalogResult:
    """Combine count `matrices`, each (channels, samples) and of a different alphabet.

    Samples are joined by name. A sample that is absent from a matrix is missing there, not zero.
    """
    alphabets = [detect_alphabet(matrix.index) for matrix in matrices]
    counts = {
        alphabet.name: round_counts(matrix)
        for alphabet, matrix in zip(alphabets, matrices, strict=True)
    }
    totals = pd.DataFrame(_sum_channels(counts)).astype("Int64")

    # The burden counts each mutation class once. Segments and junctions count only if there is
    # no matrix of small variants; `groupby` drops the alphabets whose class is None.
    has_small_variants = any(alphabet.input_kind == "mutations" for alphabet in alphabets)
    burden_classes = [
        None
        if has_small_variants and alphabet.input_kind != "mutations"
        else alphabet.mutation_class
        for alphabet in alphabets
    ]
    burden = totals.T.groupby(np.array(burden_classes)).max().sum().astype(int)

    rounded_samples = [name for matrix in matrices for name in matrix.columns[(matrix % 1).any()]]
    is_rounded = burden.index.to_series().isin(rounded_samples)
    quality_table = quality.build_quality_table(burden, rounded=is_rounded)
    return CatalogResult(
        counts=counts,
        cohort=Cohort(
            burden,
            assign_patients(burden.index, patients, {}),
            spectra=select_model_spectra(counts),
        ),
        quality=quality_table.join(totals) if len(counts) > 1 else quality_table,
        trinucleotides=regions.trinucleotides if regions else None,
    )


def select_model_spectra(counts: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the catalogs in `counts` that the process models use, by alphabet.

    A finer alphabet, such as SBS1536, is summed to its parent if `counts` lacks the parent.
    """
    spectra = {}
    # Exact matches come last, so that they overwrite the summed catalogs.
    for alphabet in sorted(counts, key=lambda name: get_model_alphabet(name) == name):
        if model_alphabet := get_model_alphabet(alphabet):
            catalog = counts[alphabet]
            if parent := ALPHABETS[alphabet].parent:
                catalog = catalog.groupby(parent.get_label).sum()
            spectra[model_alphabet] = catalog.loc[list(ALPHABETS[model_alphabet].labels)]
    return spectra


def _select_alphabets_without_genome(
    calls: Iterable[VariantCalls], requested_alphabets: Sequence[str]
) -> tuple[str, ...]:
    """Return the process models' alphabets that the files' own contexts can give.

    Raise `InputError` if they cannot give one of `requested_alphabets`.
    """
    model_alphabets: tuple[str, ...] = ("SBS96", "DBS78")
    for file in calls:
        available_alphabets = ["SBS6", "SBS96"]
        if file.flank_length > 1:
            available_alphabets.append("SBS1536")
        if file.has_strands:
            available_alphabets.append("DBS78")
        else:
            model_alphabets = ("SBS96",)
        missing_alphabets = [
            name for name in requested_alphabets if name not in available_alphabets
        ]
        if missing_alphabets and file.flank_length:
            raise InputError(
                f"its contexts give {format_names(available_alphabets)}, but"
                f" {format_names(missing_alphabets)} needs the genome. Give `reference.fasta`"
                " (`fasta` in Python), or change `alphabets`.",
                file.path,
            )
    return model_alphabets


def _count_unsupported_calls(calls: Iterable[VariantCalls]) -> Counter[str]:
    """Return, by sample, the accepted calls in its files that genotypes or reads do not support."""
    counts = Counter[str]()
    for file_calls in calls:
        counts.update(dict.fromkeys(file_calls.samples, file_calls.unsupported_count))
    return counts


def _gather_quality(
    batches: Sequence[BatchCounts], ledger: pd.DataFrame, counts: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Return each sample's burden, flags, total in each alphabet, and excess of damaged calls."""
    burden = ledger["counted"]
    allele_fraction_counts = _sum_by_sample(batch.allele_fraction_counts for batch in batches)
    damage_excess = damage.estimate_damage_excess(allele_fraction_counts)
    damage_flags = {name: fraction > 0 for name, fraction in damage_excess.items()}
    unsupported = _sum_by_sample(
        pd.DataFrame({"calls": batch.unsupported_counts}) for batch in batches
    )
    # Above a third of the burden is above a quarter of the accepted calls.
    not_in_genotype = unsupported["calls"] > burden / 3
    table = quality.build_quality_table(
        burden, ledger, not_in_genotype=not_in_genotype, **damage_flags
    )
    return table.assign(**_sum_channels(counts), **damage_excess)


def _sum_by_sample(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables`, which are indexed by sample, and sum the rows of the same sample.

    `sigweave check` makes batches of files, so a sample can occur in several tables.
    """
    return pd.concat(tables).groupby(level=0).sum().astype(int)


def _sum_channels(counts: Mapping[str, pd.DataFrame]) -> dict[str, pd.Series]:
    return {alphabet: catalog.sum() for alphabet, catalog in counts.items()}


def _validate_genome_build(ledger_totals: pd.Series, genome: Genome | None) -> None:
    """Raise `InputError` if too many alleles mismatch `genome` or lie outside its contigs."""
    # The reasons are in order of application, so these alleles were compared with the FASTA.
    later_reasons = EXCLUSION_REASONS[EXCLUSION_REASONS.index("ref_mismatch") :]
    compared_count = ledger_totals[["counted", *later_reasons]].sum()
    unplaced_count = ledger_totals["unknown_contig"] + ledger_totals["outside_contig"]
    validate_reference_match(
        "The cohort", genome, compared_count, ledger_totals["ref_mismatch"], unplaced_count
    )
