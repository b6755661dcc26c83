"""The canonical correlation of exposures with all covariates (Wojtowicz et al. 2019)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import linalg

from sigweave.associations.covariates import is_numeric
from sigweave.associations.design import MIN_GROUP_SIZE, MIN_PATIENTS
from sigweave.associations.inference import compute_q_values

PERMUTATION_COUNT = 999


def build_canonical_table(
    exposures: Mapping[str, pd.DataFrame],
    covariates: Mapping[str, pd.Series],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Test the first canonical correlation of log exposures with all covariates, by permutation.

    `exposures` maps each source to a table of patients by signatures.
    """
    rows = []
    for source, table in exposures.items():
        design = _build_design_matrix(covariates, table.index)
        if design is None:
            continue
        patient_count = len(design)
        exposure_basis = _compute_orthonormal_basis(np.log1p(table.loc[design.index]))
        covariate_basis = _compute_orthonormal_basis(design)
        dimension_count = exposure_basis.shape[1] + covariate_basis.shape[1]
        if not (exposure_basis.size and covariate_basis.size):
            continue
        if patient_count <= dimension_count + 1:
            continue
        orders = [np.arange(patient_count)]
        orders += [rng.permutation(patient_count) for _ in range(PERMUTATION_COUNT)]
        # The first canonical correlation is the spectral norm of the bases' cross-product.
        products = np.array([exposure_basis.T @ covariate_basis[order] for order in orders])
        correlations = np.linalg.norm(products, 2, axis=(1, 2))
        observed = correlations[0]
        p_value = np.mean(correlations >= observed)
        rows.append((source, patient_count, observed, correlations[1:].mean(), p_value))
    columns = ["source", "patients", "correlation", "by_chance", "p_value"]
    result = pd.DataFrame(rows, columns=columns)
    return result.assign(q_value=compute_q_values(result["p_value"]))


def _build_design_matrix(
    covariates: Mapping[str, pd.Series], samples: pd.Index
) -> pd.DataFrame | None:
    """Return the numbers, and the indicators of the large groups; None if there are none."""
    blocks = []
    for covariate in covariates.values():
        values = covariate[covariate.index.isin(samples)]
        block = values.to_frame()
        if not is_numeric(values):
            block = pd.get_dummies(values, dtype=float)
            block = block.loc[:, block.sum() >= MIN_GROUP_SIZE]
            block = block[block.any(axis=1)]
        if len(block) >= MIN_PATIENTS:
            blocks.append(block)
    return pd.concat(blocks, axis=1) if blocks else None


def _compute_orthonormal_basis(table: pd.DataFrame) -> np.ndarray:
    """Return a basis of the standardised columns of `table`, with missing values at the mean."""
    standardised = ((table - table.mean()) / table.std()).fillna(0)
    return linalg.orth(standardised.to_numpy(), rcond=1e-8)
