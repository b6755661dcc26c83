"""Attribution of individual mutations to signatures, by Bayes' rule."""

import numpy as np


def compute_attribution_probabilities(exposures: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Return P(signature | channel) for one sample, shape (channels, K).

    `exposures` has shape (K,) and `signatures` has shape (K, channels).
    """
    joint = exposures * signatures.T
    # A channel that none of the sample's signatures emits is uninformative: use the exposures.
    joint = np.where(joint.any(axis=1, keepdims=True), joint, exposures)
    return joint / joint.sum(axis=1, keepdims=True).clip(min=1e-300)
