"""One sample's substitutions, and their partition into sky (isolated) and clouds (close)."""

from dataclasses import dataclass, replace

import numpy as np

REGIONS = ("sky", "cloud")
CLOUD_CLASSES = ("chance", "omikli", "kataegis")
_INFINITE_GAP = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Substitutions:
    """One sample's single base substitutions in genome order. Each array is (mutations,)."""

    contigs: np.ndarray  # contig indices
    positions: np.ndarray
    channels: np.ndarray  # SBS96 channel indices
    forward: np.ndarray  # whether the pyrimidine is on the forward strand

    def __len__(self) -> int:
        return len(self.channels)

    def __getitem__(self, rows: np.ndarray | slice) -> Substitutions:
        return Substitutions(
            self.contigs[rows], self.positions[rows], self.channels[rows], self.forward[rows]
        )

    def compute_gaps(self) -> np.ndarray:
        """Return the distance to the previous mutation; the int64 maximum for a contig's first."""
        same_contig = np.diff(self.contigs, prepend=-1) == 0
        return np.where(same_contig, np.diff(self.positions, prepend=0), _INFINITE_GAP)

    def compute_nearest_distances(self) -> np.ndarray:
        """Return the distance from each mutation to its nearest neighbour, in bases."""
        gaps = self.compute_gaps()
        return np.minimum(gaps, np.roll(gaps, -1))

    def is_in_cloud(self, threshold: int) -> np.ndarray:
        """Return whether each mutation has a neighbour at most `threshold` bases away."""
        return self.compute_nearest_distances() <= threshold

    def thin_clouds(self, threshold: int, max_count: int) -> Substitutions:
        """Return every n-th cloud of these cloud mutations: about `max_count` mutations at most."""
        stride = 1 + len(self) // max_count
        cloud_indices = np.cumsum(self.compute_gaps() > threshold) - 1
        return self[cloud_indices % stride == 0]

    def permute(self, rng: np.random.Generator) -> Substitutions:
        """Return a copy with the (channel, strand) pairs permuted over the same positions."""
        order = rng.permutation(len(self))
        return replace(self, channels=self.channels[order], forward=self.forward[order])
