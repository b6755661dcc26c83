"""Unpenalised NMF from a random start, under the two losses of Alexandrov et al. 2013.

`counts` is (channels, samples). The solvers do not update the first `fixed_count` signatures.
"""

import numpy as np

from sigweave.extraction.factors import Factors, compute_kl_divergence
from sigweave.extraction.kernels import run_coordinate_descent
from sigweave.extraction.updates import MultiplicativeUpdates

_RELATIVE_TOLERANCE = 1e-5  # of the loss, between two convergence checks
_MAX_CHECK_COUNT = 1000
_KL_SWEEPS_PER_CHECK = 100
_FROBENIUS_SWEEPS_PER_CHECK = 50
_INITIAL_MOMENTUM = 0.985
_MAX_STALLED_CHECKS = 2  # a single small improvement may be an oscillation due to momentum


def initialise_factors(
    counts: np.ndarray,
    rank: int,
    rng: np.random.Generator,
    fixed_signatures: np.ndarray | None = None,
) -> Factors:
    """Return uniform random factors scaled to the sample totals, with `fixed_signatures` first."""
    channel_count, sample_count = counts.shape
    signatures = rng.uniform(0.01, 1, (rank, channel_count))
    if fixed_signatures is not None:
        signatures[: len(fixed_signatures)] = fixed_signatures
    signatures /= signatures.sum(axis=1, keepdims=True)
    weights = rng.uniform(0.01, 1, (rank, sample_count))
    return Factors(signatures, weights * counts.sum(axis=0) / weights.sum(axis=0))


def minimise_kl(counts: np.ndarray, start: Factors, fixed_count: int = 0) -> Factors:
    """Minimise the Kullback-Leibler divergence by multiplicative updates with momentum."""
    counts = np.asarray(counts, float)
    updates = MultiplicativeUpdates(counts)
    updates.set_factors(start, fixed_count)
    best_factors = start
    best_loss = np.inf
    momentum = _INITIAL_MOMENTUM
    stalled_count = 0
    for _ in range(_MAX_CHECK_COUNT):
        updates.run_sweeps(_KL_SWEEPS_PER_CHECK, momentum)
        factors = updates.get_factors()
        loss = compute_kl_divergence(counts, factors.reconstruct())
        has_improved = best_loss - loss > _RELATIVE_TOLERANCE * (loss + 1)
        stalled_count = 0 if has_improved else stalled_count + 1
        if loss < best_loss:
            best_factors = factors
            best_loss = loss
        elif momentum and not loss < best_loss + _RELATIVE_TOLERANCE * (best_loss + 1):
            # The loss rose or is NaN: restart from the best factors, doubling 1 - momentum.
            momentum = max(2 * momentum - 1, 0)
            stalled_count = 0
            updates.set_factors(best_factors, fixed_count)
        if stalled_count >= _MAX_STALLED_CHECKS:
            break
    return best_factors


def minimise_frobenius(counts: np.ndarray, start: Factors, fixed_count: int = 0) -> Factors:
    """Minimise the sum of squared residuals by alternating coordinate descent."""
    counts = np.asarray(counts, float)
    signatures = start.signatures.copy()
    exposures = start.exposures.copy()
    previous_loss = np.inf
    for _ in range(_MAX_CHECK_COUNT):
        for _ in range(_FROBENIUS_SWEEPS_PER_CHECK):
            run_coordinate_descent(exposures, signatures @ signatures.T, signatures @ counts, 0)
            run_coordinate_descent(
                signatures, exposures @ exposures.T, exposures @ counts.T, fixed_count
            )
        factors = Factors.from_unnormalised(signatures, exposures)
        signatures, exposures = factors.signatures, factors.exposures
        loss = np.square(counts - factors.reconstruct()).sum()
        if previous_loss - loss <= _RELATIVE_TOLERANCE * (loss + 1):
            break
        previous_loss = loss
    return factors


SOLVERS = {"kl": minimise_kl, "frobenius": minimise_frobenius}
