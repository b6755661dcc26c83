"""The choice of a patient's one set of signatures, and the channels in which damage would show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigweave.evolution.shares import PatientSignatures
from sigweave.exposures.aetiologies import Aetiology
from sigweave.exposures.attribution import compute_attribution_probabilities
from sigweave.exposures.names import get_aetiologies, is_artefact, normalise_cosmic_name
from sigweave.exposures.tables import build_sample_tables

CLOCK_SIGNATURES = ("SBS1", "SBS5")
_MIN_CLOCK_SHARE = 0.01
# Formalin's class lacks TpC, because APOBEC is often confined to subclones.
_DAMAGE_PATTERNS = {
    "oxidation": r"\[C>A\]",
    "formalin": r"[ACG]\[C>T\]",
    "formalin at CpG": r"\[C>T\]G",  # what remains of it after uracil is excised
}


@dataclass(frozen=True, eq=False)
class SampleRefit:
    """A sample's refit, and what is needed to repeat it on other counts."""

    counts: np.ndarray  # (channels,)
    exposures: np.ndarray  # (candidates,)
    candidates: pd.DataFrame  # (channels, candidates), rescaled to the sample's assay
    tissue: str | None

    def build_damage_masks(self) -> dict[str, np.ndarray]:
        """Return the channels of oxidation, of formalin and of each fitted artefact signature."""
        channels = self.candidates.index
        masks = {
            name: np.asarray(channels.str.contains(pattern))
            for name, pattern in _DAMAGE_PATTERNS.items()
        }
        for index in np.flatnonzero(self.exposures):
            if is_artefact(name := self.candidates.columns[index]):
                spectra = self.candidates.to_numpy().T
                attributions = compute_attribution_probabilities(self.exposures, spectra)
                masks[name] = attributions[:, index] > 0.5
        return masks


def choose_signatures(
    counts: np.ndarray,
    refit: SampleRefit,
    always: Collection[str],
    aetiologies: Sequence[Aetiology],
    seed: int,
) -> PatientSignatures:
    """Return the signatures that the refit selects for `counts`, a patient's distinct mutations.

    The clock signatures are added: beside a strong exposure the refit may omit them, and a class
    without that exposure would then have nothing else to be attributed to.
    """
    candidates, exposures = refit.candidates, refit.exposures
    if not np.array_equal(counts, refit.counts):
        catalog = pd.DataFrame({"patient": counts}, candidates.index)
        tables = build_sample_tables(catalog, candidates, seed, refit.tissue, always)
        exposures = tables["exposures"].to_numpy()[0]
    is_clock = [normalise_cosmic_name(name) in CLOCK_SIGNATURES for name in candidates.columns]
    shares = np.maximum(exposures / exposures.sum(), np.multiply(is_clock, _MIN_CLOCK_SHARE))
    indices = np.flatnonzero(shares)
    names = candidates.columns[indices].tolist()
    processes = {
        entry.signature: entry.process
        for entry in reversed(get_aetiologies(names, aetiologies))
        if entry.is_callable
    }
    return PatientSignatures(
        names=names,
        spectra=np.ascontiguousarray(candidates.to_numpy().T[indices]),
        shares=shares[indices] / shares.sum(),
        processes=["" if is_artefact(name) else processes.get(name, name) for name in names],
    )
