"""Classification of clouds as chance, omikli or kataegis, by their local false discovery rate.

The null model is in `local_rates`, for each of the `assay_groups`. The alternative is in
`cluster_types`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import pdtrc

from sigweave.catalogs.kataegis import MIN_KATAEGIS_MUTATIONS
from sigweave.sigma.clouds import CLOUD_CLASSES, Substitutions
from sigweave.sigma.cluster_types import CloudFeatures, ClusterTypes
from sigweave.sigma.local_rates import AssaySpacings, LocalRates

_FALSE_DISCOVERY_RATE = 0.05
_NULL_INFLATION = 1.2  # safety factor on null expectations, which are themselves estimates
_MAX_TRAINING_ROWS = 100_000  # cloud mutations from which the types are learned


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """What the classification of one sample's clouds takes from the cohort."""

    threshold: int  # the largest gap within a cloud, in bases
    spacings: AssaySpacings
    types: ClusterTypes

    @classmethod
    def from_samples(
        cls,
        samples: Iterable[tuple[str, Substitutions]],
        sample_names: Sequence[str],
        threshold: int,
        spacings: AssaySpacings,
    ) -> ClusterModel:
        """Learn the types of clusters from those of the named `samples` in `sample_names`."""
        max_row_count = _MAX_TRAINING_ROWS // len(sample_names)
        features_by_sample = {}
        mutation_counts = {}
        for name, mutations in samples:
            if name in sample_names:
                rates = LocalRates.from_substitutions(mutations, threshold, spacings)
                rows, features = _build_cloud_features(mutations, threshold, rates)
                # Keep the clouds that start within the limit.
                stop = max_row_count + np.append(features.opens_cloud[max_row_count:], 1).argmax()
                features_by_sample[name] = features[:stop]
                mutation_counts[name] = rows[stop] if stop < len(rows) else len(mutations)
        types = ClusterTypes.from_samples(
            [features_by_sample[name] for name in sample_names],
            [mutation_counts[name] for name in sample_names],
            threshold,
        )
        return cls(threshold, spacings, types)


@dataclass(frozen=True, eq=False)
class ClusterCalls:
    """One sample's cloud classes and its excess of clouds over the null expectation."""

    q_values: np.ndarray  # (clouds,)
    classes: np.ndarray  # (clouds,): indices into `CLOUD_CLASSES`
    expected_cloud_fraction: float  # of mutations in clouds, if mutations are independent
    excess_p_value: float  # Poisson test for an excess of gaps within the threshold


def find_clusters(mutations: Substitutions, model: ClusterModel) -> ClusterCalls:
    """Classify one sample's clouds.

    A cluster is kataegis if it more likely than not has `MIN_KATAEGIS_MUTATIONS` or more.
    """
    rates = LocalRates.from_substitutions(mutations, model.threshold, model.spacings)
    rows, features = _build_cloud_features(mutations, model.threshold, rates)
    null_probabilities, kataegis_probabilities = model.types.compute_posteriors(
        features, len(mutations), MIN_KATAEGIS_MUTATIONS
    )
    q_values = _compute_q_values(null_probabilities)
    is_cluster = q_values < _FALSE_DISCOVERY_RATE
    classes = np.full(len(q_values), CLOUD_CLASSES.index("chance"))
    classes[is_cluster] = CLOUD_CLASSES.index("omikli")
    classes[is_cluster & (kataegis_probabilities > 0.5)] = CLOUD_CLASSES.index("kataegis")

    # Within a cluster, the raised local rate is due to the cluster itself.
    clustered_rows = rows[is_cluster[np.cumsum(features.opens_cloud) - 1]]
    threshold_k = rates.spacing.compute_ripley_k(model.threshold)
    hazards = rates.local * (threshold_k if len(mutations) > 1 else 0)
    hazards[:, clustered_rows] *= rates.regional[:, clustered_rows] / rates.local[:, clustered_rows]
    isolated_before, isolated_after = isolated = np.exp(-hazards)
    expected_in_clouds = len(mutations) - isolated_before @ isolated_after
    expected_short_gaps = _NULL_INFLATION * (len(mutations) - isolated.sum() / 2)
    short_gap_count = len(rows) - len(q_values)
    # The p-value is averaged over the assays, because a few mutations leave theirs uncertain.
    assay_ks = np.array(
        [spacing.compute_ripley_k(model.threshold) for spacing in model.spacings.spacings]
    )
    p_values = pdtrc(short_gap_count - 1, expected_short_gaps * assay_ks / threshold_k)
    return ClusterCalls(
        q_values=q_values,
        classes=classes,
        expected_cloud_fraction=expected_in_clouds / max(len(mutations), 1),
        excess_p_value=min(rates.assay_probabilities @ p_values, 1) if short_gap_count else 1.0,
    )


def _build_cloud_features(
    mutations: Substitutions, threshold: int, rates: LocalRates
) -> tuple[np.ndarray, CloudFeatures]:
    """Return the indices of the `mutations` that are in clouds, and their features."""
    gaps = mutations.compute_gaps()
    is_near = gaps <= threshold
    rows = np.flatnonzero(is_near | np.append(is_near[1:], False)[: len(gaps)])
    cloud_gaps = gaps[rows].clip(1, threshold)
    # The lower side may contain a region without calls, or the edge of a high-rate region.
    max_rates = np.maximum(rates.local[:, rows], rates.local[:, rows - is_near[rows]]).max(axis=0)
    densities = max_rates * rates.spacing.compute_ripley_k(cloud_gaps) / cloud_gaps
    channel_counts = np.bincount(mutations.channels, minlength=96) + 0.5

    # Strand asymmetry makes independent neighbours agree too. Without strands, all of them do.
    is_same_strand = np.append(False, mutations.forward[1:] == mutations.forward[:-1])
    far_agreements = is_same_strand[1 : len(gaps)][~is_near[1:]]
    agreement = max((np.count_nonzero(far_agreements) + 1) / (len(far_agreements) + 1), 0.5)
    return rows, CloudFeatures(
        opens_cloud=~is_near[rows],
        channels=mutations.channels[rows],
        log_channel_probabilities=np.log(channel_counts / channel_counts.sum())[
            mutations.channels[rows]
        ],
        gap_bins=np.log2(cloud_gaps).astype(np.intp),
        log_densities=np.log(_NULL_INFLATION * densities),
        strand_ratios=is_same_strand[rows] / agreement,
    )


def _compute_q_values(null_probabilities: np.ndarray) -> np.ndarray:
    """Return the mean of the `null_probabilities` that are no larger than each.

    A cloud that is more likely chance keeps its own probability. Otherwise a sample's many certain
    clusters would admit a few clouds without any evidence.
    """
    ordered = np.sort(null_probabilities)
    ranks = np.searchsorted(ordered, null_probabilities, "right")
    means = np.cumsum(ordered)[ranks - 1] / ranks
    return np.where(null_probabilities < 0.5, means, null_probabilities)
