"""Score estimated signatures against the true signatures of a simulation or benchmark."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sigweave.extraction.factors import compute_cosines

MIN_MATCH_COSINE = 0.9  # from which a true signature counts as recovered


@dataclass(frozen=True, eq=False)
class Recovery:
    """A one-to-one matching of true signatures to estimated signatures."""

    matched_indices: np.ndarray  # for each true signature: the index of its estimate, or -1
    cosines: np.ndarray  # for each true signature: the cosine to its estimate, or 0
    reported_count: int  # the number of estimated signatures

    @property
    def recovered_count(self) -> int:
        return int((self.cosines >= MIN_MATCH_COSINE).sum())

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.recovered_count / (self.reported_count + len(self.matched_indices))


def score_recovery(true_signatures: np.ndarray, estimated_signatures: np.ndarray) -> Recovery:
    """Match rows one-to-one: most pairs at `MIN_MATCH_COSINE` first, then highest total cosine."""
    true_count = len(true_signatures)
    cosines = compute_cosines(true_signatures, estimated_signatures)
    match_bonuses = true_count * (cosines >= MIN_MATCH_COSINE)  # outweigh any sum of cosines
    true_indices, estimate_indices = linear_sum_assignment(cosines + match_bonuses, maximize=True)
    matched_indices = np.full(true_count, -1)
    matched_indices[true_indices] = estimate_indices
    matched_cosines = np.zeros(true_count)
    matched_cosines[true_indices] = cosines[true_indices, estimate_indices]
    return Recovery(matched_indices, matched_cosines, reported_count=len(estimated_signatures))
