"""Reading and writing tab-separated result tables."""

import pandas as pd

from sigweave.io.compression import FilePath

# Always read as strings, so that a sample named 007 is not parsed as a number.
_NAME_COLUMNS = [
    "MutationType",
    "Samples",
    "sample",
    "sample_a",
    "sample_b",
    "chrom",
    "chrom1",
    "chrom2",
    "signature",
    "signature_a",
    "signature_b",
    "from",
    "to",
    "channel",
    "feature",
    "covariate",
    "level",
    "best_match",
    "part",
    "process",
    "assay",
    "gene",
    "patient",
    "parent",
    "clone",
]


def write_table(table: pd.DataFrame, path: FilePath, digits: int = 7) -> None:
    """Write `table` as TSV, with floats rounded to `digits` significant digits.

    The index is written only if it is named. Missing values are written as empty cells.
    """
    boolean_columns = {
        name: table[name].map({True: "true", False: "false"}) for name in table.select_dtypes(bool)
    }
    if boolean_columns:
        table = table.assign(**boolean_columns)
    table.to_csv(path, sep="\t", index=table.index.name is not None, float_format=f"%.{digits}g")


def read_table(path: FilePath, index: bool = False) -> pd.DataFrame:
    """Read a table written by `write_table`; with `index`, the first column is the index.

    Only empty cells are missing values, so a sample named NA keeps its name.
    """
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    string_columns = [columns[0]] if index else [name for name in columns if name in _NAME_COLUMNS]
    dtypes = dict.fromkeys(string_columns, "str")
    table = pd.read_csv(path, sep="\t", dtype=dtypes, keep_default_na=False, na_values=[""])
    return table.set_index(columns[0]) if index else table
