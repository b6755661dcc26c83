"""The refit's noise models and signature priors.

`training/fit_refit.py` learns their parameters from PCAWG, and writes them to `parameters/`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.exposures.names import normalise_cosmic_name
from sigweave.io.result_tables import read_table

PARAMETER_DIRECTORY = Path(__file__).with_name("parameters")

# Learned noise: (multiple of the average tumour's variance, log prior weight).
_LEARNED_NOISE_LEVELS = ((1, 0), (2.5, -1), (0.25, 0), (0.5, 0), (1.6, 0))
# Independent noise in each channel, for a reference that is exact, as a cohort's de novo signatures
# can be: negative binomial dispersions, and the log prior weight of each.
_INDEPENDENT_DISPERSIONS = (0.3, 0.1, 0.033, 0.01, 0.001)
_INDEPENDENT_LOG_WEIGHT = -1

# Bounds on the learned probability of presence, so that no signature is impossible or certain.
MIN_PREVALENCE = 0.007
MAX_PREVALENCE = 0.85
# The prior of signatures without learned parameters.
_EXPECTED_SIGNATURE_COUNT = 4  # per tumour
_DEFAULT_GAMMA_SHAPE = 1.5
_DEFAULT_MEAN_FRACTION = 0.25
FORCED_LOG_ODDS = 50  # for the signatures in `exposures.always`

# The minor slab: a signature as a small fraction of the substitutions. It is stated, not learned,
# because the published exposures omit most small fractions.
_MINOR_ODDS = 0.06  # against absence
_MINOR_GAMMA_SHAPE = 3.0
_MINOR_MEAN_FRACTION = 0.07
# In PCAWG, a small fraction of one of these is mostly a misfit of other signatures.
_SIGNATURES_WITHOUT_MINOR_SLAB = {
    *("SBS3", "SBS26", "SBS87"),  # resemble the backgrounds of tissues
    *("SBS9", "SBS84", "SBS85"),  # confined to B cells
    *("SBS10c", "SBS10d", "SBS14", "SBS20"),  # rare, and hypermutating
    *("SBS7c", "SBS7d", "SBS10b", "SBS21"),  # accompany a larger signature of the same process
}


@dataclass(frozen=True, eq=False)
class RefitParameters:
    """The learned parameters of one alphabet, stored as `<alphabet>.<field>.tsv`."""

    # By channel: its residual `dispersion`, then a column of loadings for each factor.
    noise_factors: pd.DataFrame
    # By signature: the gamma `shape` and `mean` of its fraction of a carrier's mutations, then its
    # prevalence in `all` tissues and in each tissue.
    signature_priors: pd.DataFrame


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Negative binomial counts whose log means deviate by `loadings.T @ z`, with z ~ N(0, I)."""

    loadings: np.ndarray  # (factors, channels); no factors for independent noise
    dispersions: np.ndarray  # (channels,): 1 / negative binomial size
    log_weight: float  # log prior weight among the alternative models


@dataclass(frozen=True, eq=False)
class SignaturePrior:
    """Spike-and-slab prior on each signature's fraction of the mutations. Arrays are (K,).

    A present signature's fraction is from its main slab, or from the minor slab that all share.
    """

    log_odds: np.ndarray  # of the main slab, against absence
    gamma_shapes: np.ndarray  # of the main slab
    mean_fractions: np.ndarray
    minor_log_odds: np.ndarray | float = -np.inf

    def stack_slabs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the log odds, gamma shapes and mean fractions, each (2, K), main slab first."""

        def stack_rows(main: np.ndarray, minor: np.ndarray | float) -> np.ndarray:
            return np.array([main, np.broadcast_to(minor, main.shape)], float)

        return (
            stack_rows(self.log_odds, self.minor_log_odds),
            stack_rows(self.gamma_shapes, _MINOR_GAMMA_SHAPE),
            stack_rows(self.mean_fractions, _MINOR_MEAN_FRACTION),
        )


@cache
def load_bundled_parameters(alphabet: str) -> RefitParameters | None:
    """Return the parameters that were learned for `alphabet`, or None if there are none."""
    noise_path = PARAMETER_DIRECTORY / f"{alphabet}.noise_factors.tsv"
    prior_path = PARAMETER_DIRECTORY / f"{alphabet}.signature_priors.tsv"
    if not noise_path.exists():
        return None
    return RefitParameters(read_table(noise_path, index=True), read_table(prior_path, index=True))


def get_refit_parameters(channels: Sequence[str]) -> RefitParameters | None:
    """Return the bundled parameters in the order of `channels`, or None if there are none.

    A finer alphabet, such as SBS1536, takes the parameters of its parent's channels.
    """
    alphabet = detect_alphabet(channels)
    parent = alphabet.parent
    parameters = load_bundled_parameters(parent.name if parent else alphabet.name)
    if parameters is None:
        return None
    labels = [*map(parent.get_label, channels)] if parent else list(channels)
    return RefitParameters(parameters.noise_factors.loc[labels], parameters.signature_priors)


def build_noise_models(
    channel_count: int, parameters: RefitParameters | None = None
) -> list[NoiseModel]:
    """Return the alternative noise models. Each sample gets the one with the highest evidence."""
    learned_models = build_learned_noise_models(parameters) if parameters else []
    return learned_models + [
        build_independent_noise_model(channel_count, dispersion)
        for dispersion in _INDEPENDENT_DISPERSIONS
    ]


def build_learned_noise_models(parameters: RefitParameters) -> list[NoiseModel]:
    """Return the factor model of real tumours, at each of `_LEARNED_NOISE_LEVELS`."""
    columns = parameters.noise_factors.to_numpy().T
    dispersions, loadings = columns[0], columns[1:]
    return [
        NoiseModel(loadings * variance_scale**0.5, dispersions * variance_scale, log_weight)
        for variance_scale, log_weight in _LEARNED_NOISE_LEVELS
    ]


def build_independent_noise_model(channel_count: int, dispersion: float) -> NoiseModel:
    """Return a model without factors, with the same `dispersion` in every channel."""
    return NoiseModel(
        loadings=np.zeros((0, channel_count)),
        dispersions=np.full(channel_count, dispersion),
        log_weight=_INDEPENDENT_LOG_WEIGHT,
    )


def build_signature_prior(
    names: Sequence[str],
    parameters: RefitParameters | None = None,
    tissue: str | None = None,
    always: Collection[str] = (),
) -> SignaturePrior:
    """Return the prior of the signatures `names`. Those in `always` are forced to be present.

    COSMIC names get their learned `parameters`, and other names get the default prior.
    """
    uniform_odds = _EXPECTED_SIGNATURE_COUNT / len(names)
    odds = np.full(len(names), min(uniform_odds, 1.0))
    gamma_shapes = np.full(len(names), _DEFAULT_GAMMA_SHAPE)
    mean_fractions = np.full(len(names), _DEFAULT_MEAN_FRACTION)
    if parameters:
        learned_priors = parameters.signature_priors.reindex([*map(normalise_cosmic_name, names)])
        prevalence = learned_priors["all"].fillna(MIN_PREVALENCE).to_numpy()
        if tissue:  # averaged, so that a tissue cannot suppress a signature
            tissue_prevalence = learned_priors[tissue].fillna(MIN_PREVALENCE).to_numpy()
            prevalence = (prevalence + tissue_prevalence) / 2
        # A user who supplies a short list has reason to expect its signatures.
        omitted_fraction = max(0, 1 - len(names) / len(parameters.signature_priors))
        short_list_odds = uniform_odds * omitted_fraction**3
        learned_odds = prevalence / (1 - prevalence) + short_list_odds
        odds = np.where(learned_priors.index.notna(), learned_odds, odds)
        gamma_shapes = learned_priors["shape"].fillna(_DEFAULT_GAMMA_SHAPE).to_numpy()
        mean_fractions = learned_priors["mean"].fillna(_DEFAULT_MEAN_FRACTION).to_numpy()
    log_odds = np.log(np.minimum(odds, MAX_PREVALENCE / (1 - MAX_PREVALENCE)))
    return SignaturePrior(
        log_odds=np.where(np.isin(names, [*always]), FORCED_LOG_ODDS, log_odds),
        gamma_shapes=gamma_shapes,
        mean_fractions=mean_fractions,
    )


def add_minor_slab(prior: SignaturePrior, names: Sequence[str]) -> SignaturePrior:
    """Return `prior` with the minor slab for the COSMIC substitution signatures among `names`."""
    cosmic_names = [normalise_cosmic_name(name) or "" for name in names]
    has_minor_slab = [
        name.startswith("SBS") and name not in _SIGNATURES_WITHOUT_MINOR_SLAB
        for name in cosmic_names
    ]
    return replace(prior, minor_log_odds=np.where(has_minor_slab, np.log(_MINOR_ODDS), -np.inf))
