"""The NMF solvers against a NumPy implementation and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import non_negative_factorization
from support.simulated_catalogs import simulate_study

from sigweave.extraction.factors import compute_kl_divergence
from sigweave.extraction.nmf import SOLVERS, initialise_factors
from sigweave.extraction.updates import MultiplicativeUpdates


def compute_squared_error(counts, fitted):
    return np.square(counts - fitted).sum()


@given(
    channel_count=st.integers(1, 70),
    sample_count=st.integers(1, 70),
    rank=st.integers(1, 9),
    nb_size=st.sampled_from([5.0, np.inf]),
)
def test_sweep_equals_reweighted_multiplicative_update(channel_count, sample_count, rank, nb_size):
    rng = np.random.default_rng(channel_count)
    counts = 1 + rng.poisson(20, (channel_count, sample_count))
    start = initialise_factors(counts, rank, rng)
    updates = MultiplicativeUpdates(counts)

    updates.set_factors(start)
    updates.run_sweeps(sweep_count=1, max_momentum=0, nb_size=nb_size)

    w, h = start.signatures.T, start.exposures  # counts ~ w @ h
    weights = 1 / (w @ h / nb_size + 1)
    h = h * (w.T @ (counts * weights / (w @ h))) / (w.T @ weights)
    weights = 1 / (w @ h / nb_size + 1)
    w = w * ((counts * weights / (w @ h)) @ h.T) / (weights @ h.T)
    np.testing.assert_allclose(updates.get_factors().reconstruct(), w @ h, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Maximum number")
@pytest.mark.parametrize(
    ("loss", "compute_loss", "sklearn_options"),
    [
        ("kl", compute_kl_divergence, {"solver": "mu", "beta_loss": 1}),
        ("frobenius", compute_squared_error, {"solver": "cd"}),
    ],
)
def test_solver_loss_does_not_exceed_scikit_learn(loss, compute_loss, sklearn_options):
    counts = simulate_study(genomes=30, signatures=4).counts.astype(float)
    start = initialise_factors(counts, 4, np.random.default_rng(1))

    actual_loss = compute_loss(counts, SOLVERS[loss](counts, start).reconstruct())

    w, h, _ = non_negative_factorization(
        counts,
        n_components=4,
        init="random",
        random_state=1,
        tol=1e-8,
        max_iter=10_000,
        **sklearn_options,
    )
    assert actual_loss <= compute_loss(counts, w @ h + 1e-9) * 1.001
