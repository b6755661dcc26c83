"""Detection of junctions that are called more than once, at the same or nearby positions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sigweave.structural.junction_schema import DELETION, DUPLICATION, INVERSION

# Bases by which two calls of one junction may differ at either breakpoint.
MAX_BREAKPOINT_DISTANCE = 50
# The same for calls in one file and from the same end, which one caller may have told apart.
_MAX_DISTANCE_IN_CALL_SET = 10
_UNKNOWN_ORIENTATION = 0


class _Call(NamedTuple):
    """What distinguishes calls that have the same sample, chromosomes and type."""

    pos1: int
    pos2: int
    file: int
    is_swapped: bool
    orientation: int  # one code per pair of strands, or `_UNKNOWN_ORIENTATION`
    has_usual_strands: bool  # whether `orientation` is comparable between files


def find_duplicates(rows: pd.DataFrame) -> np.ndarray:
    """Return whether each row repeats another's junction. The call with the lowest `pos1` does not.

    `rows` have sorted breakpoints, a categorical `sample` and `type`, and the fields of `_Call`
    with `strand1` and `strand2` instead of `orientation`.
    """
    is_duplicate = np.zeros(len(rows), bool)
    indices, group_ids = _group_nearby_rows(rows)
    if not len(indices):
        return is_duplicate
    nearby_rows = rows.iloc[indices]
    nearby_rows = nearby_rows.assign(orientation=_encode_orientations(nearby_rows))
    calls = map(_Call, *(nearby_rows[field].tolist() for field in _Call._fields), strict=True)

    junctions: list[list[_Call]] = []  # the calls of each distinct junction in the current group
    starts_group = np.diff(group_ids, prepend=-1) != 0
    for index, is_first, call in zip(indices.tolist(), starts_group.tolist(), calls, strict=True):
        if is_first:
            junctions = []
        for junction_calls in junctions:
            if all(_is_same_junction(call, other) for other in junction_calls):
                junction_calls.append(call)
                is_duplicate[index] = True
                break
        else:
            junctions.append([call])
    return is_duplicate


def _group_nearby_rows(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and group IDs of the rows that are near another, by group and position.

    A group has one sample, type and pair of chromosomes, and no gap in `pos1` or in `pos2` above
    `MAX_BREAKPOINT_DISTANCE`.
    """
    keys = [rows["sample"].cat.codes, rows["type"].cat.codes, rows["chrom1"], rows["chrom2"]]
    key_codes = [key.to_numpy(np.int64) for key in keys]
    group_ids = np.ravel_multi_index(key_codes, [codes.max(initial=0) + 1 for codes in key_codes])
    pos1, pos2 = rows["pos1"].to_numpy(), rows["pos2"].to_numpy()
    indices = np.arange(len(rows))
    for positions in (pos1, pos2):
        order = np.lexsort((positions[indices], group_ids))
        indices, group_ids = indices[order], group_ids[order]
        has_gap = np.diff(positions[indices], prepend=0) > MAX_BREAKPOINT_DISTANCE
        group_ids = np.cumsum(has_gap | (np.diff(group_ids, prepend=-1) != 0))
        is_shared = np.bincount(group_ids)[group_ids] > 1
        indices, group_ids = indices[is_shared], group_ids[is_shared]
    order = np.lexsort((indices, pos2[indices], pos1[indices], group_ids))
    return indices[order], group_ids[order]


def _encode_orientations(rows: pd.DataFrame) -> np.ndarray:
    """Return a code for the sides that each row joins. Codes are comparable within a type."""
    type_codes = rows["type"].cat.codes.to_numpy()
    strand1, strand2 = rows["strand1"].to_numpy(), rows["strand2"].to_numpy()
    contradicts_type = (type_codes == INVERSION) & rows["has_usual_strands"] & (strand1 != strand2)
    return np.select(
        [np.isin(type_codes, (DELETION, DUPLICATION)), (strand1 * strand2 == 0) | contradicts_type],
        [1, _UNKNOWN_ORIENTATION],
        default=2 * strand1 + strand2,
    )


def _is_same_junction(call: _Call, other: _Call) -> bool:
    """Return whether two calls are of one junction, rather than of the two of a reciprocal event.

    In one file, calls without strands may be reciprocal, and identical rows all count, as they do
    in the SV32 authors' matrices.
    """
    distance = max(abs(call.pos1 - other.pos1), abs(call.pos2 - other.pos2))
    is_same_file = call.file == other.file
    is_comparable = _UNKNOWN_ORIENTATION not in (call.orientation, other.orientation) and (
        is_same_file or (call.has_usual_strands and other.has_usual_strands)
    )
    if is_comparable and call.orientation != other.orientation:
        return False
    if not is_same_file:
        return distance <= MAX_BREAKPOINT_DISTANCE
    if call.is_swapped != other.is_swapped:
        return distance <= (MAX_BREAKPOINT_DISTANCE if is_comparable else 0)
    return is_comparable and 0 < distance <= _MAX_DISTANCE_IN_CALL_SET
