"""Decomposition of de novo signatures into known ones, and their similarity."""

from dataclasses import replace

import numpy as np
import pandas as pd
lazy from scipy.optimize import nnls

from sigweave.exposures import model
from sigweave.exposures.names import get_caution, is_artefact
lazy from sigweave.exposures.refit import fit_exposures

# A de novo signature is decomposed as a tumour of this many mutations, because it is no more
# precise than the spectrum of such a tumour.
_PSEUDO_MUTATION_COUNT = 2000
# Caps the prior: a signature that most tumours have is not thereby a part of other signatures.
_MAX_PART_LOG_ODDS = -1.5
_MIN_PART_FRACTION = 0.05
_FALLBACK_DISPERSION = 0.033  # negative binomial, for alphabets without learned noise


def decompose_signatures(de_novo: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Refit each `de_novo` signature to the `reference`. Both are channels x signatures.

    Return a row for each reference `part` of each de novo `signature`, largest `share` first.
    """
    reference = reference.loc[de_novo.index]
    parameters = model.get_refit_parameters(de_novo.index)
    prior = model.build_signature_prior(reference.columns, parameters)
    prior = replace(prior, log_odds=prior.log_odds.clip(max=_MAX_PART_LOG_ODDS))
    # A signature has no sampling noise to choose a model by, so prefer the noise of real tumours.
    if parameters:
        noise_models = model.build_learned_noise_models(parameters)
    else:
        noise_models = [model.build_independent_noise_model(len(de_novo), _FALLBACK_DISPERSION)]
    pseudo_counts = (de_novo / de_novo.sum()).T.to_numpy() * _PSEUDO_MUTATION_COUNT
    estimates = fit_exposures(
        pseudo_counts, reference.T.to_numpy(), prior=prior, noise_models=noise_models
    )

    min_exposure = _MIN_PART_FRACTION * _PSEUDO_MUTATION_COUNT
    exposures = np.where(estimates.exposures >= min_exposure, estimates.exposures, 0)
    signature_indices, part_indices = np.nonzero(exposures)
    part_names = reference.columns[part_indices]
    totals = exposures.sum(axis=1)
    fractions = exposures[signature_indices, part_indices] / totals[signature_indices]
    parts = pd.DataFrame(
        {
            "signature": de_novo.columns[signature_indices],
            "part": part_names,
            "share": fractions,
            "detection": estimates.detection[signature_indices, part_indices],
            "artefact": np.array([*map(is_artefact, part_names)], bool),
            "caution": part_names.map(get_caution),
        }
    )
    return parts.iloc[np.lexsort((-fractions, signature_indices))].reset_index(drop=True)


def compute_cosines(signature: pd.Series, candidates: pd.DataFrame) -> pd.Series:
    """Return the cosine similarity of `signature` to each column of `candidates`."""
    candidate_norms = np.linalg.norm(candidates, axis=0).clip(1e-300)
    return signature @ candidates / candidate_norms / np.linalg.norm(signature)


def compute_best_blend_cosine(signature: pd.Series, reference: pd.DataFrame) -> float:
    """Return the highest cosine of `signature` to any non-negative combination of `reference`."""
    weights, _ = nnls(reference.to_numpy(), signature.to_numpy())
    return float(np.linalg.norm(reference @ weights) / np.linalg.norm(signature))
