"""Genomic scars of homologous recombination deficiency, as in scarHRD (Sztupinszki et al. 2018).

The three scars are loss of heterozygosity (LOH), telomeric allelic imbalance (TAI) and large-scale
state transitions (LST). A "profile" is a table of sorted autosomal segments with these columns:

- `chrom_key`: sample index * 22 + chromosome index, so that all samples are processed at once
- `start`, `end`: the segment's positions
- `major`, `minor`: its allele-specific copy numbers
- `centromere_start`, `centromere_end`: the bounds of its chromosome's centromere
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigweave.genome import human

_AUTOSOME_COUNT = 22
_STATE_COLUMNS = ["chrom_key", "major", "minor"]

_MEGABASE = 1_000_000  # all lengths are in bp
_MAX_OVERHANG = 100_000  # a caller that uses bins can report an end beyond the chromosome's
_LOH_LENGTH_THRESHOLD = 15 * _MEGABASE  # an LOH region must be longer
_MIN_TAI_LENGTH = 1 * _MEGABASE  # shorter segments are dropped
_MIN_LST_LENGTH = 10 * _MEGABASE  # of the segments on both sides of a transition
_LST_SMOOTHING_LENGTH = 3 * _MEGABASE  # shorter segments and gaps are ignored

# The fraction of the autosomes that segments with known alleles must cover. Complete profiles cover
# about 95%, as they omit centromeres and acrocentric arms.
_MIN_COVERAGE = 0.8
# The same for a profile without a 1+1 segment, whose gaps may be omitted neutral segments.
_MIN_COVERAGE_WITHOUT_NEUTRAL = 0.9


class ScarCounts(NamedTuple):
    """The result of `count_scars`, indexed by sample."""

    counts: pd.DataFrame  # the columns `loh`, `tai`, `lst` and `sum`
    is_incomplete: pd.Series  # whether the counts are missing because of low coverage


def count_scars(segments: pd.DataFrame, builds: Sequence[str]) -> ScarCounts:
    """Count the scars of each sample.

    `segments` are the counted rows of `filter_segments`, sorted by sample and position. `builds`
    are the candidate human builds. A count is missing if the sample's segments fit none of them,
    if those that fit give different counts, or if the segments cover too little of the autosomes.
    """
    samples = segments["sample"].cat.categories.rename("sample")
    fits_build = pd.DataFrame(
        {build: _is_within_build(segments, build) for build in builds}, index=samples
    )
    fits_all_samples = fits_build.all()
    if fits_all_samples.any():
        fits_build = fits_build.loc[:, fits_all_samples]

    is_autosomal = segments["chrom"] < _AUTOSOME_COUNT
    scored_segments = segments[is_autosomal & ~segments["subclonal"] & segments["minor"].notna()]
    build_counts = [
        _count_scars_in_build(scored_segments, build)[fits_build[build]] for build in fits_build
    ]
    if not build_counts:  # not a human genome: only the columns are needed
        build_counts = [_count_scars_in_build(scored_segments, "GRCh37")[:0]]

    counts_by_sample = pd.concat(build_counts).groupby(level=0)
    min_counts = counts_by_sample.min()
    counts = min_counts[min_counts == counts_by_sample.max()].reindex(samples).astype("Int64")
    is_incomplete = fits_build.any(axis=1) & ~_has_min_coverage(scored_segments)
    counts.loc[is_incomplete] = pd.NA
    return ScarCounts(counts.assign(sum=counts.sum(axis=1, skipna=False)), is_incomplete)


def _has_min_coverage(segments: pd.DataFrame) -> np.ndarray:
    """Return, for each sample, whether its autosomal `segments` cover enough to count scars."""
    sample_codes = segments["sample"].cat.codes
    sample_count = len(segments["sample"].cat.categories)
    is_neutral = (segments["total"] == 2) & (segments["minor"] == 1)
    has_neutral = np.bincount(sample_codes, is_neutral, sample_count) > 0
    covered_lengths = np.bincount(sample_codes, _compute_lengths(segments), sample_count)
    autosome_length = sum(human.CHROMOSOME_LENGTHS["GRCh38"][:_AUTOSOME_COUNT])
    min_coverage = np.where(has_neutral, _MIN_COVERAGE, _MIN_COVERAGE_WITHOUT_NEUTRAL)
    return covered_lengths >= min_coverage * autosome_length


def _is_within_build(segments: pd.DataFrame, build: str) -> np.ndarray:
    """Return, for each sample, whether all its segments end within the chromosomes of `build`."""
    chromosome_lengths = np.array(human.CHROMOSOME_LENGTHS[build])[segments["chrom"]]
    is_within = segments["end"] <= chromosome_lengths + _MAX_OVERHANG
    return is_within.groupby(segments["sample"], observed=False).all().to_numpy()


def _count_scars_in_build(segments: pd.DataFrame, build: str) -> pd.DataFrame:
    """Return (samples, scars) counts with the centromeres of `build`; NaN without segments."""
    samples = segments["sample"].cat.categories
    sample_codes = segments["sample"].cat.codes.astype(int)
    centromeres = np.round(np.array(human.CENTROMERES[build]) * _MEGABASE).astype(int)
    profile = segments[["start", "end", "minor"]].assign(
        chrom_key=sample_codes * _AUTOSOME_COUNT + segments["chrom"],
        major=segments["total"] - segments["minor"],
        centromere_start=centromeres[segments["chrom"], 0],
        centromere_end=centromeres[segments["chrom"], 1],
    )
    profile = _merge_segments(profile)
    scar_keys = {"loh": _find_loh(profile), "tai": _find_tai(profile), "lst": _find_lst(profile)}
    counts = {
        name: np.bincount(chrom_keys // _AUTOSOME_COUNT, minlength=len(samples))
        for name, chrom_keys in scar_keys.items()
    }
    has_segments = pd.Series(np.isin(range(len(samples)), sample_codes), index=samples)
    return pd.DataFrame(counts, index=samples).where(has_segments)


def _find_loh(profile: pd.DataFrame) -> pd.Series:
    """Return the `chrom_key` of each LOH region over 15 Mb that is not a whole chromosome."""
    profile = profile[profile.groupby("chrom_key")["minor"].transform("max") > 0]
    profile = _merge_segments(profile.assign(major=profile["major"].clip(upper=1)))
    is_loh = (profile["major"] == 1) & (profile["minor"] == 0)
    return profile["chrom_key"][is_loh & (_compute_lengths(profile) > _LOH_LENGTH_THRESHOLD)]


def _find_tai(profile: pd.DataFrame) -> pd.Series:
    """Return the `chrom_key` of each imbalance that reaches a telomere but not the centromere."""
    profile = _merge_segments(profile[_compute_lengths(profile) >= _MIN_TAI_LENGTH])
    chrom_keys = profile["chrom_key"]
    totals = profile["major"] + profile["minor"]

    # A chromosome's ploidy is the non-zero total copy number that covers most of its length.
    coverage = _compute_lengths(profile).groupby([chrom_keys, totals]).transform("sum")
    coverage = coverage.where(totals > 0, 0)
    is_modal = coverage == coverage.groupby(chrom_keys).transform("max")
    ploidy = totals.where(is_modal).groupby(chrom_keys).transform("min")
    is_imbalanced = np.where(
        (ploidy > 1) & (ploidy % 2 == 1),
        (totals != ploidy) | (profile["minor"] == 0),
        profile["major"] != profile["minor"],
    )

    is_first = _is_first_on_chromosome(profile)
    is_last = _is_last_on_chromosome(profile)
    at_p_telomere = is_first & ~is_last & (profile["end"] < profile["centromere_start"])
    at_q_telomere = is_last & ~is_first & (profile["start"] > profile["centromere_end"])
    return chrom_keys[is_imbalanced & (at_p_telomere | at_q_telomere)]


def _find_lst(profile: pd.DataFrame) -> pd.Series:
    """Return the `chrom_key` of each break within an arm between segments of at least 10 Mb."""
    p_arms = profile[profile["start"] <= profile["centromere_start"]]
    q_arms = profile[profile["end"] >= profile["centromere_end"]]
    # Move the inner end of each arm to the centromere.
    p_ends = p_arms["end"].mask(_is_last_on_chromosome(p_arms), p_arms["centromere_start"])
    q_starts = q_arms["start"].mask(_is_first_on_chromosome(q_arms), q_arms["centromere_end"])
    p_transitions = _find_transitions(_smooth_arms(p_arms.assign(end=p_ends)))
    q_transitions = _find_transitions(_smooth_arms(q_arms.assign(start=q_starts)))
    return pd.concat([p_transitions, q_transitions])


def _smooth_arms(arms: pd.DataFrame) -> pd.DataFrame:
    """Merge each segment under 3 Mb into the last longer one if their states match, or drop it."""
    states = arms[_STATE_COLUMNS]
    last_long_states = states.where(_compute_lengths(arms) >= _LST_SMOOTHING_LENGTH).ffill()
    return _merge_segments(arms[last_long_states.eq(states).all(axis=1)])


def _find_transitions(arms: pd.DataFrame) -> pd.Series:
    """Return the `chrom_key` of each pair of long, adjacent segments in the smoothed `arms`."""
    is_long = _compute_lengths(arms) >= _MIN_LST_LENGTH
    follows_long = is_long.shift(fill_value=False) & ~_is_first_on_chromosome(arms)
    is_adjacent = arms["start"] - arms["end"].shift() < _LST_SMOOTHING_LENGTH
    return arms["chrom_key"][is_long & follows_long & is_adjacent]


def _merge_segments(profile: pd.DataFrame) -> pd.DataFrame:
    """Merge consecutive segments of a chromosome with equal copy numbers, across any gap."""
    states = profile[_STATE_COLUMNS]
    starts_run = states.ne(states.shift()).any(axis=1)
    ends_run = states.ne(states.shift(-1)).any(axis=1)
    return profile[starts_run].assign(end=profile["end"][ends_run].to_numpy())


def _compute_lengths(profile: pd.DataFrame) -> pd.Series:
    return profile["end"] - profile["start"]


def _is_first_on_chromosome(profile: pd.DataFrame) -> pd.Series:
    return profile["chrom_key"] != profile["chrom_key"].shift()


def _is_last_on_chromosome(profile: pd.DataFrame) -> pd.Series:
    return profile["chrom_key"] != profile["chrom_key"].shift(-1)
