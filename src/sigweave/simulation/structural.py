"""Simulated copy number segments and rearrangement junctions, from synthetic signatures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import CHANNEL_INDEX_NAME
from sigweave.randomness import create_rng

# For each signature: a regular expression for its channels, and its mean Poisson count.
_SIGNATURE_RULES = {
    "CN48": {
        "Diploid": ("2:het:(0|100kb)", 8),
        "Losses": ("1:LOH:(0|100kb)|0:homdel:0", 25),
        "Amplicons": (r"(5-8|9\+):het:(0|100kb)", 40),
    },
    "SV32": {
        "Deletions": ("non-clustered_(del_1-|del_10-|trans)", 30),
        "Duplications": ("non-clustered_tds_(10-|100)", 50),
        "Shattering": ("clustered_(del|tds|inv)_10-", 25),
    },
}
_PREVALENCES = (1, 0.5, 0.4)  # of the three signatures of either alphabet
_NB_SIZE = 4  # the negative binomial size of a carrier's count
_MIN_CARRIER_EXPOSURE = 12  # added to that count, so that clustered junctions form a cluster
_CLUSTER_WIDTH = 10_000  # bases within which all clustered junctions start
# In bases, by prefix of the length class. They are short, so that the events fit a small genome.
_MIN_LENGTHS = {"0": 20_000, "1-10Kb": 2000, "10-100Kb": 20_000, "100": 110_000}
# The major and minor copy number of a long segment, and the start of its CN48 label.
_ARM_STATES = (
    (1, 1, "2:het"),
    (1, 1, "2:het"),
    (2, 1, "3-4:het"),
    (2, 2, "3-4:het"),
    (2, 0, "2:LOH"),
)
_ARM_CLASSES = {">40Mb": 40e6, "10Mb-40Mb": 10e6, "1Mb-10Mb": 1e6}  # with their lower bounds
_STRAND_PAIRS = {
    "del": ["+-"],
    "tds": ["-+"],
    "inv": ["++", "--"],
    "trans": ["+-", "-+", "++", "--"],
}
_SEGMENT_COLUMNS = ["chr", "startpos", "endpos", "nMajor", "nMinor"]
_BEDPE_COLUMNS = ["chrom1", "start1", "end1", "chrom2", "start2", "end2", "strand1", "strand2"]


def write_structural_variants(
    output_directory: Path,
    samples: Sequence[str],
    contig_lengths: Mapping[str, int],
    seed: int,
    has_arms: bool = False,
) -> pd.DataFrame:
    """Write segments.tsv (ASCAT format), junctions.bedpe, their signatures and truth/ tables.

    With `has_arms`, one long segment that may be gained covers the remainder of each contig, as
    part of the signature Diploid. Return the segments.
    """
    tables = {}
    truth_directory = output_directory / "truth"
    for alphabet, file_name, simulate_events in (
        ("CN48", "segments.tsv", _simulate_segments),
        ("SV32", "junctions.bedpe", _simulate_junctions),
    ):
        signatures = _build_signatures(alphabet)
        arm_counts = {}
        event_tables = []
        exposures = {}
        counts = {}
        for sample in samples:
            rng = create_rng(seed, alphabet, sample)
            exposures[sample] = _draw_exposures(alphabet, rng)
            counts[sample] = rng.multinomial(exposures[sample], signatures.T).sum(axis=0)
            channel_labels = rng.permutation(signatures.index.repeat(counts[sample]))
            events = simulate_events(channel_labels, contig_lengths, rng)
            if has_arms and alphabet == "CN48":
                events, arm_labels = _add_arms(events, contig_lengths, rng)
                arm_counts[sample] = arm_labels.value_counts().reindex(
                    signatures.index, fill_value=0
                )
                counts[sample] += arm_counts[sample].to_numpy()
            event_tables.append(events.assign(sample=sample))
        if arm_counts:
            diploid_count = sum(sample_exposures[0] for sample_exposures in exposures.values())
            pooled_counts = diploid_count * signatures["Diploid"] + sum(arm_counts.values())
            signatures["Diploid"] = pooled_counts / pooled_counts.sum()
            for sample_exposures in exposures.values():
                sample_exposures[0] += len(contig_lengths)

        tables[alphabet] = pd.concat(event_tables)
        tables[alphabet].to_csv(output_directory / file_name, sep="\t", index=False)
        signatures.to_csv(output_directory / f"signatures.{alphabet}.tsv", sep="\t")
        catalog = pd.DataFrame(counts, index=signatures.index)
        catalog.to_csv(truth_directory / f"{alphabet}.tsv", sep="\t")
        exposure_table = pd.DataFrame(exposures, index=signatures.columns).T.rename_axis("Samples")
        exposure_table.to_csv(truth_directory / f"exposures.{alphabet}.tsv", sep="\t")
    return tables["CN48"]


def _add_arms(
    segments: pd.DataFrame, contig_lengths: Mapping[str, int], rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.Series]:
    """Return `segments` with one more on the remainder of each contig, and those ones' labels."""
    last_ends = segments.groupby("chr")["endpos"].max()
    rows, labels = [], []
    for chrom, end in contig_lengths.items():
        major, minor, state = _ARM_STATES[rng.integers(len(_ARM_STATES))]
        start = last_ends.get(chrom, 0) + 1
        length_class = next(name for name, limit in _ARM_CLASSES.items() if end - start > limit)
        rows.append((chrom, start, end, major, minor))
        labels.append(f"{state}:{length_class}")
    table = pd.concat([segments, pd.DataFrame(rows, columns=_SEGMENT_COLUMNS)])
    return table.sort_values(["chr", "startpos"]), pd.Series(labels)


def _build_signatures(alphabet: str) -> pd.DataFrame:
    """Return channels by signatures. Each signature is uniform over its matching channels."""
    channels = pd.Index(ALPHABETS[alphabet].labels, name=CHANNEL_INDEX_NAME)
    rules = _SIGNATURE_RULES[alphabet]
    masks = {name: channels.str.match(pattern) for name, (pattern, _) in rules.items()}
    weights = pd.DataFrame(masks, index=channels)
    return weights / weights.sum()


def _draw_exposures(alphabet: str, rng: np.random.Generator) -> np.ndarray:
    """Return one sample's number of events from each signature of `alphabet`."""
    means = np.array([mean for _, mean in _SIGNATURE_RULES[alphabet].values()])
    rates = means * rng.gamma(_NB_SIZE, 1 / _NB_SIZE, len(means))
    carrier_exposures = rng.poisson(rates) + _MIN_CARRIER_EXPOSURE
    is_present = rng.random(len(means)) < _PREVALENCES
    return np.where(is_present, carrier_exposures, 0)


def _draw_length(length_class: str, rng: np.random.Generator) -> int:
    """Return a length in bases within `length_class`, the last field of a channel label."""
    prefix = next(prefix for prefix in _MIN_LENGTHS if length_class.startswith(prefix))
    return int(_MIN_LENGTHS[prefix] * rng.uniform(1, 1.3))


def _simulate_segments(
    channel_labels: np.ndarray, contig_lengths: Mapping[str, int], rng: np.random.Generator
) -> pd.DataFrame:
    """Return one segment per CN48 label, each appended to the least covered contig."""
    last_ends = dict.fromkeys(contig_lengths, 0)
    rows = []
    for label in channel_labels:
        copy_number_class, zygosity, length_class = label.split(":")
        total_copies = int(copy_number_class[0])  # the lower bound of "5-8" or "9+"
        minor_copies = 1 if zygosity == "het" else 0
        chrom = min(last_ends, key=last_ends.__getitem__)
        start = last_ends[chrom] + 1
        end = start + _draw_length(length_class, rng)
        last_ends[chrom] = end
        rows.append((chrom, start, end, total_copies - minor_copies, minor_copies))
    return pd.DataFrame(sorted(rows), columns=_SEGMENT_COLUMNS)


def _simulate_junctions(
    channel_labels: np.ndarray, contig_lengths: Mapping[str, int], rng: np.random.Generator
) -> pd.DataFrame:
    """Return one BEDPE row per SV32 label, with the standard strand convention.

    Clustered junctions lie in the second half of the first contig. The others start on another
    contig, and translocations end in the first half of the first, away from the cluster.
    """
    (cluster_chrom, cluster_contig_length), *remaining_contigs = contig_lengths.items()
    cluster_start = rng.integers(cluster_contig_length // 2, cluster_contig_length * 9 // 10)
    rows = []
    for label in channel_labels:
        clustering, junction_type, *length_class = label.split("_")
        # Draw a non-clustered translocation, then move its ends as the label requires.
        chrom1, contig_length = remaining_contigs[rng.integers(len(remaining_contigs))]
        pos1 = rng.integers(1, contig_length * 9 // 10)
        chrom2 = cluster_chrom
        pos2 = rng.integers(1, cluster_contig_length // 2)
        if clustering == "clustered":
            chrom1 = cluster_chrom
            pos1 = cluster_start + rng.integers(_CLUSTER_WIDTH)
        if length_class:  # every type except translocations
            chrom2 = chrom1
            pos2 = pos1 + _draw_length(length_class[0], rng)
        strands = rng.choice(_STRAND_PAIRS[junction_type])
        rows.append((chrom1, pos1, pos1 + 1, chrom2, pos2, pos2 + 1, *strands))
    return pd.DataFrame(sorted(rows), columns=_BEDPE_COLUMNS)
