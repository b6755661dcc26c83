"""The process network's log odds for a cohort, from all of a sample's mutations or from a class."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from sigweave.aetiology.network import Network
from sigweave.aetiology.profiles import (
    SBS_CHANNELS,
    TYPICAL_MEGABASES,
    build_process_features,
    build_profiles,
    compute_opportunities,
    mask_uncalled_classes,
    select_classes,
)
from sigweave.exposures.assays import GENOME, SampleAssays, get_human_context_fractions


class ProcessScores:
    """Applies `network` to the samples of `assays`. Tables of log odds are (samples, labels)."""

    def __init__(
        self,
        network: Network,
        assays: SampleAssays,
        spectra: Mapping[str, pd.DataFrame],
        scars: pd.DataFrame | None = None,
    ) -> None:
        self.network = network
        self.assay_kinds = assays.kinds
        self.samples = assays.kinds.index
        self.is_human = assays.is_human
        profiles = build_profiles(spectra, scars, self.samples)
        profiles["junctions"][assays.kinds != GENOME] = np.nan  # a capture misses most of them
        self.profiles = mask_uncalled_classes(profiles)
        self.totals = pd.DataFrame(  # by class; NaN if the sample lacks it
            {name: counts.sum(axis=1) for name, counts in self.profiles.items()}, self.samples
        )
        typical_contexts = {kind: get_human_context_fractions(kind) for kind in TYPICAL_MEGABASES}
        contexts = pd.DataFrame(typical_contexts).T.loc[assays.kinds].set_axis(self.samples)
        contexts.update(assays.target_contexts)
        self._opportunities = compute_opportunities(contexts)
        self._megabases = assays.megabases.fillna(assays.kinds.map(TYPICAL_MEGABASES)).to_numpy()

    @cached_property
    def log_odds(self) -> pd.DataFrame:
        """From all classes. NaN for a sample without any, or if it is not human."""
        return self._compute_log_odds([*self.profiles])

    @cached_property
    def log_odds_by_class(self) -> dict[str, pd.DataFrame]:
        """From each class alone. NaN for a sample without that class."""
        return {name: self._compute_log_odds([name]) for name in self.profiles}

    def find_contaminated_samples(self, label: str) -> pd.Series:
        """Return whether most substitutions are probably of `label`: `ARTEFACT` or `GERMLINE`."""
        return self.log_odds[label] >= 0

    def rank_channels(self, label: str, is_selected: np.ndarray) -> np.ndarray:
        """Return the SBS96 channel indices of the selected samples, by their support for `label`.

        A channel's support is the derivative of the log odds by its log count, at a constant total.
        The result has the shape (selected samples, 96).
        """
        features = self._build_features(["substitutions"], is_selected)
        gradients = self.network.compute_gradients(features, label)[:, : len(SBS_CHANNELS)]
        root_fractions = features[:, : len(SBS_CHANNELS)]
        support = root_fractions * gradients
        support -= root_fractions**2 * support.sum(axis=1, keepdims=True)  # dilutes the others
        return np.argsort(-support, axis=1, kind="stable")

    def _compute_log_odds(self, mutation_classes: list[str]) -> pd.DataFrame:
        has_counts = self.totals[mutation_classes].notna().any(axis=1).to_numpy() & self.is_human
        log_odds = self.network.compute_log_odds(self._build_features(mutation_classes, has_counts))
        return log_odds.set_axis(self.samples[has_counts]).reindex(self.samples)

    def _build_features(self, mutation_classes: list[str], is_selected: np.ndarray) -> np.ndarray:
        profiles = {name: counts[is_selected] for name, counts in self.profiles.items()}
        return build_process_features(
            select_classes(profiles, mutation_classes),
            self._opportunities[is_selected],
            self._megabases[is_selected],
        )
