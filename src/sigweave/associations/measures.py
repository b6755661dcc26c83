"""The measures that are tested: shares, counts and calls, as reported or free of two artefacts.

The refit's tissue prior makes exposures differ by whatever goes with the tissue. And a signature at
2% is found among 100,000 mutations but missed among 1,000, so whatever goes with burden seems to go
with every weak signature. Burden as a term of the model is no remedy: tumours with more mutations
really have other signatures, and the term carries that slope over to groups that differ in depth.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from sigweave.associations.design import Design
from sigweave.associations.responses import Response
from sigweave.randomness import create_rng

REESTIMATED = "reestimated"
MIN_CARRIERS = 3
EM_ITERATIONS = 20  # from the cohort's mean; stopping early keeps flat signatures apart
_DOWNSAMPLING_STEPS = 10
_DECIMALS = 5  # of a share, so that the stored values have the same ranks


class Measure(NamedTuple):
    name: str  # share, count or call
    values: pd.DataFrame  # (samples, signatures or processes)
    estimates: str = "reported"  # or how `values` depart from the stage's result


def has_seen_prior(response: Response, strata: pd.Series) -> bool:
    """Return whether the tissue prior of `response` differs within any of `strata`."""
    if response.tissue_priors is None:
        return False
    priors = response.tissue_priors.reindex(strata.index)
    return bool((priors.groupby(strata).nunique(dropna=False) > 1).any())


def select_calls(response: Response, samples: pd.Index, is_circular: bool) -> pd.DataFrame:
    """Return the calls of `samples`; if `is_circular`, without those that the refit can make."""
    return response.values.loc[samples].drop(columns=[*response.refit_calls] if is_circular else [])


def build_exposure_measures(
    response: Response, samples: pd.Index, is_circular: bool
) -> tuple[Measure, Measure]:
    """Return the shares and counts of `samples`; if `is_circular`, without the tissue prior."""
    counts = response.values.loc[samples]
    totals = counts.sum(axis=1)
    if is_circular:
        shares = _reestimate_shares(response, response.get_channel_counts(samples))
        shares = _keep_highest_shares(shares, response)
        counts = shares.reindex(samples, fill_value=0).mul(totals, axis=0).round(1)
        return Measure("share", shares, REESTIMATED), Measure("count", counts, REESTIMATED)
    return Measure("share", counts.div(totals, axis=0)[totals > 0]), Measure("count", counts)


def build_downsampled_shares(response: Response, design: Design) -> Measure:
    """Discard mutations at random until the covariate does not predict burden, and refit."""
    counts = response.get_channel_counts(design.samples)
    rng = create_rng(design.cohort.seed, "downsampling", design.name)
    fractions = _find_sampling_fractions(counts.sum(axis=1), design, rng)
    kept_counts = rng.binomial(counts, fractions.to_numpy()[:, None])
    shares = _reestimate_shares(response, pd.DataFrame(kept_counts, counts.index, counts.columns))
    if design.is_paired:  # the misfit is the same in a patient's samples, and cancels
        shares = shares.loc[:, _count_carriers(shares, response) >= MIN_CARRIERS]
    else:
        shares = _keep_highest_shares(shares, response)
    return Measure("share", shares, REESTIMATED)


def _find_sampling_fractions(
    burden: pd.Series, design: Design, rng: np.random.Generator
) -> pd.Series:
    """Return the fraction of mutations to keep; 1 for a stratum's lowest predicted `burden`.

    One step would do for large burdens. Small ones need more, as emptied samples drop out.
    """
    slope_matrix = linalg.pinv(design.contrasts, rtol=1e-8)
    log_fractions = pd.Series(0.0, design.samples)
    for _ in range(_DOWNSAMPLING_STEPS):
        totals = pd.Series(rng.binomial(burden, np.exp(log_fractions)), design.samples)
        log_totals = totals.where(totals > 0).transform(np.log)
        deviations = (log_totals - log_totals.groupby(design.strata).transform("mean")).fillna(0)
        log_fractions -= design.predictors @ (slope_matrix @ deviations.to_numpy())
        log_fractions -= log_fractions.groupby(design.strata).transform("max")
    return log_fractions.transform(np.exp)


def select_variable_columns(values: pd.DataFrame, min_carrier_count: int) -> pd.DataFrame:
    """Return the columns in which enough known values lie above the minimum, and below the maximum.

    The others cannot give a small p-value, and would only add to the multiple-testing correction.
    """
    array = values.to_numpy(float)
    above_counts = (array > np.fmin.reduce(array, initial=np.inf)).sum(axis=0)
    below_counts = (array < np.fmax.reduce(array, initial=-np.inf)).sum(axis=0)
    return values.loc[:, np.minimum(above_counts, below_counts) >= min_carrier_count]


def _reestimate_shares(response: Response, counts: pd.DataFrame) -> pd.DataFrame:
    """Fit `counts` (samples, channels) by expectation-maximisation, in the same way for all.

    The candidates are the signatures that any of these samples carries. Samples without mutations
    are omitted.
    """
    assert response.signatures is not None
    counts = counts[counts.any(axis=1)]
    reported = response.values.loc[counts.index]
    reported = reported.loc[:, reported.any()]
    signatures = response.signatures.loc[counts.columns, reported.columns].to_numpy().T
    channel_counts = counts.to_numpy(float)
    totals = channel_counts.sum(axis=1, keepdims=True)
    exposures = totals * reported.div(reported.sum(axis=1), axis=0).mean().to_numpy()
    for _ in range(EM_ITERATIONS):
        exposures *= (channel_counts / (exposures @ signatures + 1e-12)) @ signatures.T
    return pd.DataFrame(exposures / totals, reported.index, reported.columns).round(_DECIMALS)


def _keep_highest_shares(shares: pd.DataFrame, response: Response) -> pd.DataFrame:
    """Keep as many of each signature's re-estimated `shares` as it has carriers in `response`.

    Every tumour gets a little of each signature, which would give findings such as renal SBS3.
    """
    return shares.where(shares.rank(ascending=False) <= _count_carriers(shares, response), 0)


def _count_carriers(shares: pd.DataFrame, response: Response) -> pd.Series:
    """Return how many of the samples of `shares` have each of its signatures in `response`."""
    return (response.values.loc[shares.index, shares.columns] > 0).sum()
