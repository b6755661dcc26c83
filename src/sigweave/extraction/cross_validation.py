"""Cross-validation over mutations: how well does a factorisation predict held-out counts?"""

import numpy as np

from sigweave.extraction.factors import EPSILON, Factors, shrink_spectra

TRAINING_FRACTION = 0.8
# Uniform mass in each predicted spectrum, so that one unexpected mutation cannot dominate a score.
_BACKGROUND_FRACTION = 0.002


def draw_training_counts(
    counts: np.ndarray, nb_size: float, rng: np.random.Generator
) -> np.ndarray:
    """Return about `TRAINING_FRACTION` of each of `counts`, by beta-binomial thinning.

    The remainder is independent of it if `counts` is negative binomial with size `nb_size`.
    Binomial thinning would give both the same overdispersion noise, so a signature that overfits it
    in one would predict the other.
    """
    fractions = rng.beta(
        nb_size * TRAINING_FRACTION, nb_size * (1 - TRAINING_FRACTION), counts.shape
    )
    return rng.binomial(counts, fractions)


def score_held_out_counts(factors: Factors, held_out_counts: np.ndarray, nb_size: float) -> float:
    """Return the log-likelihood of `held_out_counts`, up to a constant, in nats.

    `factors` were fitted to the training counts. `nb_size` is that of the whole counts.
    """
    nb_size *= 1 - TRAINING_FRACTION
    spectra = shrink_spectra(factors.reconstruct()) + _BACKGROUND_FRACTION / len(held_out_counts)
    expected = spectra * held_out_counts.sum(axis=0) + EPSILON
    log_likelihood = np.vdot(held_out_counts, np.log(expected))
    return float(log_likelihood - np.vdot(held_out_counts + nb_size, np.log1p(expected / nb_size)))
