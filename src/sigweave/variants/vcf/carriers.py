"""Determining which alleles of a VCF each tumour carries, and which of those are somatic.

A column is a sample column of the VCF, and a cell its text in one record. A row of evidence is one
allele in one column. A reason code says why an allele is excluded; 0 means that it is accepted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sigweave.errors import InputError, format_names
from sigweave.io.columns import ColumnTable
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.calls import (
    AlleleRows,
    CallFilters,
    ExclusionReasonTable,
    VariantCalls,
    filter_calls,
)
from sigweave.variants.vcf.format_fields import SampleEvidence
from sigweave.variants.vcf.header import VcfHeader, open_vcf
from sigweave.variants.vcf.scan import VcfScan, concatenate_parts
from sigweave.variants.vcf.tumors import (
    AMBIGUOUS_NORMAL,
    MAX_NOISE_FRACTION,
    ColumnRoles,
    assign_column_roles,
)

_UNMERGED_FILES_REMEDY = "List each tumour's unmerged file in the sample sheet"
# A FORMAT with this many keys is from a caller, not a placeholder, even if a column has no values.
_MIN_CALLER_FORMAT_KEYS = 3
# VarDict's status is somatic if the normal's allele fraction is below this (its default for -V),
# or if the normal has only one ALT read.
_MAX_SOMATIC_NORMAL_FRACTION = 0.05


def read_vcf_calls(path: str, sources: Sequence[SampleFile], filters: CallFilters) -> VariantCalls:
    """Read the VCF or BCF at `path`, and return the calls of the tumours that `sources` select."""
    with open_vcf(path) as (header, blocks):
        return parse_vcf_calls(header, blocks, sources, filters)


def parse_vcf_calls(
    header: VcfHeader,
    blocks: Iterable[ColumnTable],
    sources: Sequence[SampleFile],
    filters: CallFilters,
) -> VariantCalls:
    """Return the calls in `blocks` of the tumours that `sources` select."""
    reasons = ExclusionReasonTable(filters)
    scan = VcfScan(header, blocks, reasons)
    carried = _select_carried_alleles(scan)
    roles = assign_column_roles(scan, carried, sources)
    rows, absent_counts, unsupported_count = _build_allele_rows(scan, carried, roles)
    alleles = scan.alleles
    del scan, carried  # lowers the peak memory
    calls = filter_calls(header.path, alleles, rows, roles.selected_tumors, reasons)
    for sample, column in roles.selected_tumors:
        calls.excluded_counts[sample, "not_in_tumor"] += int(absent_counts[column])
    return replace(
        calls,
        contig_lengths=header.parse_contig_lengths(),
        unsupported_count=unsupported_count,
        named_by_file=roles.named_by_file,
    )


def attribute_alleles(
    scan: VcfScan, sources: Sequence[SampleFile]
) -> tuple[AlleleRows, list[tuple[str, int]]]:
    """Return the rows of the tumours that `sources` select, and their names and columns."""
    carried = _select_carried_alleles(scan)
    roles = assign_column_roles(scan, carried, sources)
    rows, _, _ = _build_allele_rows(scan, carried, roles)
    return rows, roles.selected_tumors


def is_noise_in_normal(fractions: np.ndarray, is_marked_somatic: np.ndarray) -> np.ndarray:
    """Return whether an allele in a normal's genotype, at `fractions` of its reads, is noise."""
    return is_marked_somatic & (fractions < MAX_NOISE_FRACTION)


def _select_carried_alleles(scan: VcfScan) -> SampleEvidence:
    """Return the rows of `scan.evidence` whose column carries the allele.

    A genotype must contain the allele, and the reads must not rule it out: Mutect2 gives every
    tumour 0/1. With `./.` the reads alone decide, unless it is a no-call, which means that both
    the column and the cell's caller have genotypes elsewhere.
    """
    evidence = scan.evidence
    expects_genotype = _is_from_genotyping_caller(scan) & scan.has_genotypes[evidence.column_index]
    genotype_allows = np.where(evidence.has_genotype, evidence.in_genotype, ~expects_genotype)
    return evidence.select_rows(genotype_allows & (evidence.read_support >= 0))


def _is_from_genotyping_caller(scan: VcfScan) -> np.ndarray:
    """Return, per row of `scan.evidence`, whether cells of the same caller have genotypes.

    FORMAT identifies the caller. In a merged record it is the union of several, such as CaVEMan's
    and Pindel's, which differ in the field that holds the read count.
    """
    evidence = scan.evidence
    format_indices = scan.sites.format_index[evidence.allele_index]
    has_source = evidence.read_source > 0
    source_count = int(evidence.read_source.max(initial=0)) + 1
    is_genotyped = np.zeros((len(scan.format_indices), source_count), bool)
    rows = evidence.has_genotype & has_source
    is_genotyped[format_indices[rows], evidence.read_source[rows]] = True
    # A cell or a FORMAT without read counts to compare follows the FORMAT as a whole.
    for format_index in scan.genotyped_formats:
        if not is_genotyped[format_index].any():
            is_genotyped[format_index] = True
        is_genotyped[format_index, 0] = True
    return is_genotyped[format_indices, evidence.read_source]


def _build_allele_rows(
    scan: VcfScan, carried: SampleEvidence, roles: ColumnRoles
) -> tuple[AlleleRows, np.ndarray, int]:
    """Return the rows of the selected tumours, with their exclusion reasons.

    Also return, per column, the number of alleles that are not in the tumour and have no row; and
    `VariantCalls.unsupported_count`.
    """
    sites = scan.sites
    reasons = scan.reasons
    columns = sorted({column for _, column in roles.selected_tumors})
    is_single_tumor = len(roles.tumors) == 1
    absent_counts = np.zeros(scan.column_count + 1, int)  # the last is for a file without samples
    if not reasons.filters.genotypes or (is_single_tumor and _is_uninformative(scan, columns[0])):
        evidence = _append_missing_alleles(scan, scan.evidence.select_columns(columns), columns)
        carried_count = evidence.row_count  # every allele counts as carried
    else:
        evidence = carried.select_columns(columns)
        carried_count = evidence.row_count
        _validate_attribution(scan, roles, evidence)
        if is_single_tumor:
            evidence = _append_missing_alleles(scan, evidence, columns)
        else:
            # A record counts for the tumours that have data in it or, if none has, for all.
            column_counts = np.bincount(evidence.column_index, minlength=scan.column_count)
            absent_counts[:-1] = scan.filled_allele_counts - column_counts
            absent_counts += np.count_nonzero(sites.filled_column_count == 0)

    allele_index = evidence.allele_index
    is_absent = np.repeat([False, True], [carried_count, evidence.row_count - carried_count])
    codes = sites.reason_code[allele_index]
    codes = np.where(codes, codes, evidence.reason_code)
    is_non_somatic = _is_non_somatic(scan, roles, evidence, carried)
    codes = reasons.apply_reason(codes, is_non_somatic, "not_somatic")
    accepted_absent_alleles = allele_index[is_absent & (codes == 0)]
    unsupported_count = int(np.count_nonzero(sites.filled_column_count[accepted_absent_alleles]))
    codes = reasons.apply_reason(codes, is_absent, "not_in_tumor")

    if is_single_tumor:  # then the read counts in INFO are those of the tumour
        _fill_missing_values(evidence.allele_fraction, sites.allele_fraction, allele_index)
        _fill_missing_values(evidence.depth, sites.depth, allele_index)
    rows = AlleleRows(
        allele_index=allele_index,
        tumor_index=evidence.column_index,
        reason_code=codes,
        allele_fraction=evidence.allele_fraction,
        depth=evidence.depth,
        phase=evidence.phase,
    )
    return rows, absent_counts, unsupported_count


def _fill_missing_values(
    values: np.ndarray, site_values: np.ndarray, allele_index: np.ndarray
) -> None:
    """Replace each NaN in `values`, in place, with its allele's element of `site_values`."""
    missing_rows = np.flatnonzero(np.isnan(values))
    values[missing_rows] = site_values[allele_index[missing_rows]]


def _is_uninformative(scan: VcfScan, column: int) -> bool:
    """Return whether `column` is only a placeholder, so that every record is its call.

    A tumour without mutations in a subset of a merged file also lacks genotypes and reads. It is
    recognised by a caller's FORMAT, or by AN=0.
    """
    if column == scan.column_count:  # the file has no sample column
        return True
    if scan.has_genotypes[column] or scan.has_reads[column]:
        return False
    has_caller_format = any(
        len(format_text.split(":")) >= _MIN_CALLER_FORMAT_KEYS
        for format_text in scan.format_indices
    )
    return not (has_caller_format or scan.has_zero_allele_number)


def _append_missing_alleles(
    scan: VcfScan, evidence: SampleEvidence, columns: list[int]
) -> SampleEvidence:
    """Append blank rows to `evidence`, so that each of the sorted `columns` has every allele."""
    is_missing = np.ones((len(columns), len(scan.alleles)), bool)
    is_missing[np.searchsorted(columns, evidence.column_index), evidence.allele_index] = False
    column_ranks, allele_index = np.nonzero(is_missing)
    if not len(allele_index):
        return evidence
    blank_rows = SampleEvidence.create_blank(allele_index, np.take(columns, column_ranks))
    return concatenate_parts([evidence, blank_rows])


def _reject_alleles(scan: VcfScan, allele_indices: np.ndarray, message: str) -> None:
    """Raise `InputError` at the line of the first of `allele_indices`, if there is any."""
    if len(allele_indices):
        line_number = scan.alleles["line"][allele_indices.min()].as_py()
        raise InputError(message, scan.header.path, line_number)


def _validate_attribution(scan: VcfScan, roles: ColumnRoles, evidence: SampleEvidence) -> None:
    """Raise `InputError` if an allele, or its FILTER, cannot be attributed to a tumour."""
    allele_index = evidence.allele_index
    depends_on_reads = (scan.sites.reason_code[allele_index] == 0) & ~evidence.has_genotype
    _reject_alleles(
        scan,
        allele_index[depends_on_reads & evidence.has_pooled_reads],
        "a tumour has no genotype, and its read count may belong to any ALT."
        f" {_UNMERGED_FILES_REMEDY}, or merge with `-m none`.",
    )
    if len(roles.tumors) > 1 and roles.is_joint:
        names = format_names(scan.header.sample_names[column] for column in roles.tumors)
        _reject_alleles(
            scan,
            allele_index[depends_on_reads & (evidence.read_support == 0)],
            f"neither genotypes nor read counts show which of {names} has this allele."
            f" {_UNMERGED_FILES_REMEDY}.",
        )
    if scan.header.is_merged:
        has_merged_failure = scan.sites.failed_filter & _is_merged_record(scan, roles)
        _reject_alleles(
            scan,
            allele_index[has_merged_failure[allele_index]],
            "FILTER is merged from several tumours, and may apply to only some of them."
            f" {_UNMERGED_FILES_REMEDY}, or drop the failed calls before merging:"
            " bcftools view -f PASS,.",
        )


def _is_merged_record(scan: VcfScan, roles: ColumnRoles) -> np.ndarray:
    """Return, per allele, whether its record combines several files and has the INFO of one."""
    columns_per_file = 2 if roles.normals else 1
    return (scan.sites.filled_column_count > columns_per_file) & (not roles.is_joint)


def _is_non_somatic(
    scan: VcfScan, roles: ColumnRoles, evidence: SampleEvidence, carried: SampleEvidence
) -> np.ndarray:
    """Return, per row of `evidence`, whether INFO or the normal's genotype says non-somatic."""
    allele_index = evidence.allele_index
    is_accepted = scan.sites.reason_code[allele_index] == 0
    is_merged_record = _is_merged_record(scan, roles)[allele_index]
    normal_columns = roles.matched_normals[evidence.column_index]
    has_normal = normal_columns >= 0
    column_has_genotypes = np.append(scan.has_genotypes, False)  # never empty
    has_genotyped_normal = has_normal & column_has_genotypes[normal_columns.clip(min=0)]

    is_marked = scan.sites.somatic_status[allele_index] < 0
    is_marked |= _lacks_somatic_flag(scan, evidence, is_merged_record, has_normal)
    if scan.header.is_merged and is_marked.any():
        _reject_alleles(
            scan,
            allele_index[is_accepted & is_merged_record & ~has_genotyped_normal],
            "the somatic status is merged from several tumours, and may apply to only some of"
            f" them. {_UNMERGED_FILES_REMEDY}.",
        )
    # The INFO of a merged record may be another tumour's, so there the normal alone decides.
    is_marked &= ~(is_merged_record & has_genotyped_normal)
    if not scan.reasons.filters.genotypes:
        return is_marked

    germline = _select_germline_alleles(scan, roles, carried)
    if not germline.row_count:
        return is_marked
    is_undecided = is_accepted & ~is_marked & (normal_columns == AMBIGUOUS_NORMAL)
    names = format_names(scan.header.sample_names[column] for column in roles.normals)
    _reject_alleles(
        scan,
        allele_index[is_undecided & np.isin(allele_index, germline.allele_index)],
        f"a normal also has this allele, and it is unclear which of {names} belongs to which"
        " tumour. Name each tumour's normal in a column `normal` of the sample sheet.",
    )
    # Compare (allele, normal column) pairs as single integers.
    column_count = np.int64(scan.column_count)
    germline_pairs = germline.allele_index * column_count + germline.column_index
    is_in_normal = np.isin(allele_index * column_count + normal_columns, germline_pairs)
    return is_marked | (has_genotyped_normal & is_in_normal)


def _select_germline_alleles(
    scan: VcfScan, roles: ColumnRoles, carried: SampleEvidence
) -> SampleEvidence:
    """Return the alleles in the normals' genotypes, except noise at calls marked as somatic.

    A merged record has the status of its first file, so each patient's is derived from the normal.
    """
    germline = carried.select_columns(roles.normals)
    germline = germline.select_rows(germline.has_genotype)
    allele_index = germline.allele_index
    fractions = germline.allele_fraction
    statuses = scan.sites.somatic_status[allele_index]
    is_marked_somatic = scan.sites.has_somatic_flag[allele_index] | (statuses > 0)
    has_merged_status = (statuses != 0) & _is_merged_record(scan, roles)[allele_index]
    has_single_read = np.round(fractions * germline.depth) <= 1
    is_derived_somatic = (fractions < _MAX_SOMATIC_NORMAL_FRACTION) | has_single_read
    is_somatic = np.where(has_merged_status, is_derived_somatic, is_marked_somatic)
    return germline.select_rows(~is_noise_in_normal(fractions, is_somatic))


def _lacks_somatic_flag(
    scan: VcfScan, evidence: SampleEvidence, is_merged_record: np.ndarray, has_normal: np.ndarray
) -> np.ndarray:
    """Return, per row of `evidence`, whether it lacks a SOMATIC flag that comparable calls have.

    Calls of the same column are comparable. If the tumour has a normal they must also have the
    same FORMAT, since a different one indicates a different caller.
    """
    has_flag = scan.sites.has_somatic_flag[evidence.allele_index]
    if has_flag.all() or not has_flag.any():
        return np.zeros(len(has_flag), bool)
    columns = evidence.column_index
    column_format_pairs = columns.astype(int) * len(scan.format_indices)
    column_format_pairs += scan.sites.format_index[evidence.allele_index]
    has_reliable_flag = has_flag & ~is_merged_record
    expects_flag = np.isin(column_format_pairs, column_format_pairs[has_reliable_flag])
    expects_flag |= np.isin(columns, columns[has_reliable_flag]) & ~has_normal
    is_flag_declared = scan.header.declares_field("INFO", "SOMATIC")
    return expects_flag & ~has_flag & (evidence.has_genotype | is_flag_declared)
