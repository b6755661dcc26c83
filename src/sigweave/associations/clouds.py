"""Cohort-level tests of SigMa's clouds against their null expectation and against the sky.

A cloud is a run of nearby mutations, and the sky is the isolated ones. A dependent mutation is one
whose signature the HMM drew from the previous mutation's.
"""

import numpy as np
import pandas as pd

from sigweave.associations.inference import compute_excess_p_value, compute_q_values

_FRACTION_OFFSET = 1e-4  # keeps the log fold change of an absent signature finite


def build_chance_table(samples: pd.DataFrame, dependence_p_value: float) -> pd.DataFrame:
    """Compare the counts of cloud mutations and dependent mutations with their null expectations.

    `samples` is SigMa's per-sample table.
    """
    expected_in_clouds = samples["chance_share"] @ samples["mutations"]
    table = pd.DataFrame(
        [
            (expected_in_clouds, samples["excess_q_value"].min()),
            (samples["dependent_by_chance"].sum(), dependence_p_value),
        ],
        index=pd.Index(["in_clouds", "dependent"], name="mutations"),
        columns=["by_chance", "p_value"],
    )
    table.insert(0, "observed", samples[table.index].sum())
    return table.assign(q_value=compute_q_values(table["p_value"]))


def compare_sky_with_clouds(
    sky: pd.DataFrame, cloud: pd.DataFrame, permuted_cloud: pd.DataFrame, tested_samples: pd.Index
) -> pd.DataFrame:
    """Return each signature's total and mean fraction in sky and clouds, and its cloud enrichment.

    The tables are exposures, samples by signatures. The q-value tests `cloud` against
    `permuted_cloud`, the exposures after permuting each sample's mutations, in `tested_samples`.
    """
    has_both_regions = (sky.sum(axis=1) >= 1) & (cloud.sum(axis=1) >= 1)
    sky_fractions = _compute_mean_fractions(sky[has_both_regions])
    cloud_fractions = _compute_mean_fractions(cloud[has_both_regions])
    fold_change = (cloud_fractions + _FRACTION_OFFSET) / (sky_fractions + _FRACTION_OFFSET)
    excess = (cloud - permuted_cloud).loc[tested_samples]
    variance = (cloud + permuted_cloud).loc[tested_samples]  # of a difference of Poisson counts
    p_values = [
        compute_excess_p_value(excess[signature].to_numpy(), variance[signature].to_numpy())
        for signature in sky
    ]
    totals = {"sky": sky.sum(), "cloud": cloud.sum(), "cloud_by_chance": permuted_cloud.sum()}
    table = pd.DataFrame(totals).assign(
        mean_sky_share=sky_fractions,
        mean_cloud_share=cloud_fractions,
        log2_fold_change=np.log2(fold_change),
        q_value=compute_q_values(np.array(p_values)),
    )
    return table.reset_index()


def _compute_mean_fractions(exposures: pd.DataFrame) -> pd.Series:
    return exposures.div(exposures.sum(axis=1), axis=0).mean()
