"""Parsing numbers, and the one policy for decimal marks and thousands separators."""

from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

AMBIGUOUS_NUMBER_MESSAGE = (
    "may be thousands or a decimal. Remove the separator or, for a decimal, append a 0"
)
_FLOAT_PATTERN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LEADING_GROUP = r"^[-+]?[1-9]\d{0,2}"  # the digits before the first thousands separator


class NumberKind(Enum):
    """The quantity in a column, which decides `1,200` and `1.200` if no other value does."""

    INTEGER = auto()  # read depths and positions: `1,200` is 1200
    COUNT = auto()  # mutation counts, which are fractional if they were corrected
    MEASUREMENT = auto()  # any scale
    DECIMAL = auto()  # allele fractions, copy numbers and track values: `1.200` is 1.2


# A value without a separator of at least this magnitude suggests that `1.200` may be 1200.
_MIN_UNGROUPED_MAGNITUDES = {
    NumberKind.INTEGER: 0,
    NumberKind.COUNT: 0,
    NumberKind.MEASUREMENT: 100,
    NumberKind.DECIMAL: np.inf,
}


def cast_to_float(text: pa.Array) -> np.ndarray:
    """Parse `text` as floats, with NaN for non-numeric strings. `20%` is parsed as 0.2."""
    encoded = text.dictionary_encode()
    trimmed = pc.ascii_rtrim(encoded.dictionary, "% ")
    is_numeric = pc.match_substring_regex(trimmed, _FLOAT_PATTERN)
    numbers = pc.cast(pc.if_else(is_numeric, trimmed, "nan"), "float64")
    divisors = np.where(pc.ends_with(encoded.dictionary, "%"), 100, 1)
    return (numbers.to_numpy() / divisors)[encoded.indices.to_numpy()]


def normalise_separators(text: pa.Array, kind: NumberKind) -> pa.Array:
    """Rewrite the numbers in `text` with a decimal point and without thousands separators.

    `1,200` and `1.200` follow the values that allow one reading only, such as `0,5` or
    `1,200,000`, and otherwise `kind`. If they remain ambiguous they become null. Non-numeric
    strings are unchanged.
    """
    encoded = text.dictionary_encode()
    values = encoded.dictionary
    normalised = values
    has_decimal_comma = False
    for separator, opposite in (",.", ".,"):
        is_undecided = _match_pattern(values, rf"{_LEADING_GROUP}[{separator}]\d{{3}}$")
        grouped_pattern = rf"{_LEADING_GROUP}([{separator}]\d{{3}})+([{opposite}]\d+)?$"
        decimal_pattern = rf"^[-+]?(\d+[{separator}]\d*|[{separator}]\d+)([eE][-+]?\d+)? *%?$"
        is_grouped = _match_pattern(values, grouped_pattern) & ~is_undecided
        is_decimal = _match_pattern(values, decimal_pattern) & ~is_undecided

        if is_grouped.any() or is_decimal.any():
            may_be_thousands = is_grouped.any()
            may_be_decimal = is_decimal.any()
        elif separator == ",":
            may_be_thousands = True
            may_be_decimal = kind is not NumberKind.INTEGER
        else:
            may_be_thousands = has_decimal_comma or _has_ungrouped_value(values, kind)
            may_be_decimal = True
        has_decimal_comma = is_decimal.any()

        if not may_be_thousands:
            is_decimal |= is_undecided
        elif not may_be_decimal:
            is_grouped |= is_undecided
        else:
            normalised = pc.if_else(is_undecided, None, normalised)
        ungrouped = pc.replace_substring(values, separator, "")
        normalised = pc.if_else(is_grouped, pc.replace_substring(ungrouped, ",", "."), normalised)
        normalised = pc.if_else(is_decimal, pc.replace_substring(values, ",", "."), normalised)
    return normalised.take(encoded.indices)


def _match_pattern(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _has_ungrouped_value(text: pa.Array, kind: NumberKind) -> bool:
    """Return whether `text` has an integer, such as 800, beside which `1.200` may be 1200."""
    integers = cast_to_float(text.filter(_match_pattern(text, r"^[-+]?\d+([eE]\+?\d+)?$")))
    return bool((abs(integers) >= _MIN_UNGROUPED_MAGNITUDES[kind]).any())
