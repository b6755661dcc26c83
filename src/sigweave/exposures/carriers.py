"""The refit of a de novo signature's carriers to the known signatures: evidence for its verdict."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.exposures.goodness_of_fit import compute_goodness_of_fit
from sigweave.exposures.tables import build_sample_tables

_DRAW_COUNT = 10  # per signature, which bounds the cost for a cohort of any size
# About the 90th percentile of `GoodnessOfFit.unexplained` in real genomes with COSMIC's signatures.
USUAL_SUBSTITUTION_UNEXPLAINED = 0.3
USUAL_OTHER_UNEXPLAINED = 0.4


class CarrierRefit(NamedTuple):
    """A summary of the refit. Fractions are of the draws of `draw_carriers`."""

    found_fractions: pd.Series  # by known signature: the fraction that have it
    misfit_fraction: float  # significantly above `usual_unexplained`
    median_unexplained: float
    usual_unexplained: float


def draw_carriers(exposures: pd.Series, mutation_counts: pd.Series) -> pd.Index:
    """Return a systematic sample of carriers, with replacement. Both arguments are by sample.

    The weight is the exposure times its fraction of the mutations, as no refit detects a trace.
    """
    weights = exposures**2 / mutation_counts[exposures.index].clip(lower=1)
    weights = weights.sort_index().sort_values(kind="stable")
    quantiles = (np.arange(_DRAW_COUNT) + 0.5) / _DRAW_COUNT
    return weights.index[np.searchsorted(weights.cumsum(), quantiles * weights.sum())]


def refit_carriers(
    exposures: pd.Series, catalog: pd.DataFrame, reference: pd.DataFrame
) -> CarrierRefit:
    """Refit a sample of one signature's carriers. Its `exposures` are indexed by sample.

    `catalog` (channels, samples) and `reference` (channels, signatures) have the same rows.
    """
    carriers = draw_carriers(exposures, catalog.sum())
    refit = build_sample_tables(catalog[carriers.unique()], reference)["exposures"].loc[carriers]
    is_substitution = detect_alphabet(catalog.index).mutation_class == "substitutions"
    usual_unexplained = (
        USUAL_SUBSTITUTION_UNEXPLAINED if is_substitution else USUAL_OTHER_UNEXPLAINED
    )
    goodness = compute_goodness_of_fit(
        catalog[carriers].T.to_numpy(float),
        refit.to_numpy(),
        reference.T.to_numpy(),
        usual_unexplained,
    )
    return CarrierRefit(
        found_fractions=(refit > 0).mean(),
        misfit_fraction=float(goodness.poor_fit.mean()),
        median_unexplained=float(np.median(goodness.unexplained)),
        usual_unexplained=usual_unexplained,
    )
