"""Filters that need more than a call's file: `filters.germline` and `filters.max_carriers`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.genome.build import validate_contig_lengths, validate_reference_match
from sigweave.genome.sequence import Genome
from sigweave.io.columns import map_distinct
from sigweave.io.sheet_matching import assign_patients
from sigweave.variants.calls import (
    AlleleRows,
    CallFilters,
    ExclusionReasonTable,
    VariantCalls,
    collect_patients,
    filter_calls,
    strip_dictionary_encoding,
)
from sigweave.variants.normalise import ALLELE_HASH_BITS, compute_variant_keys, normalise_variants
from sigweave.variants.records import AlleleBlock
from sigweave.variants.vcf.header import is_vcf, open_vcf

_MAX_LEFT_SHIFT = 500  # bases by which left-alignment is assumed to move a germline indel
# The first so many germline alleles are compared with the FASTA, wherever they lie.
_BUILD_CHECK_ALLELE_COUNT = 100


@dataclass(frozen=True, eq=False)
class VariantKeys:
    """The variant keys of a batch, and the patients that its files name, both keyed by sample."""

    keys: dict[str, np.ndarray]
    patients: dict[str, str]


def collect_variant_keys(calls: Sequence[VariantCalls], genome: Genome | None) -> VariantKeys:
    """Normalise `calls` and return each sample's keys, as `compute_variant_keys` defines them."""
    mutations = normalise_variants(calls, genome).mutations
    samples = mutations["sample"].array
    sample_starts = np.searchsorted(samples.codes, np.arange(1, len(samples.categories)))
    sample_keys = np.split(compute_variant_keys(mutations), sample_starts)
    keys_by_sample = dict(zip(samples.categories, sample_keys, strict=True))
    return VariantKeys(keys=keys_by_sample, patients=collect_patients(calls))


def find_excluded_variants(
    batches: Iterable[VariantKeys],
    patients: Mapping[str, str],
    max_carriers: float,
    germline: str | None,
    genome: Genome | None = None,
) -> dict[str, np.ndarray]:
    """Return the sorted variant keys to exclude, under the reasons `germline` and `recurrent`.

    A variant is recurrent if more than the fraction `max_carriers` of the patients carry it.
    `patients` maps samples to patients and overrides the files; a sample without a patient counts
    as a patient. `germline` is the path of a VCF or BCF.
    """
    batches = list(batches)
    patients = assign_patients(
        {sample for batch in batches for sample in batch.keys},
        patients,
        {sample: patient for batch in batches for sample, patient in batch.patients.items()},
    )
    keys_by_patient: dict[tuple[bool, str], list[np.ndarray]] = {}
    for batch in batches:
        for sample, sample_keys in batch.keys.items():
            patient = patients.get(sample)
            patient_id = (patient is None, patient or sample)  # a sample may have a patient's name
            keys_by_patient.setdefault(patient_id, []).append(sample_keys)
    if not keys_by_patient:
        return {}

    patient_keys = [np.unique(np.concatenate(keys)) for keys in keys_by_patient.values()]
    cohort_keys, carrier_counts = np.unique(np.concatenate(patient_keys), return_counts=True)
    # In a small cohort a single carrier can exceed `max_carriers`, but is no recurrence.
    is_recurrent = (carrier_counts > 1) & (carrier_counts / len(patient_keys) > max_carriers)
    germline_keys = cohort_keys[:0]
    if germline:
        assert genome is not None
        germline_keys = _read_germline_keys(germline, genome, cohort_keys)
    return {"germline": germline_keys, "recurrent": cohort_keys[is_recurrent]}


def _read_germline_keys(path: str, genome: Genome, cohort_keys: np.ndarray) -> np.ndarray:
    """Return the sorted variant keys of the alleles in `path` that lie near `cohort_keys`."""
    if not is_vcf(path):
        raise InputError("this is not a VCF or BCF. Set `filters.germline` to such a file.", path)
    reasons = ExclusionReasonTable(CallFilters())
    cohort_loci = (cohort_keys >> ALLELE_HASH_BITS).astype(np.int64)
    alleles = _read_nearby_alleles(path, genome, cohort_loci, reasons)

    # Normalise the alleles as the calls of one sample without read counts.
    zeros = np.zeros(len(alleles), np.int32)
    nans = np.full(len(alleles), np.nan, np.float32)
    rows = AlleleRows(
        allele_index=np.arange(len(alleles)),
        tumor_index=zeros,
        reason_code=zeros,
        allele_fraction=nans,
        depth=nans,
        phase=zeros,
    )
    calls = filter_calls(path, alleles, rows, [("germline", 0)], reasons)
    return np.unique(compute_variant_keys(normalise_variants([calls], genome).mutations))


def _read_nearby_alleles(
    path: str, genome: Genome, cohort_loci: np.ndarray, reasons: ExclusionReasonTable
) -> pa.Table:
    """Return the alleles of the VCF that may normalise to one of the sorted `cohort_loci`.

    A population's VCF is too large to hold in memory, so the other alleles are dropped.
    """
    tables = []
    usable_count = unplaced_count = 0
    with open_vcf(path, sites_only=True) as (header, blocks):
        validate_contig_lengths(path, header.parse_contig_lengths(), genome)
        for records in blocks:
            alleles = AlleleBlock(records, reasons)
            chrom = alleles.table["chrom"].combine_chunks()
            distinct_contigs = genome.get_contig_indices(chrom.dictionary.to_pylist())
            contig_indices = distinct_contigs[chrom.indices.to_numpy()]
            loci = genome.starts[contig_indices] + alleles.table["pos"].to_numpy() - 1
            ref_lengths = map_distinct(alleles.ref, len, int)
            is_indel = ref_lengths != map_distinct(alleles.alt, len, int)

            window_starts = np.searchsorted(cohort_loci, loci - _MAX_LEFT_SHIFT * is_indel)
            window_ends = np.searchsorted(cohort_loci, loci + ref_lengths + is_indel)
            is_nearby = window_starts < window_ends
            is_usable = (contig_indices >= 0) & (alleles.reason_code == 0)
            is_build_check = usable_count + is_usable.cumsum() <= _BUILD_CHECK_ALLELE_COUNT
            table = alleles.table.filter((is_nearby | is_build_check) & is_usable)
            tables.append(table.cast(strip_dictionary_encoding(table.schema)))
            usable_count += int(is_usable.sum())
            unplaced_count += int((contig_indices < 0).sum())
    mismatch_count = 0  # REF is compared with the FASTA later, by `normalise_variants`
    validate_reference_match(path, genome, usable_count, mismatch_count, unplaced_count)
    return pa.concat_tables(tables)
