"""The hidden Markov model (HMM) of one sample's clouds, evaluated for many fits at once.

A fit is a random start, a cross-validation fold or a permutation. States 0 to K - 1 emit the K
signatures; state K is sky-like and emits the sky's mixture.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sigweave.compiled.simd import allocate_aligned
from sigweave.sigma import kernels
from sigweave.sigma.kernels import LANE_COUNT, Observations, ParameterTables, Workspace
from sigweave.sigma.mixture import MAX_EM_ITERATIONS, compute_responsibilities
from sigweave.sigma.models import CloudSequences, SigmaModel


class _LaneBlock(NamedTuple):
    """Kernel inputs for up to `LANE_COUNT` fits. Unused SIMD lanes repeat the last fit."""

    fits: slice  # the fits in this block
    lanes: slice  # the lanes that hold them
    fit_by_lane: np.ndarray
    parameters: ParameterTables
    counts: ParameterTables
    clouds: Observations
    workspace: Workspace

    def run_forward_backward(self, posteriors: np.ndarray) -> None:
        kernels.run_forward_backward(
            self.parameters, self.counts, self.clouds, self.workspace, posteriors
        )


@dataclass(frozen=True, eq=False)
class HMM:
    """A `model` with one set of parameter values per fit."""

    model: SigmaModel
    emissions: np.ndarray  # (K, channels), or (fits, K, channels)
    sky_weights: np.ndarray  # (fits, K)
    parameters: np.ndarray  # (fits, parameters)
    # (fits, folds): the clouds that each fit sees. A contig's fold is its index modulo their count.
    fold_masks: np.ndarray | None = None
    expected_counts: np.ndarray | None = None  # (fits, parameters), from the last E step of `fit`

    def fit(
        self,
        clouds: CloudSequences,
        prior: np.ndarray | None = None,
        max_iterations: int = MAX_EM_ITERATIONS,
        tolerance: float | None = None,
    ) -> HMM:
        """Return a copy fitted by Baum-Welch, with `sky_weights` held fixed.

        `prior` holds Dirichlet pseudo-counts, (parameters,) or (fits, parameters). `tolerance` is
        in nats.
        """
        priors = np.broadcast_to(0.0 if prior is None else prior, self.parameters.shape)
        parameters = np.empty_like(self.parameters)
        expected_counts = np.empty_like(self.parameters)
        for block in self._iter_blocks(clouds, shares_prefixes=clouds.channels.ndim == 1):
            kernels.run_baum_welch(
                block.parameters,
                block.counts,
                np.ascontiguousarray(priors[block.fit_by_lane].T),
                self.model.distribution_bounds,
                block.clouds,
                block.workspace,
                max_iterations,
                float(self.model.tolerance if tolerance is None else tolerance),
            )
            expected_counts[block.fits] = block.counts.values[:, block.lanes].T
            parameters[block.fits] = block.parameters.values[:, block.lanes].T
        return replace(self, parameters=parameters, expected_counts=expected_counts)

    def compute_log_likelihood(self, clouds: CloudSequences) -> np.ndarray:
        """Return the log-likelihood of `clouds` for each fit."""
        log_likelihoods = np.empty(len(self.parameters))
        for block in self._iter_blocks(clouds):
            block.run_forward_backward(posteriors=np.empty((0, 0, LANE_COUNT)))
            log_likelihoods[block.fits] = block.workspace.likelihood[0, block.lanes]
        return log_likelihoods

    def decode_viterbi(self, clouds: CloudSequences) -> tuple[np.ndarray, np.ndarray]:
        """Return the Viterbi paths, (mutations, fits), and their log-probabilities, (fits,)."""
        paths = np.empty((len(clouds.channels), len(self.parameters)), np.int16)
        log_probabilities = np.empty(len(self.parameters))
        block_paths = np.empty((len(paths), LANE_COUNT), np.int16)
        for block in self._iter_blocks(clouds):
            kernels.run_viterbi(block.parameters, block.clouds, block.workspace, block_paths)
            paths[:, block.fits] = block_paths[:, block.lanes]
            log_probabilities[block.fits] = block.workspace.likelihood[0, block.lanes]
        return paths, log_probabilities

    def compute_posteriors(self, clouds: CloudSequences) -> np.ndarray:
        """Return the posterior of each signature, (mutations, K), averaged over random starts.

        The sky-like state's posterior is divided among the signatures by the sky's mixture.
        """
        sky_responsibilities = compute_responsibilities(self.emissions, self.sky_weights)
        state_posteriors = np.empty((len(clouds.channels), self.model.rank + 1, LANE_COUNT))
        posterior_sums = np.zeros((len(clouds.channels), self.model.rank))
        for block in self._iter_blocks(clouds):
            block.run_forward_backward(state_posteriors)
            dependent = state_posteriors[:, :-1, block.lanes]
            sky_like = state_posteriors[:, -1, block.lanes]
            responsibilities = sky_responsibilities[block.fits, clouds.channels]
            posterior_sums += np.einsum("mks->mk", dependent)
            posterior_sums += np.einsum("ms,smk->mk", sky_like, responsibilities)
        return posterior_sums / len(self.parameters)

    def _iter_blocks(
        self, clouds: CloudSequences, shares_prefixes: bool = False
    ) -> Iterator[_LaneBlock]:
        """Yield the kernel inputs of each block of fits. All blocks reuse the same buffers."""
        fit_count = len(self.parameters)
        emissions = np.broadcast_to(self.emissions, (fit_count, *self.emissions.shape[-2:]))
        observations = _allocate_observations(clouds, emissions.shape[1:], shares_prefixes)
        workspace = _allocate_workspace(self.model, np.diff(clouds.bounds).max(initial=0))
        parameters, counts = _allocate_tables(self.model), _allocate_tables(self.model)
        for first_fit in range(0, fit_count, LANE_COUNT):
            used_lane_count = min(LANE_COUNT, fit_count - first_fit)
            fit_by_lane = np.minimum(first_fit + np.arange(LANE_COUNT), fit_count - 1)
            parameters.values[:] = self.parameters[fit_by_lane].T
            signatures = emissions[fit_by_lane]
            sky_emissions = self.sky_weights[fit_by_lane, None] @ signatures
            table = np.concatenate(
                [signatures, sky_emissions], axis=1
            ).T  # (channels, K + 1, lanes)
            if clouds.channels.ndim == 2:
                table = table[clouds.channels[:, fit_by_lane], :, np.arange(LANE_COUNT)].mT
            observations.emissions[:] = table
            if self.fold_masks is not None:
                folds = clouds.contigs % self.fold_masks.shape[1]
                observations.cloud_masks[:] = self.fold_masks[fit_by_lane].T[folds]
            fits = slice(first_fit, first_fit + used_lane_count)
            yield _LaneBlock(
                fits,
                slice(used_lane_count),
                fit_by_lane,
                parameters,
                counts,
                observations,
                workspace,
            )


def _allocate_lanes(*shape: int) -> np.ndarray:
    return allocate_aligned((*shape, LANE_COUNT), np.float64)


def _allocate_tables(model: SigmaModel) -> ParameterTables:
    values = _allocate_lanes(len(model.free_parameter_mask))
    views = {
        name: values[indices.flat[0] : indices.flat[-1] + 1].reshape(*indices.shape, LANE_COUNT)
        for name, indices in model.parameter_indices.items()
    }
    return ParameterTables(values, **views)


def _allocate_observations(
    clouds: CloudSequences, emission_shape: tuple[int, ...], shares_prefixes: bool
) -> Observations:
    """Return the kernels' form of `clouds`, with all of them included and zero `emissions`.

    A symbol is a channel, or a row if the channels differ between fits. With `shares_prefixes`,
    clouds that begin alike form a group.
    """
    rank, channel_count = emission_shape
    if clouds.channels.ndim == 1:
        symbols, symbol_count = clouds.channels.astype(np.int64), channel_count
    else:
        symbols, symbol_count = np.arange(len(clouds.channels)), len(clouds.channels)
    keys = first_rows = clouds.bounds[:-1]
    if shares_prefixes:
        step_keys = 2 * clouds.gap_classes[first_rows] + clouds.strand_classes[first_rows + 1]
        keys = step_keys * symbol_count + symbols[first_rows]
    cloud_order = np.argsort(keys, kind="stable")
    cloud_masks = _allocate_lanes(len(first_rows))
    cloud_masks.fill(1)
    return Observations(
        bounds=clouds.bounds,
        gap_classes=clouds.gap_classes,
        strand_classes=clouds.strand_classes,
        symbols=symbols,
        cloud_order=cloud_order,
        group_bounds=np.flatnonzero(np.diff(np.concatenate([[-1], keys[cloud_order], [-2]]))),
        emissions=_allocate_lanes(symbol_count, rank + 1),
        cloud_masks=cloud_masks,
    )


def _allocate_workspace(model: SigmaModel, max_cloud_size: int) -> Workspace:
    rank = model.rank
    return Workspace(
        chain=_allocate_lanes(model.strand_class_count, rank, rank),
        chain_gradients=_allocate_lanes(model.strand_class_count, rank, rank),
        predicted=_allocate_lanes(max_cloud_size, rank + 1),
        forward=_allocate_lanes(max_cloud_size, rank + 2),
        beta=_allocate_lanes(rank + 1),
        predicted_gradients=_allocate_lanes(2, rank + 1),
        likelihood=_allocate_lanes(2),
        convergence=_allocate_lanes(3),
    )
