"""The signature that each rank adds to the rank below it, and its evidence."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sigweave.extraction.consensus import ConsensusSolution, match_rows
from sigweave.extraction.factors import normalise_l2
from sigweave.extraction.selection import RankScore, compute_held_out_gain, describe_failure
lazy from sigweave.extraction.recovery import MIN_MATCH_COSINE


class AddedSignature(NamedTuple):
    """The signature of the solution at `rank` that has no match in the solution below."""

    rank: int
    signature: np.ndarray  # (channels,)
    exposures: np.ndarray  # (samples,)
    held_out_gain: float  # of the solution, in standard errors
    recurrence: float  # the fraction of the bootstrap replicates that contain it
    silhouette: float
    failure: str  # why `rank` cannot be chosen; empty if it can


def iter_added_signatures(
    solutions: Mapping[int, ConsensusSolution], counts: np.ndarray
) -> Iterator[AddedSignature]:
    """Yield the added signature of each of the sparse method's `solutions` but the lowest."""
    scores = {rank: RankScore.from_solution(solution) for rank, solution in solutions.items()}
    for rank in sorted(solutions.keys() & {rank + 1 for rank in solutions}):
        solution = solutions[rank]
        signatures = solution.factors.signatures
        matched_indices, _ = match_rows(signatures, solutions[rank - 1].factors.signatures)
        (index,) = np.setdiff1d(np.arange(rank), matched_indices)
        cosines = normalise_l2(solution.members.signatures[:, index]) @ normalise_l2(
            signatures[index]
        )
        yield AddedSignature(
            rank=rank,
            signature=signatures[index],
            exposures=solution.factors.exposures[index],
            held_out_gain=compute_held_out_gain(scores, rank),
            recurrence=float((cosines >= MIN_MATCH_COSINE).mean()),
            silhouette=float(solution.silhouettes[index]),
            failure=describe_failure(scores, counts, rank),
        )
