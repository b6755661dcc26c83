"""The table of junctions that the BEDPE and VCF readers return, and its type codes."""

import re
from functools import lru_cache

import pyarrow as pa

from sigweave.catalogs.alphabets.sv32 import JUNCTION_TYPES

DELETION, DUPLICATION, INVERSION, TRANSLOCATION = range(len(JUNCTION_TYPES))
UNKNOWN_TYPE = -1

# One row per junction and sample, as called. A strand is 1 (+), -1 (-) or 0 (unknown); its meaning
# depends on the file, see `strand_conventions`.
JUNCTION_SCHEMA = pa.schema(
    {
        "sample": pa.string(),
        "chrom1": pa.string(),
        "chrom2": pa.string(),
        "reason": pa.string(),  # exclusion reason, or "" if the row is counted
        "pos1": pa.int64(),
        "pos2": pa.int64(),
        "line": pa.int64(),  # line number in the file
        "strand1": pa.int8(),
        "strand2": pa.int8(),
        "type": pa.int8(),  # index in JUNCTION_TYPES, or UNKNOWN_TYPE
    }
)
_TYPE_PATTERNS = {
    DELETION: r"del(etion)?(:.*)?",
    DUPLICATION: r"(tandem.?)?dup(lication)?(:tandem)?|tds?|tdup",
    INVERSION: r"(h2h|t2t)?inv(ersion)?[35]?|dup:inv|inv.?dup",
    TRANSLOCATION: r"tra(ns(location)?)?|ctx",
}


@lru_cache(1024)
def parse_junction_type(type_name: str) -> int:
    """Return the type code of a caller's `type_name`, such as `<DEL>`, or `UNKNOWN_TYPE`."""
    for type_code, pattern in _TYPE_PATTERNS.items():
        if re.fullmatch(f"(?i)<?({pattern})>?", type_name):
            return type_code
    return UNKNOWN_TYPE


@lru_cache(1024)
def get_type_exclusion_reason(type_name: str) -> str:
    """Return the exclusion reason if `type_name` does not join two breakpoints, or else ""."""
    if re.fullmatch(r"(?i)<?ins(ertion)?(:.*)?>?", type_name):
        return "insertion"
    if re.fullmatch(r"(?i)<?cnv(:.*)?>?", type_name):
        return "no_junction"
    return ""
