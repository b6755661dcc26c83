"""Inference of replication fork direction from the gradient of replication timing."""

import numpy as np

from sigweave.genome.intervals import Intervals, StrandedIntervals
from sigweave.genome.sequence import Genome

# In bases. A shorter monotonic zone is noise, and a longer gap may hide a change of direction.
MIN_ZONE_LENGTH = 10_000


def infer_fork_directions(
    intervals: Intervals, timing: np.ndarray, genome: Genome
) -> StrandedIntervals:
    """Return the zones in which forks move right (`forward`) and left (`reverse`).

    `timing` has one value per interval. Higher is earlier, so forks move towards lower values.
    """
    # A step leads from one interval's midpoint to the next.
    midpoints = (intervals.starts + intervals.ends) // 2
    is_contiguous = np.diff(np.searchsorted(genome.starts, midpoints, side="right")) == 0
    is_contiguous &= intervals.starts[1:] - intervals.ends[:-1] <= MIN_ZONE_LENGTH
    directions = -np.sign(np.diff(timing)) * is_contiguous
    # Rounded values leave flat steps within a slope. Forward-fill their direction.
    source_indices = np.where((directions != 0) | ~is_contiguous, np.arange(len(directions)), 0)
    directions = directions[np.maximum.accumulate(source_indices)]

    def find_zones(direction: int) -> Intervals:
        is_selected = directions == direction
        zones = Intervals.from_ranges(midpoints[:-1][is_selected], midpoints[1:][is_selected])
        is_long = zones.ends - zones.starts >= MIN_ZONE_LENGTH
        return Intervals(zones.starts[is_long], zones.ends[is_long])

    return StrandedIntervals(forward=find_zones(1), reverse=find_zones(-1))
