"""A stochastic greedy search for signatures: add some, refit, and prune by marginal likelihood.

`counts` is (channels, samples). `fixed_signatures` is (fixed count, channels), and may be empty.
"""

from typing import NamedTuple

import numpy as np

from sigweave.extraction.evidence import compute_evidence, estimate_nb_size
from sigweave.extraction.factors import Factors, compute_max_rank
from sigweave.extraction.partition import MAX_UNDIVIDED_SAMPLES
from sigweave.extraction.rank_moves import add_signatures, list_removals
from sigweave.extraction.sparse import MIN_FIT_NB_SIZE, SparseNMF

_MAX_STALLED_ROUNDS = 4
_MIN_IMPROVEMENT = 20  # in nats; a round that gains less is stalled
_MAX_MOVES_PER_STEP = 3  # signatures added, or removals tried, in one step
_MAX_PILOT_RANK = 20


class _ScoredFactors(NamedTuple):
    """Factors with their negative log marginal likelihood, in nats."""

    factors: Factors
    cost: float


def estimate_pilot_nb_size(
    counts: np.ndarray, fixed_signatures: np.ndarray, rng: np.random.Generator
) -> float:
    """Estimate the negative binomial size from a fit with surplus signatures.

    At too low a rank, a missing signature would be mistaken for overdispersion.
    """
    if counts.shape[1] > MAX_UNDIVIDED_SAMPLES:
        counts = rng.choice(counts, MAX_UNDIVIDED_SAMPLES, replace=False, axis=1)
    model = SparseNMF(counts, MIN_FIT_NB_SIZE, len(fixed_signatures))
    factors = _create_initial_factors(model, fixed_signatures)
    pilot_rank = min(_MAX_PILOT_RANK, compute_max_rank(counts) // 3)
    while True:
        rank = min(len(factors) + _MAX_MOVES_PER_STEP, pilot_rank)
        factors = model.fit(add_signatures(model, factors, rank, rng))
        nb_size = estimate_nb_size(model.counts, factors)
        if len(factors) >= pilot_rank:
            return nb_size
        model.nb_size = max(nb_size, MIN_FIT_NB_SIZE)


def search_signatures(
    model: SparseNMF, fixed_signatures: np.ndarray, rng: np.random.Generator
) -> Factors:
    """Add and prune signatures until `_MAX_STALLED_ROUNDS` consecutive rounds make no progress."""
    best = _score_factors(model, model.fit(_create_initial_factors(model, fixed_signatures)))
    stalled_count = 0
    while stalled_count < _MAX_STALLED_ROUNDS:
        added_count = int(rng.integers(1, _MAX_MOVES_PER_STEP + 1))
        rank = min(len(best.factors) + added_count, model.max_rank)
        proposal = _score_factors(model, model.fit(add_signatures(model, best.factors, rank, rng)))
        while reduced := _remove_dispensable_signature(model, proposal):
            proposal = reduced
        refitted = _score_factors(model, model.fit(proposal.factors))
        proposal = min(proposal, refitted, key=lambda solution: solution.cost)
        stalled_count = 0 if proposal.cost < best.cost - _MIN_IMPROVEMENT else stalled_count + 1
        best = min(best, proposal, key=lambda solution: solution.cost)
    return best.factors


def _create_initial_factors(model: SparseNMF, fixed_signatures: np.ndarray) -> Factors:
    """Start from `fixed_signatures` or, if there are none, from the cohort's mean spectrum."""
    if len(fixed_signatures):
        return model.initialise_exposures(fixed_signatures)
    channel_totals = model.counts.sum(axis=1) + 0.1  # the pseudocount keeps every channel positive
    return model.initialise_exposures(channel_totals[None] / channel_totals.sum())


def _score_factors(model: SparseNMF, factors: Factors) -> _ScoredFactors:
    return _ScoredFactors(factors, compute_evidence(model.counts, factors, model.nb_size).cost)


def _remove_dispensable_signature(
    model: SparseNMF, solution: _ScoredFactors
) -> _ScoredFactors | None:
    """Return `solution` with one signature fewer, or None if all are needed.

    The cheapest removals are tried, and the first that improves the evidence is taken.
    """
    for removal in list_removals(model, solution.factors)[:_MAX_MOVES_PER_STEP]:
        reduced = _score_factors(model, model.refine_factors(removal.apply_to(solution.factors)))
        if reduced.cost < solution.cost:
            return reduced
    return None
