"""The cohort-level steps of SigMa, which combine the results of batches.

The per-batch steps are in `stages.labelling` and `stages.clusters`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sigweave.associations.responses import Response, ResponseSource
from sigweave.io.gzip_shards import concatenate_shards, write_gzip_table
from sigweave.results.tables import Cohort, StageResult
from sigweave.sigma.cloud_signatures import CohortParameters
from sigweave.sigma.cloud_tables import compute_breakpoint_distances
from sigweave.sigma.clouds import REGIONS
from sigweave.sigma.strands import StrandSums
from sigweave.sigma.summaries import pivot_exposures
from sigweave.stages.clouds import PermutationTests
from sigweave.stages.clusters import CloudClassification
from sigweave.stages.signature_sources import SignatureSources, choose_signatures
lazy from sigweave.associations.clouds import build_chance_table, compare_sky_with_clouds
lazy from sigweave.associations.cooccurrence import build_cooccurrence_table
lazy from sigweave.associations.inference import compute_q_values, select_one_sample_per_patient
lazy from sigweave.associations.strands import build_strand_table
lazy from sigweave.associations.transitions import build_transition_table
lazy from sigweave.stages.structural import StructuralCounts


@dataclass(frozen=True, eq=False, repr=False)
class SigmaResult(StageResult, ResponseSource):
    """SigMa's label for each substitution, and the cohort's summaries and tests.

    A cloud is a run of nearby substitutions; the isolated ones are the sky.

    Attributes
    ----------
    cohort : Cohort
        Sample metadata for later stages.
    signatures : DataFrame, shape (96, signatures)
        The signatures used, including any that were learned from clouds.
    exposures : DataFrame
        Per sample, region (sky or cloud) and signature: label counts and posterior sums.
    samples : DataFrame
        Per sample: clouds and dependent mutations, with their null expectations.
    chance : DataFrame
        The cohort's tests for an excess of clouds and of dependent mutations.
    transitions : DataFrame
        Per pair of signatures: the `enrichment` of its transitions over permuted clouds, with an
        interval and a q-value; and the paper's counts and Pearson residuals.
    sky_vs_clouds, cooccurrence : DataFrame
        Tests of each signature's enrichment in clouds, and of each pair's co-occurrence.
    spectra, relabelled, gaps : DataFrame
        Counts by region and channel; by sequence-free and final label; by cloud size and gap.
    class_spectra, class_signatures : DataFrame
        Counts by cloud class (chance, omikli or kataegis) and channel or signature.
    strands : DataFrame or None
        With genes or replication forks: each signature's strand asymmetry.
    cross_validation : DataFrame or None
        If requested: the held-out log-likelihood and gain per sample, model and threshold, in nats.
    mutations : DataFrame or None
        One row per substitution, with its `region`, `signature` and posterior `probability`, and
        outside the sky its `cloud` and that cloud's `class`.
    clouds : DataFrame or None
        One row per `sample` and `cloud`, with its `class` and `q_value`.
    """

    cohort: Cohort
    signatures: pd.DataFrame
    exposures: pd.DataFrame
    samples: pd.DataFrame
    chance: pd.DataFrame
    transitions: pd.DataFrame
    sky_vs_clouds: pd.DataFrame
    cooccurrence: pd.DataFrame
    spectra: pd.DataFrame
    relabelled: pd.DataFrame
    gaps: pd.DataFrame
    class_spectra: pd.DataFrame
    class_signatures: pd.DataFrame
    strands: pd.DataFrame | None = None
    cross_validation: pd.DataFrame | None = None
    mutations: pd.DataFrame | None = None
    clouds: pd.DataFrame | None = None

    @property
    def alphabet(self) -> str:
        return "SBS96"

    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        return build_sigma_responses(self.exposures, self.signatures, counts)

    def build_total_exposures(self) -> dict[str, pd.DataFrame]:
        return sum_region_exposures(self.exposures)


@dataclass(frozen=True, eq=False)
class LabelSummary:
    """The statistics of one batch's labels that the cohort's tables need. K counts signatures."""

    samples: pd.DataFrame  # one row per sample
    exposures: pd.DataFrame  # one row per sample, region and signature
    label_counts: dict[str, pd.Series]  # by `SigmaResult` field, each with a two-level index
    transitions: np.ndarray  # (starts, K, K): adjacent pairs of dependent mutations
    strand_sums: dict[str, StrandSums]  # by kind: "transcription" or "replication"


def concat_sorted_by_sample(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables` and stably sort them by `sample`, so that batching has no effect."""
    combined = pd.concat([table.astype({"sample": "str"}) for table in tables], ignore_index=True)
    return combined.sort_values("sample", kind="stable", ignore_index=True)


def gather_cross_validation(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Combine the results of `labelling.cross_validate_batch`."""
    return concat_sorted_by_sample(tables)


def gather_labels(
    shard_paths: Sequence[str],
    signature_sources: SignatureSources,
    use: Sequence[str],
    rearrangements: StructuralCounts | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Call `build_sigma_result` with `options`. Return it, and the writers of its large tables."""
    result = build_sigma_result(
        signatures=choose_signatures(signature_sources, use),
        junctions=rearrangements.tables["junctions"] if rearrangements else None,
        **options,
    )
    assert result.clouds is not None
    clouds = result.clouds.assign(q_value=result.clouds["q_value"].map("{:.5g}".format))
    clouds = clouds.astype(dict.fromkeys(["sample", "signatures", "q_value"], "category"))
    return {
        "result": replace(result, clouds=None),
        "tables": result,
        "mutations": partial(concatenate_shards, shard_paths),
        "clouds": partial(write_gzip_table, clouds),
    }


def build_sigma_result(
    summaries: Iterable[LabelSummary],
    classifications: Iterable[CloudClassification],
    permutation_tests: PermutationTests,
    signatures: pd.DataFrame,
    cohort: Cohort,
    cohort_parameters: CohortParameters | None = None,
    junctions: pd.DataFrame | None = None,
) -> SigmaResult:
    """Combine the results of `label_mutations` and `classify_clouds`, and run the tests.

    The tests use one sample per patient. With `junctions`, each cloud also gets its distance to
    the nearest breakpoint.
    """
    summaries = list(summaries)
    if cohort_parameters:
        cloud_columns = zip(cohort_parameters.names, cohort_parameters.spectra[0], strict=True)
        signatures = signatures.assign(**dict(cloud_columns))
    classifications = list(classifications)
    clouds = concat_sorted_by_sample(batch.clouds for batch in classifications)
    if junctions is not None:
        distances = compute_breakpoint_distances(clouds, junctions)
        clouds.insert(len(clouds.columns) - 1, "breakpoint_distance", distances)
    if cohort_parameters and not cohort_parameters.is_stranded:
        clouds[["strand", "strand_share"]] = np.nan

    samples = concat_sorted_by_sample(summary.samples for summary in summaries)
    samples = samples.set_index("sample").join(
        pd.concat(batch.samples for batch in classifications)
    )
    samples["excess_q_value"] = compute_q_values(samples.pop("excess_p_value"))
    exposures = concat_sorted_by_sample(summary.exposures for summary in summaries)

    tested_samples = select_one_sample_per_patient(samples["mutations"], cohort.patients)
    batch_order = pd.Index([name for summary in summaries for name in summary.samples["sample"]])
    tested_indices = batch_order.get_indexer(tested_samples)
    transition_counts = np.sum([summary.transitions for summary in summaries], axis=0)
    sky_vs_clouds = compare_sky_with_clouds(
        pivot_exposures(exposures, "sky", "expected"),
        pivot_exposures(exposures, "cloud", "expected"),
        pivot_exposures(exposures, "cloud", "expected_by_chance"),
        tested_samples,
    )
    counts_by_region = {
        region: pivot_exposures(exposures, region, "count").loc[tested_samples]
        for region in REGIONS
    }
    return SigmaResult(
        cohort=cohort,
        signatures=signatures,
        exposures=exposures,
        samples=samples,
        chance=build_chance_table(samples, permutation_tests.dependence_p_value),
        transitions=build_transition_table(
            transition_counts, permutation_tests.enrichment, list(signatures)
        ),
        sky_vs_clouds=sky_vs_clouds,
        cooccurrence=build_cooccurrence_table(counts_by_region),
        spectra=_sum_label_counts(summaries, "spectra"),
        relabelled=_sum_label_counts(summaries, "relabelled"),
        gaps=_sum_label_counts(summaries, "gaps"),
        class_spectra=_sum_counts(batch.spectra for batch in classifications),
        class_signatures=_sum_counts(batch.signatures for batch in classifications),
        strands=_test_strand_asymmetry(summaries, tested_indices, list(signatures)),
        clouds=clouds,
    )


def _sum_label_counts(summaries: Sequence[LabelSummary], name: str) -> pd.DataFrame:
    return _sum_counts(summary.label_counts[name] for summary in summaries)


def _sum_counts(batch_counts: Iterable[pd.Series]) -> pd.DataFrame:
    """Sum the batches' counts of mutations, which have a two-level index."""
    counts = pd.concat(batch_counts)
    return counts.groupby(level=[0, 1], observed=True).sum().reset_index(name="mutations")


def _test_strand_asymmetry(
    summaries: Sequence[LabelSummary], tested_indices: np.ndarray, signature_names: Sequence[str]
) -> pd.DataFrame | None:
    """Return one row per signature and kind of asymmetry, or None without a strand annotation."""
    tables = []
    for kind in summaries[0].strand_sums:
        arrays_by_field = zip(*(summary.strand_sums[kind] for summary in summaries), strict=True)
        tested_sums = [np.concatenate(arrays)[tested_indices] for arrays in arrays_by_field]
        table = build_strand_table(signature_names, *tested_sums)
        table.insert(1, "kind", kind)
        tables.append(table)
    if not tables:
        return None
    combined = pd.concat(tables, ignore_index=True)
    return combined.assign(q_value=compute_q_values(combined["p_value"]))


def build_sigma_responses(
    exposures: pd.DataFrame, signatures: pd.DataFrame, counts: Mapping[str, pd.DataFrame]
) -> dict[str, Response]:
    """Return the sky's and the clouds' `exposures`, for the tests against covariates."""
    sky, cloud = (pivot_exposures(exposures, region, "count") for region in REGIONS)
    # There is no per-sample catalog of cloud mutations, so each label acts as a channel.
    identity_signatures = pd.DataFrame(np.eye(cloud.shape[1]), cloud.columns, cloud.columns)
    return {
        "sigma sky": Response(sky, counts["SBS96"], signatures),
        "sigma cloud": Response(cloud, cloud.T, identity_signatures),
    }


def sum_region_exposures(exposures: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each sample's counts of SigMa's labels and of the sequence-free ones."""
    return {
        source: pivot_exposures(exposures, "sky", column)
        + pivot_exposures(exposures, "cloud", column)
        for source, column in {"sigma": "count", "sequence-free": "sequence_free"}.items()
    }
