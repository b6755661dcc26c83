"""The parameters of an extraction, and the bootstrap replicates that they define.

Solvers are imported lazily, so that a job loads only the libraries that its loss needs.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sigweave.errors import match_choice
from sigweave.extraction.bootstrap import (
    is_dense,
    resample_mutations,
    restore_rare_channels,
    select_common_channels,
)
from sigweave.extraction.factors import Factors
from sigweave.extraction.partition import is_cohort_divided
from sigweave.extraction.results import Candidates, Replicates
from sigweave.parallel import run_tasks
from sigweave.randomness import create_rng
lazy from sigweave.extraction.nmf import SOLVERS, initialise_factors
lazy from sigweave.extraction.sparse_method import SparseExtractor

LOSSES = ("negative_binomial", "kl", "frobenius")


@dataclass(frozen=True, eq=False)
class ExtractionMethod:
    """The parameters of an extraction.

    The `loss` "negative_binomial" selects the sparse method. "kl" and "frobenius" select the
    published method of Alexandrov et al. 2013.
    """

    loss: str = "negative_binomial"
    # Published method: the largest fraction of mutations that dropping rare channels may remove.
    cut: float = 0.01
    search_count: int = 9  # sparse method: the number of independent searches
    seed: int = 1
    # (fixed count, channels): signatures that are not updated and come first in every solution.
    fixed_signatures: np.ndarray | None = None
    # (channels,): each channel's index in a smaller alphabet on which the searches run, for
    # example SBS96 for SBS1536.
    coarse_indices: np.ndarray | None = None
    # Whether one event adds many counts, as with copy number segments and junctions.
    has_correlated_counts: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss", match_choice(LOSSES, self.loss, "loss"))

    @property
    def is_sparse(self) -> bool:
        return self.loss == "negative_binomial"

    @property
    def fixed_count(self) -> int:
        return 0 if self.fixed_signatures is None else len(self.fixed_signatures)

    def create_sparse_extractor(self, counts: np.ndarray) -> SparseExtractor:
        return SparseExtractor(counts, self)

    def run_replicates(
        self,
        counts: np.ndarray,
        rank: int,
        replicate_indices: range,
        candidates: Candidates | None = None,
    ) -> Replicates:
        """Factorise a bootstrap of `counts` at `rank` for each of `replicate_indices`.

        Each index seeds its own generator. The sparse method requires `candidates`, and its
        replicates have no exposures.
        """
        if candidates:
            extractor = self.create_sparse_extractor(counts)
            return extractor.run_replicates(rank, replicate_indices, candidates)
        run_replicate = partial(self._run_published_replicate, counts, rank)
        tasks = [partial(run_replicate, index) for index in replicate_indices]
        return Replicates.from_factors(run_tasks(tasks, f"N = {rank}"))

    def _run_published_replicate(
        self, counts: np.ndarray, rank: int, replicate_index: int
    ) -> Factors:
        """Drop rare channels, resample the mutations, and factorise from a random start."""
        rng = create_rng(self.seed, "replicate", rank, replicate_index)
        if self.fixed_count:
            fixed_signatures = self.fixed_signatures
            is_common = np.ones(len(counts), bool)
        else:
            fixed_signatures = None
            is_common = select_common_channels(counts, self.cut)
        bootstrap_counts = resample_mutations(counts[is_common], rng)
        start = initialise_factors(bootstrap_counts, rank, rng, fixed_signatures)
        factors = SOLVERS[self.loss](bootstrap_counts, start, self.fixed_count)
        return restore_rare_channels(factors, counts, is_common)


def is_gibbs_applicable(counts: np.ndarray, has_correlated_counts: bool, has_fixed: bool) -> bool:
    """Return whether the chosen signatures of `counts` are averaged with a Gibbs sampler's."""
    is_excluded = has_correlated_counts or has_fixed or is_cohort_divided(counts.shape[1])
    return not is_excluded and bool(is_dense(counts).mean() < 0.5)
