"""Refits under which the label of every mutation is known."""

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.stages.exposures import RefitResult


def build_fit(catalogs, alphabet, names, exposures_by_sample=None):
    """Return a refit of flat signatures, so that a probability is the share of the exposure.

    By default the first of two `names` has 75% in every sample.
    """
    labels = ALPHABETS[alphabet].labels
    samples = catalogs[alphabet].columns
    signatures = pd.DataFrame(1 / len(labels), list(labels), names)
    rows = [(exposures_by_sample or {}).get(sample, (3, 1)) for sample in samples]
    exposures = pd.DataFrame(np.array(rows, float), samples, names)
    return RefitResult(
        signatures=signatures,
        exposures=exposures,
        shares=pd.DataFrame(),
        intervals=pd.DataFrame(),
        fit=pd.DataFrame({"assay": "genome"}, samples),
        prevalence=pd.DataFrame(),
        forms={"genome": signatures},
    )
