"""The rare-channel filter, the bootstrap and the split for cross-validation."""

import numpy as np
import pytest

from sigweave.extraction.bootstrap import resample_mutations, select_common_channels
from sigweave.extraction.cross_validation import TRAINING_FRACTION, draw_training_counts

COUNTS = np.array([[500, 480], [3, 3], [4, 0], [5, 5]])  # 1000 mutations


def test_select_common_channels_drops_at_most_the_requested_fraction():
    is_common = select_common_channels(COUNTS, max_dropped_fraction=0.01)

    assert list(is_common) == [True, False, False, True]


def test_resample_mutations_preserves_totals_and_is_unbiased():
    generators = [np.random.default_rng(seed) for seed in range(500)]

    draws = np.array([resample_mutations(COUNTS, rng) for rng in generators])

    assert (draws.sum(axis=1) == COUNTS.sum(axis=0)).all()
    assert (draws.std(axis=0)[COUNTS > 0] > 1).all()
    np.testing.assert_allclose(draws.mean(axis=0), COUNTS, atol=0.5)


def test_training_and_held_out_counts_are_uncorrelated_despite_overdispersion():
    rng = np.random.default_rng(1)
    nb_size = 10
    counts = rng.negative_binomial(nb_size, nb_size / (nb_size + 200), 40_000)

    training_counts = draw_training_counts(counts, nb_size, rng)

    assert training_counts.sum() / counts.sum() == pytest.approx(TRAINING_FRACTION, abs=0.01)
    assert abs(np.corrcoef(training_counts, counts - training_counts)[0, 1]) < 0.02
