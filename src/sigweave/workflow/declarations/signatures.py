"""De novo signatures: one extraction for each alphabet, and for each group of samples within it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sigweave.catalogs.alphabets.base import Alphabet
from sigweave.digests import compute_digest
from sigweave.errors import InputError, validate_names
from sigweave.extraction.partition import PART_COUNTS, is_cohort_divided
from sigweave.extraction.selection import (
    INITIAL_REPLICATE_COUNT,
    MIN_SPARSE_REPLICATE_COUNT,
    MIN_TUMOR_COUNT,
    RANK_MARGIN,
    RANKS_BELOW,
    validate_rank,
)
from sigweave.io.sample_sheet import SheetColumn
from sigweave.workflow.cache import CacheEntry, is_intact
from sigweave.workflow.resources import CohortSize, ResourceEstimate
from sigweave.workflow.serialization import load_value
from sigweave.workflow.stage import PendingCheckpointError, PublishedOutput, Stage, name_tables

_TABLES = name_tables(
    *(
        factor + suffix
        for factor in ("signatures", "exposures")
        for suffix in ("", "_sd", "_lower", "_upper")
    ),
    *("stability", "selection", "candidates", "tentative", "tentative_signatures"),
)
_MATCH_TABLES = name_tables("matches", "parts", "part_signatures", "tentative_matches")
_CHUNK_SECONDS = 60  # the CPU time aimed at for one job of replicates
# For a cohort that is divided into parts, so that no job holds a large share of the work.
_DIVIDED_SEARCH_JOB_COUNT = 32
_DIVIDED_CHUNK_SIZE = 4  # replicates


class PlannedExtraction(NamedTuple):
    alphabet: Alphabet
    destination: str
    rows: SheetColumn[str] | None = None  # of a group

    def count_samples(self, cohort_sample_count: int) -> int:
        """A row may describe several samples, so a group must not seem too small for searches."""
        if not self.rows:
            return cohort_sample_count
        return min(max(len(self.rows.list_values()), MIN_TUMOR_COUNT), cohort_sample_count)


class SignatureStage(Stage):
    name = "signatures"
    preloaded_modules = ("stages.factorisation", "extraction.sparse_method", "compiled.warmup")

    def declare_entries(self) -> None:
        catalogs, options = self.plan.catalogs, self.config.extraction
        self.is_sparse = options.loss == "negative_binomial"
        default_count = (
            max(options.searches, MIN_SPARSE_REPLICATE_COUNT)
            if self.is_sparse
            else INITIAL_REPLICATE_COUNT
        )
        self.replicate_count = options.replicates or default_count
        self.extractions: dict[str, PlannedExtraction] = {}
        for name, alphabet in self.study.alphabets.items():
            self.extractions[name] = PlannedExtraction(alphabet, f"signatures/{name}")
            for group, rows in self.study.groups.items():
                extraction = PlannedExtraction(alphabet, f"signatures/{name}/groups/{group}", rows)
                self.extractions[f"{name}-{group}-{compute_digest(rows)}"] = extraction
        # Separate entries, so that another range or choice of N reuses the factorisations.
        self.factorisations = self.add_entry(
            "factorisations",
            catalogs.counts,
            catalogs.rescaled if options.fixed else None,
            **options.model_dump(include={"loss", "cut", "searches", "fixed"}),
            seed=self.config.seed,
        )
        self.results = self.add_entry(
            "signatures",
            self.factorisations,
            **options.model_dump(include={"rank", "ranks", "replicates"}),
        )
        self.matches = self.add_entry("matches", self.results, catalogs.counts, catalogs.rescaled)

    @property
    def candidates_pattern(self) -> str:
        return self.factorisations / "{extraction}/candidates.npz"

    @property
    def ranks_pattern(self) -> str:
        return self.factorisations / "{extraction}/ranks.json"

    def iter_outputs(self) -> Iterator[PublishedOutput]:
        for name, (alphabet, destination, _) in self.extractions.items():
            file_names = [
                *_TABLES,
                "choice.json",
                *(["contrasts.tsv"] if alphabet.contrast else []),
            ]
            yield PublishedOutput(self.results, f"{name}/tables", destination, file_names)
            if self.study.get_reference_alphabet(alphabet.name):
                yield PublishedOutput(self.matches, f"{name}/tables", destination, _MATCH_TABLES)

    def list_tested_results(self) -> list[tuple[CacheEntry, str]]:
        return [(self.results, f"{alphabet}/result.npz") for alphabet in self.study.alphabets]

    def list_shard_names(self) -> Iterable[str]:
        return self.extractions

    def validate_config(self) -> None:
        options = self.config.extraction
        if options.by and not self.study.groups:
            raise InputError("The column of `extraction.by` is empty. Fill it in.")
        if not options.fixed:
            return
        if not self.study.refitted_alphabets:
            raise InputError("`extraction.fixed` needs `reference.signatures`.")
        known_names = [*map(self.study.read_known_names, self.study.refitted_alphabets)]
        validate_names(
            options.fixed, [name for names in known_names for name in names], "extraction.fixed"
        )
        fixed_count = max(len({*names} & {*options.fixed}) for names in known_names)
        for rank in filter(None, (options.rank, *(options.ranks or ()))):
            validate_rank(rank, fixed_count)

    def get_catalog_path(self, wildcards: Any) -> str:
        return self.plan.catalogs.get_catalog_path(
            self.extractions[wildcards.extraction].alphabet.name
        )

    def get_cohort_path(self, wildcards: Any) -> str | list[str]:
        """Return the cohort that a group's rows are matched to."""
        return self.plan.catalogs.cohort_path if self.extractions[wildcards.extraction].rows else []

    def get_known_signatures_path(self, wildcards: Any) -> str:
        alphabet = self.study.get_reference_alphabet(
            self.extractions[wildcards.extraction].alphabet.name
        )
        return self.plan.catalogs.get_known_signatures_path(str(alphabet))

    def get_fixed_signatures_path(self, wildcards: Any) -> str | list[str]:
        is_refitted = (
            self.extractions[wildcards.extraction].alphabet.name in self.study.refitted_alphabets
        )
        return (
            self.get_known_signatures_path(wildcards)
            if self.config.extraction.fixed and is_refitted
            else []
        )

    def get_extraction_arguments(self, wildcards: Any) -> dict[str, Any]:
        return {
            **self.factorisations.settings,
            "samples": self.extractions[wildcards.extraction].rows,
        }

    def get_search_paths(self, wildcards: Any) -> list[str]:
        part_count = self._count_search_jobs(*self._get_catalog_shape(wildcards))
        directory = self.factorisations / f"{wildcards.extraction}/searches"
        return [f"{directory}/{index}of{part_count}.npz" for index in range(part_count)]

    def get_replicate_inputs(self, wildcards: Any) -> dict[str, Any]:
        """Return the candidates and the chunks of replicates, for the given or planned ranks."""
        channel_count, sample_count = self._get_catalog_shape(wildcards)
        if self._is_too_small(sample_count):
            return {}
        user_ranks = self.config.extraction.ranks
        ranks_path = Path(self.ranks_pattern.format(**wildcards))
        if not (user_ranks or is_intact(ranks_path)):
            raise PendingCheckpointError("plan_replicates", **wildcards)
        first_rank, last_rank = user_ranks or load_value(ranks_path)
        is_planned = self.is_sparse or not user_ranks
        return {
            "candidates": self.candidates_pattern.format(**wildcards) if is_planned else [],
            "chunks": [
                self.factorisations / f"{wildcards.extraction}/rank{rank}/{start}-{stop}.npz"
                for rank in range(first_rank, last_rank + 1)
                for start, stop in self._split_replicates(channel_count, sample_count, rank)
            ],
        }

    def _get_catalog_shape(self, wildcards: Any) -> tuple[int, int]:
        extraction = self.extractions[wildcards.extraction]
        return len(extraction.alphabet.labels), extraction.count_samples(
            self.plan.catalogs.sample_count
        )

    def _is_too_small(self, sample_count: int) -> bool:
        """Return whether so few samples need no fan-out. By default they get no extraction."""
        return self.is_sparse and sample_count < MIN_TUMOR_COUNT

    def _count_search_jobs(self, channel_count: int, sample_count: int) -> int:
        """Return the number of jobs for the searches in a catalog of that shape."""
        if not self.is_sparse:
            return 0
        search_count = self.config.extraction.searches
        if is_cohort_divided(sample_count):
            return min(_DIVIDED_SEARCH_JOB_COUNT, search_count * min(PART_COUNTS))
        seconds = self._estimate_search_seconds(channel_count * sample_count)
        return min(self.plan.snapshot.partitioner.count_jobs(seconds), search_count)

    def _split_replicates(
        self, channel_count: int, sample_count: int, rank: int
    ) -> list[tuple[int, int]]:
        """Return the half-open range of replicates of each job at N = `rank`."""
        seconds = self._estimate_replicate_seconds(channel_count * sample_count, rank)
        affordable_count = int(_CHUNK_SECONDS / seconds)
        if self.is_sparse and is_cohort_divided(sample_count):
            affordable_count = min(affordable_count, _DIVIDED_CHUNK_SIZE)
        step = self.config.extraction.chunk or 2 ** max(0, affordable_count.bit_length() - 1)
        return [
            (start, min(start + step, self.replicate_count))
            for start in range(0, self.replicate_count, step)
        ]

    def _estimate_search_seconds(self, cell_count: int) -> float:
        return self.config.extraction.searches * (0.05 + cell_count * 3e-5)

    def _estimate_replicate_seconds(self, cell_count: int, rank: int) -> float:
        if self.is_sparse:
            return 0.01 + cell_count * min(rank + 6, 26) * 1.2e-7
        return 0.0005 + cell_count * (rank + 2) * (
            7e-8 if self.config.extraction.loss == "kl" else 3e-7
        )

    def estimate_resources(self, size: CohortSize) -> Iterator[ResourceEstimate]:
        for extraction in self.extractions.values():
            yield from self._estimate_extraction(
                extraction.alphabet, extraction.count_samples(size.sample_count)
            )

    def _estimate_extraction(
        self, alphabet: Alphabet, sample_count: int
    ) -> Iterator[ResourceEstimate]:
        shape = len(alphabet.labels), sample_count
        cells = len(alphabet.labels) * sample_count
        memory_mb = cells * 3e-4
        searched_cells = (
            96 * sample_count if alphabet.parent and alphabet.parent.is_proxy else cells
        )
        if self.study.get_reference_alphabet(alphabet.name):
            match_seconds = 0.2 + 0.01 * min(sample_count, 500)  # it refits some carriers
            yield ResourceEstimate("match_de_novo_signatures", 1, match_seconds, cells * 5e-5)
        # N is not known yet, so a typical one is assumed.
        last_rank = min(3 + round(sample_count**0.4), sample_count)
        first_rank = max(1, last_rank - RANKS_BELOW - RANK_MARGIN) if self.is_sparse else 1
        first_rank, last_rank = self.config.extraction.ranks or (first_rank, last_rank)
        ranks = range(0) if self._is_too_small(sample_count) else range(first_rank, last_rank + 1)
        # The paper's method keeps each replicate's exposures, as 4-byte floats.
        replicates_mb = (
            0 if self.is_sparse else self.replicate_count * sum(ranks) * sample_count * 4e-6
        )
        yield ResourceEstimate(
            "gather_replicates",
            1,
            0.3 + cells * 3e-5 + min(cells, 50_000) * 5e-5,
            memory_mb + replicates_mb,
            cells * 5e-5 + replicates_mb,
        )
        if ranks:
            search_seconds = self._estimate_search_seconds(searched_cells)
            pilot_seconds = 8 * sum(self._estimate_replicate_seconds(cells, rank) for rank in ranks)
            yield ResourceEstimate(
                "search_signatures", self._count_search_jobs(*shape), search_seconds, memory_mb
            )
            yield ResourceEstimate(
                "plan_replicates", 1, 0.2 if self.is_sparse else pilot_seconds, memory_mb
            )
        for rank in ranks:
            seconds = self.replicate_count * self._estimate_replicate_seconds(cells, rank)
            yield ResourceEstimate(
                "factorise_replicates",
                len(self._split_replicates(*shape, rank)),
                seconds,
                memory_mb,
            )
