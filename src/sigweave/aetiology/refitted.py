"""What the refit says about the signatures of one process."""

from collections.abc import Collection

import pandas as pd

from sigweave.aetiology.network import MIN_PROCESS_FRACTION


def summarise_refit(
    intervals: pd.DataFrame, totals: pd.Series, signatures: Collection[str]
) -> pd.DataFrame:
    """Aggregate the refit's `intervals` over `signatures`, for each sample of `totals`.

    The columns are:
        names: the signatures that are `found`, with any caution; empty if there is none
        fraction: their exposure over the sample's mutation count
        upper_fraction: the largest upper bound of any signature's fraction
        is_ruled_out: whether every signature is `ruled_out`, or too small to count
        probability: that one is present, and that those found hold `MIN_PROCESS_FRACTION`
    """
    samples = totals.index
    rows = intervals[intervals["signature"].isin(signatures)]
    maxima = rows.groupby("sample")[["detection", "upper_share"]].max()
    maxima = maxima.reindex(samples, fill_value=0)
    found_rows = rows[rows["call"] == "found"]
    sums = found_rows.groupby("sample")[["mutations", "lower", "upper"]].sum()
    fractions = sums.reindex(samples).div(totals, axis=0)
    lower = fractions["lower"].fillna(0)
    upper = fractions["upper"].fillna(maxima["upper_share"])
    # The fraction is taken as uniform between its bounds.
    exceedance = ((upper - MIN_PROCESS_FRACTION) / (upper - lower)).clip(0, 1).fillna(0)
    cautions = found_rows["caution"].fillna("")
    labels = found_rows["signature"] + (" (" + cautions + ")").where(cautions != "", "")
    names = (labels + ", ").groupby(found_rows["sample"]).sum().str[:-2]  # a vectorised join
    is_possible = (rows["call"] != "ruled_out") & (rows["upper_share"] >= MIN_PROCESS_FRACTION)
    return pd.DataFrame(
        {
            "names": names.reindex(samples, fill_value=""),
            "fraction": fractions["mutations"].fillna(0),
            "upper_fraction": maxima["upper_share"],
            "is_ruled_out": ~samples.isin(rows["sample"][is_possible]),
            "probability": maxima["detection"] * exceedance,
        }
    )[totals > 0]
