"""Normalising the alleles that were read into mutations, with a ledger of every allele.

An allele is one ALT of one record in one sample. It yields one or more events: single-base
substitutions, or one trimmed and left-aligned indel. The events that pass every filter are the
mutations. A run is a maximal series of substitutions at adjacent bases of one sample. A locus is
a 0-based offset along all contigs, end to end.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.genome.build import validate_contig_lengths, validate_reference_match
from sigweave.genome.intervals import Intervals
from sigweave.genome.sequence import UNSEQUENCED_GENOME, Genome
from sigweave.genome.storage import BASES, UNKNOWN_BASE
from sigweave.io.columns import release_arrow_memory
from sigweave.variants.calls import (
    HAPLOTYPE_BITS,
    READ_COLUMNS,
    VariantCalls,
    validate_distinct_samples,
)
from sigweave.variants.events import Events, build_events

MUTATION_KINDS = ("single", "doublet", "longer_run", "insertion", "deletion", "complex")
_SINGLE, _DOUBLET, _LONGER_RUN, _INSERTION, _DELETION, _COMPLEX = range(len(MUTATION_KINDS))
EXCLUSION_REASONS = (
    "not_somatic",
    "not_in_tumor",
    "low_depth",
    "low_allele_fraction",
    "high_allele_fraction",
    "symbolic_allele",
    "ambiguous_allele",
    "no_change",
    "unknown_contig",
    "outside_contig",
    "ref_mismatch",
    "duplicate",
    "germline",
    "recurrent",
    "outside_regions",
    "unknown_context",
)
SOURCE_COLUMNS = ["file", "line", "alt_index"]  # they locate an allele in the inputs
CONTEXT_COLUMNS = ["base_-2", "base_-1", "base_0", "base_1", "base_2"]
# A variant key has 64 bits: the locus, followed by a hash of REF and ALT.
_LOCUS_BITS = 40
ALLELE_HASH_BITS = 24


@dataclass(frozen=True)
class NormalisedVariants:
    """The mutations of some samples, and the counts of their alleles by outcome.

    Attributes:
        mutations: one row per substituted base and per indel, sorted by sample and locus. The
            columns are sample, chrom, pos, ref, alt, kind (one of `MUTATION_KINDS`),
            `SOURCE_COLUMNS`, gene if a file names genes, `READ_COLUMNS`, locus and
            `CONTEXT_COLUMNS`. An insertion has an empty `ref`, and its `pos` is the base after it.
        duplicates: one row per further allele that gives a mutation: its `mutation_index` in
            `mutations`, `SOURCE_COLUMNS`, and gene as there.
        ledger: allele counts, one row per sample: `read`, `counted` and each exclusion reason.
        classes: the counted alleles, one row per sample and one column per mutation kind.
    """

    mutations: pd.DataFrame
    duplicates: pd.DataFrame
    ledger: pd.DataFrame
    classes: pd.DataFrame


class _ExclusionCodes:
    """The first exclusion reason of each allele, as an index into `labels`; 0 if it has none."""

    labels = ("", *EXCLUSION_REASONS)

    def __init__(self, allele_count: int) -> None:
        self.codes = np.zeros(allele_count, np.int8)

    def exclude_alleles(self, selection: np.ndarray, reason: str) -> None:
        """Set `reason` for the alleles in `selection`, a mask or indices, that have none yet."""
        current_codes = self.codes[selection]
        new_code = self.labels.index(reason)
        self.codes[selection] = np.where(current_codes == 0, new_code, current_codes)

    def has_reason(self, *reasons: str) -> np.ndarray:
        return np.isin(self.codes, [self.labels.index(reason) for reason in reasons])


def normalise_variants(
    calls: Iterable[VariantCalls],
    genome: Genome | None,
    regions: Intervals | None = None,
    excluded_variant_keys: Mapping[str, np.ndarray] | None = None,
) -> NormalisedVariants:
    """Check the alleles of `calls` against `genome`, and normalise, deduplicate and filter them.

    Without a `genome`, the files must give each substitution's flanks, and indels stay where they
    are. Mutations outside `regions` are excluded. `excluded_variant_keys` maps an exclusion reason
    to sorted keys from `compute_variant_keys`. Large arrays are released as early as possible,
    which lowers the peak memory.
    """
    calls = sorted(calls, key=lambda file: file.path)
    validate_distinct_samples(calls)
    _validate_files(calls, genome)
    samples = pd.Index(sorted({sample for file in calls for sample in file.samples}), dtype="str")
    alleles = pa.concat_tables([file.table for file in calls], promote_options="default").to_pandas(
        use_threads=False, split_blocks=True
    )
    calls = [file.drop_rows() for file in calls]
    release_arrow_memory()
    alleles["sample"] = alleles["sample"].cat.set_categories(samples)
    sample_indices = _get_category_codes(alleles["sample"])

    exclusions = _ExclusionCodes(len(alleles))
    contigs = genome or UNSEQUENCED_GENOME
    contig_indices, loci = _locate_alleles(alleles, contigs, exclusions)
    lacks_strand = alleles["file"].isin([file.path for file in calls if not file.has_strands])
    events, sequences, indices_by_reason = build_events(
        alleles, loci, exclusions.codes == 0, lacks_strand.to_numpy(), genome
    )
    for reason, indices in indices_by_reason.items():
        exclusions.exclude_alleles(indices, reason)
    del loci, lacks_strand, alleles["pos"], alleles["ref"], alleles["alt"], alleles["flanks"]
    release_arrow_memory()
    _validate_genome_build(alleles, exclusions, genome)

    events, duplicate_alleles, original_ids = _sort_and_deduplicate(
        events, sample_indices, exclusions
    )
    # This precedes the search for runs: a mutation beside a germline SNP is not a doublet.
    for reason, excluded_keys in (excluded_variant_keys or {}).items():
        keys = _pack_variant_keys(events["locus"], events["ref"], events["alt"], sequences)
        remaining_rows = np.flatnonzero(~_is_in_sorted(keys, excluded_keys))
        events = _select_events(events, remaining_rows, exclusions, reason)
        del keys, remaining_rows
    phases = alleles.pop("phase").to_numpy()[events["allele_index"]]
    kinds, run_ids = _classify_events(
        events, sample_indices[events["allele_index"]], phases, sequences
    )
    _exclude_unusable_runs(events, kinds, run_ids, regions, exclusions)
    is_kept = exclusions.codes[events["allele_index"]] == 0
    del run_ids, phases
    release_arrow_memory()

    allele_indices = events.pop("allele_index")[is_kept]
    loci = events.pop("locus")[is_kept]
    kinds = kinds[is_kept]
    contig_indices = contig_indices[allele_indices]
    sources = alleles[[name for name in (*SOURCE_COLUMNS, "gene") if name in alleles]]
    duplicates = _link_duplicates(
        sources.take(duplicate_alleles), original_ids, events.pop("id")[is_kept]
    )
    mutations = pd.DataFrame(
        {
            "sample": alleles["sample"].array.take(allele_indices),
            "chrom": pd.Categorical.from_codes(contig_indices, pd.Index(contigs.names)),
            "pos": loci - contigs.starts[contig_indices] + 1,
            "ref": pd.Categorical.from_codes(events.pop("ref")[is_kept], sequences),
            "alt": pd.Categorical.from_codes(events.pop("alt")[is_kept], sequences),
            "kind": pd.Categorical.from_codes(kinds, pd.Index(MUTATION_KINDS)),
            **{name: column.array.take(allele_indices) for name, column in sources.items()},
            **{name: alleles.pop(name).to_numpy()[allele_indices] for name in READ_COLUMNS},
            "locus": loci,
            **dict(zip(CONTEXT_COLUMNS, events["context"][is_kept].T, strict=True)),
        },
        copy=False,
    )
    del events, contig_indices, sources, alleles["line"]
    release_arrow_memory()

    allele_kinds = np.zeros(len(alleles), np.int8)
    np.maximum.at(allele_kinds, allele_indices, kinds)  # an allele's events may differ in kind
    is_counted = exclusions.codes == 0
    outcome_labels = ["counted", *EXCLUSION_REASONS]
    outcome_counts = _cross_tabulate(sample_indices, samples, exclusions.codes, outcome_labels)
    kind_counts = _cross_tabulate(
        sample_indices[is_counted], samples, allele_kinds[is_counted], MUTATION_KINDS
    )
    ledger = _build_ledger(outcome_counts, calls)
    return NormalisedVariants(mutations, duplicates, ledger, kind_counts)


def compute_variant_keys(mutations: pd.DataFrame) -> np.ndarray:
    """Return a uint64 key per row, which is equal for the same mutation in any sample or file."""
    return _pack_variant_keys(
        loci=mutations["locus"].to_numpy(),
        ref_codes=_get_category_codes(mutations["ref"]),
        alt_codes=_get_category_codes(mutations["alt"]),
        sequences=mutations["ref"].cat.categories,
    )


def _pack_variant_keys(
    loci: np.ndarray, ref_codes: np.ndarray, alt_codes: np.ndarray, sequences: pd.Index
) -> np.ndarray:
    """Pack each locus with a hash of its REF and ALT, which are indices into `sequences`."""
    checksums = np.array([zlib.crc32(sequence.encode()) for sequence in sequences], np.uint64)
    allele_hashes = (31 * checksums[ref_codes] + checksums[alt_codes]) % 2**ALLELE_HASH_BITS
    return loci.astype(np.uint64) << ALLELE_HASH_BITS | allele_hashes


def _is_in_sorted(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Return `np.isin(keys, sorted_keys)` without sorting the larger array again."""
    return np.searchsorted(sorted_keys, keys, "right") > np.searchsorted(sorted_keys, keys)


def _get_category_codes(column: pd.Series) -> np.ndarray:
    return column.array.codes


def _validate_files(calls: Sequence[VariantCalls], genome: Genome | None) -> None:
    """Raise `InputError` if a header contradicts `genome`, or a file needs one and has none."""
    for file in calls:
        if genome:
            validate_contig_lengths(file.path, file.contig_lengths, genome)
        elif not file.flank_length:
            raise InputError(
                "its substitutions need their genome, as no column gives the bases around them,"
                " such as CONTEXT or sbs96. Give `reference.fasta` (`fasta` in Python).",
                file.path,
            )


def _locate_alleles(
    alleles: pd.DataFrame, genome: Genome, exclusions: _ExclusionCodes
) -> tuple[np.ndarray, np.ndarray]:
    """Return each allele's contig index and locus, and exclude the alleles outside `genome`."""
    distinct_contigs = genome.get_contig_indices(alleles["chrom"].cat.categories).astype(np.int32)
    contig_indices = distinct_contigs[_get_category_codes(alleles["chrom"])]
    distinct_ref_lengths = np.array([len(ref) for ref in alleles["ref"].cat.categories], int)
    starts = alleles["pos"].to_numpy()
    ends = starts + distinct_ref_lengths[_get_category_codes(alleles["ref"])] - 1
    exclusions.exclude_alleles(contig_indices < 0, "unknown_contig")
    is_outside = (starts < 1) | (ends > genome.lengths[contig_indices])
    exclusions.exclude_alleles(is_outside, "outside_contig")
    return contig_indices, genome.starts[contig_indices] + starts - 1


def _validate_genome_build(
    alleles: pd.DataFrame, exclusions: _ExclusionCodes, genome: Genome | None
) -> None:
    """Raise `InputError` if too many alleles of a file, or of a sample, contradict `genome`."""
    if not exclusions.has_reason("ref_mismatch", "unknown_contig", "outside_contig").any():
        return
    outcomes = alleles[["file", "sample"]].assign(
        checked=exclusions.has_reason("", "ref_mismatch"),
        mismatched=exclusions.has_reason("ref_mismatch"),
        unplaced=exclusions.has_reason("unknown_contig", "outside_contig"),
    )
    sample_counts = outcomes.groupby(["file", "sample"], observed=True).sum()
    for file, *counts in sample_counts.groupby("file", observed=True).sum().itertuples():
        validate_reference_match(file, genome, *counts)
    for (file, sample), *counts in sample_counts.itertuples():
        validate_reference_match(f"{file}, sample {sample}", genome, *counts)


def _sort_and_deduplicate(
    events: Events, sample_indices: np.ndarray, exclusions: _ExclusionCodes
) -> tuple[Events, np.ndarray, np.ndarray]:
    """Sort `events` by sample, locus, REF and ALT, and keep the first of equal ones.

    `sample_indices` has one row per allele. An allele that adds no event is a duplicate. The kept
    events get an ascending `id`. Also return each dropped event's allele, and its equal's `id`.
    """
    sort_keys = sample_indices[events["allele_index"]].astype(np.int64) << _LOCUS_BITS
    sort_keys += events["locus"]
    order = np.argsort(sort_keys, kind="stable")

    # Only the few events that share a sample and locus need the slower lexicographic sort.
    tied_ranks = np.flatnonzero(np.diff(sort_keys[order]) == 0)
    tied_ranks = np.union1d(tied_ranks, tied_ranks + 1)
    tied_rows = order[tied_ranks]
    columns = (events["allele_index"], events["alt"], events["ref"], sort_keys)
    tie_keys = np.array([column[tied_rows] for column in columns])
    tie_order = np.lexsort(tie_keys)
    order[tied_ranks] = tied_rows[tie_order]
    equals_previous = (np.diff(tie_keys[1:, tie_order]) == 0).all(axis=0)  # but for allele_index
    duplicate_ranks = tied_ranks[1:][equals_previous]
    duplicate_alleles = events["allele_index"][order[duplicate_ranks]]
    events = _select_events(events, np.delete(order, duplicate_ranks), exclusions, "duplicate")
    events["id"] = np.arange(len(order) - len(duplicate_ranks), dtype=np.int32)
    return events, duplicate_alleles, duplicate_ranks - np.arange(1, len(duplicate_ranks) + 1)


def _link_duplicates(
    duplicates: pd.DataFrame, original_ids: np.ndarray, mutation_ids: np.ndarray
) -> pd.DataFrame:
    """Return the rows of `duplicates` whose original is a mutation, with its `mutation_index`."""
    linked = duplicates.assign(mutation_index=np.searchsorted(mutation_ids, original_ids))
    return linked[_is_in_sorted(original_ids, mutation_ids)].reset_index(drop=True)


def _select_events(
    events: Events, row_indices: np.ndarray, exclusions: _ExclusionCodes, reason: str
) -> Events:
    """Return the events at `row_indices`. Alleles that lose every event get `reason`."""
    is_dropped = np.zeros(len(exclusions.codes), bool)
    is_dropped[events["allele_index"]] = True
    is_dropped[events["allele_index"][row_indices]] = False
    exclusions.exclude_alleles(is_dropped, reason)
    return {name: values[row_indices] for name, values in events.items()}


def _classify_events(
    events: Events, sample_indices: np.ndarray, phases: np.ndarray, sequences: pd.Index
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sorted event's index in `MUTATION_KINDS`, and the ID of its run.

    `sample_indices` and `phases` have one row per event. Each indel gets a unique, negative ID.
    """
    event_count = len(sample_indices)
    empty_code = sequences.get_loc("")
    kinds = np.full(event_count, _COMPLEX, np.int8)
    kinds[events["ref"] == empty_code] = _INSERTION
    kinds[events["alt"] == empty_code] = _DELETION

    snv_rows = np.flatnonzero((events["ref"] < len(BASES)) & (events["alt"] < len(BASES)))
    distances = np.diff(events["locus"][snv_rows], prepend=-2)
    starts_run = (distances > 1) | (np.diff(sample_indices[snv_rows], prepend=-1) != 0)
    adjacent = np.flatnonzero(~starts_run)
    starts_run[adjacent] = _is_in_trans(phases[snv_rows[adjacent]], phases[snv_rows[adjacent - 1]])

    snv_run_ids = np.cumsum(starts_run) - 1
    event_counts = np.bincount(snv_run_ids)
    base_counts = np.bincount(snv_run_ids, starts_run | (distances == 1))  # ALTs may share a base
    run_kinds = np.select([base_counts == 1, event_counts == 2], [_SINGLE, _DOUBLET], _LONGER_RUN)
    kinds[snv_rows] = run_kinds[snv_run_ids]
    run_ids = -1 - np.arange(event_count)
    run_ids[snv_rows] = snv_run_ids
    return kinds, run_ids


def _is_in_trans(phases: np.ndarray, previous_phases: np.ndarray) -> np.ndarray:
    """Return whether two alleles are in the same phase set and share no haplotype."""
    is_phased = (phases > 0) & (previous_phases > 0)
    is_same_set = phases >> HAPLOTYPE_BITS == previous_phases >> HAPLOTYPE_BITS
    shared_haplotypes = phases & previous_phases & (2**HAPLOTYPE_BITS - 1)
    return is_phased & is_same_set & (shared_haplotypes == 0)


def _exclude_unusable_runs(
    events: Events,
    kinds: np.ndarray,
    run_ids: np.ndarray,
    regions: Intervals | None,
    exclusions: _ExclusionCodes,
) -> None:
    """Exclude events outside `regions`, and substitutions with an N in their trinucleotide.

    A run is excluded as a whole, because its remainder would be counted as a shorter run.
    """

    def exclude_runs(is_unusable: np.ndarray, reason: str) -> None:
        is_in_unusable_run = np.isin(run_ids, run_ids[is_unusable])
        exclusions.exclude_alleles(events["allele_index"][is_in_unusable_run], reason)

    if regions is not None:
        exclude_runs(~regions.contains(events["locus"]), "outside_regions")
    trinucleotides = events["context"][:, 1:4]
    is_substitution = kinds <= _LONGER_RUN
    exclude_runs((trinucleotides == UNKNOWN_BASE).any(axis=1) & is_substitution, "unknown_context")


def _cross_tabulate(
    sample_indices: np.ndarray, samples: pd.Index, label_indices: np.ndarray, labels: Sequence[str]
) -> pd.DataFrame:
    """Count the pairs of `sample_indices` and `label_indices`, in a (samples, labels) table."""
    flat_indices = sample_indices.astype(int) * len(labels) + label_indices
    counts = np.bincount(flat_indices, minlength=len(samples) * len(labels))
    return pd.DataFrame(counts.reshape(-1, len(labels)), samples.rename("sample"), list(labels))


def _build_ledger(outcome_counts: pd.DataFrame, calls: Sequence[VariantCalls]) -> pd.DataFrame:
    """Add the alleles that the readers excluded to `outcome_counts`, and the total as `read`."""
    reader_counts = Counter[tuple[str, str]]()
    for file in calls:
        file_samples = set(file.samples)  # a batch may hold only some of the file's samples
        for (sample, reason), count in file.excluded_counts.items():
            if sample in file_samples:
                reader_counts[sample, reason] += count
    filter_labels = {reason for _, reason in reader_counts} - set(outcome_counts.columns)
    labels = [*outcome_counts.columns, *sorted(filter_labels)]
    counts = outcome_counts.reindex(columns=labels, fill_value=0).to_numpy(copy=True)
    samples = outcome_counts.index
    for (sample, reason), count in reader_counts.items():
        counts[samples.get_loc(sample), labels.index(reason)] += count
    return pd.DataFrame(np.c_[counts.sum(axis=1), counts], samples, ["read", *labels])
