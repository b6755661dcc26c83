"""The report and its figures, from every stage that the inputs allow."""

from collections.abc import Iterator
from typing import Any

from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage

_KEYS_WITHOUT_EFFECT: Any = {"output": True, "batches": True, "extraction": {"chunk"}}


class ReportStage(Stage):
    name = "report"
    has_sample_results = False

    def declare_entries(self) -> None:
        self.shown_stages = self.plan.get_available_stages(
            lambda stage_class: stage_class is not ReportStage
        )
        self.page = self.add_entry(
            "report",
            *(output.entry for stage in self.shown_stages for output in stage.iter_outputs()),
            sheet=(
                self.study.sheet.descriptions,
                [table.location for table in self.study.sheet.tables],
            ),
            config=self.config.model_dump(mode="json", exclude=_KEYS_WITHOUT_EFFECT),
        )

    @property
    def shown_destinations(self) -> dict[str, str]:
        return {
            path: name for stage in self.shown_stages for path, name in stage.destinations.items()
        }

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        yield PublishedOutput(self.page, "page", "", ["report.html", "findings.txt"])

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        sample_count, millions = size.sample_count, size.million_mutations
        section_count = len(self.study.alphabets) + len(self.study.refitted_alphabets)
        section_count += 1 if millions else 0  # SigMa's
        seconds = 1.5 * section_count + sample_count * 0.002 + millions * 0.5
        memory_mb = 90 + sample_count * 0.03 + 40 * min(millions, 5)
        yield ResourceEstimate(
            "write_report", 1, seconds, memory_mb, 6 * section_count + sample_count * 0.008
        )
        yield ResourceEstimate("publish_stage", len(self.required_stages), 0.1 * millions)
