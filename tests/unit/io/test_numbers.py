"""Decimal marks and thousands separators."""

import numpy as np
import pyarrow as pa
import pytest

from sigweave.errors import InputError
from sigweave.io.columns import ColumnTable
from sigweave.io.numbers import NumberKind, normalise_separators


def normalise_values(text, kind):
    """Normalise the space-separated values of `text`, and write an ambiguous one as `?`."""
    normalised = normalise_separators(pa.array(text.split(), pa.string()), kind)
    return " ".join(normalised.fill_null("?").to_pylist())


@pytest.mark.parametrize("kind", NumberKind)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("7 NA a,b 1,2,3", "7 NA a,b 1,2,3"),
        ("1,200 0,5 800", "1.200 0.5 800"),
        ("1.200 0.125 800", "1.200 0.125 800"),
        ("1,200 1234,567", "1.200 1234.567"),
        ("1,5E-03 33,333%", "1.5E-03 33.333%"),
        ("1,200 1,200,000", "1200 1200000"),
        ("1.200 1.200.000", "1200 1200000"),
        ("-1,200 3,400.5", "-1200 3400.5"),
        ("1.200 3.400,5", "1200 3400.5"),
        ("1.200 3.400", "1.200 3.400"),
        ("1.200 0,5", "? 0.5"),
        ("1,200 0,5 1,200,000", "? 0.5 1200000"),
    ],
)
def test_unambiguous_values_decide_separator(text, expected, kind):
    assert normalise_values(text, kind) == expected


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("1,200 8", NumberKind.INTEGER, "1200 8"),
        ("1,200 8", NumberKind.COUNT, "? 8"),
        ("-1,200 8", NumberKind.MEASUREMENT, "? 8"),
        ("1,200 8", NumberKind.DECIMAL, "? 8"),
        ("1.200 8", NumberKind.INTEGER, "? 8"),
        ("1.200 8", NumberKind.COUNT, "? 8"),
        ("1.200 8", NumberKind.MEASUREMENT, "1.200 8"),
        ("1.200 800", NumberKind.MEASUREMENT, "? 800"),
        ("1.200 1e+05", NumberKind.MEASUREMENT, "? 1e+05"),
        ("33.333 100", NumberKind.DECIMAL, "33.333 100"),
    ],
)
def test_number_kind_decides_separator_without_other_evidence(text, kind, expected):
    assert normalise_values(text, kind) == expected


def test_ambiguous_depth_raises_input_error_only_if_strict():
    table = ColumnTable("calls.tsv", {"depth": pa.array(["800", "1.200"])}, np.array([2, 3]))

    depths = table.parse_numbers("depth", integer_valued=True, strict=False)

    np.testing.assert_array_equal(depths, [800, np.nan])
    with pytest.raises(InputError, match=r"line 3: '1\.200' may be thousands or a decimal"):
        table.parse_numbers("depth", integer_valued=True)
