"""Tests of SigMa's labels against genomic regions and numeric tracks.

`label_batches` are SigMa's label tables. They are iterated one at a time, to bound memory.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from sigweave.associations import features
from sigweave.associations.inference import select_one_sample_per_patient
from sigweave.genome.annotation import read_regions, read_track
from sigweave.genome.intervals import Genes, Intervals, find_unmasked_intervals
from sigweave.genome.sequence import Genome
from sigweave.io.compression import FilePath
from sigweave.results.tables import StageResult
from sigweave.stages.sigma import SigmaResult, concat_sorted_by_sample


@dataclass(frozen=True, eq=False, repr=False)
class FeatureResult(StageResult):
    """Tests of SigMa's labels against genomic features.

    Attributes
    ----------
    regions : DataFrame or None
        Each signature's enrichment in each region set. None without regions or genes.
    tracks : DataFrame or None
        Cloud and sky mutations by decile of each track. None without tracks.
    """

    regions: pd.DataFrame | None
    tracks: pd.DataFrame | None


def compare_regions(
    label_batches: Sequence[pd.DataFrame],
    sigma_result: SigmaResult,
    genome: Genome,
    beds: Mapping[str, FilePath],
    genes: Genes | None = None,
) -> pd.DataFrame:
    """Test each signature for enrichment in each region set.

    `beds` maps names to BED files. `genes` adds region sets such as promoters and gene bodies.
    """
    region_sets = genes.partition_genome(genome) if genes else {}
    region_sets |= {name: read_regions(path, genome) for name, path in beds.items()}
    counts = concat_sorted_by_sample(
        features.count_in_regions(labels, intervals).assign(feature=name)
        for labels in label_batches
        for name, intervals in region_sets.items()
    )
    return features.build_region_table(counts, _select_tested_samples(sigma_result))


def compare_tracks(
    label_batches: Sequence[pd.DataFrame],
    sigma_result: SigmaResult,
    genome: Genome,
    tracks: Mapping[str, FilePath],
    correct_for_n: bool,
) -> pd.DataFrame:
    """Compare cloud and sky mutations across the deciles of each track.

    `tracks` maps names to bedGraph or bigWig files. The deciles cover the callable bases, without
    the N bases if `correct_for_n` is true.
    """
    intervals = find_unmasked_intervals(genome) if correct_for_n else Intervals.from_genome(genome)
    if callable_intervals := sigma_result.cohort.callable_intervals:
        intervals = intervals.subtract(intervals.subtract(callable_intervals))  # the intersection
    tested_samples = _select_tested_samples(sigma_result)
    tables = {}
    for name, path in tracks.items():
        track = read_track(path, genome)
        deciles, base_counts = features.compute_track_deciles(track, intervals)
        counts = concat_sorted_by_sample(
            features.count_by_decile(labels, track, deciles) for labels in label_batches
        )
        tables[name] = features.build_track_table(counts, base_counts, tested_samples)
    return features.concatenate_track_tables(tables)


def _select_tested_samples(sigma_result: SigmaResult) -> pd.Index:
    burden = sigma_result.samples["mutations"]
    return select_one_sample_per_patient(burden, sigma_result.cohort.patients)
