"""The values that are tested against covariates, and the results that provide them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Response:
    """Exposures in mutations, or calls: 1 if present, 0 if absent and NaN if undetermined.

    Exposures come with the `catalog` and the `signatures` that they were fitted to.
    """

    values: pd.DataFrame  # (samples, signatures or processes)
    catalog: pd.DataFrame | None = None  # (channels, samples)
    signatures: pd.DataFrame | None = None  # (channels, signatures)
    assays: pd.Series | None = None  # by sample
    tissue_priors: pd.Series | None = None  # by sample: the tissue whose prior the refit used
    refit_calls: Collection[str] = ()  # the processes that the refit, and so its prior, can call

    @property
    def has_calls(self) -> bool:
        return self.catalog is None

    def get_channel_counts(self, samples: pd.Index) -> pd.DataFrame:
        """Return the catalog of exposures as (samples, channels)."""
        assert self.catalog is not None
        return self.catalog[samples].T.astype(np.int64)

    def compute_log_burden(self, cohort_burden: pd.Series) -> pd.Series:
        """Return log2(1 + mutations) by sample: those of the exposures, or for calls all."""
        burden = cohort_burden if self.has_calls else self.values.sum(axis=1).round()
        return burden.add(1).transform(np.log2)


class ResponseSource(ABC):
    """A result that can be tested against covariates. Its dicts are by the column `source`."""

    @property
    def alphabet(self) -> str | None:
        """The alphabet whose catalog `build_responses` needs, if any."""
        return None

    @abstractmethod
    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        """Return the values to test. `counts` holds the cohort's catalogs by alphabet."""

    def build_total_exposures(self) -> dict[str, pd.DataFrame]:
        """Return further exposures, which are only for the canonical correlation."""
        return {}

    def get_known_signatures(self) -> dict[str, pd.DataFrame]:
        """Return the signatures with which to match a treatment's spectrum, by alphabet."""
        return {}
