"""Bootstrap resampling of catalogs, and the rare-channel filter of Alexandrov et al. 2013.

`counts` is (channels, samples) throughout.
"""

import numpy as np

from sigweave.extraction.factors import EPSILON, Factors

_MIN_DENSE_MUTATIONS_PER_CHANNEL = 3
_RARE_CHANNEL_ITERATION_COUNT = 30


def resample_mutations(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a multinomial bootstrap of each sample's mutations that keeps the sample's total."""
    sample_totals = counts.sum(axis=0)
    probabilities = counts / np.maximum(sample_totals, 1)
    return np.ascontiguousarray(rng.multinomial(sample_totals, probabilities.T).T)


def is_dense(counts: np.ndarray) -> np.ndarray:
    """Return for each sample whether it averages `_MIN_DENSE_MUTATIONS_PER_CHANNEL` or more."""
    return counts.sum(axis=0) >= _MIN_DENSE_MUTATIONS_PER_CHANNEL * len(counts)


def resample_catalog(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bootstrap the mutations of dense samples, and draw the other samples with replacement.

    Resampling a sample with few mutations concentrates them in fewer channels, which a sparse
    model mistakes for signatures. The order of the samples is not preserved.
    """
    dense_mask = is_dense(counts)
    sparse_indices = np.flatnonzero(~dense_mask)
    drawn_indices = rng.choice(sparse_indices, len(sparse_indices))
    dense_counts = resample_mutations(counts[:, dense_mask].astype(np.int64), rng)
    return np.hstack([dense_counts, counts[:, drawn_indices]])


def resample_cohort(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return samples drawn with replacement, with a second bootstrap of those that are not dense.

    The fit to few mutations is biased, and the second stage makes the draws reflect that.
    """
    drawn_counts = rng.choice(counts, counts.shape[1], axis=1)
    return np.where(is_dense(drawn_counts), drawn_counts, resample_mutations(drawn_counts, rng))


def select_common_channels(counts: np.ndarray, max_dropped_fraction: float) -> np.ndarray:
    """Return a mask of the channels to factorise (step 1 of Alexandrov et al. 2013).

    It drops the rarest channels that together hold at most `max_dropped_fraction` of the mutations.
    """
    channel_totals = counts.sum(axis=1)
    order = np.argsort(channel_totals, kind="stable")
    max_dropped_count = max_dropped_fraction * channel_totals.sum()
    is_common = np.empty(len(counts), bool)
    is_common[order] = np.cumsum(channel_totals[order]) > max_dropped_count
    return is_common


def restore_rare_channels(factors: Factors, counts: np.ndarray, is_common: np.ndarray) -> Factors:
    """Extend `factors`, which were fitted to the channels in `is_common`, to all channels.

    The rare channels are estimated by multiplicative KL updates with the exposures held fixed.
    """
    rare_counts = counts[~is_common]
    exposures = factors.exposures
    sample_weights = exposures / exposures.sum(axis=1, keepdims=True)
    rare_rates = np.tile(rare_counts.sum(axis=1) / exposures.sum(), (len(factors), 1))
    if rare_counts.any():
        for _ in range(_RARE_CHANNEL_ITERATION_COUNT):
            fitted = rare_rates.T @ exposures + EPSILON
            rare_rates *= sample_weights @ (rare_counts / fitted).T
    signatures = np.empty((len(factors), len(counts)))
    signatures[:, is_common] = factors.signatures
    signatures[:, ~is_common] = rare_rates
    return Factors.from_unnormalised(signatures, exposures)
