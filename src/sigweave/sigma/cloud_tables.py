"""Tables with one row per cloud."""

from typing import Literal

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sbs import SBS96
from sigweave.genome.sequence import normalise_contig_name

_BASE_CHANGES = sorted({label[2:5] for label in SBS96.labels})  # C>A to T>G


def build_cloud_table(cloud_labels: pd.DataFrame) -> pd.DataFrame:
    """Return each cloud's extent, majority strand, signatures and counts of base changes.

    `cloud_labels` holds the rows of `summaries.build_label_table` whose `region` is `cloud`.
    """
    cloud_indices = cloud_labels["opens_cloud"].to_numpy().cumsum() - 1
    table = cloud_labels.groupby(cloud_indices).agg(
        sample=("sample", "first"),
        chrom=("chrom", "first"),
        start=("pos", "min"),
        end=("pos", "max"),
        size=("pos", "size"),
        dependent=("dependent", "sum"),
        forward=("forward", "mean"),
    )

    def count_by_cloud(codes: np.ndarray, category_count: int) -> np.ndarray:
        cells = cloud_indices * category_count + codes
        return np.bincount(cells, minlength=len(table) * category_count).reshape(-1, category_count)

    forward_fraction = table.pop("forward")
    strand_codes = np.sign(forward_fraction - 0.5).astype(int) + 1
    signature_names = cloud_labels["signature"].cat.categories
    signature_counts = count_by_cloud(cloud_labels["signature"].array.codes, len(signature_names))
    change_by_channel = np.array([_BASE_CHANGES.index(label[2:5]) for label in SBS96.labels])
    change_counts = count_by_cloud(
        change_by_channel[cloud_labels["channel"].array.codes], len(_BASE_CHANGES)
    ).astype(np.int32)
    return table.assign(
        span=table["end"] - table["start"] + 1,
        strand=pd.Categorical.from_codes(strand_codes, pd.Index(["reverse", "even", "forward"])),
        strand_share=np.maximum(forward_fraction, 1 - forward_fraction),
        signature=pd.Categorical.from_codes(signature_counts.argmax(axis=1), signature_names),
        signature_share=signature_counts.max(axis=1) / table["size"],
        signatures=_format_signature_counts(signature_counts, signature_names),
        **dict(zip(_BASE_CHANGES, change_counts.T, strict=True)),
    )


def _format_signature_counts(counts: np.ndarray, signature_names: pd.Index) -> pd.Categorical:
    """Format each row of `counts`, (clouds, K), as `SBS13: 4, SBS2: 3`."""
    # Most clouds are pairs, so there are few distinct rows. Format each of them once.
    columns = list(range(len(signature_names)))
    row_codes = pd.DataFrame(counts).groupby(columns, sort=False).ngroup().to_numpy()
    _, first_indices = np.unique(row_codes, return_index=True)
    texts = []
    for row in counts[first_indices]:
        order = np.argsort(-row, kind="stable")
        texts.append(", ".join(f"{signature_names[k]}: {row[k]}" for k in order if row[k]))
    return pd.Categorical.from_codes(row_codes, pd.Index(texts, dtype="str"))


def compute_breakpoint_distances(clouds: pd.DataFrame, junctions: pd.DataFrame) -> pd.Series:
    """Return the distance in bases from each cloud to the nearest breakpoint of its sample.

    It is 0 for a breakpoint within the cloud, and NA if the chromosome has no breakpoint.
    """
    breakpoints = pd.concat(_select_positions(junctions, f"chrom{i}", f"pos{i}") for i in (1, 2))
    breakpoints = breakpoints.assign(breakpoint=breakpoints["pos"]).sort_values("pos")
    cloud_starts = _select_positions(clouds, "chrom", "start").sort_values("pos")

    def find_breakpoints(direction: Literal["backward", "forward"]) -> pd.Series:
        matches = pd.merge_asof(
            cloud_starts, breakpoints, on="pos", by=["sample", "chrom"], direction=direction
        )
        return matches["breakpoint"].set_axis(cloud_starts.index).reindex(clouds.index)

    distance_before = clouds["start"] - find_breakpoints("backward")
    distance_after = (find_breakpoints("forward") - clouds["end"]).clip(lower=0)
    return np.fmin(distance_before, distance_after).astype("Int64")


def _select_positions(table: pd.DataFrame, chrom_column: str, pos_column: str) -> pd.DataFrame:
    """Return columns `sample`, `chrom` and `pos`, with uniform dtypes and contig names."""
    columns = {
        "sample": table["sample"].astype("str"),
        "chrom": table[chrom_column].map(normalise_contig_name).astype("str"),
        "pos": table[pos_column].astype(np.int64),
    }
    return pd.DataFrame(columns)
