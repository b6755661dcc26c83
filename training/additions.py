"""Simulated mutations that are added to real tumours: rare processes, and artefacts.

Their probabilities are the networks' prior on what the real cohorts have too few cases of.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from labelled_tumors import list_label_signatures
from pcawg import DATA_DIRECTORY

from sigweave.aetiology.network import ARTEFACT, GERMLINE
from sigweave.aetiology.profiles import CHANNEL_GROUPS, SBS_CHANNELS, SBS_CONTEXTS
from sigweave.catalogs.matrices import read_signatures
from sigweave.exposures.assays import GENOME, get_human_context_fractions

OVERSAMPLING = 4  # an addition is drawn this much more often than its prior, and weighted down
_PROCESS_PRIOR = 0.004
_DEFICIENCIES = ("MMRD", "POL", "BER")
# The most doublets or indels that accompany one added substitution, by label and channel group.
ACCOMPANYING_RATES = {
    "UV": {"CC>TT": 0.1},
    "tobacco": {"CC>AA": 0.03, "other doublets": 0.02, "other single bases": 0.05},
    "platinum": {"CT>AA or CT>AC": 0.06, "other doublets": 0.06, "other single bases": 0.05},
    "MMRD": {"slips in long runs of T": 1, "other single bases": 0.2, "deletions in repeats": 0.1},
    GERMLINE: dict.fromkeys(CHANNEL_GROUPS["ID83"], 0.02)
    | {"slips in long runs of T": 0.1, "other single bases": 0.1, "other doublets": 0.01},
}


class Addition(NamedTuple):
    """One source of substitutions."""

    label: str  # a process, ARTEFACT, GERMLINE, or empty for an unknown cause
    prior: float  # the probability that a sample has it
    fraction_range: tuple[float, float]  # of the sample's substitutions; its odds are log-uniform
    draw_spectra: Callable  # (count, rng) -> (count, channels), at a genome's composition
    keeps_burden: bool = False  # whether it replaces substitutions, rather than adds to them


class FalseCalls(NamedTuple):
    """Indels or junctions that are artefacts or inherited, and come without substitutions."""

    prior: float
    count_range: tuple[int, int]  # in a whole genome
    concentrations: list[float]  # of a Dirichlet distribution over the channel groups


FALSE_CALLS = {
    "indels": FalseCalls(0.04, (300, 100_000), [0.1, 0.1, 0.1, 6, 2, 1, 1]),
    "junctions": FalseCalls(0.04, (50, 5000), [1, 0.2, 5, 2, 0.2]),
}


def _draw_mixtures(components, concentrations, count, rng):
    concentrations = np.broadcast_to(concentrations, len(components))
    return rng.dirichlet(concentrations, count) @ components.to_numpy()


def _draw_novel_spectra(count, rng):
    """Draw spectra that range from a few peaks to flat."""
    concentrations = np.exp(rng.uniform(np.log(0.03), np.log(10), (count, 1)))
    weights = rng.gamma(concentrations, size=(count, len(SBS_CHANNELS)))
    return weights / weights.sum(axis=1, keepdims=True)


def _load_components():
    """Return COSMIC's latest signatures as rows, and C>T and T>C without a preferred context."""
    path = DATA_DIRECTORY / "signatures/COSMIC_v3.6_SBS_GRCh37.tsv.gz"
    components = read_signatures(path).loc[SBS_CHANNELS].T
    context_fractions = get_human_context_fractions(GENOME)[SBS_CONTEXTS].to_numpy()
    for substitution in ("C>T", "T>C"):
        spectrum = components.columns.str.contains(substitution) * context_fractions
        components.loc[substitution] = spectrum / spectrum.sum()
    return components


@cache
def list_additions():
    """Return every `Addition`, in the order in which they occur to a sample."""
    components = _load_components()
    label_signatures = list_label_signatures()
    labelled_names = pd.Index([name for names in label_signatures.values() for name in names])

    def build_sampler(names, concentrations=None):
        """Return a sampler of mixtures of `names`. By default one of them mostly dominates."""
        return partial(_draw_mixtures, components.loc[names], concentrations or 0.3 / len(names))

    # Oxidation in cultured cells lies between the signatures of reactive oxygen and MUTYH loss.
    additions = [
        Addition("reactive oxygen", 0.015, (0.3, 0.9), build_sampler(["SBS18", "SBS36"], 1)),
    ]
    # HRD is learned from real tumours alone, and so are the signatures of two processes.
    shared_names = labelled_names[labelled_names.duplicated()]
    for label, names in label_signatures.items():
        if label not in (ARTEFACT, "HRD"):
            fraction_range = (0.75 if label in _DEFICIENCIES else 0.02, 0.97)
            sampler = build_sampler(components.index.intersection(names).difference(shared_names))
            additions.append(Addition(label, _PROCESS_PRIOR, fraction_range, sampler))
    other_names = components.filter(like="SBS", axis=0).index.difference(labelled_names)
    artefact_names = components.index.intersection(label_signatures[ARTEFACT])
    return [
        *additions,
        Addition("", 0.02, (0.02, 0.97), build_sampler(other_names)),
        Addition("", 0.015, (0.1, 0.995), _draw_novel_spectra, keeps_burden=True),
        # Formalin is like SBS30, or like SBS1 once uracil is removed (Guo et al. 2022).
        # Both come with T>C, and SBS5 stands for the other errors that remain.
        Addition(
            ARTEFACT,
            0.01,
            (0.1, 0.998),
            build_sampler(["SBS30", "C>T", "SBS1", "T>C"], [1, 1, 0.3, 0.6]),
        ),
        Addition(
            ARTEFACT,
            0.007,
            (0.1, 0.998),
            build_sampler(["SBS1", "T>C", "C>T", "SBS5"], [2, 2, 0.5, 0.7]),
        ),
        Addition(ARTEFACT, 0.005, (0.1, 0.99), build_sampler(artefact_names)),
        # Germline mutations are SBS1 and SBS5 (Rahbari et al. 2016).
        Addition(
            GERMLINE, 0.01, (0.3, 0.998), build_sampler(["SBS1", "SBS5", "SBS54"], [4, 20, 0.5])
        ),
    ]
