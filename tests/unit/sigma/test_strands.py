"""Assignment of transcription and replication strands."""

import numpy as np
import pandas as pd

from sigweave.genome.intervals import Intervals, StrandedIntervals
from sigweave.sigma.strands import assign_strands


def test_strand_is_that_of_the_pyrimidine():
    rightward = Intervals(np.array([0]), np.array([10]))
    leftward = Intervals(np.array([8]), np.array([18]))
    intervals = StrandedIntervals(rightward, leftward)
    labels = pd.DataFrame({"locus": [1, 2, 12, 13, 9, 30], "forward": [True, False] * 3})

    replication = assign_strands(labels, "replication", intervals)
    transcription = assign_strands(labels, "transcription", intervals)

    assert list(replication) == ["lagging", "leading", "leading", "lagging", "none", "none"]
    assert list(transcription[:2]) == ["untranscribed", "transcribed"]
