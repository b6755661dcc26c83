"""Ensembles of multilayer perceptrons. `training/fit_processes.py` fits the two bundled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

PARAMETER_DIRECTORY = Path(__file__).with_name("parameters")
# The process network's labels that are not processes: most substitutions have that origin.
ARTEFACT = "artefact"
GERMLINE = "germline"
MIN_PROCESS_FRACTION = 0.05  # of the substitutions, from which a process is labelled present


@dataclass(frozen=True, eq=False)
class Network:
    """Perceptrons with ReLU between their layers. Their mean outputs are the labels' log odds."""

    layers: Sequence[np.ndarray]  # each (members, inputs + 1, outputs); the last row is the bias
    prior_log_odds: pd.Series  # of each label in the training examples

    def compute_log_odds(self, features: np.ndarray) -> pd.DataFrame:
        """Return the outputs for `features` (samples, inputs), with a column for each label."""
        outputs = self._run_layers(features)[-1].mean(axis=0, dtype=float)
        return pd.DataFrame(outputs, columns=self.prior_log_odds.index)

    def compute_gradients(self, features: np.ndarray, label: str) -> np.ndarray:
        """Return the derivative of the log odds of `label` by each of `features`."""
        gradients = self.layers[-1][:, None, :-1, self.prior_log_odds.index.get_loc(label)]
        hidden_layers = zip(self.layers[:-1], self._run_layers(features)[:-1], strict=True)
        for layer, outputs in reversed([*hidden_layers]):
            gradients = (gradients * (outputs > 0)) @ layer[:, :-1].mT
        return gradients.mean(axis=0)

    def _run_layers(self, features: np.ndarray) -> list[np.ndarray]:
        """Return each layer's outputs before the ReLU, shape (members, samples, outputs)."""
        outputs: list[np.ndarray] = []
        for layer in self.layers:
            inputs = outputs[-1].clip(min=0) if outputs else features.astype(layer.dtype)
            # Unlike a matrix product, `vecmat` rounds a row in the same way in any cohort.
            outputs.append(np.vecmat(inputs, layer[:, None, :-1]) + layer[:, -1:])
        return outputs

    def save_weights(self, path: Path) -> None:
        priors = self.prior_log_odds
        np.savez(path, *self.layers, labels=priors.index.to_numpy(str), prior_log_odds=priors)

    @classmethod
    def load_weights(cls, path: Path) -> Self:
        arrays = dict(np.load(path))
        prior_log_odds = pd.Series(arrays.pop("prior_log_odds"), arrays.pop("labels"))
        return cls(list(arrays.values()), prior_log_odds)


@cache
def load_bundled_network(name: str) -> Network:
    """Return the network `processes` or `assays`."""
    return Network.load_weights(PARAMETER_DIRECTORY / f"{name}.npz")
