"""Compiled Baum-Welch and Viterbi for the HMM of `sigma.models`; one fit per SIMD lane.

The last axis of every float array has `LANE_COUNT` entries, and is omitted from the shapes below.
`load` and `store` move all lanes at once. `run_mixture_em`, which fits the sky, has no lanes.

Indices: `t` is a mutation within its cloud and `row` within its sample, `i` is the source state,
`j` the target state, `g` the gap class, `s` the strand class, and `p` a parameter. `K` is the
number of dependent states, and the index of the sky-like one.
"""

from typing import Any, NamedTuple

import numpy as np

from sigweave.compiled.jit import jit, jit_inline
from sigweave.compiled.simd import (
    VECTOR_BYTES,
    compute_dot_product,
    create_zero_vector,
    load,
    maximum,
    reduce_min,
    store,
)
from sigweave.sigma.models import DEPENDENT, SKY_LIKE

LANE_COUNT = VECTOR_BYTES // 8  # float64 values per vector
_MIN_PARAMETER = 1e-60  # keeps products of parameters above the denormals, which are slow
_MIN_LIKELIHOOD_PRODUCT = 1e-100  # a smaller running product is moved into the sum of logs
_OLD_VALUE_WEIGHT = 1e-200  # in the M step, so that a distribution without counts keeps its values
_MIN_MIXTURE_WEIGHT = 1e-30
_MAX_STALLED_ITERATIONS = 2


class ParameterTables(NamedTuple):
    """The parameters, or their expected counts. The last listed axis is one distribution."""

    values: np.ndarray  # (parameters,); the other fields are views of it
    rho: np.ndarray  # (gap classes, 2)
    pi: np.ndarray  # (gap classes, K)
    A: np.ndarray  # (K, K)
    B: np.ndarray  # (gap classes, 2, 2)
    strand: np.ndarray  # (K, K, strand classes)


class Observations(NamedTuple):
    """One sample's clouds, each of at least two mutations. Integer arrays have no lane axis.

    Clouds of one group have the same first mutation and first step, and share the work on these.
    """

    bounds: np.ndarray  # (clouds + 1,): the first row of each cloud
    gap_classes: np.ndarray  # (mutations,)
    strand_classes: np.ndarray  # (mutations,)
    symbols: np.ndarray  # (mutations,): indices into `emissions`
    cloud_order: np.ndarray  # (clouds,): cloud indices, by group
    group_bounds: np.ndarray  # (groups + 1,): offsets into `cloud_order`
    emissions: np.ndarray  # (symbols, K + 1)
    cloud_masks: np.ndarray  # (clouds,): 1 in the lanes that include the cloud, else 0


class Workspace(NamedTuple):
    """Preallocated buffers, because kernels cannot allocate."""

    chain: np.ndarray  # (strand classes, K, K): T(i -> j) between dependent states, without B
    chain_gradients: np.ndarray  # like `chain`: expected counts divided by `chain`
    predicted: np.ndarray  # (max cloud size, K + 1): P(state at t | mutations before t)
    forward: np.ndarray  # (max cloud size, K + 2): scaled alpha, then the sum before scaling
    beta: np.ndarray  # (K + 1,): scaled
    predicted_gradients: np.ndarray  # (2, K + 1): at t = 1, summed over a group; at a later t
    likelihood: np.ndarray  # (2,): a sum of logs; a running product that is not yet in the sum
    convergence: np.ndarray  # (3,): previous log-likelihood; stalled iterations; 1 while active


@jit_inline
def _add_vector(array: np.ndarray, index: tuple[int, ...], vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@jit_inline
def _combine_paths(left: Any, right: Any, max_product: bool) -> Any:
    """Join alternative paths: by their sum, or by their maximum as in the Viterbi algorithm."""
    return maximum(left, right) if max_product else left + right


@jit_inline
def _begin_pass(parameters: ParameterTables, workspace: Workspace) -> None:
    """Compute `workspace.chain`, and reset the likelihood."""
    strand_class_count, K = workspace.chain.shape[:2]
    for s, i, j in np.ndindex(strand_class_count, K, K):
        strand_factor = load(parameters.strand, (i, j, s, 0)) * strand_class_count
        store(workspace.chain, (s, i, j, 0), load(parameters.A, (i, j, 0)) * strand_factor)
    workspace.likelihood[0].fill(0)
    workspace.likelihood[1].fill(1)


@jit_inline
def _flush_likelihood(likelihood: np.ndarray) -> None:
    """Move the running product into the sum of logs."""
    for lane in range(LANE_COUNT):
        likelihood[0, lane] += np.log(likelihood[1, lane])
        likelihood[1, lane] = 1


@jit_inline
def _predict_state(
    t: int,
    row: int,
    parameters: ParameterTables,
    clouds: Observations,
    workspace: Workspace,
    max_product: bool,
) -> None:
    """Set predicted[t, j] = sum_i alpha[t - 1, i] T(i -> j), or start(j) at t = 0."""
    forward, predicted, chain = workspace.forward, workspace.predicted, workspace.chain
    g, s, K = clouds.gap_classes[row], clouds.strand_classes[row], chain.shape[1]
    if t == 0:
        opening = load(parameters.rho, (g, DEPENDENT, 0))
        for j in range(K):
            store(predicted, (0, j, 0), opening * load(parameters.pi, (g, j, 0)))
        store(predicted, (0, K, 0), load(parameters.rho, (g, SKY_LIKE, 0)))
        return
    sky_alpha = load(forward, (t - 1, K, 0))
    opening = sky_alpha * load(parameters.B, (g, SKY_LIKE, DEPENDENT, 0))
    continuing = load(parameters.B, (g, DEPENDENT, DEPENDENT, 0))
    dependent_alpha = create_zero_vector(forward)
    for j in range(K):
        chained = create_zero_vector(forward)
        for i in range(K):
            term = load(forward, (t - 1, i, 0)) * load(chain, (s, i, j, 0))
            chained = _combine_paths(chained, term, max_product)
        opened = opening * load(parameters.pi, (g, j, 0))
        store(predicted, (t, j, 0), _combine_paths(chained * continuing, opened, max_product))
        dependent_alpha = _combine_paths(dependent_alpha, load(forward, (t - 1, j, 0)), max_product)
    closing = dependent_alpha * load(parameters.B, (g, DEPENDENT, SKY_LIKE, 0))
    staying = sky_alpha * load(parameters.B, (g, SKY_LIKE, SKY_LIKE, 0))
    store(predicted, (t, K, 0), _combine_paths(closing, staying, max_product))


@jit_inline
def _observe_mutation(
    t: int, row: int, clouds: Observations, workspace: Workspace, max_product: bool
) -> None:
    """Set alpha[t] to predicted[t] times the emission probabilities, scaled to a total of one."""
    forward, symbol = workspace.forward, clouds.symbols[row]
    state_count = workspace.predicted.shape[1]
    total = create_zero_vector(forward)
    for j in range(state_count):
        alpha = load(workspace.predicted, (t, j, 0)) * load(clouds.emissions, (symbol, j, 0))
        store(forward, (t, j, 0), alpha)
        total = _combine_paths(total, alpha, max_product)
    store(forward, (t, state_count, 0), total)
    scaling_factor = 1 / total
    for j in range(state_count):
        store(forward, (t, j, 0), load(forward, (t, j, 0)) * scaling_factor)


@jit_inline
def _run_forward_pass(
    cloud: int,
    shares_prefix: bool,
    parameters: ParameterTables,
    clouds: Observations,
    workspace: Workspace,
    max_product: bool,
) -> None:
    """Run the scaled forward recursion on one cloud, and accumulate its likelihood.

    With `shares_prefix`, alpha[0] and predicted[1] are those of the previous cloud.
    """
    likelihood, start = workspace.likelihood, clouds.bounds[cloud]
    mask = load(clouds.cloud_masks, (cloud, 0))
    for t in range(clouds.bounds[cloud + 1] - start):
        if t > 1 or not shares_prefix:
            _predict_state(t, start + t, parameters, clouds, workspace, max_product)
        if t > 0 or not shares_prefix:
            _observe_mutation(t, start + t, clouds, workspace, max_product)
        total = load(workspace.forward, (t, workspace.predicted.shape[1], 0))
        product = load(likelihood, (1, 0)) * (total * mask + (1 - mask))
        store(likelihood, (1, 0), product)
        if reduce_min(product) < _MIN_LIKELIHOOD_PRODUCT:
            _flush_likelihood(likelihood)


@jit_inline
def _propagate_backward(
    t: int,
    row: int,
    parameters: ParameterTables,
    counts: ParameterTables,
    clouds: Observations,
    workspace: Workspace,
) -> None:
    """Compute beta[t - 1] from the gradient of predicted[t], and count the step into t."""
    forward, beta, chain = workspace.forward, workspace.beta, workspace.chain
    g, s, K = clouds.gap_classes[row], clouds.strand_classes[row], chain.shape[1]
    gradients, slot = workspace.predicted_gradients, min(t - 1, 1)
    sky_alpha = load(forward, (t - 1, K, 0))
    sky_gradient = load(gradients, (slot, K, 0))

    continuing = load(parameters.B, (g, DEPENDENT, DEPENDENT, 0))
    closed_beta = load(parameters.B, (g, DEPENDENT, SKY_LIKE, 0)) * sky_gradient
    opening = load(parameters.B, (g, SKY_LIKE, DEPENDENT, 0))
    continued_count = closed_count = opened_beta = create_zero_vector(forward)
    for i in range(K):
        alpha = load(forward, (t - 1, i, 0))
        continued_alpha = alpha * continuing
        chained = create_zero_vector(forward)
        for j in range(K):
            gradient = load(gradients, (slot, j, 0))
            chained += load(chain, (s, i, j, 0)) * gradient
            _add_vector(workspace.chain_gradients, (s, i, j, 0), continued_alpha * gradient)
        store(beta, (i, 0), chained * continuing + closed_beta)
        continued_count += continued_alpha * chained
        closed_count += alpha * closed_beta
        opened = opening * load(parameters.pi, (g, i, 0)) * load(gradients, (slot, i, 0))
        opened_beta += opened
        _add_vector(counts.pi, (g, i, 0), sky_alpha * opened)
    stayed_beta = load(parameters.B, (g, SKY_LIKE, SKY_LIKE, 0)) * sky_gradient
    store(beta, (K, 0), opened_beta + stayed_beta)
    _add_vector(counts.B, (g, DEPENDENT, DEPENDENT, 0), continued_count)
    _add_vector(counts.B, (g, DEPENDENT, SKY_LIKE, 0), closed_count)
    _add_vector(counts.B, (g, SKY_LIKE, DEPENDENT, 0), sky_alpha * opened_beta)
    _add_vector(counts.B, (g, SKY_LIKE, SKY_LIKE, 0), sky_alpha * stayed_beta)


@jit_inline
def _run_backward_pass(
    cloud: int,
    closes_group: bool,
    parameters: ParameterTables,
    counts: ParameterTables,
    clouds: Observations,
    workspace: Workspace,
) -> None:
    """Run the scaled backward recursion on one cloud, and add its expected `counts`.

    Overwrite `workspace.forward` with the state posteriors. The recursion is linear, so the first
    step and the start are handled once for a whole group, by the cloud that `closes_group`.
    """
    forward, beta, gradients = workspace.forward, workspace.beta, workspace.predicted_gradients
    start, K = clouds.bounds[cloud], len(beta) - 1
    for j in range(K + 1):
        store(beta, (j, 0), load(clouds.cloud_masks, (cloud, 0)))
    for t in range(clouds.bounds[cloud + 1] - start - 1, 0, -1):
        symbol, slot = clouds.symbols[start + t], min(t - 1, 1)
        scaling_factor = 1 / load(forward, (t, K + 1, 0))
        for j in range(K + 1):
            emission = load(clouds.emissions, (symbol, j, 0))
            _add_vector(gradients, (slot, j, 0), load(beta, (j, 0)) * emission * scaling_factor)
            store(forward, (t, j, 0), load(forward, (t, j, 0)) * load(beta, (j, 0)))
        if t == 1 and not closes_group:
            return
        _propagate_backward(t, start + t, parameters, counts, clouds, workspace)
        for j in range(K + 1):
            store(gradients, (slot, j, 0), create_zero_vector(forward))
    g = clouds.gap_classes[start]
    dependent_count = create_zero_vector(forward)
    for j in range(K + 1):
        store(forward, (0, j, 0), load(forward, (0, j, 0)) * load(beta, (j, 0)))
    for j in range(K):
        _add_vector(counts.pi, (g, j, 0), load(forward, (0, j, 0)))
        dependent_count += load(forward, (0, j, 0))
    _add_vector(counts.rho, (g, DEPENDENT, 0), dependent_count)
    _add_vector(counts.rho, (g, SKY_LIKE, 0), load(forward, (0, K, 0)))


@jit
def run_forward_backward(
    parameters: ParameterTables,
    counts: ParameterTables,
    clouds: Observations,
    workspace: Workspace,
    posteriors: np.ndarray,
) -> None:
    """Run the E step: fill the expected `counts` and the log-likelihood, `likelihood[0]`.

    Also fill `posteriors`, (mutations, K + 1), if it has rows; that needs groups of one cloud.
    """
    _begin_pass(parameters, workspace)
    counts.values.fill(0)
    workspace.chain_gradients.fill(0)
    for group in range(len(clouds.group_bounds) - 1):
        first, last = clouds.group_bounds[group], clouds.group_bounds[group + 1] - 1
        for index in range(first, last + 1):
            cloud = clouds.cloud_order[index]
            _run_forward_pass(cloud, index > first, parameters, clouds, workspace, False)
            _run_backward_pass(cloud, index == last, parameters, counts, clouds, workspace)
            if len(posteriors):
                start = clouds.bounds[cloud]
                for t, j in np.ndindex(clouds.bounds[cloud + 1] - start, posteriors.shape[1]):
                    store(posteriors, (start + t, j, 0), load(workspace.forward, (t, j, 0)))
    _flush_likelihood(workspace.likelihood)
    for s, i, j in np.ndindex(workspace.chain.shape[:3]):
        count = load(workspace.chain_gradients, (s, i, j, 0)) * load(workspace.chain, (s, i, j, 0))
        _add_vector(counts.A, (i, j, 0), count)
        store(counts.strand, (i, j, s, 0), count)


@jit_inline
def _update_parameters(
    values: np.ndarray, distribution_bounds: np.ndarray, counts: Any, prior: Any, active: Any
) -> None:
    """Run the M step: normalise `counts + prior`, in the lanes where `active` is 1."""
    for index in range(len(distribution_bounds) - 1):
        total = create_zero_vector(values)
        for p in range(distribution_bounds[index], distribution_bounds[index + 1]):
            total += load(counts, (p, 0)) + load(prior, (p, 0))
            total += load(values, (p, 0)) * _OLD_VALUE_WEIGHT
        scaling_factor = 1 / total
        for p in range(distribution_bounds[index], distribution_bounds[index + 1]):
            if values[p, 0] > 0:  # the model's structural zeros stay zero
                old_value = load(values, (p, 0))
                count = load(counts, (p, 0)) + load(prior, (p, 0)) + old_value * _OLD_VALUE_WEIGHT
                new_value = maximum(count * scaling_factor, _MIN_PARAMETER)
                store(values, (p, 0), new_value * active + old_value * (1 - active))


@jit
def run_baum_welch(
    parameters: ParameterTables,
    counts: ParameterTables,
    prior: np.ndarray,
    distribution_bounds: np.ndarray,
    clouds: Observations,
    workspace: Workspace,
    max_iterations: int,
    tolerance: float,
) -> None:
    """Update `parameters` and their expected `counts` in place, with `prior` pseudo-counts.

    A lane stops when its log-likelihood changes by less than `tolerance` twice in a row.
    """
    previous_log_likelihood = workspace.convergence[0]
    stalled_count = workspace.convergence[1]
    active = workspace.convergence[2]
    for lane in range(LANE_COUNT):
        previous_log_likelihood[lane] = -np.inf
        stalled_count[lane] = 0
        active[lane] = 1
    for iteration in range(max_iterations + 1):
        run_forward_backward(parameters, counts, clouds, workspace, workspace.forward[:0])
        for lane in range(LANE_COUNT):
            log_likelihood = workspace.likelihood[0, lane]
            is_stalled = abs(log_likelihood - previous_log_likelihood[lane]) < tolerance
            stalled_count[lane] = stalled_count[lane] + 1 if is_stalled else 0
            previous_log_likelihood[lane] = log_likelihood
            if stalled_count[lane] >= _MAX_STALLED_ITERATIONS:
                active[lane] = 0
        all_converged = reduce_min(1 - load(active, (0,))) == 1
        if iteration == max_iterations or all_converged:
            break
        _update_parameters(
            parameters.values, distribution_bounds, counts.values, prior, load(active, (0,))
        )


@jit_inline
def _get_transition(
    i: int,
    j: int,
    row: int,
    lane: int,
    parameters: ParameterTables,
    clouds: Observations,
    chain: np.ndarray,
) -> float:
    """Return T(i -> j) for the step into `row`, in one lane."""
    g, K = clouds.gap_classes[row], chain.shape[1]
    probability = parameters.B[g, int(i == K), int(j == K), lane]
    if j == K:
        return probability
    if i == K:
        return probability * parameters.pi[g, j, lane]
    return probability * chain[clouds.strand_classes[row], i, j, lane]


@jit
def run_viterbi(
    parameters: ParameterTables, clouds: Observations, workspace: Workspace, paths: np.ndarray
) -> None:
    """Fill `paths`, (mutations, lanes), and put their log-probability in `likelihood[0]`."""
    _begin_pass(parameters, workspace)
    for cloud in range(len(clouds.bounds) - 1):
        _run_forward_pass(cloud, False, parameters, clouds, workspace, True)
        first_row, last_row = clouds.bounds[cloud], clouds.bounds[cloud + 1] - 1
        # Trace back. The best predecessor is recomputed, so no back-pointers are stored.
        for row in range(last_row, first_row - 1, -1):
            for lane in range(LANE_COUNT):
                best_score = -1.0
                for i in range(len(workspace.beta)):
                    score = workspace.forward[row - first_row, i, lane]
                    if row < last_row:
                        j = paths[row + 1, lane]
                        score *= _get_transition(
                            i, j, row + 1, lane, parameters, clouds, workspace.chain
                        )
                    if score > best_score:
                        best_score = score
                        paths[row, lane] = i
    _flush_likelihood(workspace.likelihood)


@jit
def run_mixture_em(
    counts: np.ndarray,
    emissions: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    max_iterations: int,
    tolerance: float,
) -> None:
    """Fit each row of `weights`, (fits, K), to that row of `counts`, (fits, channels), in place.

    `emissions` is (K, channels), and `scratch` (3, channels). See `mixture.fit_mixture`.
    """
    probabilities, previous, terms = scratch[0], scratch[1], scratch[2]
    for fit in range(len(weights)):
        fit_counts, fit_weights = counts[fit], weights[fit]
        total = 0.0
        for count in fit_counts:
            total += count
        stalled_count = 0
        for iteration in range(max_iterations if total else 0):
            for c in range(len(terms)):
                previous[c], probabilities[c] = probabilities[c], 0
            for k in range(len(emissions)):
                weight, emission = fit_weights[k], emissions[k]
                for c in range(len(terms)):
                    probabilities[c] += weight * emission[c]
            # log(p / q) to second order, which vectorises and is exact enough near convergence.
            for c in range(len(terms)):
                terms[c] = 2 * (probabilities[c] - previous[c]) / (probabilities[c] + previous[c])
            is_stalled = iteration > 0 and compute_dot_product(terms, fit_counts) < tolerance
            stalled_count = stalled_count + 1 if is_stalled else 0
            if stalled_count == _MAX_STALLED_ITERATIONS:
                break
            for c in range(len(terms)):
                terms[c] = fit_counts[c] / probabilities[c]
            for k in range(len(emissions)):
                factor = compute_dot_product(terms, emissions[k]) / total
                fit_weights[k] = max(fit_weights[k] * factor, _MIN_MIXTURE_WEIGHT)
