"""Parsing of one structural variant record: a breakend, a symbolic allele or a sequence."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from sigweave.errors import InputError
from sigweave.structural.junction_schema import (
    DELETION,
    DUPLICATION,
    INVERSION,
    TRANSLOCATION,
    UNKNOWN_TYPE,
    get_type_exclusion_reason,
    parse_junction_type,
)
from sigweave.variants.calls import ExclusionReasonTable
from sigweave.variants.vcf.header import VcfHeader

# An ALT such as `N[2:500[` or `]2:500]N`. Groups: leading bases, bracket, mate's CHROM and POS.
_BREAKEND_PATTERN = re.compile(r"([A-Za-z.]*)([][])(.+):(\d+)[][][A-Za-z.]*")
# Matched against ";" + INFO, because a literal prefix is faster to find.
_INFO_PATTERN = re.compile(
    r";(SVTYPE|SVLEN|SVCLAIM|END|CHR2|POS2|CHR2_POS|MATEID|MATE_ID|PARID|SOMATIC|STRANDS|CT|INV3"
    r"|INV5|DETAILED_TYPE|SVMETHOD|EVDNC|FOLD_CHANGE)(?:=([^;]*))?(?=;|$)"
)
_POSITION_PATTERN = re.compile(r"-?\d{1,12}")
_CONNECTION_STRANDS = {"3to5": (1, -1), "5to3": (-1, 1), "3to3": (1, 1), "5to5": (-1, -1)}  # CT
_MIN_SEQUENCE_SV_LENGTH = 50  # bases; a shorter difference between REF and ALT is an indel


class Breakend(NamedTuple):
    """One side of a junction.

    `strand` follows the usual BEDPE convention: 1 if the sequence before `pos` is retained, -1 if
    the sequence after it is, and 0 if the record does not say.
    """

    chrom: str
    pos: int
    strand: int = 0


@dataclass(slots=True)
class JunctionCall:
    """One VCF record, or one of the two junctions of a reciprocal inversion."""

    line_number: int
    record_id: str
    info: dict[str, str]  # only the keys in `_INFO_PATTERN`
    genotype_cells: list[str]  # FORMAT, then one cell per sample
    filter_reason: str  # exclusion reason from FILTER, or ""
    local: Breakend  # at the record's CHROM and POS
    remote: Breakend
    allele_reason: str = ""  # exclusion reason from ALT and INFO, or ""
    type_code: int = UNKNOWN_TYPE
    is_breakend: bool = False  # whether ALT is in bracket notation
    is_sequence: bool = False  # whether REF and ALT are sequences, and there is no SVTYPE
    is_copy_number: bool = False  # whether the call rests on read depth alone

    @property
    def mate_id(self) -> str:
        return self.info.get("MATEID") or self.info.get("MATE_ID") or self.info.get("PARID", "")


class RecordParser:
    """Parses the records of the VCF with `header`."""

    def __init__(self, header: VcfHeader, reason_table: ExclusionReasonTable) -> None:
        self._path = header.path
        self._reason_table = reason_table
        version = re.search(r"##fileformat=VCFv(\d+)\.(\d+)", header.meta_text)
        self._is_vcf44 = version is not None and (int(version[1]), int(version[2])) >= (4, 4)

    def parse_record(self, line_number: int, cells: list[str]) -> list[JunctionCall]:
        """Return one call for the line's `cells`, or two if it is a reciprocal inversion."""
        chrom, pos_text, record_id, ref, alt, _, filter_text, info_text = cells[:8]
        info = {key: text for key, text in _INFO_PATTERN.findall(f";{info_text}") if text != "."}
        pos = self._parse_position(pos_text, line_number)
        local = Breakend(chrom, pos)
        filter_reason = self._reason_table.get_filter_reason(filter_text)
        call = JunctionCall(line_number, record_id, info, cells[8:], filter_reason, local, local)
        call.allele_reason = get_type_exclusion_reason(info.get("SVTYPE", ""))

        if ":" in alt and (match := _BREAKEND_PATTERN.fullmatch(alt)):
            leading_bases, bracket, mate_chrom, mate_pos_text = match.groups()
            mate_pos = self._parse_position(mate_pos_text, line_number)
            call.is_breakend = True
            call.local = Breakend(chrom, pos, strand=1 if leading_bases else -1)
            call.remote = Breakend(mate_chrom, mate_pos, strand=1 if bracket == "]" else -1)
            return [call]

        _assign_type(call, ref, alt)
        if call.allele_reason:
            return [call]
        remote = Breakend(info.get("CHR2", chrom), self._parse_end(call, ref))
        return [
            replace(
                call, local=Breakend(chrom, pos, strand1), remote=Breakend(*remote[:2], strand2)
            )
            for strand1, strand2 in self._list_strand_pairs(call)
        ]

    def _parse_position(self, text: str, line_number: int) -> int:
        """Parse a position or a length. The sign is dropped: a deletion's SVLEN can be negative."""
        if not _POSITION_PATTERN.fullmatch(text):
            message = f"{text[:60]!r} is not a valid position. Fix the line."
            raise InputError(message, self._path, line_number)
        return abs(int(text))

    def _parse_end(self, call: JunctionCall, ref: str) -> int:
        """Return the position of the second breakpoint of a record that is not a breakend."""
        info = call.info
        if end_text := info.get("POS2") or info.get("CHR2_POS") or info.get("END"):
            return self._parse_position(end_text, call.line_number)
        if length_text := info.get("SVLEN", "").partition(",")[0]:
            return call.local.pos + self._parse_position(length_text, call.line_number)
        return call.local.pos + (len(ref) - 1 if call.type_code == DELETION else 0)

    def _list_strand_pairs(self, call: JunctionCall) -> list[tuple[int, int]]:
        """Return the strands of each junction of a record that is not a breakend."""
        if call.type_code in (DELETION, DUPLICATION):  # the type implies the strands
            return [(0, 0)]
        info = call.info
        strand_pairs = {
            (1 if first == "+" else -1, 1 if second == "+" else -1)
            for first, second in re.findall("([+-])([+-])", info.get("STRANDS", ""))
        }
        connection = "3to3" if "INV3" in info else "5to5" if "INV5" in info else info.get("CT")
        if connection in _CONNECTION_STRANDS:
            strand_pairs = {_CONNECTION_STRANDS[connection]}

        if call.type_code == INVERSION:
            both_pairs = [(1, 1), (-1, -1)]
            # By the specification <INV> has both junctions, but before 4.4 most callers write it
            # for either, and SvABA (with EVDNC) still does.
            is_implied = self._is_vcf44 and not strand_pairs and "EVDNC" not in info
            is_stated = info.get("DETAILED_TYPE", "").lower().startswith("reciprocal_inv")
            if is_implied or is_stated or strand_pairs.issuperset(both_pairs):
                return both_pairs
        return list(strand_pairs) if len(strand_pairs) == 1 else [(0, 0)]


def _assign_type(call: JunctionCall, ref: str, alt: str) -> None:
    """Set the type and `allele_reason` of a `call` that is not in bracket notation."""
    info = call.info
    svtype = info.get("SVTYPE", "")
    symbol = alt if alt.startswith("<") else ""
    if not svtype and alt.isalpha():
        call.is_sequence = True
        if abs(len(ref) - len(alt)) >= _MIN_SEQUENCE_SV_LENGTH:
            svtype = "DEL" if len(ref) > len(alt) else "INS"

    # ALT is more specific than SVTYPE: <DUP:INV> is an inversion, and <CNV> no junction.
    call.type_code = parse_junction_type(symbol)
    if call.type_code == UNKNOWN_TYPE:
        call.type_code = parse_junction_type(svtype)
    type_reason = get_type_exclusion_reason(symbol) or get_type_exclusion_reason(svtype)
    # SvABA, which writes EVDNC, uses SVCLAIM=D for a junction that only discordant pairs support.
    claims_depth_only = info.get("SVCLAIM") == "D" and "EVDNC" not in info
    call.is_copy_number = type_reason == "no_junction" or claims_depth_only or "FOLD_CHANGE" in info

    if call.is_copy_number:
        call.allele_reason = "no_junction"
    elif type_reason:
        call.allele_reason = type_reason
    elif "CHR2" not in info and call.type_code in (UNKNOWN_TYPE, TRANSLOCATION):
        is_single_breakend = svtype == "BND" or (len(alt) > 1 and "." in (alt[0], alt[-1]))
        is_lone = is_single_breakend or call.type_code == TRANSLOCATION
        call.allele_reason = "lone_breakend" if is_lone else "no_junction"
