"""An F test of a level's spectrum against its control's, with overdispersion between replicates.

A group is the replicates of one level in one stratum: counts of shape (replicates, channels), in
which every replicate has mutations.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

SPECTRUM_MEASURE = "spectrum"  # the `measure` of these tests in `covariates/tests.tsv`
MIN_EXPECTED_COUNT = 5  # per pooled channel, on the side with fewer mutations (Cochran's rule)


@dataclass(frozen=True)
class SpectrumComparison:
    """The p-value of a level against its control, and the effective counts of each by channel."""

    p_value: float
    treated_counts: np.ndarray
    control_counts: np.ndarray


def estimate_overdispersion(groups: Iterable[np.ndarray]) -> float | None:
    """Return the Dirichlet-multinomial correlation, or None if no group has two replicates.

    This is Williams's moment estimator: Pearson's statistic within `groups` equals its expectation.
    """
    replicated_groups = [group[:, group.any(axis=0)] for group in groups if len(group) > 1]
    if not replicated_groups:
        return None
    expectation = sum((len(group) - 1) * (group.shape[1] - 1) for group in replicated_groups)

    def compute_excess(overdispersion: float) -> float:
        tables = (_compute_effective_counts(group, overdispersion) for group in replicated_groups)
        return sum(map(_compute_pearson_statistic, tables)) - expectation

    if expectation == 0 or compute_excess(0) <= 0:
        return 0.0
    if compute_excess(1) >= 0:
        return 1.0
    return optimize.brentq(compute_excess, 0, 1)


def compare_spectra(
    treated_groups: Sequence[np.ndarray],
    control_groups: Sequence[np.ndarray],
    overdispersion: float,
) -> SpectrumComparison | None:
    """Test that a level has its control's spectrum. Each sequence has one group per stratum.

    Return None if the mutations are too few for two pooled channels.
    """
    sides = (treated_groups, control_groups)
    scaled_sides = [
        [_compute_effective_counts(group, overdispersion) for group in side] for side in sides
    ]
    counts = np.array([[group.sum(axis=0) for group in side] for side in scaled_sides])
    totals = counts.sum(axis=2)  # (sides, strata)
    stratum_weights = 1 / (1 / totals).sum(axis=0)  # Mantel-Haenszel
    stratum_weights /= stratum_weights.sum()
    spectra = stratum_weights @ (counts / totals[:, :, None])
    null_spectrum = stratum_weights @ (counts.sum(axis=0) / totals.sum(axis=0)[:, None])

    mutation_count = min(sum(group.sum() for group in side) for side in sides)
    pool_indices = _assign_channel_pools(null_spectrum * mutation_count)
    pool_count = pool_indices.max() + 1
    if pool_count < 2:
        return None
    pool_fractions = np.bincount(pool_indices, null_spectrum)

    def compute_distance(difference: np.ndarray) -> float:
        """Return the chi-square distance of two spectra, per degree of freedom."""
        pooled_difference = np.bincount(pool_indices, difference)
        return (pooled_difference**2 / pool_fractions).sum() / (pool_count - 1)

    variance = 0.0
    multinomial_variance = 0.0
    for side, scaled_side in zip(sides, scaled_sides, strict=True):
        for weight, group, scaled_group in zip(stratum_weights, side, scaled_side, strict=True):
            # The common overdispersion is a floor, as a few replicates can agree by chance.
            jackknife_variance = sum(map(compute_distance, _compute_jackknife_errors(scaled_group)))
            variance += weight**2 * max(jackknife_variance, 1 / scaled_group.sum())
            replicate_weights = scaled_group.sum(axis=1) / scaled_group.sum()
            multinomial_variance += weight**2 * (replicate_weights**2 / group.sum(axis=1)).sum()

    # Replicate noise is correlated across channels, in a way that a few replicates cannot show.
    # Satterthwaite's degrees of freedom are for the worst case, where all of it has one direction.
    excess_fraction = 1 - multinomial_variance / variance
    numerator_df = (pool_count - 1) / (1 + (pool_count - 2) * excess_fraction**2)
    # Tumours have heavy tails, so replicates beyond a balanced design add no degrees of freedom.
    balanced_replicate_count = 2 * min(sum(map(len, side)) for side in sides)
    denominator_df = numerator_df * (balanced_replicate_count - 1)
    f_statistic = compute_distance(spectra[0] - spectra[1]) / variance
    effective_totals = 1 / (stratum_weights**2 / totals).sum(axis=1)
    return SpectrumComparison(
        p_value=float(stats.f.sf(f_statistic, numerator_df, denominator_df)),
        treated_counts=spectra[0] * effective_totals[0],
        control_counts=spectra[1] * effective_totals[1],
    )


def _compute_effective_counts(group: np.ndarray, overdispersion: float) -> np.ndarray:
    """Scale each replicate to the size of a multinomial sample with the same variance."""
    burdens = group.sum(axis=1, keepdims=True)
    return group / (1 + overdispersion * np.maximum(burdens - 1, 0))


def _compute_pearson_statistic(table: np.ndarray) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return ((table - expected) ** 2 / expected).sum()


def _assign_channel_pools(expected_counts: np.ndarray) -> np.ndarray:
    """Return each channel's pool index. From the rarest up, pools fill to `MIN_EXPECTED_COUNT`."""
    pool_indices = np.empty(len(expected_counts), int)
    full_pool_count = 0
    pool_total = 0.0
    rounded_counts = expected_counts.round(9)  # so that rounding errors do not break ties
    for channel_index in np.argsort(rounded_counts, kind="stable"):
        pool_indices[channel_index] = full_pool_count
        pool_total += rounded_counts[channel_index]
        if pool_total >= MIN_EXPECTED_COUNT:
            full_pool_count += 1
            pool_total = 0.0
    return pool_indices.clip(max=max(full_pool_count - 1, 0))  # merges an incomplete last pool


def _compute_jackknife_errors(group: np.ndarray) -> np.ndarray:
    """Return a row per replicate, whose squares sum to the variance of the `group`'s spectrum."""
    replicate_count = len(group)
    if replicate_count == 1:
        return np.zeros_like(group)
    counts = group.sum(axis=0)
    remaining_counts = counts - group
    errors = remaining_counts / remaining_counts.sum(axis=1, keepdims=True) - counts / counts.sum()
    return errors * np.sqrt(1 - 1 / replicate_count)
