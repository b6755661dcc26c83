"""The single pass over a VCF.

A cell is the text of one sample column in one record. A cohort's VCF has millions, so only those
that may carry an allele are kept; the others contribute to per-column statistics.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from sigweave.io.columns import ColumnTable, map_distinct, release_arrow_memory
from sigweave.variants.calls import ExclusionReasonTable
from sigweave.variants.genes import extract_effect_genes, find_effect_field
from sigweave.variants.records import AlleleBlock
from sigweave.variants.vcf.format_fields import (
    INVALID_GENOTYPE,
    MATCHES_FORMAT,
    SampleEvidence,
    parse_sample_cells,
)
from sigweave.variants.vcf.header import VcfHeader
from sigweave.variants.vcf.info import InfoFields, resolve_allele_filters

# The first four bytes of a cell with a homozygous reference genotype.
_HOM_REF_PREFIXES = pa.array(["0/0", "0/0:", "0|0", "0|0:"], pa.binary())
_HOM_REF_LENGTH = len("0/0")
_HASH_SHIFT = 40  # leaves 24-bit hashes, whose sums are exact in the float64 of `np.bincount`


class SiteAnnotations(NamedTuple):
    """The record-level values, which apply to all sample columns. One row per allele."""

    reason_code: np.ndarray  # exclusion reason from FILTER, AS_FilterStatus or the bases
    failed_filter: np.ndarray
    somatic_status: np.ndarray  # from INFO: 1 if somatic, -1 if not, 0 if unstated
    has_somatic_flag: np.ndarray  # SOMATIC in INFO
    format_index: np.ndarray  # see `VcfScan.format_indices`
    filled_column_count: np.ndarray  # sample columns that have data in the record
    allele_fraction: np.ndarray  # from INFO; NaN if unknown
    depth: np.ndarray  # from INFO; NaN if unknown


class VcfScan:
    """The alleles of a VCF, and the evidence of each sample column for them.

    Attributes:
        alleles: the columns of `AlleleBlock.table`; one row per allele.
        sites: the record-level values; one row per allele.
        evidence: one row per allele and column that may carry it. If `filters.genotypes` is
            false, one for every cell with data.
        format_indices: the index of each distinct FORMAT text.
        genotyped_formats: indices of the FORMATs with which some cell has a genotype.
        has_zero_allele_number: whether INFO has AN=0, which bcftools writes in a subset without
            genotypes. Checked only until a cell has data.
        invalid_genotypes: line number and text of a column's first cell with an invalid GT.

    Arrays with one element per sample column:
        filled_allele_counts: alleles in whose record the column has data.
        fingerprints: equal for columns that have data in the same records.
        has_genotypes, has_reads: whether any of the column's cells has them.
        format_scores: cells that match FORMAT minus those that do not. Negative for a column of
            annotations.
    """

    def __init__(
        self, header: VcfHeader, blocks: Iterable[ColumnTable], reasons: ExclusionReasonTable
    ) -> None:
        self.header = header
        self.reasons = reasons
        self.column_count = len(header.sample_names)
        self.filled_allele_counts = np.zeros(self.column_count, int)
        self.fingerprints = np.zeros(self.column_count, int)
        self.has_genotypes = np.zeros(self.column_count, bool)
        self.has_reads = np.zeros(self.column_count, bool)
        self.format_scores = np.zeros(self.column_count, int)
        self.invalid_genotypes: dict[int, tuple[int, str]] = {}
        self.format_indices: dict[str, int] = {}
        self.genotyped_formats: set[int] = set()
        self.has_zero_allele_number = False
        self._effect_field = find_effect_field(header.meta_text)
        self._allele_offset = 0  # alleles in the preceding blocks
        self._allele_filter_statuses: dict[int, str] = {}

        # These lists hold the only references, so that `concatenate_parts` can free the blocks.
        tables, sites, evidence = map(list, zip(*map(self._scan_block, blocks), strict=True))
        self.alleles = pa.concat_tables(tables).unify_dictionaries()
        self.sites: SiteAnnotations = concatenate_parts(sites)
        self.evidence: SampleEvidence = concatenate_parts(evidence)
        if len(tables) > 1:
            release_arrow_memory()
        allele_filter_codes = resolve_allele_filters(
            header.path, self.alleles, self._allele_filter_statuses, reasons
        )
        np.copyto(self.sites.reason_code, allele_filter_codes, where=self.sites.reason_code == 0)

    def _scan_block(self, records: ColumnTable) -> tuple[pa.Table, SiteAnnotations, SampleEvidence]:
        """Parse one block of records, and update the per-column statistics."""
        alleles = AlleleBlock(records, self.reasons)
        record_count = len(records.line_numbers)
        empty_column = pa.repeat("", record_count)
        info_texts = records.text.get("info", empty_column)
        if self._effect_field and "info" in records.text:
            is_accepted = np.bincount(alleles.record_index, alleles.reason_code == 0) > 0
            genes, info_texts = extract_effect_genes(info_texts, self._effect_field, is_accepted)
            alleles.add_genes(genes)
        info = InfoFields(info_texts, alleles)
        format_texts = records.text.get("format", empty_column)
        record_formats = map_distinct(format_texts, self._register_format, np.int16)

        cell_records, cell_columns, needs_parsing, cell_texts = self._find_filled_cells(
            records, record_formats
        )
        alt_counts = np.diff(alleles.record_offsets)
        self.filled_allele_counts += self._sum_by_column(cell_columns, alt_counts[cell_records])
        record_hashes = hash_array(records.line_numbers) >> _HASH_SHIFT
        self.fingerprints += self._sum_by_column(cell_columns, record_hashes[cell_records])

        parts = self._parse_cells(
            records,
            alleles,
            record_formats,
            cell_records[needs_parsing],
            cell_columns[needs_parsing],
            cell_texts,
        )
        no_rows = SampleEvidence.create_blank(cell_columns[:0], cell_columns[:0])
        evidence = concatenate_parts([no_rows, *parts])
        evidence.allele_index[:] += self._allele_offset

        if not self.filled_allele_counts.any():
            self.has_zero_allele_number |= bool(info.has_entry("AN=", "0").any())
        for allele_index, status in info.find_allele_filter_statuses().items():
            self._allele_filter_statuses[self._allele_offset + allele_index] = status
        self._allele_offset += len(alleles)

        # Read counts in INFO are a fallback, for files with at most a tumour and its normal.
        info_reads = np.full((2, len(alleles)), np.nan, np.float32)
        lacks_reads = np.isnan(evidence.allele_fraction + evidence.depth).any()
        if (lacks_reads or not evidence.row_count) and self.column_count <= 2:
            info_reads[:] = info.parse_read_counts(is_single_sample=self.column_count <= 1)
        filled_column_counts = np.bincount(cell_records, minlength=record_count).astype(np.int32)
        format_indices = record_formats[alleles.record_index]
        has_somatic_flag = info.has_entry("SOMATIC")
        somatic_status = info.parse_somatic_status()
        somatic_status[self._requires_somatic_flag()[format_indices] & ~has_somatic_flag] = -1
        sites = SiteAnnotations(
            reason_code=alleles.reason_code,
            failed_filter=alleles.failed_filter,
            somatic_status=somatic_status,
            has_somatic_flag=has_somatic_flag,
            format_index=format_indices,
            filled_column_count=filled_column_counts[alleles.record_index],
            allele_fraction=info_reads[0],
            depth=info_reads[1],
        )
        return alleles.table, sites, evidence

    def _requires_somatic_flag(self) -> np.ndarray:
        """Return, per FORMAT, whether a record without SOMATIC is germline, even if none has it.

        Octopus's cancer mode writes both kinds of call, and declares SOMATIC with MAP_HF or
        MAP_VAF. In a merged file, PQ distinguishes its records from those of other callers.
        """
        is_cancer_mode = self.header.declares_field("INFO", "SOMATIC") and any(
            self.header.declares_field("FORMAT", key) for key in ("MAP_HF", "MAP_VAF")
        )
        has_phase_quality = ["PQ" in text.split(":") for text in self.format_indices]
        return np.array(has_phase_quality, bool) & is_cancer_mode

    def _register_format(self, format_text: str) -> int:
        return self.format_indices.setdefault(format_text, len(self.format_indices))

    def _sum_by_column(self, columns: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(columns, weights, self.column_count).astype(int)

    def _find_filled_cells(
        self, records: ColumnTable, record_formats: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, pa.Array]:
        """Find the cells with data, and update the column statistics for empty and 0/0 cells.

        Return the record index and the column index of each cell with data, a mask of those that
        need parsing, and the texts of the latter.
        """
        all_texts = records.sample_cells  # column after column
        assert all_texts is not None
        column_length = max(len(records.line_numbers), 1)
        empty_cell_columns = np.flatnonzero(_get_lengths(all_texts) == 0) // column_length
        self.format_scores -= self._sum_by_column(empty_cell_columns)

        # A cell that consists of missing values and separators, such as `./.:.`, has no data.
        cell_indices = np.flatnonzero(_get_lengths(pc.ascii_ltrim(all_texts, "./|:,;")))
        cell_columns, cell_records = np.divmod(cell_indices, column_length)
        texts = all_texts.take(cell_indices)

        starts_with_gt = np.array([text.startswith("GT") for text in self.format_indices], bool)
        prefixes = pc.binary_slice(texts.view(pa.binary()), 0, _HOM_REF_LENGTH + 1)
        has_gt = starts_with_gt[record_formats[cell_records]]
        is_padding = has_gt & _is_reference_padding(texts)
        is_hom_ref = is_padding | (has_gt & np.asarray(pc.is_in(prefixes, _HOM_REF_PREFIXES)))
        has_more_fields = _get_lengths(texts) > _HOM_REF_LENGTH
        is_called_hom_ref = is_hom_ref & ~is_padding

        self.has_genotypes[cell_columns[is_hom_ref]] = True
        self.has_reads[cell_columns[is_called_hom_ref & has_more_fields]] = True
        self.format_scores += self._sum_by_column(cell_columns[is_hom_ref])
        hom_ref_counts = np.bincount(record_formats[cell_records[is_called_hom_ref]])
        self.genotyped_formats.update(np.flatnonzero(hom_ref_counts))

        needs_parsing = ~(is_hom_ref if self.reasons.filters.genotypes else is_padding)
        return (
            cell_records[~is_padding],
            cell_columns[~is_padding],
            needs_parsing[~is_padding],
            texts.filter(needs_parsing),
        )

    def _parse_cells(
        self,
        records: ColumnTable,
        alleles: AlleleBlock,
        record_formats: np.ndarray,
        cell_records: np.ndarray,
        cell_columns: np.ndarray,
        cell_texts: pa.Array,
    ) -> Iterator[SampleEvidence]:
        """Yield, for each FORMAT, the evidence of the cells for the alleles that they may carry."""
        # Pair each cell with every ALT of its record.
        alt_counts = np.diff(alleles.record_offsets)[cell_records]
        pair_cells = np.arange(len(cell_records)).repeat(alt_counts)
        first_pairs = alt_counts.cumsum() - alt_counts
        first_alleles = alleles.record_offsets[cell_records]
        pair_alleles = np.arange(len(pair_cells)) + (first_alleles - first_pairs)[pair_cells]
        pair_formats = record_formats[cell_records][pair_cells]

        for format_text, format_index in self.format_indices.items():
            pairs = np.flatnonzero(pair_formats == format_index)
            if not len(pairs):
                continue
            texts = cell_texts.take(pair_cells[pairs])
            columns = cell_columns[pair_cells[pairs]]
            evidence = parse_sample_cells(
                format_text, texts, alleles, pair_alleles[pairs], columns, self.reasons
            )
            self._update_column_statistics(evidence, format_index)

            invalid_rows = np.flatnonzero(evidence.format_match == INVALID_GENOTYPE)
            _, first_per_column = np.unique(columns[invalid_rows], return_index=True)
            for row in invalid_rows[first_per_column]:
                line_number = records.line_numbers[alleles.record_index[evidence.allele_index[row]]]
                self.invalid_genotypes.setdefault(columns[row], (line_number, texts[row].as_py()))

            if self.reasons.filters.genotypes:
                genotype_allows = evidence.in_genotype | ~evidence.has_genotype
                evidence = evidence.select_rows(genotype_allows & (evidence.read_support >= 0))
            yield evidence

    def _update_column_statistics(self, evidence: SampleEvidence, format_index: int) -> None:
        columns = evidence.column_index
        matches_format = evidence.format_match == MATCHES_FORMAT
        has_valid_genotype = evidence.has_genotype & matches_format
        self.format_scores += self._sum_by_column(columns, np.where(matches_format, 1, -1))
        self.has_genotypes[columns[has_valid_genotype]] = True
        self.has_reads[columns[evidence.read_support != 0]] = True
        if has_valid_genotype.any():
            self.genotyped_formats.add(format_index)


def _is_reference_padding(cell_texts: pa.Array) -> np.ndarray:
    """Return whether each cell has a reference genotype of any ploidy, then only missing values.

    Where a file has no record, `bcftools merge --missing-to-ref` writes such a cell with the
    record's highest ploidy: `0/0:.:.` or `0/0/0:.:.`.
    """
    after_genotype = pc.ascii_ltrim(cell_texts, "0/|")
    has_more_fields = np.asarray(pc.starts_with(after_genotype, ":"))
    return has_more_fields & (_get_lengths(pc.ascii_ltrim(after_genotype, ".:,")) == 0)


def _get_lengths(texts: pa.Array) -> np.ndarray:
    return pc.binary_length(texts).to_numpy()


def concatenate_parts[T: (SiteAnnotations, SampleEvidence)](parts: list[T]) -> T:
    """Concatenate `parts` field by field. The list is emptied, to lower the peak memory."""
    part_type = type(parts[0])
    arrays_by_field = list(zip(*parts, strict=True))
    parts.clear()
    return part_type(*(np.concatenate(arrays_by_field.pop(0)) for _ in part_type._fields))
