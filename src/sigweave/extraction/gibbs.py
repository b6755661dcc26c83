"""Posterior mean signatures under latent Dirichlet allocation (LDA), by collapsed Gibbs sampling.

The exposures of a sample with few mutations are poorly determined. NMF optimises them and LDA
integrates them out, so the two make different errors, and their mean is more accurate than either.
LDA assumes that mutations are independent events.
"""

import numpy as np
from scipy.special import digamma

from sigweave.extraction.factors import EPSILON
from sigweave.extraction.kernels import run_gibbs_sweep
from sigweave.extraction.sparse import SparseNMF

_MAX_MUTATIONS_PER_SAMPLE = 1000  # larger samples are thinned to this mean, to bound the run time
_CHANNEL_PSEUDOCOUNT = 0.7
_SWEEP_COUNT = 400  # the first half is the burn-in


def average_with_gibbs_mean(
    model: SparseNMF, signatures: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the mean of `signatures`, (rank, channels), and their LDA posterior mean."""
    counts = model.counts.astype(np.int64)
    sample_totals = counts.sum(axis=0).clip(min=_MAX_MUTATIONS_PER_SAMPLE)
    counts = rng.binomial(counts, _MAX_MUTATIONS_PER_SAMPLE / sample_totals)
    exposures = SparseNMF(counts, model.nb_size).initialise_exposures(signatures).exposures
    return (signatures + _estimate_posterior_mean(counts, signatures, exposures, rng)) / 2


def _estimate_posterior_mean(
    counts: np.ndarray, signatures: np.ndarray, exposures: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the posterior mean signatures of a chain initialised at the given factors."""
    rank = len(signatures)
    channel_count, sample_count = counts.shape

    # One element per mutation: its channel, its sample and its label (a signature index).
    cell_indices = np.repeat(np.arange(counts.size), counts.ravel())
    channels, samples = np.divmod(cell_indices, sample_count)
    cumulative_weights = (signatures[:, channels] * exposures[:, samples] + EPSILON).cumsum(axis=0)
    labels = (cumulative_weights < rng.random(len(channels)) * cumulative_weights[-1]).sum(axis=0)

    channel_counts = np.zeros((channel_count, rank))
    sample_counts = np.zeros((sample_count, rank))
    np.add.at(channel_counts, (channels, labels), 1)
    np.add.at(sample_counts, (samples, labels), 1)
    channel_counts += _CHANNEL_PSEUDOCOUNT
    signature_totals = channel_counts.sum(axis=0)

    pseudocounts = np.full(rank, 1 / rank)
    scratch = np.empty(rank)
    draws = []
    for _ in range(_SWEEP_COUNT):
        pseudocounts = _update_dirichlet_prior(pseudocounts, sample_counts)
        smoothed_sample_counts = sample_counts + pseudocounts
        run_gibbs_sweep(
            channels,
            samples,
            labels,
            channel_counts,
            smoothed_sample_counts,
            signature_totals,
            rng.random(len(labels)),
            scratch,
        )
        sample_counts = np.abs(np.rint(smoothed_sample_counts - pseudocounts))
        draws.append((channel_counts / signature_totals).T)
    return np.mean(draws[_SWEEP_COUNT // 2 :], axis=0)


def _update_dirichlet_prior(alpha: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fit the Dirichlet's `alpha` to `counts`, (samples, rank), by one step of Minka's method."""
    numerators = (digamma(counts + alpha) - digamma(alpha)).sum(axis=0)
    denominator = (digamma(counts.sum(axis=1) + alpha.sum()) - digamma(alpha.sum())).sum()
    return alpha * numerators / denominator + EPSILON
