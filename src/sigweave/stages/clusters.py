"""The steps that class each cloud (a run of nearby substitutions): chance, omikli or kataegis.

They are apart from `stages.labelling`, so that a new sample does not repeat other batches' fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from sigweave.io.gzip_shards import write_shards
from sigweave.results.tables import Cohort
from sigweave.sigma.cloud_tables import build_cloud_table
from sigweave.sigma.clouds import CLOUD_CLASSES
from sigweave.sigma.local_rates import AssaySpacings, ThinnedSample
from sigweave.sigma.summaries import INTERNAL_COLUMNS, iter_samples
from sigweave.stages.clouds import iter_substitution_tables, map_sample_subset
lazy from sigweave.sigma.clusters import ClusterModel, find_clusters

# The types of clusters are learned from samples with about this many mutations in all.
_TRAINING_MUTATIONS = 300_000
_MIN_TRAINING_SAMPLES = 30


@dataclass(frozen=True, eq=False)
class CloudClassification:
    """The class of each cloud of one batch, and totals by class."""

    clouds: pd.DataFrame  # one row per cloud, with its class and q-value
    samples: pd.DataFrame  # one row per sample: null expectation, p-value and cloud counts
    spectra: pd.Series  # mutation counts by class and channel
    signatures: pd.Series  # mutation counts by class and signature


def learn_cluster_model(
    batches: Sequence[pd.DataFrame], cohort: Cohort, threshold: int
) -> ClusterModel:
    """Estimate what the classification needs from the whole cohort.

    `batches` are tables of mutations, and are iterated twice. `threshold` is the largest gap
    within a cloud, in bases.
    """
    samples = map_sample_subset(
        lambda _, sample: ThinnedSample.from_substitutions(sample),
        iter_substitution_tables(batches),
    )
    spacings = AssaySpacings.from_samples(list(samples.values()), cohort.callable_intervals)

    total_counts = np.cumsum([sample.mutation_count for sample in samples.values()])
    sample_count = max(int(total_counts.searchsorted(_TRAINING_MUTATIONS)), _MIN_TRAINING_SAMPLES)
    names = list(samples)[:sample_count]
    training_batches = iter_substitution_tables(
        batch[batch["sample"].isin(names)] for batch in batches
    )
    training_samples = chain.from_iterable(map(iter_samples, training_batches))
    return ClusterModel.from_samples(training_samples, names, threshold, spacings)


def classify_batch(labels: pd.DataFrame, cluster_model: ClusterModel) -> dict[str, Any]:
    """Return the batch's `classification`, and a writer of its rows of mutations.tsv.gz."""
    mutations, classification = classify_clouds(labels, cluster_model)
    return {
        "classification": classification,
        "shards": partial(write_shards, [mutations], list(mutations)),
    }


def classify_clouds(
    labels: pd.DataFrame, cluster_model: ClusterModel
) -> tuple[pd.DataFrame, CloudClassification]:
    """Class the clouds of a label table. Return its published form, and the classification.

    The published table has each mutation's `cloud`, numbered from 1 within a sample, and `class`.
    """
    calls_by_sample = {
        sample: find_clusters(substitutions, cluster_model)
        for sample, substitutions in iter_samples(labels)
    }
    sample_calls = calls_by_sample.values()
    class_codes = np.concatenate([calls.classes for calls in sample_calls])
    cloud_numbers = np.concatenate([np.arange(len(calls.classes)) + 1 for calls in sample_calls])
    classes = pd.Categorical.from_codes(class_codes, pd.Index(CLOUD_CLASSES))

    in_cloud = (labels["region"] == "cloud").to_numpy()
    cloud_indices = np.where(in_cloud, labels["opens_cloud"].to_numpy().cumsum() - 1, -1)
    mutations = labels.drop(columns=INTERNAL_COLUMNS)
    mutations["cloud"] = pd.array(cloud_numbers, "Int32").take(cloud_indices, allow_fill=True)
    mutations["class"] = classes.take(cloud_indices, allow_fill=True)

    clouds = build_cloud_table(labels[in_cloud])
    clouds["class"] = classes
    clouds["q_value"] = np.concatenate([calls.q_values for calls in sample_calls])
    clouds["cloud"] = cloud_numbers
    sample_rows = [
        (
            calls.expected_cloud_fraction,
            calls.excess_p_value,
            *np.bincount(calls.classes, minlength=len(CLOUD_CLASSES))[1:],  # without "chance"
        )
        for calls in sample_calls
    ]
    sample_columns = ["chance_share", "excess_p_value", *CLOUD_CLASSES[1:]]
    members = mutations.loc[in_cloud, ["class", "channel", "signature"]]
    return mutations, CloudClassification(
        clouds=clouds.astype({"signatures": "str"}),
        samples=pd.DataFrame(sample_rows, list(calls_by_sample), sample_columns),
        spectra=members.groupby(["class", "channel"], observed=False).size(),
        signatures=members.groupby(["class", "signature"], observed=False).size(),
    )
