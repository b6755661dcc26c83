"""Copies of the variant files with each allele's likeliest signature. Only run on request."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sigweave.annotation.names import OUTPUT_DIRECTORY_NAME, assign_output_names
from sigweave.io.sample_sheet import SampleFile, group_by_path
from sigweave.workflow.batches import assign_batches
from sigweave.workflow.declarations.catalogs import estimate_megabytes
from sigweave.workflow.declarations.exposures import ExposureStage
from sigweave.workflow.resources import CohortSize, JobPartitioner, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage

# Independent of the executor, because the stage's key has the groups' names. Groups are few,
# because each loads the labels of every batch.
_PARTITIONER = JobPartitioner(16, min_job_seconds=1)
_SECONDS_PER_FILE = 0.1
_SECONDS_PER_MB = 0.02


class AnnotateStage(Stage):
    name = "annotate"
    preloaded_modules = ("stages.annotate",)
    has_sample_results = False
    is_default = False

    def declare_entries(self) -> None:
        study = self.study
        exposures = self.plan.get_stage(ExposureStage)
        self.alphabets = exposures.attributed_alphabets
        self._sources_by_path = group_by_path(study.variant_files)
        self.unavailable_reason = self._find_unavailable_reason()
        self.labels = self.add_entry("allele_labels", exposures.fits)
        self.copies = self.add_entry(
            "annotated",
            self.labels,
            files=self._sources_by_path,
            sheet=(study.variant_files, study.aetiologies),
        )

    def _find_unavailable_reason(self) -> str:
        if not self.study.has_variants:
            return "needs variant files: give `mutations`, or a sheet with the column path"
        if not self.alphabets:
            return (
                "needs known signatures of the variants: give `reference.signatures`, such as a"
                " COSMIC version, or a copy of an earlier run's de novo signatures.tsv"
            )
        directory = os.path.realpath(self.study.output_directory / OUTPUT_DIRECTORY_NAME)
        for path in self.study.input_paths if os.path.isdir(directory) else ():  # noqa: PTH112
            if os.path.realpath(path).startswith(f"{directory}/"):
                return f"would write to the directory of the input {path}: change `output`"
        return ""

    @cached_property
    def paths_by_group(self) -> dict[str, list[str]]:
        """The variant files, by the job that writes them."""
        group_count = _PARTITIONER.count_jobs(len(self._sources_by_path) * _SECONDS_PER_FILE)
        return assign_batches(self._sources_by_path, group_count)

    @cached_property
    def _output_names(self) -> dict[str, str]:
        return assign_output_names(self._sources_by_path)

    def get_group_arguments(self, wildcards: Any) -> dict[str, Any]:
        paths = self.paths_by_group[wildcards.file_group]
        sources: list[SampleFile] = [row for path in paths for row in self._sources_by_path[path]]
        return {
            "sources": sources,
            "output_names": {path: self._output_names[path] for path in paths},
        }

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        for group in self.paths_by_group:
            yield PublishedOutput(self.copies, group, OUTPUT_DIRECTORY_NAME)

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        millions = size.million_mutations
        batch_millions = size.max_batch_million_mutations
        yield ResourceEstimate(
            "annotate_batch", size.batch_count, 0.3 * millions, 140 * batch_millions, 16 * millions
        )
        group_megabytes = [*map(estimate_megabytes, self.paths_by_group.values())]
        group_count = len(group_megabytes)
        largest_millions = millions * max(group_megabytes) / max(sum(group_megabytes), 1e-6)
        # The time is that of the largest group, as one file may have most of the cohort.
        seconds = _SECONDS_PER_MB * max(group_megabytes) + 0.05 * millions
        yield ResourceEstimate(
            "annotate_files",
            group_count,
            seconds * group_count,
            50 + 70 * largest_millions + 30 * batch_millions,
            2 * sum(group_megabytes),
        )
        yield ResourceEstimate("publish_stage", 1, 0.004 * sum(group_megabytes))
