"""Enrichment of signatures in genomic intervals and along tracks such as replication timing.

The `count_*` functions reduce one batch of labelled mutations to per-sample counts; the `build_*`
functions test those counts over the cohort. The column `region` is `sky` or `cloud`.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from sigweave.associations.inference import compute_excess_p_value, compute_q_values
from sigweave.genome.annotation import Track
from sigweave.genome.intervals import Intervals

_DECILE_COUNT = 10
_ALL_SIGNATURES = "all"  # the `signature` of the rows that pool all signatures


def count_in_regions(labels: pd.DataFrame, intervals: Intervals) -> pd.DataFrame:
    """Count `mutations` and those `inside` the `intervals`, by sample, region and signature.

    `expected` and `variance` are the exact (hypergeometric) moments of `inside` when labels are
    permuted within sample and channel, which SigMa's 1,000 permutations would estimate.
    """
    keys = ["sample", "channel", "region", "signature"]
    labels = labels[keys].assign(inside=intervals.contains(labels["locus"].to_numpy()))
    cells = labels.groupby(keys, observed=True)["inside"].agg(mutations="size", inside="sum")
    strata = cells.groupby(["sample", "channel"], observed=True).transform("sum")
    inside_fraction = strata["inside"] / strata["mutations"]
    expected = cells["mutations"] * inside_fraction
    remaining_count = strata["mutations"] - cells["mutations"]
    finite_population_correction = remaining_count / (strata["mutations"] - 1).clip(lower=1)
    variance = expected * (1 - inside_fraction) * finite_population_correction
    cells = cells.assign(expected=expected, variance=variance)
    return cells.groupby(["sample", "region", "signature"], observed=True).sum().reset_index()


def build_region_table(counts: pd.DataFrame, tested_samples: pd.Index) -> pd.DataFrame:
    """Test each feature, region and signature for enrichment or depletion.

    `counts` holds results of `count_in_regions` with an added column `feature`. The totals cover
    all samples; the p-values only `tested_samples`.
    """
    key_columns = ["feature", "region", "signature"]
    count_columns = ["mutations", "inside", "expected"]
    rows = []
    for key, group in counts.groupby(key_columns, observed=True):
        tested_rows = group[group["sample"].isin(tested_samples)]
        excess = (tested_rows["inside"] - tested_rows["expected"]).to_numpy()
        p_value = compute_excess_p_value(excess, tested_rows["variance"].to_numpy())
        wilcoxon_p_value = np.nan  # the one-sided test of the SigMa paper
        if not np.isnan(p_value) and excess.any():
            wilcoxon_p_value = stats.wilcoxon(excess, alternative="less").pvalue
        rows.append((*key, *group[count_columns].sum(), p_value, wilcoxon_p_value))
    columns = [*key_columns, *count_columns, "p_value", "wilcoxon_depleted_p"]
    table = pd.DataFrame(rows, columns=columns).astype({"mutations": int, "inside": int})
    table["share"] = table["inside"] / table["mutations"]
    table["q_value"] = compute_q_values(table["p_value"])
    return table[
        [*key_columns, *count_columns, "share", "p_value", "q_value", "wilcoxon_depleted_p"]
    ]


def compute_track_deciles(
    track: Track, callable_intervals: Intervals
) -> tuple[np.ndarray, np.ndarray]:
    """Return the decile (0 to 9) of each range of `track`, and each decile's callable bases.

    The deciles of the track's values are weighted by range length.
    """
    ranges = track.ranges
    quantiles = np.arange(1, _DECILE_COUNT) / _DECILE_COUNT
    lengths = ranges.ends - ranges.starts
    edges = np.quantile(track.values, quantiles, weights=lengths, method="inverted_cdf")
    deciles = np.searchsorted(edges, track.values)
    callable_lengths = callable_intervals.count_overlap(ranges.starts, ranges.ends)
    return deciles, np.bincount(deciles, weights=callable_lengths, minlength=_DECILE_COUNT)


def count_by_decile(labels: pd.DataFrame, track: Track, deciles: np.ndarray) -> pd.DataFrame:
    """Count mutations by sample, region, signature and decile (1 has the lowest values)."""
    range_indices = track.ranges.find_indices(labels["locus"].to_numpy())
    is_covered = range_indices >= 0
    covered = labels.loc[is_covered, ["sample", "region", "signature"]]
    covered = covered.assign(decile=deciles[range_indices[is_covered]] + 1)
    return covered.groupby(list(covered), observed=True).size().reset_index(name="mutations")


def build_track_table(
    counts: pd.DataFrame, decile_bases: np.ndarray, tested_samples: pd.Index
) -> pd.DataFrame:
    """Compare clouds with the sky, downsampled to the same count, by signature and decile.

    `counts` holds results of `count_by_decile`. Densities are per callable megabase; the sky's band
    covers 95% of downsamplings. `p_value` tests whether a signature's clouds lie in higher or lower
    deciles than the same patient's sky.
    """
    megabases = np.where(decile_bases > 0, decile_bases / 1e6, np.nan)
    groups = [(_ALL_SIGNATURES, counts), *counts.groupby("signature", observed=True)]
    tables = []
    for signature, group in groups:
        samples = pd.Index(group["sample"].unique())
        sky_counts = _pivot_decile_counts(group, "sky", samples).sum(axis=0)
        cloud_counts = _pivot_decile_counts(group, "cloud", samples).sum(axis=0)
        sky_total, cloud_total = sky_counts.sum(), cloud_counts.sum()
        sky_fractions = sky_counts / max(sky_total, 1)
        if 0 < cloud_total < sky_total:
            downsampled_sky = stats.hypergeom(sky_total, sky_counts, cloud_total)
        else:
            downsampled_sky = stats.binom(cloud_total, sky_fractions)
        shift, p_value = _test_decile_shift(
            sky=_pivot_decile_counts(group, "sky", tested_samples),
            cloud=_pivot_decile_counts(group, "cloud", tested_samples),
        )
        columns = {
            "signature": signature,
            "decile": np.arange(_DECILE_COUNT) + 1,
            "sky": sky_counts,
            "cloud": cloud_counts,
            "cloud_density": cloud_counts / megabases,
            "sky_density": cloud_total * sky_fractions / megabases,
            "sky_density_low": downsampled_sky.ppf(0.025) / megabases,
            "sky_density_high": downsampled_sky.ppf(0.975) / megabases,
            "shift": shift,
            "p_value": p_value,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def concatenate_track_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack results of `build_track_table`, keyed by feature name, and add q-values."""
    table = pd.concat(tables, names=["feature", None]).reset_index("feature")
    p_values = table["p_value"].to_numpy()[::_DECILE_COUNT]  # each test has one row per decile
    q_values = compute_q_values(p_values).repeat(_DECILE_COUNT)
    return table.assign(q_value=q_values).reset_index(drop=True)


def _pivot_decile_counts(counts: pd.DataFrame, region: str, samples: pd.Index) -> np.ndarray:
    """Return the mutations of `region` as (samples, deciles)."""
    region_counts = counts[counts["region"] == region]
    row_indices = samples.get_indexer(region_counts["sample"])
    table = np.zeros((len(samples) + 1, _DECILE_COUNT), int)  # row -1 collects unlisted samples
    np.add.at(table, (row_indices, region_counts["decile"] - 1), region_counts["mutations"])
    return table[:-1]


def _test_decile_shift(sky: np.ndarray, cloud: np.ndarray) -> tuple[float, float]:
    """Return the mean decile of clouds minus that of the same sample's sky, and its p-value.

    `sky` and `cloud` are counts, (samples, deciles). The null permutes regions within a sample.
    """
    deciles = np.arange(_DECILE_COUNT)
    pooled = sky + cloud
    totals = np.maximum(pooled.sum(axis=1), 1)
    cloud_totals = cloud.sum(axis=1)
    mean_deciles = pooled @ deciles / totals
    decile_variances = pooled @ deciles**2 / totals - mean_deciles**2
    weights = cloud_totals * (totals - cloud_totals) / totals
    excess = cloud @ deciles - cloud_totals * mean_deciles
    variance = decile_variances * weights * totals / np.maximum(totals - 1, 1)
    shift = float(excess.sum() / weights.sum()) if weights.any() else np.nan
    return shift, compute_excess_p_value(excess, variance)
