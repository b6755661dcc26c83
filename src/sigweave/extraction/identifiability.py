"""Resolve the non-identifiability of NMF for co-occurring signatures.

If signature j is present wherever k is, then k + a * j fits as well as k for a range of the
mixing coefficient a. At the lower bound, channels of k reach zero; at the upper bound, an
exposure to j does. A fit ends at either bound arbitrarily. The data cannot determine a, so a
prior from real signatures does: a peaked signature has channels near zero, and a flat one has none.
"""

import numpy as np

from sigweave.extraction.evidence import compute_evidence, compute_signature_information
from sigweave.extraction.factors import EPSILON, Factors
from sigweave.extraction.mixing_kernels import (
    choose_coefficient,
    compute_lower_bound,
    compute_upper_bound,
)
from sigweave.extraction.sparse import SparseNMF

_MIN_CARRIER_PRESENCE = 0.9  # the posterior probability above which a sample is a carrier
_MIN_CARRIER_COUNT = 3
# The fraction of k's carriers that must also have j. It is below one half because a mixed k
# replaces j in many of them.
_MIN_COOCCURRENCE = 0.4
_PASS_COUNT = 2  # the second pass accounts for the other signatures' changes in the first
_MIN_EXPOSURE = 1e-3  # mutations


def resolve_mixing(
    model: SparseNMF, factors: Factors, rng: np.random.Generator | None = None
) -> Factors:
    """Set each mixing coefficient to its prior mean or, with `rng`, to a draw from its prior."""
    rank = len(factors)
    signatures = np.array(factors.signatures, float, order="C")
    exposures = np.array(factors.exposures, float, order="C")
    presence = compute_evidence(model.counts, factors, model.nb_size).presence
    errors = np.ascontiguousarray(compute_signature_information(factors, model.nb_size) ** -0.5)
    sample_weights = 1 / model.sample_totals / (1 / model.sample_totals).sum()
    quantiles = rng.random((rank, rank)) if rng else np.full((rank, rank), np.nan)
    for k in list(range(model.fixed_count, rank)) * _PASS_COUNT:
        is_carrier = presence[k] > _MIN_CARRIER_PRESENCE
        if is_carrier.sum() < _MIN_CARRIER_COUNT:
            continue
        cooccurrence = presence[:, is_carrier].mean(axis=1)
        for j in np.flatnonzero(cooccurrence >= _MIN_COOCCURRENCE).tolist():
            if j == k:
                continue
            lower = compute_lower_bound(signatures[k], signatures[j], errors[k])
            upper = compute_upper_bound(exposures[k], exposures[j], is_carrier, sample_weights)
            coefficient = choose_coefficient(
                signatures[k], signatures[j], lower, max(upper, lower), quantiles[k, j]
            )
            mixed_signature = np.maximum(signatures[k] + coefficient * signatures[j], EPSILON)
            scale = mixed_signature.sum()
            exposures[j] = np.maximum(exposures[j] - coefficient * exposures[k], _MIN_EXPOSURE)
            exposures[k] *= scale
            signatures[k] = mixed_signature / scale
            errors[k] /= scale
    return Factors(signatures, exposures)
