"""`sigweave check`: read every input, list all problems at once, and estimate a run's cost."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from sigweave.associations.covariates import UntestableError, parse_testable_covariate
from sigweave.catalogs.flags import describe_flags, describe_shared_mutations
from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.config import Config
from sigweave.errors import InputError, format_count
from sigweave.exposures import cosmic
from sigweave.exposures.assays import GENOME, ContextCounts
from sigweave.genome.annotation import read_genes, read_regions, read_replication_forks, read_track
from sigweave.genome.intervals import CallableRegions
from sigweave.genome.sequence import Genome, pack_fasta
from sigweave.io.sample_sheet import STRUCTURAL_INPUT_KEYS, SampleFile, SampleSheet, group_by_path
from sigweave.io.sheet_matching import match_column, match_sheet
from sigweave.io.sheet_reader import read_sample_sheets
from sigweave.stages import known, structural
from sigweave.stages.assays import add_assays, count_contexts
from sigweave.stages.catalogs import count_cohort_variants
from sigweave.stages.counting import CatalogResult, gather_matrices
from sigweave.stages.covariate_plan import plan_covariate_tests
from sigweave.stages.genome import select_regions
from sigweave.variants.calls import CallFilters, VariantCalls, validate_distinct_samples
from sigweave.variants.reading import read_calls
from sigweave.workflow.batches import assign_batches
from sigweave.workflow.plan import Plan
from sigweave.workflow.resources import CohortSize, JobPartitioner, describe_total_cost
from sigweave.workflow.run import create_plan
from sigweave.workflow.validation import validate_config

_ALLELE_CHUNK_SIZE = 300_000


@dataclass
class ValidationReport:
    """Problems would stop a run; warnings would not. There is a `summary` if none is found."""

    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    summary: str = ""

    def attempt[T](self, function: Callable[..., T], *arguments: Any, **options: Any) -> T | None:
        """Call `function`. If it raises `InputError`, record the message and return None."""
        try:
            return function(*arguments, **options)
        except InputError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))
            return None


def check_study(config_values: dict[str, Any]) -> ValidationReport:
    """Check the study of a config, with paths relative to the working directory."""
    report = ValidationReport()
    config = Config.from_mapping(config_values, "config key")
    if plan := report.attempt(
        create_plan, config_values, JobPartitioner(os.process_cpu_count() or 1)
    ):
        report.attempt(validate_config, plan)
    sheet = report.attempt(
        read_sample_sheets, config.samples, config.has_cohort_files, config.column_name_pairs
    )
    sheet = sheet or SampleSheet()
    report.warnings += sheet.warnings
    for path in filterfalse(cosmic.is_version_name, config.reference.signatures):
        report.attempt(read_signatures, path)
    scratch_parent = "." if os.access(".", os.W_OK) else None  # /tmp may be too small for a genome
    with tempfile.TemporaryDirectory(prefix=".sigweave-check-", dir=scratch_parent) as scratch:
        fasta = config.reference.fasta
        genome = report.attempt(pack_fasta, fasta, Path(scratch, "genome")) if fasta else None
        packed_genome_mb = sum(path.stat().st_size for path in Path(scratch).rglob("*")) / 1e6
        _check_annotation(config, genome, report)
        regions = contexts = None
        if genome and (config.regions.keep or config.regions.exclude):
            regions = report.attempt(
                select_regions, genome, config.regions.keep, config.regions.exclude
            )
        if plan and (genome or not fasta):
            contexts = report.attempt(
                count_contexts, genome, regions, **plan.catalogs.contexts.settings
            )
        catalogs = _count_catalogs(config, sheet, genome, regions, report)
    _check_sheet(sheet, config, catalogs, report)
    if plan and catalogs and contexts:
        cohort = catalogs.cohort
        assays = match_column(plan.study.sample_assays, cohort.burden.index, cohort.patients)
        catalogs = add_assays(catalogs, contexts, config.assay, assays, config.reference.is_human)
    if catalogs:
        report.warnings += describe_flags(catalogs.quality["flags"].to_dict())
        report.warnings += describe_shared_mutations(catalogs.shared_mutations)
    if plan and catalogs and contexts and not report.problems:
        _check_later_stages(plan, catalogs, contexts, report)
    if plan and catalogs and not report.problems:
        report.summary = _summarise_study(plan, catalogs, genome, packed_genome_mb)
    return report


def _check_sheet(
    sheet: SampleSheet, config: Config, catalogs: CatalogResult | None, report: ValidationReport
) -> None:
    """Match `sheet` to the cohort, unless a problem may hide samples, and parse its covariates."""
    covariates = sheet.covariates
    if catalogs and not report.problems:
        cohort = catalogs.cohort
        if metadata := report.attempt(match_sheet, sheet, cohort.burden.index, cohort.patients):
            covariates = metadata.covariates
            report.warnings += metadata.warnings
    for name, values in covariates.items():
        with suppress(UntestableError):
            report.attempt(parse_testable_covariate, name, values)
    if catalogs and not report.problems:
        report.attempt(
            plan_covariate_tests, covariates, catalogs.cohort.burden, config.covariates.model_dump()
        )


def _check_annotation(config: Config, genome: Genome | None, report: ValidationReport) -> None:
    bed_paths = config.regions.keep, config.regions.exclude, *config.features.regions.values()
    readers: list[tuple[Callable, str | None]] = [
        (read_genes, config.reference.genes),
        (read_replication_forks, config.reference.replication),
        *((read_regions, path) for path in bed_paths),
        *((read_track, path) for path in config.features.tracks.values()),
    ]
    for read, path in readers:
        if path and (genome or not Path(path).is_file()):
            report.attempt(read, path, genome)


def _count_catalogs(
    config: Config,
    sheet: SampleSheet,
    genome: Genome | None,
    regions: CallableRegions | None,
    report: ValidationReport,
) -> CatalogResult | None:
    """Count all inputs as a run does, but variants only as SBS96 and a few files at a time."""
    sources = config.get_variant_sources(sheet) if config.get_alphabets("mutations") else []
    map_groups = partial(
        _map_file_groups, sources, CallFilters(**config.filters.per_file_options), report
    )
    catalogs = None
    lacks_fasta = not config.reference.fasta
    if sources and (genome or (lacks_fasta and not report.problems)):
        # Without a genome, counting shows whether the files' contexts give each alphabet.
        alphabets = config.get_alphabets("mutations") if lacks_fasta else ["SBS96"]
        catalogs = count_cohort_variants(
            map_groups, genome, regions, config, sheet.patients, alphabets, attempt=report.attempt
        )
    else:
        list(map_groups(len))  # without their genome, the files can only be parsed
    matrices = [report.attempt(read_catalog, path) for path in config.catalog]
    if readable_matrices := [matrix for matrix in matrices if matrix is not None]:
        catalogs = gather_matrices(readable_matrices, sheet.patients)
    structural_counts = []
    for key in filter(config.get_alphabets, STRUCTURAL_INPUT_KEYS):
        sources = config.get_structural_sources(key, sheet)
        count = partial(
            structural.COUNT_FUNCTIONS[key], genome=genome, **config.get_structural_options(key)
        )
        if sources and (counts := report.attempt(count, sources)):
            structural_counts.append(counts)
        else:  # read each file alone, so that no problem hides another
            for path, file_sources in group_by_path(sources).items():
                report.attempt(structural.READ_FUNCTIONS[key], path, file_sources)
    return (
        structural.add_structural_counts(catalogs, structural_counts, sheet.patients)
        if structural_counts
        else catalogs
    )


def _map_file_groups[T](
    sources: list[SampleFile],
    filters: CallFilters,
    report: ValidationReport,
    function: Callable[[list[VariantCalls]], T],
) -> Iterator[T]:
    """Apply `function` to groups of files. After a problem, apply it to each file of the group."""
    files = sorted(group_by_path(sources).values(), key=lambda rows: rows[0].sample)
    group: list[VariantCalls] = []
    headers: list[VariantCalls] = []
    for file_sources in files:
        calls = report.attempt(read_calls, file_sources, filters) or []
        group += calls
        headers += (file.drop_rows() for file in calls)
        if group and (
            file_sources is files[-1] or sum(len(file.table) for file in group) > _ALLELE_CHUNK_SIZE
        ):
            result = report.attempt(function, group.copy())
            yield from filter(
                None, [result] if result else (report.attempt(function, [file]) for file in group)
            )
            group = []
    report.attempt(validate_distinct_samples, headers)


def _check_later_stages(
    plan: Plan, catalogs: CatalogResult, contexts: ContextCounts, report: ValidationReport
) -> None:
    for alphabet, sources in (
        report.attempt(known.read_reference, plan.study.reference_sources) or {}
    ).items():
        signatures_by_assay = report.attempt(known.pool_reference_signatures, sources, contexts)
        if signatures_by_assay and alphabet in catalogs.counts:
            report.attempt(
                known.align_channels, signatures_by_assay[GENOME], catalogs[alphabet].index
            )
    for stage in plan.default_stage.required_stages:
        report.attempt(stage.validate_catalogs, catalogs)
    for stage in plan.stages.values():
        report.warnings += stage.iter_warnings(catalogs)


def _summarise_study(
    plan: Plan, catalogs: CatalogResult, genome: Genome | None, packed_genome_mb: float
) -> str:
    burden = catalogs.cohort.burden
    plan.snapshot.input_sizes = {path: Path(path).stat().st_size for path in plan.study.input_paths}
    batches = assign_batches(
        burden.index if plan.study.has_variants else (), plan.catalogs.batch_count
    )
    batch_millions = [burden[samples].sum() / 1e6 for samples in batches.values()]
    size = CohortSize(
        sample_count=len(burden),
        batch_count=len(batches),
        million_mutations=sum(batch_millions),
        max_batch_million_mutations=max(batch_millions, default=0),
        genome_length=int(genome.lengths.sum()) if genome else 0,
        packed_genome_mb=packed_genome_mb,
    )
    stages = plan.default_stage.required_stages
    cost = describe_total_cost(chain(*(stage.estimate_resources(size) for stage in stages)))
    assay_counts = catalogs.quality["assay"].value_counts()
    assays = ", ".join(
        f"{assay} ({format_count(count, 'sample')})" for assay, count in assay_counts.items()
    )
    return (
        f"No problems found in {format_count(len(burden), 'sample')} with"
        f" {format_count(burden.sum(), 'mutation')}. Assays: {assays}.\n{cost}"
    )
