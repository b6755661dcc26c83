"""Detection of ex vivo DNA damage: formalin deamination (C>T) and oxidation (C>A).

Each lesion is on a single molecule, so its call has a low variant allele fraction (VAF). Damage
therefore shows as an excess of one substitution among a sample's low-VAF calls.
"""

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sbs import encode_bases
from sigweave.genome.storage import BASES

_LOW_VAF_THRESHOLDS = (0.05, 0.1, 0.2)  # each is tested as the upper bound of "low"
_DAMAGE_ALT_BASES = {"formalin_damage": "T", "oxidation_damage": "A"}  # REF is C in both
_CLASS_COUNT = len(_DAMAGE_ALT_BASES) + 1  # the last class is all other substitutions
# Subclonal and clonal spectra differ, but rarely by this fraction in a single substitution.
_MIN_EXCESS_FRACTION = 0.3
_MIN_Z_SCORE = 4.5
_MIN_CALL_COUNT = 10  # on each side of a VAF threshold


def count_by_allele_fraction(mutations: pd.DataFrame) -> pd.DataFrame:
    """Count each sample's single substitutions by VAF bin and class (C>T, C>A, other).

    Returns a (samples, VAF bins * classes) table. Mutations at TpC are excluded, because APOBEC
    activity is often confined to subclones and would resemble damage.
    """
    vafs = mutations["allele_fraction"].to_numpy()
    samples = mutations["sample"].array
    row_indices = np.flatnonzero((mutations["kind"] == "single").to_numpy() & (vafs > 0))

    # Convert base codes (A=0, C=1, G=2, T=3; complement = 3 - code) to the pyrimidine strand.
    ref_codes = mutations["base_0"].to_numpy()[row_indices]
    alt_codes = encode_bases(mutations["alt"])[row_indices]
    left_codes = mutations["base_-1"].to_numpy()[row_indices]
    right_codes = mutations["base_1"].to_numpy()[row_indices]
    is_forward = ref_codes % 2 == 1
    is_cytosine = np.where(is_forward, ref_codes, 3 - ref_codes) == BASES.index("C")
    follows_thymine = np.where(is_forward, left_codes, 3 - right_codes) == BASES.index("T")
    alt_codes = np.where(is_forward, alt_codes, 3 - alt_codes)

    class_indices = np.select(
        [is_cytosine & (alt_codes == BASES.index(base)) for base in _DAMAGE_ALT_BASES.values()],
        list(range(len(_DAMAGE_ALT_BASES))),
        default=_CLASS_COUNT - 1,
    )
    vaf_bins = np.digitize(vafs[row_indices], np.array(_LOW_VAF_THRESHOLDS, np.float32))
    sample_count = len(samples.categories)
    shape = sample_count, len(_LOW_VAF_THRESHOLDS) + 1, _CLASS_COUNT
    flat_indices = np.ravel_multi_index(
        (samples.codes[row_indices], vaf_bins, class_indices), shape
    )
    flat_indices = flat_indices[~(is_cytosine & follows_thymine)]
    counts = np.bincount(flat_indices, minlength=np.prod(shape))
    return pd.DataFrame(counts.reshape(sample_count, -1), index=samples.categories)


def estimate_damage_excess(vaf_counts: pd.DataFrame) -> dict[str, pd.Series]:
    """Estimate the fraction of each sample's low-VAF calls that is due to each type of damage.

    `vaf_counts` comes from `count_by_allele_fraction`. If a class has the proportion p_low below a
    VAF threshold and p_high above it, its excess is (p_low - p_high) / (1 - p_high). The result is
    the largest excess that is at least `_MIN_EXCESS_FRACTION` and significant in a two-proportion
    z-test, or else 0. It is NaN if no threshold has enough calls on both sides.
    """
    counts = vaf_counts.to_numpy().reshape(len(vaf_counts), -1, _CLASS_COUNT)
    low_counts = counts.cumsum(axis=1)[:, :-1]  # (samples, thresholds, classes)
    high_counts = counts.sum(axis=1, keepdims=True) - low_counts
    low_totals = low_counts.sum(axis=2, keepdims=True)
    high_totals = high_counts.sum(axis=2, keepdims=True)
    is_testable = np.minimum(low_totals, high_totals) >= _MIN_CALL_COUNT

    with np.errstate(all="ignore"):
        p_low = low_counts / low_totals
        p_high = high_counts / high_totals
        p_pooled = (low_counts + high_counts) / (low_totals + high_totals)
        standard_errors = np.sqrt(p_pooled * (1 - p_pooled) * (1 / low_totals + 1 / high_totals))
        z_scores = (p_low - p_high) / standard_errors
        excess = (p_low - p_high) / (1 - p_high)

    is_significant = is_testable & (z_scores >= _MIN_Z_SCORE) & (excess >= _MIN_EXCESS_FRACTION)
    max_excess = np.where(is_significant, excess, 0).max(axis=1)  # (samples, classes)
    max_excess[~is_testable.any(axis=(1, 2))] = np.nan
    return {
        damage_name: pd.Series(max_excess[:, class_index], index=vaf_counts.index)
        for class_index, damage_name in enumerate(_DAMAGE_ALT_BASES)
    }
