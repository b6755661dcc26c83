"""`sigweave.evolution`: clones, the timing of mutations, and when each signature was active."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from sigweave.api.arguments import parse_catalogs, use_threads
from sigweave.api.sheets import parse_described
from sigweave.api.stored_run import StoredRun
from sigweave.config import Config
from sigweave.errors import InputError, validate_names
from sigweave.evolution.inputs import SheetInputs
from sigweave.exposures.aetiologies import read_aetiologies
from sigweave.io.compression import FilePath
from sigweave.io.sample_sheet import SampleSheet
from sigweave.io.sheet_matching import match_column, match_sheet
from sigweave.results.reader import ResultsReader
from sigweave.stages.counting import CatalogResult
from sigweave.stages.evolution import (
    EvolutionResult,
    analyse_patients,
    build_evolution_result,
    read_clonal_segments,
)
from sigweave.stages.exposures import RefitResult


def evolution(
    catalog: CatalogResult | ResultsReader | pd.DataFrame,
    fit: RefitResult | ResultsReader | None = None,
    described: pd.DataFrame | FilePath | Sequence[FilePath] | None = None,
    *,
    copy_number: FilePath | Sequence[FilePath] | None = None,
    parent_column: str | None = None,
    column_names: Mapping[str, str | Sequence[str]] | None = None,
    always: str | Sequence[str] | None = None,
    aetiologies: FilePath | None = None,
    seed: int | None = None,
    threads: int = 1,
) -> EvolutionResult:
    """Time mutations and compare their signatures by timing, as the target `evolution` does.

    Reads, copy number and purity give early, late, clonal and subclonal mutations. Several samples
    of a patient give shared and private ones, and a tree gives parents and children.

    ``evolution(catalogs, fit)`` uses the sheet and the segments that `catalog` was given. A result
    of `load` is enough too: ``evolution(run)`` reads the files that the run's config names, and
    that config provides the defaults.

    Parameters
    ----------
    catalog : CatalogResult, ResultsReader or DataFrame
        A result of `catalog` or `load`. For a tree, the counts, (channels, clones), are enough.
    fit : RefitResult or ResultsReader, optional
        The refit of `catalog`; optional if that is a finished run.
    described : DataFrame, path or sequence of paths, optional
        A table indexed by sample name, or sample sheets, with the columns `purity`, `sex` and
        `patient`, as far as they are known. Config key `samples`.
    copy_number : path or sequence of paths, optional
        Allele-specific segments. Config key `copy_number`.
    parent_column : str, optional
        The column that names each sample's parent in a tree. Config key `evolution.parent_column`.
    column_names : mapping, optional
        Columns that are not recognised, such as ``{"purity": "ascat_purity"}``. Config key
        `column_names`.
    always : str or sequence of str, optional
        As for `refit`, which is repeated on a patient's pooled samples. Config key
        `exposures.always`.
    aetiologies : path, optional
        A table of your own signatures' processes. Config key `reference.aetiologies`.
    seed : int, default 1
        The seed of the permutations. Config key `seed`.
    threads : int, default 1
        The number of cores to use. It does not change the result.

    Returns
    -------
    EvolutionResult
        `samples` has each sample's purity, number of clones and test for a change, or why it was
        declined. `mutations` has each mutation's multiplicity, CCF and timing, `clones` each
        clone, and `exposures` the shares by timing. `comparisons` has each sample's contrasts,
        and `changes` and `process_changes` the cohort's.

    Raises
    ------
    InputError
        If an argument or file is invalid, the inputs allow no contrast, `fit` lacks a sample of
        `catalog`, or the parents do not form trees.

    References
    ----------
    The classes of timing: Gerstung et al. (2020), Nature 578:122.
    """
    fit = catalog if fit is None and isinstance(catalog, ResultsReader) else fit
    if isinstance(fit, ResultsReader):
        fit = StoredRun(fit).read_main_refit()
    if not isinstance(fit, RefitResult):
        raise InputError(
            f"`fit` is a {type(fit).__name__}. Give the result of `refit` or `load` for `catalog`."
        )
    if isinstance(catalog, ResultsReader):
        catalogs = StoredRun(catalog).read_evolution_inputs(
            fit.alphabet, reads_sheet=described is None
        )
    else:
        catalogs = parse_catalogs(catalog)
    if fit.alphabet not in catalogs.counts:
        raise InputError(f"`fit` is a refit of {fit.alphabet}. Give a `catalog` in that alphabet.")
    counts = catalogs[fit.alphabet]
    validate_names(counts.columns, fit.exposures.index, "catalog")

    base_config = Config.from_mapping(catalogs.config_values or {})
    config = base_config.merge_values(
        {
            "copy_number": copy_number,
            "column_names": column_names,
            "evolution": {"parent_column": parent_column},
            "exposures": {"always": always},
            "reference": {"aetiologies": aetiologies},
            "seed": seed,
        }
    )
    catalog_sheet = catalogs.sheet or SampleSheet()
    sheet = (
        catalog_sheet if described is None else parse_described(described, config.column_name_pairs)
    )
    samples = catalogs.cohort.burden.index
    patients = match_sheet(sheet, samples, catalogs.cohort.patients).patients
    inputs = SheetInputs.from_sheet(sheet, config.column_name_pairs, config.evolution.parent_column)
    inputs = replace(inputs, has_repeated_patients=len({*patients.values()}) < len(patients))
    sources = config.get_structural_sources(
        "copy_number", catalog_sheet if copy_number is None else SampleSheet()
    )
    mutations = catalogs.mutations
    batches = [] if mutations is None or fit.alphabet not in mutations else [mutations]
    if reason := inputs.describe_missing(True, bool(batches), bool(sources)):
        raise InputError(f"`evolution` {reason}.")

    aetiology_path = config.reference.aetiologies
    with use_threads(threads):
        tables, timed_mutations = analyse_patients(
            slice(None),
            counts,
            replace(catalogs.cohort, patients=patients),
            fit,
            purities=match_column(inputs.purities, samples, patients),
            sexes=match_column(inputs.sexes, samples, patients),
            parents=inputs.parents,
            always=config.exposures.always,
            aetiologies=read_aetiologies(aetiology_path) if aetiology_path else (),
            seed=config.seed,
            mutation_batches=batches,
            segments=read_clonal_segments(sources if batches else (), config.filters.accept),
        )
        return build_evolution_result([tables], timed_mutations)
