"""Deriving positions and reference alleles from the tabular output of Ensembl's VEP.

VEP trims the padding base of an indel, and locates an insertion by its two flanking bases. It
gives REF only on request, or within the ID that it makes for a variant without one.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.io.columns import ColumnTable
from sigweave.variants.alleles import iter_trimmed_alleles

_LOCATION_PATTERN = r"^(?P<chrom>.+):(?P<start>\d+)(?:-(?P<end>\d+))?$"
_ALLELE_LIST = r"(?:[ACGTN]+|-)(?:[/_:>](?:[ACGTN]+|[-*]))+"
_ID_PATTERN = rf"\d[_:](?P<value>{_ALLELE_LIST})$"  # such as 1_412_C/G
# The keys of the default format's column `Extra`, which are columns with `--tab`.
_EXTRA_KEYS = {"ref": "REF_ALLELE", "uploaded_allele": "UPLOADED_ALLELE", "sample": "IND"}


def convert_vep_records(records: ColumnTable) -> ColumnTable:
    """Return `records` with the columns chrom, pos, ref and alt, as in a MAF."""
    text = dict(records.text)
    for role, key in _EXTRA_KEYS.items() if "extra" in text else ():
        values = _extract_value(text["extra"], f"(?:^|;){key}=(?P<value>[^;]*)")
        if values.null_count < len(values):
            text.setdefault(role, values.fill_null(""))
    locations = pc.extract_regex(text["location"], _LOCATION_PATTERN)
    message = "VEP's Location is {}. Write it as chrom:start or chrom:start-end."
    records.reject_rows(locations.is_null(), "location", message)
    chroms, starts, ends = locations.flatten()
    ends = pc.if_else(pc.equal(ends, ""), starts, ends)
    spans = pc.subtract(pc.cast(ends, pa.float64()), pc.cast(starts, pa.float64()))

    allele_lists = [_extract_value(text["variant_id"], _ID_PATTERN)]
    if "uploaded_allele" in text:
        pattern = f"^(?P<value>{_ALLELE_LIST})$"
        allele_lists.insert(0, _extract_value(text["uploaded_allele"], pattern))
    if "ref" in text:
        refs = pc.if_else(pc.equal(text["ref"], ""), None, text["ref"])
        allele_lists.insert(0, pc.binary_join_element_wise(refs, text["alt"], "/"))
    # A structural variant's Allele is a word, such as `deletion`.
    is_symbolic = pc.invert(pc.match_substring_regex(text["alt"], "^([ACGTNacgtn]+|-)$"))
    keys = pc.binary_join_element_wise(
        pc.coalesce(*allele_lists, ""), text["alt"], pc.cast(spans, pa.string()), "\t"
    ).dictionary_encode()
    distinct_refs = [_find_ref(*key.upper().split("\t")) for key in keys.dictionary.to_pylist()]
    refs = pc.if_else(is_symbolic, "A", pa.array(distinct_refs, pa.string()).take(keys.indices))
    message = (
        "this output of VEP does not give the reference allele of {}. Run VEP with"
        " --show_ref_allele, or provide its input VCF."
    )
    records.reject_rows(np.asarray(refs.is_null()), "variant_id", message)
    alts = pc.if_else(is_symbolic, "<SV>", text["alt"])
    return replace(records, text=text | {"chrom": chroms, "pos": starts, "ref": refs, "alt": alts})


def _extract_value(text: pa.Array, pattern: str) -> pa.Array:
    """Return the match of the only named group of `pattern`, or null."""
    return pc.extract_regex(text, pattern).flatten()[0]


def _find_ref(allele_list: str, allele: str, span: str) -> str | None:
    """Return REF, trimmed as VEP trimmed the ALT `allele`, or None if no ALT gives that.

    `allele_list` has REF and each ALT, and `span` is the location's end minus its start.
    """
    ref, *alts = (bases.strip("-") for bases in re.split("[/_:>]", allele_list))
    for alt in alts:
        for trimmed_ref, trimmed_alt in iter_trimmed_alleles(ref, alt):
            expected_span = len(trimmed_ref) - 1 if trimmed_ref else 1
            if trimmed_alt == allele.strip("-") and abs(float(span)) == expected_span:
                return trimmed_ref or "-"
    return None
