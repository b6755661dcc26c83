"""Bootstrap standard deviations and 95% intervals for signatures and exposures.

The draws vary the starting replicate, the cohort, the mixing of co-occurring signatures, and each
sample's mutations.
"""

from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from sigweave.extraction.bootstrap import resample_cohort, resample_mutations
from sigweave.extraction.consensus import ConsensusSolution, match_rows
from sigweave.extraction.factors import Factors
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.partition import is_cohort_divided
from sigweave.extraction.results import Replicates
from sigweave.parallel import run_tasks
from sigweave.randomness import create_rng
lazy from sigweave.extraction.evidence import estimate_nb_size
lazy from sigweave.extraction.identifiability import resolve_mixing
lazy from sigweave.extraction.sparse import MIN_FIT_NB_SIZE, SparseNMF

_DRAW_COUNT = 40
_Z_SCORE = NormalDist().inv_cdf(0.975)
# The variance of the square root of a Poisson count, which draws lack if they are all zero or
# have a fixed total.
_POISSON_ROOT_VARIANCE = 0.25


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Element-wise standard deviations and 95% bounds, and the bootstrap draws behind them."""

    standard_deviation: Factors
    lower: Factors
    upper: Factors
    signature_draws: np.ndarray  # (draws, rank, channels)


def estimate_uncertainty(
    counts: np.ndarray, method: ExtractionMethod, solution: ConsensusSolution
) -> Uncertainty:
    """Return the uncertainty of `solution`, a factorisation of `counts`.

    For the published method, the standard deviations are those of its replicates, as in the paper.
    """
    estimate = solution.factors
    draws = _draw_solutions(counts, method, solution)
    mutation_counts = estimate.exposures.sum(axis=1, keepdims=True).clip(min=1)
    signature_lower, signature_upper = _compute_bounds(
        estimate.signatures, draws.signatures, _POISSON_ROOT_VARIANCE / mutation_counts
    )
    exposure_lower, exposure_upper = _compute_bounds(
        estimate.exposures, draws.exposures, _POISSON_ROOT_VARIANCE
    )
    totals = counts.sum(axis=0)
    spread = draws if method.is_sparse else solution.members
    return Uncertainty(
        standard_deviation=Factors(spread.signatures.std(axis=0), spread.exposures.std(axis=0)),
        lower=Factors(signature_lower, exposure_lower.clip(max=totals)),
        upper=Factors(signature_upper.clip(max=1), exposure_upper.clip(max=totals)),
        signature_draws=spread.signatures,
    )


def _draw_solutions(
    counts: np.ndarray, method: ExtractionMethod, solution: ConsensusSolution
) -> Replicates:
    """Return bootstrap draws of `solution`, each from one of its replicates."""
    nb_size = max(estimate_nb_size(counts, solution.factors), MIN_FIT_NB_SIZE)
    starts = solution.members.signatures.astype(float)
    draw_solution = partial(_draw_solution, counts, method, nb_size, solution.factors.signatures)
    is_divided = is_cohort_divided(counts.shape[1])
    draw_count = min(len(starts), _DRAW_COUNT) if is_divided else _DRAW_COUNT
    tasks = [partial(draw_solution, starts[i % len(starts)], i) for i in range(draw_count)]
    return Replicates.from_factors(run_tasks(tasks, "Intervals"))


def _draw_solution(
    counts: np.ndarray,
    method: ExtractionMethod,
    nb_size: float,
    estimate: np.ndarray,
    start: np.ndarray,
    index: int,
) -> Factors:
    """Return draw `index` from the signatures `start`, in the order of those of `estimate`."""
    rng = create_rng(method.seed, "draw", len(estimate), index)
    signatures = start
    # The replicates of a divided cohort are from different parts, and so from different tumours.
    if not is_cohort_divided(counts.shape[1]):
        model = SparseNMF(resample_cohort(counts, rng), nb_size, method.fixed_count)
        signatures = resolve_mixing(model, model.fit_from_signatures(start), rng).signatures
        signatures = signatures[match_rows(estimate, signatures)[1]]
    model = SparseNMF(resample_mutations(counts, rng), nb_size)
    return Factors(signatures, model.fit_exposures(signatures))


def _compute_bounds(
    estimate: np.ndarray, draws: np.ndarray, extra_variance: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return normal bounds on the square-root scale, from the draws' distance to `estimate`."""
    roots = np.sqrt(estimate)
    mean_squared_deviations = np.square(np.sqrt(draws) - roots.astype(draws.dtype)).mean(axis=0)
    margins = _Z_SCORE * np.sqrt(mean_squared_deviations + extra_variance)
    return (roots - margins).clip(min=0) ** 2, (roots + margins) ** 2
