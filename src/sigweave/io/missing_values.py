"""Missing-value markers of spreadsheets, R, pandas and the cancer data portals."""

from collections.abc import Mapping

_MISSING_MARKERS = {
    *("", ".", "-", "--", "?", "na", "n/a", "n.a.", "nan", "null", "missing", "unknown"),
    *("not available", "not applicable", "not evaluated", "not reported", "discrepancy"),
    *("#n/a", "#value!", "#div/0!", "#ref!", "#num!", "#name?"),
}


def is_missing(text: str) -> bool:
    """Return whether `text` marks a missing value: `NA`, `[Not Available]`, `__UNKNOWN__`."""
    return text.lower().replace("_", " ").strip("[]<>' ") in _MISSING_MARKERS


def drop_missing_values(values: Mapping[str, str]) -> dict[str, str]:
    """Return a column's `values` without the missing ones.

    `-` is kept if the column also contains `+`, as in a receptor status.
    """
    has_plus = "+" in values.values()
    return {
        name: text
        for name, text in values.items()
        if not is_missing(text) or (has_plus and text == "-")
    }
