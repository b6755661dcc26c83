"""Assignment of a signature to each substitution: Viterbi decoding, then a vote over starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.fitting import RandomStarts, permute_sample
from sigweave.sigma.mixture import compute_responsibilities
from sigweave.sigma.models import CloudSequences, SigmaModel
from sigweave.sigma.transitions import count_transitions

_MUTATION_CHUNK_SIZE = 20_000  # bounds the memory of paths and posteriors
_MAX_PERMUTED_STARTS = 7  # random starts of `decode_permuted`
_SKY, _CLOUD = 0, 1  # indices into `clouds.REGIONS`


@dataclass(frozen=True, eq=False)
class Decoding:
    """One sample's labels, among K signatures. The first six arrays are (mutations,)."""

    in_cloud: np.ndarray
    dependent: np.ndarray  # whether most starts put the mutation in a sequence-dependent state
    signature: np.ndarray  # the signature index that most starts chose
    probability: np.ndarray  # the posterior of `signature`, averaged over starts
    agreement: np.ndarray  # the fraction of starts that chose `signature`
    sequence_free: np.ndarray  # the signature index under one mixture over all mutations
    posterior_counts: np.ndarray  # (regions, K): sums of posteriors in the sky and in clouds
    label_counts: np.ndarray  # (starts, regions, K)
    transitions: np.ndarray  # (starts, K, K): adjacent pairs of dependent mutations
    # Yields chunks of (mutation indices, their posteriors as (mutations, K)).
    iter_posteriors: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]]


def decode_sample(
    mutations: Substitutions,
    model: SigmaModel,
    starts: RandomStarts,
    prior: np.ndarray | None = None,
) -> Decoding:
    """Fit `model` to one sample and label its mutations.

    `prior` holds the extended model's Dirichlet pseudo-counts.
    """
    rank = model.rank
    in_cloud = mutations.is_in_cloud(model.threshold)
    cloud_mutations = mutations[in_cloud]
    clouds = model.encode_clouds(cloud_mutations)
    hmm = starts.create_hmm(model, mutations).fit(
        model.encode_training_clouds(cloud_mutations), prior
    )

    # Label all mutations as sky, where the label depends only on the channel.
    responsibilities = compute_responsibilities(hmm.emissions, hmm.sky_weights)
    channel_labels = responsibilities.argmax(axis=2).T.astype(np.int16)  # (channels, starts)
    channel_posteriors = responsibilities.mean(axis=0)  # (channels, K)
    channel_signature, channel_agreement = _find_majority_labels(channel_labels, rank)
    signature = channel_signature[mutations.channels]
    agreement = channel_agreement[mutations.channels]
    probability = channel_posteriors.astype(np.float32)[mutations.channels, signature]
    dependent = np.zeros(len(mutations), bool)

    sky_counts = np.bincount(mutations.channels[~in_cloud], minlength=len(channel_labels))
    posterior_counts = np.zeros((2, rank))
    posterior_counts[_SKY] = sky_counts @ channel_posteriors
    label_counts = np.zeros((starts.count, 2, rank))
    label_counts[:, _SKY] = [
        np.bincount(column, weights=sky_counts, minlength=rank) for column in channel_labels.T
    ]

    # Overwrite the labels of cloud mutations. The sky-like state keeps the channel's label.
    transitions = np.zeros((starts.count, rank, rank), int)
    cloud_rows = np.flatnonzero(in_cloud)
    for chunk_slice, chunk in _iter_cloud_chunks(clouds):
        rows = cloud_rows[chunk_slice]
        paths, _ = hmm.decode_viterbi(chunk)
        posteriors = hmm.compute_posteriors(chunk)
        is_dependent = paths < rank
        labels = np.where(is_dependent, paths, channel_labels[chunk.channels])
        signature[rows], agreement[rows] = _find_majority_labels(labels, rank)
        probability[rows] = posteriors[np.arange(len(rows)), signature[rows]]
        dependent[rows] = is_dependent.mean(axis=1) > 0.5
        posterior_counts[_CLOUD] += posteriors.sum(axis=0)
        label_counts[:, _CLOUD] += _count_labels(labels.T, rank)
        transitions += count_transitions(paths, chunk, rank)

    def iter_posteriors() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        sky_rows = np.flatnonzero(~in_cloud)
        for rows in np.array_split(sky_rows, len(sky_rows) // _MUTATION_CHUNK_SIZE + 1):
            yield rows, channel_posteriors[mutations.channels[rows]]
        for chunk_slice, chunk in _iter_cloud_chunks(clouds):
            yield cloud_rows[chunk_slice], hmm.compute_posteriors(chunk)

    return Decoding(
        in_cloud=in_cloud,
        dependent=dependent,
        signature=signature,
        probability=probability,
        agreement=agreement,
        sequence_free=_assign_sequence_free_labels(mutations, starts),
        posterior_counts=posterior_counts,
        label_counts=label_counts,
        transitions=transitions,
        iter_posteriors=iter_posteriors,
    )


def decode_permuted(
    mutations: Substitutions, model: SigmaModel, starts: RandomStarts, prior: np.ndarray | None
) -> tuple[int, np.ndarray]:
    """Decode the sample with its mutations permuted over its positions, as a negative control.

    Return the number of dependent mutations, and `Decoding.posterior_counts`.
    """
    reduced_starts = replace(starts, count=min(starts.count, _MAX_PERMUTED_STARTS))
    permuted = permute_sample(mutations, starts.sample, starts.seed)
    decoding = decode_sample(permuted, model, reduced_starts, prior)
    return int(decoding.dependent.sum()), decoding.posterior_counts


def _assign_sequence_free_labels(mutations: Substitutions, starts: RandomStarts) -> np.ndarray:
    """Return each mutation's most probable signature under one mixture over all mutations."""
    mean_weights = starts.fit_mixture_weights(starts.count_channels(mutations)).mean(axis=0)
    channel_labels = (mean_weights * starts.emissions.T).argmax(axis=1)
    return channel_labels.astype(np.int16)[mutations.channels]


def _find_majority_labels(labels: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mode of each row of `labels`, (rows, starts), and its fraction of the starts."""
    votes = _count_labels(labels, rank)
    agreement = votes.max(axis=1) / labels.shape[1]
    return votes.argmax(axis=1).astype(np.int16), agreement.astype(np.float32)


def _count_labels(labels: np.ndarray, rank: int) -> np.ndarray:
    """Return the count of each label in each row of `labels`: (rows, K)."""
    cells = labels + rank * np.arange(len(labels))[:, None]
    return np.bincount(cells.ravel(), minlength=len(labels) * rank).reshape(-1, rank)


def _iter_cloud_chunks(clouds: CloudSequences) -> Iterator[tuple[slice, CloudSequences]]:
    """Yield whole clouds in chunks of about `_MUTATION_CHUNK_SIZE` mutations, with their rows."""
    chunk_indices = clouds.bounds[:-1] // _MUTATION_CHUNK_SIZE
    first_clouds = np.flatnonzero(np.diff(chunk_indices, prepend=-1))
    for start, stop in pairwise([*first_clouds, len(chunk_indices)]):
        bounds = clouds.bounds[start : stop + 1]
        rows = slice(bounds[0], bounds[-1])
        chunk = CloudSequences(
            bounds=bounds - bounds[0],
            channels=clouds.channels[rows],
            gap_classes=clouds.gap_classes[rows],
            strand_classes=clouds.strand_classes[rows],
            contigs=clouds.contigs[start:stop],
        )
        yield rows, chunk
