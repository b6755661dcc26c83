"""Reading the table of trinucleotide counts that describes an assay."""

import numpy as np
import pandas as pd
import pytest

from sigweave.errors import InputError
from sigweave.genome.contexts import TRINUCLEOTIDES, read_context_counts
from sigweave.genome.sequence import reverse_complement

COUNTS = pd.Series(np.arange(32) * 2.0 + 2, TRINUCLEOTIDES)
STRANDED_COUNTS = pd.concat([COUNTS, COUNTS.rename(reverse_complement)]).rename(str.lower) / 2
INTEGER_TABLE = (100 * COUNTS).astype(int).to_csv()
VALID_TABLES = {
    "no header": COUNTS.to_csv(sep="\t", header=False),
    "title and strands": "Our panel\n\n" + STRANDED_COUNTS.to_csv(sep=";", lineterminator="\r\n"),
    "genome and regions": pd.DataFrame({"genome": 1, "regions": COUNTS}).to_csv(),
    "row numbers": COUNTS.reset_index(name="Count").to_csv(),
}
INVALID_TABLES = {  # by the expected message
    "no count for ACA": COUNTS[1:].to_csv(),
    "line 2: ACA has no count": COUNTS.to_csv().replace(",2.0", ","),
    "line 3: ACC has no count": COUNTS.to_csv().replace(",4.0", ",many"),
    "line 3: the count of ACC may be thousands": INTEGER_TABLE.replace(",400\n", ",1.400\n"),
    "several columns": pd.DataFrame({"a": COUNTS, "b": 1}).to_csv(),
}


@pytest.mark.parametrize("layout", VALID_TABLES)
def test_read_context_counts_accepts_common_layouts(tmp_path, layout):
    path = tmp_path / "contexts"
    path.write_text(VALID_TABLES[layout])

    assert read_context_counts(path).equals(COUNTS)


@pytest.mark.parametrize("message", INVALID_TABLES)
def test_read_context_counts_rejects_invalid_tables(tmp_path, message):
    path = tmp_path / "contexts"
    path.write_text(INVALID_TABLES[message])

    with pytest.raises(InputError, match=message):
        read_context_counts(path)
