"""A subclone and read counts for a simulated tumour, with the true timing of each mutation.

Timing is drawn given each mutation's signature, so it changes neither positions nor channels.
"""

import numpy as np
import pandas as pd

PURITY = 0.75  # of every tumour
_SUBCLONE_CCF_RANGE = (0.3, 0.45)
_MIN_ALT_COUNT = 3


def simulate_timing(
    mutations: pd.DataFrame,
    segments: pd.DataFrame,
    lateness: np.ndarray,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return the timing, ccf, multiplicity, alt_count and depth of `mutations` (chrom, pos).

    `lateness` is each mutation's probability of being subclonal, and also that of a clonal one
    having followed the gain of its segment. `segments` must cover every mutation.
    """
    major, minor = np.zeros((2, len(mutations)), int)
    for chrom, rows in mutations.groupby("chrom").indices.items():
        contig = segments[segments["chr"] == chrom]
        indices = np.searchsorted(contig["endpos"], mutations["pos"].to_numpy()[rows])
        major[rows], minor[rows] = contig[["nMajor", "nMinor"]].to_numpy()[indices].T
    major = major.clip(min=1)  # the few mutations in a homozygous deletion
    is_subclonal, follows_gain = rng.random((2, len(mutations))) < lateness
    is_early = ~is_subclonal & ~follows_gain & (major > 1)
    multiplicities = np.where(is_early, major, 1)
    ccfs = np.where(is_subclonal, rng.uniform(*_SUBCLONE_CCF_RANGE), 1)
    fractions = PURITY * multiplicities * ccfs / (PURITY * (major + minor) + 2 * (1 - PURITY))
    depths = 20 + rng.poisson(60, len(mutations))
    timings = np.select(
        [is_subclonal, is_early, (major > 1) & (minor != 1)],
        ["subclonal", "early", "late"],
        "clonal",
    )
    return mutations[["chrom", "pos"]].assign(
        timing=timings,
        ccf=ccfs,
        multiplicity=multiplicities,
        alt_count=rng.binomial(depths, fractions).clip(min=_MIN_ALT_COUNT),
        depth=depths,
    )
