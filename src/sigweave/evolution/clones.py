"""The mixture model of one sample's reads: clonal multiplicities, subclones and a neutral tail.

A mutation on m copies in a fraction c of cancer cells (the CCF) has the expected allele fraction
p m c / (p n + (1 - p) n0), for purity p, n copies in the tumour and n0 in normal cells. The
likelihood is conditional on detection. It uses no channel, so that a test may permute those.
docs/methods.md has the equations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sigweave.evolution.reads import TYPICAL_CONCENTRATION, Reads

# Indices of the parameters. Each gained copy number state then has a deviation from `_EARLY`, and
# each subclone has the logit of its CCF and its log weight. The clonal mutations have weight 1.
_LOG_PURITY, _LOG_CONCENTRATION, _LOG_TAIL_WEIGHT, _EARLY, _PARTIAL = range(5)
# Normal priors, as (mean, standard deviation).
_SHARED_PRIORS = (
    (np.log(TYPICAL_CONCENTRATION), 1.0),
    (-3.0, 2.0),
    (0.0, 1.5),  # log odds of several copies against one
    (-1.5, 1.5),  # log odds of a multiplicity that is neither allele's copy number
)
_STATE_PRIOR = (0.0, 1.0)
_SUBCLONE_PRIORS = ((-0.6, 1.0), (-0.7, 1.2))
# Student's t prior of log(purity / given purity): usually right, and sometimes far off.
_PURITY_SCALE = 0.05
_PURITY_DEGREES_OF_FREEDOM = 2
_MIN_PURITY_LOG_RATIO = 3.3  # of the posterior, to replace the given purity: p = 0.01

_OUTLIER_WEIGHT = 0.005  # of uniform allele fractions, as from a wrong copy number
_MAX_MULTIPLICITY_COUNT = 5
_MAX_SUBCLONES = 4
_PENALTY_FACTOR = 0.45  # times log(mutations): what a subclone must add to the log posterior
_MAX_TAIL_CCF = 0.7
_TAIL_GRID_SIZE = 10
_MAX_FITTED_MUTATIONS = 3000  # more would only resolve the model's misfit into further clones
_START_CCFS = np.array([0.08, 0.12, 0.17, 0.23, 0.3, 0.38, 0.47, 0.57, 0.7])
_START_WEIGHTS = np.array([0.05, 0.2, 0.6, 2.0])
_MAX_ITERATIONS = 30
_MAX_STEP = 1.0  # of any parameter
_TOLERANCE = 0.1  # of the log posterior
_MIN_LIKELIHOOD = 1e-300


class CopyNumbers(NamedTuple):
    """At each mutation: the tumour's copies of either allele, and a normal cell's of both."""

    major: np.ndarray
    minor: np.ndarray
    normal: np.ndarray

    def select_rows(self, rows: np.ndarray) -> CopyNumbers:
        return CopyNumbers(*(column[rows] for column in self))

    def encode_states(self) -> np.ndarray:
        """Return an index that is equal for equal copy numbers."""
        keys = (self.major * (self.minor.max() + 1) + self.minor) * 3 + self.normal
        return np.unique(keys, return_inverse=True)[1]

    def compute_unit_fractions(self, purity: float) -> np.ndarray:
        """Return the expected allele fraction of a clonal mutation on one copy."""
        return purity / (purity * (self.major + self.minor) + (1 - purity) * self.normal)

    def list_multiplicities(self) -> np.ndarray:
        """Return the possible clonal multiplicities, (mutations, at most 5), padded with 0.

        In an amplification they are 1, 2, the minor or half the major, major - 1 and major.
        """
        major, minor = self.major[:, None], self.minor[:, None]
        counts = np.arange(1, min(major.max(), _MAX_MULTIPLICITY_COUNT) + 1)
        multiplicities = np.where(counts <= major, counts, 0)
        if major.max() <= _MAX_MULTIPLICITY_COUNT:
            return multiplicities
        middle = np.where((minor > 2) & (minor < major - 1), minor, (major + 1) // 2)
        amplified = np.hstack([multiplicities[:, :2], middle, major - 1, major])
        return np.where(major > _MAX_MULTIPLICITY_COUNT, amplified, multiplicities)


@dataclass(frozen=True, eq=False)
class CloneFit:
    """The fitted model. A state is a clonal multiplicity, then each subclone, then the tail."""

    purity: float  # the given one, unless the reads contradict it
    peak_purity: float  # fitted to the clonal peak
    overdispersion: float
    subclone_ccfs: np.ndarray  # descending
    multiplicities: np.ndarray  # (mutations, clonal states); 0 for an impossible state
    tail_ccfs: np.ndarray  # (mutations,): the mean CCF, were the mutation in the tail
    probabilities: np.ndarray  # (mutations, states)


class _Optimum(NamedTuple):
    parameters: np.ndarray
    log_posterior: float


def fit_clones(reads: Reads, copy_numbers: CopyNumbers, given_purity: float) -> CloneFit:
    """Fit the mixture, and choose its number of subclones. Some reads must be detectable."""
    rows = np.flatnonzero(reads.is_detectable)
    if len(rows) > _MAX_FITTED_MUTATIONS:
        rows = rows[np.linspace(0, len(rows) - 1, _MAX_FITTED_MUTATIONS).astype(int)]
    states = copy_numbers.encode_states()
    gained_states = np.unique(states[rows][copy_numbers.major[rows] > 1])
    state_indicators = states[:, None] == gained_states
    model = CloneModel(
        reads.select_rows(rows),
        copy_numbers.select_rows(rows),
        state_indicators[rows],
        given_purity,
    )
    best = _select_subclones(model)
    parameters = best.parameters.copy()
    parameters[_LOG_PURITY] = np.log(given_purity)
    at_given_purity = _maximise_posterior(model, parameters, fixes_purity=True)
    is_contradicted = best.log_posterior - at_given_purity.log_posterior > _MIN_PURITY_LOG_RATIO
    parameters = (best if is_contradicted else at_given_purity).parameters
    return CloneModel(reads, copy_numbers, state_indicators, given_purity).build_fit(
        parameters, peak_purity=np.exp(best.parameters[_LOG_PURITY])
    )


class CloneModel:
    """The posterior density of the parameters. `state_indicators` is (mutations, gained states)."""

    def __init__(
        self,
        reads: Reads,
        copy_numbers: CopyNumbers,
        state_indicators: np.ndarray,
        given_purity: float,
    ) -> None:
        self.reads = reads
        self.copy_numbers = copy_numbers
        self.state_indicators = state_indicators.astype(float)
        self.given_purity = given_purity
        self.subclone_offset = _PARTIAL + 1 + state_indicators.shape[1]
        self.multiplicities = multiplicities = copy_numbers.list_multiplicities()
        self._is_early = multiplicities > 1
        self._is_partial = self._is_early & (multiplicities != copy_numbers.major[:, None])
        self._is_partial &= multiplicities != copy_numbers.minor[:, None]
        self._tabulate_tail()
        self._outlier = _OUTLIER_WEIGHT * np.array(
            [np.ones(len(reads)), reads.depths + 1 - reads.limits]
        )
        self._outlier /= reads.depths + 1

    def _tabulate_tail(self) -> None:
        """Integrate over a density of 1 / CCF², which is too broad to need the fitted values."""
        reads = self.reads
        unit_fractions = self.copy_numbers.compute_unit_fractions(self.given_purity)
        limit_ccf = np.median(reads.limits / reads.depths / unit_fractions)
        ccfs = np.geomspace(min(limit_ccf, _MAX_TAIL_CCF) / 3, _MAX_TAIL_CCF, _TAIL_GRID_SIZE)
        table = (
            reads.compute_likelihoods(np.outer(unit_fractions, ccfs), TYPICAL_CONCENTRATION)[:, 0]
            / ccfs
        )
        masses, detection = table.sum(axis=2)
        self._tail = np.array([masses, detection]) / detection.mean()
        self._tail_ccfs = (table[0] + _MIN_LIKELIHOOD) @ ccfs / (table[0] + _MIN_LIKELIHOOD).sum(1)

    def get_prior(self, subclone_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the parameters' prior means and scales."""
        priors = [
            (np.log(self.given_purity), _PURITY_SCALE),
            *_SHARED_PRIORS,
            *[_STATE_PRIOR] * self.state_indicators.shape[1],
            *_SUBCLONE_PRIORS * subclone_count,
        ]
        means, scales = np.array(priors).T
        return means, scales

    def _get_subclones(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the subclones' CCFs and weights."""
        odds, weights = np.exp(parameters[self.subclone_offset :].reshape(-1, 2).T)
        return odds / (1 + odds), weights

    def _evaluate_states(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the clonal and subclonal states' fractions, weights and weighted likelihoods."""
        ccfs, subclone_weights = self._get_subclones(parameters)
        deviations = parameters[_PARTIAL + 1 : self.subclone_offset]
        early_log_odds = parameters[_EARLY] + self.state_indicators @ deviations
        clonal_weights = (self.multiplicities > 0) * np.exp(
            early_log_odds[:, None] * self._is_early + parameters[_PARTIAL] * self._is_partial
        )
        clonal_weights /= clonal_weights.sum(axis=1, keepdims=True)
        ones = np.ones((len(self.reads), 1))
        weights = np.hstack([clonal_weights, ones * subclone_weights])
        unit_fractions = self.copy_numbers.compute_unit_fractions(np.exp(parameters[_LOG_PURITY]))
        fractions = np.hstack([self.multiplicities, ones * ccfs]) * unit_fractions[:, None]
        table = self.reads.compute_likelihoods(fractions, np.exp(parameters[_LOG_CONCENTRATION]))
        table *= weights
        return fractions, weights, table

    def _sum_states(self, parameters: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Return each mutation's likelihood and probability of detection, (2, mutations)."""
        tail = np.exp(parameters[_LOG_TAIL_WEIGHT]) * self._tail
        return table[:, 0] @ np.ones(table.shape[-1]) + tail + self._outlier

    def evaluate_posterior(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the log posterior, its gradient, and the information from the scores' products."""
        fractions, weights, table = self._evaluate_states(parameters)
        totals = self._sum_states(parameters, table)
        # The derivatives of log(likelihood / detection) by each state's values.
        by_log_weight, by_fraction, by_concentration = (
            table[0] / totals[0, :, None] - table[1] / totals[1, :, None]
        )
        by_log_fraction = by_fraction * fractions
        clonal_count, offset = self.multiplicities.shape[1], self.subclone_offset
        ones = np.ones(fractions.shape[1])
        by_clonal = by_log_weight[:, :clonal_count]
        by_logit = (
            by_clonal - weights[:, :clonal_count] * (by_clonal @ ones[:clonal_count])[:, None]
        )

        scores = np.empty((len(self.reads), len(parameters)))
        purity_slopes = self.copy_numbers.normal * fractions[:, 0] / np.exp(parameters[_LOG_PURITY])
        scores[:, _LOG_PURITY] = by_log_fraction @ ones * purity_slopes
        scores[:, _LOG_CONCENTRATION] = by_concentration @ ones
        by_tail = self._tail / totals * np.exp(parameters[_LOG_TAIL_WEIGHT])
        scores[:, _LOG_TAIL_WEIGHT] = by_tail[0] - by_tail[1]
        scores[:, _EARLY] = -by_logit[:, 0]
        scores[:, _PARTIAL] = (by_logit * self._is_partial) @ ones[:clonal_count]
        scores[:, _PARTIAL + 1 : offset] = self.state_indicators * scores[:, _EARLY, None]
        ccfs, _ = self._get_subclones(parameters)
        scores[:, offset::2] = by_log_fraction[:, clonal_count:] * (1 - ccfs)
        scores[:, offset + 1 :: 2] = by_log_weight[:, clonal_count:]

        means, scales = self.get_prior(len(ccfs))
        squares = ((parameters - means) / scales) ** 2
        precisions = scales**-2
        freedom = _PURITY_DEGREES_OF_FREEDOM
        precisions[_LOG_PURITY] *= (freedom + 1) / (freedom + squares[_LOG_PURITY])
        squares[_LOG_PURITY] = (freedom + 1) * np.log1p(squares[_LOG_PURITY] / freedom)
        return (
            np.log(totals[0] / totals[1]).sum() - squares.sum() / 2,
            scores.sum(axis=0) - precisions * (parameters - means),
            scores.T @ scores + np.diag(precisions),
        )

    def add_subclone(self, parameters: np.ndarray) -> np.ndarray:
        """Return `parameters` with the subclone of a coarse grid that fits best beside them."""
        totals = self._sum_states(parameters, self._evaluate_states(parameters)[2])
        unit_fractions = self.copy_numbers.compute_unit_fractions(np.exp(parameters[_LOG_PURITY]))
        table = self.reads.compute_likelihoods(
            np.outer(unit_fractions, _START_CCFS), np.exp(parameters[_LOG_CONCENTRATION])
        )
        masses, detection = totals[:, :, None, None] + table[:, 0, :, :, None] * _START_WEIGHTS
        log_likelihoods = np.log(masses / detection).sum(axis=0)
        ccf_index, weight_index = np.unravel_index(log_likelihoods.argmax(), log_likelihoods.shape)
        ccf = _START_CCFS[ccf_index]
        return np.append(parameters, np.log([ccf / (1 - ccf), _START_WEIGHTS[weight_index]]))

    def build_fit(self, parameters: np.ndarray, peak_purity: float) -> CloneFit:
        """Return the fit at `parameters`. An outlier is assigned to its likeliest other state."""
        ccfs, _ = self._get_subclones(parameters)
        order = np.argsort(-ccfs)
        clonal, subclonal = np.hsplit(
            self._evaluate_states(parameters)[2][0, 0], [self.multiplicities.shape[1]]
        )
        clonal[:, 0] += _MIN_LIKELIHOOD
        tail = np.exp(parameters[_LOG_TAIL_WEIGHT]) * self._tail[0]
        masses = np.column_stack([clonal, subclonal[:, order], tail])
        purity = np.exp(parameters[_LOG_PURITY])
        ccf_scales = self.copy_numbers.compute_unit_fractions(self.given_purity)
        ccf_scales /= self.copy_numbers.compute_unit_fractions(purity)
        return CloneFit(
            purity=purity,
            peak_purity=peak_purity,
            overdispersion=1 / (1 + np.exp(parameters[_LOG_CONCENTRATION])),
            subclone_ccfs=ccfs[order],
            multiplicities=self.multiplicities,
            tail_ccfs=np.minimum(self._tail_ccfs * ccf_scales, 1),
            probabilities=masses / masses.sum(axis=1, keepdims=True),
        )


def _select_subclones(model: CloneModel) -> _Optimum:
    """Add subclones one by one, while each raises the log posterior by more than a penalty."""
    prior_means, _ = model.get_prior(0)
    penalty = _PENALTY_FACTOR * np.log(len(model.reads))
    # With far too low a purity the clonal peak lies among the outliers, and has no gradient.
    unit_fractions = model.copy_numbers.compute_unit_fractions(model.given_purity)
    excess = np.median(model.reads.fractions / unit_fractions / model.copy_numbers.major)
    first_start = prior_means.copy()
    first_start[_LOG_PURITY] = np.log(min(model.given_purity * max(excess, 1), 1))
    best = _maximise_posterior(model, first_start)
    for _ in range(_MAX_SUBCLONES):
        # The purity, the overdispersion or the tail may have absorbed the missing subclone.
        reset = best.parameters.copy()
        reset[:_EARLY] = prior_means[:_EARLY]
        optima = [
            _maximise_posterior(model, model.add_subclone(start))
            for start in (best.parameters, reset)
        ]
        candidate = max(optima, key=lambda optimum: optimum.log_posterior)
        if candidate.log_posterior - best.log_posterior <= penalty:
            break
        best = candidate
    return best


def _maximise_posterior(
    model: CloneModel, parameters: np.ndarray, fixes_purity: bool = False
) -> _Optimum:
    """Maximise the posterior by scoring (Berndt et al. 1974), with a purity of at most 1."""
    value, gradient, information = model.evaluate_posterior(parameters)
    for _ in range(_MAX_ITERATIONS):
        step = np.linalg.solve(information, gradient)
        if fixes_purity or (parameters[_LOG_PURITY] >= 0 and step[_LOG_PURITY] > 0):
            step = np.append(0, np.linalg.solve(information[1:, 1:], gradient[1:]))
        step /= max(np.abs(step).max() / _MAX_STEP, 1)
        while step @ gradient > _TOLERANCE:
            proposal = parameters + step
            proposal[_LOG_PURITY] = min(proposal[_LOG_PURITY], 0)
            evaluation = model.evaluate_posterior(proposal)
            if evaluation[0] > value:
                parameters, (value, gradient, information) = proposal, evaluation
                break
            step /= 2
        else:
            break
    return _Optimum(parameters, value)
