"""Negative binomial NMF with a sparsity prior on the exposures, estimated for each signature."""

import numpy as np

from sigweave.extraction.evidence import compute_nb_variance
from sigweave.extraction.factors import Factors, compute_max_rank
from sigweave.extraction.updates import MultiplicativeUpdates

# A lower negative binomial size would down-weight the large samples, which are most informative.
MIN_FIT_NB_SIZE = 30

_MOMENTUM = 0.93
_FIT_SWEEP_COUNT = 150
_SHORT_FIT_SWEEP_COUNT = 60
_SWEEPS_PER_PENALTY_UPDATE = 15
_SWEEPS_PER_SCALE_UPDATE = 3 * _SWEEPS_PER_PENALTY_UPDATE

# Added to a start, because multiplicative updates cannot raise a value from zero.
_SIGNATURE_OFFSET = 1e-3  # total mass, spread over the channels
_EXPOSURE_OFFSET = 0.15  # in standard errors
_SHORT_FIT_EXPOSURE_OFFSET = 0.01  # in standard errors

_PRIOR_SCALE = 0.5  # in standard errors of the exposure
_PRIOR_WEIGHT = 0.7  # at a weight of 1, the posterior mode merges signatures that often co-occur
_PRIOR_EXPONENTS = np.linspace(0, 2, 21) + 1e-4  # the offset avoids the singularity at exactly 1
_EXCLUSION_PENALTY = 1e6  # per mutation; forces an exposure to zero


class SparseNMF:
    """Fits `counts`, (channels, samples), with variance m + m^2 / `nb_size` at mean m.

    An exposure e has the power-law prior (1 + e / scale)^-exponent. Each signature's exponent is
    estimated by maximum likelihood: near 0 if every sample carries it, and near 2 if few do.
    The first `fixed_count` signatures are not updated.
    """

    def __init__(self, counts: np.ndarray, nb_size: float, fixed_count: int = 0) -> None:
        self.counts = np.ascontiguousarray(counts, float)
        self.nb_size = nb_size
        self.fixed_count = fixed_count
        self.sample_totals = self.counts.sum(axis=0)
        self._updates = MultiplicativeUpdates(self.counts)

    @property
    def max_rank(self) -> int:
        return compute_max_rank(self.counts, self.fixed_count)

    @property
    def exposure_errors(self) -> np.ndarray:
        """Each sample's standard error for the exposure to a flat signature, in mutations."""
        total_nb_size = self.nb_size * len(self.counts)
        return np.sqrt(compute_nb_variance(self.sample_totals + 1, total_nb_size))

    def fit(self, start: Factors) -> Factors:
        """Fit from `start`, raising the prior's weight from zero over the first half of the fit."""
        signatures = start.signatures.copy()
        signatures[self.fixed_count :] += _SIGNATURE_OFFSET / len(self.counts)
        exposures = start.exposures + _EXPOSURE_OFFSET * self.exposure_errors
        return self._run_penalised_sweeps(
            Factors(signatures, exposures), _FIT_SWEEP_COUNT, warmup_sweeps=_FIT_SWEEP_COUNT / 2
        )

    def fit_from_signatures(self, signatures: np.ndarray) -> Factors:
        """Fit both factors, starting from `signatures`, (rank, channels)."""
        return self.fit(self.initialise_exposures(signatures))

    def refine_factors(self, start: Factors) -> Factors:
        """Run a short fit at the prior's full weight, for a `start` that is near an optimum."""
        exposures = start.exposures + _SHORT_FIT_EXPOSURE_OFFSET * self.exposure_errors
        return self._run_penalised_sweeps(
            Factors(start.signatures, exposures), _SHORT_FIT_SWEEP_COUNT, warmup_sweeps=0
        )

    def initialise_exposures(self, signatures: np.ndarray) -> Factors:
        """Return a start for `fit`: `signatures` with approximate, unpenalised exposures."""
        rank = len(signatures)
        fractions = np.full((rank, 1), 1 / rank)
        self._updates.set_factors(
            Factors(signatures, fractions * self.sample_totals), fixed_count=rank
        )
        self._updates.run_sweeps(_SHORT_FIT_SWEEP_COUNT, _MOMENTUM, self.nb_size)
        return self._updates.get_factors()

    def fit_exposures(
        self, signatures: np.ndarray, is_present: np.ndarray | bool = True
    ) -> np.ndarray:
        """Return exposures, (rank, samples), fitted without the prior and scaled to the totals.

        They are zero where the mask `is_present` is false.
        """
        rank = len(signatures)
        mask = np.broadcast_to(is_present, (rank, len(self.sample_totals)))
        start = Factors(signatures, mask * self.sample_totals / mask.sum(axis=0))
        self._updates.set_factors(start, fixed_count=rank)
        self._updates.set_penalty(np.where(mask, 0, _EXCLUSION_PENALTY))
        self._updates.run_sweeps(_FIT_SWEEP_COUNT, _MOMENTUM, self.nb_size)
        exposures = self._updates.get_factors().exposures * mask
        return exposures * self.sample_totals / exposures.sum(axis=0)

    def _run_penalised_sweeps(
        self, factors: Factors, sweep_count: int, warmup_sweeps: float
    ) -> Factors:
        """Alternate between estimating the prior and updating under its linearised penalty."""
        self._updates.set_factors(factors, self.fixed_count)
        for sweep_index in range(0, sweep_count, _SWEEPS_PER_PENALTY_UPDATE):
            if sweep_index % _SWEEPS_PER_SCALE_UPDATE == 0:
                scales, log_normalisers = self._compute_prior_scales(factors)
            log_sums = np.log1p(factors.exposures / scales).sum(axis=1, keepdims=True)
            negative_log_priors = log_sums * _PRIOR_EXPONENTS + log_normalisers
            exponents = _PRIOR_EXPONENTS[negative_log_priors.argmin(axis=1), None]
            warmup_fraction = min(1, sweep_index / warmup_sweeps) if warmup_sweeps else 1
            weight = _PRIOR_WEIGHT * warmup_fraction
            self._updates.set_penalty(weight * exponents / (factors.exposures + scales))
            self._updates.run_sweeps(_SWEEPS_PER_PENALTY_UPDATE, _MOMENTUM, self.nb_size)
            factors = self._updates.get_factors()
        return factors

    def _compute_prior_scales(self, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior's scales, (rank, samples), and log normalisers, (rank, exponents)."""
        # The offset of 0.1 mutations bounds the precision of empty cells.
        precisions = 1 / compute_nb_variance(factors.reconstruct() + 0.1, self.nb_size)
        scales = _PRIOR_SCALE / np.sqrt(factors.signatures**2 @ precisions)
        # Sum (1 + j)^-exponent over j = 0, ..., total / scale: the first term, plus the integral
        # that approximates the others by the midpoint rule.
        upper_limits = (self.sample_totals / scales + 1.5).mean(axis=1, keepdims=True)
        powers = 1 - _PRIOR_EXPONENTS
        normalisers = 1 + (upper_limits**powers - 1.5**powers) / powers
        return scales, len(self.sample_totals) * np.log(normalisers)
