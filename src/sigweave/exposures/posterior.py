"""The posterior over the sets of signatures that are present in one sample.

`kernels.py` has the likelihood and the search. This module selects the noise model, and averages
over the sets that the search evaluates (Bayesian model averaging).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from sigweave.catalogs.flags import MIN_INFORMATIVE_MUTATIONS
from sigweave.exposures.kernels import (
    MAX_SET_SIZE,
    MIN_MEAN_COUNT,
    MINOR_SLAB,
    CandidateSets,
    RefitKernelInput,
    RefitWorkspace,
    draw_exposures,
    fit_set,
    search_sets,
)
from sigweave.exposures.model import NoiseModel, SignaturePrior


class _SearchLimits(NamedTuple):
    max_stalled_expansions: int  # sets expanded in succession without a new best set
    max_neighbours: int  # fitted for each expanded set


_PILOT_SEARCH = _SearchLimits(max_stalled_expansions=2, max_neighbours=3)
_NOISE_MODEL_SEARCH = _SearchLimits(max_stalled_expansions=1, max_neighbours=3)
_FULL_SEARCH = _SearchLimits(max_stalled_expansions=6, max_neighbours=8)
_MAX_SET_COUNT = 300
_SCRATCH_ROW = _MAX_SET_COUNT  # an extra row of `CandidateSets`, for fits outside a search
_DRAW_COUNT = 600  # posterior draws for the credible intervals
# Negative binomial sizes.
_PILOT_NB_SIZE = 12.0  # so overdispersed that the pilot search selects only obvious signatures
_NEAR_POISSON_NB_SIZE = 300.0  # gives every mutation about the same weight
# Divides the log evidence under learned noise: real deviations have heavier tails than normal ones.
_LEARNED_NOISE_TEMPERATURE = 1.7
_MIN_RELATIVE_WEIGHT = 0.05  # of the reported set, relative to the most probable set


class Posterior:
    """Fits one sample at a time to `signatures` (K, channels), and reuses its buffers.

    For each sample call `compute_log_evidence`, then `compute_inclusion_probabilities`, then any
    of the `estimate_*` methods.
    """

    def __init__(
        self, signatures: np.ndarray, prior: SignaturePrior, noise_models: Sequence[NoiseModel]
    ) -> None:
        self._signatures = signatures
        self._log_signatures = np.log(signatures + 1e-4)
        self._prior = prior
        self._slabs = prior.stack_slabs()
        self._noise_models = noise_models
        self._signature_count, channel_count = signatures.shape
        factor_count = max(1, *(len(noise_model.loadings) for noise_model in noise_models))
        move_shape = (MAX_SET_SIZE + 1, self._signature_count + 1)
        self._workspace = RefitWorkspace(
            means=np.zeros(channel_count),
            slopes=np.zeros(channel_count),
            scores=np.zeros(channel_count),
            jacobian=np.zeros((MAX_SET_SIZE + 1, channel_count)),
            projections=np.zeros((MAX_SET_SIZE + 1, factor_count)),
            step=np.zeros(MAX_SET_SIZE),
            variances=np.zeros(MAX_SET_SIZE),
            removal_losses=np.zeros(MAX_SET_SIZE),
            move_gains=np.zeros(move_shape),
            move_exposures=np.zeros(move_shape),
            priorities=np.zeros(_MAX_SET_COUNT),
        )
        row_count = _SCRATCH_ROW + 1
        self._sets = CandidateSets(
            member_counts=np.zeros(row_count, int),
            members=np.zeros((row_count, MAX_SET_SIZE), int),
            exposures=np.zeros((row_count, MAX_SET_SIZE)),
            log_evidence=np.zeros(row_count),
            cholesky=np.zeros((row_count, MAX_SET_SIZE, MAX_SET_SIZE)),
        )

    def compute_log_evidence(self, counts: np.ndarray) -> float:
        """Select a noise model and a set for `counts` (channels,); return their log evidence."""
        prior = self._prior
        total = counts.sum()
        slab_log_odds, shapes, mean_fractions = self._slabs
        rates = shapes / (mean_fractions * total)
        self._pilot_problem = RefitKernelInput(
            counts=counts,
            nb_sizes=np.full(len(counts), _PILOT_NB_SIZE),
            whitened_loadings=np.zeros((0, len(counts))),
            signatures=self._signatures,
            log_prior=slab_log_odds + shapes * np.log(rates) - gammaln(shapes),
            gamma_shapes=shapes,
            gamma_rates=rates,
        )
        # Start with all mutations in the most probable single signature.
        initial_exposures = np.zeros(self._signature_count)
        initial_exposures[(self._log_signatures @ counts + prior.log_odds).argmax()] = total
        _, self._best_exposures = self._search(
            self._pilot_problem, initial_exposures, _PILOT_SEARCH
        )

        approximate_means = (self._best_exposures @ self._signatures + counts) / 2 + MIN_MEAN_COUNT
        best_log_evidence = -np.inf
        for noise_model in self._noise_models:
            problem, log_constant = self._apply_noise_model(noise_model, approximate_means)
            log_evidence, exposures = self._search(
                problem, self._best_exposures, _NOISE_MODEL_SEARCH
            )
            if log_evidence.max() + log_constant > best_log_evidence:
                best_log_evidence = log_evidence.max() + log_constant
                self._problem = problem
                self._best_exposures = exposures
        return best_log_evidence

    def compute_inclusion_probabilities(self) -> np.ndarray:
        """Run the full search, and return each signature's posterior probability of presence.

        The best set becomes the plausible one with the fewest expected false inclusions and
        exclusions.
        """
        log_evidence, _ = self._search(self._problem, self._best_exposures, _FULL_SEARCH)
        temperature = _LEARNED_NOISE_TEMPERATURE if len(self._problem.whitened_loadings) else 1
        relative_weights = np.exp((log_evidence - log_evidence.max()) / temperature)
        self._set_weights = relative_weights / relative_weights.sum()

        member_counts = self._sets.member_counts[: len(log_evidence), None]
        rows, member_indices = np.nonzero(np.arange(MAX_SET_SIZE) < member_counts)
        members = self._sets.members[rows, member_indices]
        probabilities = np.bincount(members, self._set_weights[rows], self._signature_count)

        agreement = np.bincount(rows, probabilities[members] - 0.5)
        is_plausible = relative_weights > _MIN_RELATIVE_WEIGHT
        best_row = int(np.where(is_plausible, agreement, -np.inf).argmax())
        self._best_exposures = self._get_exposures(best_row)
        return probabilities

    def estimate_exposures(self) -> tuple[np.ndarray, np.ndarray]:
        """Refit the best set with nearly Poisson noise and a weak prior.

        Return the exposures and their standard errors, each of shape (K,).
        """
        pilot = self._pilot_problem
        problem = pilot._replace(
            nb_sizes=np.full(len(pilot.counts), _NEAR_POISSON_NB_SIZE),
            gamma_shapes=pilot.gamma_shapes / 2 - 0.3,
            gamma_rates=pilot.gamma_rates / 2,
        )
        return self._fit_single_set(problem, self._best_exposures)

    def estimate_intervals(self, standard_normals: np.ndarray) -> np.ndarray:
        """Return the central 95% credible intervals over all sets, shape (2, K).

        `standard_normals` is from `draw_standard_normals`.
        """
        quantiles = (np.arange(_DRAW_COUNT) + 0.5) / _DRAW_COUNT  # systematic sampling of sets
        rows = np.searchsorted(np.cumsum(self._set_weights), quantiles)
        draws = np.zeros((_DRAW_COUNT, self._signature_count))
        draw_exposures(self._sets, rows, standard_normals.copy(), draws)
        is_drawn = draws.any(axis=0)
        tail_count = _DRAW_COUNT // 40  # 2.5%
        bounds = np.zeros((2, self._signature_count))
        bounds[:, is_drawn] = np.sort(draws[:, is_drawn], axis=0)[[tail_count - 1, -tail_count]]
        return bounds

    def estimate_upper_bound(self, signature_index: int) -> float:
        """Bound the exposure of a signature outside the best set, regardless of its prevalence.

        The bound is the mode of likelihood * exposure^2, plus 1.2 standard errors. That is near the
        97.5% quantile under a flat prior, for both normal and exponential likelihoods.
        """
        if np.count_nonzero(self._best_exposures) == MAX_SET_SIZE:
            return np.inf
        shapes = self._problem.gamma_shapes.copy()
        rates = self._problem.gamma_rates.copy()
        shapes[:, signature_index] = 2
        rates[:, signature_index] = 0
        problem = self._problem._replace(gamma_shapes=shapes, gamma_rates=rates)
        initial_exposures = self._best_exposures.copy()
        initial_exposures[signature_index] = 1 + initial_exposures.sum() / 50
        modes, standard_errors = self._fit_single_set(problem, initial_exposures)
        return float(modes[signature_index] + 1.2 * standard_errors[signature_index])

    def _apply_noise_model(
        self, noise_model: NoiseModel, approximate_means: np.ndarray
    ) -> tuple[RefitKernelInput, float]:
        """Integrate out the factors of `noise_model`, linearised at `approximate_means`.

        Return the kernel input, and the term of the log evidence that is the same for all sets.
        """
        counts = self._pilot_problem.counts
        nb_sizes = 1 / noise_model.dispersions
        log_constant = noise_model.log_weight + np.sum(
            gammaln(counts + nb_sizes)
            - gammaln(nb_sizes)
            - counts * np.log(counts + nb_sizes)
            - nb_sizes * np.log1p(counts / nb_sizes)
        )
        fisher_information = approximate_means / (1 + approximate_means / nb_sizes)  # of log means
        loadings = noise_model.loadings * np.sqrt(fisher_information)
        if len(loadings):  # Woodbury identity: (I + W'W)^-1 = I - B'B, with B = L^-1 W
            cholesky = np.linalg.cholesky(np.eye(len(loadings)) + loadings @ loadings.T)
            loadings = np.linalg.solve(cholesky, loadings)
            log_constant -= np.log(cholesky.diagonal()).sum()
        log_prior = self._pilot_problem.log_prior.copy()
        # Without factors the minor slab would fit the reference's errors, and in a small sample it
        # would fit single mutations.
        if not len(loadings) or counts.sum() < MIN_INFORMATIVE_MUTATIONS:
            log_prior[MINOR_SLAB] = -np.inf
        problem = self._pilot_problem._replace(
            nb_sizes=nb_sizes, whitened_loadings=np.ascontiguousarray(loadings), log_prior=log_prior
        )
        return problem, log_constant

    def _search(
        self, problem: RefitKernelInput, initial_exposures: np.ndarray, limits: _SearchLimits
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the log evidence of each evaluated set, and the exposures of the highest."""
        self._set_exposures(0, initial_exposures)
        set_count = search_sets(problem, self._sets, self._workspace, *limits)
        log_evidence = self._sets.log_evidence[:set_count]
        return log_evidence, self._get_exposures(int(log_evidence.argmax()))

    def _fit_single_set(
        self, problem: RefitKernelInput, initial_exposures: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the signatures with nonzero `initial_exposures`; return modes and standard errors."""
        self._set_exposures(_SCRATCH_ROW, initial_exposures)
        fit_set(problem, self._sets, _SCRATCH_ROW, self._workspace)
        members = np.flatnonzero(initial_exposures)
        cholesky = self._sets.cholesky[_SCRATCH_ROW, : len(members), : len(members)]
        standard_errors = np.zeros(self._signature_count)
        standard_errors[members] = np.linalg.norm(np.linalg.inv(cholesky), axis=0)
        return self._get_exposures(_SCRATCH_ROW), standard_errors

    def _set_exposures(self, row: int, exposures: np.ndarray) -> None:
        """Store the nonzero `exposures` (K,) as set `row`."""
        members = np.flatnonzero(exposures)
        self._sets.member_counts[row] = len(members)
        self._sets.members[row, : len(members)] = members
        self._sets.exposures[row, : len(members)] = exposures[members]

    def _get_exposures(self, row: int) -> np.ndarray:
        """Return the exposures of set `row` as a dense array (K,)."""
        member_count = self._sets.member_counts[row]
        members = self._sets.members[row, :member_count]
        return np.bincount(members, self._sets.exposures[row, :member_count], self._signature_count)


def draw_standard_normals(rng: np.random.Generator) -> np.ndarray:
    """Return the random input of `Posterior.estimate_intervals`."""
    return rng.normal(size=(_DRAW_COUNT, MAX_SET_SIZE))
