"""The callers' copy number columns: detecting them in a header, and parsing their values."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.io.column_roles import ColumnNames, find_columns, list_role_names
from sigweave.io.columns import ColumnTable
from sigweave.io.delimited import Header, normalise_column_name
from sigweave.structural.rows import parse_sample_column

type State = dict[str, np.ndarray | pa.Array]  # the columns that `parse_state` returns

_COPY_NUMBER_ROLES = ("major", "minor", "total")


class SegmentFormat(NamedTuple):
    """The two columns that give a caller's allele-specific copy number."""

    name: str  # a key of `FORMAT_COLUMN_NAMES`, or "" for the general names
    roles: tuple[str, str] = ("minor", "total")  # one allele, then the other or the total
    # For a segment with only a total, as in the catalogs behind COSMIC's signatures. If it is None,
    # such a segment is excluded.
    default_zygosity: Literal["LOH", "het", None] = None
    is_unbounded: bool = False  # whether noise can make an estimate negative
    supersedes: tuple[str, ...] = ()  # formats that match the same caller's preliminary values


_ALLELE_ROLES = ("minor", "major")
ASCAT_NGS = SegmentFormat("ASCAT_NGS")
BATTENBERG = SegmentFormat("Battenberg", _ALLELE_ROLES)
# In order of priority.
_FORMATS = (
    BATTENBERG,
    SegmentFormat("ASCAT", _ALLELE_ROLES),
    ASCAT_NGS,
    SegmentFormat("FACETS", default_zygosity="LOH", supersedes=("DRAGEN",)),
    SegmentFormat("Sequenza", default_zygosity="het"),
    SegmentFormat("PURPLE", is_unbounded=True),  # also SAVANA
    SegmentFormat("PURPLE", _ALLELE_ROLES, is_unbounded=True),
    SegmentFormat("ABSOLUTE", _ALLELE_ROLES),
    SegmentFormat("CNVkit"),
    SegmentFormat("PureCN"),
    SegmentFormat("HRDetect"),
    SegmentFormat("TITAN corrected", supersedes=("TITAN", "")),
    SegmentFormat("TITAN"),
    SegmentFormat("", _ALLELE_ROLES),
    SegmentFormat(""),
    SegmentFormat("", ("major", "total")),
    SegmentFormat("DRAGEN"),
)


class CopyNumberColumns(NamedTuple):
    """The columns of one format in a header."""

    segment_format: SegmentFormat
    indices: dict[str, int]  # by role, in the order of `segment_format.roles`


def find_copy_number_columns(
    header: Header, path: str, column_names: ColumnNames
) -> list[CopyNumberColumns]:
    """Return each independent pair of copy number columns in `header`, in order of priority.

    If `column_names` selects a column, only the first pair with the most such columns is returned.
    """
    header_names = set(map(normalise_column_name, header.cells))
    matches = []
    for segment_format in _FORMATS:
        allele_names = list_role_names(segment_format.roles[0], column_names, segment_format.name)
        if header_names.isdisjoint(allele_names):  # much faster than `find_columns`
            continue
        indices = find_columns(
            header, path, segment_format.roles, column_names, segment_format.name
        )
        if len(set(indices.values())) == len(segment_format.roles):
            matches.append(CopyNumberColumns(segment_format, indices))

    configured_roles = {
        role
        for role, name in column_names
        if role in _COPY_NUMBER_ROLES and normalise_column_name(name) in header_names
    }
    if matches and configured_roles:
        return [max(matches, key=lambda match: len(configured_roles & match.indices.keys()))]

    independent_matches = []
    used_indices: set[int] = set()
    skipped_formats: set[str] = set()
    for match in matches:
        is_new = used_indices.isdisjoint(match.indices.values())
        if is_new and match.segment_format.name not in skipped_formats:
            independent_matches.append(match)
            used_indices.update(match.indices.values())
            skipped_formats.update(match.segment_format.supersedes)
    return independent_matches


def list_missing_roles(header: Header, path: str, column_names: ColumnNames) -> list[str]:
    """Return the roles that would complete the copy number columns of `header`."""
    present_roles = find_columns(header, path, _COPY_NUMBER_ROLES, column_names).keys()
    if not present_roles:
        return ["major", "minor"]
    return ["major"] if "minor" in present_roles else ["minor"]


def name_copy_number_fields(matches: list[CopyNumberColumns]) -> dict[str, int]:
    """Return the column index of each field that `parse_first_state` reads."""
    return {
        f"{match_index}_{role}": index
        for match_index, match in enumerate(matches)
        for role, index in match.indices.items()
    }


def parse_first_state(
    records: ColumnTable, header: Header, matches: list[CopyNumberColumns]
) -> State:
    """Parse the first of `matches`. Raise `InputError` if another gives different copy numbers."""
    state, *other_states = (
        parse_state(records, match.segment_format, f"{match_index}_")
        for match_index, match in enumerate(matches)
    )
    for match, other_state in zip(matches[1:], other_states, strict=True):
        differences = [np.abs(state[column] - other_state[column]) for column in ("total", "minor")]
        differing_rows = np.flatnonzero(np.fmax(*differences) > 0)
        if len(differing_rows):
            first_pair, other_pair = (
                _format_column_names(header, columns.indices) for columns in (matches[0], match)
            )
            raise InputError(
                f"two pairs of columns give different copy numbers. Choose one in the config, as"
                f" {first_pair} or {other_pair}.",
                records.path,
                int(records.line_numbers[differing_rows[0]]),
            )
    return state


def _format_column_names(header: Header, indices: Mapping[str, int]) -> str:
    entries = ", ".join(f"{role}: {header.cells[index]}" for role, index in indices.items())
    return f"`column_names: {{{entries}}}`"


def parse_state(records: ColumnTable, segment_format: SegmentFormat, field_prefix: str) -> State:
    """Return the columns `total`, `minor`, `has_loh` and `reason` of one copy number state.

    Its fields are `field_prefix` plus the format's roles. The total is rounded first, half up,
    because alleles that are rounded separately need not sum to it.
    """
    allele, other = (records.parse_numbers(field_prefix + role) for role in segment_format.roles)
    raw_total = other if "total" in segment_format.roles else allele + other
    total = np.floor(raw_total + 0.5)
    minor = np.floor(np.minimum(allele, raw_total - allele) + 0.5)
    minor = np.minimum(minor, np.floor(total / 2))
    if segment_format.is_unbounded:
        total, minor = np.maximum(total, 0), np.maximum(minor, 0)
    minor[np.isnan(allele) & (total <= 1)] = 0  # implied by the total

    has_loh = minor == 0
    if segment_format.default_zygosity == "LOH":
        has_loh |= np.isnan(minor)
    is_unknown = np.isnan(total if segment_format.default_zygosity else minor)
    is_negative = (minor < 0) | (total < 0)
    reason_indices = np.select([is_unknown, is_negative], [1, 2], default=0)
    reasons = pa.array(["", "no_copy_number", "negative_copy_number"]).take(reason_indices)
    return {"total": total, "minor": minor, "has_loh": has_loh, "reason": reasons}


def build_state_table(records: ColumnTable, state: State, is_subclonal: np.ndarray) -> pa.Table:
    """Return the samples and locations of `records`, with one copy number `state` of each."""
    locations = {
        "start": records.parse_positions("start"),
        "end": records.parse_positions("end"),
        "sample": parse_sample_column(records),
        "chrom": records["chrom"],
        "line": records.line_numbers,
    }
    return pa.table({**locations, **state, "subclonal": is_subclonal})
