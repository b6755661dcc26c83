"""Simulate one tumour's isolated and clustered substitutions, each with its true signature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.sigma.clouds import Substitutions
from sigweave.simulation.genome import SimulatedGenome, encode_trinucleotides

_SBS96_SHAPE = (4, 6, 4)  # 5' base, substitution type, 3' base
_CHANNEL_COUNT = 96
# The base codes (A, C, G, T = 0 to 3) of the types C>A, C>G, C>T, T>A, T>C and T>G.
_REF_CODES = np.array([1, 1, 1, 3, 3, 3])
_ALT_CODES = np.array([0, 2, 3, 0, 1, 2])
_MAX_GAP = 1500  # bases between neighbours in a cluster, before the search for a matching site
_KATAEGIS_CONCENTRATION = 4  # of the Dirichlet distribution of an event's signature weights

type _MutationColumns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class MarkovCloudProcess:
    """Clusters from the generative model of SigMa.

    Dependent mutations take their signatures from a Markov chain, and the others from the
    tumour's exposures, as isolated (sky) mutations do.
    """

    initial_probabilities: np.ndarray  # (signatures,): for the first mutation of a dependent run
    transitions: np.ndarray  # (signatures, signatures); rows sum to one
    dependent_probability: float = 0.9  # for each mutation, whatever its predecessor
    same_strand_probability: float = 0.5  # for two consecutive dependent mutations
    mean_size: float = 3.5  # mutations per cluster
    mean_gap: float = 250  # bases between neighbours


@dataclass(frozen=True, eq=False)
class KataegisProcess:
    """Kataegis: long, dense clusters on one strand, each with its own mixture of signatures."""

    mean_weights: np.ndarray  # (signatures,): the mean of the mixtures
    mean_size: float = 9  # mutations per cluster
    mean_gap: float = 150  # bases between neighbours


def simulate_tumor(
    genome: SimulatedGenome,
    signatures: np.ndarray,
    exposures: np.ndarray,
    rng: np.random.Generator,
    cluster_count: int = 0,
    process: MarkovCloudProcess | KataegisProcess | None = None,
) -> pd.DataFrame:
    """Return substitutions sorted by position. `process` adds `cluster_count` clusters.

    `signatures` is (signatures, 96), and `exposures` holds each one's expected number of isolated
    mutations. The columns are contig (index), pos (1-based), ref and alt (base codes), channel,
    forward (the pyrimidine is on the forward strand), signature (index) and clustered.
    """
    labels = np.repeat(np.arange(len(signatures)), rng.poisson(exposures))
    is_forward = rng.random(len(labels)) < 0.5
    chunks = [_draw_mutations(genome, signatures, labels, is_forward, rng, is_clustered=False)]
    if process is not None and cluster_count:
        sky_weights = exposures / exposures.sum()
        chunks += _simulate_clusters(genome, signatures, sky_weights, cluster_count, process, rng)
    table = pd.DataFrame(
        {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    )
    table = table[table["pos"].between(3, genome.contig_length - 2)]  # two flanking bases exist
    table = table.drop_duplicates(["contig", "pos"]).sort_values(["contig", "pos"])
    # Adjacent substitutions would be counted as a doublet, and not towards their signatures.
    is_adjacent = (table["pos"].diff() == 1) & (table["contig"].diff() == 0)
    return table[~is_adjacent].reset_index(drop=True)


def convert_to_substitutions(tumor: pd.DataFrame) -> Substitutions:
    """Convert a table from `simulate_tumor` to the input of SigMa."""
    columns = [tumor[name].to_numpy() for name in ("contig", "pos", "channel", "forward")]
    return Substitutions(*columns)


def _draw_categorical(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one column index for each row of `weights`, which need not be normalised."""
    cumulative_weights = weights.cumsum(axis=1)
    thresholds = rng.random((len(weights), 1)) * cumulative_weights[:, -1:]
    return (cumulative_weights < thresholds).sum(axis=1)


def _simulate_clusters(
    genome: SimulatedGenome,
    signatures: np.ndarray,
    sky_weights: np.ndarray,
    cluster_count: int,
    process: MarkovCloudProcess | KataegisProcess,
    rng: np.random.Generator,
) -> list[_MutationColumns]:
    """Simulate all clusters in parallel. Element i of the result holds each one's i-th mutation."""
    # Sizes descend, so that the unfinished clusters are always a prefix of the arrays.
    sizes = np.sort(1 + rng.geometric(1 / (process.mean_size - 1), cluster_count))[::-1]
    is_forward = rng.random(cluster_count) < 0.5
    labels = np.zeros(cluster_count, int)
    is_dependent = np.zeros(cluster_count, bool)
    if isinstance(process, KataegisProcess):
        gamma_shapes = _KATAEGIS_CONCENTRATION * process.mean_weights
        cluster_weights = rng.gamma(gamma_shapes, size=(cluster_count, len(sky_weights)))

    chunks: list[_MutationColumns] = []
    for step in range(sizes[0]):
        active_count = int((sizes > step).sum())
        is_forward = is_forward[:active_count]
        if isinstance(process, KataegisProcess):
            labels = _draw_categorical(cluster_weights[:active_count], rng)
        else:
            was_dependent = is_dependent[:active_count]
            is_dependent = rng.random(active_count) < process.dependent_probability
            transitions = process.transitions[labels[:active_count]]
            chain_weights = np.where(
                was_dependent[:, None], transitions, process.initial_probabilities
            )
            weights = np.where(is_dependent[:, None], chain_weights, sky_weights)
            labels = _draw_categorical(weights, rng)
            keep_probabilities = np.where(
                is_dependent & was_dependent, process.same_strand_probability, 0.5
            )
            switches_strand = rng.random(active_count) >= keep_probabilities
            is_forward = is_forward ^ switches_strand

        search_starts = None
        if chunks:
            previous = chunks[-1]
            gaps = 1 + rng.exponential(process.mean_gap, active_count).clip(max=_MAX_GAP).astype(
                int
            )
            search_starts = previous["contig"][:active_count], previous["pos"][:active_count] + gaps
        mutations = _draw_mutations(
            genome, signatures, labels, is_forward, rng, search_starts, is_clustered=True
        )
        chunks.append(mutations)
    return chunks


def _draw_mutations(
    genome: SimulatedGenome,
    signatures: np.ndarray,
    labels: np.ndarray,
    is_forward: np.ndarray,
    rng: np.random.Generator,
    search_starts: tuple[np.ndarray, np.ndarray] | None = None,
    *,
    is_clustered: bool,
) -> _MutationColumns:
    """Draw a channel for each signature index in `labels`, and a site with that trinucleotide.

    The site is the first from `search_starts` (contig indices, offsets) on, or random if None.
    """
    # Signature k's cumulative distribution is shifted to [k, k + 1], so one search serves all.
    cumulative = signatures.cumsum(axis=1) / signatures.sum(axis=1, keepdims=True)
    shifted = (cumulative + np.arange(len(signatures))[:, None]).ravel()
    flat_indices = np.searchsorted(shifted, labels + rng.random(len(labels)), side="right")
    channels = flat_indices % _CHANNEL_COUNT

    left, substitution_types, right = np.unravel_index(channels, _SBS96_SHAPE)
    ref = _REF_CODES[substitution_types]
    alt = _ALT_CODES[substitution_types]
    reverse_complement = 3 - np.array([right, ref, left, alt])
    left, ref, right, alt = np.where(is_forward, [left, ref, right, alt], reverse_complement)
    trinucleotides = encode_trinucleotides(left, ref, right)
    if search_starts is None:
        contig_indices = rng.integers(len(genome.contig_names), size=len(labels))
        offsets = genome.draw_sites(trinucleotides, rng)
    else:
        contig_indices, start_offsets = search_starts
        offsets = genome.find_next_sites(trinucleotides, start_offsets)
    return {
        "contig": contig_indices,
        "pos": offsets + 1,
        "ref": ref,
        "alt": alt,
        "channel": channels,
        "forward": is_forward,
        "signature": labels,
        "clustered": np.full(len(labels), is_clustered),
    }
