"""Classifying the sample columns of a VCF as tumours or normals, and pairing them.

The sample sheet takes precedence, then the header and the column names, then the alleles that the
columns carry. The header is never taken as complete, because `bcftools merge` keeps only that of
the first file. A column is given by its index among the sample columns.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from sigweave.errors import InputError, format_names
from sigweave.io.names import derive_sample_name, validate_name
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.calls import FILE_SUFFIX_PATTERN, is_placeholder
from sigweave.variants.vcf.format_fields import SampleEvidence
from sigweave.variants.vcf.scan import VcfScan

# Special values of `ColumnRoles.matched_normals`.
NO_NORMAL = -1
AMBIGUOUS_NORMAL = -2

# The allele fraction that a normal can reach from sequencing errors or tumour contamination.
MAX_NOISE_FRACTION = 0.1
# The calls that a normal may appear to have, relative to the smallest call count of a tumour.
_MAX_NORMAL_CALL_RATIO = 0.01
# The median allele fraction of germline alleles is never below this.
_MIN_GERMLINE_FRACTION = 0.3
# Limits on the fraction of a column's calls that are private, that is, in no other column. Up to
# the first the column is nested in the others, as a normal's germline is. Below the second it may
# still be a normal, if the file has only two columns.
_MAX_NESTED_PRIVATE_FRACTION = 0.1
_MAX_RELATED_PRIVATE_FRACTION = 0.5
# The fraction of all cells that have data if the columns were called jointly.
_MIN_JOINT_FILLED_FRACTION = 0.9
_MAX_LISTED_COLUMNS = 20  # in an error message

_TUMOR_NAME_PATTERN = re.compile(r"(?i)(\d+:)?tumou?r")
_NORMAL_NAME_PATTERN = re.compile(r"(?i)(\d+:)?normal")
_NORMAL_HINT_PATTERN = re.compile(r"(?i)normal|blood|germline|(^|[\W_\d])N\d*$")


class ColumnRoles(NamedTuple):
    """The roles of the sample columns.

    A file without samples has a virtual tumour at index `VcfScan.column_count`.
    """

    selected_tumors: list[tuple[str, int]]  # name and column of each sample to read, sorted
    tumors: list[int]
    normals: list[int]
    matched_normals: np.ndarray  # per column: its normal, `NO_NORMAL` or `AMBIGUOUS_NORMAL`
    is_joint: bool  # whether the columns were called jointly rather than merged
    named_by_file: bool  # whether the sample name is derived from the file name


class _CallCounts(NamedTuple):
    """Calls, and their counts per column."""

    calls: SampleEvidence
    total: np.ndarray
    private: np.ndarray  # calls that no other column has


def assign_column_roles(
    scan: VcfScan, carried: SampleEvidence, sources: Sequence[SampleFile]
) -> ColumnRoles:
    """Classify the columns of `scan`, and select the tumour of each of `sources`.

    `carried` has a row for each allele that a column carries. Ambiguous roles raise `InputError`.
    """
    column_by_name = {name: column for column, name in enumerate(scan.header.sample_names)}
    if len(column_by_name) < scan.column_count:
        _raise_column_error(scan, "two columns have the same name", "Rename one.")
    tumors, normals, is_joint = _classify_columns(scan, carried, sources, column_by_name)
    is_pair = len(tumors) + len(normals) == 2
    if not tumors and not normals:
        tumors = [scan.column_count]

    has_calls = carried.select_columns(tumors).row_count > 0
    selected_tumors = sorted(
        {pair for source in sources for pair in _select_tumors(scan, source, tumors, has_calls)}
    )
    matched_normals = _match_normals(scan, normals, allow_shared_normal=is_joint or is_pair)
    for source in sources:
        if source.normal in column_by_name:
            columns = [column for sample, column in selected_tumors if sample == source.sample]
            matched_normals[columns] = column_by_name[source.normal]
    named_by_sheet = all(source.sample for source in sources)
    return ColumnRoles(
        selected_tumors=selected_tumors,
        tumors=tumors,
        normals=normals,
        matched_normals=matched_normals,
        is_joint=is_joint,
        named_by_file=not named_by_sheet and is_placeholder(_get_column_name(scan, tumors[0])),
    )


def _classify_columns(
    scan: VcfScan,
    carried: SampleEvidence,
    sources: Sequence[SampleFile],
    column_by_name: dict[str, int],
) -> tuple[list[int], list[int], bool]:
    """Return the sorted tumour and normal columns, and whether they were called jointly."""
    sheet_tumors = _find_sheet_tumors(scan, sources, column_by_name)
    normals = _find_labelled_normals(scan, sources, column_by_name)
    name_tumors = {i for name, i in column_by_name.items() if _TUMOR_NAME_PATTERN.fullmatch(name)}
    header_tumors = {i for name, i in column_by_name.items() if name in scan.header.tumor_names}
    named_tumors = (sheet_tumors | name_tumors) - normals
    tumors = named_tumors | (header_tumors - normals)
    # A column with a negative score holds annotations.
    unlabelled = set(np.flatnonzero(scan.format_scores >= 0).tolist()) - tumors - normals
    columns = sorted(tumors | normals | unlabelled)
    _validate_genotypes(scan, columns)
    min_filled_count = _MIN_JOINT_FILLED_FRACTION * len(scan.alleles) * len(columns)
    is_filled = scan.filled_allele_counts[columns].sum() >= min_filled_count
    is_joint = is_filled and not scan.header.is_merged

    if is_joint and len(columns) == 2 and tumors & (name_tumors | header_tumors):
        normals |= unlabelled  # the partner of the file's declared tumour
    elif unlabelled and len(columns) > 1:
        calls = carried.select_columns(columns)
        is_somatic = _is_somatic_call(scan, calls)
        somatic_counts = _count_calls(scan, calls.select_rows(is_somatic))
        count_options = (somatic_counts, _count_calls(scan, calls))
        normals |= {
            column
            for column in unlabelled
            if _is_normal_without_calls(scan, column, columns, is_joint, count_options)
        }
        if not (is_joint and normals):
            named_by_sheet = all(source.sample for source in sources)
            is_informative = is_somatic
            # A requested tumour without somatic calls needs its normal only in a merged file.
            if not (is_joint and named_by_sheet):
                candidates = sorted((tumors | unlabelled) - normals)
                is_in_pair = _is_in_germline_pair(scan, calls, somatic_counts, candidates)
                is_informative = is_somatic | is_in_pair
            normals |= _find_germline_normals(
                scan,
                _count_calls(scan, calls.select_rows(is_informative)),
                unlabelled=unlabelled - normals,
                named_tumors=named_tumors,
                normal_count=len(normals),
                requested_tumors=named_tumors if named_by_sheet else set(),
                is_joint=is_joint,
            )
    return sorted((tumors | unlabelled) - normals), sorted(normals), is_joint


def _get_column_name(scan: VcfScan, column: int) -> str:
    """Return the name of `column`, which is empty for the virtual tumour."""
    return scan.header.sample_names[column] if column < scan.column_count else ""


def _raise_column_error(scan: VcfScan, problem: str, remedy: str) -> NoReturn:
    """Raise an `InputError` that points at the #CHROM line and lists the sample columns."""
    header = scan.header
    names = format_names(header.sample_names, _MAX_LISTED_COLUMNS)
    message = f"{problem}. Sample columns: {names}. {remedy}"
    raise InputError(message, header.path, header.column_header.line_number)


def _validate_genotypes(scan: VcfScan, columns: list[int]) -> None:
    """Raise `InputError` for the first cell in `columns` whose GT is not a genotype."""
    invalid_cells = [scan.invalid_genotypes[i] for i in columns if i in scan.invalid_genotypes]
    if invalid_cells:
        line_number, text = min(invalid_cells)
        message = f"{text[:60]!r} does not start with a genotype, as FORMAT requires. Fix the line."
        raise InputError(message, scan.header.path, line_number)


def _find_sheet_tumors(
    scan: VcfScan, sources: Sequence[SampleFile], column_by_name: dict[str, int]
) -> set[int]:
    """Return the columns that the sample sheet names under `tumor` or, by default, `sample`."""
    for source in sources:
        if source.tumor and source.tumor not in column_by_name:
            problem = f"has no column {source.tumor}, which is the `tumor` of {source.sample}"
            _raise_column_error(scan, problem, "Fix `tumor` in the sample sheet.")
    names = (source.tumor or source.sample for source in sources)
    return {column_by_name[name] for name in names if name in column_by_name}


def _find_labelled_normals(
    scan: VcfScan, sources: Sequence[SampleFile], column_by_name: dict[str, int]
) -> set[int]:
    """Return the columns that the sample sheet, the header or their name marks as normals."""
    names = {
        *(source.normal for source in sources),
        *scan.header.normal_names,
        *(f"{name}-match" for name in column_by_name),  # VarDict's convention
        *filter(_NORMAL_NAME_PATTERN.fullmatch, column_by_name),
    }
    names -= {source.tumor for source in sources}
    return {column_by_name[name] for name in names if name in column_by_name}


def _is_somatic_call(scan: VcfScan, calls: SampleEvidence) -> np.ndarray:
    """Return, per row of `calls`, whether it is accepted and not marked as non-somatic.

    If some call of a FORMAT has the SOMATIC flag, those of that FORMAT without it are non-somatic.
    """
    sites = scan.sites
    is_accepted = ((sites.reason_code == 0) & (sites.somatic_status >= 0))[calls.allele_index]
    has_flag = is_accepted & sites.has_somatic_flag[calls.allele_index]
    format_indices = sites.format_index[calls.allele_index]
    format_uses_flag = np.isin(format_indices, format_indices[has_flag])
    return is_accepted & (has_flag | ~format_uses_flag)


def _is_in_germline_pair(
    scan: VcfScan, calls: SampleEvidence, somatic_counts: _CallCounts, columns: list[int]
) -> np.ndarray:
    """Return, per row of `calls`, whether it is an accepted call of a pair without somatic calls.

    A pair is two or more of `columns` that have data in the same records. Only its germline calls
    show that it may include a normal.
    """
    _, groups, group_sizes = np.unique(
        scan.fingerprints[columns], return_inverse=True, return_counts=True
    )
    group_call_counts = np.bincount(groups, somatic_counts.total[columns])
    pair_columns = np.compress(((group_sizes > 1) & (group_call_counts == 0))[groups], columns)
    is_accepted = scan.sites.reason_code[calls.allele_index] == 0
    return is_accepted & np.isin(calls.column_index, pair_columns)


def _count_calls(scan: VcfScan, calls: SampleEvidence) -> _CallCounts:
    """Count `calls` per column. A low fraction is noise if another column has a higher one."""
    max_fractions = np.zeros(len(scan.alleles), np.float32)
    np.fmax.at(max_fractions, calls.allele_index, calls.allele_fraction)
    noise_limits = np.minimum(MAX_NOISE_FRACTION, max_fractions)
    calls = calls.select_rows(~(calls.allele_fraction < noise_limits[calls.allele_index]))
    is_private = np.bincount(calls.allele_index)[calls.allele_index] == 1
    return _CallCounts(
        calls=calls,
        total=np.bincount(calls.column_index, minlength=scan.column_count),
        private=np.bincount(calls.column_index, is_private, minlength=scan.column_count),
    )


def _is_normal_without_calls(
    scan: VcfScan,
    column: int,
    columns: list[int],
    is_joint: bool,
    count_options: Sequence[_CallCounts],
) -> bool:
    """Return whether `column` lacks the calls of its peers, the `columns` it was called with.

    The first of `count_options` in which the peers have any call decides.
    """
    is_peer = is_joint | (scan.fingerprints[columns] == scan.fingerprints[column])
    peers = np.compress(is_peer, columns)
    has_normal_hint = _NORMAL_HINT_PATTERN.search(scan.header.sample_names[column])
    if scan.header.has_one_column_per_file and not has_normal_hint:  # it was called without peers
        return False
    # In a cohort with only genotypes, the column may be a tumour without mutations.
    if len(peers) > 2 and not (scan.has_reads[column] or has_normal_hint):
        return False
    for counts in count_options:
        peer_counts = counts.total[peers]
        if peer_counts.any():
            larger_counts = peer_counts[peer_counts > counts.total[column]]
            if not len(larger_counts) or counts.private[column]:
                return False
            return bool(counts.total[column] <= _MAX_NORMAL_CALL_RATIO * larger_counts.min())
    return False


def _find_germline_normals(
    scan: VcfScan,
    counts: _CallCounts,
    *,
    unlabelled: set[int],
    named_tumors: set[int],
    normal_count: int,
    requested_tumors: set[int],
    is_joint: bool,
) -> set[int]:
    """Return the `unlabelled` columns that are normals whose germline alleles their tumours share.

    This needs enough `named_tumors` for these and the `normal_count` normals found so far.
    Otherwise a column that resembles a normal raises `InputError`, unless its role cannot affect
    `requested_tumors`. If that set is empty, all columns are requested.
    """
    calls = counts.calls

    def has_germline_fractions(column: int) -> bool:
        fractions = calls.allele_fraction[calls.column_index == column]
        return bool(np.count_nonzero(fractions < _MIN_GERMLINE_FRACTION) <= len(fractions) / 2)

    def can_affect_result(column: int) -> bool:
        if not requested_tumors:
            return True
        tumor_alleles = calls.allele_index[np.isin(calls.column_index, list(requested_tumors))]
        column_alleles = calls.allele_index[calls.column_index == column]
        return bool(scan.has_genotypes[column] and np.isin(column_alleles, tumor_alleles).any())

    private_fractions = counts.private / counts.total.clip(min=1)
    nested = {i for i in unlabelled if private_fractions[i] <= _MAX_NESTED_PRIVATE_FRACTION}
    # A tumour's partner may be a second tumour, unless private calls or other normals show a pair.
    paired_tumors = [i for i in named_tumors if counts.private[i] or normal_count]
    tumor_fingerprints = scan.fingerprints[paired_tumors]
    if is_joint:
        is_paired = len(tumor_fingerprints) > 0
    else:
        is_paired = bool(np.isin(scan.fingerprints[list(nested)], tumor_fingerprints).all())
    # Only a genotype marks a call as germline, so a normal without any cannot exclude a call.
    lacks_genotypes = not scan.has_genotypes[list(unlabelled)].any()
    has_enough_tumors = len(nested) + normal_count <= len(named_tumors)
    if (is_paired or lacks_genotypes) and nested == unlabelled and has_enough_tumors:
        return set(filter(has_germline_fractions, nested))

    candidates = nested
    if scan.column_count == 2:
        candidates = {i for i in unlabelled if private_fractions[i] < _MAX_RELATED_PRIVATE_FRACTION}
    ambiguous_names = [
        scan.header.sample_names[column]
        for column in sorted(candidates)
        if counts.total[column] and has_germline_fractions(column) and can_affect_result(column)
    ]
    if ambiguous_names:
        _raise_column_error(
            scan,
            f"most alleles of {format_names(ambiguous_names)} also occur in another column, as"
            " those of a normal do",
            "List each tumour in the sample sheet, with its column under `tumor` and that of its"
            " normal under `normal`.",
        )
    return set()


def _select_tumors(
    scan: VcfScan, source: SampleFile, tumors: list[int], has_calls: bool
) -> list[tuple[str, int]]:
    """Return (sample name, column) for each of `tumors` that `source` selects.

    `has_calls` is whether any tumour carries an allele; if none does, the choice has no effect.
    """
    if not tumors:
        remedy = "To use it, name it under `tumor` in the sample sheet."
        _raise_column_error(scan, "has only a normal sample", remedy)
    tumor_by_name = {_get_column_name(scan, column): column for column in tumors}
    requested_name = source.tumor or source.sample
    if requested_name and requested_name in tumor_by_name:
        return [(source.sample, tumor_by_name[requested_name])]
    if source.sample:
        if len(tumors) > 1 and has_calls:
            names = format_names(tumor_by_name, _MAX_LISTED_COLUMNS)
            problem = f"cannot determine which of {names} is the tumour of {source.sample}"
            _raise_column_error(scan, problem, "Name it in a column `tumor` of the sample sheet.")
        return [(source.sample, tumors[0])]

    # The file names its samples.
    placeholders = list(filter(is_placeholder, tumor_by_name))
    if not placeholders:
        return [
            (validate_name(name, "sample", source.path), column)
            for name, column in tumor_by_name.items()
        ]
    if len(tumors) > 1:
        problem = f"placeholders cannot serve as sample names: {format_names(placeholders)}"
        remedy = "List the samples in the sample sheet, with their columns under `tumor`."
        _raise_column_error(scan, problem, remedy)
    return [(derive_sample_name(source.path, FILE_SUFFIX_PATTERN), tumors[0])]


def _match_normals(scan: VcfScan, normals: list[int], allow_shared_normal: bool) -> np.ndarray:
    """Return `ColumnRoles.matched_normals` as far as the file determines it.

    With `allow_shared_normal`, a file's only normal is that of every column.
    """
    default = AMBIGUOUS_NORMAL if normals else NO_NORMAL
    matched_normals = np.full(scan.column_count + 1, default, np.int32)
    if len(normals) == 1 and allow_shared_normal:
        matched_normals[:] = normals[0]
    elif normals:
        # In a merged file, a tumour and its normal have data in the same records.
        is_match = scan.fingerprints[:, None] == scan.fingerprints[normals]
        is_unique = is_match.sum(axis=1) == 1
        matched_normals[:-1][is_unique] = np.array(normals)[is_match[is_unique].argmax(axis=1)]
    return matched_normals
