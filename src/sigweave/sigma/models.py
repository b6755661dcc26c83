"""The models of a cloud: HMMs whose transition probabilities are products of a few parameters.

States 0 to K - 1 are sequence-dependent (d) and emit one signature each. State K is sky-like (s)
and emits the sky's mixture. With `gap` the gap class of a mutation:

    start(k)  = rho[gap, d] pi[gap, k]               start(K)  = rho[gap, s]
    T(j -> k) = B[gap, d, d] A[j, k] 2 strand[j, k]  T(j -> K) = B[gap, d, s]
    T(K -> k) = B[gap, s, d] pi[gap, k]              T(K -> K) = B[gap, s, s]

Only the extended model has several gap classes, by the distance to the previous mutation and by the
size of the cloud. The first mutation of a cloud takes the class of the second. Only that model has
the probability `strand` of keeping or changing the strand. The factor `2 strand` is 1 for random
strands, so the likelihoods of all models are comparable.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sigweave.errors import match_choice
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.mixture import EM_TOLERANCE

MODEL_NAMES = ("published", "extended", "single_signature", "restricted")
DEPENDENT, SKY_LIKE = 0, 1  # the indices d and s of `rho` and `B`
# Upper limits of the extended model's gap classes.
_GAP_EDGES = (20, 300, 2000)  # bases
_SIZE_EDGES = (2, 5)  # mutations in the cloud
_EXTENDED_TOLERANCE = 0.3  # nats; under a prior, smaller gains change almost no labels
_MAX_TRAINING_MUTATIONS = 50_000  # in clouds; enough to estimate a few hundred parameters


class CloudSequences(NamedTuple):
    """One sample's clouds as concatenated observation sequences."""

    bounds: np.ndarray  # (clouds + 1,): the first row of each cloud
    channels: np.ndarray  # (mutations,), or (mutations, fits) if each fit has different data
    gap_classes: np.ndarray  # (mutations,)
    strand_classes: np.ndarray  # (mutations,): 1 if modelled and on the previous mutation's strand
    contigs: np.ndarray  # (clouds,)


@dataclass(frozen=True)
class SigmaModel:
    """The structure of the HMM `name`, one of `MODEL_NAMES`, for `rank` signatures."""

    name: str
    rank: int
    threshold: int = 2000  # the largest gap within a cloud, in bases
    restricted_to: tuple[int, ...] = ()  # indices of the dependent signatures of `restricted`
    is_stranded: bool = True  # whether the strands of the mutations are known

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", match_choice(MODEL_NAMES, self.name, "model"))

    @property
    def is_extended(self) -> bool:
        return self.name == "extended"

    @property
    def strand_class_count(self) -> int:
        return 2 if self.is_extended and self.is_stranded else 1

    @property
    def tolerance(self) -> float:
        """The convergence tolerance of Baum-Welch, in nats."""
        return _EXTENDED_TOLERANCE if self.is_extended else EM_TOLERANCE

    @property
    def gap_edges(self) -> list[int]:
        return [edge for edge in _GAP_EDGES if edge < self.threshold] if self.is_extended else []

    @property
    def size_edges(self) -> list[int]:
        return list(_SIZE_EDGES) if self.is_extended else []

    @cached_property
    def parameter_indices(self) -> dict[str, np.ndarray]:
        """The indices of each table in the parameter vector. A table's last axis sums to one."""
        gap_class_count = (len(self.gap_edges) + 1) * (len(self.size_edges) + 1)
        shapes = {
            "rho": (gap_class_count, 2),
            "pi": (gap_class_count, self.rank),
            "A": (self.rank, self.rank),
            "B": (gap_class_count, 2, 2),
            "strand": (self.rank, self.rank, self.strand_class_count),
        }
        indices = {}
        offset = 0
        for name, shape in shapes.items():
            indices[name] = offset + np.arange(np.prod(shape)).reshape(shape)
            offset += indices[name].size
        return indices

    @cached_property
    def distribution_bounds(self) -> np.ndarray:
        """The offset of each probability distribution in the parameter vector, then its length."""
        last_indices = [table[..., -1].ravel() for table in self.parameter_indices.values()]
        return np.concatenate([[-1], *last_indices]) + 1

    @cached_property
    def free_parameter_mask(self) -> np.ndarray:
        """Whether each parameter is free. The others are fixed at zero."""
        indices = self.parameter_indices
        is_free = np.ones(self.distribution_bounds[-1], bool)
        if self.name == "single_signature":
            is_free[indices["A"]] = np.eye(self.rank, dtype=bool)
            is_free[indices["rho"][:, SKY_LIKE]] = False
            is_free[indices["B"][:, :, SKY_LIKE]] = False
        if self.name == "restricted":
            is_allowed = np.isin(range(self.rank), self.restricted_to)
            is_free[indices["A"]] = is_allowed
            is_free[indices["pi"]] = is_allowed
        return is_free

    def normalise_distributions(self, weights: np.ndarray) -> np.ndarray:
        """Scale `weights`, (..., parameters), so that each probability distribution sums to one."""
        sums = np.add.reduceat(weights, self.distribution_bounds[:-1], axis=-1)
        return weights / np.repeat(sums, np.diff(self.distribution_bounds), axis=-1)

    def draw_parameters(self, rng: np.random.Generator, start_count: int) -> np.ndarray:
        """Return random initial parameters, (starts, parameters)."""
        weights = rng.uniform(0.001, 1, (start_count, len(self.free_parameter_mask)))
        return self.normalise_distributions(weights * self.free_parameter_mask)

    def encode_clouds(self, cloud_mutations: Substitutions) -> CloudSequences:
        """Encode the mutations of one sample's clouds as observation sequences."""
        gaps = cloud_mutations.compute_gaps()
        first_rows = np.flatnonzero(gaps > self.threshold)
        gaps[first_rows] = gaps[first_rows + 1]
        bounds = np.append(first_rows, len(gaps))
        sizes = np.diff(bounds)
        gap_classes = np.searchsorted(self.gap_edges, gaps)
        gap_classes += (len(self.gap_edges) + 1) * np.searchsorted(self.size_edges, sizes).repeat(
            sizes
        )
        is_same_strand = cloud_mutations.forward == np.roll(cloud_mutations.forward, 1)
        return CloudSequences(
            bounds=bounds,
            channels=cloud_mutations.channels,
            gap_classes=gap_classes,
            strand_classes=is_same_strand * (self.strand_class_count - 1),
            contigs=cloud_mutations.contigs[first_rows],
        )

    def encode_training_clouds(self, cloud_mutations: Substitutions) -> CloudSequences:
        """Encode the clouds to fit. The extended model takes every n-th cloud of a hypermutator."""
        if self.is_extended:
            cloud_mutations = cloud_mutations.thin_clouds(self.threshold, _MAX_TRAINING_MUTATIONS)
        return self.encode_clouds(cloud_mutations)
