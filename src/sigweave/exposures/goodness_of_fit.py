"""Goodness of fit of each sample's reconstruction from its exposures."""

from dataclasses import dataclass

import numpy as np

from sigweave.catalogs.flags import MIN_INFORMATIVE_MUTATIONS

# Limits on `GoodnessOfFit.unexplained`. The second applies to alphabets with a noise model learned
# from real tumours, where the median genome has 0.2. It corresponds to a cosine of 0.9.
MAX_UNEXPLAINED = 0.2
MAX_UNEXPLAINED_WITH_LEARNED_NOISE = 0.44
_MIN_POOR_FIT_Z_SCORE = 5  # of the squared residual, under Poisson noise


@dataclass(frozen=True, eq=False)
class GoodnessOfFit:
    """Arrays of shape (samples,). The fields are columns of `fit.tsv`."""

    cosine: np.ndarray  # similarity of the counts and their reconstruction
    unexplained: np.ndarray  # norm of the residual beyond Poisson noise / norm of the counts
    poor_fit: np.ndarray
    verdict: np.ndarray  # good, poor or uninformative


def compute_goodness_of_fit(
    counts: np.ndarray, exposures: np.ndarray, signatures: np.ndarray, max_unexplained: float
) -> GoodnessOfFit:
    """Compare `counts` (samples, channels) with `exposures @ signatures`.

    A fit is poor if its unexplained fraction exceeds `max_unexplained` and is significant. Any
    other fit of a sample with few mutations is uninformative.
    """
    # Row by row, because the rounding of a matrix product depends on the other rows.
    fitted = np.array([row @ signatures for row in exposures]).reshape(counts.shape)
    counts_norm = np.linalg.norm(counts, axis=1).clip(min=1e-100)
    fitted_norm = np.linalg.norm(fitted, axis=1).clip(min=1e-100)
    cosine = (counts * fitted).sum(axis=1) / counts_norm / fitted_norm

    # Under Poisson noise with mean m, a squared residual has mean m and variance 2 m^2 + m.
    excess_error = np.square(counts - fitted).sum(axis=1) - fitted.sum(axis=1)
    excess_error_sd = np.sqrt((2 * fitted**2 + fitted).sum(axis=1))
    unexplained = np.sqrt(np.maximum(excess_error, 0)) / counts_norm
    is_significant = excess_error > _MIN_POOR_FIT_Z_SCORE * excess_error_sd
    is_poor = (unexplained > max_unexplained) & is_significant
    has_few_mutations = counts.sum(axis=1) < MIN_INFORMATIVE_MUTATIONS
    verdict = np.select([is_poor, has_few_mutations], ["poor", "uninformative"], "good")
    return GoodnessOfFit(cosine=cosine, unexplained=unexplained, poor_fit=is_poor, verdict=verdict)
