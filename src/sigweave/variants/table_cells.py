"""Rewriting the cells of a variant table, as portals write them, into those of a plain table."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.io.columns import ColumnTable, map_distinct
from sigweave.io.missing_values import is_missing
from sigweave.variants.table_layout import TableLayout

_UNKNOWN_ALLELE = "N"  # excluded as `ambiguous_allele`
_GAP_TYPE_PREFIXES = {"ref": "INS", "alt": "DEL"}  # of the variant type in which it has no bases


def standardise_cells(records: ColumnTable, layout: TableLayout) -> tuple[ColumnTable, np.ndarray]:
    """Return `records` without missing values, and a mask of the rows without a position.

    Those rows keep their index, and get placeholder values.
    """
    text = {**records.text, **_resolve_alleles(records, layout)}
    if "filter" in text:
        encoded = text["filter"].dictionary_encode()
        labels = ["" if is_missing(label) else label for label in encoded.dictionary.to_pylist()]
        text["filter"] = pa.array(labels, pa.string()).dictionary_encode().take(encoded.indices)
    chroms = records["chrom"].dictionary_encode()
    lacks_position = map_distinct(chroms, is_missing, bool) | _find_missing_positions(
        records["pos"]
    )
    # pandas writes chromosome 1 as 1.0 if the column has a missing value.
    names = pc.replace_substring_regex(chroms.dictionary, r"^(\d+)\.0$", r"\1")
    if not names.equals(chroms.dictionary):
        text["chrom"] = names.take(chroms.indices)
    if lacks_position.any():
        if lacks_position.all():
            message = "no row has both a chromosome and a position. Fill them in."
            records.reject_rows(lacks_position, "pos", message)
        placeholders = {"chrom": "NA", "pos": "0", "ref": _UNKNOWN_ALLELE, "alt": _UNKNOWN_ALLELE}
        for role, placeholder in placeholders.items():
            text[role] = pc.if_else(lacks_position, placeholder, text[role])
    records = replace(records, text=text)
    if "end" in text:
        _validate_one_based_start(records)
    return records, lacks_position


def is_missing_allele(allele: str) -> bool:
    """Return whether `allele` is a missing value, such as `NA`, `--` or ANNOVAR's `0`."""
    return allele != "-" and (is_missing(allele) or re.fullmatch("0|-+", allele) is not None)


def _find_missing_positions(positions: pa.Array) -> np.ndarray:
    is_absent = ~np.asarray(pc.ascii_is_decimal(positions))
    is_absent[is_absent] = map_distinct(
        positions.filter(is_absent), lambda text: is_missing(text) or text == "-1", bool
    )
    return is_absent


def _resolve_alleles(records: ColumnTable, layout: TableLayout) -> dict[str, pa.Array]:
    """Return the columns `ref` and `alt`. A missing allele is `-` where the table implies it."""
    alleles = {role: records[role] for role in _GAP_TYPE_PREFIXES}
    if layout.table_format == "plain" and records.text.keys().isdisjoint(
        {"variant_type", "first_allele"}
    ):
        return alleles
    missing_masks = {role: map_distinct(alleles[role], is_missing_allele, bool) for role in alleles}
    for role, other_role in (("ref", "alt"), ("alt", "ref")):
        if missing_masks[role].any():
            is_gap = missing_masks[role] & _implies_gap(records, layout, role)
            is_gap &= ~map_distinct(records[other_role], is_missing, bool)
            replacements = pc.if_else(is_gap, "-", _UNKNOWN_ALLELE)
            alleles[role] = pc.if_else(missing_masks[role], replacements, alleles[role])
            missing_masks[role] &= ~is_gap
    if "first_allele" in records.text:
        alleles["alt"] = _select_maf_alt(
            alleles["ref"], records["first_allele"], alleles["alt"], missing_masks["alt"]
        )
    return alleles


def _implies_gap(records: ColumnTable, layout: TableLayout, role: str) -> np.ndarray | bool:
    """Return, per row, whether a missing allele of `role` is one without bases."""
    if layout.table_format == "COSMIC":
        return True
    if "variant_type" not in records.text:
        return False
    prefix = _GAP_TYPE_PREFIXES[role]
    return map_distinct(records["variant_type"], lambda name: name.upper().startswith(prefix), bool)


def _select_maf_alt(
    ref: pa.Array, first: pa.Array, second: pa.Array, second_is_missing: np.ndarray
) -> pa.Array:
    """Return Tumor_Seq_Allele2, or Tumor_Seq_Allele1 where only that can be the variant."""
    ref, first, second = map(pc.ascii_upper, (ref, first, second))
    second_is_ref = np.asarray(pc.equal(second, ref))
    second_is_gap = np.asarray(pc.equal(second, "-"))
    first_is_variant = np.asarray(pc.not_equal(first, ref))
    use_first = first_is_variant & (second_is_missing | second_is_ref | second_is_gap)
    if not use_first.any():
        return second
    return pc.if_else(use_first & ~map_distinct(first, is_missing_allele, bool), first, second)


def _validate_one_based_start(records: ColumnTable) -> None:
    """Raise `InputError` if Start is 0-based, as in BED, rather than 1-based, as in ANNOVAR."""
    is_single_ref = pc.match_substring_regex(records["ref"], "(?i)^[ACGT]$")
    is_single_alt = pc.match_substring_regex(records["alt"], "(?i)^[ACGT]$")
    is_snv = np.asarray(pc.and_(is_single_ref, is_single_alt))
    ends = records.parse_numbers("end", integer_valued=True, strict=False)
    is_half_open = ends - records.parse_positions("pos") == 1
    message = (
        "End is Start + 1 for a single-base substitution, so Start may be 0-based."
        " Provide 1-based positions in a column `pos`."
    )
    records.reject_rows(is_snv & is_half_open, "pos", message)
