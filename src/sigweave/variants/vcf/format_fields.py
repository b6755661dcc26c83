"""Parsing the FORMAT fields of any caller into genotypes, read counts and phases.

A cell is the text of one sample column in one record, such as `0/1:16,4`.
"""

import operator
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.genome.storage import BASES
from sigweave.io.columns import map_distinct
from sigweave.io.numbers import cast_to_float
from sigweave.variants.calls import HAPLOTYPE_BITS, ExclusionReasonTable
from sigweave.variants.records import AlleleBlock

# Values of `SampleEvidence.format_match`.
MATCHES_FORMAT, SUSPECT_FORMAT, INVALID_GENOTYPE = range(3)
_SOMATIC_STATUS = 2  # in SomaticSniper's SS


class SampleEvidence(NamedTuple):
    """Parallel arrays with one row per pair of allele and sample column."""

    allele_index: np.ndarray
    column_index: np.ndarray
    has_genotype: np.ndarray  # false for `./.`, and without GT
    in_genotype: np.ndarray
    read_support: np.ndarray  # 1 if reads show the allele, -1 if none does, 0 if unknown
    has_pooled_reads: np.ndarray  # whether the read count may belong to another ALT of the record
    read_source: np.ndarray  # 1-based rank of the read count's field within its FORMAT; 0 if none
    allele_fraction: np.ndarray  # NaN if unknown
    depth: np.ndarray  # NaN if unknown
    phase: np.ndarray  # encoded as described at `HAPLOTYPE_BITS`
    reason_code: np.ndarray  # exclusion reason from the sample's FT or SS
    format_match: np.ndarray  # `MATCHES_FORMAT`, `SUSPECT_FORMAT` or `INVALID_GENOTYPE`

    @classmethod
    def create_blank(cls, allele_index: np.ndarray, column_index: np.ndarray) -> SampleEvidence:
        """Return rows without a genotype or reads."""
        row_count = len(allele_index)
        return cls(
            allele_index=allele_index.astype(np.int32),
            column_index=column_index.astype(np.int32),
            has_genotype=np.zeros(row_count, bool),
            in_genotype=np.zeros(row_count, bool),
            read_support=np.zeros(row_count, np.int8),
            has_pooled_reads=np.zeros(row_count, bool),
            read_source=np.zeros(row_count, np.int8),
            allele_fraction=np.full(row_count, np.nan, np.float32),
            depth=np.full(row_count, np.nan, np.float32),
            phase=np.zeros(row_count, np.int32),
            reason_code=np.zeros(row_count, np.int16),
            format_match=np.full(row_count, MATCHES_FORMAT, np.int8),
        )

    @property
    def row_count(self) -> int:
        return len(self.allele_index)

    def select_columns(self, columns: list[int]) -> SampleEvidence:
        """Return the rows of the sample columns with these indices."""
        is_selected = np.zeros(self.column_index.max(initial=max(columns, default=0)) + 1, bool)
        is_selected[columns] = True
        return self.select_rows(is_selected[self.column_index])

    def select_rows(self, mask: np.ndarray) -> SampleEvidence:
        """Return the rows where `mask` is true; without a copy if that is all of them."""
        return self if mask.all() else SampleEvidence(*(values[mask] for values in self))


def parse_sample_cells(
    format_text: str,
    cell_texts: pa.Array,
    alleles: AlleleBlock,
    allele_index: np.ndarray,
    column_index: np.ndarray,
    reasons: ExclusionReasonTable,
) -> SampleEvidence:
    """Parse cells whose FORMAT is `format_text`.

    `cell_texts`, `allele_index` (into `alleles`) and `column_index` are parallel arrays, so a cell
    is repeated for each ALT of its record.
    """
    fields = _FormatFields(format_text, cell_texts)
    evidence = SampleEvidence.create_blank(allele_index, column_index)
    alt_index = alleles.alt_index[allele_index]
    haplotype_masks = np.zeros(len(allele_index), np.int32)
    if "GT" in fields:
        genotypes = fields.get_text("GT").dictionary_encode()
        haplotype_masks = _compute_haplotype_masks(genotypes, alt_index)
        evidence.has_genotype[:] = map_distinct(genotypes, lambda gt: re.search(r"\d", gt), bool)
        evidence.in_genotype[:] = haplotype_masks > 0
        evidence.phase[:] = _parse_phases(fields, alt_index)
        # A lone number where FORMAT has several keys is probably an annotation.
        lacks_separator = map_distinct(genotypes, lambda gt: not re.search("[/|]", gt), bool)
        is_lone_value = (fields.value_counts < 2) & (len(fields.keys) > 1)
        evidence.format_match[lacks_separator & is_lone_value] = SUSPECT_FORMAT
        is_invalid = map_distinct(genotypes, lambda gt: not re.fullmatch(r"[\d./|]*", gt), bool)
        evidence.format_match[is_invalid] = INVALID_GENOTYPE
    else:
        evidence.format_match[fields.value_counts != len(fields.keys)] = SUSPECT_FORMAT

    _fill_read_evidence(evidence, fields, alleles, haplotype_masks)

    codes = evidence.reason_code
    if "FT" in fields:
        codes[:] = map_distinct(fields.get_text("FT"), reasons.get_filter_code, np.int32)
    if "SS" in fields:
        status = fields.get_number("SS")
        is_not_somatic = (status >= 0) & (status != _SOMATIC_STATUS)
        codes[:] = reasons.apply_reason(codes, is_not_somatic, "not_somatic")
    return evidence


class _FormatFields:
    """The values of cells that share a FORMAT, by key. Every result has one row per cell."""

    def __init__(self, format_text: str, cell_texts: pa.Array) -> None:
        self.keys = format_text.split(":")
        self._values = pc.split_pattern(cell_texts, ":")
        self.value_counts = np.diff(self._values.offsets.to_numpy())
        self._get_lists = cache(self._parse_lists)

    def __contains__(self, key: str) -> bool:
        return key in self.keys

    def get_text(self, key: str) -> pa.Array:
        """Return the text of `key`; empty where the cell omits this trailing field."""
        key_index = self.keys.index(key)
        value_indices = self._values.offsets.to_numpy()[:-1] + key_index
        is_omitted = self.value_counts <= key_index
        return self._values.values.take(pa.array(value_indices, mask=is_omitted)).fill_null("")

    def get_list_length(self, key: str) -> np.ndarray:
        _, offsets = self._get_lists(key)
        return np.diff(offsets)

    def get_number(self, key: str, list_index: int | np.ndarray = 0) -> np.ndarray:
        """Return element `list_index` of the comma-separated list under `key`; NaN if absent."""
        if key not in self:
            return np.full(len(self.value_counts), np.nan)
        numbers, offsets = self._get_lists(key)
        indices = offsets[:-1] + list_index
        return np.where(indices < offsets[1:], numbers.take(indices, mode="clip"), np.nan)

    def sum_numbers(self, key: str) -> np.ndarray:
        """Return the sum of the list under `key`, skipping missing elements; NaN if all are."""
        numbers, offsets = self._get_lists(key)
        sums = np.add.reduceat(np.nan_to_num(numbers), offsets[:-1])
        return np.where(np.logical_and.reduceat(np.isnan(numbers), offsets[:-1]), np.nan, sums)

    def get_base_count(self, key_template: str, sequences: pa.Array) -> np.ndarray:
        """Return the number under `key_template`, formatted with each sequence's first base."""
        base_codes = map_distinct(sequences, lambda bases: BASES.find(bases[:1] or "N"), int)
        counts = [self.get_number(key_template.format(base)) for base in BASES]
        return np.select([base_codes == code for code in range(len(BASES))], counts, np.nan)

    def _parse_lists(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the concatenated numbers under `key`, and the offsets of the cells among them."""
        lists = pc.split_pattern(self.get_text(key), ",")
        return cast_to_float(lists.flatten()), lists.offsets.to_numpy()


def _fill_read_evidence(
    evidence: SampleEvidence,
    fields: _FormatFields,
    alleles: AlleleBlock,
    haplotype_masks: np.ndarray,
) -> None:
    """Set the fields of `evidence` that derive from read counts and allele fractions."""
    alt_index = alleles.alt_index[evidence.allele_index]
    alt_count = alleles.alt_count[evidence.allele_index]
    alt_reads, total_reads = np.full((2, evidence.row_count), np.nan)
    read_counts = _iter_read_counts(fields, alleles, evidence.allele_index)
    for source_rank, (new_alt, new_total, is_pooled) in enumerate(read_counts, 1):
        adds_count = ~np.isnan(new_alt) | (np.isnan(total_reads) & ~np.isnan(new_total))
        is_update = np.isnan(alt_reads) & adds_count
        alt_reads[is_update] = new_alt[is_update]
        total_reads[is_update] = new_total[is_update]
        evidence.read_source[is_update] = source_rank
        evidence.has_pooled_reads[is_update] = (is_pooled & (alt_count > 1))[is_update]
    # In a merged record, a list has no value for the alleles that came from other files.
    alt_reads[np.isnan(alt_reads) & (total_reads > 0) & ~evidence.in_genotype] = 0

    depths = fields.get_number("DP")
    total_reads = np.where(np.isnan(total_reads), depths, total_reads)
    evidence.depth[:] = np.where(depths >= 0, depths, total_reads)

    read_fractions = 0 * alt_reads * total_reads  # 0 without coverage, NaN if a count is unknown
    np.divide(alt_reads, total_reads, out=read_fractions, where=total_reads > 0)
    reported_fractions = _parse_reported_fractions(fields, alt_index, alt_count, haplotype_masks)
    # Mutect2's AF is above zero even for an allele without reads.
    use_reported = (reported_fractions >= 0) & (alt_reads != 0)
    evidence.allele_fraction[:] = np.where(use_reported, reported_fractions, read_fractions)
    support = np.where(np.isnan(alt_reads), reported_fractions, alt_reads)
    evidence.read_support[:] = (support > 0).astype(np.int8) - (support == 0)


def _iter_read_counts(
    fields: _FormatFields, alleles: AlleleBlock, allele_index: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, bool | np.ndarray]]:
    """Yield (ALT reads, total reads, is pooled) for each source in `fields`, the best first.

    A pooled count is a single one for several ALTs of the record.
    """
    get_number = fields.get_number
    alt_index = alleles.alt_index[allele_index]
    if "VD" in fields:  # VarDict, whose RD is per strand
        yield get_number("VD"), get_number("DP"), True
    if "AD" in fields:
        is_alt_only = fields.get_list_length("AD") == 1  # as in VarScan and ClairS
        first_value = get_number("AD")
        alt_reads = np.where(is_alt_only, first_value, get_number("AD", alt_index))
        total = np.where(is_alt_only, first_value + get_number("RD"), fields.sum_numbers("AD"))
        yield alt_reads, total, is_alt_only
    if "LAD" in fields and "LAA" in fields:  # the local alleles of VCF 4.5
        local_indices = range(fields.get_list_length("LAA").max())
        is_local_allele = [get_number("LAA", i) == alt_index for i in local_indices]
        local_reads = [get_number("LAD", i + 1) for i in local_indices]
        yield np.select(is_local_allele, local_reads, np.nan), fields.sum_numbers("LAD"), False
    if "AO" in fields:  # FreeBayes
        yield get_number("AO", alt_index - 1), fields.sum_numbers("AO") + get_number("RO"), False
    if "DP4" in fields:  # SomaticSniper
        yield get_number("DP4", 2) + get_number("DP4", 3), fields.sum_numbers("DP4"), True

    if {"AU", "FAZ", "TIR", "PU"}.isdisjoint(fields.keys):
        return
    ref = alleles.ref.take(allele_index)
    alt = alleles.alt.take(allele_index)
    is_indel = map_distinct(ref, len, int) != map_distinct(alt, len, int)
    if "AU" in fields:  # Strelka's substitutions
        alt_reads = fields.get_base_count("{}U", alt)
        total = alt_reads + fields.get_base_count("{}U", ref)
        all_reads = np.sum([get_number(f"{base}U") for base in BASES], axis=0)
        yield np.where(is_indel, np.nan, alt_reads), np.where(is_indel, all_reads, total), False
    if "FAZ" in fields:  # CaVEMan
        keys = [f"{strand}{base}Z" for strand in "FR" for base in BASES]
        total = np.sum([get_number(key) for key in keys], axis=0)
        alt_reads = fields.get_base_count("F{}Z", alt) + fields.get_base_count("R{}Z", alt)
        yield np.where(is_indel, np.nan, alt_reads), total, False

    if {"TIR", "PU"}.isdisjoint(fields.keys):
        return
    # These count the reads of an indel, and so not those of an SNV that shares its record.
    is_merged_snv = _find_multiallelic_snvs(alleles)
    candidate_counts = np.bincount(alleles.record_index, ~is_merged_snv)
    is_pooled = candidate_counts[alleles.record_index[allele_index]] > 1
    factors = np.where(is_merged_snv[allele_index], 0, 1)
    if "TIR" in fields:  # Strelka's indels
        yield factors * get_number("TIR"), get_number("TIR") + get_number("TAR"), is_pooled
    if "PU" in fields:  # Pindel
        alt_reads = get_number("PU") + get_number("NU")
        yield factors * alt_reads, get_number("PR") + get_number("NR"), is_pooled


def _find_multiallelic_snvs(alleles: AlleleBlock) -> np.ndarray:
    """Return, per allele, whether it changes a single base and its record has further ALTs."""
    indices = np.flatnonzero(alleles.alt_count > 1)
    refs = alleles.ref.take(indices).to_pylist()
    alts = alleles.alt.take(indices).to_pylist()
    is_snv = np.zeros(len(alleles), bool)
    is_snv[indices] = [
        len(ref) == len(alt) and sum(map(operator.ne, ref, alt, strict=True)) == 1
        for ref, alt in zip(refs, alts, strict=True)
    ]
    return is_snv


def _parse_reported_fractions(
    fields: _FormatFields, alt_index: np.ndarray, alt_count: np.ndarray, haplotype_masks: np.ndarray
) -> np.ndarray:
    """Return the allele fractions that the caller reports; NaN where it reports none."""
    fractions = np.full(len(alt_index), np.nan)
    for key in ("AF", "VAF", "FA", "MAP_VAF"):
        if key in fields:
            length = fields.get_list_length(key)
            includes_ref = length > alt_count  # as in Octopus's AF
            list_index = np.select([includes_ref, length > 1], [alt_index, alt_index - 1], 0)
            fractions = np.where(np.isnan(fractions), fields.get_number(key, list_index), fractions)
    if "MAP_HF" in fields:  # Octopus's fraction of each haplotype
        haplotype_sums = sum(
            np.where(haplotype_masks >> i & 1, fields.get_number("MAP_HF", i), 0)
            for i in range(HAPLOTYPE_BITS)
        )
        fractions = np.where(np.isnan(fractions) & (haplotype_masks > 0), haplotype_sums, fractions)
    return fractions


def _compute_haplotype_masks(genotypes: pa.Array, alt_index: np.ndarray) -> np.ndarray:
    """Return masks in which bit i is set if haplotype i of the genotype is `alt_index`.

    Haplotypes beyond `HAPLOTYPE_BITS` share the highest bit.
    """
    encoded = genotypes.dictionary_encode()
    masks = np.zeros((len(encoded.dictionary), alt_index.max() + 1), np.int32)
    for genotype_index, genotype in enumerate(encoded.dictionary.to_pylist()):
        for haplotype_index, allele in enumerate(re.split("[/|]", genotype)):
            if allele.isdecimal() and int(allele) < masks.shape[1]:
                masks[genotype_index, int(allele)] |= 1 << min(haplotype_index, HAPLOTYPE_BITS - 1)
    return masks[encoded.indices.to_numpy(), alt_index]


def _parse_phases(fields: _FormatFields, alt_index: np.ndarray) -> np.ndarray | int:
    """Return `phase_set << HAPLOTYPE_BITS | haplotype_mask`, or 0 where the cell is unphased.

    By the VCF specification, all phased genotypes without a phase set belong to the same one.
    """
    if "FAZ" in fields:  # CaVEMan writes | without phasing
        return 0
    has_gatk_phasing = "PGT" in fields and "PID" in fields
    genotype_key, phase_set_key = ("PGT", "PID") if has_gatk_phasing else ("GT", "PS")
    genotypes = fields.get_text(genotype_key).dictionary_encode()
    is_phased = map_distinct(genotypes, lambda gt: "|" in gt and "/" not in gt, bool)
    if not is_phased.any():
        return 0
    phase_sets: np.ndarray | int = 0
    if phase_set_key in fields:
        phase_sets = map_distinct(fields.get_text(phase_set_key), _hash_phase_set, int)
    haplotype_masks = _compute_haplotype_masks(genotypes, alt_index)
    return np.where(is_phased, phase_sets << HAPLOTYPE_BITS | haplotype_masks, 0)


def _hash_phase_set(name: str) -> int:
    """Return a hash that leaves room for the haplotype mask and the sign bit in an int32."""
    return zlib.crc32(name.encode()) >> (HAPLOTYPE_BITS + 1)
