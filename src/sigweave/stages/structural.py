"""Catalogs of copy number segments and rearrangement junctions, and merging them with others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.counting import count_channels
from sigweave.catalogs.quality import add_structural_quality
from sigweave.genome.sequence import Genome
from sigweave.io.sample_sheet import SampleFile, group_by_path
from sigweave.io.sheet_matching import assign_patients
from sigweave.results.tables import Cohort
from sigweave.stages.counting import CatalogResult, select_model_spectra
from sigweave.structural import junctions, segments
from sigweave.structural.chromosomes import Chromosomes
from sigweave.structural.clusters import find_clustered_junctions
from sigweave.structural.rows import build_ledger
from sigweave.structural.scars import count_scars

_MAX_REPEATED_FRACTION = 0.1  # of a sample's junctions; above it, the sample is flagged


@dataclass(frozen=True, eq=False)
class StructuralCounts:
    """The results for one kind of structural input: copy number or rearrangements."""

    counts: dict[str, pd.DataFrame]  # by alphabet: (channels, samples)
    tables: dict[str, pd.DataFrame]  # by `CatalogResult` field
    flags: dict[str, pd.Series]  # by quality flag: a boolean per sample


def count_copy_number(
    sources: Iterable[SampleFile],
    alphabets: Sequence[str],
    build: str,
    accept: Sequence[str] = (),
    genome: Genome | None = None,
) -> StructuralCounts:
    """Read the segment files in `sources`, and count their channels and HRD scars.

    `accept` lists the accepted FILTER labels.
    """
    chromosomes = Chromosomes.from_genome(genome, build)
    files = [
        segments.read_segments(path, file_sources, accept)
        for path, file_sources in group_by_path(sources).items()
    ]
    rows = segments.filter_segments(files, chromosomes)
    ledger = build_ledger(rows, segments.EXCLUSION_REASONS)
    counted_rows = rows[rows["reason"] == ""]
    counts = {
        alphabet: count_channels(
            counted_rows["sample"].array, _assign_channels(counted_rows, alphabet)
        )
        for alphabet in alphabets
    }
    scars, is_incomplete = count_scars(counted_rows, chromosomes.builds)
    # A sample without scar counts gets the flag of the first cause only.
    lacks_minor = ledger["no_minor_copy_number"] > 0
    has_profile = (ledger["counted"] > 0) & ~lacks_minor
    flags = {
        "no_minor_copy_number": lacks_minor,
        "incomplete_profile": has_profile & is_incomplete,
        "no_scar_counts": has_profile & ~is_incomplete & scars["sum"].isna() & (build != "other"),
    }
    return StructuralCounts(
        counts=counts,
        tables={"copy_number_ledger": ledger, "scars": scars},
        flags=flags,
    )


def count_rearrangements(
    sources: Iterable[SampleFile],
    alphabets: Sequence[str],
    build: str,
    accept: Sequence[str],
    bedpe_strands: str,
    genome: Genome | None = None,
) -> StructuralCounts:
    """Read the BEDPE or VCF files in `sources`, detect clustered junctions, and count channels.

    `accept` lists the accepted FILTER labels.
    """
    chromosomes = Chromosomes.from_genome(genome, build)
    files = [
        junctions.read_junctions(path, file_sources, accept)
        for path, file_sources in group_by_path(sources).items()
    ]
    rows = junctions.filter_junctions(files, chromosomes, bedpe_strands)
    key_columns = ["sample", *junctions.BREAKPOINT_COLUMNS, "type"]
    table = rows[rows["reason"] == ""].sort_values(key_columns, ignore_index=True)
    # The two junctions of a reciprocal event differ only in their strands.
    is_repeated = table.duplicated([*key_columns, "strand1", "strand2"])
    is_clustered = find_clustered_junctions(table, chromosomes.genome_length)
    table = table[[*key_columns, "strands", "line"]].assign(clustered=is_clustered)

    counts = {}
    for alphabet in alphabets:
        channels = _assign_channels(table, alphabet)
        counts[alphabet] = count_channels(table["sample"].array, channels)
        table[alphabet] = channels
    repeated_fractions = is_repeated.groupby(table["sample"], observed=False).mean()
    for column in ("chrom1", "chrom2"):
        table[column] = pd.Categorical.from_codes(table[column], pd.Index(chromosomes.names))
    ledger = build_ledger(rows, junctions.EXCLUSION_REASONS)
    return StructuralCounts(
        counts=counts,
        tables={"rearrangements_ledger": ledger, "junctions": table},
        flags={"repeated_junctions": repeated_fractions > _MAX_REPEATED_FRACTION},
    )


# By the config key of the input: the function that reads one file, and the one that counts all.
READ_FUNCTIONS: dict[str, Callable[..., object]] = {
    "copy_number": segments.read_segments,
    "rearrangements": junctions.read_junctions,
}
COUNT_FUNCTIONS: dict[str, Callable[..., StructuralCounts]] = {
    "copy_number": count_copy_number,
    "rearrangements": count_rearrangements,
}


def add_structural_counts(
    catalogs: CatalogResult | None,
    structural_counts: Iterable[StructuralCounts],
    patients: Mapping[str, str],
) -> CatalogResult:
    """Merge `structural_counts` into `catalogs`, which is None if there is no other input.

    Samples are joined by name. A sample that is absent from an input is missing there, not zero.
    """
    structural_counts = list(structural_counts)
    if not structural_counts:
        assert catalogs is not None
        return catalogs
    counts = dict(catalogs.counts) if catalogs else {}
    flags: dict[str, pd.Series] = {}
    fields: dict[str, Any] = {}
    for input_counts in structural_counts:
        counts |= input_counts.counts
        flags |= input_counts.flags
        fields |= input_counts.tables

    quality = add_structural_quality(catalogs.quality if catalogs else None, counts, flags)
    # For a sample without small variants, the burden is its number of segments and junctions.
    burden = quality["mutations"].fillna(quality[list(counts)].sum(axis=1)).astype(int)
    cohort = catalogs.cohort if catalogs else Cohort(burden, patients={})
    spectra = {**select_model_spectra(counts), **cohort.spectra}
    patients = assign_patients(burden.index, patients, cohort.patients)
    cohort = replace(
        cohort, burden=burden, patients=patients, spectra=spectra, scars=fields.get("scars")
    )
    fields |= {"counts": counts, "cohort": cohort, "quality": quality}
    return replace(catalogs, **fields) if catalogs else CatalogResult(**fields)


def _assign_channels(rows: pd.DataFrame, alphabet_name: str) -> pd.Categorical:
    """Return the channel of each segment or junction in `rows`."""
    alphabet = ALPHABETS[alphabet_name]
    assert alphabet.classify_rows is not None
    codes = np.asarray(alphabet.classify_rows(rows), int)
    return pd.Categorical.from_codes(codes, pd.Index(alphabet.labels))
