"""The per-batch steps of SigMa (Wojtowicz et al. 2019): labels and cross-validation.

In all functions, `signature_sources` and `use` are the arguments of `choose_signatures`, which
returns `signatures`, (96 channels, K). `threshold` is the largest gap within a cloud, in bases.
`starts` is the number of random initialisations of each sample's hidden Markov model.
`cohort_parameters` is a result of `stages.clouds.learn_cohort_parameters`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sigweave.catalogs.counting import select_counted_mutations
from sigweave.errors import validate_names
from sigweave.genome.intervals import CallableRegions, Genes, Intervals, StrandedIntervals
from sigweave.genome.opportunities import compute_opposite_strand_fractions
from sigweave.genome.sequence import Genome
from sigweave.sigma import summaries
from sigweave.sigma.cloud_signatures import CohortParameters
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.cross_validation import compute_held_out_scores
from sigweave.sigma.decoding import Decoding, decode_permuted, decode_sample
from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.models import MODEL_NAMES, SigmaModel
from sigweave.sigma.strands import (
    StrandSums,
    assign_strands,
    compute_event_weights,
    compute_strand_sums,
)
from sigweave.stages.sigma import LabelSummary
from sigweave.stages.signature_sources import SignatureSources, choose_signatures


@dataclass(frozen=True, eq=False)
class StrandAnnotation:
    """The annotation that assigns transcription and replication strands to mutations."""

    genome: Genome
    genes: Genes | None = None
    forks: StrandedIntervals | None = None  # directions of replication forks
    callable_intervals: Intervals | None = None

    @property
    def intervals_by_kind(self) -> dict[str, StrandedIntervals]:
        """The stranded intervals for each kind of asymmetry that has an annotation."""
        annotations = {"transcription": self.genes, "replication": self.forks}
        return {kind: intervals for kind, intervals in annotations.items() if intervals}


def label_batch(
    signature_sources: SignatureSources,
    use: Sequence[str],
    genome: Genome | None = None,
    regions: CallableRegions | None = None,
    genes: Genes | None = None,
    forks: StrandedIntervals | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Call `label_mutations` with `options`. With a `genome`, assign strands too.

    Return the `summary` and the `labels` for later jobs.
    """
    annotation = None
    if genome:
        annotation = StrandAnnotation(genome, genes, forks, regions.intervals if regions else None)
    signatures = choose_signatures(signature_sources, use)
    labels, summary = label_mutations(
        signatures=signatures, strand_annotation=annotation, **options
    )
    return {"summary": summary, "labels": labels}


def label_mutations(
    mutations: pd.DataFrame,
    signatures: pd.DataFrame,
    model: str,
    threshold: int,
    starts: int,
    seed: int,
    cohort_parameters: CohortParameters | None = None,
    strand_annotation: StrandAnnotation | None = None,
) -> tuple[pd.DataFrame, LabelSummary]:
    """Assign a signature to each single substitution. Return the label table and its summary.

    The "extended" `model` needs `cohort_parameters`, learned with `fold_count` 0.
    """
    sbs_table = select_counted_mutations(mutations, "SBS96")
    sigma_model = _create_model(model, signatures, threshold, cohort_parameters)
    observed_prior, null_prior = cohort_parameters.priors if cohort_parameters else (None, None)

    decodings = []
    null_dependent_counts = []
    null_exposures = []
    for substitutions, random_starts in _iter_sample_inputs(sbs_table, signatures, starts, seed):
        if cohort_parameters:
            random_starts = replace(random_starts, cloud_spectra=cohort_parameters.spectra[0])
        dependent_count, posterior_counts = decode_permuted(
            substitutions, sigma_model, random_starts, null_prior
        )
        null_dependent_counts.append(dependent_count)
        null_exposures.append(posterior_counts)
        decodings.append(decode_sample(substitutions, sigma_model, random_starts, observed_prior))

    signature_names = [*signatures, *(cohort_parameters.names if cohort_parameters else ())]
    labels = summaries.build_label_table(sbs_table, decodings, signature_names, threshold)
    strand_sums: dict[str, StrandSums] = {}
    if strand_annotation:
        labels, strand_sums = _annotate_strands(labels, decodings, strand_annotation)
    exposures = summaries.build_exposure_table(labels, decodings)
    transitions = np.sum([decoding.transitions for decoding in decodings], axis=0)
    del decodings  # release memory
    return labels, LabelSummary(
        samples=summaries.build_sample_table(labels, null_dependent_counts),
        exposures=exposures.assign(expected_by_chance=np.ravel(null_exposures)),
        label_counts=summaries.count_cohort_labels(labels),
        transitions=transitions,
        strand_sums=strand_sums,
    )


def cross_validate_batch(
    mutations: pd.DataFrame,
    signature_sources: SignatureSources,
    cohort_parameters: CohortParameters,
    threshold: int,
    restricted_to: Sequence[str],
    starts: int,
    seed: int,
    use: Sequence[str] = (),
) -> pd.DataFrame:
    """Return each model's held-out log-likelihood and gain over the mixture, by sample, in nats.

    `cohort_parameters` has one row per fold. The "restricted" model is included only if
    `restricted_to` names its dependent signatures.
    """
    signatures = choose_signatures(signature_sources, use)
    signature_names = list(signatures)
    validate_names(restricted_to, signature_names, "sigma.restricted_to")
    restricted_indices = tuple(map(signature_names.index, restricted_to))
    models = {
        name: SigmaModel(name, len(signature_names), threshold, restricted_indices)
        for name in MODEL_NAMES
        if name != "restricted" or restricted_to
    }
    models["extended"] = _create_model("extended", signatures, threshold, cohort_parameters)

    rows = []
    sbs_table = select_counted_mutations(mutations, "SBS96")
    for substitutions, random_starts in _iter_sample_inputs(sbs_table, signatures, starts, seed):
        scores = compute_held_out_scores(
            substitutions, list(models.values()), random_starts, cohort_parameters
        )
        rows += [
            (random_starts.sample, name, threshold, score - scores[0], score)
            for name, score in zip(["mixture", *models], scores, strict=True)
        ]
    return pd.DataFrame(rows, columns=["sample", "model", "threshold", "gain", "log_likelihood"])


def _create_model(
    name: str, signatures: pd.DataFrame, threshold: int, cohort_parameters: CohortParameters | None
) -> SigmaModel:
    """Return the model `name` with a state for each of `signatures` and each cloud signature."""
    if not cohort_parameters:
        return SigmaModel(name, signatures.shape[1], threshold)
    rank = signatures.shape[1] + len(cohort_parameters.names)
    return SigmaModel(name, rank, threshold, is_stranded=cohort_parameters.is_stranded)


def _iter_sample_inputs(
    sbs_table: pd.DataFrame, signatures: pd.DataFrame, start_count: int, seed: int
) -> Iterator[tuple[Substitutions, RandomStarts]]:
    """Yield each sample's substitutions and its random starts, which are seeded by its name."""
    emissions = np.ascontiguousarray(signatures.T)
    for sample, substitutions in summaries.iter_samples(sbs_table):
        yield substitutions, RandomStarts(emissions, sample, start_count, seed)


def _annotate_strands(
    labels: pd.DataFrame, decodings: Sequence[Decoding], annotation: StrandAnnotation
) -> tuple[pd.DataFrame, dict[str, StrandSums]]:
    """Return `labels` with a `<kind>_strand` column, and asymmetry statistics, for each kind."""
    # The weights correct for the strands' base composition, and count each cloud as one event.
    weights = compute_opposite_strand_fractions(
        annotation.genome, labels["locus"].to_numpy(), annotation.callable_intervals
    )
    weights *= compute_event_weights(labels)
    strands_by_kind = {
        kind: assign_strands(labels, kind, intervals)
        for kind, intervals in annotation.intervals_by_kind.items()
    }
    columns = {f"{kind}_strand": strands for kind, strands in strands_by_kind.items()}
    return labels.assign(**columns), compute_strand_sums(strands_by_kind, weights, decodings)
