"""The catalog stage: read variant files in batches of samples, count them, and gather the counts.

`filters` holds the fields of `CallFilters`. A table is a file that can have several samples.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import read_catalog
from sigweave.genome.intervals import CallableRegions
from sigweave.genome.sequence import Genome
from sigweave.io.sample_sheet import SampleFile, SampleSheet
from sigweave.io.sheet_matching import match_sheet
from sigweave.results.tables import Cohort, write_result_files
from sigweave.stages.counting import (
    BatchCounts,
    CatalogResult,
    count_calls,
    gather_batches,
    gather_matrices,
)
from sigweave.stages.genome import index_genes
from sigweave.stages.structural import StructuralCounts, add_structural_counts
from sigweave.variants import cohort_filters
from sigweave.variants.calls import (
    CALL_SCHEMA,
    CallFilters,
    VariantCalls,
    validate_distinct_samples,
)
from sigweave.variants.index import read_sample_calls, write_sorted_calls
from sigweave.variants.reading import read_calls
lazy from sigweave.config import Config

type _Header = dict[str, Any]  # the fields of `VariantCalls`, without its `table`


def index_table(sources: Sequence[SampleFile], filters: Mapping[str, Any]) -> dict[str, Any]:
    """Parse tables. Return their sample names, their headers, and the writer of their rows."""
    files = read_calls(sources, CallFilters(**filters))
    return {
        "samples": sorted({sample for file in files for sample in file.samples}),
        "headers": [
            {name: value for name, value in vars(file).items() if name != "table"} for file in files
        ],
        "rows": partial(write_sorted_calls, files),
    }


def collect_variant_keys(genome: Genome | None = None, **batch: Any) -> cohort_filters.VariantKeys:
    """Return the keys of a batch's variants. `batch` holds the arguments of `_read_batch`."""
    return cohort_filters.collect_variant_keys(_read_batch(**batch), genome)


def count_batch(
    samples: Collection[str],
    sources: Sequence[SampleFile],
    filters: Mapping[str, Any],
    table_paths: Sequence[str] = (),
    table_headers: Sequence[list[_Header]] = (),
    genome: Genome | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Return the counts and mutations of `samples`. `options` are passed to `count_calls`."""
    calls = _read_batch(samples, sources, filters, table_paths, table_headers)
    counts, mutations, duplicates = count_calls(calls, genome, **options)
    return {"counts": counts, "mutations": mutations, "duplicates": duplicates}


def gather_catalogs(
    patients: Mapping[str, str],
    batches: Sequence[BatchCounts] = (),
    genome: Genome | None = None,
    matrix_paths: Sequence[str] = (),
    structural_counts: Sequence[StructuralCounts] = (),
    regions: CallableRegions | None = None,
) -> dict[str, Any]:
    """Return the catalog of each alphabet, the `cohort`, its `quality`, and the other `tables`."""
    catalogs = None
    if matrix_paths:
        catalogs = gather_matrices([*map(read_catalog, matrix_paths)], patients, regions)
    elif batches:
        catalogs = gather_batches(batches, genome, patients, regions)
    catalogs = add_structural_counts(catalogs, structural_counts, patients)
    return {
        **catalogs.counts,
        "cohort": catalogs.cohort,
        "quality": catalogs.quality,  # `assign_assays` completes and writes it
        "tables": partial(write_result_files, catalogs, excluded_names={"quality.tsv"}),
    }


def validate_sheet(cohort: Cohort, sheet: SampleSheet) -> list[str]:
    """Return the warnings of matching `sheet` to `cohort`, or raise its `InputError`."""
    return match_sheet(sheet, cohort.burden.index, cohort.patients).warnings


def count_cohort_variants(
    map_batches: Callable[[Callable[[list[VariantCalls]], Any]], Iterable[Any]],
    genome: Genome | None,
    regions: CallableRegions | None,
    config: Config,
    patients: Mapping[str, str],
    alphabets: Sequence[str],
    keeps_mutations: bool = False,
    attempt: Callable[..., Any] = operator.call,
) -> CatalogResult | None:
    """Run the stage in this process, for the Python API and `sigweave check`.

    `map_batches` applies a function to the calls of each batch. Every other step goes through
    `attempt`, which may return None instead of raising an error. Return None without a batch.
    `keeps_mutations` requires that there is only one batch.
    """
    genes = excluded_keys = None
    if config.reference.genes and any(ALPHABETS[name].needs_genes for name in alphabets):
        genes = attempt(index_genes, config.reference.genes, genome)
    filters = config.filters
    if filters.has_cohort_filters:
        keys = map_batches(partial(cohort_filters.collect_variant_keys, genome=genome))
        excluded_keys = attempt(
            cohort_filters.find_excluded_variants,
            keys,
            patients,
            filters.max_carriers,
            filters.germline,
            genome,
        )

    kept_tables: dict[str, Any] = {}

    def count(calls: list[VariantCalls]) -> BatchCounts:
        counts, mutations, duplicates = count_calls(
            calls, genome, alphabets, config.doublets, regions, genes, excluded_keys
        )
        if keeps_mutations:
            kept_tables.update(mutations=mutations, duplicates=duplicates)
        return counts

    batches = list(map_batches(count))
    catalogs = attempt(gather_batches, batches, genome, patients, regions) if batches else None
    return catalogs and replace(catalogs, **kept_tables)


def _read_batch(
    samples: Collection[str],
    sources: Sequence[SampleFile],
    filters: Mapping[str, Any],
    table_paths: Sequence[str] = (),
    table_headers: Sequence[list[_Header]] = (),
) -> list[VariantCalls]:
    """Parse the single-sample `sources`, and add the rows of `samples` from the indexed tables."""
    calls = read_calls(sources, CallFilters(**filters))
    batch_samples = set(samples)
    for path, headers in zip(table_paths, table_headers, strict=True):
        files = []
        for header in headers:
            if names := tuple(name for name in header["samples"] if name in batch_samples):
                file = VariantCalls(table=CALL_SCHEMA.empty_table(), **header)
                files.append(replace(file, samples=names))
        calls += read_sample_calls(path, files) if files else []
    validate_distinct_samples(calls)
    return calls
