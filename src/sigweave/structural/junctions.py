"""Reading, typing and filtering of a cohort's rearrangement junctions, from BEDPE or VCF files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sv32 import JUNCTION_TYPES, MIN_JUNCTION_LENGTH
from sigweave.io.sample_sheet import SampleFile
from sigweave.structural.bedpe import read_bedpe
from sigweave.structural.chromosomes import Chromosomes
from sigweave.structural.duplicates import find_duplicates
from sigweave.structural.junction_schema import TRANSLOCATION, UNKNOWN_TYPE
from sigweave.structural.rows import (
    ExclusionLimit,
    StructuralRecords,
    check_exclusion_limits,
    concatenate_records,
    exclude_rows,
)
from sigweave.structural.strand_conventions import (
    BRASS_CONVENTION,
    CONVENTIONS,
    USUAL_CONVENTION,
    infer_conventions,
    infer_types_from_strands,
)
from sigweave.structural.vcf import read_vcf_junctions
from sigweave.variants.calls import CallFilters, ExclusionReasonTable
from sigweave.variants.vcf.header import is_vcf

# Columns of the rearrangement ledger, in order.
EXCLUSION_REASONS = (
    "not_somatic",
    "insertion",
    "no_junction",
    "lone_breakend",
    "unknown_contig",
    "outside_contig",
    "too_short",
    "no_orientation",
    "duplicate",
)
BREAKPOINT_COLUMNS = ["chrom1", "pos1", "chrom2", "pos2"]
_EXCLUSION_LIMITS = {
    "no_position": ExclusionLimit(
        max_fraction=0.5,
        message="this and most other rows have no position, like gene fusions from RNA. Give a"
        " table of breakpoints in the genome.",
    ),
    "no_orientation": ExclusionLimit(
        max_fraction=0.5,
        message="this and most other junctions have neither strands nor a type. Add one of them.",
    ),
}


def read_junctions(
    path: str, sources: Sequence[SampleFile], accepted_filters: Sequence[str] = ()
) -> StructuralRecords:
    """Read the junctions of the samples in `sources` from the VCF or BEDPE file `path`.

    `accepted_filters` are the FILTER values that are counted in addition to PASS.
    """
    read_file = read_vcf_junctions if is_vcf(path) else read_bedpe
    return read_file(path, sources, ExclusionReasonTable(CallFilters(accepted_filters)))


def filter_junctions(
    files: Sequence[StructuralRecords], chromosomes: Chromosomes, bedpe_strands: str = "auto"
) -> pd.DataFrame:
    """Return the rows of all `files`, each with its exclusion `reason`, or "" if it is counted.

    `chrom1` and `chrom2` become indices into `chromosomes`, the lower breakpoint comes first, and
    `type` becomes categorical. `bedpe_strands` is "usual", "brass" or "auto".
    """
    rows = concatenate_records(files)
    for column in ("chrom1", "chrom2"):
        rows[column] = chromosomes.get_indices(rows[column])
    chrom_indices = rows[["chrom1", "chrom2"]].to_numpy()
    positions = rows[["pos1", "pos2"]].to_numpy()
    exclude_rows(
        rows,
        unknown_contig=(chrom_indices < 0).any(axis=1),
        outside_contig=(positions > chromosomes.lengths[chrom_indices]).any(axis=1),
    )

    _sort_breakpoints(rows)
    is_intrachromosomal = rows["chrom1"] == rows["chrom2"]
    is_short = rows["pos2"] - rows["pos1"] < MIN_JUNCTION_LENGTH
    exclude_rows(rows, too_short=is_intrachromosomal & is_short)

    _assign_types(rows, files, bedpe_strands)
    exclude_rows(rows, no_orientation=rows["type"].isna())

    is_counted = (rows["reason"] == "").to_numpy()
    is_duplicate = np.zeros(len(rows), bool)
    is_duplicate[is_counted] = find_duplicates(rows[is_counted])
    exclude_rows(rows, duplicate=is_duplicate)
    check_exclusion_limits(rows, files, _EXCLUSION_LIMITS)
    return rows


def _sort_breakpoints(rows: pd.DataFrame) -> None:
    """Put the lower breakpoint of each row first, in place, and add the column `is_swapped`."""
    rows["is_swapped"] = np.where(
        rows["chrom1"] == rows["chrom2"],
        rows["pos1"] > rows["pos2"],
        rows["chrom1"] > rows["chrom2"],
    )
    for field in ("chrom", "pos", "strand"):
        columns = [f"{field}1", f"{field}2"]
        rows[columns] = np.where(rows[["is_swapped"]], rows[columns[::-1]], rows[columns])


def _assign_types(
    rows: pd.DataFrame, files: Sequence[StructuralRecords], bedpe_strands: str
) -> None:
    """Set the categorical column `type` in place, from the stated type or else from the strands.

    The new column `strands` names the convention of each BEDPE row that was typed by its strands.
    `strand2` is converted to the usual convention, and `has_usual_strands` is false where the
    convention is unknown.
    """
    is_intrachromosomal = rows["chrom1"] == rows["chrom2"]
    is_from_bedpe = np.array([not file.is_vcf for file in files])[rows["file"]]
    # Only the chromosomes determine whether a junction is a translocation.
    rows["type"] = rows["type"].mask(rows["type"] == TRANSLOCATION, UNKNOWN_TYPE)

    if bedpe_strands in CONVENTIONS:
        conventions = np.full(len(rows), CONVENTIONS[bedpe_strands])
    else:
        is_informative = is_intrachromosomal & is_from_bedpe & (rows["reason"] == "")
        file_conventions = infer_conventions(rows[is_informative], [file.path for file in files])
        conventions = rows["file"].map(file_conventions).to_numpy(float)
    is_known = ~(is_from_bedpe & np.isnan(conventions))
    conventions = np.where(is_from_bedpe & is_known, conventions, USUAL_CONVENTION).astype(np.int8)

    uses_strands = is_intrachromosomal & (rows["type"] == UNKNOWN_TYPE)
    type_codes = np.where(uses_strands, infer_types_from_strands(rows, conventions), rows["type"])
    type_codes = np.where(is_intrachromosomal, type_codes, TRANSLOCATION)
    rows["type"] = pd.Categorical.from_codes(type_codes, pd.Index(JUNCTION_TYPES))

    convention_names = {convention: name for name, convention in CONVENTIONS.items()}
    rows["strands"] = (
        pd.Series(conventions).map(convention_names).where(uses_strands & is_from_bedpe)
    )
    rows["strand2"] *= conventions
    # BRASS's strands depend on which breakpoint is first.
    is_reordered = rows["is_swapped"] & (conventions == BRASS_CONVENTION)
    rows["has_usual_strands"] = is_known & ~is_reordered
