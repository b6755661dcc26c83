"""The label table, with one row per decoded mutation, and its summaries by sample and cohort.

A mutation's `region` is a cloud (a run of nearby mutations) or the sky. It is `dependent` if the
HMM drew its signature from the previous mutation's. `sequence_free` is its label under a mixture
model that ignores order. A start is one random initialisation of the fit.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sbs import is_pyrimidine
from sigweave.errors import InputError
from sigweave.sigma.clouds import REGIONS, Substitutions
from sigweave.variants.calls import READ_COLUMNS
lazy from sigweave.sigma.decoding import Decoding

INTERNAL_COLUMNS = ["locus", "forward", "opens_cloud"]  # of the label table; not published
_MAX_SIZE_BY_CLASS = {"2": 2, "3-5": 5, "6-10": 10, "11+": np.inf}  # mutations per cloud


def iter_samples(mutations: pd.DataFrame) -> Iterator[tuple[str, Substitutions]]:
    """Yield each sample's name and substitutions.

    `mutations` must be sorted by `sample`, `chrom` and `pos`, and have a `channel` in every row.
    """
    samples = mutations["sample"].array
    substitutions = Substitutions(
        contigs=mutations["chrom"].array.codes.astype(np.int32),
        positions=mutations["pos"].to_numpy(),
        channels=mutations["channel"].array.codes,
        forward=is_pyrimidine(mutations),
    )
    _validate_substitutions(substitutions, samples.codes)
    bounds = np.searchsorted(samples.codes, np.arange(len(samples.categories) + 1))
    for name, start, stop in zip(samples.categories, bounds[:-1], bounds[1:], strict=True):
        yield name, substitutions[start:stop]


def _validate_substitutions(substitutions: Substitutions, sample_codes: np.ndarray) -> None:
    """Raise `InputError` if the rows are unsorted or lack a channel."""
    key_steps = np.diff((sample_codes.astype(np.int64) << 32) + substitutions.contigs)
    position_decreases = (key_steps == 0) & (np.diff(substitutions.positions) < 0)
    if (key_steps < 0).any() or position_decreases.any():
        raise InputError(
            "The mutations are not in order of sample, chrom and pos. Sort them by these columns,"
            " or pass them to `sigweave.sigma`."
        )
    if (substitutions.channels < 0).any():
        raise InputError("Column `channel` of the mutations has missing values. Drop those rows.")


def build_label_table(
    mutations: pd.DataFrame,
    decodings: Sequence[Decoding],
    signature_names: Sequence[str],
    threshold: int,
) -> pd.DataFrame:
    """Return `mutations` with their labels. `decodings` are in the order of `iter_samples`.

    `threshold` is the largest gap within a cloud, in bases.
    """

    def concatenate_field(field: str) -> np.ndarray:
        return np.concatenate([getattr(decoding, field) for decoding in decodings])

    follows_long_gap = np.concatenate(
        [sample.compute_gaps() > threshold for _, sample in iter_samples(mutations)]
    )
    in_cloud = concatenate_field("in_cloud")
    categories = pd.Index(signature_names)
    return mutations[["sample", "chrom", "pos", "ref", "alt", "channel"]].assign(
        region=pd.Categorical.from_codes(in_cloud.astype(np.int8), pd.Index(REGIONS)),
        dependent=concatenate_field("dependent"),
        signature=pd.Categorical.from_codes(concatenate_field("signature"), categories),
        probability=concatenate_field("probability"),
        agreement=concatenate_field("agreement"),
        sequence_free=pd.Categorical.from_codes(concatenate_field("sequence_free"), categories),
        **{name: mutations[name] for name in READ_COLUMNS if name in mutations},
        locus=mutations.get("locus"),
        forward=is_pyrimidine(mutations),
        opens_cloud=in_cloud & follows_long_gap,
    )


def build_sample_table(labels: pd.DataFrame, dependent_by_chance: Sequence[int]) -> pd.DataFrame:
    """Return each sample's counts of mutations and clouds, and the mean agreement of its starts.

    `dependent_by_chance` is each sample's number of dependent mutations after permutation.
    """
    samples = labels["sample"].array
    in_cloud = labels["region"] == "cloud"
    is_relabelled = in_cloud & (labels["signature"] != labels["sequence_free"])
    table = pd.DataFrame(index=samples.categories.rename("sample"))

    def sum_by_sample(values: pd.Series | None = None) -> np.ndarray:
        return np.bincount(samples.codes, weights=values, minlength=len(table))

    table["mutations"] = sum_by_sample().astype(int)
    table["in_clouds"] = sum_by_sample(in_cloud).astype(int)
    table["clouds"] = sum_by_sample(labels["opens_cloud"]).astype(int)
    table["dependent"] = sum_by_sample(labels["dependent"]).astype(int)
    table["dependent_by_chance"] = np.array(dependent_by_chance)
    table["relabelled_in_clouds"] = sum_by_sample(is_relabelled).astype(int)
    table["agreement"] = sum_by_sample(labels["agreement"]) / table["mutations"]
    table["cloud_agreement"] = sum_by_sample(labels["agreement"] * in_cloud) / table["in_clouds"]
    table["cloud_share"] = table["in_clouds"] / table["mutations"]
    return table.reset_index()


def build_exposure_table(labels: pd.DataFrame, decodings: Sequence[Decoding]) -> pd.DataFrame:
    """Return label counts by sample, region and signature.

    `count_se` is the standard error over starts, and `expected` the sum of the posteriors.
    """
    keys = ["sample", "region", "signature"]
    table = _cross_tabulate(labels, *keys).to_frame("count")
    table["dependent"] = _cross_tabulate(labels.loc[labels["dependent"], keys], *keys)
    sequence_free_counts = _cross_tabulate(labels, "sample", "region", "sequence_free")
    degrees_of_freedom = max(len(decodings[0].label_counts) - 1, 1)
    standard_deviations = np.ravel([decoding.label_counts.std(axis=0) for decoding in decodings])
    return table.assign(
        count_se=standard_deviations / np.sqrt(degrees_of_freedom),
        expected=np.ravel([decoding.posterior_counts for decoding in decodings]),
        sequence_free=sequence_free_counts.to_numpy(),
    ).reset_index()


def count_cohort_labels(labels: pd.DataFrame) -> dict[str, pd.Series]:
    """Return counts that can be summed over batches, by result table.

    `spectra`: mutations by region and channel. `relabelled`: cloud mutations by sequence-free and
    SigMa label. `gaps`: gaps within clouds, by cloud size and by length in powers of two.
    """
    columns = ["opens_cloud", "pos", "sequence_free", "signature"]
    cloud_labels = labels.loc[labels["region"] == "cloud", columns]
    opens_cloud = cloud_labels.pop("opens_cloud").to_numpy()
    cloud_sizes = np.diff(np.flatnonzero(opens_cloud), append=len(opens_cloud))
    size_edges = [0, *_MAX_SIZE_BY_CLASS.values()]
    size_classes = pd.cut(cloud_sizes, size_edges, labels=list(_MAX_SIZE_BY_CLASS))
    gap_exponents = np.log2(np.diff(cloud_labels.pop("pos"))[~opens_cloud[1:]].clip(min=1))
    gap_exponents = gap_exponents.astype(np.int8)
    gap_table = pd.DataFrame(
        {"cloud_size": size_classes.repeat(cloud_sizes - 1), "gap_from": gap_exponents}
    )
    gap_counts = gap_table.groupby(["cloud_size", "gap_from"], observed=True).size()
    return {
        "spectra": _cross_tabulate(labels, "region", "channel"),
        "relabelled": _cross_tabulate(cloud_labels, "sequence_free", "signature"),
        "gaps": gap_counts.rename(lambda exponent: 2 ** int(exponent), level="gap_from"),
    }


def _cross_tabulate(table: pd.DataFrame, *columns: str) -> pd.Series:
    """Count rows by every combination of categorical `columns`, in less memory than `groupby`."""
    column_categories = [table[column].cat.categories for column in columns]
    levels = [pd.Categorical(categories, categories) for categories in column_categories]
    codes = [table[column].array.codes for column in columns]
    cell_indices = np.ravel_multi_index(codes, [len(level) for level in levels])
    index = pd.MultiIndex.from_product(levels, names=columns)
    return pd.Series(np.bincount(cell_indices, minlength=len(index)), index)


def pivot_exposures(exposures: pd.DataFrame, region: str, column: str) -> pd.DataFrame:
    """Return one `region` and `column` of `build_exposure_table` as samples by signatures."""
    rows = exposures[exposures["region"] == region].astype({"signature": "str"})
    table = rows.pivot(index="sample", columns="signature", values=column)
    return table[rows["signature"].unique()]
