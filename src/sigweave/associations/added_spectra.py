"""The posterior of the spectrum that a level adds to its control's.

The model is `treated = (1 - fraction) * control + fraction * added`. It uses no burdens, which
differ with pooling, time in culture and depth. Shapes alone cannot show how much of `added`
resembles the control, so `added = (1 - overlap) * distinct + overlap * control`, where `distinct`
has a sparse prior and `overlap` keeps its prior.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

_DRAW_COUNT = 1000
# The prior of `overlap` is Beta(1, this), which calibrates intervals on COSMIC's signatures.
OVERLAP_PRIOR_SHAPE = 9
_CONTROL_PSEUDOCOUNT = 0.5  # Jeffreys's prior
_MAX_MUTATION_COUNT = 10_000  # more are scaled down to this, which bounds time and memory
# The grid of the posterior: the fraction that `distinct` makes up, in steps that are finer near
# 0 and 1, and the shape of the gamma prior of its channels, where a small one is sparse.
_FRACTION_EDGES = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2
_FRACTION_WIDTHS = np.diff(_FRACTION_EDGES)
_FRACTIONS = _FRACTION_EDGES[:-1] + _FRACTION_WIDTHS / 2
_GAMMA_SHAPES = np.geomspace(1 / 32, 2, 7)

type _Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]  # mean, lower, upper


@dataclass(frozen=True)
class AddedSpectrumPosterior:
    """Each channel's count is the sum of two gamma-Poisson counts: background and distinct."""

    mutation_count: float  # of the level
    control_shapes: np.ndarray  # of the gamma posterior of each channel's rate in the control
    distinct_pmf: np.ndarray  # (fractions, gamma shapes, distinct count)
    background_pmfs: list[np.ndarray]  # per channel, of the remainder: (fractions, distinct count)

    @classmethod
    def from_counts(cls, treated_counts: np.ndarray, control_counts: np.ndarray) -> Self:
        """Build the posterior from effective counts by channel, which need not be integers."""
        scale = min(1, _MAX_MUTATION_COUNT / treated_counts.sum())
        # Rounding the cumulative sum preserves the total, also where every count is below 0.5.
        counts = np.diff(np.ceil(np.cumsum(treated_counts * scale).round(6) - 0.5), prepend=0)
        total = max(counts.sum(), 1)
        control_shapes = control_counts + _CONTROL_PSEUDOCOUNT
        background_scales = (1 - _FRACTIONS[:, None]) * total / control_shapes.sum()
        distinct_means = _FRACTIONS[:, None, None] * total / len(counts)
        gamma_shapes = _GAMMA_SHAPES[:, None]
        return cls(
            mutation_count=total,
            control_shapes=control_shapes,
            distinct_pmf=_compute_gamma_poisson_pmf(
                np.arange(counts.max() + 1), gamma_shapes, distinct_means / gamma_shapes
            ),
            background_pmfs=[
                _compute_gamma_poisson_pmf(np.arange(count, -1, -1), shape, background_scales)
                for count, shape in zip(counts, control_shapes, strict=True)
            ],
        )

    def estimate_fraction(self, rng: np.random.Generator) -> _Estimate:
        """Return the fraction of the level's mutations that are added, and its 95% interval."""
        fraction_indices, _ = self._draw_grid_indices(rng)
        distinct_fractions, overlaps = _draw_fractions_and_overlaps(fraction_indices, rng)
        return _summarise_draws(distinct_fractions / (1 - overlaps))

    def estimate_spectrum(self, rng: np.random.Generator) -> _Estimate:
        """Return the added spectrum, and each channel's 95% interval."""
        grid_indices = self._draw_grid_indices(rng)
        grid_points, point_indices = np.unique(grid_indices, axis=1, return_inverse=True)
        distinct_pmf = self.distinct_pmf[*grid_points]
        distinct_counts = np.empty((_DRAW_COUNT, len(self.background_pmfs)))
        for channel_index, background_pmf in enumerate(self.background_pmfs):
            pmf = background_pmf[grid_points[0]] * distinct_pmf[:, : background_pmf.shape[1]]
            cdf = pmf.cumsum(axis=1)[point_indices]
            thresholds = rng.random((_DRAW_COUNT, 1)) * cdf[:, -1:]
            distinct_counts[:, channel_index] = (cdf < thresholds).sum(axis=1)
        rates = rng.gamma(distinct_counts + _GAMMA_SHAPES[grid_indices[1], None]).clip(1e-300)
        distinct = rates / rates.sum(axis=1, keepdims=True)
        control = rng.dirichlet(self.control_shapes, _DRAW_COUNT)
        _, overlaps = _draw_fractions_and_overlaps(grid_indices[0], rng)
        added, lower, upper = _summarise_draws(distinct + overlaps[:, None] * (control - distinct))
        # The prior has no mass at 0, so a lower end of less than one mutation stands for it.
        return added, np.where(lower * self.mutation_count < 1, 0, lower), upper

    def _draw_grid_indices(self, rng: np.random.Generator) -> np.ndarray:
        """Return draws of indices into `_FRACTIONS` (row 0) and `_GAMMA_SHAPES` (row 1)."""
        likelihoods = np.array(
            [
                np.matvec(self.distinct_pmf[:, :, : pmf.shape[1]], pmf)
                for pmf in self.background_pmfs
            ]
        )
        log_likelihood = np.log(likelihoods.clip(1e-300)).sum(axis=0)
        posterior = special.softmax(log_likelihood + np.log(_FRACTION_WIDTHS)[:, None])
        flat_indices = rng.choice(posterior.size, _DRAW_COUNT, p=posterior.ravel())
        return np.array(np.unravel_index(flat_indices, posterior.shape))


def _summarise_draws(draws: np.ndarray) -> _Estimate:
    """Return the mean of `draws` along axis 0, and the ends of a 95% interval that contains it."""
    mean = draws.mean(axis=0)
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return mean, np.minimum(lower, mean), np.maximum(upper, mean)


def _draw_fractions_and_overlaps(
    fraction_indices: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a distinct fraction in each grid step, and an overlap of at most 1 minus that."""
    fractions = rng.uniform(
        _FRACTION_EDGES[fraction_indices], _FRACTION_EDGES[fraction_indices + 1]
    )
    survival = rng.uniform(fractions**OVERLAP_PRIOR_SHAPE, 1)  # of the truncated beta prior
    return fractions, 1 - survival ** (1 / OVERLAP_PRIOR_SHAPE)


def _compute_gamma_poisson_pmf(
    counts: np.ndarray, shape: np.ndarray | float, scale: np.ndarray
) -> np.ndarray:
    """Return the negative binomial's pmf; `scipy.stats.nbinom` is slower at broadcasting."""
    log_coefficient = special.gammaln(counts + shape) - special.gammaln(counts + 1)
    log_coefficient -= special.gammaln(shape)
    return np.exp(log_coefficient + counts * np.log(scale) - (counts + shape) * np.log1p(scale))
