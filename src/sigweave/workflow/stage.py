"""The base class of the stage declarations in `declarations/`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from sigweave.digests import compute_digest
from sigweave.workflow.cache import CacheEntry
from sigweave.workflow.resources import CohortSize, ResourceEstimate
lazy from sigweave.stages.counting import CatalogResult
lazy from sigweave.workflow.plan import Plan


class PublishedOutput(NamedTuple):
    """A cached file or directory, and its `destination` in the results directory."""

    entry: CacheEntry
    name: str
    destination: str
    file_names: Sequence[str] = ()  # of a directory: those that are known before the run


class PendingCheckpointError(Exception):
    """A rule's inputs depend on an output of a checkpoint that has not run yet."""

    def __init__(self, rule_name: str, **wildcards: str) -> None:
        self.rule_name = rule_name
        self.wildcards = wildcards


def name_tables(*names: str) -> list[str]:
    return [f"{name}.tsv" for name in names]


class Stage(ABC):
    """A target of the workflow: its cache entries, published outputs and resource estimates.

    Its rules are in `rules/<name>.smk`, and the functions that they call in `stages/`. A method
    that takes `wildcards` is one of those rules' input functions.
    """

    name: ClassVar[str]
    preloaded_modules: ClassVar[Sequence[str]] = ()  # imported once, before local jobs are forked
    has_sample_results: ClassVar[bool] = True  # whether a tumour's page shows some of its results
    is_default: ClassVar[bool] = True  # whether the default target includes it
    unavailable_reason = ""  # completes "The target `name` ..." if the inputs do not allow it

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.study = plan.study
        self.config = plan.study.config
        self.entries: list[CacheEntry] = []
        self.declare_entries()

    @abstractmethod
    def declare_entries(self) -> None:
        """Call `add_entry` for each group of rules, and set `unavailable_reason`."""

    @abstractmethod
    def iter_outputs(self) -> Iterator[PublishedOutput]:
        """Yield what the stage publishes."""

    @abstractmethod
    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        """Yield the cost of each of the stage's rules."""

    def validate_config(self) -> None:  # noqa: B027
        """Raise `InputError` if the stage's config keys contradict the inputs."""

    def validate_catalogs(self, catalogs: CatalogResult) -> None:  # noqa: B027
        """For `sigweave check`: raise `InputError` if the stage would fail on `catalogs`."""

    def iter_warnings(self, catalogs: CatalogResult) -> Iterator[str]:
        """For `sigweave check`: yield what the stage would leave out of `catalogs`."""
        yield from ()

    def list_tested_results(self) -> list[tuple[CacheEntry, str]]:
        """Return the entry and file name of each result that is tested against covariates."""
        return []

    def list_shard_names(self) -> Iterable[str]:
        """Return the current `<shard>-<digest>` names of outputs. The cache drops all others."""
        return ()

    def add_entry(
        self,
        name: str,
        *dependencies: CacheEntry | None,
        files: Iterable[str | None] = (),
        sheet: object = None,
        **settings: Any,
    ) -> CacheEntry:
        """Declare an entry that depends on other entries, user `files`, the `sheet` and `settings`.

        Its jobs may read nothing else, except what the names of their outputs identify.
        """
        input_paths = [*dict.fromkeys(filter(None, files))]
        self.entries.append(
            CacheEntry(self, name, [*filter(None, dependencies)], input_paths, sheet, settings)
        )
        return self.entries[-1]

    @cached_property
    def required_entries(self) -> list[CacheEntry]:
        """Every entry that the published outputs depend on."""
        return [
            *dict.fromkeys(
                entry
                for output in self.iter_outputs()
                for entry in output.entry.transitive_dependencies
            )
        ]

    @cached_property
    def required_stages(self) -> list[Stage]:
        """The stages that this one depends on, in dependency order, and then itself."""
        owners = {entry.stage for entry in self.required_entries}
        return [
            stage
            for stage in self.plan.stages.values()
            if stage in owners and not stage.unavailable_reason
        ]

    @cached_property
    def destinations(self) -> dict[str, str]:
        """The destination of each published output, by its path in the cache."""
        return {output.entry / output.name: output.destination for output in self.iter_outputs()}

    @property
    def result_names(self) -> list[str]:
        """The results that can be requested by path, relative to the results directory."""
        return [
            str(Path(output.destination, name))
            for output in self.iter_outputs()
            for name in output.file_names or [""]
        ]

    @cached_property
    def key(self) -> str:
        """A digest of everything that the published outputs depend on."""
        return compute_digest(
            *((output.entry.key, output.name, output.destination) for output in self.iter_outputs())
        )
