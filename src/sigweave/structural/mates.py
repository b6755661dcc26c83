"""Pairing of a VCF's breakend records with their mates."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sigweave.structural.duplicates import MAX_BREAKPOINT_DISTANCE
from sigweave.structural.junction_schema import INVERSION
from sigweave.structural.vcf_records import Breakend, JunctionCall


def merge_mates(calls: Sequence[JunctionCall]) -> list[JunctionCall]:
    """Return one call per junction, by merging each breakend record with its mate.

    Mates are matched by ID or, without IDs, by coordinates. If either is excluded, the pair is.
    """
    pairs, unpaired_calls = _pair_calls([call for call in calls if call.is_breakend], _get_mate_key)
    for call, mate in pairs:
        call.remote = mate.local

    # A record with CHR2 is a complete junction, so other strands mean the reciprocal junction.
    # Without CHR2 they are an error: TIDDIT's mates disagree on which sides an inversion joins.
    complete_calls = [call for call in unpaired_calls if call.mate_id or "CHR2" in call.info]
    position_pairs, remaining_calls = _pair_calls(
        [call for call in unpaired_calls if not call.mate_id and "CHR2" not in call.info],
        lambda call: (call.local[:2], call.remote[:2]),
    )
    for call, _ in position_pairs:
        if call.local.strand == call.remote.strand:
            call.type_code = INVERSION
            call.local, call.remote = Breakend(*call.local[:2]), Breakend(*call.remote[:2])
    pairs += position_pairs
    for call, mate in pairs:
        call.filter_reason = call.filter_reason or mate.filter_reason
        call.allele_reason = call.allele_reason or mate.allele_reason

    lone_calls = [call for call in complete_calls if call.mate_id]
    # Some callers write one record per junction, or call each side on its own.
    if 2 * len(pairs) > len(remaining_calls) and not _has_inexact_mates(remaining_calls):
        lone_calls += remaining_calls
    for call in lone_calls:
        call.allele_reason = call.allele_reason or "lone_breakend"

    other_calls = [call for call in calls if not call.is_breakend]
    return [*other_calls, *(call for call, _ in pairs), *complete_calls, *remaining_calls]


def _get_mate_key(call: JunctionCall) -> tuple:
    mate_id = call.mate_id
    has_ids = mate_id and call.record_id != "."
    return (call.record_id, mate_id) if has_ids else (call.local, call.remote)


def _pair_calls(
    calls: Sequence[JunctionCall], get_key: Callable[[JunctionCall], tuple]
) -> tuple[list[tuple[JunctionCall, JunctionCall]], list[JunctionCall]]:
    """Return the pairs of `calls` in which one key is the other reversed, and the other calls."""
    pairs = []
    unpaired_calls: dict[tuple, list[JunctionCall]] = {}
    for call in calls:
        key = get_key(call)
        if mates := unpaired_calls.get(key[::-1]):
            pairs.append((mates.pop(), call))
        else:
            unpaired_calls.setdefault(key, []).append(call)
    return pairs, [call for key_calls in unpaired_calls.values() for call in key_calls]


def _has_inexact_mates(calls: Sequence[JunctionCall]) -> bool:
    """Return whether two of `calls` are the two sides of one junction, a few bases apart."""
    positions = defaultdict[tuple, list[tuple[int, int]]](list)  # by chromosomes and strands
    for call in calls:
        local, remote = call.local, call.remote
        if any(
            max(abs(pos - remote.pos), abs(mate_pos - local.pos)) <= MAX_BREAKPOINT_DISTANCE
            for pos, mate_pos in positions[remote.chrom, remote.strand, local.chrom, local.strand]
        ):
            return True
        key = (local.chrom, local.strand, remote.chrom, remote.strand)
        positions[key].append((local.pos, remote.pos))
    return False
