"""Deciding which rows of a variant table are somatic, and in their tumour."""

import re

import numpy as np
import pyarrow.compute as pc

from sigweave.io.columns import ColumnTable, map_distinct
from sigweave.io.missing_values import is_missing
from sigweave.variants.calls import CallFilters
from sigweave.variants.vcf.carriers import is_noise_in_normal

_NORMAL_ALLELE_ROLES = ("normal_allele1", "normal_allele2")
_COSMIC_UNKNOWN_STATUSES = {"variant of unknown origin", "not specified", "systematic screen"}


def find_non_somatic_rows(records: ColumnTable, filters: CallFilters) -> np.ndarray:
    """Return whether each row's status, or its normal's genotype, says that it is not somatic."""
    statuses = np.zeros(len(records.line_numbers), np.int8)
    if "status" in records.text:
        statuses = map_distinct(records["status"], _parse_status, np.int8)
    is_non_somatic = statuses < 0
    if filters.genotypes:
        is_non_somatic[_find_germline_rows(records, is_marked_somatic=statuses > 0)] = True
    return is_non_somatic


def find_absent_rows(records: ColumnTable, sample_indices: np.ndarray) -> np.ndarray:
    """Return whether each row has an `alt_count` of 0, as in a table of several regions.

    In a sample without any mutant reads, zeros are placeholders.
    """
    alt_counts = records.parse_optional_numbers("alt_count", integer_valued=True, strict=False)
    return (alt_counts == 0) & np.isin(sample_indices, sample_indices[alt_counts > 0])


def _parse_status(status: str) -> int:
    """Return 1 if `status` is somatic, -1 if it is another, and 0 if it is unknown."""
    status = status.lower()
    if is_missing(status) or status in _COSMIC_UNKNOWN_STATUSES:
        return 0
    is_negated = re.search(r"(germline.*|(not|non|unlikely)[\W_]*)somatic", status)
    return 1 if "somatic" in status and not is_negated else -1


def _find_germline_rows(records: ColumnTable, is_marked_somatic: np.ndarray) -> np.ndarray:
    """Return the indices of the rows whose normal carries the allele, by the rule for VCFs."""
    genotype = [records[role] for role in _NORMAL_ALLELE_ROLES if role in records.text]
    if not genotype:
        return np.zeros(0, int)
    alt = pc.ascii_upper(records["alt"])
    dosages = sum(
        np.asarray(pc.equal(pc.ascii_upper(allele), alt)).astype(np.int8) for allele in genotype
    )
    rows = np.flatnonzero(dosages)
    candidates = records.select_rows(rows)
    alt_counts, ref_counts, depths = (
        candidates.parse_optional_numbers(f"normal_{name}", integer_valued=True, strict=False)
        for name in ("alt_count", "ref_count", "depth")
    )
    depths = np.where(depths >= 0, depths, alt_counts + ref_counts)
    is_noise = is_noise_in_normal(alt_counts / np.maximum(depths, 1), is_marked_somatic[rows])
    # A genotype of only `-` is also how a MAF writes a missing one.
    is_placeholder = np.asarray(pc.equal(candidates["alt"], "-")) & np.isnan(alt_counts)
    is_placeholder &= np.take(dosages, rows) == len(genotype)
    return rows[(alt_counts != 0) & ~is_noise & ~is_placeholder]
