"""Reader for tables with one mutation per row. `table_layout` lists the formats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.io.column_roles import describe_missing_columns
from sigweave.io.columns import ColumnTable, read_blocks
from sigweave.io.compression import open_bytes
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.annovar import EmbeddedVcf
from sigweave.variants.calls import (
    AlleleRows,
    CallFilters,
    ExclusionReasonTable,
    VariantCalls,
    filter_calls,
)
from sigweave.variants.contexts import parse_flanks, parse_label_alleles
from sigweave.variants.genes import blank_nearby_genes
from sigweave.variants.records import AlleleBlock
from sigweave.variants.table_cells import standardise_cells
from sigweave.variants.table_layout import TableLayout, detect_table_layout, read_table_columns
from sigweave.variants.table_samples import (
    parse_patients,
    parse_samples,
    select_tumors,
    validate_unique_names,
)
from sigweave.variants.table_status import find_absent_rows, find_non_somatic_rows
from sigweave.variants.vcf.carriers import parse_vcf_calls
from sigweave.variants.vcf.header import RECORD_COLUMNS, VcfHeader
from sigweave.variants.vep import convert_vep_records


def read_table_calls(
    path: str, sources: Sequence[SampleFile], filters: CallFilters
) -> VariantCalls:
    """Read the table at `path`, and return the calls of the samples that `sources` select."""
    layout = detect_table_layout(path, sources[0].column_names)
    if layout.table_format == "VCF":
        return _read_vcf_table(path, layout, sources, filters)
    records = read_table_columns(path, layout, layout.column_indices)
    if layout.table_format == "VEP":
        records = convert_vep_records(records)
    elif not layout.has_alleles:
        records = replace(records, text={**records.text, **parse_label_alleles(records, "channel")})
    records, lacks_position = standardise_cells(records, layout)
    reasons = ExclusionReasonTable(filters)
    alleles = AlleleBlock(records, reasons, shift_insertions=layout.table_format != "ICGC")
    record_index = alleles.record_index
    reason_codes = alleles.reason_code
    reason_codes[lacks_position[record_index]] = reasons.get_code("no_position")
    is_non_somatic = find_non_somatic_rows(records, filters)[record_index]
    reason_codes = reasons.apply_reason(reason_codes, is_non_somatic, "not_somatic")
    if (genes := records.text.get("gene")) is not None:
        if "consequence" in records.text:
            genes = blank_nearby_genes(genes, records["consequence"])
        alleles.add_genes(genes)
    flank_length = 0
    if (contexts := records.text.get("context", records.text.get("channel"))) is not None:
        flanks, is_contradicted, flank_length = parse_flanks(
            contexts.dictionary_encode().take(record_index), alleles.ref, alleles.alt
        )
        alleles.table = alleles.table.append_column("flanks", pa.array(flanks))
        reason_codes = reasons.apply_reason(reason_codes, is_contradicted, "ref_mismatch")

    samples = parse_samples(records, layout, sources)
    fractions, depths = _parse_read_counts(records, filters).astype(np.float32)[:, record_index]
    if filters.genotypes and "alt_count" in records.text:
        is_absent = find_absent_rows(records, samples.name_indices)[record_index] & (depths > 0)
        reason_codes = reasons.apply_reason(reason_codes, is_absent, "not_in_tumor")
    rows = AlleleRows(
        allele_index=np.arange(len(alleles), dtype=np.int32),
        tumor_index=samples.name_indices[record_index],
        reason_code=reason_codes,
        allele_fraction=fractions,
        depth=depths,
        phase=np.zeros(len(alleles), np.int32),
    )
    if embedded_vcf := EmbeddedVcf.find_in_table(records, layout):
        message = "Alt is {}, but ANNOVAR has one allele per row. Split the row."
        records.reject_rows(np.diff(alleles.record_offsets) > 1, "alt", message)
        rows, selected_tumors = embedded_vcf.refine_rows(rows, samples, sources, reasons)
    else:
        selected_tumors = select_tumors(sources, samples.names, layout)
        validate_unique_names(records, samples.names, selected_tumors)
        _validate_read_columns(records, layout, filters)
    calls = filter_calls(path, alleles.table, rows, selected_tumors, reasons)
    return replace(
        calls,
        patients=parse_patients(records),
        named_by_file=samples.named_by_file,
        flank_length=flank_length,
        has_strands=layout.has_alleles,
    )


def _read_vcf_table(
    path: str, layout: TableLayout, sources: Sequence[SampleFile], filters: CallFilters
) -> VariantCalls:
    """Read a VCF that was saved as a table: with a title, quotes or another delimiter."""
    header = VcfHeader(path, "", layout.header, [*layout.column_indices.values()])
    columns = {name: layout.column_indices[name] for name in RECORD_COLUMNS}
    with open_bytes(path) as stream:
        blocks = read_blocks(
            stream, path, layout.header, columns, sample_columns=header.sample_column_indices
        )
        return parse_vcf_calls(header, blocks, sources, filters)


def _validate_read_columns(records: ColumnTable, layout: TableLayout, filters: CallFilters) -> None:
    """Raise `InputError` if `filters` limits a quantity that no recognised column gives."""
    roles = records.text.keys()
    has_depth = "depth" in roles or roles >= {"alt_count", "ref_count"}
    has_fraction = "allele_fraction" in roles or (has_depth and "alt_count" in roles)
    for key, role, is_missing in (
        ("min_depth", "depth", filters.min_depth and not has_depth),
        (
            "min_allele_fraction",
            "allele_fraction",
            filters.min_allele_fraction and not has_fraction,
        ),
        (
            "max_allele_fraction",
            "allele_fraction",
            filters.max_allele_fraction < 1 and not has_fraction,
        ),
    ):
        if is_missing and len(records.line_numbers):
            raise InputError(
                f"{describe_missing_columns(layout.header, [role])} Without it, `filters.{key}`"
                " would have no effect. A repeated column, or an `AF` that may be a population's,"
                " is not used.",
                records.path,
            )


def _parse_read_counts(records: ColumnTable, filters: CallFilters) -> np.ndarray:
    """Return the allele fractions and depths, of shape (2, records); NaN where unknown.

    An unparsable value is an error only if `filters` limits the fraction or the depth.
    """
    strict = filters.has_fraction_limit or filters.min_depth > 0
    alt_reads, ref_reads, depths = (
        records.parse_optional_numbers(role, integer_valued=True, strict=strict)
        for role in ("alt_count", "ref_count", "depth")
    )
    fractions = records.parse_optional_numbers("allele_fraction", strict=strict)
    if np.count_nonzero(fractions > 1) > np.count_nonzero(fractions <= 1):  # percentages
        fractions = fractions / 100
    if filters.has_fraction_limit and "allele_fraction" in records.text:
        message = "the allele fraction {} is above 1. Write all as fractions, or all in percent."
        records.reject_rows(fractions > 1, "allele_fraction", message)
    depths = np.where(depths >= 0, depths, alt_reads + ref_reads)
    fractions = np.where(fractions >= 0, fractions, alt_reads / np.maximum(depths, 1))
    fractions[(fractions < 0) | (fractions > 1)] = np.nan
    depths[depths < 0] = np.nan
    return np.array([fractions, depths])
