"""Quality control of samples and sample pairs. The results are warnings and never stop a run."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd

from sigweave.catalogs.flags import (
    HYPERMUTATION_FACTOR,
    MAX_REF_MISMATCH_FRACTION,
    MIN_INFORMATIVE_MUTATIONS,
)

_SKETCH_SIZE = 1000  # hashes per sample
# A pair of samples is reported if its sketches overlap by at least this count and this fraction.
_MIN_SHARED_COUNT = 10
_MIN_SHARED_FRACTION = 0.2
_MAX_CARRIER_COUNT = 50  # a mutation in more samples is a hotspot, and no evidence of relatedness


def build_quality_table(
    burden: pd.Series, ledger: pd.DataFrame | None = None, **extra_flags: pd.Series
) -> pd.DataFrame:
    """Return one row per sample: `mutations`, `ref_mismatch_share` (with a ledger) and `flags`.

    Args:
        burden: The number of counted mutations of each sample.
        ledger: (samples, exclusion reasons) counts of the alleles that were not counted.
        extra_flags: Boolean series by sample. Each keyword is the name of a flag.
    """
    quality = burden.to_frame("mutations").rename_axis("sample")
    flag_masks = {
        "empty": burden == 0,
        "tiny": burden.between(1, MIN_INFORMATIVE_MUTATIONS - 1),
    }
    if ledger is not None:
        mismatch_counts = ledger["ref_mismatch"]
        off_reference_counts = ledger[["unknown_contig", "outside_contig"]].sum(axis=1)
        quality["ref_mismatch_share"] = mismatch_counts / (mismatch_counts + burden).clip(lower=1)
        flag_masks["ref_mismatches"] = quality["ref_mismatch_share"] > MAX_REF_MISMATCH_FRACTION
        flag_masks["off_the_reference"] = off_reference_counts > burden / 10
    return quality.assign(flags=_format_flags(flag_masks | extra_flags, burden.index))


def add_structural_quality(
    quality: pd.DataFrame | None,
    catalogs: Mapping[str, pd.DataFrame],
    flag_masks: Mapping[str, pd.Series],
) -> pd.DataFrame:
    """Extend `quality` to the samples of all `catalogs`, and add their totals and `flag_masks`.

    `quality` is None if the study has only segments and junctions. The column `mutations` is then
    the sum over `catalogs`, which has a (channels, samples) table for each alphabet.
    """
    totals = pd.DataFrame({name: catalog.sum() for name, catalog in catalogs.items()})
    totals = totals.astype("Int64").sort_index().rename_axis("sample")
    samples = totals.index
    if quality is None:
        burden = totals.sum(axis=1)
        quality = burden.to_frame("mutations")
        quality["flags"] = _format_flags({"empty": burden == 0}, samples)
    quality = quality.astype({"mutations": "Int64"}).reindex(samples)
    flag_masks = {**flag_masks, "lacks_a_class": totals.isna().any(axis=1)}
    return append_flags(quality, flag_masks).assign(**totals)


def find_hypermutated_samples(burden: pd.Series, assay_kinds: pd.Series) -> pd.Series:
    """Return whether each sample's burden is far above the median of its kind of assay."""
    burden = burden.astype(float)
    medians = burden.groupby(assay_kinds).transform("median")
    return burden > HYPERMUTATION_FACTOR * medians.clip(lower=MIN_INFORMATIVE_MUTATIONS)


def append_flags(quality: pd.DataFrame, flag_masks: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Return `quality` with the names of `flag_masks` added to the `flags` of their samples."""
    new_flags = _format_flags(flag_masks, quality.index)
    return quality.assign(flags=(quality["flags"].fillna("") + " " + new_flags).str.strip())


def _format_flags(flag_masks: Mapping[str, pd.Series], samples: pd.Index) -> pd.Series:
    """Return, for each of `samples`, the space-separated names of the flags that are set."""
    is_set = pd.DataFrame(
        {name: mask.reindex(samples, fill_value=False) for name, mask in flag_masks.items()},
        samples,
    )
    flag_texts = [" ".join(compress(flag_masks, row)) for row in is_set.to_numpy()]
    return pd.Series(flag_texts, index=samples, dtype="str")


def build_minhash_sketch(mutations: pd.DataFrame) -> pd.DataFrame:
    """Return a bottom-k MinHash sketch of each sample's single substitutions.

    `mutations` must be sorted by sample. The result has the columns `sample` and `hash`, with the
    `_SKETCH_SIZE` smallest hashes of each sample in ascending order.
    """
    row_indices = np.flatnonzero(mutations["kind"] == "single")
    samples = mutations["sample"].array.take(row_indices)
    mutation_keys = mutations["locus"].to_numpy()[row_indices] * 4
    mutation_keys += mutations["alt"].array.codes[row_indices]
    hashes = pd.util.hash_array(mutation_keys) >> np.uint64(1)  # 63 bits, to fit in int64
    sample_starts = np.searchsorted(samples.codes, np.arange(1, len(samples.categories)))
    sketches = [np.sort(part)[:_SKETCH_SIZE] for part in np.split(hashes, sample_starts)]
    sample_names = samples.categories.repeat([len(sketch) for sketch in sketches])
    return pd.DataFrame({"sample": sample_names, "hash": np.concatenate(sketches).astype(np.int64)})


def find_shared_mutations(sketches: pd.DataFrame, patients: Mapping[str, str]) -> pd.DataFrame:
    """Return the pairs of samples that have unexpectedly many substitutions in common.

    `sketches` comes from `build_minhash_sketch`, and `patients` maps samples to patients. The
    column `share` estimates the overlap coefficient: the common fraction of the smaller sample.
    """
    shared_counts = _count_shared_hashes(sketches)
    shared_counts = shared_counts[shared_counts >= _MIN_SHARED_COUNT]
    is_paired = sketches["sample"].isin({sample for pair in shared_counts.index for sample in pair})
    hashes_by_sample = {
        sample: rows["hash"].to_numpy() for sample, rows in sketches[is_paired].groupby("sample")
    }
    pairs = []
    for (sample_a, sample_b), shared_count in shared_counts.items():
        pair_hashes = hashes_by_sample[sample_a], hashes_by_sample[sample_b]
        # A full sketch is truncated, so only hashes up to its maximum can occur in both sketches.
        max_hash = min(
            hashes[-1] if len(hashes) == _SKETCH_SIZE else np.inf for hashes in pair_hashes
        )
        shared_fraction = shared_count / min((hashes <= max_hash).sum() for hashes in pair_hashes)
        if shared_fraction >= _MIN_SHARED_FRACTION:
            is_same_patient = sample_a in patients and patients[sample_a] == patients.get(sample_b)
            pairs.append((sample_a, sample_b, shared_fraction, is_same_patient))
    return pd.DataFrame(pairs, columns=["sample_a", "sample_b", "share", "same_patient"])


def _count_shared_hashes(sketches: pd.DataFrame) -> pd.Series:
    """Count the common hashes of each (sample_a, sample_b) pair, excluding hotspots."""
    recurrent = sketches[sketches["hash"].duplicated(keep=False)]
    recurrent = recurrent[recurrent.groupby("hash")["hash"].transform("size") <= _MAX_CARRIER_COUNT]
    pairs = recurrent.merge(recurrent, on="hash", suffixes=("_a", "_b"))
    return pairs[pairs["sample_a"] < pairs["sample_b"]].groupby(["sample_a", "sample_b"]).size()
