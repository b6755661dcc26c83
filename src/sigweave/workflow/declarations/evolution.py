"""The timing of mutations and signatures: clones, gains, a patient's samples, and given trees."""

from collections.abc import Iterator
from typing import Any

from sigweave.errors import format_names
from sigweave.evolution.inputs import SheetInputs, choose_alphabet
from sigweave.evolution.sheet_values import (
    UntimedError,
    group_by_patient,
    list_ancestors,
    parse_is_male,
    parse_purity,
)
from sigweave.io.sheet_matching import match_column
from sigweave.workflow.declarations.catalogs import estimate_megabytes
from sigweave.workflow.declarations.exposures import ExposureStage
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage, name_tables
lazy from sigweave.stages.counting import CatalogResult

_TABLES = name_tables("samples", "clones", "exposures", "comparisons", "changes", "process_changes")
_SECONDS_PER_SAMPLE = 0.08
_SECONDS_PER_MILLION_MUTATIONS = 60
_MAX_JOB_SECONDS = 120  # up to 2 million mutations


class EvolutionStage(Stage):
    name = "evolution"
    preloaded_modules = ("stages.evolution", "evolution.kernels")
    has_sample_results = False

    def declare_entries(self) -> None:
        study, config = self.study, self.config
        exposures = self.plan.get_stage(ExposureStage)
        self.inputs = SheetInputs.from_sheet(
            study.sheet, config.column_name_pairs, config.evolution.parent_column
        )
        self.alphabet = choose_alphabet(study.refitted_alphabets)
        self.has_positions = self.alphabet in exposures.attributed_alphabets
        sources = study.structural_inputs.get("copy_number", [])
        self.unavailable_reason = self.inputs.describe_missing(
            bool(self.alphabet), study.has_variants, bool(sources)
        )
        self.segment_sources = sources if self.has_positions and self.inputs.purities else []
        self.segments = self.add_entry(
            "clonal_segments",
            files=[row.path for row in self.segment_sources],
            sheet=self.segment_sources,
            accept=config.filters.accept,
        )
        self.timings = self.add_entry(
            "evolution",
            exposures.fits,
            self.segments if self.segment_sources else None,
            sheet=(self.inputs, study.aetiologies),
            always=config.exposures.always,
            seed=config.seed,
        )

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        yield PublishedOutput(self.timings, "tables", "evolution", [*_TABLES, "mutations.tsv.gz"])

    def validate_catalogs(self, catalogs: CatalogResult) -> None:
        samples = catalogs.cohort.burden.index
        ancestors = list_ancestors(self.inputs.parents, samples)
        group_by_patient(samples, catalogs.cohort.patients, ancestors)

    def iter_warnings(self, catalogs: CatalogResult) -> Iterator[str]:
        if not self.inputs.purities:
            return
        if self.unavailable_reason:
            if self.study.has_variants:
                yield f"The sheet has purities, but `evolution` {self.unavailable_reason}."
            return
        samples, patients = catalogs.cohort.burden.index, catalogs.cohort.patients
        purities = match_column(self.inputs.purities, samples, patients)
        problems = []
        for sample in samples:
            try:
                parse_purity(purities.get(sample))
            except UntimedError as error:
                problems.append(f"{sample} ({error})")
        if problems:
            yield (
                f"`evolution` will not time the mutations of {format_names(problems, 3)}. Give a"
                " purity for each in the sample sheet."
            )
        sexes = {text for text in self.inputs.sexes.list_values() if parse_is_male(text) is None}
        if sexes:
            yield (
                f"`evolution` does not recognise the sex {format_names(sorted(sexes))}, and may"
                " omit mutations on chromosome X. Write male or female in the sample sheet."
            )

    def _count_jobs(self, size: CohortSize) -> int:
        partitioner = self.plan.snapshot.partitioner
        job_count = partitioner.count_jobs(_estimate_seconds(size), _MAX_JOB_SECONDS)
        return min(job_count, size.sample_count)

    def list_part_paths(self, suffix: str, wildcards: Any) -> list[str]:
        catalogs = self.plan.catalogs
        sample_count = max(catalogs.sample_count, 1)  # this waits for the tables' checkpoint
        part_count = self._count_jobs(
            catalogs.estimate_cohort_size()._replace(sample_count=sample_count)
        )
        return [self.timings / f"{index}of{part_count}{suffix}" for index in range(part_count)]

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        segment_mb = estimate_megabytes(self.segments.input_paths)
        yield ResourceEstimate(
            "read_clonal_segments", bool(self.segment_sources), 0.1 * segment_mb, 15 * segment_mb
        )
        job_count, millions = self._count_jobs(size), size.million_mutations
        memory_mb = 60 + 500 * millions / job_count + 100 * size.max_batch_million_mutations
        yield ResourceEstimate(
            "time_patients", job_count, _estimate_seconds(size), memory_mb, 70 * millions
        )
        yield ResourceEstimate("gather_evolution", 1, 0.5, size.sample_count * 0.02)


def _estimate_seconds(size: CohortSize) -> float:
    return (
        size.sample_count * _SECONDS_PER_SAMPLE
        + size.million_mutations * _SECONDS_PER_MILLION_MUTATIONS
    )
