"""`VariantCalls`, the result of every variant reader, and the filters that the readers share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.variants.contexts import UNKNOWN_FLANKS

FILE_SUFFIX_PATTERN = "[vb]cf|maf"
READ_COLUMNS = ["allele_fraction", "depth"]
# A phase is `phase_set << HAPLOTYPE_BITS | haplotype_mask`, or 0 if it is unknown. The mask has a
# bit for each haplotype that carries the allele.
HAPLOTYPE_BITS = 8
_DICTIONARY_STRING = pa.dictionary(pa.int32(), pa.string())
# `pos` is the first base of `ref` or, if `ref` is empty, the base after the insertion.
# `flanks` is defined in `contexts.py`.
CALL_SCHEMA = pa.schema(
    dict.fromkeys(("sample", "chrom", "ref", "alt", "file"), _DICTIONARY_STRING)
    | {"pos": pa.int64(), "line": pa.int32(), "phase": pa.int32(), "flanks": pa.int16()}
    | {"alt_index": pa.int16()}  # 1 for the first ALT of the record at `line`
    | dict.fromkeys(READ_COLUMNS, pa.float32())
)
# Of a file that names genes. `genes.split_gene_names` parses a value.
GENE_CALL_SCHEMA = CALL_SCHEMA.append(pa.field("gene", _DICTIONARY_STRING))
# `bcftools merge --force-samples` prefixes a repeated name with the file's number, as in 2:TUMOR.
_PLACEHOLDER_PATTERN = re.compile(r"(?i)(\d+:)?(|tumou?r|sample|_*unknown_*|default)")


@dataclass(frozen=True)
class CallFilters:
    """The keys of the config section `filters` that can be applied to one file on its own."""

    accept: Sequence[str] = ("PASS",)
    min_allele_fraction: float = 0
    min_depth: int = 0
    max_allele_fraction: float = 1
    genotypes: bool = True

    @property
    def has_fraction_limit(self) -> bool:
        return self.min_allele_fraction > 0 or self.max_allele_fraction < 1


class ExclusionReasonTable:
    """Assigns integer codes to exclusion reasons. Code 0 means that an allele is not excluded."""

    def __init__(self, filters: CallFilters) -> None:
        self.filters = filters
        self.codes = {"": 0}
        # SITE is the passing value of Mutect2's AS_FilterStatus.
        self._accepted_labels = {"", ".", "pass", "site", *map(str.lower, filters.accept)}

    def get_code(self, reason: str) -> int:
        """Return the code of `reason`, registering it on first use."""
        return self.codes.setdefault(reason, len(self.codes))

    def get_filter_code(self, filter_value: str) -> int:
        """Return the code of `get_filter_reason(filter_value)`."""
        return self.get_code(self.get_filter_reason(filter_value))

    def get_filter_reason(self, filter_value: str) -> str:
        """Return `filter:LABEL` for the first rejected label of a FILTER value, or "" if none."""
        if "any" not in self._accepted_labels:
            for label in re.split("[;,]", filter_value):
                if label.lower() not in self._accepted_labels:
                    return f"filter:{label}"
        return ""

    def apply_reason(self, reason_codes: np.ndarray, mask: np.ndarray, reason: str) -> np.ndarray:
        """Return `reason_codes` with `reason` set where `mask` is true and the code is still 0."""
        return np.where(mask & (reason_codes == 0), np.int16(self.get_code(reason)), reason_codes)


@dataclass(frozen=True)
class VariantCalls:
    """The alleles of one file that passed `CallFilters`, and counts of those that did not."""

    path: str
    table: pa.Table  # `[GENE_]CALL_SCHEMA`; one row per sample and allele, sorted by sample
    samples: tuple[str, ...]  # including those without rows
    # Keyed by (sample, exclusion reason).
    excluded_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    contig_lengths: dict[str, int] = field(default_factory=dict)  # from the file's header
    patients: dict[str, str] = field(default_factory=dict)  # keyed by sample
    # In a single-tumour VCF: accepted calls that have sample data, but that the tumour lacks.
    unsupported_count: int = 0
    named_by_file: bool = False  # whether the sample name was derived from the file name
    flank_length: int = 0  # bases on each side that the file gives its substitutions, up to 2
    has_strands: bool = True  # False if REF and ALT are from labels, which may be of either strand

    def drop_rows(self) -> VariantCalls:
        """Return a copy with an empty `table`."""
        return replace(self, table=CALL_SCHEMA.empty_table())


class AlleleRows(NamedTuple):
    """Parallel arrays with one row per pair of allele and tumour, before the read filters."""

    allele_index: np.ndarray  # row of the file's allele table
    tumor_index: np.ndarray  # VCF sample column, or index among a table's sample names
    reason_code: np.ndarray  # from `ExclusionReasonTable`
    allele_fraction: np.ndarray  # NaN if unknown
    depth: np.ndarray  # NaN if unknown
    phase: np.ndarray


def strip_dictionary_encoding(schema: pa.Schema) -> pa.Schema:
    """Return `schema` with plain strings.

    A slice of a dictionary-encoded column would retain every distinct value of its file.
    """
    return pa.schema(
        (column.name, pa.string() if column.type == _DICTIONARY_STRING else column.type)
        for column in schema
    )


def is_placeholder(name: str) -> bool:
    """Return whether `name` is one that a caller gives to every tumour, such as TUMOR."""
    return _PLACEHOLDER_PATTERN.fullmatch(name) is not None


def validate_distinct_samples(files: Iterable[VariantCalls]) -> None:
    """Raise `InputError` if two files derive the same sample name from their file names."""
    path_by_sample: dict[str, str] = {}
    for file in files:
        if not file.named_by_file:
            continue
        sample = file.samples[0]
        first_path = path_by_sample.setdefault(sample, file.path)
        if first_path != file.path:
            raise InputError(
                f"this file and {first_path} contain no tumour name, so both would be sample"
                f" {sample}. List them in the sample sheet, not under `mutations`.",
                file.path,
            )


def collect_patients(files: Iterable[VariantCalls]) -> dict[str, str]:
    """Return the patient of each sample for which `files` name one."""
    return {sample: patient for file in files for sample, patient in file.patients.items()}


def filter_calls(
    path: str,
    alleles: pa.Table,
    rows: AlleleRows,
    selected_tumors: Sequence[tuple[str, int]],
    reasons: ExclusionReasonTable,
) -> VariantCalls:
    """Apply the read filters to `rows`, and return the calls of `selected_tumors`.

    `alleles` has the columns of `AlleleBlock.table`, and optionally flanks and gene.
    `selected_tumors` holds sorted pairs of sample name and tumour index.
    """
    reason_codes = _apply_read_filters(path, rows, reasons)
    reason_labels = list(reasons.codes)

    order = np.argsort(rows.tumor_index, kind="stable").astype(np.int32)
    tumor_indices = np.array([tumor_index for _, tumor_index in selected_tumors], int)
    starts = np.searchsorted(rows.tumor_index[order], tumor_indices, "left")
    ends = np.searchsorted(rows.tumor_index[order], tumor_indices, "right")
    excluded_counts = Counter[tuple[str, str]]()
    kept_rows_by_tumor = []
    for (sample, _), start, end in zip(selected_tumors, starts, ends, strict=True):
        tumor_rows = order[start:end]
        kept_rows_by_tumor.append(tumor_rows[reason_codes[tumor_rows] == 0])
        for code, count in enumerate(np.bincount(reason_codes[tumor_rows]).tolist()):
            if code and count:
                excluded_counts[sample, reason_labels[code]] += count

    kept_rows = np.concatenate([order[:0], *kept_rows_by_tumor])  # also without any tumour
    row_counts = [len(tumor_rows) for tumor_rows in kept_rows_by_tumor]
    tumor_samples = [sample for sample, _ in selected_tumors]
    samples = sorted(set(tumor_samples))
    sample_indices = np.searchsorted(samples, tumor_samples).astype(np.int32)
    kept_alleles = alleles.take(rows.allele_index[kept_rows])
    columns = {name: kept_alleles[name] for name in kept_alleles.column_names} | {
        "sample": _build_dictionary_array(sample_indices.repeat(row_counts), samples),
        "file": _build_dictionary_array(np.zeros(len(kept_rows), np.int32), [path]),
        "phase": rows.phase[kept_rows],
        "allele_fraction": rows.allele_fraction[kept_rows],
        "depth": rows.depth[kept_rows],
    }
    columns.setdefault("flanks", np.full(len(kept_rows), UNKNOWN_FLANKS, np.int16))
    table = pa.table(columns, schema=GENE_CALL_SCHEMA if "gene" in columns else CALL_SCHEMA)
    return VariantCalls(path, table, tuple(samples), excluded_counts)


def _build_dictionary_array(indices: np.ndarray, values: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(indices, pa.array(values, pa.string()))


def _apply_read_filters(path: str, rows: AlleleRows, reasons: ExclusionReasonTable) -> np.ndarray:
    """Return `rows.reason_code` with the limits on depth and allele fraction applied."""
    filters = reasons.filters
    codes = rows.reason_code
    fractions = rows.allele_fraction
    for key, is_set, values, quantity in (
        ("min_depth", filters.min_depth, rows.depth, "a depth"),
        ("min_allele_fraction", filters.min_allele_fraction, fractions, "an allele fraction"),
        ("max_allele_fraction", filters.max_allele_fraction < 1, fractions, "an allele fraction"),
    ):
        if is_set and not codes.all() and np.isnan(values).all():
            raise InputError(
                f"none of its calls has {quantity}, so `filters.{key}` would have no effect."
                " Remove that key, or provide a file with read counts.",
                path,
            )
    codes = reasons.apply_reason(codes, rows.depth < filters.min_depth, "low_depth")
    is_low = fractions < filters.min_allele_fraction
    codes = reasons.apply_reason(codes, is_low, "low_allele_fraction")
    is_high = fractions.clip(max=1) > filters.max_allele_fraction
    return reasons.apply_reason(codes, is_high, "high_allele_fraction")
