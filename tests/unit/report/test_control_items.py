"""The report's items, findings and figure on levels against their control."""

import pandas as pd
import pytest
from support.controls import CONTROL, SIGNATURES, run_control_tests, simulate_catalog
from support.report_data import build_report_data

from sigweave.errors import InputError
from sigweave.report.findings import covariates as findings
from sigweave.report.methods import covariates as methods
from sigweave.report.plots.controls import plot_added_spectrum
from sigweave.report.sections.controls import iter_control_items


def build_tables(added_count, known=SIGNATURES):
    catalog = simulate_catalog([[500, 0, 0]] * 4 + [[500, 0, added_count]] * 2)
    levels = [CONTROL, CONTROL, "01", "01", "02", "02"]  # names that can be parsed as numbers
    result, tests = run_control_tests(catalog, levels, known=known)
    spectra, matches = result.estimate_added_spectra(tests.query("q_value < 0.05"))
    return {
        "covariates/tests.tsv": tests,
        "covariates/added_spectra.tsv": spectra,
        "covariates/added_matches.tsv": matches,
    }


@pytest.mark.parametrize("known", [SIGNATURES, None])
def test_only_the_level_that_differs_is_plotted_and_named(tmp_path, known):
    results = build_report_data(tmp_path, build_tables(500, known))
    table_item, figure_item = iter_control_items(results)
    assert table_item.table["level"].tolist() == ["02", "01"]
    assert table_item.table["added_fraction"].notna().tolist() == [True, False]
    assert figure_item.name == "SBS96.added.gene.02"
    (sentence,) = findings.describe_controls(results)
    assert "in 1 of 2 tested levels of gene (F test, q < 0.05): 02 (" in sentence
    assert ("resembling mutagen" in sentence) == (known is not None)
    assert "added spectrum" in " ".join(methods.describe_controls(results))


def test_no_difference_gives_a_table_and_a_negative_finding(tmp_path):
    results = build_report_data(tmp_path, build_tables(0))
    assert [item.figure for item in iter_control_items(results)] == [None]
    assert "in none" in next(findings.describe_controls(results))
    assert "added spectrum" not in " ".join(methods.describe_controls(results))


def test_run_without_controls_gives_nothing(tmp_path):
    tables = build_tables(0)
    tables["covariates/tests.tsv"]["measure"] = "share"
    results = build_report_data(tmp_path, tables)
    assert not list(iter_control_items(results))
    assert not list(findings.describe_controls(results))
    assert not list(methods.describe_controls(results))


def test_figure_has_intervals_on_the_added_spectrum_only():
    spectra = build_tables(500)["covariates/added_spectra.tsv"]
    assert [len(axes.collections) for axes in plot_added_spectrum(spectra).axes] == [2, 2, 3]
    with pytest.raises(InputError, match="2 combinations"):
        plot_added_spectrum(pd.concat([spectra, spectra.assign(level="03")]))
