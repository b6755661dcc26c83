"""Detection of a variant table's format, header and columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sigweave.io.column_roles import (
    FORMAT_COLUMN_NAMES,
    ColumnNames,
    create_header_error,
    find_columns,
    list_configured_names,
    list_role_names,
)
from sigweave.io.columns import ColumnTable, read_columns
from sigweave.io.compression import open_bytes
from sigweave.io.delimited import (
    Header,
    align_header_with_rows,
    iter_candidate_headers,
    normalise_column_name,
    read_first_rows,
)
from sigweave.variants.vcf.header import FIXED_COLUMN_NAMES

SIGPROFILER_SHORT_VCF = "SigProfiler short VCF"
OTHERINFO_PREFIX = "otherinfo"  # of the roles of ANNOVAR's trailing columns
_SITE_ROLES = ("chrom", "pos", "ref", "alt")
# The roles that identify each format with a header. The first that matches is used.
_REQUIRED_ROLES = {
    "MAF": _SITE_ROLES,
    "ICGC": _SITE_ROLES,
    "COSMIC": _SITE_ROLES,
    "plain": _SITE_ROLES,
    "VEP": ("variant_id", "location", "alt"),
}
_VERDICT_ROLES = (
    *("sample", "patient", "end", "first_allele", "filter", "status"),
    *("normal_allele1", "normal_allele2"),
)
# A repeated column of one of these roles is ambiguous, so the table is read as if it had none.
_OPTIONAL_ROLES = (
    *("variant_type", "alt_count", "ref_count", "depth", "allele_fraction"),
    *("normal_alt_count", "normal_ref_count", "normal_depth"),
    *("gene", "consequence", "context", "channel"),
)
_MACHINE_WRITTEN_FORMATS = {"MAF", "ICGC"}  # a missing final newline indicates truncation
# The column count, and the column index of each role.
_HEADERLESS_FORMATS = {
    "SigProfiler text": (11, {"sample": 1, "chrom": 5, "pos": 6, "ref": 8, "alt": 9}),
    SIGPROFILER_SHORT_VCF: (5, {"chrom": 0, "pos": 1, "sample": 2, "ref": 3, "alt": 4}),
}
_ANNOVAR_COLUMN_PATTERN = re.compile(rf"{OTHERINFO_PREFIX}_?\d*|func_\w*gene\w*")
# Beside one of these columns, `AF` is the frequency in a population or a cohort.
_POPULATIONS = "afr|amr|asj|eas|eur|fin|nfe|sas|popmax|grpmax|max"
_POPULATION_COLUMN_PATTERN = re.compile(f"an|af_({_POPULATIONS})|({_POPULATIONS})_af")


@dataclass(frozen=True)
class TableLayout:
    """The format and columns of one variant table."""

    table_format: str
    header: Header  # the first data row if `is_headerless`
    column_indices: dict[str, int]  # by role

    @property
    def is_headerless(self) -> bool:
        return self.table_format in _HEADERLESS_FORMATS

    @property
    def has_alleles(self) -> bool:
        """False if a label such as A[C>T]G stands for both alleles."""
        return "alt" in self.column_indices


def detect_table_layout(path: str, column_names: ColumnNames = ()) -> TableLayout:
    """Return the layout of the first line that is a header, or a row of a headerless format."""
    for header in iter_candidate_headers(path):
        for table_format, roles in _REQUIRED_ROLES.items():
            indices = find_columns(header, path, roles, column_names, table_format)
            # A label such as A[C>T]G can stand for both alleles.
            if len(indices) == len(roles) or (
                indices.keys() == {"chrom", "pos"}
                and table_format == "plain"
                and find_columns(header, path, ["channel"], column_names)
            ):
                return _build_layout(header, path, column_names, table_format)
        for table_format, (column_count, indices) in _HEADERLESS_FORMATS.items():
            if len(header.cells) == column_count and _is_data_row(header, indices):
                return TableLayout(table_format, header, indices)
    description = "VCF header, and no header of a table of variants"
    raise create_header_error(
        path, _SITE_ROLES, column_names, description, ("plain", "ICGC", "COSMIC")
    )


def read_table_columns(
    path: str, layout: TableLayout, column_indices: Mapping[str, int]
) -> ColumnTable:
    """Return the text of the columns at `column_indices`."""
    with open_bytes(path) as stream:
        return read_columns(
            stream,
            path,
            layout.header,
            column_indices,
            headerless=layout.is_headerless,
            require_final_newline=layout.table_format in _MACHINE_WRITTEN_FORMATS,
        )


def _build_layout(
    header: Header, path: str, column_names: ColumnNames, table_format: str
) -> TableLayout:
    roles = [*_REQUIRED_ROLES[table_format], *_VERDICT_ROLES]
    header_names = [normalise_column_name(cell) for cell in header.cells]
    if table_format == "plain" and any(map(_ANNOVAR_COLUMN_PATTERN.fullmatch, header_names)):
        table_format = "ANNOVAR"
        header = _pad_otherinfo(header, path)
    header = align_header_with_rows(header, path)
    header_names = [normalise_column_name(cell) for cell in header.cells]

    roles += [role for role in FORMAT_COLUMN_NAMES[table_format] if role not in _OPTIONAL_ROLES]
    for role in _OPTIONAL_ROLES:
        role_names = list_role_names(role, column_names, table_format)
        name = next((name for name in role_names if name in header_names), None)
        is_required = name in list_configured_names(column_names, [role]) or (
            role == "channel"
            and not find_columns(header, path, ["alt"], column_names, table_format)
        )
        if is_required or (name and not _is_ambiguous(name, header_names, table_format)):
            roles.append(role)
    column_indices = find_columns(header, path, roles, column_names, table_format)
    if "context" in column_indices:  # only one of the two is needed
        column_indices.pop("channel" if "alt" in column_indices else "context", None)
    # The end only shows whether a column `start` is 0-based.
    if "pos" not in column_indices or header_names[column_indices["pos"]] != "start":
        column_indices.pop("end", None)
    if _is_vcf_header(header_names, column_indices):
        table_format = "VCF"
        column_indices = {name: header_names.index(name) for name in FIXED_COLUMN_NAMES}
    if table_format == "ANNOVAR":
        column_indices |= _find_otherinfo_columns(header_names, set(column_indices.values()))
    return TableLayout(table_format, header, column_indices)


def _is_vcf_header(header_names: list[str], column_indices: dict[str, int]) -> bool:
    """Return whether the table is a VCF with samples, as a spreadsheet saves it, in any order.

    No further column has a role, except that the first after FORMAT may be named like one.
    """
    if not {*FIXED_COLUMN_NAMES} < {*filter(None, header_names)}:
        return False
    fixed_indices = {*map(header_names.index, FIXED_COLUMN_NAMES)}
    return {*column_indices.values()} <= {*fixed_indices, header_names.index("format") + 1}


def _is_ambiguous(name: str, header_names: list[str], table_format: str) -> bool:
    """Return whether the column `name` is repeated, or is an `AF` that may be a population's."""
    is_annotated = table_format == "ANNOVAR" or any(
        map(_POPULATION_COLUMN_PATTERN.fullmatch, header_names)
    )
    return header_names.count(name) > 1 or (name == "af" and is_annotated)


def _pad_otherinfo(header: Header, path: str) -> Header:
    """Add empty names for the trailing columns that older ANNOVAR heads with one `Otherinfo`."""
    if not normalise_column_name(header.cells[-1]).startswith(OTHERINFO_PREFIX):
        return header
    column_count = max(map(len, read_first_rows(header, path)), default=0)
    return replace(header, cells=header.cells + ("",) * (column_count - len(header.cells)))


def _find_otherinfo_columns(header_names: list[str], assigned_indices: set[int]) -> dict[str, int]:
    """Return the Otherinfo columns, and the unnamed ones after them, under distinct roles."""
    indices: list[int] = []
    for index, name in enumerate(header_names):
        is_otherinfo = name.startswith(OTHERINFO_PREFIX) or (indices and not name)
        if is_otherinfo and index not in assigned_indices:
            indices.append(index)
    if all(header_names[index] for index in indices):  # numbered, so their order may have changed
        indices.sort(key=lambda index: (len(header_names[index]), header_names[index]))
    return {f"{OTHERINFO_PREFIX}{index}": index for index in indices}


def _is_data_row(row: Header, column_indices: dict[str, int]) -> bool:
    alleles = (row.cells[column_indices[role]] for role in ("ref", "alt"))
    return row.cells[column_indices["pos"]].isdigit() and all(
        re.fullmatch("(?i)[ACGTN]+|-", allele) for allele in alleles
    )
