"""A patient's signatures, and their shares in classes of mutations whose members are uncertain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from sigweave.exposures.attribution import compute_attribution_probabilities

# The weight, in mutations, of the Dirichlet prior that shrinks a class towards all classes pooled.
_PRIOR_MUTATIONS = 4.0
_MIN_CHANNEL_PROBABILITY = 1e-6
_MAX_INFORMATION_ROWS = 5000  # the information of more mutations is scaled up from a subset
_MAX_ITERATIONS = 300
_TOLERANCE = 1e-4  # of a share in one iteration


@dataclass(frozen=True, eq=False)
class PatientSignatures:
    """The one set of signatures that all of a patient's mutations are attributed to."""

    names: list[str]
    spectra: np.ndarray  # (signatures, channels)
    shares: np.ndarray  # positive, and summing to 1
    processes: list[str]  # of each signature; empty for an artefact, which is not tested

    @cached_property
    def process_indicators(self) -> np.ndarray:
        """(signatures, tested processes)."""
        names = [*dict.fromkeys(filter(None, self.processes))]
        return np.equal.outer(np.array(self.processes, str), np.array(names, str)).astype(float)

    @cached_property
    def attributions(self) -> np.ndarray:
        """P(signature | channel), (channels, signatures)."""
        return compute_attribution_probabilities(self.shares, self.spectra)


class ShareFit:
    """The shares that maximise Π_i Σ_t memberships[i, t] Σ_k shares[t, k] spectra[k, channel_i].

    `memberships`, (mutations, classes), are the probabilities from everything but the channel.
    Without `prior_shares`, the classes are shrunk towards the fit of all of them together.
    """

    def __init__(
        self,
        channels: np.ndarray,
        memberships: np.ndarray,
        signatures: PatientSignatures,
        prior_shares: np.ndarray | None = None,
    ) -> None:
        class_count = memberships.shape[1]
        if prior_shares is None:
            prior_shares = signatures.shares
            if class_count > 1:
                prior_shares = fit_pooled_shares(channels, signatures)
        self._memberships = memberships
        self._all_spectra = signatures.spectra + _MIN_CHANNEL_PROBABILITY
        self._spectra = self._all_spectra.T[channels]
        self._prior_counts = _PRIOR_MUTATIONS * prior_shares
        self.shares = np.tile(prior_shares, (class_count, 1))  # (classes, signatures)
        for _ in range(_MAX_ITERATIONS):
            counts = self.count_mutations() + self._prior_counts
            previous_shares, self.shares = self.shares, counts / counts.sum(axis=1, keepdims=True)
            if np.abs(self.shares - previous_shares).max() < _TOLERANCE:
                break

    def compute_class_likelihoods(self) -> np.ndarray:
        """Return P(channel | class), (mutations, classes)."""
        return self._spectra @ self.shares.T

    def _divide_by_likelihoods(self) -> np.ndarray:
        likelihoods = np.einsum("it,it->i", self._memberships, self.compute_class_likelihoods())
        return self._memberships / likelihoods[:, None]

    def count_mutations(self) -> np.ndarray:
        """Return the expected mutations, (classes, signatures)."""
        return self.shares * (self._divide_by_likelihoods().T @ self._spectra)

    def estimate_intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares' 95% bounds, which allow for uncertain classes and similar signatures.

        They are Jeffreys intervals of a binomial count that has the share's variance. A share
        within a standard error of 0 or 1 counts as being that far from it.
        """
        if self.shares.shape[1] == 1:
            return self.shares, self.shares
        errors = np.sqrt(np.diag(self._compute_covariance())).reshape(self.shares.shape)
        inner_shares = self.shares.clip(errors, 1 - errors)
        sizes = inner_shares * (1 - inner_shares) / errors**2
        alpha, beta = self.shares * sizes + 0.5, (1 - self.shares) * sizes + 0.5
        lower, upper = betaincinv(alpha, beta, 0.025), betaincinv(alpha, beta, 0.975)
        return np.minimum(lower, self.shares), np.maximum(upper, self.shares)

    def _compute_covariance(self) -> np.ndarray:
        """Invert the Fisher information of the flattened shares, and that of a weak prior."""
        class_count, signature_count = self.shares.shape
        stride = -(-len(self._memberships) // _MAX_INFORMATION_ROWS)
        memberships, spectra = self._memberships[::stride], self._all_spectra
        sizes = self._memberships.sum(axis=0)[:, None]
        shares = (self.shares * sizes + 0.5) / (sizes + 0.5 * signature_count)  # none is 0
        products = np.einsum("it,iu->tui", memberships, memberships)
        weights = stride * products @ (1 / (memberships @ shares @ spectra))
        information = np.einsum("tuc,kc,lc->tkul", weights, spectra, spectra)
        information = information.reshape(self.shares.size, -1)
        information += _PRIOR_MUTATIONS * signature_count * np.eye(self.shares.size)
        # The directions in which each class's shares still sum to 1.
        differences = np.eye(signature_count)[:, 1:] - np.eye(signature_count)[:, :1]
        basis = np.kron(np.eye(class_count), differences)
        return basis @ np.linalg.solve(basis.T @ information @ basis, basis.T)


def fit_pooled_shares(channels: np.ndarray, signatures: PatientSignatures) -> np.ndarray:
    """Return the shares of all mutations of `channels`, as one class."""
    return ShareFit(channels, np.ones((len(channels), 1)), signatures).shares[0]
