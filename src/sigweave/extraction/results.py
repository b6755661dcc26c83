"""The data that the jobs of an extraction exchange: input, searches, candidates and replicates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sigweave.extraction.factors import Factors
lazy from sigweave.extraction.method import ExtractionMethod


@dataclass(frozen=True, eq=False)
class ExtractionInput:
    """A catalog with its labels, and the method to apply to it."""

    counts: np.ndarray  # (channels, nonempty_samples)
    method: ExtractionMethod
    channels: list[str]
    samples: list[str]
    nonempty_samples: list[str]  # those with at least one mutation
    fixed_names: list[str]  # of `method.fixed_signatures`


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The result of one search of the sparse method, in one part of the cohort or in all."""

    signatures: np.ndarray  # (rank, channels)
    bootstrap_signatures: np.ndarray  # refitted to a resampled part; empty for an undivided cohort
    cost: float  # the negative log marginal likelihood, in nats
    nb_size: float  # the estimated negative binomial size

    @classmethod
    def from_parts(cls, parts: Sequence[SearchResult], fixed_count: int) -> SearchResult:
        """Join the results of a search's `parts`, with the fixed signatures only once."""

        def stack_rows(arrays: list[np.ndarray]) -> np.ndarray:
            return np.vstack([arrays[0], *(array[fixed_count:] for array in arrays[1:])])

        return cls(
            stack_rows([part.signatures for part in parts]),
            stack_rows([part.bootstrap_signatures for part in parts]),
            sum(part.cost for part in parts),
            parts[0].nb_size,
        )


@dataclass(frozen=True, eq=False)
class Candidates:
    """The signatures that the searches propose, and on which the replicates are modelled."""

    signatures: np.ndarray  # (candidates, channels); of a divided cohort, the strongest first
    proposed_rank: int  # the ranks around it are evaluated first
    search_results: list[SearchResult]

    @property
    def nb_size(self) -> float:
        return self.search_results[0].nb_size


@dataclass(frozen=True, eq=False)
class Replicates:
    """Bootstrap factorisations at one rank. The last two fields are the sparse method's."""

    signatures: np.ndarray  # (replicates, rank, channels), as float32
    exposures: np.ndarray  # (replicates, rank, samples), as float32; the last axis may be empty
    # (replicates, rank, channels): estimated from the counts themselves, in one order.
    estimates: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # (replicates,): the log-likelihood of held-out counts, in nats.
    held_out_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def from_factors(cls, solutions: Iterable[Factors]) -> Replicates:
        signatures = []
        exposures = []
        for factors in solutions:
            signatures.append(factors.signatures.astype(np.float32))
            exposures.append(factors.exposures.astype(np.float32))
        return cls(np.array(signatures), np.array(exposures))

    @classmethod
    def concatenate(cls, chunks: Sequence[Replicates]) -> Replicates:
        return cls(
            *map(np.concatenate, zip(*(vars(chunk).values() for chunk in chunks), strict=True))
        )
