"""What a sample's spectra say about its sequencing: the assay, and faults of the variant calls."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigweave.aetiology.network import ARTEFACT, GERMLINE, Network, load_bundled_network
from sigweave.aetiology.profiles import (
    build_assay_features,
    build_profiles,
    compute_opportunities,
    divide_substitutions,
    mask_uncalled_classes,
)
from sigweave.aetiology.scores import ProcessScores
from sigweave.exposures.assays import (
    EXOME,
    GENOME,
    PANEL,
    SampleAssays,
    get_human_context_fractions,
)

# The assays that a cohort can have. Among genomes, a sample with few mutations is likelier to be a
# branch of a phylogeny than a panel, and as a panel it would seem hypermutated.
_COHORT_KINDS = ((GENOME,), (EXOME,), (PANEL,), (GENOME, EXOME), (EXOME, PANEL))
_OUTLIER_PROBABILITY = 1e-3  # of a genome or an exome in a cohort of other assays
_MIXTURE_LOG_ODDS = -10  # of a cohort with two assays, against one


def infer_assay_kinds(
    spectra: Mapping[str, pd.DataFrame],
    samples: pd.Index,
    genome_contexts: pd.Series | None = None,
    network: Network | None = None,
) -> pd.Series:
    """Return `GENOME`, `EXOME` or `PANEL` for each of `samples`.

    The cohort has the one or two assays that explain it best, and each sample the likeliest of
    those. Only overwhelming evidence gives a sample another. `genome_contexts` are the
    trinucleotide counts of the genome, if it is known.
    """
    network = network or load_bundled_network("assays")
    profiles = mask_uncalled_classes(build_profiles(spectra, None, samples))
    if genome_contexts is not None:
        contexts = pd.DataFrame([genome_contexts, get_human_context_fractions(GENOME)])
        actual, human = compute_opportunities(contexts)
        profiles = divide_substitutions(profiles, actual / human)
    features = build_assay_features(profiles)
    has_mutations = features.any(axis=1)
    if not has_mutations.any():
        return pd.Series(GENOME, samples, dtype="str")
    # A posterior over its prior is proportional to the likelihood.
    likelihoods = 1 + np.exp(-network.prior_log_odds)
    likelihoods = likelihoods / (1 + np.exp(-network.compute_log_odds(features).clip(-50)))
    likelihoods[~has_mutations] = 1
    kinds = likelihoods.columns

    def build_prior(cohort_kinds: tuple[str, ...]) -> np.ndarray:
        outlier_prior = _OUTLIER_PROBABILITY * (kinds != PANEL)
        return np.where(kinds.isin(cohort_kinds), 1 / len(cohort_kinds), outlier_prior)

    def compute_log_evidence(cohort_kinds: tuple[str, ...]) -> float:
        log_prior = _MIXTURE_LOG_ODDS * (len(cohort_kinds) - 1)
        return float(np.log(likelihoods @ build_prior(cohort_kinds)).sum() + log_prior)

    posteriors = likelihoods * build_prior(max(_COHORT_KINDS, key=compute_log_evidence))
    return posteriors.idxmax(axis=1).astype("str").set_axis(samples)


def flag_samples(spectra: Mapping[str, pd.DataFrame], assays: SampleAssays) -> dict[str, pd.Series]:
    """Return a boolean mask by sample for each quality flag that the spectra determine."""
    scores = ProcessScores(load_bundled_network("processes"), assays, spectra)
    return {
        "tumor_only": scores.find_contaminated_samples(GERMLINE),
        "mostly_artefacts": scores.find_contaminated_samples(ARTEFACT),
    }
