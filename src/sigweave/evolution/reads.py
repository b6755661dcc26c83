"""One sample's read counts, their detection limit, and their likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

lazy from sigweave.evolution.kernels import evaluate_beta_binomial

TYPICAL_CONCENTRATION = 200.0  # of the beta-binomial: 1 / overdispersion - 1
_BASE_ERROR_RATE = 1e-3
_MAX_DEPTH = 2000  # deeper reads are scaled down: overdispersion limits their precision anyway
# A caller's limits are estimated as this quantile of its calls, within the ranges that callers use.
_LIMIT_QUANTILE = 0.01
_ALT_COUNT_LIMIT_RANGE = (3, 10)
_MAX_FRACTION_LIMIT = 0.1


@dataclass(frozen=True, eq=False)
class Reads:
    """Mutant reads and depths, and the least of either measure at which a mutation is detected."""

    alt_counts: np.ndarray
    depths: np.ndarray
    min_alt_count: int
    min_fraction: float

    @classmethod
    def from_counts(cls, alt_counts: np.ndarray, depths: np.ndarray, cutoff: float = 0) -> Reads:
        """Estimate the detection limit from counts whose allele fractions exceed `cutoff`."""
        scales = np.minimum(_MAX_DEPTH / depths, 1)
        alt_counts, depths = np.ceil(alt_counts * scales - 1e-6), np.rint(depths * scales)
        low_count, low_fraction = np.quantile(
            [alt_counts, alt_counts / depths], _LIMIT_QUANTILE, axis=1, method="lower"
        )
        min_alt_count = int(np.clip(low_count, *_ALT_COUNT_LIMIT_RANGE))
        min_fraction = max(min(low_fraction, _MAX_FRACTION_LIMIT), cutoff + 1e-6)
        return cls(alt_counts, depths, min_alt_count, min_fraction)

    def __len__(self) -> int:
        return len(self.depths)

    def select_rows(self, rows: np.ndarray) -> Reads:
        return replace(self, alt_counts=self.alt_counts[rows], depths=self.depths[rows])

    @property
    def fractions(self) -> np.ndarray:
        return self.alt_counts / self.depths

    @cached_property
    def limits(self) -> np.ndarray:
        """The fewest mutant reads with which each mutation would have been detected."""
        return np.maximum(self.min_alt_count, np.ceil(self.min_fraction * self.depths - 1e-6))

    @property
    def is_detectable(self) -> np.ndarray:
        return self.alt_counts >= self.limits

    @cached_property
    def _kernel_input(self) -> np.ndarray:
        limits = np.minimum(self.limits, self.depths)
        return np.column_stack([self.alt_counts, self.depths, limits]).astype(float)

    def compute_likelihoods(
        self, expected_fractions: np.ndarray, concentration: float
    ) -> np.ndarray:
        """Return the output of `evaluate_beta_binomial`, which is 0 where a fraction is 0.

        `expected_fractions` is (mutations, states), or (states,) if it is the same for all.
        """
        fractions = np.zeros((len(self), expected_fractions.shape[-1]))
        fractions[:] = np.minimum(expected_fractions, 1 - _BASE_ERROR_RATE)
        out = np.zeros((2, 3, *fractions.shape))
        evaluate_beta_binomial(self._kernel_input, fractions, float(concentration), out)
        return out
