"""Moves that change the rank of a factorisation: add, split or remove a signature.

The resulting factors are starting points, which the caller refits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from sigweave.extraction.evidence import compute_nb_variance, compute_signature_information
from sigweave.extraction.factors import EPSILON, Factors, compute_cosines, compute_principal_scores
from sigweave.extraction.sparse import SparseNMF

_SPLIT_PROBABILITY = 1 / 3  # otherwise a new signature is seeded from one sample's residuals
_MEAN_SEED_POSITION = 6  # of the seed sample, among the samples sorted by descending residual
_MAX_NNLS_ITERATIONS = 10_000


def add_signatures(
    model: SparseNMF, factors: Factors, rank: int, rng: np.random.Generator
) -> Factors:
    """Add signatures by random moves until there are at least `rank`."""
    while len(factors) < rank:
        if rng.random() < _SPLIT_PROBABILITY and len(factors) > model.fixed_count:
            index = int(rng.integers(model.fixed_count, len(factors)))
            factors = _split_signature(model, factors, index, rng)
        else:
            factors = _add_residual_signature(model, factors, rng)
    return factors


def resize_factors(
    model: SparseNMF, factors: Factors, rank: int, rng: np.random.Generator
) -> Factors:
    """Add signatures, or remove the most redundant ones, until there are exactly `rank`."""
    while len(factors) > rank:
        cheapest_removal = list_removals(model, factors)[0]
        factors = model.refine_factors(cheapest_removal.apply_to(factors))
    return add_signatures(model, factors, rank, rng)


def _add_residual_signature(
    model: SparseNMF, factors: Factors, rng: np.random.Generator
) -> Factors:
    """Append a signature seeded from a poorly fitted sample, less a random fraction of its fit."""
    fitted = factors.reconstruct()
    chi_squares = np.square(_compute_pearson_residuals(model, fitted)).sum(axis=0)
    position = min(int(rng.exponential(_MEAN_SEED_POSITION)), len(chi_squares) - 1)
    sample_index = np.argsort(-chi_squares)[position]
    residuals = model.counts[:, sample_index] - np.sqrt(rng.random()) * fitted[:, sample_index]
    signature = np.maximum(residuals, 0) + 0.02 * fitted[:, sample_index].mean()
    exposures = model.exposure_errors / 2
    exposures[sample_index] += signature.sum()
    return Factors(
        np.vstack([factors.signatures, signature / signature.sum()]),
        np.vstack([factors.exposures, exposures]),
    )


def _split_signature(
    model: SparseNMF, factors: Factors, index: int, rng: np.random.Generator
) -> Factors:
    """Replace signature `index` with two, along the first principal component of its residuals."""
    signature, exposures = factors.signatures[index], factors.exposures[index]
    fitted = factors.reconstruct()
    residuals = _compute_pearson_residuals(model, fitted) * np.outer(signature, exposures) / fitted
    scores = compute_principal_scores(residuals.T, rng)
    fractions = expit(scores / np.sqrt(np.average(scores**2, weights=exposures) + EPSILON))
    new_exposures = exposures * np.array([fractions, 1 - fractions])
    # Three multiplicative updates at once, to move the two apart.
    ratios = new_exposures @ (model.counts / fitted).T / new_exposures.sum(axis=1, keepdims=True)
    new_signatures = signature * ratios**3 + EPSILON
    new_signatures /= new_signatures.sum(axis=1, keepdims=True)
    return Factors(
        np.vstack([np.delete(factors.signatures, index, axis=0), new_signatures]),
        np.vstack([np.delete(factors.exposures, index, axis=0), new_exposures]),
    )


def _compute_pearson_residuals(model: SparseNMF, fitted: np.ndarray) -> np.ndarray:
    """Return the standardised residuals, with 0.5 added to the variance to damp low counts."""
    return (model.counts - fitted) / np.sqrt(compute_nb_variance(fitted, model.nb_size) + 0.5)


@dataclass(frozen=True, eq=False)
class SignatureRemoval:
    """The replacement of signature `index` by a non-negative mixture of the other signatures."""

    index: int
    loss: float  # the approximate decrease in log-likelihood, in nats
    mixture_weights: np.ndarray  # (rank - 1,)

    def apply_to(self, factors: Factors) -> Factors:
        """Remove the signature, and distribute its exposures by `mixture_weights`."""
        remaining = factors.select_signatures(np.arange(len(factors)) != self.index)
        transferred = np.outer(self.mixture_weights, factors.exposures[self.index])
        return Factors(remaining.signatures, remaining.exposures + transferred)


def list_removals(model: SparseNMF, factors: Factors) -> list[SignatureRemoval]:
    """Return the removal of each free signature, by ascending loss. At rank 1 there are none."""
    if len(factors) <= 1:
        return []
    channel_weights = np.sqrt(compute_signature_information(factors, model.nb_size))
    removals = [
        _fit_removal(factors.signatures, index, channel_weights[index])
        for index in range(model.fixed_count, len(factors))
    ]
    return sorted(removals, key=lambda removal: removal.loss)


def fit_mixture(signature: np.ndarray, predictors: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the weights of the mixture of `predictors` nearest to `signature`, and its cosine."""
    weights, _ = nnls(predictors.T, signature, maxiter=_MAX_NNLS_ITERATIONS)
    return weights, float(compute_cosines(weights @ predictors, signature))


def _fit_removal(
    signatures: np.ndarray, index: int, channel_weights: np.ndarray
) -> SignatureRemoval:
    """Regress signature `index` on the others by weighted non-negative least squares (NNLS)."""
    signature = signatures[index]
    predictors = np.delete(signatures, index, axis=0)
    mixture_weights, residual_norm = nnls(
        (predictors * channel_weights).T, signature * channel_weights, maxiter=_MAX_NNLS_ITERATIONS
    )
    return SignatureRemoval(index, residual_norm**2 / 2, mixture_weights)
