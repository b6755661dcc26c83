"""Initialisation of one sample's SigMa fit: seeded random starts and the sky's mixture weights."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sigweave.randomness import create_rng
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.hmm import HMM
from sigweave.sigma.mixture import build_emissions, fit_mixture
from sigweave.sigma.models import SigmaModel


def create_hmm(
    model: SigmaModel,
    signatures: np.ndarray,
    cloud_spectra: np.ndarray,
    sky_weights: np.ndarray,
    parameters: np.ndarray,
    fold_masks: np.ndarray | None = None,
) -> HMM:
    """Return an HMM whose states emit `signatures`, (K, channels), and then `cloud_spectra`.

    `cloud_spectra` is (spectra, channels) or (fits, spectra, channels), and has no weight in the
    sky. `sky_weights` is (fits, K).
    """
    sky_emissions = build_emissions(signatures)
    sky_emissions = np.broadcast_to(sky_emissions, (*cloud_spectra.shape[:-2], *signatures.shape))
    emissions = np.concatenate([sky_emissions, cloud_spectra], axis=-2)
    cloud_weights = np.zeros((len(sky_weights), cloud_spectra.shape[-2]))
    return HMM(model, emissions, np.hstack([sky_weights, cloud_weights]), parameters, fold_masks)


def select_sky_counts(sky_counts: np.ndarray, all_counts: np.ndarray) -> np.ndarray:
    """Return the channel counts that the sky is fitted to: `all_counts` where it is empty."""
    return np.where(sky_counts.any(axis=-1, keepdims=True), sky_counts, all_counts)


@dataclass(frozen=True, eq=False)
class RandomStarts:
    """One sample's `count` random starts. The random draws depend only on `seed` and `sample`."""

    signatures: np.ndarray  # (K, channels)
    sample: str
    count: int = 31
    seed: int = 1
    cloud_spectra: np.ndarray = field(default_factory=lambda: np.empty((0, 96)))

    @cached_property
    def emissions(self) -> np.ndarray:
        """The sky's emission probabilities, (K, channels)."""
        return build_emissions(self.signatures)

    def count_channels(self, mutations: Substitutions) -> np.ndarray:
        return np.bincount(mutations.channels, minlength=self.signatures.shape[1])

    def fit_mixture_weights(self, counts: np.ndarray) -> np.ndarray:
        """Return weights, (rows * starts, K), for each row of channel `counts` and each start."""
        counts = np.atleast_2d(counts)
        rng = create_rng(self.seed, "mixture", self.sample)
        initial_weights = rng.uniform(0.001, 1, (self.count, len(self.signatures)))
        initial_weights /= initial_weights.sum(axis=1, keepdims=True)
        return fit_mixture(
            counts.repeat(self.count, axis=0),
            self.emissions,
            np.tile(initial_weights, (len(counts), 1)),
        )

    def draw_parameters(self, model: SigmaModel) -> np.ndarray:
        """Return the HMM's initial parameters, (starts, parameters)."""
        return model.draw_parameters(create_rng(self.seed, "clouds", self.sample), self.count)

    def create_hmm(self, model: SigmaModel, mutations: Substitutions) -> HMM:
        """Return an HMM with random parameters, and weights fitted to the sky of `mutations`."""
        sky = mutations[~mutations.is_in_cloud(model.threshold)]
        counts = select_sky_counts(self.count_channels(sky), self.count_channels(mutations))
        return create_hmm(
            model,
            self.signatures,
            self.cloud_spectra,
            self.fit_mixture_weights(counts),
            self.draw_parameters(model),
        )


def permute_sample(mutations: Substitutions, sample: str, seed: int) -> Substitutions:
    """Return the negative control of `sample`: the same permutation on every call."""
    return mutations.permute(create_rng(seed, "deal", sample))
