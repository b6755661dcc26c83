"""The posterior of the spectrum that a level adds to its control's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigweave.associations.added_spectra import AddedSpectrumPosterior


def test_large_counts_give_the_exact_subtraction():
    control = np.repeat([1 / 96], 96)
    added = np.r_[0.5, 0.3, 0.2, np.zeros(93)]
    posterior = AddedSpectrumPosterior.from_counts(1e6 * (control + added) / 2, 1e6 * control)
    rng = np.random.default_rng(1)
    spectrum, _, upper = posterior.estimate_spectrum(rng)
    assert spectrum[:3] / spectrum[:3].sum() == pytest.approx(added[:3], abs=0.01)
    assert upper[:3] == pytest.approx(added[:3], abs=0.02)
    assert posterior.estimate_fraction(rng)[1] == pytest.approx(0.5, abs=0.03)


def test_intervals_cover_the_added_spectrum_and_are_informative():
    rng = np.random.default_rng(1)
    channel_coverage, fraction_coverage, widths = [], [], []
    for fraction in np.linspace(0.3, 0.9, 30):
        control, distinct = rng.dirichlet(np.ones(96)), rng.dirichlet(np.full(96, 0.2))
        added = distinct + rng.uniform(0, 0.2) * (control - distinct)
        posterior = AddedSpectrumPosterior.from_counts(
            rng.multinomial(1500, control + fraction * (added - control)),
            rng.multinomial(1000, control),
        )
        _, lower, upper = posterior.estimate_spectrum(rng)
        channel_coverage.append((lower <= added) & (added <= upper))
        widths.append(upper - lower)
        _, lower, upper = posterior.estimate_fraction(rng)
        fraction_coverage.append(lower <= fraction <= upper)
    assert np.mean(channel_coverage) > 0.93
    assert np.mean(fraction_coverage) >= 0.85
    assert np.mean(widths) < 0.02


@given(
    total=st.floats(1, 1e7),
    control_total=st.floats(1, 1e7),
    channel_count=st.integers(2, 30),
    seed=st.integers(0, 1000),
)
def test_estimates_are_fractions_within_their_intervals(total, control_total, channel_count, seed):
    rng = np.random.default_rng(seed)
    treated, control = rng.dirichlet(np.full(channel_count, 0.1), 2)
    posterior = AddedSpectrumPosterior.from_counts(total * treated, control_total * control)
    spectrum_estimate = posterior.estimate_spectrum(rng)
    assert spectrum_estimate[0].sum() == pytest.approx(1)
    for mean, lower, upper in (spectrum_estimate, posterior.estimate_fraction(rng)):
        assert np.all((lower >= 0) & (lower <= mean) & (mean <= upper) & (upper <= 1 + 1e-9))
