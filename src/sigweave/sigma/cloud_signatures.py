"""Signatures that occur only in clouds, learned from the cohort by expectation-maximisation (EM).

For each sample and gap class, cloud mutations are a multinomial mixture of the fixed input
signatures, the cloud signatures and the sample's sky spectrum. The sky component absorbs what the
input signatures miss genome-wide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sigweave.parallel import run_tasks
from sigweave.sigma.clouds import Substitutions

MAX_COHORT_SAMPLES = 600  # for cohort-level estimates; more samples would only add run time
HELD_OUT_SPLIT_COUNT = 4  # groups of folds, each held out in turn to choose the signature count
_GAP_EDGES = (20, 300)  # gap class limits on the distance to the nearest neighbour, in bases
_CHANNEL_COUNT = 96
_EM_ITERATIONS = 60
_MAX_ROW_WEIGHT = 300  # mutations; caps the weight of one (sample, gap class) row
_COHORT_PSEUDOCOUNT = 10  # mutations; shrinks each row's mixture weights towards the cohort's
_CHANNEL_PSEUDOCOUNT = 0.3  # mutations added to each channel of a cloud signature
_INITIAL_NOISE_SHAPE = 20  # of the gamma noise on the initial spectra
_MIN_GAIN_Z_SCORE = 2.5  # held-out gain that a further signature needs, in standard errors


@dataclass(frozen=True, eq=False)
class CohortParameters:
    """What the extended model learns from the cohort: cloud signatures, and a Dirichlet prior.

    For cross-validation, the arrays have one row for each fold, fitted without it. For the labels,
    `spectra` has one row, and `priors` one for the observed and one for the permuted mutations.
    """

    names: list[str]  # of the cloud signatures
    spectra: np.ndarray  # (rows, cloud signatures, channels)
    priors: np.ndarray  # (rows, parameters): pseudo-counts
    is_stranded: bool  # False if the input writes every substitution by its pyrimidine


@dataclass(frozen=True, eq=False)
class CloudCounts:
    """One sample's mutation counts by cross-validation fold and channel."""

    clouds: np.ndarray  # (folds, gap classes, channels)
    sky: np.ndarray  # (folds, channels)

    @property
    def total(self) -> np.ndarray:
        """The counts in sky and clouds together, (folds, channels)."""
        return self.sky + self.clouds.sum(axis=1)

    @classmethod
    def from_substitutions(
        cls, mutations: Substitutions, threshold: int, fold_count: int
    ) -> CloudCounts:
        """Count `mutations`. A mutation's fold is its contig index modulo `fold_count`."""
        edges = [*np.minimum(_GAP_EDGES, threshold), threshold]
        gap_classes = np.searchsorted(edges, mutations.compute_nearest_distances())
        shape = (fold_count, len(edges) + 1, _CHANNEL_COUNT)
        indices = (mutations.contigs % fold_count, gap_classes, mutations.channels)
        cells = np.ravel_multi_index(indices, shape)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.int32)
        return cls(clouds=counts[:, :-1], sky=counts[:, -1])


def fit_cloud_spectra(
    sample_counts: Sequence[CloudCounts],
    signatures: np.ndarray,
    max_count: int,
    rng: np.random.Generator,
    by_fold: bool = False,
) -> np.ndarray:
    """Fit up to `max_count` cloud signatures, adding one while the held-out likelihood rises.

    `signatures`, (K, channels), are held fixed. Return (1, cloud signatures, channels) or, with
    `by_fold`, (folds, cloud signatures, channels), each fitted without that fold.
    """
    cloud_counts = np.array([counts.clouds for counts in sample_counts])
    sky_counts = np.array([counts.sky for counts in sample_counts])
    folds = np.arange(cloud_counts.shape[1])

    def fit_mixtures(training_masks: np.ndarray, spectrum_count: int) -> list[_CloudMixture]:
        tasks = [
            partial(
                _CloudMixture,
                cloud_counts[:, is_training].sum(axis=1),
                sky_counts[:, is_training].sum(axis=1),
                signatures,
                rng.gamma(_INITIAL_NOISE_SHAPE, size=(spectrum_count, _CHANNEL_COUNT)),
            )
            for is_training in training_masks
        ]
        return run_tasks(tasks, "Cloud signatures")

    def compute_held_out_scores(spectrum_count: int) -> np.ndarray:
        masks = folds % HELD_OUT_SPLIT_COUNT == np.arange(HELD_OUT_SPLIT_COUNT)[:, None]
        split_scores = [
            mixture.compute_log_likelihood(cloud_counts[:, is_held_out].sum(axis=1))
            for mixture, is_held_out in zip(
                fit_mixtures(~masks, spectrum_count), masks, strict=True
            )
        ]
        return np.sum(split_scores, axis=0)

    spectrum_count = 0
    scores = compute_held_out_scores(0)
    while spectrum_count < max_count:
        next_scores = compute_held_out_scores(spectrum_count + 1)
        gains = next_scores - scores
        gains = np.sign(gains) * np.sqrt(np.abs(gains))  # so that no single sample dominates
        if gains.sum() <= _MIN_GAIN_Z_SCORE * np.sqrt(gains @ gains):
            break
        spectrum_count += 1
        scores = next_scores
    masks = folds != folds[:, None] if by_fold else np.ones((1, len(folds)), bool)
    return np.array([mixture.spectra for mixture in fit_mixtures(masks, spectrum_count)])


class _CloudMixture:
    """The mixture with free `spectra`, fitted by EM on construction.

    `cloud_counts` is (samples, gap classes, channels) and `sky_counts` is (samples, channels).
    `noise`, (free spectra, channels), multiplies the initial spectra.
    """

    def __init__(
        self,
        cloud_counts: np.ndarray,
        sky_counts: np.ndarray,
        signatures: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        cohort_sky = _normalise_rows(sky_counts.sum(axis=0) + 1.0)
        self._sky_spectra = _normalise_rows(sky_counts + _CHANNEL_COUNT * cohort_sky)[:, None]
        row_totals = cloud_counts.sum(axis=2, keepdims=True)
        row_scales = _MAX_ROW_WEIGHT / row_totals.clip(min=_MAX_ROW_WEIGHT)

        # Initialise each free spectrum from one gap class, shortest gaps first.
        class_counts = (cloud_counts * row_scales).sum(axis=0)
        initial_spectra = _normalise_rows((class_counts[: len(noise)] + 1) * noise)
        self._components = np.vstack([signatures, initial_spectra])
        free_rows = slice(len(signatures), None)
        # (samples, gap classes, components + 1); the last weight is the sky's.
        weights_shape = (*cloud_counts.shape[:2], len(self._components) + 1)
        self._weights = _normalise_rows(np.ones(weights_shape))

        for _ in range(_EM_ITERATIONS):
            # E step: expected mutations by component, and by free spectrum and channel.
            ratios = cloud_counts / self._compute_channel_probabilities()
            sky_ratios = (ratios * self._sky_spectra).sum(axis=2, keepdims=True)
            component_ratios = np.concatenate([ratios @ self._components.T, sky_ratios], axis=2)
            component_counts = self._weights * component_ratios
            free_weights = (self._weights[..., :-1] * row_scales)[..., free_rows]
            channel_ratios = np.tensordot(free_weights, ratios, axes=((0, 1), (0, 1)))
            channel_counts = channel_ratios * self._components[free_rows]
            # M step.
            self._components[free_rows] = _normalise_rows(channel_counts + _CHANNEL_PSEUDOCOUNT)
            cohort_weights = _normalise_rows((component_counts * row_scales).sum(axis=0) + 1e-3)
            self._weights = _normalise_rows(component_counts + _COHORT_PSEUDOCOUNT * cohort_weights)
        self.spectra = self._components[free_rows]

    def _compute_channel_probabilities(self) -> np.ndarray:
        """Return the fitted probabilities, (samples, gap classes, channels)."""
        signature_weights = self._weights[..., :-1]
        sky_weights = self._weights[..., -1:]
        return signature_weights @ self._components + sky_weights * self._sky_spectra + 1e-12

    def compute_log_likelihood(self, cloud_counts: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each sample's `cloud_counts`."""
        return (cloud_counts * np.log(self._compute_channel_probabilities())).sum(axis=(1, 2))


def _normalise_rows(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
