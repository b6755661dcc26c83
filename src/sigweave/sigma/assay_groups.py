"""Grouping of samples as genomes, exomes and panels, from their mutations' positions alone.

The narrower the assay, the more often two mutations lie in one gene, within a sample and between
samples. Only the grouping matters: each group's spacing is then measured from its own samples.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

GENOME, EXOME, PANEL = ASSAYS = range(3)

_GENE_DISTANCE_RANGE = np.array([2000, 30_000])  # bases between two mutations in one gene
# Such pairs over a uniform genome's, by assay. The panel is a large one, of about 1,000 genes.
_GENE_PAIR_ENRICHMENTS = np.array([1.8, 5, 45])
_MAX_EXOME_ENRICHMENT = 60  # a genome's size over an exome's
_PANEL_ENRICHMENT = 40  # an exome's size over a panel's
_MAX_GENE_LENGTH = 50_000  # bases; a panel's targets are uniform at larger distances
_MEDIAN_BURDENS = np.array([6000, 100, 8]) / 3e9  # by assay, per base of the genome
_BURDEN_LOG_SD = 1.5
# Too wide an assay gives false clusters, whereas too narrow a one only costs power.
_LOG_PRIORS = np.array([0, 2, 3])
_DECISIVE_LOG_RATIO = 50  # a sample with this much evidence of its own is compared with no other
_MAX_ITERATIONS = 12


def approximate_pair_fractions(assay: int, distances: np.ndarray, genome_length: int) -> np.ndarray:
    """Return the fraction of pairs of an `assay`'s bases within `distances`, by a formula."""

    def count_exome_bases(distances: np.ndarray) -> np.ndarray:
        return distances * np.clip(600 / np.sqrt(distances + 1), 1, _MAX_EXOME_ENRICHMENT)

    bases = count_exome_bases(distances) if assay == EXOME else distances
    if assay == PANEL:
        bases = bases + _PANEL_ENRICHMENT * count_exome_bases(
            np.minimum(distances, _MAX_GENE_LENGTH)
        )
    return 2 * bases / genome_length


@dataclass(frozen=True, eq=False)
class AssayEvidence:
    """What one sample's own mutations show about its assay."""

    events: np.ndarray  # sorted loci, of which a cluster has one
    log_likelihoods: np.ndarray  # (assays,), with the prior

    @classmethod
    def from_loci(cls, loci: np.ndarray, mutation_count: int, genome_length: int) -> AssayEvidence:
        """Score the `loci`, a random subset of `mutation_count`, by their number and gaps."""
        min_distance, max_distance = _GENE_DISTANCE_RANGE
        events = loci[np.append(True, np.diff(loci) >= min_distance)[: len(loci)]]
        gap_count = max(len(events) - 1, 0)
        near_count = np.count_nonzero(np.diff(events) < max_distance)
        hazards = _approximate_gene_fractions(genome_length) * max(gap_count, 1) / 2
        median_counts = _MEDIAN_BURDENS * genome_length
        z_scores = np.log(max(mutation_count, 1) / median_counts) / _BURDEN_LOG_SD
        gap_terms = near_count * np.log(-np.expm1(-hazards)) - (gap_count - near_count) * hazards
        return cls(events, _LOG_PRIORS - z_scores**2 / 2 + gap_terms)


@dataclass(frozen=True, eq=False)
class AssayGroups:
    """A block model: pairs between two samples are as frequent as within the wider assay."""

    pooled_events: dict[int, np.ndarray]  # by assay, without genomes, which tell no assays apart
    genome_length: int

    def compute_log_likelihoods(self, sample: AssayEvidence) -> np.ndarray:
        """Return the support for each assay of `sample`, which need not be one of those pooled."""
        log_likelihoods = sample.log_likelihoods.copy()
        *_, second, first = np.sort(log_likelihoods)
        if first - second > _DECISIVE_LOG_RATIO:
            return log_likelihoods
        for assay, pool in self.pooled_events.items():
            fractions = _approximate_gene_fractions(self.genome_length)[np.minimum(ASSAYS, assay)]
            is_shared = (
                pool.take(np.searchsorted(pool, sample.events), mode="clip") == sample.events
            )
            shared = sample.events[is_shared]  # pooled from this sample, or from its patient
            pair_count = _count_gene_pairs(sample.events, pool)
            pair_count -= _count_gene_pairs(sample.events, shared)
            log_likelihoods += pair_count * np.log(fractions)
            log_likelihoods -= len(sample.events) * (len(pool) - len(shared)) * fractions
        return log_likelihoods


def group_samples(
    samples: Sequence[AssayEvidence], genome_length: int
) -> tuple[AssayGroups, np.ndarray]:
    """Return the groups, and each sample's assay, by coordinate ascent from its own evidence."""
    initial_log_likelihoods = np.array([sample.log_likelihoods for sample in samples])
    assays = initial_log_likelihoods.argmax(axis=1)
    for _ in range(_MAX_ITERATIONS):
        pools = defaultdict(list)
        for sample, assay in zip(samples, assays.tolist(), strict=True):
            if assay != GENOME and len(sample.events):
                pools[assay].append(sample.events)
        pooled_events = {assay: np.unique(np.concatenate(pool)) for assay, pool in pools.items()}
        groups = AssayGroups(pooled_events, genome_length)
        log_likelihoods = np.array([groups.compute_log_likelihoods(sample) for sample in samples])
        best_assays = log_likelihoods.argmax(axis=1)
        rows = np.flatnonzero(best_assays != assays)
        if not len(rows):
            break
        # Two samples that contradict each other would both leave, and both return. So move only
        # the half whose own evidence is least against it.
        losses = (
            initial_log_likelihoods[rows, assays[rows]]
            - initial_log_likelihoods[rows, best_assays[rows]]
        )
        moved_rows = rows[np.argsort(losses, kind="stable")[: (len(rows) + 1) // 2]]
        assays[moved_rows] = best_assays[moved_rows]
    return groups, assays


def _approximate_gene_fractions(genome_length: int) -> np.ndarray:
    """Return, for each assay, the fraction of pairs of mutations a gene's distance apart."""
    near, far = _GENE_DISTANCE_RANGE
    return _GENE_PAIR_ENRICHMENTS * 2 * (far - near) / genome_length


def _count_gene_pairs(loci: np.ndarray, pool: np.ndarray) -> int:
    """Return the number of pairs of one of `loci` and one of `pool` a gene's distance apart."""
    near, far = _GENE_DISTANCE_RANGE
    edges = np.searchsorted(pool, loci + np.array([[-far], [-near], [near], [far]])).sum(axis=1)
    return int(edges[1] - edges[0] + edges[3] - edges[2])
