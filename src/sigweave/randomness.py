"""Named random streams, which make results independent of batching and of the core count."""

import numpy as np

from sigweave.digests import compute_digest


def create_rng(seed: int, *labels: object) -> np.random.Generator:
    """Return a generator seeded by `seed` and `labels`: `create_rng(1, "replicate", rank, index)`.

    The labels are hashed as text, so changing one changes the results.
    """
    return np.random.default_rng(int(compute_digest(seed, *labels), 16))
