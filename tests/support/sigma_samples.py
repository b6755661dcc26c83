"""Simulated samples for SigMa's tests, and a driver that decodes a cohort in memory."""

from functools import cache

import numpy as np

from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.decoding import decode_sample
from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.prior import CohortSample, fit_cohort_prior
from sigweave.simulation.cohort import ACTIVE_SIGNATURES, build_planted_clouds
from sigweave.simulation.genome import SimulatedGenome
from sigweave.simulation.signatures import build_rule_signatures
from sigweave.simulation.tumor import KataegisProcess, convert_to_substitutions, simulate_tumor

SIGNATURE_TABLE = build_rule_signatures()[list(ACTIVE_SIGNATURES)]  # channels by 5 signatures
# (5, channels). Mixed with a flat spectrum, so that a channel does not identify its signature.
BLURRED_SIGNATURES = 0.6 * SIGNATURE_TABLE.T.to_numpy() + 0.4 / 96


@cache
def get_simulated_genome():
    return SimulatedGenome(np.random.default_rng(1))


def make_substitutions(positions, channels=None):
    """Return mutations on one contig. Every third is on the forward strand."""
    indices = np.arange(len(positions))
    return Substitutions(
        contigs=np.zeros(len(positions), int),
        positions=np.array(positions, int),
        channels=indices % 96 if channels is None else channels,
        forward=indices % 3 == 0,
    )


def simulate_blurred_tumors(tumor_count, cloud_process):
    """Return tumours from `BLURRED_SIGNATURES`, each with 40 clusters."""
    rng = np.random.default_rng(2)
    genome = get_simulated_genome()
    return [
        simulate_tumor(genome, BLURRED_SIGNATURES, rng.gamma(2, 100, 5), rng, 40, cloud_process)
        for _ in range(tumor_count)
    ]


def simulate_blurred_sample():
    """Return one such tumour with Markov clouds, as `Substitutions`."""
    return convert_to_substitutions(simulate_blurred_tumors(1, build_planted_clouds())[0])


def simulate_clustered_tumors(tumor_count, cloud_process, signatures=SIGNATURE_TABLE):
    """Return tumours with 50 clusters each. Only the first five `signatures` occur in the sky."""
    rng = np.random.default_rng(5)
    spectra = signatures.T.to_numpy()
    in_sky = np.arange(len(spectra)) < len(ACTIVE_SIGNATURES)
    tumors = []
    for _ in range(tumor_count):
        exposures = np.where(in_sky, rng.gamma(2, 250, len(spectra)), 0)
        tumors.append(
            simulate_tumor(get_simulated_genome(), spectra, exposures, rng, 50, cloud_process)
        )
    return tumors


def simulate_cloud_signature_cohort():
    """Return a random spectrum, and 16 tumours in which it occurs only in clusters."""
    spectrum = np.random.default_rng(6).dirichlet(np.full(96, 0.2))
    signatures = SIGNATURE_TABLE.assign(Unknown=spectrum)
    return spectrum, simulate_clustered_tumors(16, KataegisProcess(np.eye(6)[5], 3), signatures)


def learn_prior(samples, signatures, model, fold_count=0):
    """Return the extended `model`'s prior: one row, or one for each of `fold_count` folds."""
    cohort_samples = [
        CohortSample.from_substitutions(sample, model.threshold, fold_count or 1)
        for sample in samples
    ]
    fold_masks = ~np.eye(fold_count, dtype=bool) if fold_count else None
    return fit_cohort_prior(model, cohort_samples, signatures, signatures[:0], fold_masks)


def decode_cohort(samples, signatures, model):
    """Return the `Decoding` of each of `samples` by name, with the cohort's prior if needed."""
    prior = learn_prior(samples.values(), signatures, model) if model.is_extended else None
    return {
        name: decode_sample(mutations, model, RandomStarts(signatures, name), prior)
        for name, mutations in samples.items()
    }
