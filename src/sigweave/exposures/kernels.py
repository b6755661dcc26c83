"""Compiled best-first search over the sets of signatures that may explain one sample.

With r the deviance residuals of negative binomial counts, the log-likelihood is
-(|r|^2 - |B r|^2) / 2. The rows of B are whitened factor loadings, which discount the deviations
from the reference that real tumours have in common. The prior of a present signature's exposure
is a mixture of two gamma distributions (slabs), each with its own odds against absence. A set's log
evidence (marginal likelihood) is Laplace's approximation on the log exposures, with the
Gauss-Newton Hessian.

Indices: `c` is a channel, `f` a factor, `k` one of the K signatures, and `i` and `j` are positions
among the `n` members of a set. Kernels cannot allocate, so callers pass in all arrays.
"""

from typing import NamedTuple

import numpy as np

from sigweave.compiled.jit import jit, jit_inline, jit_inline_fastmath
from sigweave.compiled.simd import compute_dot_product

MAX_SET_SIZE = 24
MAIN_SLAB, MINOR_SLAB = 0, 1  # rows of the prior's arrays
MIN_MEAN_COUNT = 1e-4  # a channel that no member emits is then improbable, not impossible
_EVIDENCE_WINDOW = 7.0  # nats below the best set, beyond which a set's weight is negligible
_CONVERGENCE_TOLERANCE = 0.02  # nats that the next Newton step is predicted to gain
_MAX_ITERATIONS = 40
_UNDAMPED_ITERATIONS = 6  # later steps are halved, because they can oscillate at low counts
_MAX_RELATIVE_DECREASE = 0.8  # of an exposure in one step, which keeps it positive


class RefitKernelInput(NamedTuple):
    """One sample's counts, with the noise model and the priors."""

    counts: np.ndarray  # (channels,)
    nb_sizes: np.ndarray  # (channels,): a count with mean m has variance m + m^2 / nb_size
    whitened_loadings: np.ndarray  # B: (factors, channels)
    signatures: np.ndarray  # (K, channels)
    log_prior: np.ndarray  # (2, K): each slab's log odds, plus its log normalising constant
    gamma_shapes: np.ndarray  # (2, K)
    gamma_rates: np.ndarray  # (2, K)


class CandidateSets(NamedTuple):
    """The sets of signatures evaluated so far, one per row."""

    member_counts: np.ndarray  # (sets,)
    members: np.ndarray  # (sets, MAX_SET_SIZE): signature indices, ascending
    exposures: np.ndarray  # (sets, MAX_SET_SIZE), in mutations
    log_evidence: np.ndarray  # (sets,)
    cholesky: np.ndarray  # (sets, MAX_SET_SIZE, MAX_SET_SIZE): of the posterior precision


class RefitWorkspace(NamedTuple):
    """Scratch arrays. Move (i, k) removes member i and adds signature k; index -1 means none."""

    means: np.ndarray  # (channels,): expected counts
    slopes: np.ndarray  # (channels,): absolute derivative of each residual by its mean
    scores: np.ndarray  # (channels,): derivative of the log-likelihood by each mean
    jacobian: np.ndarray  # (MAX_SET_SIZE + 1, channels): of the residuals by each exposure
    projections: np.ndarray  # (MAX_SET_SIZE + 1, factors): B times each row of `jacobian`
    step: np.ndarray  # (MAX_SET_SIZE,): the Newton step, or another linear solve's result
    variances: np.ndarray  # (MAX_SET_SIZE,): posterior variance of each member's exposure
    removal_losses: np.ndarray  # (MAX_SET_SIZE,): log evidence lost by removing each member
    move_gains: np.ndarray  # (MAX_SET_SIZE + 1, K + 1): predicted gain in log evidence
    move_exposures: np.ndarray  # (MAX_SET_SIZE + 1, K + 1): exposure of the added signature
    priorities: np.ndarray  # (sets,): a set's log evidence, or -inf once it has been expanded


@jit_inline_fastmath
def _linearise_likelihood(
    problem: RefitKernelInput, members: np.ndarray, exposures: np.ndarray, work: RefitWorkspace
) -> float:
    """Fill `work.means`, `work.slopes` and `work.scores`, and return the log-likelihood."""
    means, slopes, scores = work.means, work.slopes, work.scores
    for c in range(len(means)):
        means[c] = MIN_MEAN_COUNT
    for i in range(len(members)):
        signature = problem.signatures[members[i]]
        exposure = exposures[i]
        for c in range(len(means)):
            means[c] += exposure * signature[c]
    for c in range(len(means)):
        count = problem.counts[c]
        nb_size = problem.nb_sizes[c]
        mean = means[c]
        half_deviance = count * np.log(count / mean) if count else 0.0
        half_deviance -= (count + nb_size) * np.log((count + nb_size) / (mean + nb_size))
        variance = mean + mean * mean / nb_size
        residual = np.sqrt(2 * max(half_deviance, 0.0))
        # Near a residual of zero the ratio is unstable, so use its limit.
        slopes[c] = abs(count - mean) / variance / residual if residual > 0.01 else variance**-0.5
        scores[c] = residual if count > mean else -residual

    # `scores` now holds r. It becomes (r - B'B r) * slopes.
    sum_of_squares = compute_dot_product(scores, scores)
    factor_scores = work.projections[-1]
    for f in range(len(problem.whitened_loadings)):
        factor_scores[f] = compute_dot_product(problem.whitened_loadings[f], scores)
        sum_of_squares -= factor_scores[f] ** 2
    for f in range(len(problem.whitened_loadings)):
        loadings = problem.whitened_loadings[f]
        factor_score = factor_scores[f]
        for c in range(len(means)):
            scores[c] -= factor_score * loadings[c]
    for c in range(len(means)):
        scores[c] *= slopes[c]
    return -sum_of_squares / 2


@jit_inline_fastmath
def _project_signature(problem: RefitKernelInput, k: int, i: int, work: RefitWorkspace) -> None:
    """Fill row `i` of `work.jacobian` and `work.projections` for signature `k`."""
    signature = problem.signatures[k]
    derivatives = work.jacobian[i]
    for c in range(len(derivatives)):
        derivatives[c] = signature[c] * work.slopes[c]
    for f in range(len(problem.whitened_loadings)):
        work.projections[i, f] = compute_dot_product(problem.whitened_loadings[f], derivatives)


@jit_inline
def _compute_information(problem: RefitKernelInput, i: int, j: int, work: RefitWorkspace) -> float:
    """Return entry (i, j) of the Gauss-Newton information matrix J (I - B'B) J'."""
    factor_count = len(problem.whitened_loadings)
    factor_term = compute_dot_product(
        work.projections[i, :factor_count], work.projections[j, :factor_count]
    )
    return compute_dot_product(work.jacobian[i], work.jacobian[j]) - factor_term


@jit_inline
def _solve_lower(cholesky: np.ndarray, vector: np.ndarray, n: int) -> None:
    """Solve L x = `vector[:n]` in place, by forward substitution."""
    for i in range(n):
        for j in range(i):
            vector[i] -= cholesky[i, j] * vector[j]
        vector[i] /= cholesky[i, i]


@jit_inline
def _solve_upper(cholesky: np.ndarray, vector: np.ndarray, n: int) -> None:
    """Solve L' x = `vector[:n]` in place, by back substitution."""
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            vector[i] -= cholesky[j, i] * vector[j]
        vector[i] /= cholesky[i, i]


@jit
def fit_set(problem: RefitKernelInput, sets: CandidateSets, row: int, work: RefitWorkspace) -> None:
    """Move the exposures of set `row` to their posterior mode, by damped Gauss-Newton steps.

    Also store the set's Cholesky factor and log evidence.
    """
    n = sets.member_counts[row]
    members = sets.members[row, :n]
    exposures = sets.exposures[row, :n]
    cholesky = sets.cholesky[row]
    step = work.step
    for iteration in range(_MAX_ITERATIONS):
        log_evidence = _linearise_likelihood(problem, members, exposures, work)
        # Write the gradient to `step`, and factorise the posterior precision row by row.
        for i in range(n):
            k = members[i]
            _, shape, rate = _evaluate_prior(problem, k, exposures[i])
            score = compute_dot_product(problem.signatures[k], work.scores)
            step[i] = score + shape / exposures[i] - rate
            _project_signature(problem, k, i, work)
            for j in range(i + 1):
                remainder = _compute_information(problem, i, j, work)
                for column in range(j):
                    remainder -= cholesky[i, column] * cholesky[j, column]
                if i == j:
                    prior_precision = shape / exposures[i] ** 2
                    cholesky[i, j] = np.sqrt(max(remainder, 0) + prior_precision)
                else:
                    cholesky[i, j] = remainder / cholesky[j, j]
        _solve_lower(cholesky, step, n)
        predicted_gain = compute_dot_product(step[:n], step[:n]) / 2
        if predicted_gain < _CONVERGENCE_TOLERANCE or iteration == _MAX_ITERATIONS - 1:
            break
        _solve_upper(cholesky, step, n)
        step_size = 1.0 if iteration < _UNDAMPED_ITERATIONS else 0.5
        for i in range(n):
            if step_size * step[i] < -_MAX_RELATIVE_DECREASE * exposures[i]:
                step_size = -_MAX_RELATIVE_DECREASE * exposures[i] / step[i]
        for i in range(n):
            exposures[i] += step_size * step[i]
    for i in range(n):
        log_density, _, _ = _evaluate_prior(problem, members[i], exposures[i])
        log_evidence += _compute_occam_term(log_density, 1 / cholesky[i, i])
    sets.log_evidence[row] = log_evidence + min(predicted_gain, _CONVERGENCE_TOLERANCE)


@jit_inline
def _compute_slab_log_density(
    problem: RefitKernelInput, slab: int, k: int, exposure: float
) -> float:
    """Return log(prior odds * prior density) of one `slab` of signature `k` at `exposure`."""
    shape, rate = problem.gamma_shapes[slab, k], problem.gamma_rates[slab, k]
    return problem.log_prior[slab, k] + (shape - 1) * np.log(exposure) - rate * exposure


@jit_inline
def _evaluate_prior(
    problem: RefitKernelInput, k: int, exposure: float
) -> tuple[float, float, float]:
    """Return log(prior odds * prior density) of signature `k` at `exposure`, a shape and a rate.

    These are the slabs' shapes and rates, weighted by responsibility. A gamma distribution with
    them has the mixture's log gradient at `exposure`.
    """
    shapes, rates = problem.gamma_shapes[:, k], problem.gamma_rates[:, k]
    main_log_density = _compute_slab_log_density(problem, MAIN_SLAB, k, exposure)
    minor_log_density = _compute_slab_log_density(problem, MINOR_SLAB, k, exposure)
    log_density = np.logaddexp(main_log_density, minor_log_density)
    minor_weight = np.exp(minor_log_density - log_density)
    shape = shapes[MAIN_SLAB] + minor_weight * (shapes[MINOR_SLAB] - shapes[MAIN_SLAB])
    rate = rates[MAIN_SLAB] + minor_weight * (rates[MINOR_SLAB] - rates[MAIN_SLAB])
    return log_density, shape, rate


@jit_inline
def _compute_occam_term(log_density: float, standard_error: float) -> float:
    """Return log(prior odds * prior density * posterior width) of one member."""
    return log_density + np.log(np.sqrt(2 * np.pi) * standard_error)


@jit_inline
def _predict_moves(
    problem: RefitKernelInput, sets: CandidateSets, row: int, work: RefitWorkspace
) -> None:
    """Fill `work.move_gains` and `work.move_exposures` for the moves from set `row`.

    The predictions come from the quadratic approximation of the log-likelihood at the set's mode.
    """
    n = sets.member_counts[row]
    members = sets.members[row, :n]
    exposures = sets.exposures[row, :n]
    cholesky = sets.cholesky[row]
    _linearise_likelihood(problem, members, exposures, work)
    variances, losses, gains = work.variances, work.removal_losses, work.move_gains
    coefficients = work.step[:n]
    gains.fill(-np.inf)

    # Removals.
    for i in range(n):
        k = members[i]
        exposure = exposures[i]
        _project_signature(problem, k, i, work)
        for j in range(n):
            coefficients[j] = i == j  # the unit vector
        _solve_lower(cholesky, coefficients, n)
        variances[i] = compute_dot_product(coefficients, coefficients)
        # Half the Wald statistic, corrected for the prior's gradient and curvature.
        log_density, shape, rate = _evaluate_prior(problem, k, exposure)
        losses[i] = exposure**2 / variances[i] / 2 - 1.5 * shape + rate * exposure
        losses[i] += _compute_occam_term(log_density, np.sqrt(variances[i]))
        if n > 1:
            gains[i, -1] = -losses[i]

    # Additions (i = -1) and swaps.
    next_member = 0
    for k in range(len(problem.signatures)):
        if next_member < n and k == members[next_member]:
            next_member += 1
            continue
        # Regress signature k on the members. Its `information` is the Schur complement.
        _project_signature(problem, k, n, work)
        for i in range(n):
            coefficients[i] = _compute_information(problem, i, n, work)
        _solve_lower(cholesky, coefficients, n)
        information = _compute_information(problem, n, n, work)
        information -= compute_dot_product(coefficients, coefficients)
        # Keep it positive even if k is collinear with the members.
        information = max(information, problem.gamma_rates[MAIN_SLAB, k] ** 2 * 1e-3)
        _solve_upper(cholesky, coefficients, n)
        score = compute_dot_product(problem.signatures[k], work.scores)
        for i in range(-1 if n < MAX_SET_SIZE else 0, n):
            gradient = score
            precision = information
            loss = 0.0
            if i >= 0:
                gradient += coefficients[i] * exposures[i] / variances[i]
                precision += coefficients[i] ** 2 / variances[i]
                loss = losses[i]
            max_gain = max(gradient, 0) ** 2 / precision / 2 - loss
            if not max_gain > -_EVIDENCE_WINDOW / 2:
                continue
            for slab in (MAIN_SLAB, MINOR_SLAB):
                shape, rate = problem.gamma_shapes[slab, k], problem.gamma_rates[slab, k]
                # The mode is the positive root x of gradient - rate - precision x + shape / x.
                net_gradient = gradient - rate
                discriminant = net_gradient**2 + 4 * shape * precision
                mode = (net_gradient + np.sqrt(discriminant)) / precision / 2
                standard_error = 1 / np.sqrt(precision + shape / mode**2)
                log_density = _compute_slab_log_density(problem, slab, k, mode)
                gain = mode * (gradient - precision * mode / 2) - loss
                gain += _compute_occam_term(log_density, standard_error)
                if gain > gains[i, k]:
                    gains[i, k] = gain
                    work.move_exposures[i, k] = mode


@jit_inline
def _apply_move(
    sets: CandidateSets,
    row: int,
    new_row: int,
    removed_index: int,
    added_signature: int,
    added_exposure: float,
) -> bool:
    """Write set `row`, changed by a move, to `new_row`. Return False if an earlier row has it.

    `removed_index` is a position among the members. `added_signature` is -1 for none.
    """
    n = 0
    for i in range(sets.member_counts[row] + 1):
        is_past_end = i == sets.member_counts[row]
        if added_signature >= 0 and (is_past_end or added_signature < sets.members[row, i]):
            sets.members[new_row, n] = added_signature
            sets.exposures[new_row, n] = added_exposure
            added_signature = -1
            n += 1
        if not is_past_end and i != removed_index:
            sets.members[new_row, n] = sets.members[row, i]
            sets.exposures[new_row, n] = sets.exposures[row, i]
            n += 1
    sets.member_counts[new_row] = n
    for earlier_row in range(new_row):
        is_duplicate = sets.member_counts[earlier_row] == n
        for i in range(n if is_duplicate else 0):
            is_duplicate &= sets.members[earlier_row, i] == sets.members[new_row, i]
        if is_duplicate:
            return False
    return True


@jit_inline
def _find_argmax(values: np.ndarray) -> int:
    """Return the index of the first maximum. Unlike `np.argmax`, ignore NaN."""
    max_index = 0
    max_value = -np.inf
    for index in range(len(values)):
        if values[index] > max_value:
            max_index = index
            max_value = values[index]
    return max_index


@jit
def search_sets(
    problem: RefitKernelInput,
    sets: CandidateSets,
    work: RefitWorkspace,
    max_stalled_expansions: int,
    max_neighbours: int,
) -> int:
    """Search best-first from the set in row 0, and return the number of rows filled.

    Expanding a set fits up to `max_neighbours` of its neighbours, by descending predicted gain. The
    search ends after `max_stalled_expansions` in succession without a new best set, or when the
    rows run out.
    """
    signature_count = len(problem.signatures)
    priorities = work.priorities
    gains = work.move_gains.reshape(work.move_gains.size)
    fit_set(problem, sets, np.int64(0), work)  # a literal 0 would compile a second specialisation
    best_log_evidence = sets.log_evidence[0]
    priorities[0] = best_log_evidence
    set_count = 1
    stalled_count = 0
    while stalled_count < max_stalled_expansions and set_count + max_neighbours < len(priorities):
        row = _find_argmax(priorities[:set_count])
        if not priorities[row] > best_log_evidence - _EVIDENCE_WINDOW:
            break
        priorities[row] = -np.inf
        stalled_count += 1
        _predict_moves(problem, sets, row, work)
        neighbour_count = 0
        while neighbour_count < max_neighbours:
            move = _find_argmax(gains)
            gain = gains[move]
            gains[move] = -np.inf
            is_negligible = sets.log_evidence[row] + gain < best_log_evidence - _EVIDENCE_WINDOW
            if not gain > -_EVIDENCE_WINDOW or (neighbour_count > 1 and is_negligible):
                break
            i, k = divmod(move, signature_count + 1)
            added_signature = k if k < signature_count else -1
            if _apply_move(sets, row, set_count, i, added_signature, work.move_exposures[i, k]):
                fit_set(problem, sets, set_count, work)
                priorities[set_count] = sets.log_evidence[set_count]
                if priorities[set_count] > best_log_evidence:
                    best_log_evidence = priorities[set_count]
                    stalled_count = 0
                set_count += 1
                neighbour_count += 1
    return set_count


@jit
def draw_exposures(
    sets: CandidateSets, rows: np.ndarray, standard_normals: np.ndarray, draws: np.ndarray
) -> None:
    """Fill `draws[d]` from the normal approximation of the posterior of set `rows[d]`.

    `draws` has shape (draws, K), and is clipped at zero. `standard_normals` has shape
    (draws, MAX_SET_SIZE), and is overwritten.
    """
    for d in range(len(rows)):
        row = rows[d]
        deviations = standard_normals[d]
        _solve_upper(sets.cholesky[row], deviations, sets.member_counts[row])
        for i in range(sets.member_counts[row]):
            draws[d, sets.members[row, i]] = max(sets.exposures[row, i] + deviations[i], 0)
