"""Compiled inner loops of non-negative matrix factorisation (NMF) and of the Gibbs sampler.

Kernels cannot allocate, so callers pass in all output and scratch arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from sigweave.compiled.jit import jit, jit_inline
from sigweave.compiled.simd import (
    VECTOR_BYTES,
    broadcast,
    compute_dot_product,
    create_zero_vector,
    load,
    maximum,
    store,
)

LANE_COUNT = VECTOR_BYTES // 4  # float32 values in a SIMD vector
BLOCK_SIZE = 4  # accumulators held in registers; the loops below are unrolled to match
# Keeps factors out of the slow denormal range, and lets a multiplicative update raise them again.
MIN_FACTOR_VALUE = 1e-8
_MIN_SQUARED_Z_SCORE = 0.05  # a smaller exposure hardly affects the others' standard errors


class FactorBuffers(NamedTuple):
    """The padded float32 arrays for updating one factor, (rank, columns).

    The columns are channels for the signatures, and samples for the exposures. "Rows" are the
    columns of the other factor.
    """

    counts: np.ndarray  # (column tiles, rows, LANE_COUNT)
    factor: np.ndarray  # after the momentum step
    last_update: np.ndarray  # before the momentum step
    penalty: np.ndarray  # the gradient of the penalty, in the shape of `factor`
    ratios: np.ndarray  # scratch, (2, rows, LANE_COUNT)
    other_sums: np.ndarray  # scratch, (rank,)
    fixed_count: int  # leading signatures that are not updated


@jit_inline
def _sum_weighted_rows(weights: np.ndarray, k: int, terms: np.ndarray, plane: int) -> Any:
    """Return the rows of weights[k : k + BLOCK_SIZE] @ terms[plane], as SIMD vectors."""
    sum0 = sum1 = sum2 = sum3 = create_zero_vector(terms)
    for row in range(terms.shape[1]):
        term = load(terms, (plane, row, 0))
        sum0 += broadcast(weights, (k, row)) * term
        sum1 += broadcast(weights, (k + 1, row)) * term
        sum2 += broadcast(weights, (k + 2, row)) * term
        sum3 += broadcast(weights, (k + 3, row)) * term
    return sum0, sum1, sum2, sum3


@jit_inline
def _reconstruct_block(
    factor: np.ndarray, other_factor: np.ndarray, rank: int, row: int, column: int
) -> Any:
    """Return the fitted means of `BLOCK_SIZE` rows from `row`, as SIMD vectors from `column`."""
    sum0 = sum1 = sum2 = sum3 = create_zero_vector(factor)
    for k in range(rank):
        values = load(factor, (k, column))
        sum0 += broadcast(other_factor, (k, row)) * values
        sum1 += broadcast(other_factor, (k, row + 1)) * values
        sum2 += broadcast(other_factor, (k, row + 2)) * values
        sum3 += broadcast(other_factor, (k, row + 3)) * values
    return sum0, sum1, sum2, sum3


@jit_inline
def _sum_columns(factor: np.ndarray, rank: int, column_count: int, sums: np.ndarray) -> None:
    """Write each signature's sum over the first `column_count` columns of `factor` to `sums`."""
    for k in range(0, rank, BLOCK_SIZE):
        sum0 = sum1 = sum2 = sum3 = np.float32(0)
        for column in range(column_count):
            sum0 += factor[k, column]
            sum1 += factor[k + 1, column]
            sum2 += factor[k + 2, column]
            sum3 += factor[k + 3, column]
        sums[k], sums[k + 1], sums[k + 2], sums[k + 3] = sum0, sum1, sum2, sum3


@jit_inline
def _update_factor(
    buffers: FactorBuffers, other_factor: np.ndarray, rank: int, nb_size: float
) -> None:
    """Apply the multiplicative update f <- f * sum(o x / v) / (sum(o m / v) + penalty).

    Here f is the factor, o the other factor, x the counts, m = sum(o f) their mean and v their
    variance. The standard negative binomial update has the same fixed point, but converges
    slowly where m >> `nb_size`.
    """
    counts, factor, _, penalty, ratios, other_sums, fixed_count = buffers
    row_count = counts.shape[1]
    is_poisson = nb_size == np.inf
    if fixed_count >= rank:
        return
    if is_poisson:  # m / v = 1, so the denominator is the same in every column
        _sum_columns(other_factor, rank, row_count, other_sums)
    for tile in range(len(counts)):
        column = tile * LANE_COUNT
        # Store x / v in ratios[0], and m / v in ratios[1].
        for row in range(0, row_count, BLOCK_SIZE):
            fitted = _reconstruct_block(factor, other_factor, rank, row, column)
            for i in range(BLOCK_SIZE):
                observed = load(counts, (tile, row + i, 0))
                if is_poisson:
                    store(ratios, (0, row + i, 0), observed / fitted[i])
                else:
                    precision = nb_size / (fitted[i] * (fitted[i] + nb_size))
                    store(ratios, (0, row + i, 0), observed * precision)
                    store(ratios, (1, row + i, 0), fitted[i] * precision)
        for k in range(0, rank, BLOCK_SIZE):
            numerators = _sum_weighted_rows(other_factor, k, ratios, 0)
            denominators = numerators  # unused if Poisson, but numba needs a typed value
            if not is_poisson:
                denominators = _sum_weighted_rows(other_factor, k, ratios, 1)
            for i in range(BLOCK_SIZE):
                if fixed_count <= k + i < rank:
                    index = (k + i, column)
                    denominator = broadcast(other_sums, (k + i,)) if is_poisson else denominators[i]
                    penalised = denominator + load(penalty, index)
                    updated = load(factor, index) * numerators[i] / penalised
                    store(factor, index, maximum(updated, MIN_FACTOR_VALUE))


@jit_inline
def _apply_momentum(buffers: FactorBuffers, rank: int, momentum: float) -> None:
    """Extrapolate f <- f * (f / last_update)^momentum, by a bounded rational approximation."""
    factor = buffers.factor
    last_update = buffers.last_update
    high_weight = 1 + momentum
    low_weight = 1 - momentum
    for k in range(buffers.fixed_count, rank):
        for column in range(0, factor.shape[1], LANE_COUNT):
            new = load(factor, (k, column))
            old = load(last_update, (k, column))
            step = (high_weight * new + low_weight * old) / (low_weight * new + high_weight * old)
            store(last_update, (k, column), new)
            store(factor, (k, column), maximum(new * step, MIN_FACTOR_VALUE))


@jit
def run_multiplicative_sweeps(
    signatures: FactorBuffers,
    exposures: FactorBuffers,
    rank: int,
    nb_size: float,
    momenta: np.ndarray,
) -> None:
    """Update both factors in place, once per value in `momenta`. Infinite `nb_size` is Poisson."""
    for momentum in momenta:
        _update_factor(exposures, signatures.factor, rank, nb_size)
        _update_factor(signatures, exposures.factor, rank, nb_size)
        _apply_momentum(exposures, rank, momentum)
        _apply_momentum(signatures, rank, momentum)


@jit
def run_coordinate_descent(
    factor: np.ndarray, gram: np.ndarray, target: np.ndarray, fixed_count: int
) -> None:
    """Run one pass of non-negative coordinate descent on gram @ factor = target.

    Rows of `factor` from `fixed_count` on are updated in place, and `target` is overwritten.
    """
    for k in range(fixed_count, len(factor)):
        residual = target[k]
        for j in range(len(factor)):
            if j != k:
                weight = gram[k, j]
                for column in range(len(residual)):
                    residual[column] -= weight * factor[j, column]
        for column in range(len(residual)):
            factor[k, column] = max(residual[column] / gram[k, k], MIN_FACTOR_VALUE**2)


@jit_inline
def _approximate_curvature_ratio(u: float) -> float:
    """Approximate -(log(1 - u) + u) / (u^2 / 2) without a logarithm, within 15% for u <= 0.995."""
    return 1 / (1 - 0.6 * u) + 0.12 * u / (1.015 - u)


@jit
def compute_exposure_statistics(
    signatures: np.ndarray,
    exposures: np.ndarray,
    descending_order: np.ndarray,
    fitted: np.ndarray,
    nb_size: float,
    scratch: np.ndarray,
    errors: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Write each exposure's standard error to `errors`, and its log-likelihood gain to `gains`.

    Both are conditional on the sample's larger exposures: the whitened signatures are
    orthogonalised by Gram-Schmidt in `descending_order` of exposure, so the product of the errors
    gives the determinant in Laplace's approximation.

    `signatures` is (rank, channels), `fitted` (samples, channels), `scratch` (rank + 2, channels),
    and the other arrays (samples, rank). `gains` must be zero on entry.
    """
    inverse_sd, curvature, basis = scratch[0], scratch[1], scratch[2:]
    for sample in range(len(exposures)):
        mean = fitted[sample]
        basis_size = 0
        for c in range(len(mean)):
            inverse_sd[c] = 1 / np.sqrt(mean[c] + mean[c] * mean[c] / nb_size)
        for k in descending_order[sample]:
            exposure = exposures[sample, k]
            signature = signatures[k]
            vector = basis[basis_size]
            for c in range(len(vector)):
                vector[c] = signature[c] * inverse_sd[c]
            squared_norm = compute_dot_product(vector, vector)
            errors[sample, k] = 1 / np.sqrt(squared_norm)
            if squared_norm * exposure**2 < _MIN_SQUARED_Z_SCORE:
                continue
            for j in range(basis_size):
                basis_vector = basis[j]
                projection = compute_dot_product(vector, basis_vector)
                for c in range(len(vector)):
                    vector[c] -= projection * basis_vector[c]
            # The second term keeps it positive even if the signatures are collinear.
            information = compute_dot_product(vector, vector) + 1e-6 * squared_norm
            errors[sample, k] = 1 / np.sqrt(information)
            # At low counts the log-likelihood falls faster than a quadratic towards zero exposure.
            for c in range(len(vector)):
                vector[c] *= errors[sample, k]
                ratio = _approximate_curvature_ratio(exposure * signature[c] / mean[c])
                curvature[c] = signature[c] * inverse_sd[c] ** 2 * ratio
            quadratic_gain = exposure**2 * information / 2
            total_curvature = compute_dot_product(curvature, signature)
            gains[sample, k] = quadratic_gain * total_curvature / squared_norm
            basis_size += 1


@jit
def run_gibbs_sweep(
    channels: np.ndarray,
    samples: np.ndarray,
    labels: np.ndarray,
    channel_counts: np.ndarray,
    sample_counts: np.ndarray,
    signature_totals: np.ndarray,
    uniforms: np.ndarray,
    cumulative_weights: np.ndarray,
) -> None:
    """Run one collapsed Gibbs sweep of latent Dirichlet allocation: resample every label in place.

    `channels`, `samples`, `labels` (signature indices) and `uniforms` have one element per
    mutation. `channel_counts` (channels, rank), `sample_counts` (samples, rank) and
    `signature_totals` (rank,) count the labels, include the priors' pseudocounts, and are kept
    up to date. `cumulative_weights` (rank,) is scratch.
    """
    rank = len(signature_totals)
    for i in range(len(labels)):
        channel, sample, k = channels[i], samples[i], labels[i]
        channel_counts[channel, k] -= 1
        sample_counts[sample, k] -= 1
        signature_totals[k] -= 1
        total = 0.0
        for j in range(rank):
            total += channel_counts[channel, j] * sample_counts[sample, j] / signature_totals[j]
            cumulative_weights[j] = total
        k = 0
        while k < rank - 1 and cumulative_weights[k] < uniforms[i] * total:
            k += 1
        labels[i] = k
        channel_counts[channel, k] += 1
        sample_counts[sample, k] += 1
        signature_totals[k] += 1
