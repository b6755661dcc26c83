"""The allele fraction up to which ex vivo damage, such as oxidation or formalin, adds false calls.

Damage is a class of channels whose excess is confined to the lowest allele fractions, whatever the
purity. The remedy is to raise the detection limit for all channels, which biases no signature.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sigweave.evolution.reads import TYPICAL_CONCENTRATION, Reads

_TRUE_FRACTIONS = np.array([0.015, 0.03, 0.05, 0.07, 0.1, 0.14, 0.19, 0.26, 0.35, 0.47, 0.65, 0.9])
_CUTOFF_COUNT = 7  # the first so many of `_TRUE_FRACTIONS` are tried as the highest of damage
_EM_ITERATIONS = 40
# The fractions of the calls below a cutoff that may be damage. A smaller excess also arises when
# another process declines.
_EXCESSES = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95])
_MIN_EXCESS = 0.3
_MAX_MEAN_FRACTION = 0.085  # of the true allele fractions below the cutoff
_MIN_LOG_RATIO = 4.0  # of the likelihoods with and without damage
_MAX_LOG_RATIO_DEFICIT = 2.0  # against an excess that is too small or too high to be damage
# The false calls that may remain above the limit: this number, or this fraction of them.
_MAX_RESIDUAL_COUNT = 0.3
_MAX_RESIDUAL_FRACTION = 0.005


class Damage(NamedTuple):
    name: str
    max_fraction: float  # calls up to this allele fraction are not to be trusted


def detect_damage(reads: Reads, class_masks: Mapping[str, np.ndarray]) -> Damage | None:
    """Return the damage that reaches the highest allele fraction, if there is any.

    `class_masks` marks, for each kind of damage, the mutations in its channels. If l is the
    probability that a mutation's true allele fraction is below a cutoff, it is in those channels
    with probability e l + (1 - e l) b, for an excess e and a background b.
    """
    posteriors = _compute_fraction_posteriors(reads)
    totals = posteriors.sum(axis=0)
    mean_fractions = (totals * _TRUE_FRACTIONS).cumsum() / totals.cumsum().clip(1e-9)
    is_damage = np.outer(
        mean_fractions[:_CUTOFF_COUNT] <= _MAX_MEAN_FRACTION, _EXCESSES >= _MIN_EXCESS
    )
    low_probabilities = posteriors.cumsum(axis=1)[:, :_CUTOFF_COUNT].clip(max=1)
    false_probabilities = low_probabilities[:, :, None] * _EXCESSES
    false_counts = false_probabilities.sum(axis=0)
    damages = []
    for name, mask in class_masks.items():
        class_count = mask.sum()
        if not 0 < class_count < len(mask):
            continue
        backgrounds = ((class_count - false_counts) / (len(mask) - false_counts)).clip(1e-3)
        in_class = backgrounds + (1 - backgrounds) * false_probabilities[mask]
        log_ratios = np.log(in_class / mask.mean()).sum(axis=0)
        log_ratios += np.log1p(-false_probabilities[~mask]).sum(axis=0)
        log_ratios += (~mask).sum() * np.log((1 - backgrounds) / (1 - mask.mean()))
        damage_ratios = np.where(is_damage, log_ratios, -np.inf)
        cutoff, excess = np.unravel_index(damage_ratios.argmax(), log_ratios.shape)
        if damage_ratios.max() >= max(_MIN_LOG_RATIO, log_ratios.max() - _MAX_LOG_RATIO_DEFICIT):
            probabilities = false_probabilities[mask, cutoff, excess] / in_class[:, cutoff, excess]
            damages.append(Damage(name, _find_upper_limit(reads.fractions[mask], probabilities)))
    return max(damages, key=lambda damage: damage.max_fraction, default=None)


def _compute_fraction_posteriors(reads: Reads) -> np.ndarray:
    """Return P(true allele fraction | reads), (mutations, grid), under a prior fitted by EM."""
    masses, detection = reads.compute_likelihoods(_TRUE_FRACTIONS, TYPICAL_CONCENTRATION)[:, 0]
    likelihoods = masses / detection.mean(axis=0) + 1e-100
    weights = np.ones(len(_TRUE_FRACTIONS))
    for _ in range(_EM_ITERATIONS):
        weights *= (1 / (likelihoods @ weights)) @ likelihoods
    return likelihoods * weights / (likelihoods @ weights)[:, None]


def _find_upper_limit(fractions: np.ndarray, false_probabilities: np.ndarray) -> float:
    """Return the allele fraction above which few false calls are expected."""
    order = np.argsort(-fractions, kind="stable")
    counts_above = false_probabilities[order].cumsum()
    max_count = max(_MAX_RESIDUAL_COUNT, _MAX_RESIDUAL_FRACTION * counts_above[-1])
    return fractions[order[min(np.searchsorted(counts_above, max_count), len(order) - 1)]]
