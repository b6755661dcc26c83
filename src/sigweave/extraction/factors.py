"""The two factors of an NMF (signatures and exposures), and similarity and loss measures."""

from dataclasses import dataclass

import numpy as np

EPSILON = 1e-9  # keeps denominators and arguments of logarithms positive
_PRIOR_MUTATION_COUNT = 30  # the weight of the cohort's spectrum in a sample's


@dataclass(frozen=True, eq=False)
class Factors:
    """A factorisation of a catalog. `len()` is its rank, the number of signatures."""

    signatures: np.ndarray  # (rank, channels); rows sum to one
    exposures: np.ndarray  # (rank, samples), in mutations

    @classmethod
    def from_unnormalised(cls, signatures: np.ndarray, exposures: np.ndarray) -> Factors:
        """Scale each signature to sum to one, and `exposures` so that the product is unchanged."""
        row_sums = signatures.sum(axis=1, keepdims=True, dtype=float)
        return cls(signatures / row_sums, exposures * row_sums)

    def __len__(self) -> int:
        return len(self.signatures)

    def reconstruct(self) -> np.ndarray:
        """Return the expected counts, (channels, samples), which are strictly positive."""
        return self.signatures.T @ self.exposures + EPSILON

    def select_signatures(self, indices: np.ndarray) -> Factors:
        """Return the signatures and exposures at `indices`, which may be a boolean mask."""
        return Factors(self.signatures[indices], self.exposures[indices])


def normalise_l2(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` to unit Euclidean length along the last axis. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def compute_cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cosine similarity of each row of `a` with each row of `b`."""
    return normalise_l2(a) @ normalise_l2(b).T


def average_spectra(spectra: np.ndarray) -> np.ndarray:
    """Return the mean over the first axis of `spectra`, taken in square roots and normalised.

    That suppresses contamination that only some of them have.
    """
    means = np.sqrt(spectra).mean(axis=0) ** 2
    return means / means.sum(axis=-1, keepdims=True)


def shrink_spectra(counts: np.ndarray) -> np.ndarray:
    """Return the spectra of `counts`, (channels, samples), shrunk towards the mean spectrum."""
    totals = counts.sum(axis=0)
    mean_spectrum = (counts / totals).mean(axis=1, keepdims=True)
    return (counts + _PRIOR_MUTATION_COUNT * mean_spectrum) / (totals + _PRIOR_MUTATION_COUNT)


def compute_kl_divergence(counts: np.ndarray, fitted: np.ndarray) -> float:
    """Return the generalised Kullback-Leibler divergence of `fitted` from `counts`, in nats."""
    log_ratios = np.log(np.maximum(counts, EPSILON) / fitted)
    return float(np.vdot(counts, log_ratios) - counts.sum() + fitted.sum())


def compute_max_rank(counts: np.ndarray, fixed_count: int = 0) -> int:
    """Return the highest useful rank for `counts`, including `fixed_count` fixed signatures.

    With as many free signatures as samples, or as non-empty channels, any catalog fits exactly.
    """
    channel_count = int(counts.any(axis=1).sum())
    sample_count = counts.shape[1]
    return fixed_count + max(1, min(channel_count, sample_count) - 1)


def compute_principal_scores(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Project `rows` on an approximate first principal component, by power iteration.

    Only three iterations are run from a random start, so that independent searches differ.
    """
    direction = rng.normal(size=rows.shape[1:])
    for _ in range(3):
        direction = normalise_l2(rows @ direction @ rows)
    return rows @ direction
