"""The tests of every stage's exposures and calls against the sample sheet's covariates."""

from collections.abc import Iterator

from sigweave.io.sample_sheet import match_covariate_name
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.stage import PublishedOutput, Stage, name_tables

_TABLES = name_tables(
    "tests", "groups", "untested", "estimates", "added_spectra", "added_matches", "canonical"
)


class CovariateStage(Stage):
    name = "covariates"
    has_sample_results = False

    def declare_entries(self) -> None:
        if not self.study.sheet.covariates:
            self.unavailable_reason = "needs further columns in the sample sheet"
        stages = self.plan.get_available_stages(lambda stage_class: stage_class.has_sample_results)
        self.tested_results = [result for stage in stages for result in stage.list_tested_results()]
        self.tests = self.add_entry(
            "covariates",
            self.plan.catalogs.counts,
            *(entry for entry, _ in self.tested_results),
            sheet=self.study.sheet.descriptions,
            options=self.config.covariates.model_dump(),
            seed=self.config.seed,
        )

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        yield PublishedOutput(self.tests, "tables", "covariates", [*_TABLES, "sheet.json"])

    def validate_config(self) -> None:
        """Check the columns' names now; their values are checked once the samples are known."""
        options, columns = self.config.covariates, self.study.sheet.covariates
        for name in options.adjust or ():
            match_covariate_name(name, [*columns, "burden"], "covariates.adjust")
        for name in options.controls:
            match_covariate_name(name, columns, "covariates.controls")
        for key, endpoint in options.survival.items():
            for name in (*endpoint.time, endpoint.event):
                match_covariate_name(name, columns, f"covariates.survival.{key}")

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        row_count = size.sample_count * len(self.tested_results)
        column_count = len(self.study.sheet.covariates)
        seconds = 1 + column_count * (0.1 * len(self.tested_results) + row_count * 1e-4)
        memory_mb = row_count * (0.02 + column_count * 0.001)
        yield ResourceEstimate("compare_covariates", 1, seconds, memory_mb)
