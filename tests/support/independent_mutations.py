"""SigMa's null model, independent mutations at a variable rate, and clusters to add to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.genome.intervals import Intervals
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.clusters import ClusterCalls, ClusterModel, find_clusters
from sigweave.sigma.local_rates import AssaySpacings, ThinnedSample

CONTIG_LENGTH = 250_000_000  # a locus is contig index * CONTIG_LENGTH + offset
MEAN_CLUSTER_GAP = 200  # bases


@dataclass(frozen=True, eq=False)
class RateMap:
    """Half-open ranges of loci, each with a relative mutation rate."""

    starts: np.ndarray
    ends: np.ndarray
    rates: np.ndarray

    @classmethod
    def from_lognormal(
        cls,
        rng: np.random.Generator,
        genome_length: int = 12 * CONTIG_LENGTH,
        width: int = 10**6,
        log_sd: float = 0.7,
    ) -> RateMap:
        """Draw a log-normal rate for every `width` bases."""
        starts = np.arange(0, genome_length, width)
        return cls(starts, starts + width, rng.lognormal(0, log_sd, len(starts)))

    def draw_loci(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` loci. Return them sorted and without duplicates."""
        weights = self.rates * (self.ends - self.starts)
        range_indices = rng.choice(len(weights), count, p=weights / weights.sum())
        return np.unique(rng.integers(self.starts[range_indices], self.ends[range_indices]))

    def select_genes(self, gene_count: int, rng: np.random.Generator) -> RateMap:
        """Return a panel: `gene_count` random runs of ten consecutive ranges."""
        first_indices = rng.integers(len(self.starts) - 10, size=(gene_count, 1))
        indices = np.unique(first_indices + np.arange(10))
        return RateMap(self.starts[indices], self.ends[indices], self.rates[indices])


def make_sample(loci: np.ndarray, rng: np.random.Generator) -> Substitutions:
    """Return mutations at `loci` with random channels and strands."""
    contigs, offsets = np.divmod(np.asarray(loci, int), CONTIG_LENGTH)
    return Substitutions(
        contigs=contigs,
        positions=offsets + 1,
        channels=rng.integers(96, size=len(loci)),
        forward=rng.random(len(loci)) < 0.5,
    )


def find_cohort_clusters(
    samples: list[Substitutions], threshold: int = 2000, regions: Intervals | None = None
) -> list[ClusterCalls]:
    """Classify the clouds of `samples` with a model that is learned from all of them."""
    thinned_samples = [ThinnedSample.from_substitutions(sample) for sample in samples]
    spacings = AssaySpacings.from_samples(thinned_samples, regions)
    names = [str(index) for index in range(len(samples))]
    model = ClusterModel.from_samples(zip(names, samples, strict=True), names, threshold, spacings)
    return [find_clusters(sample, model) for sample in samples]


def simulate_independent_mutations(
    loci_by_sample: dict[str, np.ndarray], signatures: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Return input for `sigweave.sigma`. Each sample has a random mixture of `signatures`."""
    mutation_counts = [len(loci) for loci in loci_by_sample.values()]
    weights = rng.dirichlet(np.full(signatures.shape[1], 0.5), len(loci_by_sample))
    spectra = weights @ signatures.T.to_numpy()
    channels = np.concatenate(
        [
            rng.choice(len(spectrum), count, p=spectrum / spectrum.sum())
            for spectrum, count in zip(spectra, mutation_counts, strict=True)
        ]
    )
    contigs, offsets = np.divmod(np.concatenate([*loci_by_sample.values()]), CONTIG_LENGTH)
    # Characters 2 and 4 of a label such as A[C>T]G are ref and alt. The complement is 3 - code.
    alleles = np.array([["ACGT".index(label[i]) for label in signatures.index] for i in (2, 4)])
    is_forward = rng.random(len(channels)) < 0.5
    ref, alt = np.where(is_forward, alleles[:, channels], 3 - alleles[:, channels])
    bases = pd.Index(list("ACGT"))
    sample_codes = np.repeat(range(len(loci_by_sample)), mutation_counts)
    columns = {
        "sample": pd.Categorical.from_codes(sample_codes, pd.Index(list(loci_by_sample))),
        "chrom": contigs + 1,
        "pos": offsets + 1,
        "ref": pd.Categorical.from_codes(ref, bases),
        "alt": pd.Categorical.from_codes(alt, bases),
        "channel": pd.Categorical.from_codes(channels, signatures.index),
    }
    return pd.DataFrame(columns)


def simulate_cluster(sample: str, locus: int, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return `size` T[C>T]A mutations on one strand after `locus`, about 200 bases apart."""
    contig, offset = divmod(locus, CONTIG_LENGTH)
    ref, alt = ("C", "T") if rng.random() < 0.5 else ("G", "A")
    positions = offset + np.cumsum(1 + rng.geometric(1 / MEAN_CLUSTER_GAP, size))
    columns = {"sample": sample, "chrom": contig + 1, "pos": positions, "ref": ref, "alt": alt}
    return pd.DataFrame(columns | {"channel": "T[C>T]A"})


def compute_recall_and_fdr(
    clouds: pd.DataFrame, first_mutations: pd.DataFrame
) -> tuple[float, float]:
    """Score the cluster calls in `clouds`, given the first mutation of each simulated cluster."""
    keys = ["sample", "chrom"]
    dtypes = dict.fromkeys(keys, "str")
    matches = pd.merge_asof(
        first_mutations.astype(dtypes).sort_values("pos"),
        clouds.astype(dtypes).reset_index().sort_values("start"),
        left_on="pos",
        right_on="start",
        by=keys,
    )
    true_indices = matches["index"]
    is_called = clouds["class"] != "chance"
    recall = is_called[true_indices].mean()
    false_discovery_rate = is_called.drop(true_indices).sum() / max(is_called.sum(), 1)
    return recall, false_discovery_rate
