"""Multiplicative NMF updates with momentum: a wrapper that owns the SIMD kernel's buffers."""

import numpy as np

from sigweave.compiled.simd import allocate_aligned
from sigweave.extraction.factors import Factors
from sigweave.extraction.kernels import (
    BLOCK_SIZE,
    LANE_COUNT,
    MIN_FACTOR_VALUE,
    FactorBuffers,
    run_multiplicative_sweeps,
)


class MultiplicativeUpdates:
    """The state of an iterative factorisation of `counts`, (channels, samples)."""

    def __init__(self, counts: np.ndarray) -> None:
        self._channel_count, self._sample_count = counts.shape
        self._signature_tiles = _tile_counts(counts.T)
        self._exposure_tiles = _tile_counts(counts)

    def set_factors(self, factors: Factors, fixed_count: int = 0) -> None:
        """Restart from `factors`, without momentum or penalty.

        The first `fixed_count` signatures will not be updated.
        """
        self._rank = len(factors)
        self._completed_sweeps = 0
        self._signatures = _allocate_buffers(self._signature_tiles, factors.signatures, fixed_count)
        self._exposures = _allocate_buffers(self._exposure_tiles, factors.exposures, fixed_count=0)

    def run_sweeps(self, sweep_count: int, max_momentum: float, nb_size: float = np.inf) -> None:
        """Update both factors `sweep_count` times. An infinite `nb_size` gives the Poisson loss.

        The momentum of sweep t since the restart is t / (t + 3), capped at `max_momentum`.
        """
        t = np.arange(self._completed_sweeps, self._completed_sweeps + sweep_count)
        self._completed_sweeps += sweep_count
        momenta = np.minimum(max_momentum, t / (t + 3))
        run_multiplicative_sweeps(
            self._signatures, self._exposures, self._rank, float(nb_size), momenta
        )

    def set_penalty(self, weights: np.ndarray) -> None:
        """Set an L1 penalty on the exposures. `weights` is (rank, samples), per mutation."""
        rank = self._rank
        signatures = self._signatures.factor[:rank, : self._channel_count]
        exposures = self._exposures.factor[:rank, : self._sample_count]
        # The penalty applies to the product of the factors, so that rescaling cannot reduce it.
        signature_sums = signatures.sum(axis=1, keepdims=True)
        self._exposures.penalty[:rank, : self._sample_count] = weights * signature_sums
        self._signatures.penalty[:rank] = (weights * exposures).sum(axis=1, keepdims=True)

    def get_factors(self) -> Factors:
        """Return the normalised factors of the last update, without its momentum step."""
        return Factors.from_unnormalised(
            self._signatures.last_update[: self._rank, : self._channel_count],
            self._exposures.last_update[: self._rank, : self._sample_count],
        )


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _tile_counts(counts: np.ndarray) -> np.ndarray:
    """Return `counts` as zero-padded, aligned float32 tiles: (column tiles, rows, LANE_COUNT)."""
    row_count, column_count = counts.shape
    padded_shape = (_round_up(row_count, BLOCK_SIZE), _round_up(column_count, LANE_COUNT))
    padded = np.zeros(padded_shape, np.float32)
    padded[:row_count, :column_count] = counts
    tiles = allocate_aligned((padded.shape[1] // LANE_COUNT, len(padded), LANE_COUNT), np.float32)
    tiles[:] = padded.reshape(len(padded), -1, LANE_COUNT).swapaxes(0, 1)
    return tiles


def _allocate_buffers(tiles: np.ndarray, start: np.ndarray, fixed_count: int) -> FactorBuffers:
    """Return the kernel's buffers for one factor, initialised to `start`, (rank, columns)."""
    rank, column_count = start.shape
    tile_count, row_count, _ = tiles.shape
    padded_rank = _round_up(rank, BLOCK_SIZE)
    factor, last_update, penalty = allocate_aligned(
        (3, padded_rank, tile_count * LANE_COUNT), np.float32
    )
    factor[:rank] = MIN_FACTOR_VALUE
    factor[:rank, :column_count] = np.maximum(start, MIN_FACTOR_VALUE)
    last_update[:] = factor
    return FactorBuffers(
        counts=tiles,
        factor=factor,
        last_update=last_update,
        penalty=penalty,
        ratios=allocate_aligned((2, row_count, LANE_COUNT), np.float32),
        other_sums=np.zeros(padded_rank, np.float32),
        fixed_count=fixed_count,
    )
