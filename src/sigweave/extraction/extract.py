"""The extraction driver: run replicates at each rank (N) until one can be chosen.

The workflow computes most solutions in separate jobs, and passes them to the same loop.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from sigweave.errors import InputError
from sigweave.extraction.consensus import ConsensusSolution, build_consensus
from sigweave.extraction.factors import average_spectra
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.results import Candidates, Replicates
from sigweave.extraction.selection import RankChoice, RankScore, choose_rank, plan_replicate_counts


@dataclass(frozen=True, eq=False)
class RankScan:
    """The solution at each rank that was evaluated, and the choice among them."""

    solutions: dict[int, ConsensusSolution]
    choice: RankChoice
    candidates: Candidates | None  # None unless the method is sparse

    @property
    def solution(self) -> ConsensusSolution:
        """The solution at the chosen rank."""
        return self.solutions[self.choice.rank]


def extract_signatures(
    counts: np.ndarray,
    method: ExtractionMethod | None = None,
    ranks: Sequence[int] | None = None,
    replicate_count: int | None = None,
    candidates: Candidates | None = None,
    cached_solutions: Mapping[int, ConsensusSolution] | None = None,
) -> RankScan:
    """Extract signatures from `counts`, (channels, samples). Samples without mutations are dropped.

    `ranks` (first, last), `replicate_count` and the sparse method's `candidates` are derived
    from the data if None. `cached_solutions`, by rank, save work and do not change the result.
    """
    counts = np.asarray(counts)
    if not counts.any():
        raise InputError("The catalog has no mutations to extract signatures from.")
    counts = np.ascontiguousarray(counts[:, counts.any(axis=0)])
    method = method or ExtractionMethod()
    if method.is_sparse and candidates is None:
        extractor = method.create_sparse_extractor(counts)
        candidates = extractor.pool_searches(extractor.run_searches(extractor.list_search_tasks()))

    chunks_by_rank: dict[int, list[Replicates]] = {}
    solutions: dict[int, ConsensusSolution] = {}
    while True:
        scores = {rank: RankScore.from_solution(solution) for rank, solution in solutions.items()}
        completed_counts = {rank: score.replicates for rank, score in scores.items()}
        planned_counts = plan_replicate_counts(
            scores, counts, candidates, ranks, replicate_count, method.fixed_count
        )
        if planned_counts == completed_counts:
            choice = choose_rank(scores, counts, candidates, method.fixed_count)
            if candidates:
                chosen = solutions[choice.rank]
                factors = method.create_sparse_extractor(counts).refine_solution(
                    chosen.factors, candidates
                )
                solutions[choice.rank] = replace(chosen, factors=factors)
            return RankScan(solutions, choice, candidates)
        for rank, planned_count in sorted(planned_counts.items() - completed_counts.items()):
            cached_solution = cached_solutions.get(rank) if cached_solutions else None
            if cached_solution and cached_solution.replicate_count == planned_count:
                solutions[rank] = cached_solution
                continue
            chunks = chunks_by_rank.setdefault(rank, [])
            first_index = sum(len(chunk.signatures) for chunk in chunks)
            replicate_indices = range(first_index, planned_count)
            chunks.append(method.run_replicates(counts, rank, replicate_indices, candidates))
            solutions[rank] = build_solution(
                counts, method, Replicates.concatenate(chunks), candidates
            )


def build_solution(
    counts: np.ndarray,
    method: ExtractionMethod,
    replicates: Replicates,
    candidates: Candidates | None,
) -> ConsensusSolution:
    """Return the solution at the rank of `replicates`.

    With `candidates` it is the mean of the replicates' estimates, and their bootstraps only score
    it. Without, it is the consensus of the bootstraps.
    """
    estimate = None
    if candidates:
        signatures = average_spectra(replicates.estimates)
        estimate = method.create_sparse_extractor(counts).fit_exposures(signatures, candidates)
    return build_consensus(counts, replicates, method.fixed_count, estimate)


def make_de_novo_names(count: int, prefix: str = "Denovo") -> list[str]:
    """Return `count` names (Denovo_A, ..., Denovo_Z, Denovo_AA, ...) distinct from COSMIC's."""
    suffixes = [first + last for first in ("", *ascii_uppercase) for last in ascii_uppercase]
    return [f"{prefix}_{suffix}" for suffix in suffixes[:count]]
