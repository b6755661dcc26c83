"""Synthetic signatures, rule-based or random, and catalogs sampled from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.catalogs.alphabets.sbs import SBS96
from sigweave.catalogs.matrices import CHANNEL_INDEX_NAME
from sigweave.extraction.factors import compute_cosines

# For each signature: regular expressions over SBS96 labels, and the weight of a matching channel.
_SIGNATURE_RULES = {
    "Deamination": {r".\[C>T\]G": 1, r".\[C>T\][ACT]": 0.04},
    "Editing_CT": {r"T\[C>T\][AT]": 1, r"T\[C>T\][CG]": 0.3},
    "Editing_CG": {r"T\[C>G\][AT]": 1, r"T\[C>G\]C": 0.3, r"T\[C>A\].": 0.12},
    "Oxidation": {r".\[C>A\][AT]": 1, r".\[C>A\][CG]": 0.3},
    "Slippage": {r"A\[T>C\].": 1, r"[CGT]\[T>C\].": 0.3, r".\[(T>[AG]|C>G)\].": 0.12},
    "Adduct": {r"C\[T>A\]G": 1, r"[CT]\[T>A\][AG]": 0.4},
    "Oxidised_pool": {r"C\[T>G\]T": 1, r"[AGT]\[T>G\]T": 0.25},
}
_BACKGROUND_WEIGHT = 0.002  # added to every channel of a rule-based signature
_DIRICHLET_CONCENTRATION = 0.25  # per channel of a random signature
_SIMILARITY_GRID_SIZE = 1001  # mixing proportions that are tried to reach `Design.similarity`


def build_rule_signatures() -> pd.DataFrame:
    """Return the rule-based signatures: SBS96 channels by names, with columns that sum to one."""
    channels = pd.Index(SBS96.labels, name=CHANNEL_INDEX_NAME)
    weights = {}
    for name, rules in _SIGNATURE_RULES.items():
        terms = [weight * channels.str.fullmatch(pattern) for pattern, weight in rules.items()]
        weights[name] = _BACKGROUND_WEIGHT + sum(terms)
    signatures = pd.DataFrame(weights, index=channels)
    return signatures / signatures.sum()


@dataclass(frozen=True)
class Design:
    """A simulated study as in Alexandrov et al. 2013: random signatures, uniform contributions.

    The repr seeds the power simulations, and the fields are columns of their table.
    """

    genomes: int = 100
    signatures: int = 10
    mutations: int | tuple[int, int] = (500, 50_000)  # per genome, or a log-uniform range
    similarity: float | None = None  # the cosine between the first two signatures
    share: float | None = None  # the first signature's fraction of all mutations


@dataclass(frozen=True, eq=False)
class SimulatedCatalog:
    """Simulated counts with the true factors that generated them."""

    counts: np.ndarray  # (channels, samples)
    signatures: np.ndarray  # (rank, channels)
    exposures: np.ndarray  # (rank, samples), in expected mutations


def simulate_catalog(design: Design, rng: np.random.Generator) -> SimulatedCatalog:
    """Draw signatures and exposures for `design`, and an SBS96 catalog with Poisson noise."""
    rank = design.signatures
    signatures = rng.dirichlet(np.full(len(SBS96.labels), _DIRICHLET_CONCENTRATION), rank)
    if design.similarity is not None and rank > 1:
        proportions = np.linspace(0, 1, _SIMILARITY_GRID_SIZE)
        mixtures = signatures[1] + np.outer(proportions, signatures[0] - signatures[1])
        cosines = compute_cosines(mixtures, signatures[0])
        signatures[1] = mixtures[abs(cosines - design.similarity).argmin()]
    weights = rng.uniform(size=(rank, design.genomes))
    if design.share is not None and rank > 1:
        weights[0] *= (rank - 1) * design.share / (1 - design.share)
    log_min_total, log_max_total = np.log(np.broadcast_to(design.mutations, 2))
    sample_totals = np.exp(rng.uniform(log_min_total, log_max_total, design.genomes))
    exposures = weights / weights.sum(axis=0) * sample_totals
    return sample_catalog(signatures, exposures, rng)


def sample_catalog(
    signatures: np.ndarray, exposures: np.ndarray, rng: np.random.Generator, nb_size: float = np.inf
) -> SimulatedCatalog:
    """Draw counts from `signatures`, (rank, channels), and `exposures`, (rank, samples).

    Each signature's contribution is negative binomial with size `nb_size`, or Poisson if infinite.
    """
    rates = np.zeros((signatures.shape[1], exposures.shape[1]))
    for signature, exposure in zip(signatures, exposures, strict=True):
        gamma_noise = rng.gamma(nb_size, 1 / nb_size, rates.shape) if nb_size < np.inf else 1
        rates += np.outer(signature, exposure) * gamma_noise
    return SimulatedCatalog(rng.poisson(rates), signatures, exposures)
