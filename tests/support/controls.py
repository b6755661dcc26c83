"""Simulated experiments with a control level, and their tests."""

import numpy as np
import pandas as pd

from sigweave.associations.inference import compute_q_values
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.stages.controls import compare_with_controls

CONTROL = "wt"
SIGNATURES = pd.DataFrame(
    np.random.default_rng(1).dirichlet(np.full(96, 0.3), 3).T,
    index=ALPHABETS["SBS96"].labels,
    columns=["liver", "lung", "mutagen"],
)


def simulate_catalog(exposures):
    """Return a catalog with a sample, named s0, s1..., for each row of mutations by signature."""
    counts = np.random.default_rng(1).poisson(SIGNATURES.to_numpy() @ np.transpose(exposures))
    return pd.DataFrame(counts, SIGNATURES.index).add_prefix("s")


def run_control_tests(catalog, levels, control=CONTROL, strata=None, patients=None, known=None):
    """Return the `ControlTests` of a covariate `gene`, and its `tests` with q-values."""
    levels, strata, patients = (
        pd.Series(values, catalog.columns, dtype="str").dropna()
        for values in (levels, strata, patients)
    )
    known_signatures = {} if known is None else {"SBS96": known}
    result = compare_with_controls(
        {"SBS96": catalog}, "gene", levels, control, strata, patients, known_signatures, seed=1
    )
    return result, result.tests.assign(q_value=compute_q_values(result.tests["p_value"]))
