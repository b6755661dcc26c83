"""Transcription and replication strands of mutations, and their sums by signature."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigweave.genome.intervals import StrandedIntervals
lazy from sigweave.sigma.decoding import Decoding

# The first label applies if the pyrimidine's strand has the direction of the gene or the fork.
STRAND_LABELS = {
    "transcription": ("untranscribed", "transcribed"),
    "replication": ("lagging", "leading"),
}
_UNKNOWN_STRAND_CODE = 2
_SIGN_BY_STRAND_CODE = np.array([1, -1, 0])


class StrandSums(NamedTuple):
    """Sufficient statistics for the regression of strand on the posteriors of K signatures.

    Each is a sum over a sample's mutations of known strand. A mutation has the posterior vector p,
    the weight w, and y = +1 on the first strand of `STRAND_LABELS` or -1 on the second.
    """

    mutations: np.ndarray  # (samples, K): sum of p
    excess: np.ndarray  # (samples, K): sum of w y p
    overlap: np.ndarray  # (samples, K, K): sum of w p p', the Gram matrix
    variance: np.ndarray  # (samples, K, K): sum of w^2 p p'; of `excess` for independent mutations


def assign_strands(labels: pd.DataFrame, kind: str, intervals: StrandedIntervals) -> pd.Categorical:
    """Return each mutation's label from `STRAND_LABELS[kind]`.

    The label is `none` where `intervals` have no direction, or both directions.
    """
    directions = intervals.get_directions(labels["locus"].to_numpy())
    is_second_strand = (directions > 0) != labels["forward"].to_numpy()
    codes = np.where(directions == 0, _UNKNOWN_STRAND_CODE, is_second_strand)
    return pd.Categorical.from_codes(codes, pd.Index([*STRAND_LABELS[kind], "none"]))


def compute_event_weights(labels: pd.DataFrame) -> np.ndarray:
    """Return 1 for a sky mutation and 1 / size in a cloud, often a single event on one strand."""
    event_indices = np.cumsum((labels["opens_cloud"] | (labels["region"] == "sky")).to_numpy())
    return 1 / np.bincount(event_indices)[event_indices]


def compute_strand_sums(
    strands: Mapping[str, pd.Categorical], weights: np.ndarray, decodings: Sequence[Decoding]
) -> dict[str, StrandSums]:
    """Return the sums for each kind of `strands`, which holds results of `assign_strands`.

    `strands` and `weights` cover the mutations of all `decodings`, in order. With `weights` from
    `compute_opposite_strand_fractions`, base composition alone gives no expected excess.
    """
    sample_count = len(decodings)
    rank = decodings[0].posterior_counts.shape[1]
    sums_by_kind = {
        kind: StrandSums(
            mutations=np.zeros((sample_count, rank)),
            excess=np.zeros((sample_count, rank)),
            overlap=np.zeros((sample_count, rank, rank)),
            variance=np.zeros((sample_count, rank, rank)),
        )
        for kind in strands
    }
    offset = 0
    for sample_index, decoding in enumerate(decodings):
        for rows, posteriors in decoding.iter_posteriors():
            for kind, sums in sums_by_kind.items():
                signs = _SIGN_BY_STRAND_CODE[strands[kind].codes[offset + rows]]
                has_strand = abs(signs)
                weighted_posteriors = posteriors * (weights[offset + rows] * has_strand)[:, None]
                sums.mutations[sample_index] += has_strand @ posteriors
                sums.excess[sample_index] += signs @ weighted_posteriors
                sums.overlap[sample_index] += weighted_posteriors.T @ posteriors
                sums.variance[sample_index] += weighted_posteriors.T @ weighted_posteriors
        offset += len(decoding.signature)
    return sums_by_kind
