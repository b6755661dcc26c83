"""The calls of each tumour's mutational processes."""

from collections.abc import Iterator

from sigweave.aetiology.alphabets import get_model_alphabet
from sigweave.workflow.cache import CacheEntry
from sigweave.workflow.declarations.exposures import ExposureStage
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage, name_tables


class ProcessStage(Stage):
    name = "processes"
    preloaded_modules = ("stages.processes",)

    def declare_entries(self) -> None:
        study = self.study
        exposures = self.plan.get_stage(ExposureStage)
        has_counts = (
            study.has_variants
            or study.structural_files
            or any(map(get_model_alphabet, study.alphabets))
        )
        if not (has_counts or study.refitted_alphabets):
            self.unavailable_reason = (
                "needs counts of SBS96, DBS78, ID83 or SV32, or known signatures"
            )
        self.calls = self.add_entry(
            "processes",
            self.plan.catalogs.counts,
            self.plan.catalogs.assays,
            None if exposures.unavailable_reason else exposures.fits,
            sheet=study.aetiologies,
        )

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        yield PublishedOutput(
            self.calls, "tables", "processes", name_tables("calls", "aetiologies")
        )

    def list_tested_results(self) -> list[tuple[CacheEntry, str]]:
        return [(self.calls, "result.npz")]

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        sample_count = size.sample_count
        yield ResourceEstimate(
            "call_processes",
            1,
            0.4 + sample_count * 3e-4,
            sample_count * 0.04,
            sample_count * 0.008,
        )
