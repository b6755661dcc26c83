"""The column names of every tabular input, by role, and their lookup in a header.

Names are in the form that `normalise_column_name` returns, in order of precedence. The Snakefile
imports this module, so it must not import pandas, SciPy or numba.
"""

from collections.abc import Collection, Iterable

from sigweave.errors import InputError, format_names
from sigweave.io.compression import FilePath
from sigweave.io.delimited import Header, iter_candidate_headers, normalise_column_name

# The config key `column_names`, as hashable (role, column name) pairs.
type ColumnNames = tuple[tuple[str, str], ...]

_MAX_LISTED_COLUMNS = 60


def _list_breakpoint_names(side: int, *stems: str) -> tuple[str, ...]:
    """Return the column names for breakpoint `side` (1 or 2), such as chr1, chr_1 and chr_a."""
    letter = "a" if side == 1 else "b"
    return tuple(
        stem + suffix for stem in stems for suffix in (f"{side}", f"_{side}", f"_{letter}")
    )


COLUMN_NAMES: dict[str, tuple[str, ...]] = {
    # GDC's barcodes precede `sample_id` and `case_id`, which are its UUIDs.
    "sample": (
        *("sample", "samples", "sample_submitter_id", "samples_submitter_id"),
        *("sample_id", "sample_name", "sampleid", "samplename"),
        *("tumor_sample_barcode", "tumour_sample_barcode", "sample_barcode", "bcr_sample_barcode"),
        *("icgc_sample_id", "modelid", "depmap_id"),
    ),
    "patient": (
        *("patient", "patient_id", "patientid", "patient_barcode", "bcr_patient_barcode"),
        *("case_submitter_id", "cases_submitter_id", "submitter_id", "icgc_donor_id"),
        *("donor_id", "donor", "subject_id", "subject", "participant_id", "participant"),
        *("individual_id", "individual", "case_id", "cases_case_id"),
    ),
    "chrom": ("chrom", "chr", "chromosome", "contig", "seqnames"),
    "filter": ("filter",),
    # Small variants
    "pos": ("pos", "position", "start", "start_position", "start_pos", "startposition"),
    "ref": ("ref", "reference", "reference_allele", "referenceallele", "ref_allele"),
    "alt": (
        *("alt", "mut", "alternate", "tumor_seq_allele2", "alternate_allele", "alt_allele"),
        *("var", "variant_allele", "variantallele", "tumor_allele", "tumor_seq_allele1"),
    ),
    "first_allele": ("tumor_seq_allele1",),
    "variant_type": ("variant_type", "varianttype"),
    "status": ("mutation_status", "mutationstatus", "mutation_somatic_status"),
    "alt_count": ("t_alt_count", "alt_count", "altcount", "tumoraltcount", "variant_reads"),
    "ref_count": ("t_ref_count", "ref_count", "refcount", "tumorrefcount", "ref_reads"),
    "depth": ("t_depth", "depth", "dp"),
    "allele_fraction": (
        *("vaf", "allele_fraction", "tumor_vaf", "t_vaf", "tumor_f", "allele_freq_(t)", "af"),
    ),
    "normal_allele1": ("match_norm_seq_allele1",),
    "normal_allele2": ("match_norm_seq_allele2",),
    "normal_alt_count": ("n_alt_count",),
    "normal_ref_count": ("n_ref_count",),
    "normal_depth": ("n_depth",),
    "gene": (
        *("hugo_symbol", "hugosymbol", "gene_symbol", "genesymbol", "symbol", "gene_name"),
        *("gene_refgene", "gene_refgenewithver", "gene_knowngene", "gene_ensgene", "gene"),
    ),
    "consequence": (
        *("consequence", "func_refgene", "func_refgenewithver", "func_knowngene", "func_ensgene"),
    ),
    "context": (
        *("context", "ref_context", "reference_context", "sequence_context", "context5"),
        *("context3", "trinucleotide", "trinucleotide_context", "trinuc", "ref_tri"),
    ),
    "channel": ("sbs96", "channel"),
    # Sample sheets
    "purity": ("purity", "tumor_purity", "tumour_purity", "cellularity"),
    "sex": ("sex", "gender"),
    # Copy number segments
    "start": (
        *("startpos", "start_position", "start_pos", "start", "start_bp", "loc_start"),
        *("chromstart", "chrom_start", "seg_start", "segment_start"),
        *("start_position(bp)", "start_position_bp_", "start_position_bp"),  # TITAN
    ),
    "end": (
        *("endpos", "end_position", "end_pos", "end", "end_bp", "loc_end"),
        *("chromend", "chrom_end", "seg_end", "segment_end"),
        *("end_position(bp)", "end_position_bp_", "end_position_bp"),
    ),
    "major": ("major", "major_cn", "major_copy_number", "cn_major", "a_cn", "majorcn"),
    "minor": ("minor", "minor_cn", "minor_copy_number", "cn_minor", "b_cn", "minorcn"),
    "total": (
        *("total", "total_cn", "total_copy_number", "copy_number", "tcn", "cn"),
        *("totalcn", "copynumber"),
    ),
    # Battenberg reports a second copy number state, and its cell fraction, for subclonal segments.
    "second_major": ("nmaj2_a",),
    "second_minor": ("nmin2_a",),
    "second_fraction": ("frac2_a",),
    # Junctions
    # The spelt-out names are cBioPortal's (files and API) and ICGC's.
    "chrom1": (
        *_list_breakpoint_names(1, "chrom", "chr", "chromosome"),
        *("site1_chromosome", "site1chromosome", "chr_from"),
    ),
    "pos1": (
        *_list_breakpoint_names(1, "start", "pos", "position"),
        *("site1_position", "site1position", "chr_from_bkpt"),
    ),
    "strand1": (*_list_breakpoint_names(1, "strand", "dir"), "chr_from_strand"),
    "chrom2": (
        *_list_breakpoint_names(2, "chrom", "chr", "chromosome"),
        *("site2_chromosome", "site2chromosome", "chr_to"),
    ),
    "pos2": (
        *_list_breakpoint_names(2, "start", "pos", "position"),
        *("site2_position", "site2position", "chr_to_bkpt"),
    ),
    "strand2": (*_list_breakpoint_names(2, "strand", "dir"), "chr_to_strand"),
    "connection": ("connection_type", "connectiontype", "ct"),
    "type": ("svclass", "sv_class", "svtype", "sv_type", "class", "type", "variantclass"),
}

_PLAIN_COLUMN_NAMES = {
    "sample": ("sample", "sample_id", "sampleid", "sample_name", *COLUMN_NAMES["sample"]),
    "patient": (),
}
# In a table of one of these formats, its names for a role replace those of `COLUMN_NAMES`. A role
# that only a format has cannot be configured.
FORMAT_COLUMN_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    # Small variants
    "MAF": {
        "sample": ("tumor_sample_barcode", *COLUMN_NAMES["sample"]),
        "patient": (),  # GDC's `case_id` is a UUID
        "consequence": (),  # a MAF's gene is chosen for the variant, as is TERT for its promoter
        "chrom": ("chromosome",),
        "pos": ("start_position",),
        "ref": ("reference_allele",),
        "alt": ("tumor_seq_allele2",),
        "depth": ("t_depth",),
        "allele_fraction": ("tumor_f", "i_vaf"),  # `AF` is a population's frequency
    },
    "ICGC": {
        "sample": ("icgc_sample_id",),
        "patient": ("icgc_donor_id",),
        "pos": ("chromosome_start",),
        "ref": ("reference_genome_allele",),
        "alt": ("mutated_to_allele",),
        "alt_count": ("mutant_allele_read_count",),
        "depth": ("total_read_count",),
    },
    "COSMIC": {
        "sample": ("sample_name", "cosmic_sample_id"),
        "cosmic_sample_id": ("cosmic_sample_id",),
        "patient": (),
        "pos": ("genome_start",),
        "ref": ("genomic_wt_allele",),
        "alt": ("genomic_mut_allele",),
    },
    "VEP": {
        "sample": ("ind", *COLUMN_NAMES["sample"]),
        "patient": (),
        "variant_id": ("uploaded_variation",),
        "location": ("location",),
        "ref": ("ref_allele",),
        "alt": ("allele",),
        "uploaded_allele": ("uploaded_allele",),
        "extra": ("extra",),
        "allele_fraction": ("vaf",),  # `AF` is a population's frequency
    },
    "ANNOVAR": _PLAIN_COLUMN_NAMES,
    "plain": _PLAIN_COLUMN_NAMES,
    # Copy number segments
    "segments": {"sample": (*COLUMN_NAMES["sample"], "gdc_aliquot", "gdc_aliquot_id", "id")},
    "Battenberg": {"minor": ("nmin1_a",), "major": ("nmaj1_a",)},
    "ASCAT": {"minor": ("nminor",), "major": ("nmajor",)},
    "ASCAT_NGS": {"minor": ("tumour_bcn", "tumor_bcn"), "total": ("tumour_tcn", "tumor_tcn")},
    "FACETS": {"minor": ("lcn_em",), "total": ("tcn_em",)},
    "Sequenza": {"minor": ("b",), "total": ("cnt",)},
    "PURPLE": {
        "minor": ("minorallelecopynumber", "minoralleleploidy"),
        "major": ("majorallelecopynumber", "majoralleleploidy"),
        "total": ("copynumber",),
    },
    "ABSOLUTE": {"minor": ("modal_hscn_1", "modal_a1"), "major": ("modal_hscn_2", "modal_a2")},
    "CNVkit": {"minor": ("cn2",), "total": ("cn",)},
    "PureCN": {"minor": ("m",), "total": ("c",)},
    "HRDetect": {
        "minor": ("minor_copy_number_intumour", "minor_copy_number_intumor"),
        "total": ("total_copy_number_intumour", "total_copy_number_intumor"),
    },
    "TITAN corrected": {"minor": ("corrected_minorcn",), "total": ("corrected_copy_number",)},
    "TITAN": {"minor": ("minorcn",), "total": ("copy_number",)},
    # Also Canvas and ASCAT_NGS's VCF. Beside a total, either allele gives the same state.
    "DRAGEN": {"minor": ("mcn", "mcc", "lcn"), "total": ("tcn", "cn")},
    # Junctions
    "junctions": {"filter": ("filter", "is_filter"), "status": ("sv_status", "svstatus")},
}


def list_role_names(
    role: str, column_names: ColumnNames = (), table_format: str = ""
) -> tuple[str, ...]:
    """Return the normalised names of `role` in order of precedence, the configured ones first."""
    default_names = FORMAT_COLUMN_NAMES.get(table_format, {}).get(role, COLUMN_NAMES.get(role, ()))
    return (*list_configured_names(column_names, [role]), *default_names)


def list_configured_names(column_names: ColumnNames, roles: Collection[str]) -> list[str]:
    """Return the normalised names that `column_names` gives to any of `roles`."""
    return [normalise_column_name(name) for role, name in column_names if role in roles]


def find_columns(
    header: Header,
    path: FilePath,
    roles: Collection[str],
    column_names: ColumnNames = (),
    table_format: str = "",
) -> dict[str, int]:
    """Return the column index of each of `roles` that `header` has.

    A column that `column_names` gives to one of `roles` does not have another of them by default.
    Raise `InputError` if the name of a role's column occurs twice.
    """
    reserved_names = set(list_configured_names(column_names, roles))
    column_indices = {}
    for role in roles:
        default_names = list_role_names(role, table_format=table_format)
        index = header.find_column(
            path,
            *list_configured_names(column_names, [role]),
            *(name for name in default_names if name not in reserved_names),
        )
        if index is not None:
            column_indices[role] = index
    return column_indices


def describe_missing_columns(
    header: Header, missing_roles: Iterable[str], column_names: ColumnNames = ()
) -> str:
    """Return a message with `missing_roles`, the columns of `header`, and the key to set."""
    missing_roles = list(missing_roles)
    seen_columns = format_names((cell[:40] for cell in header.cells if cell), _MAX_LISTED_COLUMNS)
    message = f"has no column {', '.join(missing_roles)}. Its columns are {seen_columns or 'none'}."
    if absent_names := [name for role, name in column_names if role in missing_roles]:
        message += f" They do not include {format_names(absent_names)}."
    example = ", ".join(f"{role}: NAME" for role in missing_roles)
    return f"{message} Name each role's column in the config, as `column_names: {{{example}}}`."


def create_header_error(
    path: FilePath,
    required_roles: Collection[str],
    column_names: ColumnNames,
    description: str,
    table_formats: Iterable[str] = ("",),
) -> InputError:
    """Return the error for a file in which no line has all of `required_roles`.

    It describes the likeliest header: the first line with the most roles in one of `table_formats`
    and, among those, the most cells. `description` names the expected content.
    """
    table_formats = list(table_formats)
    matches = [
        (header, find_columns(header, path, required_roles, column_names, table_format))
        for header in iter_candidate_headers(path)
        for table_format in table_formats
    ]
    if not matches:
        return InputError(f"found no {description}. The file has no rows.", path)

    def rank_match(match: tuple[Header, dict[str, int]]) -> tuple[int, int]:
        header, column_indices = match
        # A row of data can match one role, as chr1 does.
        is_data_row = len(column_indices) == 1 and any(map(str.isdigit, header.cells))
        role_count = 0 if is_data_row else len(column_indices)
        return role_count, 1 if header.delimiter == " " else len(header.cells)

    header, column_indices = max(matches, key=rank_match)
    missing_roles = [role for role in required_roles if role not in column_indices]
    message = describe_missing_columns(header, missing_roles, column_names)
    if not column_indices:
        message = f"found no {description}. This line {message}"
    return InputError(message, path, header.line_number)
