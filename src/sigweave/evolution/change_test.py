"""A permutation test of a change of processes between two uncertain classes of mutations."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from sigweave.evolution.shares import PatientSignatures

_ORDER_COUNT = 45
PERMUTATION_COUNT = _ORDER_COUNT**2 - 1
_CHANGE_VARIANCE = 1.0  # prior variance of the change in a process's log odds
_CHUNK_SIZE = 512  # mutations, so that their permuted values stay in the CPU cache
_TAIL_COUNT = 50  # the highest permuted statistics, to which an exponential tail is fitted
_MIN_P_VALUE = 1e-15


class Classes(NamedTuple):
    """Each mutation's channel, its probabilities of either class, and its stratum's index.

    The probabilities must not depend on the channels, which are permuted within strata.
    """

    channels: np.ndarray
    before: np.ndarray
    after: np.ndarray
    strata: np.ndarray


def compute_change_statistics(
    classes: Classes, signatures: PatientSignatures, rng: np.random.Generator
) -> np.ndarray:
    """Return the log Bayes factor for a change: the observed one, then each permutation's.

    It is from the normal approximation to the scores of the processes' log odds. Half of its prior
    is that one process changes, and half that all do.
    """
    scores, covariance = _permute_scores(classes, signatures, rng)
    process_count = len(covariance)

    def compute_log_factors(components: np.ndarray, variances: np.ndarray) -> np.ndarray:
        scaled = 1 + _CHANGE_VARIANCE * variances
        return (_CHANGE_VARIANCE * components**2 / scaled - np.log(scaled)) / 2

    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    all_change = compute_log_factors(scores @ eigenvectors, eigenvalues).sum(axis=1)
    one_changes = compute_log_factors(scores, np.diag(covariance)) - np.log(max(process_count, 1))
    return np.logaddexp.reduce([all_change, *one_changes.T], axis=0) - np.log(2)


def _permute_scores(
    classes: Classes, signatures: PatientSignatures, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores, (permutations, processes), and their covariance under permutation.

    Each of some orders of the classes is paired with each of as many orders of the channels. The
    first of either is the observed order, so all pairs are exchangeable, from few shuffles.
    """
    order = np.argsort(classes.strata, kind="stable")
    attributions = signatures.attributions @ signatures.process_indicators
    residuals = attributions[classes.channels[order]]
    weights = classes.after[order].astype(float)
    either = weights + classes.before[order]
    covariance = np.zeros((attributions.shape[1],) * 2)
    indices = np.tile(np.arange(len(order), dtype=np.int32), (2, _ORDER_COUNT, 1))
    boundaries = np.flatnonzero(np.diff(classes.strata[order])) + 1
    for start, stop in pairwise([0, *boundaries, len(order)]):
        rows = slice(start, stop)
        weights[rows] -= either[rows] * weights[rows].sum() / max(either[rows].sum(), 1e-12)
        residuals[rows] -= residuals[rows].mean(axis=0)
        variance = weights[rows] @ weights[rows] / max(stop - start - 1, 1)
        covariance += variance * residuals[rows].T @ residuals[rows]
        indices[:, 1:, rows] = rng.permuted(indices[:, 1:, rows], axis=2)
    scores = np.zeros((_ORDER_COUNT, _ORDER_COUNT * len(covariance)))
    for start in range(0, len(order), _CHUNK_SIZE):
        weight_rows, residual_rows = indices[:, :, start : start + _CHUNK_SIZE]
        permuted = residuals.take(residual_rows.T, axis=0)
        scores += weights.take(weight_rows) @ permuted.reshape(len(permuted), scores.shape[1])
    return scores.reshape(_ORDER_COUNT**2, len(covariance)), covariance


def compute_p_value(statistics: Sequence[np.ndarray]) -> float:
    """Return the p-value of any change, from each contrast's `compute_change_statistics`.

    The Bayes factors are summed, so a contrast with little information costs little power. The
    result is the upper end of the p-value's 95% Monte Carlo interval, so that a lucky seed does
    not make a change significant. Beyond all permutations, it follows an exponential tail.
    """
    combined = np.logaddexp.reduce(statistics, axis=0)
    observed, permuted = combined[0], np.sort(combined[1:])
    exceeding_count = np.count_nonzero(permuted >= observed - 1e-9)
    if exceeding_count == len(permuted):
        return 1.0
    p_value = betaincinv(exceeding_count + 1, len(permuted) - exceeding_count, 0.975)
    if not exceeding_count:
        threshold = permuted[-_TAIL_COUNT - 1]
        # A Bayes factor's null tail has a scale of at most 1 only if the scores are normal.
        scale = max((permuted[-_TAIL_COUNT:] - threshold).mean(), 1)
        tail = _TAIL_COUNT / len(permuted) * np.exp((threshold - observed) / scale)
        p_value = np.clip(tail, _MIN_P_VALUE, p_value)
    return float(p_value)
