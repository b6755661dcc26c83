"""Strand asymmetry of each signature across patients, by ridge regression on the posteriors.

A mutation's strand (+1 or -1) is regressed on its signature posteriors. Plain sums of posteriors
would be biased: every signature has some posterior for APOBEC's mutations, for example, and would
inherit APOBEC's asymmetry.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

_SATURATION_MUTATIONS = 1000  # a patient with more mutations gains little further weight
_RIDGE = 1 / _SATURATION_MUTATIONS  # two symmetric mutations, so an unused signature gets ratio 1
_MAX_ASYMMETRY = 0.99  # keeps the strand ratio finite
_MIN_PATIENTS = 3  # with the signature, for an interval and a p-value


def build_strand_table(
    signature_names: Sequence[str],
    mutations: np.ndarray,
    excess: np.ndarray,
    overlap: np.ndarray,
    variance: np.ndarray,
) -> pd.DataFrame:
    """Return each signature's ratio of first to second strand, with a 95% interval and a p-value.

    The arrays are the fields of `sigma.strands.StrandSums`: `mutations` and `excess` are
    (patients, K); the Gram matrix `overlap` and `variance` are (patients, K, K). The regression
    coefficient is the asymmetry, (first - second) / (first + second). Its variance is the larger of
    the leave-one-patient-out jackknife's and the sandwich estimate for independent mutations.
    """
    identity = np.eye(len(signature_names))
    weights = 1 / (mutations.sum(axis=1) + _SATURATION_MUTATIONS)
    excess = excess * weights[:, None]
    overlap = overlap * weights[:, None, None]
    total_excess = excess.sum(axis=0)
    gram = overlap.sum(axis=0) + _RIDGE * identity
    asymmetry = np.linalg.solve(gram, total_excess)

    leave_one_out = np.linalg.solve(gram - overlap, (total_excess - excess)[..., None])[..., 0]
    jackknife_variance = ((leave_one_out - asymmetry) ** 2).sum(axis=0)
    inverse_gram = np.linalg.inv(gram)
    ridge_variance = _RIDGE / _SATURATION_MUTATIONS * identity
    excess_covariance = np.tensordot(weights**2, variance, axes=1) + ridge_variance
    sandwich_variance = np.diagonal(inverse_gram @ excess_covariance @ inverse_gram)
    standard_error = np.sqrt(np.maximum(jackknife_variance, sandwich_variance))

    patient_counts = (mutations >= 1).sum(axis=0)
    degrees_of_freedom = np.where(patient_counts >= _MIN_PATIENTS, patient_counts - 1, np.nan)
    margin = stats.t.ppf(0.975, degrees_of_freedom) * standard_error
    columns = {
        "signature": signature_names,
        "patients": patient_counts,
        "mutations": mutations.sum(axis=0),
        "ratio": np.where(patient_counts > 0, _convert_to_ratio(asymmetry), np.nan),
        "lower": _convert_to_ratio(asymmetry - margin),
        "upper": _convert_to_ratio(asymmetry + margin),
        "p_value": 2 * stats.t.sf(np.abs(asymmetry) / standard_error, degrees_of_freedom),
    }
    return pd.DataFrame(columns)


def _convert_to_ratio(asymmetry: np.ndarray) -> np.ndarray:
    asymmetry = asymmetry.clip(-_MAX_ASYMMETRY, _MAX_ASYMMETRY)
    return (1 + asymmetry) / (1 - asymmetry)
