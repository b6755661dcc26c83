"""Cross-validation of the SigMa models against one multinomial mixture, holding out contigs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sigweave.sigma.cloud_signatures import CloudCounts, CohortParameters
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.fitting import RandomStarts, create_hmm, select_sky_counts
from sigweave.sigma.models import SigmaModel


def compute_held_out_scores(
    mutations: Substitutions,
    models: Sequence[SigmaModel],
    starts: RandomStarts,
    cohort_parameters: CohortParameters,
) -> np.ndarray:
    """Return the held-out log-likelihoods, in nats, of one mixture and then of each of `models`.

    The models have one threshold. `cohort_parameters` has an entry for each fold, fitted without
    it. Log-likelihoods are summed over folds; then the median over starts is taken.
    """
    threshold, fold_count = models[0].threshold, len(cohort_parameters.priors)
    counts = CloudCounts.from_substitutions(mutations, threshold, fold_count)
    folds = np.flatnonzero(counts.total.any(axis=1))
    if len(folds) < 2:  # holding out the only fold would leave no training data
        return np.zeros(1 + len(models))
    fold_by_fit = folds.repeat(starts.count)

    def sum_over_folds(scores: np.ndarray) -> float:
        return float(np.median(scores.reshape(len(folds), starts.count).sum(axis=0)))

    def score_mixture(weights: np.ndarray, fold_counts: np.ndarray) -> np.ndarray:
        return np.vecdot(np.log(weights @ starts.emissions), fold_counts[fold_by_fit])

    training_counts = counts.total.sum(axis=0) - counts.total[folds]
    training_sky_counts = counts.sky.sum(axis=0) - counts.sky[folds]
    mixture_weights = starts.fit_mixture_weights(training_counts)
    sky_weights = starts.fit_mixture_weights(
        select_sky_counts(training_sky_counts, training_counts)
    )
    sky_scores = score_mixture(sky_weights, counts.sky)

    cloud_mutations = mutations[mutations.is_in_cloud(threshold)]
    is_held_out = np.eye(fold_count, dtype=bool)[fold_by_fit]
    scores = [sum_over_folds(score_mixture(mixture_weights, counts.total))]
    for model in models:
        cloud_spectra, priors = starts.cloud_spectra, None
        if model.is_extended:
            cloud_spectra = cohort_parameters.spectra[fold_by_fit]
            priors = cohort_parameters.priors[fold_by_fit]
        parameters = np.tile(starts.draw_parameters(model), (len(folds), 1))
        hmm = create_hmm(
            model, starts.signatures, cloud_spectra, sky_weights, parameters, ~is_held_out
        )
        hmm = hmm.fit(model.encode_training_clouds(cloud_mutations), priors)
        held_out_hmm = replace(hmm, fold_masks=is_held_out)
        cloud_scores = held_out_hmm.compute_log_likelihood(model.encode_clouds(cloud_mutations))
        scores.append(sum_over_folds(sky_scores + cloud_scores))
    return np.array(scores)
