"""Power analysis: signature recovery on simulated studies (Alexandrov et al. 2013, Fig. 3)."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import pandas as pd

from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.recovery import score_recovery
from sigweave.randomness import create_rng
from sigweave.simulation.signatures import Design, simulate_catalog

_REPLICATE_COUNT = 16  # bootstrap replicates per rank in each extraction


def simulate_recovery(
    design: Design, repeat_indices: Iterable[int], method: ExtractionMethod | None = None
) -> pd.DataFrame:
    """Simulate a catalog and extract its signatures for each of `repeat_indices`.

    Return one row per repeat, with the fields of `design` and the recovery scores.
    """
    method = method or ExtractionMethod()
    rows = []
    for repeat_index in repeat_indices:
        truth = simulate_catalog(design, create_rng(method.seed, "power", design, repeat_index))
        scan = extract_signatures(truth.counts, method, replicate_count=_REPLICATE_COUNT)
        estimate = scan.solution.factors
        recovery = score_recovery(truth.signatures, estimate.signatures)
        true_exposures = truth.exposures[:, truth.counts.any(axis=0)]  # non-empty samples
        scores = {
            "repeat": repeat_index,
            "reported": recovery.reported_count,
            "found": recovery.recovered_count,
            "f1": recovery.f1,
            "mean_cosine": recovery.cosines.mean(),
            "first_cosine": recovery.cosines[0],
            "exposure_error": _compute_exposure_error(
                true_exposures, estimate.exposures, recovery.matched_indices
            ),
        }
        rows.append(asdict(design) | scores)
    return pd.DataFrame(rows)


def _compute_exposure_error(
    true_exposures: np.ndarray, estimated_exposures: np.ndarray, matched_indices: np.ndarray
) -> float:
    """Return the mean fraction of a sample's mutations that is attributed to a wrong signature.

    `matched_indices` holds each true signature's row in `estimated_exposures`, or -1.
    """
    is_matched = matched_indices[:, None] >= 0
    matched_exposures = np.where(is_matched, estimated_exposures[matched_indices], 0)
    estimated_fractions = matched_exposures / estimated_exposures.sum(axis=0)
    true_fractions = true_exposures / true_exposures.sum(axis=0)
    return 1 - np.minimum(estimated_fractions, true_fractions).sum(axis=0).mean()
