"""Data for each sample's rainfall plot (position against distance) and its kataegis events."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sbs import SUBSTITUTION_COLOURS
from sigweave.genome.sequence import sort_naturally
from sigweave.report.data import ReportData

_TOTAL_POINT_BUDGET = 450_000  # over all samples; an embedded point takes about ten bytes
_MIN_POINTS_PER_SAMPLE = 200  # bounds on each sample's part of that budget
_MAX_POINTS_PER_SAMPLE = 10_000
_ROW_CHUNK_SIZE = 500_000
_CONTIG_STRIDE = 2**40  # exceeds the length of any contig
# The conventional grey and pink are too pale to tell apart in small points.
_POINT_COLOURS = SUBSTITUTION_COLOURS | {"T>A": "#858585", "T>G": "#F08CDC"}
_SUBSTITUTIONS = pd.Index(list(SUBSTITUTION_COLOURS))


class _KataegisEvent(NamedTuple):
    """One event, with its most frequent substitution class and signature and their counts."""

    contig: str
    start: int
    end: int
    mutation_count: int
    substitution_index: int
    substitution_count: int
    signature_index: int
    signature_count: int


def build_rainfall_data(
    results: ReportData, samples: pd.Index, batches: Iterable[pd.DataFrame] | None = None
) -> dict[str, Any]:
    """Return the JSON object from which `page/rainfall.js` draws the rainfall plots of `samples`.

    `batches` are tables of labelled mutations (`sample`, `chrom`, `pos`, `channel`, `signature`),
    sorted within each sample. If it is None, they are read from `sigma/mutations.tsv.gz`.
    """
    points_per_sample = _TOTAL_POINT_BUDGET // len(samples)
    max_points = int(np.clip(points_per_sample, _MIN_POINTS_PER_SAMPLE, _MAX_POINTS_PER_SAMPLE))
    signature_names = results.get_table("sigma/signatures.tsv", index=True).columns
    events_by_sample = _read_kataegis_events(results, signature_names)
    if batches is None:
        batches = [_read_mutations(results, samples)]

    points_by_sample: dict[str, dict[str, Any]] = {}
    contig_lengths = pd.Series(dtype=int)  # estimated as the last mutated position in any sample
    for batch in batches:
        last_positions = batch.groupby("chrom", observed=True)["pos"].max()
        last_positions.index = last_positions.index.astype(str)
        contig_lengths = pd.concat([contig_lengths, last_positions]).groupby(level=0).max()
        points_by_sample |= _encode_batch(
            batch[batch["sample"].isin(samples)], events_by_sample, signature_names, max_points
        )

    contig_names = sort_naturally(contig_lengths.index)
    labels = results.get_labels("SBS96")
    colours = results.get_colours("SBS96")
    return {
        "signatures": [
            {"name": labels.get(name, name), "colour": colours[name]} for name in signature_names
        ],
        "substitutions": [
            {"name": name, "colour": colour} for name, colour in _POINT_COLOURS.items()
        ],
        "contigs": [{"name": name, "length": int(contig_lengths[name])} for name in contig_names],
        "samples": points_by_sample,
    }


def _read_chunks(results: ReportData, file_name: str, columns: list[str]) -> Iterable[pd.DataFrame]:
    """Read `columns` of a long result table in chunks, with text columns as categories."""
    return pd.read_csv(
        results.files[file_name],
        sep="\t",
        usecols=columns,
        dtype=dict.fromkeys(["sample", "chrom", "channel", "signature", "class"], "category"),
        na_filter=False,
        chunksize=_ROW_CHUNK_SIZE,
    )


def _read_kataegis_events(
    results: ReportData, signature_names: pd.Index
) -> dict[str, list[_KataegisEvent]]:
    """Return each sample's clouds of the class `kataegis`."""
    columns = ["sample", "chrom", "start", "end", "size", "class", "signature", "signature_share"]
    chunks = _read_chunks(results, "sigma/clouds.tsv.gz", [*columns, *_SUBSTITUTIONS])
    clouds = pd.concat(chunk[chunk["class"] == "kataegis"] for chunk in chunks)
    substitution_counts = clouds[_SUBSTITUTIONS].to_numpy(int)
    table = clouds[["chrom", "start", "end", "size"]].assign(
        substitution_index=substitution_counts.argmax(axis=1),
        substitution_count=substitution_counts.max(axis=1),
        signature_index=signature_names.get_indexer(clouds["signature"].astype(str)),
        signature_count=np.rint((clouds["signature_share"] * clouds["size"]).astype(float)),
    )
    rows = table.astype({"signature_count": int}).itertuples(index=False)
    events_by_sample = defaultdict(list)
    for sample, row in zip(clouds["sample"], rows, strict=True):
        events_by_sample[sample].append(_KataegisEvent(*row))
    return events_by_sample


def _read_mutations(results: ReportData, samples: pd.Index) -> pd.DataFrame:
    """Read all mutations of `samples`, and other samples' last per contig, for contig lengths."""
    columns = ["sample", "chrom", "pos", "channel", "signature"]
    return pd.concat(
        chunk[chunk["sample"].isin(samples) | ~chunk.duplicated(["sample", "chrom"], keep="last")]
        for chunk in _read_chunks(results, "sigma/mutations.tsv.gz", columns)
    )


def _encode_batch(
    batch: pd.DataFrame,
    events_by_sample: dict[str, list[_KataegisEvent]],
    signature_names: pd.Index,
    max_points: int,
) -> dict[str, dict[str, Any]]:
    """Return the points and the events of each sample in `batch`. No value is rounded."""
    batch_positions = batch["pos"].to_numpy(np.int64)
    contig_codes, contigs = pd.factorize(batch["chrom"])
    contig_names = [str(name) for name in contigs]
    channel_codes, channels = pd.factorize(batch["channel"])
    substitution_indices = _SUBSTITUTIONS.get_indexer([channel[2:5] for channel in channels])
    signature_codes, signatures = pd.factorize(batch["signature"])
    signature_indices = signature_names.get_indexer([str(name) for name in signatures])

    points_by_sample = {}
    for sample, rows in batch.groupby("sample", observed=True).indices.items():
        events = events_by_sample.get(sample, [])
        positions = batch_positions[rows]
        event_bounds = [
            (contig_names.index(event.contig), event.start, event.end) for event in events
        ]
        indices = _select_points(contig_codes[rows], positions, event_bounds, max_points)
        kept_rows = rows[indices]
        previous_positions = positions[indices - 1]
        kept_contig_codes, contig_indices = np.unique(contig_codes[kept_rows], return_inverse=True)
        points_by_sample[sample] = {
            "substitutionCount": len(rows),
            "pointCount": int(np.count_nonzero(np.diff(contig_codes[rows]) == 0)),
            "contigNames": [contig_names[code] for code in kept_contig_codes],
            "contigIndices": contig_indices.tolist(),
            # From the previous point to this one's predecessor: mostly 0 without downsampling.
            "skips": (previous_positions - np.r_[0, positions[indices]][:-1]).tolist(),
            "distances": (positions[indices] - previous_positions).tolist(),
            "substitutionIndices": substitution_indices[channel_codes[kept_rows]].tolist(),
            "signatureIndices": signature_indices[signature_codes[kept_rows]].tolist(),
            "kataegis": events,
        }
    return points_by_sample


def _select_points(
    contig_codes: np.ndarray,
    positions: np.ndarray,
    event_bounds: list[tuple[int, int, int]],
    max_points: int,
) -> np.ndarray:
    """Return the indices of at most `max_points` mutations, plus those within `event_bounds`.

    Each bound is `(contig_code, start, end)`. The downsampling is otherwise uniform: favouring all
    clouds would draw a false band at the cloud threshold.
    """
    # The first mutation on a contig has no predecessor, and so no distance.
    has_distance = np.r_[False, np.diff(contig_codes) == 0]
    candidates = np.flatnonzero(has_distance)
    point_count = min(max_points, len(candidates))
    is_kept = np.zeros(len(positions), bool)
    is_kept[candidates[np.arange(point_count) * len(candidates) // max(point_count, 1)]] = True
    loci = contig_codes * _CONTIG_STRIDE + positions
    order = np.argsort(loci, kind="stable")
    sorted_loci = loci[order]
    for contig_code, start, end in event_bounds:
        offset = contig_code * _CONTIG_STRIDE
        first, stop = np.searchsorted(sorted_loci, [offset + start, offset + end + 1])
        is_kept[order[first:stop]] = True
    return np.flatnonzero(is_kept & has_distance)
