"""Division of a large cohort into parts of similar tumours, which are searched separately.

In one factorisation of a mixed cohort, the variants of common processes displace rare ones.
"""

import numpy as np

from sigweave.extraction.factors import compute_principal_scores, shrink_spectra

MAX_UNDIVIDED_SAMPLES = 600
# Of successive searches: rare signatures need small parts, and weak ones large parts.
PART_COUNTS = (32, 16, 8)
_MIN_PART_SIZE = 75  # samples
_MAX_PART_SIZE = 2 * MAX_UNDIVIDED_SAMPLES
_BURDEN_WEIGHT = 0.05  # of the log burden, beside the square roots of the spectrum


def is_cohort_divided(sample_count: int) -> bool:
    """Return whether a cohort of `sample_count` samples is searched in parts."""
    return sample_count > MAX_UNDIVIDED_SAMPLES


def get_part_count(sample_count: int, search_index: int) -> int:
    """Return the number of parts in one search: a power of two."""
    if not is_cohort_divided(sample_count):
        return 1
    max_part_count = 2 ** ((sample_count // _MIN_PART_SIZE).bit_length() - 1)
    # A larger part has more signatures, so its search time would grow faster than its size.
    largest_part_size = sample_count // min(PART_COUNTS)
    multiplier = 2 ** (largest_part_size // _MAX_PART_SIZE).bit_length()
    return min(multiplier * PART_COUNTS[search_index % len(PART_COUNTS)], max_part_count)


def partition_samples(
    counts: np.ndarray, part_count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the sample indices of `part_count` equal parts of `counts`, (channels, samples).

    Each part is bisected in turn, along an approximate first principal component of its spectra
    and burdens.
    """
    totals = counts.sum(axis=0)
    features = np.vstack([np.sqrt(shrink_spectra(counts)), _BURDEN_WEIGHT * np.log(totals)]).T

    def bisect_part(indices: np.ndarray) -> list[np.ndarray]:
        centred = features[indices] - features[indices].mean(axis=0)
        scores = compute_principal_scores(centred, rng)
        return np.array_split(indices[np.argsort(scores, kind="stable")], 2)

    parts = [np.arange(len(totals))]
    while len(parts) < part_count:
        parts = [half for part in parts for half in bisect_part(part)]
    return parts
