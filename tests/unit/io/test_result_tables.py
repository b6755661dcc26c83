"""Writing and reading result tables."""

import pandas as pd
import pytest

from sigweave.io.result_tables import read_table, write_table


@pytest.mark.parametrize("samples", [["007", "NA", 'a "b"'], ["007", "08", "1e3"]])
def test_round_trip_preserves_sample_names(tmp_path, samples):
    table = pd.DataFrame({"count": [1, 2, 3]}, index=pd.Index(samples, name="Samples"))

    write_table(table, tmp_path / "table.tsv")

    assert list(read_table(tmp_path / "table.tsv", index=True).index) == samples
    assert list(read_table(tmp_path / "table.tsv")["Samples"]) == samples
