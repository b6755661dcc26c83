"""Training examples: real tumours, thinned to an assay, and some with simulated additions."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from additions import ACCOMPANYING_RATES, FALSE_CALLS, OVERSAMPLING, list_additions
from scipy.special import expit, logit

from sigweave.aetiology.network import ARTEFACT, GERMLINE, MIN_PROCESS_FRACTION
from sigweave.aetiology.profiles import (
    CHANNEL_GROUPS,
    CLASS_ALPHABETS,
    TYPICAL_MEGABASES,
    Profiles,
    compute_opportunities,
    mask_uncalled_classes,
)
from sigweave.exposures.assays import EXOME, GENOME, PANEL, get_human_context_fractions

ASSAY_PROBABILITIES = {GENOME: 0.3, EXOME: 0.4, PANEL: 0.3}
_MIN_ARTEFACT_FRACTION = 0.5
_THINNED_GENOME_PROBABILITY = 0.2  # that an exome or a panel is cut from a genome
_PARTIAL_GENOME_PROBABILITY = 0.15
# Panels are clinical tests, so their tumours are not a research cohort's mix. These are the means
# of each site's shares of the world's cancer cases and deaths (Bray et al. 2024).
_PANEL_TISSUE_PERCENTAGES = {
    "lung": 15.5,
    "colorectum": 9.5,
    "breast": 9.2,
    "liver": 6.0,
    "stomach": 5.9,
    "prostate": 5.7,
    "other": 48.2,
}
_PANEL_MEGABASE_RANGE = (0.4, 3)
_PANEL_DRIVER_COUNT = 1.5  # a panel's genes are selected, so it has this many more substitutions
_NONSYNONYMOUS_FRACTION = 0.75  # clinical reports of panels often omit the others
_EXOME_TO_GENOME_RATES = {"substitutions": 0.93, "doublets": 1, "indels": 0.5}  # per base
_LOW_SENSITIVITY_PROBABILITY = 0.15  # of low purity or depth, or of a normal cell's genome
_INDEL_SENSITIVITY_SHAPES = (2, 0.3)  # of a beta distribution: some callers miss most indels
# Standard deviations of log-normal noise.
_SIZE_ERROR = 0.3  # in the stated size of the assay
_MAX_SIGNATURE_NOISE = 0.5  # in each channel of an addition
_GROUP_NOISE = 0.4  # in each group of channels that is added or borrowed
_MISSING_CLASS_PROBABILITY = 0.5
_MISSING_SUBSTITUTIONS_PROBABILITY = 0.1


@dataclass(frozen=True, eq=False)
class Examples:
    profiles: Profiles
    opportunities: np.ndarray
    megabases: np.ndarray  # as a user would state them, with an error
    assays: np.ndarray
    labels: pd.DataFrame  # 1 or 0; NaN if unknown
    weights: np.ndarray
    hosts: np.ndarray  # the index of the real tumour that each was made from


@cache
def get_genome_opportunities():
    return compute_opportunities(get_human_context_fractions(GENOME).to_frame().T)[0]


def draw_log_uniform(rng, bounds, size):
    return np.exp(rng.uniform(*np.log(bounds), size))


def simulate_examples(tumors, is_training, count, rng):
    """Return `count` examples from those of `tumors` that the mask `is_training` selects."""
    assays = rng.choice([*ASSAY_PROBABILITIES], count, p=[*ASSAY_PROBABILITIES.values()])
    is_genome = assays == GENOME
    hosts = _draw_hosts(tumors, is_training, assays, rng)
    profiles, megabases = _thin_to_assays(tumors, hosts, assays, rng)
    opportunities = np.where(is_genome[:, None], get_genome_opportunities(), 1)
    _borrow_structural_counts(profiles, tumors, hosts, is_training, rng)
    profiles["junctions"][~is_genome] = np.nan

    fractions = _draw_host_fractions(tumors, hosts, rng)
    weights = np.ones(count)
    for addition in list_additions():
        rows = np.flatnonzero(rng.random(count) < addition.prior * OVERSAMPLING)
        added_fractions = _add_mutations(profiles, rows, addition, opportunities[rows], rng)
        fractions.iloc[rows] *= (1 - added_fractions)[:, None]
        if addition.label:
            fractions.loc[rows, addition.label] += added_fractions
        weights[rows] = 1 / OVERSAMPLING
    _add_false_calls(profiles, megabases, rng)
    for name, counts in profiles.items():
        is_substitutions = name == "substitutions"
        probability = (
            _MISSING_SUBSTITUTIONS_PROBABILITY if is_substitutions else _MISSING_CLASS_PROBABILITY
        )
        counts[rng.random(count) < probability] = np.nan
    return Examples(
        profiles=mask_uncalled_classes(profiles),
        opportunities=opportunities,
        megabases=megabases * rng.lognormal(0, _SIZE_ERROR, count),
        assays=assays,
        labels=_build_labels(fractions),
        weights=weights,
        hosts=hosts,
    )


def _draw_hosts(tumors, is_training, assays, rng):
    """Return the index in `tumors` of a training tumour for each of `assays`."""
    is_from_genome = (assays == GENOME) | (rng.random(len(assays)) < _THINNED_GENOME_PROBABILITY)
    hosts = np.zeros(len(assays), int)
    for is_genome, is_panel in product([False, True], repeat=2):
        candidates = np.flatnonzero(is_training & (tumors.is_genome == is_genome))
        weights = np.ones(len(candidates))
        if is_panel:
            tissues = tumors.tissues.iloc[candidates]
            tissues = tissues.where(tissues.isin(_PANEL_TISSUE_PERCENTAGES), "other")
            weights = tissues.map(_PANEL_TISSUE_PERCENTAGES) / tissues.map(tissues.value_counts())
        rows = np.flatnonzero((is_from_genome == is_genome) & ((assays == PANEL) == is_panel))
        hosts[rows] = rng.choice(candidates, len(rows), p=weights / weights.sum())
    return hosts


def _thin_to_assays(tumors, hosts, assays, rng):
    """Return the `hosts`' small variants after binomial thinning, and the assays' sizes."""
    count = len(hosts)
    is_genome = assays == GENOME
    is_panel = assays == PANEL
    is_from_genome = tumors.is_genome[hosts]
    host_megabases = np.where(is_from_genome, TYPICAL_MEGABASES[GENOME], TYPICAL_MEGABASES[EXOME])
    megabases = np.where(is_genome, TYPICAL_MEGABASES[GENOME], TYPICAL_MEGABASES[EXOME])
    # Smaller targets make each real tumour many examples, and cover the sizes between assays.
    megabases = megabases * rng.uniform(0.5, 1, count)
    is_partial = is_genome & (rng.random(count) < _PARTIAL_GENOME_PROBABILITY)
    megabases[is_partial] *= draw_log_uniform(rng, (0.01, 1), is_partial.sum())
    megabases[is_panel] = draw_log_uniform(rng, _PANEL_MEGABASE_RANGE, is_panel.sum())
    has_low_sensitivity = rng.random(count) < _LOW_SENSITIVITY_PROBABILITY
    sensitivity = np.where(has_low_sensitivity, rng.random(count) ** (1 + is_genome), 1)
    sensitivity[is_panel] *= rng.choice([1, _NONSYNONYMOUS_FRACTION], is_panel.sum())
    kept_fractions = (sensitivity * megabases / host_megabases)[:, None]

    is_cut = (is_from_genome & ~is_genome)[:, None]
    profiles = {}
    for name, rate in _EXOME_TO_GENOME_RATES.items():
        counts = tumors.profiles[name][hosts]
        probabilities = kept_fractions * np.where(is_cut, rate, 1)
        if name == "substitutions":
            probabilities = probabilities / np.where(is_cut, get_genome_opportunities(), 1)
            probabilities += (is_panel * _PANEL_DRIVER_COUNT / counts.sum(axis=1))[:, None]
        if name == "indels":
            probabilities *= rng.beta(*_INDEL_SENSITIVITY_SHAPES, (count, 1))
        thinned = rng.binomial(np.nan_to_num(counts).astype(int), probabilities.clip(max=1))
        profiles[name] = np.where(np.isnan(counts), np.nan, thinned)
    return profiles, megabases


def _borrow_structural_counts(profiles, tumors, hosts, is_training, rng):
    """Give each example the junctions and scars of a breast genome with the same HRD label.

    Only breast genomes have them, so their own would make having them evidence of HRD.
    """
    hrd_labels = tumors.detection["HRD"].to_numpy()
    for name in ("junctions", "scars"):
        counts = tumors.profiles[name]
        profiles[name] = np.full((len(hosts), counts.shape[1]), np.nan)
        for label in (0, 1):
            donors = np.flatnonzero(is_training & (hrd_labels == label) & (counts[:, 0] >= 0))
            rows = np.flatnonzero(hrd_labels[hosts] == label)
            means = counts[rng.choice(donors, len(rows))] + 0.5
            profiles[name][rows] = rng.poisson(means * rng.lognormal(0, _GROUP_NOISE, means.shape))


def _draw_host_fractions(tumors, hosts, rng):
    """Draw the fraction of each label from the hosts' posteriors. It is NaN if unknown."""
    detection, lower, mode, upper = (
        table.to_numpy()[hosts]
        for table in (tumors.detection, tumors.lower, tumors.fractions, tumors.upper)
    )
    fractions = rng.triangular(lower, mode, upper + 1e-9)
    fractions *= np.where(np.isnan(detection), np.nan, rng.random(detection.shape) < detection)
    return pd.DataFrame(fractions, columns=tumors.detection.columns).assign(**{GERMLINE: 0.0})


def _add_mutations(profiles, rows, addition, opportunities, rng):
    """Add `addition` to those `rows` of `profiles`. Return its fraction of their substitutions."""
    count = len(rows)
    spectra = addition.draw_spectra(count, rng) * opportunities / get_genome_opportunities()
    spectra *= rng.lognormal(0, _MAX_SIGNATURE_NOISE * rng.random((count, 1)), spectra.shape)
    spectra /= spectra.sum(axis=1, keepdims=True)
    fractions = expit(rng.uniform(*logit(addition.fraction_range), (count, 1)))
    counts = profiles["substitutions"][rows].astype(int)
    added_totals = fractions * counts.sum(axis=1, keepdims=True)
    if addition.keeps_burden:
        counts = rng.binomial(counts, 1 - fractions)
    else:
        added_totals /= 1 - fractions
    profiles["substitutions"][rows] = counts + rng.poisson(spectra * added_totals)
    max_rates = ACCOMPANYING_RATES.get(addition.label, {})
    for name in ("doublets", "indels"):
        rates = [max_rates.get(group, 0) for group in CHANNEL_GROUPS[CLASS_ALPHABETS[name]]]
        means = added_totals * rng.random((count, 1)) * rates
        profiles[name][rows] += rng.poisson(means * rng.lognormal(0, _GROUP_NOISE, means.shape))
    return fractions[:, 0]


def _add_false_calls(profiles, megabases, rng):
    for name, (probability, count_range, composition) in FALSE_CALLS.items():
        rows = np.flatnonzero(rng.random(len(megabases)) < probability)
        totals = draw_log_uniform(rng, count_range, len(rows))
        totals *= megabases[rows] / TYPICAL_MEGABASES[GENOME]
        profiles[name][rows] += rng.poisson(rng.dirichlet(composition, len(rows)) * totals[:, None])


def _build_labels(fractions):
    """Return 1 from a label's minimum fraction, 0 below half of it, and NaN in between.

    Without that indifference zone, no number of mutations could decide a sample near the minimum.
    """
    is_artefact = fractions.columns.isin([ARTEFACT, GERMLINE])
    relative = fractions / np.where(is_artefact, _MIN_ARTEFACT_FRACTION, MIN_PROCESS_FRACTION)
    return (relative >= 1).astype("float32").where((relative >= 1) | (relative < 0.5))
