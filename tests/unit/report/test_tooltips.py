"""Formatting of the cells and column labels of tooltips and tables."""

import pandas as pd

from sigweave.report.tooltips import format_cells, format_column_label


def test_values_are_not_rounded_to_zero_or_to_the_whole():
    table = pd.DataFrame([[0.997, 0.9997, 1.0, 1.0004, 99.97, 100.0, 1e-7, 0.0]])
    assert format_cells(table) == [["0.997", ">0.999", "1", "1", ">99.9", "100", "1e-07", "0"]]


def test_column_labels_are_words_and_signature_names_are_unchanged():
    columns = ["q_value", "poor_fit", "Denovo_A", "SBS3 (HRD), %"]
    expected = ["q-value", "Poor fit", "Denovo_A", "SBS3 (HRD), %"]
    assert [format_column_label(column) for column in columns] == expected
