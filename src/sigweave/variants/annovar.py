"""Applying the rules for VCFs to the records that ANNOVAR copies into its Otherinfo columns.

Each row has one ALT in its own columns, and the whole VCF record, without the VCF's header.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError
from sigweave.io.column_roles import describe_missing_columns
from sigweave.io.columns import ColumnTable
from sigweave.io.delimited import Header
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.alleles import iter_trimmed_alleles
from sigweave.variants.calls import AlleleRows, ExclusionReasonTable
from sigweave.variants.table_layout import OTHERINFO_PREFIX, TableLayout
from sigweave.variants.table_samples import TableSamples, select_tumors
from sigweave.variants.vcf.carriers import attribute_alleles
from sigweave.variants.vcf.header import RECORD_COLUMNS, VcfHeader
from sigweave.variants.vcf.scan import VcfScan

# CHROM to INFO. What precedes them, such as the zygosity, depends on ANNOVAR's options.
_RECORD_PATTERN = re.compile(r"(?i)(^|\t)[^\t]+\t\d+(\.0)?\t[^\t]*\t[ACGTN]+\t[^\t]+(\t[^\t]*){3}")
_DETECTION_ROWS = 200


class EmbeddedVcf:
    """The VCF records in the rows of an ANNOVAR table."""

    def __init__(self, records: ColumnTable, layout: TableLayout, cells: pa.Array, offset: int):
        """`cells` has a list of Otherinfo values per row, in which CHROM is at index `offset`."""
        self._records = records
        self._layout = layout
        self._cells = cells
        self._offset = offset

    @classmethod
    def find_in_table(cls, records: ColumnTable, layout: TableLayout) -> EmbeddedVcf | None:
        """Return the VCF in the Otherinfo columns of `records`, or None if they have none."""
        columns = [text for role, text in records.text.items() if role.startswith(OTHERINFO_PREFIX)]
        if not columns:
            return None
        lines = pc.binary_join_element_wise(*columns, "\t")  # a CSV has all values in one cell
        for line in lines[:_DETECTION_ROWS].to_pylist():
            if match := _RECORD_PATTERN.search(line):
                cells = pc.split_pattern(pc.ascii_rtrim(lines, "\t"), "\t")
                return cls(records, layout, cells, offset=line[: match.end(1)].count("\t"))
        _validate_no_filter_column(records, layout)
        return None

    def refine_rows(
        self,
        rows: AlleleRows,
        samples: TableSamples,
        sources: Sequence[SampleFile],
        reasons: ExclusionReasonTable,
    ) -> tuple[AlleleRows, list[tuple[str, int]]]:
        """Return `rows`, which has one per table row, with the VCF's verdicts and read counts.

        Also return the selected tumours. The sheet's `tumor` is a name in the table's sample
        column, or else the Otherinfo column of the tumour.
        """
        if len(samples.names) == 1 and "sample" not in self._records.text:
            named_sources = [replace(row, sample=row.sample or samples.names[0]) for row in sources]
            groups = [(np.arange(len(rows.allele_index)), named_sources)]
        else:
            groups = self._group_rows_by_sample(samples, sources)
        tumors = sorted(
            (
                tumor
                for row_indices, group_sources in groups
                for tumor in self._attribute_rows(rows, row_indices, group_sources, reasons)
            ),
            key=lambda tumor: tumor[0],
        )
        parts = [
            part._replace(tumor_index=np.full(len(part.allele_index), index, np.int32))
            for index, (_, part) in enumerate(tumors)
        ]
        selected_tumors = [(sample, index) for index, (sample, _) in enumerate(tumors)]
        return AlleleRows(*map(np.concatenate, zip(*parts, strict=True))), selected_tumors

    def _group_rows_by_sample(
        self, samples: TableSamples, sources: Sequence[SampleFile]
    ) -> list[tuple[np.ndarray, list[SampleFile]]]:
        column_sources = {
            source.sample: source
            for source in sources
            if source.tumor.lower().startswith(OTHERINFO_PREFIX)
        }
        name_sources = [
            replace(source, tumor="") if source.sample in column_sources else source
            for source in sources
        ]
        return [
            (
                np.flatnonzero(samples.name_indices == index),
                [column_sources.get(sample, SampleFile(sources[0].path, sample))],
            )
            for sample, index in select_tumors(name_sources, samples.names, self._layout)
        ]

    def _attribute_rows(
        self,
        rows: AlleleRows,
        row_indices: np.ndarray,
        sources: Sequence[SampleFile],
        reasons: ExclusionReasonTable,
    ) -> list[tuple[str, AlleleRows]]:
        """Return the name and the rows of each tumour that `sources` select from `row_indices`."""
        header, block = self._build_vcf(row_indices)
        scan = VcfScan(header, [block], reasons)
        vcf_rows, selected_tumors = attribute_alleles(scan, sources)
        allele_indices = self._match_alleles(block, row_indices)
        table_rows = AlleleRows(*(values[row_indices] for values in rows))
        codes = reasons.apply_reason(table_rows.reason_code, allele_indices < 0, "ambiguous_allele")

        def build_tumor_rows(column: int) -> AlleleRows:
            is_selected = vcf_rows.tumor_index == column

            def gather_values(values: np.ndarray, default: float) -> np.ndarray:
                by_allele = np.full(len(scan.alleles), default, values.dtype)
                by_allele[vcf_rows.allele_index[is_selected]] = values[is_selected]
                return by_allele[allele_indices]

            def fill_missing(table_values: np.ndarray, values: np.ndarray) -> np.ndarray:
                return np.where(np.isnan(table_values), gather_values(values, np.nan), table_values)

            vcf_codes = gather_values(vcf_rows.reason_code, reasons.get_code("not_in_tumor"))
            return table_rows._replace(
                reason_code=np.where(codes, codes, vcf_codes),
                allele_fraction=fill_missing(table_rows.allele_fraction, vcf_rows.allele_fraction),
                depth=fill_missing(table_rows.depth, vcf_rows.depth),
                phase=gather_values(vcf_rows.phase, 0),
            )

        return [(sample, build_tumor_rows(column)) for sample, column in selected_tumors]

    def _build_vcf(self, row_indices: np.ndarray) -> tuple[VcfHeader, ColumnTable]:
        """Return a header, whose columns are named Otherinfo1 and so on, and the records."""
        cells = self._cells.take(row_indices)
        starts = cells.offsets.to_numpy()[:-1] + self._offset
        widths = np.diff(cells.offsets.to_numpy()) - self._offset
        column_count = max(int(widths.max()), RECORD_COLUMNS["info"] + 1)
        columns = [
            cells.values.take(pa.array(starts + index, mask=widths <= index)).fill_null("")
            for index in range(column_count)
        ]
        text = {name: columns[i] for name, i in RECORD_COLUMNS.items() if i < column_count}
        sample_cells = pa.chunked_array(columns[RECORD_COLUMNS["format"] + 1 :], pa.string())
        path = str(self._records.path)
        line_numbers = self._records.line_numbers[row_indices]
        names = tuple(f"Otherinfo{self._offset + index + 1}" for index in range(column_count))
        header = VcfHeader(path, "", Header(names, "\t", self._layout.header.line_number))
        return header, ColumnTable(path, text, line_numbers, sample_cells.combine_chunks())

    def _match_alleles(self, block: ColumnTable, row_indices: np.ndarray) -> np.ndarray:
        """Return the index of each row's own ALT among all those of `block`, or -1."""
        alt_lists = pc.split_pattern(block["alt"], ",")
        offsets = alt_lists.offsets.to_numpy()
        allele_indices = offsets[:-1].copy()
        for index in np.flatnonzero(np.diff(offsets) > 1):
            row_alleles = tuple(
                self._records[role][row_indices[index]].as_py().upper().strip("-")
                for role in ("ref", "alt")
            )
            ref = block["ref"][index].as_py().upper()
            matches = (
                allele_index
                for allele_index, alt in enumerate(alt_lists[index].as_py(), offsets[index])
                if row_alleles in iter_trimmed_alleles(ref, alt.upper())
            )
            allele_indices[index] = next(matches, -1)
        return allele_indices


def _validate_no_filter_column(records: ColumnTable, layout: TableLayout) -> None:
    """Raise `InputError` if an Otherinfo column outside a whole VCF record holds FILTER values."""
    if "filter" in records.text:
        return
    for role, index in layout.column_indices.items():
        if role.startswith(OTHERINFO_PREFIX) and pc.any(pc.equal(records[role], "PASS")).as_py():
            raise InputError(
                f"{describe_missing_columns(layout.header, ['filter'])} Column {index + 1} has the"
                " value PASS, but is not part of a whole VCF record.",
                records.path,
            )
