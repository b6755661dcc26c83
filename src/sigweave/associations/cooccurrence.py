"""Co-occurrence of signatures across patients."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from sigweave.associations.inference import compute_q_values

_MIN_PRESENT_FRACTION = 0.01  # of a patient's mutations, for a signature to count as present
_COLUMNS = [
    *("region", "signature_a", "signature_b"),
    *("both", "only_a", "only_b", "neither"),
    *("odds_ratio", "p_value"),
]


def build_cooccurrence_table(exposures: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Run Fisher's exact test on the presence of each pair of signatures.

    `exposures` maps a region (sky, cloud) to a table of patients by signatures.
    """
    rows = []
    for region, table in exposures.items():
        table = table[table.sum(axis=1) > 0]
        is_present = table.div(table.sum(axis=1), axis=0) >= _MIN_PRESENT_FRACTION
        for a, b in combinations(table.columns, 2):
            cell_indices = 2 * is_present[a].to_numpy(int) + is_present[b].to_numpy(int)
            cell_counts = np.bincount(cell_indices, minlength=4)
            neither, only_b, only_a, both = cell_counts
            # Adding 0.5 to each cell keeps the odds ratio finite.
            odds_ratio = (both + 0.5) * (neither + 0.5) / (only_a + 0.5) / (only_b + 0.5)
            p_value = stats.fisher_exact(cell_counts.reshape(2, 2)).pvalue
            rows.append((region, a, b, both, only_a, only_b, neither, odds_ratio, p_value))
    result = pd.DataFrame(rows, columns=_COLUMNS)
    return result.assign(q_value=compute_q_values(result["p_value"]))
