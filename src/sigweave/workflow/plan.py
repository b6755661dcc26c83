"""The plan of a run: its stages, built from a snapshot of the study."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from sigweave.results.provenance import FORMAT_VERSION, PROVENANCE_FILE_NAME, JsonObject
from sigweave.workflow import declarations
from sigweave.workflow.checksums import FileState
from sigweave.workflow.declarations.catalogs import CatalogStage
from sigweave.workflow.resources import CohortSize, JobPartitioner, ResourceEstimate
from sigweave.workflow.stage import Stage
from sigweave.workflow.study import Study


@dataclass
class Snapshot:
    """The state of a study when its run began. A job that parses the Snakefile reads only this."""

    study: Study
    partitioner: JobPartitioner
    versions: dict[str, str]
    run_id: str = field(default_factory=lambda: secrets.token_hex(4))
    # Set by `run.start_run`:
    input_sizes: dict[str, int] = field(default_factory=dict)  # bytes
    input_states: dict[str, FileState] = field(default_factory=dict)
    current_stages: list[str] = field(default_factory=list)  # whose published results are intact
    is_provenance_current: bool = False


class Plan:
    """`stages` holds every stage by name, in dependency order."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.study = snapshot.study
        self.run_directory = self.study.cache_directory / "run"
        self.estimate_resources = cache(self._estimate_resources)
        self.stages: dict[str, Stage] = {}
        self.catalogs = self.get_stage(CatalogStage)
        for stage_class in load_stage_classes():
            self.get_stage(stage_class)

    def get_stage[T: Stage](self, stage_class: type[T]) -> T:
        """Return the plan's instance of `stage_class`, creating it on first use."""
        if stage_class.name not in self.stages:
            self.stages[stage_class.name] = stage_class(self)
        return self.stages[stage_class.name]  # type: ignore[return-value]

    def get_available_stages(self, is_selected: Callable[[type[Stage]], bool]) -> list[Stage]:
        """Return the selected default stages that the inputs allow, in dependency order."""
        classes = (stage_class for stage_class in load_stage_classes() if stage_class.is_default)
        selected = [*map(self.get_stage, filter(is_selected, classes))]
        return [
            stage
            for stage in self.stages.values()
            if stage in selected and not stage.unavailable_reason
        ]

    @property
    def default_stage(self) -> Stage:
        """The last default stage, which depends on all available ones."""
        return [stage for stage in self.stages.values() if stage.is_default][-1]

    @cached_property
    def stages_by_result(self) -> dict[str, Stage]:
        """The results that can be requested by path, each with the stage that publishes it."""
        by_name = {
            name: stage
            for stage in self.default_stage.required_stages
            for name in stage.result_names
        }
        return by_name | {PROVENANCE_FILE_NAME: self.catalogs}

    @property
    def stage_keys(self) -> dict[str, str | None]:
        return {
            name: None if stage.unavailable_reason else stage.key
            for name, stage in self.stages.items()
        }

    @property
    def entry_keys(self) -> dict[str, str]:
        return {entry.name: entry.key for stage in self.stages.values() for entry in stage.entries}

    def list_shard_names(self) -> list[str]:
        return [name for stage in self.stages.values() for name in stage.list_shard_names()]

    @cached_property
    def provenance(self) -> JsonObject:
        """The content of provenance.json, without the stages' manifests."""
        return {
            "format": FORMAT_VERSION,
            "directory": str(Path.cwd()),
            "config": self.study.config_values,
            "versions": self.snapshot.versions,
            "sha256": {path: state.checksum for path, state in self.snapshot.input_states.items()},
        }

    def build_manifest(self, stage: Stage) -> JsonObject:
        """Return the content of a stage's manifest.json, without the list of its files."""
        entries = stage.required_entries
        settings = {entry.name: entry.settings for entry in entries if entry.settings}
        return {
            "key": stage.key,
            "settings": json.loads(json.dumps(settings)),
            "inputs": {
                path: self.provenance["sha256"][path]
                for entry in entries
                for path in entry.input_paths
            },
            "versions": self.snapshot.versions,
        }

    def get_request(self, rule_name: str, attempt: int) -> dict[str, int]:
        """Return the `mem_mb` and `runtime` that suffice for any job of a rule."""
        estimates = [
            ResourceEstimate(rule_name),
            *self.estimate_resources(self.catalogs.estimate_cohort_size()),
        ]
        requests = [
            estimate.get_request(attempt)
            for estimate in estimates
            if estimate.rule_name == rule_name
        ]
        return {name: max(request[name] for request in requests) for name in requests[0]}

    def _estimate_resources(self, size: CohortSize) -> list[ResourceEstimate]:
        """Return the estimates of every available stage, also outside the default target."""
        return [
            estimate
            for stage in self.stages.values()
            if not stage.unavailable_reason
            for estimate in stage.estimate_resources(size)
        ]

    def get_outdated_stages(self, stage: Stage) -> list[Stage]:
        """Return those of `stage.required_stages` that have to be published."""
        return [
            required
            for required in stage.required_stages
            if required.name not in self.snapshot.current_stages
        ]

    def get_sentinel_path(self, stage_name: str) -> str:
        """Return the output of the job that publishes a stage. No other run has this path."""
        return str(self.run_directory / self.snapshot.run_id / stage_name)

    def get_input_states(self, job_inputs: Iterable[str]) -> dict[str, FileState]:
        """Return the states of the user's files that a job with these inputs reads."""
        paths = [*map(str, job_inputs)]
        if self.catalogs.genome_path in paths and self.catalogs.reads_fasta_in_place:
            paths += self.catalogs.genome.input_paths
        return {
            path: self.snapshot.input_states[path]
            for path in paths
            if path in self.snapshot.input_states
        }

    def get_publish_arguments(self, stage_name: str) -> dict[str, Any]:
        """Return the arguments of `publish.publish_stage`."""
        return {
            "output_directory": self.study.output_directory,
            "stage_name": stage_name,
            "destinations": self.stages[stage_name].destinations,
            "manifest": self.build_manifest(self.stages[stage_name]),
            "provenance": self.provenance,
            "stage_keys": self.stage_keys,
            "entry_keys": self.entry_keys,
            "shard_names": self.list_shard_names(),
        }


@cache
def load_stage_classes() -> list[type[Stage]]:
    """Import the modules of `declarations`, and return the stages that they define."""
    for module in iter_modules(declarations.__path__):
        import_module(f"{declarations.__name__}.{module.name}")
    return sorted(Stage.__subclasses__(), key=lambda stage_class: stage_class.name)
