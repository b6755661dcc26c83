"""`sigweave.catalog` and `sigweave.read_catalog`: mutation counts from variant or matrix files."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd

from sigweave.api.arguments import (
    DEFAULTS,
    PerSampleValue,
    limit_blas_threads,
    open_genome,
    parse_per_sample_value,
)
from sigweave.catalogs import matrices
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.config import Config, list_assay_paths, normalise_assay
from sigweave.errors import InputError, format_names
from sigweave.io.compression import FilePath
from sigweave.io.sample_sheet import STRUCTURAL_INPUT_KEYS, SampleFile, SampleSheet
from sigweave.io.sheet_matching import match_sheet
from sigweave.io.sheet_reader import read_sample_sheets
from sigweave.stages.assays import add_assays, count_contexts
from sigweave.stages.catalogs import count_cohort_variants
from sigweave.stages.counting import CatalogResult
from sigweave.stages.genome import select_regions
from sigweave.stages.structural import COUNT_FUNCTIONS, add_structural_counts
from sigweave.variants.calls import CallFilters
from sigweave.variants.input_files import VariantFiles
from sigweave.variants.reading import read_calls

type FilePaths = FilePath | Sequence[FilePath]


def catalog(
    mutations: FilePaths = (),
    *,
    fasta: FilePath | None = None,
    samples: FilePaths | None = None,
    copy_number: FilePaths = (),
    rearrangements: FilePaths = (),
    alphabets: str | Sequence[str] | None = None,
    genes: FilePath | None = None,
    keep: FilePath | None = None,
    exclude: FilePath | None = None,
    assay: PerSampleValue = DEFAULTS.assay,
    doublets: str = DEFAULTS.doublets,
    filters: dict[str, object] | None = None,
    build: str = DEFAULTS.reference.build,
    bedpe_strands: str = DEFAULTS.bedpe_strands,
    column_names: Mapping[str, str | Sequence[str]] | None = None,
) -> CatalogResult:
    """Count mutations, copy number segments and rearrangements, as the target `catalogs` does.

    Give files that name their own samples, a sample sheet, or both.

    Parameters
    ----------
    mutations : path or sequence of paths, optional
        VCF, BCF, MAF, ICGC or plain tables that name their own samples. Config key `mutations`.
    fasta : path, optional
        The reference genome; required for `keep`, `exclude`, and small variants, unless their table
        gives each substitution's context. A plain, indexed FASTA is read directly; any other is
        first packed into a temporary directory. Config key `reference.fasta`.
    samples : path or sequence of paths, optional
        The sample sheets, as text files or workbooks. Config key `samples`.
    copy_number : path or sequence of paths, optional
        Segment files that name their own samples. Config key `copy_number`.
    rearrangements : path or sequence of paths, optional
        BEDPE or VCF files that name their own samples. Config key `rearrangements`.
    alphabets : str or sequence of str, optional
        The alphabets to count, such as "SBS96", "DBS78" or "ID83". By default SBS96, CN48 and SV32,
        as far as there are inputs for them. Config key `alphabets`.
    genes : path, optional
        GTF, GFF3 or BED file; required for stranded alphabets. Config key `reference.genes`.
    keep, exclude : path, optional
        BED files. Only mutations inside `keep` and outside `exclude` are counted. Config keys
        `regions.keep` and `regions.exclude`.
    assay : str, mapping or Series, default "auto"
        As for `refit`. The sample sheet's column `assay` overrides a single value. Config key
        `assay`.
    doublets : {"separate", "keep"}, default "separate"
        With "keep", adjacent substitutions also count as single ones. Config key `doublets`.
    filters : dict, optional
        The config section `filters`, such as `{"min_depth": 10}`.
    build : str, default "auto"
        The genome build: "GRCh37" or "GRCh38" for HRD scar counts, a mouse's or a rat's such as
        "mm10", "non_human" or "other". Config key `reference.build`.
    bedpe_strands : {"auto", "usual", "brass"}, default "auto"
        The strand convention of BEDPE files: a deletion is `+ -` under "usual", and `+ +` under
        "brass". Config key `bedpe_strands`.
    column_names : mapping, optional
        The input column of each role that is not recognised, such as `{"sample": "Biopsy"}`. It
        applies to every table that has the column. Config key `column_names`.

    Returns
    -------
    CatalogResult
        `result["SBS96"]` is one alphabet's counts, (channels, samples), and `counts` has all of
        them. `quality` has each sample's flags, assay and mutations per megabase. With small
        variants it has `mutations`, `ledger`, `classes`, `kataegis` and `shared_mutations`; with
        regions, `trinucleotides`; with segments, `scars` and `copy_number_ledger`; with
        rearrangements, `junctions` and `rearrangements_ledger`.

    Raises
    ------
    InputError
        If an argument or file is invalid, an alphabet has no input, `fasta` is required but
        missing, a sheet matches no sample, or the variants are from another genome build.

    References
    ----------
    ID89: Koh et al. (2025), Nature Genetics 57:1132.
    CN48: Steele et al. (2022), Nature 606:984.
    SV32: Nik-Zainal et al. (2016), Nature 534:47.
    Scars: Sztupinszki et al. (2018), npj Breast Cancer 4:16.
    """
    config = Config.from_mapping(
        {
            "mutations": mutations,
            "samples": samples,
            "copy_number": copy_number,
            "rearrangements": rearrangements,
            "alphabets": alphabets,
            "reference": {"fasta": fasta, "genes": genes, "build": build},
            "regions": {"keep": keep, "exclude": exclude},
            "doublets": doublets,
            "filters": filters,
            "bedpe_strands": bedpe_strands,
            "column_names": column_names,
        }
    )
    sheet = read_sample_sheets(config.samples, config.has_cohort_files, config.column_name_pairs)
    sources_by_kind = _collect_sources(config, sheet)
    variant_sources = sources_by_kind.pop("mutations", [])
    config.validate_genome_is_given(bool(variant_sources))

    variant_files = VariantFiles.from_sources(variant_sources)
    calls = read_calls(variant_sources, CallFilters(**config.filters.per_file_options))
    with open_genome(fasta) if fasta else nullcontext() as genome:
        structural_counts = [
            COUNT_FUNCTIONS[kind](sources, genome=genome, **config.get_structural_options(kind))
            for kind, sources in sources_by_kind.items()
        ]
        catalogs = regions = None
        if genome and (keep or exclude):
            regions = select_regions(genome, config.regions.keep, config.regions.exclude)
        if calls:
            catalogs = count_cohort_variants(
                lambda function: [function(calls)],  # all samples are one batch
                genome,
                regions,
                config,
                sheet.patients,
                config.get_alphabets("mutations"),
                keeps_mutations=True,
            )
        catalogs = add_structural_counts(catalogs, structural_counts, sheet.patients)
        catalogs = replace(catalogs, variant_files=variant_files if variant_sources else None)
        catalogs = replace(catalogs, config_values=config.model_dump(), sheet=sheet)
        sample_names = catalogs.cohort.burden.index
        metadata = match_sheet(sheet, sample_names, catalogs.cohort.patients)
        sheet_assays = {sample: normalise_assay(text) for sample, text in metadata.assays.items()}
        default_assay, sample_assays = parse_per_sample_value("assay", assay, sample_names)
        sample_assays = sheet_assays | sample_assays
        assay_paths = list_assay_paths(default_assay, sample_assays.values())
        contexts = count_contexts(genome, regions, assay_paths, has_variants=bool(variant_sources))
    with limit_blas_threads():
        return add_assays(
            catalogs, contexts, default_assay, sample_assays, config.reference.is_human
        )


def read_catalog(path: FilePath) -> pd.DataFrame:
    """Read a count matrix.

    Parameters
    ----------
    path : str or path-like
        A delimited text file, optionally compressed, with channels as its rows or as its columns.
        The channel labels of common tools are recognised; any other labels form the alphabet
        "custom". Config key `catalog`.

    Returns
    -------
    DataFrame, shape (channels, samples)
        The counts, with the alphabet's standard labels and order. They are integers, unless the
        file has fractional corrected counts, which the other functions round.

    Raises
    ------
    InputError
        If the file is unreadable, a channel is missing or repeated, or a cell is not a count.
    """
    return matrices.read_catalog(path)


def _collect_sources(config: Config, sheet: SampleSheet) -> dict[str, list[SampleFile]]:
    """Return the input files by kind, for the kinds that a requested alphabet needs."""
    sources_by_kind = {"mutations": config.get_variant_sources(sheet)}
    for kind in STRUCTURAL_INPUT_KEYS:
        sources_by_kind[kind] = config.get_structural_sources(kind, sheet)
    if not any(sources_by_kind.values()):
        raise InputError(
            f"There are no input files. Give one of {format_names(sources_by_kind)}, or as"
            " `samples` a sheet with the column path."
        )
    unavailable_alphabets = [
        name for name in config.alphabets or () if not sources_by_kind[ALPHABETS[name].input_kind]
    ]
    if unavailable_alphabets:
        raise InputError(
            f"No input gives {format_names(unavailable_alphabets)}. Add an input of that kind, or"
            " change `alphabets`."
        )
    return {
        kind: sources
        for kind, sources in sources_by_kind.items()
        if sources and config.get_alphabets(kind)
    }
