"""Kataegis: six or more consecutive substitutions with a mean distance of at most 1,000 bp."""

import numpy as np
lazy import pandas as pd

MIN_KATAEGIS_MUTATIONS = 6
MAX_MEAN_DISTANCE = 1000  # bp between consecutive substitutions


def assign_kataegis_events(mutations: pd.DataFrame) -> np.ndarray:
    """Return each row's kataegis event index, or -1.

    `mutations` must be sorted by sample, chromosome and position. Each window of
    `MIN_KATAEGIS_MUTATIONS` single substitutions is tested; overlapping windows form one event.
    """
    row_indices = np.flatnonzero(mutations["kind"] == "single")
    sample_codes = mutations["sample"].array.codes[row_indices]
    chrom_codes = mutations["chrom"].array.codes[row_indices]
    positions = mutations["pos"].to_numpy()[row_indices]

    # Compare the first and the last mutation of every window.
    gap_count = MIN_KATAEGIS_MUTATIONS - 1
    is_same_sample = sample_codes[gap_count:] == sample_codes[:-gap_count]
    is_same_chrom = chrom_codes[gap_count:] == chrom_codes[:-gap_count]
    is_dense = positions[gap_count:] - positions[:-gap_count] <= gap_count * MAX_MEAN_DISTANCE
    window_starts = np.flatnonzero(is_same_sample & is_same_chrom & is_dense)

    starts_new_event = np.diff(window_starts, prepend=-MIN_KATAEGIS_MUTATIONS) > gap_count
    window_events = np.cumsum(starts_new_event) - 1
    event_indices = np.full(len(mutations), -1, np.int32)
    for offset in range(MIN_KATAEGIS_MUTATIONS):
        event_indices[row_indices[window_starts + offset]] = window_events
    return event_indices


def build_kataegis_table(mutations: pd.DataFrame) -> pd.DataFrame:
    """Return one row per event: sample, chromosome, first and last position, mutation count."""
    event_indices = assign_kataegis_events(mutations)
    is_kataegis = event_indices >= 0
    events = mutations.loc[is_kataegis].groupby(event_indices[is_kataegis])
    return events.agg(
        sample=("sample", "first"),
        chrom=("chrom", "first"),
        start=("pos", "min"),
        end=("pos", "max"),
        mutations=("pos", "size"),
    ).reset_index(drop=True)
