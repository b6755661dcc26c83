"""Types of clusters, and the likelihood ratio of a cloud with a cluster against a chance cloud.

A cluster is a run of consecutive mutations in a cloud; the cloud's other mutations are independent.
Each type has a spectrum, a distribution of gaps, a geometric size and a strand coordination, which
are learned from the cohort by EM. Each sample has its own number of clusters of each type.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

_CHANNEL_COUNT = 96
# The types' priors, which are also the start of the fit. Type 0 has each sample's own spectrum.
_PRIOR_MEAN_GAPS = np.array([300, 10, 300, 300])  # bases
_PRIOR_EXTENSION_PROBABILITIES = np.array([0.5, 0.2, 0.3, 0.85])
_PRIOR_COORDINATIONS = np.array([0.3, 0.3, 0.8, 0.8])
_PRIOR_WEIGHT = 20  # gaps; a spectrum's prior is 96 mutations
_TYPE_COUNT = len(_PRIOR_MEAN_GAPS)
# Per sample and type. By Markov's inequality, a sample without clusters has a cloud with posterior
# odds of 19 with a probability of at most 4 * 0.1 / 19. The rest of 5% allows for estimated rates.
_PRIOR_CLUSTER_COUNT = 0.1
_INITIAL_CLUSTER_FRACTION = 0.025  # of clouds, by type; from zero, a weak type is never learned
_COHORT_ITERATIONS = 15
_SAMPLE_ITERATIONS = 10
_LOG_ZERO = -1e6  # finite, so that cumulative sums can cross from one cloud to the next


@dataclass(frozen=True, eq=False)
class CloudFeatures:
    """The mutations in clouds, and their null model. Each array is (cloud mutations,).

    Values that refer to the previous mutation are arbitrary for the first mutation of a cloud.
    """

    opens_cloud: np.ndarray
    channels: np.ndarray
    log_channel_probabilities: np.ndarray  # under the sample's own spectrum
    gap_bins: np.ndarray  # floor(log2) of the distance to the previous mutation
    log_densities: np.ndarray  # of independent mutations per base, at that distance
    strand_ratios: np.ndarray  # 1 / null probability if on the previous one's strand, else 0

    def __getitem__(self, rows: slice) -> CloudFeatures:
        """Return a copy of `rows`."""
        return CloudFeatures(*(getattr(self, field.name)[rows].copy() for field in fields(self)))

    @classmethod
    def from_parts(cls, parts: Sequence[CloudFeatures]) -> CloudFeatures:
        return cls(
            *(
                np.concatenate([getattr(part, field.name) for part in parts])
                for field in fields(cls)
            )
        )


@dataclass(frozen=True, eq=False)
class ClusterTypes:
    """The parameters of each type of cluster."""

    spectra: np.ndarray  # (types, 96); row 0 is unused
    gap_densities: np.ndarray  # (types, gap bins), per base
    extension_probabilities: np.ndarray  # (types,): that a cluster has one more mutation
    coordinations: np.ndarray  # (types,): that a mutation copies the previous one's strand

    @classmethod
    def from_samples(
        cls, samples: Sequence[CloudFeatures], mutation_counts: Sequence[float], threshold: int
    ) -> ClusterTypes:
        """Fit the types to `samples`, each of which holds the clouds of `mutation_counts`."""
        bin_edges = np.minimum(2 ** np.arange(int(threshold).bit_length() + 1), threshold + 1)
        bin_widths = np.diff(bin_edges)
        # A Lomax distribution, whose heavy tail excludes no gap.
        prior_gaps = -np.diff(1 / (1 + bin_edges / _PRIOR_MEAN_GAPS[:, None]))
        prior_gaps /= prior_gaps.sum(axis=1, keepdims=True)
        features = CloudFeatures.from_parts(samples)
        # That of all clouds: a uniform prior would miss clusters in the commonest channels.
        prior_channels = np.bincount(features.channels, minlength=_CHANNEL_COUNT) + 1.0
        prior_channels /= prior_channels.mean()
        types = cls(
            np.tile(prior_channels / _CHANNEL_COUNT, (_TYPE_COUNT, 1)),
            prior_gaps / bin_widths,
            _PRIOR_EXTENSION_PROBABILITIES,
            _PRIOR_COORDINATIONS,
        )
        cloud_counts = [sample.opens_cloud.sum() for sample in samples]
        sample_indices = np.repeat(np.arange(len(samples)), cloud_counts)  # by cloud
        cloud_indices = np.cumsum(features.opens_cloud) - 1
        cluster_counts = np.tile(cloud_counts, (_TYPE_COUNT, 1)) * _INITIAL_CLUSTER_FRACTION
        for _ in range(_COHORT_ITERATIONS if len(sample_indices) else 0):
            runs = _RunWeights(features, types)
            frequencies = (cluster_counts + _PRIOR_CLUSTER_COUNT) / np.maximum(mutation_counts, 1)
            log_frequencies = np.log(frequencies)[:, sample_indices]
            log_odds = log_frequencies + runs.compute_log_ratios(min_size=2)
            log_totals = np.logaddexp.reduce(log_odds, axis=0, initial=0)
            cluster_counts = _sum_by_code(
                np.exp(log_odds - log_totals), sample_indices, len(samples)
            )
            starts, links = runs.compute_posteriors(
                (log_frequencies - log_totals)[:, cloud_indices]
            )

            channel_counts = _sum_by_code(starts + links, features.channels, _CHANNEL_COUNT)
            channel_counts += prior_channels
            gap_counts = _sum_by_code(links, features.gap_bins, len(bin_widths))
            link_counts = links.sum(axis=1) + _PRIOR_WEIGHT
            extension_counts = links.sum(axis=1) - starts.sum(axis=1)
            copy_counts = (links * (1 - (1 - types.coordinations[:, None]) / runs.strands)).sum(1)
            types = cls(
                channel_counts / channel_counts.sum(axis=1, keepdims=True),
                (gap_counts + _PRIOR_WEIGHT * prior_gaps) / link_counts[:, None] / bin_widths,
                (extension_counts + _PRIOR_WEIGHT * _PRIOR_EXTENSION_PROBABILITIES) / link_counts,
                (copy_counts + _PRIOR_WEIGHT * _PRIOR_COORDINATIONS) / link_counts,
            )
        return types

    def compute_posteriors(
        self, features: CloudFeatures, mutation_count: int, min_size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return two probabilities for each cloud of one sample of `mutation_count` mutations.

        The first is that it has no cluster: the local false discovery rate. The second is that its
        cluster, if it has one, has at least `min_size` mutations.
        """
        if not len(features.channels):
            return np.empty(0), np.empty(0)
        runs = _RunWeights(features, self)
        log_ratios = runs.compute_log_ratios(min_size=2)
        log_scales = log_ratios.max(axis=0)  # dividing by this avoids overflow
        ratios = np.exp(log_ratios - log_scales)
        null_weights = mutation_count * np.exp(-log_scales)
        cluster_counts = np.full((_TYPE_COUNT, 1), _PRIOR_CLUSTER_COUNT)
        # Without the prior, which would accumulate in a type that resembles chance.
        for _ in range(_SAMPLE_ITERATIONS):
            weights = cluster_counts * ratios
            posteriors = weights / (null_weights + weights.sum(axis=0))
            cluster_counts = posteriors.sum(axis=1, keepdims=True)
        # A cloud is no evidence for its own prior.
        other_counts = cluster_counts - posteriors + _PRIOR_CLUSTER_COUNT
        cluster_weights = (other_counts * ratios).sum(axis=0)
        large_ratios = np.exp(runs.compute_log_ratios(min_size) - log_scales)
        return (
            null_weights / (null_weights + cluster_weights),
            (other_counts * large_ratios).sum(axis=0) / cluster_weights,
        )


class _RunWeights:
    """Sums of likelihood ratios over all runs, for each type. Arrays are (types, cloud mutations).

    A run's log ratio is its first mutation's `log_starts`, plus a term for each further mutation.
    `log_cumulative` is the cumulative sum of those terms.
    """

    def __init__(self, features: CloudFeatures, types: ClusterTypes) -> None:
        extensions = types.extension_probabilities[:, None]
        log_channels = np.log(types.spectra)[:, features.channels]
        log_channels -= features.log_channel_probabilities
        log_channels[0] = 0
        self.strands = 1 + types.coordinations[:, None] * (features.strand_ratios - 1)
        log_links = np.log(extensions * types.gap_densities)[:, features.gap_bins]
        log_links += log_channels + np.log(self.strands) - features.log_densities
        self.cloud_starts = np.flatnonzero(features.opens_cloud)
        log_links[:, self.cloud_starts] = _LOG_ZERO
        self.log_starts = log_channels + np.log(1 / extensions - 1)
        self.log_cumulative = np.cumsum(log_links, axis=1)
        # Over the runs that start at or before each mutation.
        self.log_prefixes = np.logaddexp.accumulate(self.log_starts - self.log_cumulative, axis=1)

    def compute_log_ratios(self, min_size: int) -> np.ndarray:
        """Return the log of the sum over each cloud's runs of `min_size` or more."""
        log_ends = self.log_cumulative + _shift_values(self.log_prefixes, min_size - 1)
        return np.logaddexp.reduceat(log_ends, self.cloud_starts, axis=1)

    def compute_posteriors(self, log_factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities that each mutation starts a cluster, and that it extends one.

        `log_factors` turn a run's likelihood ratio into its posterior probability.
        """
        reversed_suffixes = np.logaddexp.accumulate(self.log_cumulative[:, ::-1], axis=1)
        next_suffixes = _shift_values(reversed_suffixes, 1)[:, ::-1]
        log_starts = self.log_starts - self.log_cumulative + next_suffixes
        log_links = _shift_values(self.log_prefixes, 1) + reversed_suffixes[:, ::-1]
        return np.exp(log_starts + log_factors), np.exp(log_links + log_factors)


def _shift_values(log_values: np.ndarray, offset: int) -> np.ndarray:
    """Return `log_values` moved right by `offset` columns, and filled with minus infinity."""
    shifted = np.full_like(log_values, -np.inf)
    shifted[:, offset:] = log_values[:, :-offset]
    return shifted


def _sum_by_code(values: np.ndarray, codes: np.ndarray, code_count: int) -> np.ndarray:
    """Sum the columns of `values` that have the same code."""
    return np.array([np.bincount(codes, row, code_count) for row in values])
