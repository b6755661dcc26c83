"""Splitting the records of a VCF or a table into one row per ALT allele."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.io.columns import ColumnTable, map_distinct
from sigweave.variants.calls import ExclusionReasonTable

# Spanning deletions, symbolic alleles such as <DEL>, breakends and single breakends.
_SYMBOLIC_PATTERN = re.compile(r"\*|<.+>|.*[\[\]].*|\.[A-Z]+|[A-Z]+\.")
# IUPAC ambiguity codes, and VarScan's alternatives such as A/G.
_AMBIGUOUS_PATTERN = re.compile(r"[ACGTNRYKMSWBDHV]+|[-+ACGTN]+(/[-+ACGTN]+)+")
_INVALID_ALLELE = -1  # in place of a reason code


class AlleleBlock:
    """The ALT alleles of a block of records. All but `record_offsets` have one row per allele.

    Attributes:
        table: the columns chrom, ref, alt, pos, line and alt_index.
        ref, alt: upper-case bases; `-` becomes the empty string.
        record_offsets: index of each record's first allele, followed by the allele count.
        record_index: the allele's record within the block.
        alt_index: the allele's index as in a genotype, so 1 for the first ALT.
        alt_count: number of ALT alleles in the allele's record.
        failed_filter: whether the record's FILTER is rejected.
        reason_code: exclusion reason from FILTER or from the bases; 0 if there is none.
    """

    def __init__(
        self, records: ColumnTable, reasons: ExclusionReasonTable, shift_insertions: bool = False
    ) -> None:
        """Split `records`, which has the columns chrom, pos, ref, alt and optionally filter.

        With `shift_insertions`, an empty REF is positioned at the base before the insertion, as in
        a MAF, and is moved to the base after it.
        """
        lacks_chrom = pc.equal(pc.binary_length(records["chrom"]), 0)
        message = "the chromosome is empty. Fill it in, or remove the row."
        records.reject_rows(lacks_chrom, "chrom", message)
        record_positions = records.parse_positions("pos")

        alt_lists = pc.split_pattern(records["alt"], ",")
        self.record_offsets = alt_lists.offsets.to_numpy()
        self.record_index = pc.list_parent_indices(alt_lists).to_numpy()
        allele_indices = np.arange(len(self), dtype=np.int32)
        self.alt_index = allele_indices - self.record_offsets[self.record_index] + 1
        self.alt_count = np.diff(self.record_offsets)[self.record_index]
        raw_columns = {
            "chrom": records["chrom"].dictionary_encode().take(self.record_index),
            "ref": records["ref"].dictionary_encode().take(self.record_index),
            "alt": alt_lists.flatten().dictionary_encode(),
        }
        line_numbers = records.line_numbers[self.record_index]
        raw_alleles = ColumnTable(records.path, raw_columns, line_numbers)

        self.reason_code = np.zeros(len(self), np.int16)
        if "filter" in records.text:
            filter_codes = map_distinct(records["filter"], reasons.get_filter_code, np.int16)
            self.reason_code = filter_codes[self.record_index]
        self.failed_filter = self.reason_code > 0
        self.ref = self._parse_bases(raw_alleles, "ref", reasons)
        self.alt = self._parse_bases(raw_alleles, "alt", reasons)

        positions = record_positions[self.record_index]
        if shift_insertions:
            positions = positions + map_distinct(self.ref, lambda ref: not ref, bool)
        self.table = pa.table(
            raw_columns | {"ref": self.ref, "alt": self.alt, "pos": positions, "line": line_numbers}
        ).append_column("alt_index", pa.array(self.alt_index.astype(np.int16)))

    def __len__(self) -> int:
        return len(self.record_index)

    def add_genes(self, record_genes: pa.Array) -> None:
        """Add the column gene to `table`, from one text per record."""
        genes = record_genes.dictionary_encode().take(self.record_index)
        self.table = self.table.append_column("gene", genes)

    def _parse_bases(
        self, raw_alleles: ColumnTable, column_name: str, reasons: ExclusionReasonTable
    ) -> pa.Array:
        """Return the bases of column `ref` or `alt`, and exclude values that are not bases."""

        def get_reason_code(allele: str) -> int:
            allele = allele.strip().upper()
            if re.fullmatch("[ACGT]+|-", allele):
                return 0
            if _AMBIGUOUS_PATTERN.fullmatch(allele):
                return reasons.get_code("ambiguous_allele")
            if column_name == "alt" and allele == ".":
                return reasons.get_code("no_change")
            if _SYMBOLIC_PATTERN.fullmatch(allele):
                return reasons.get_code("symbolic_allele")
            return _INVALID_ALLELE

        column = raw_alleles[column_name]
        codes = map_distinct(column, get_reason_code, np.int16)
        message = f"{column_name.upper()} is {{}}. Write it as bases, or as - if it has none."
        raw_alleles.reject_rows(codes == _INVALID_ALLELE, column_name, message)
        self.reason_code = np.where(self.reason_code == 0, codes, self.reason_code)
        distinct_bases = pc.ascii_upper(pc.ascii_trim(column.dictionary, " -")).dictionary_encode()
        return distinct_bases.take(column.indices)
