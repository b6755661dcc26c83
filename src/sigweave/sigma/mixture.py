"""The multinomial mixture of K fixed signatures: the sky's model, and the sequence-free model."""

import numpy as np

lazy from sigweave.sigma import kernels

MAX_EM_ITERATIONS = 100
EM_TOLERANCE = 1e-3  # log-likelihood gain, in nats
_EMPTY_CHANNEL_PROBABILITY = 1e-12


def build_emissions(signatures: np.ndarray) -> np.ndarray:
    """Return `signatures`, (K, channels), with a tiny equal probability in all-zero channels."""
    return np.where(signatures.any(axis=0), signatures, _EMPTY_CHANNEL_PROBABILITY)


def fit_mixture(
    counts: np.ndarray,
    emissions: np.ndarray,
    initial_weights: np.ndarray,
    max_iterations: int = MAX_EM_ITERATIONS,
    tolerance: float = EM_TOLERANCE,
) -> np.ndarray:
    """Return weights, (fits, K), fitted by expectation-maximisation from `initial_weights`.

    `counts` is (channels,) or (fits, channels). A fit stops when its log-likelihood gains less
    than `tolerance` twice in a row. A fit without counts keeps its initial weights.
    """
    weights = np.array(initial_weights, float, order="C")
    channel_count = emissions.shape[1]
    kernels.run_mixture_em(
        np.array(np.broadcast_to(counts, (len(weights), channel_count)), float, order="C"),
        np.array(emissions, float, order="C"),
        weights,
        np.ones((3, channel_count)),
        max_iterations,
        float(tolerance),
    )
    return weights


def compute_responsibilities(emissions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return P(signature | channel), (starts, channels, K), for `weights`, (starts, K)."""
    return weights[:, None, :] * emissions.T / (weights @ emissions)[..., None]
