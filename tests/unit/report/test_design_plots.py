"""Forest plots, paired lines and Kaplan-Meier curves."""

import numpy as np
import pandas as pd
import pytest

from sigweave.errors import InputError
from sigweave.report.figure_files import save_figure
from sigweave.report.plots.designs import plot_forest, plot_pairs, plot_survival
from sigweave.report.tooltips import build_tooltip_data

pytestmark = pytest.mark.filterwarnings("error")

MARKUP_NAME = r"$\bad$ <b>"


def build_tests(rows):
    columns = ["signature", "covariate", "design", "effect_size", "lower", "upper", "q_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(measure="share", highest_group=np.nan, patients=20)


def get_texts(labels):
    return [label.get_text() for label in labels]


def assert_markup_is_saved_as_text(figure, tmp_path):
    assert rb">$\bad$ &lt;b&gt;" in save_figure(figure, pd.DataFrame(), tmp_path / "figure")


def plot_one_patient(levels):
    shares = pd.DataFrame({"SBS1": 0.5}, index=levels)
    return plot_pairs(shares, dict(zip(levels, levels, strict=True)), dict.fromkeys(levels, "P"))


def test_forest_groups_rows_by_covariate_and_fills_significant_markers(tmp_path):
    tests = build_tests(
        [
            ("SBS1", "age", "independent", 0.4, 0.2, 0.6, 0.01),
            ("SBS2", MARKUP_NAME, "paired", -0.1, -0.3, 0.2, 0.05),
            ("SBS3", "age", "independent", 0.1, -0.1, 0.3, np.nan),
        ]
    )
    figure = plot_forest(tests)
    (axes,) = figure.axes
    labels = dict(zip(axes.get_yticks(), get_texts(axes.get_yticklabels()), strict=True))
    expected_labels = ["age", "SBS1", "SBS3", MARKUP_NAME, "SBS2"]
    assert [labels[row].removesuffix(": relative exposure") for row in range(5)] == expected_labels
    markers = axes.lines[1:]
    assert [line.get_xydata().tolist() for line in markers] == [[[0.4, 1]], [[0.1, 2], [-0.1, 4]]]
    assert [line.get_markerfacecolor() != "white" for line in markers] == [True, False]
    assert_markup_is_saved_as_text(figure, tmp_path)
    assert [row[0] for row in build_tooltip_data(figure)[0]["rows"]] == ["SBS1", "SBS3", "SBS2"]


def test_forest_clips_hazard_ratios_to_their_own_log_axis(tmp_path):
    tests = build_tests(
        [
            ("SBS1", "os", "survival", 0, np.nan, np.nan, 0.01),
            ("SBS2", "os", "survival", np.inf, np.nan, np.nan, 0.2),
            ("SBS3", "os", "survival", 2, 1e-30, np.inf, 0.9),
            ("SBS1", "age", "independent", 0.4, 0.2, 0.6, 0.01),
        ]
    )
    figure = plot_forest(tests)
    assert [axes.get_xscale() for axes in figure.axes] == ["linear", "log"]
    markers = figure.axes[1].lines[1:]
    assert [line.get_marker() for line in markers] == ["<", ">", "o"]
    assert [line.get_xdata()[0] for line in markers] == pytest.approx([0.01, 100, 2])
    assert b">0.01</text>" in save_figure(figure, tests, tmp_path / "figure")


def test_forest_keeps_lowest_q_values_of_many_tests():
    rows = [(f"S{index}", "age", "paired", 0, -1, 1, 1 / index) for index in range(1, 201)]
    (layer,) = build_tooltip_data(plot_forest(build_tests(rows)))
    assert [row[0] for row in layer["rows"]] == [f"S{index}" for index in range(141, 201)]


def test_pairs_average_replicates_and_omit_unpaired_patients(tmp_path):
    shares = pd.DataFrame({MARKUP_NAME: [0.5, 0.125, 0.375, 0.9, 1, 0, 0.7]}, index=list("abcdefg"))
    levels = {"a": "post", "b": "pre", "c": "pre", "d": "pre", "e": "pre", "f": "post"}
    patients = {"a": "P1", "b": "P1", "c": "P1", "d": "P2", "e": "P3", "f": "P3", "g": "P3"}
    figure = plot_pairs(shares, levels, patients)
    lines = [line.tolist() for line in figure.axes[0].collections[0].get_segments()]
    assert lines == [[[0, 25], [1, 50]], [[0, 100], [1, 0]]]
    assert_markup_is_saved_as_text(figure, tmp_path)
    assert build_tooltip_data(figure)[0]["samples"] == ["b", "a", "e", "f"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Pre-treatment", "On-treatment", "Post-treatment"],
        ["tumor_before", "tumor_after"],
        ["primary", "relapse 2", "relapse 10", "metastasis"],
        ["baseline", "week 2", "week 12", "progression"],
    ],
)
def test_pairs_sort_levels_chronologically(expected):
    assert get_texts(plot_one_patient(sorted(expected)).axes[0].get_xticklabels()) == expected


def test_pairs_draw_numeric_levels_to_scale():
    (line,) = plot_one_patient(["10", "-1", "2.5"]).axes[0].collections[0].get_segments()
    assert line[:, 0].tolist() == [-1, 2.5, 10]


def test_pairs_label_subset_of_many_levels():
    axes = plot_one_patient([f"T{index}" for index in range(30)]).axes[0]
    assert get_texts(axes.get_xticklabels()) == [f"T{index}" for index in range(0, 30, 3)]


def test_survival_draws_kaplan_meier_steps_and_numbers_at_risk(tmp_path):
    columns = {"time": [1, 2, 3, 4, 0, 9], "event": [1, 0, 1, 0, 0, 1]}
    groups = dict.fromkeys("abcd", MARKUP_NAME) | {"e": "censored at 0"}
    figure = plot_survival(pd.DataFrame(columns, index=list("abcdef")), groups)
    axes, table_axes = figure.axes
    steps, censoring_marks = axes.lines[:2]
    assert steps.get_xydata().tolist() == [[0, 100], [1, 75], [3, 37.5], [4, 37.5]]
    assert censoring_marks.get_xydata().tolist() == [[2, 75], [4, 37.5]]
    at_risk = {text.get_position(): text.get_text() for text in table_axes.texts}
    assert [at_risk[time, 0] for time in range(5)] == ["4", "4", "3", "2", "1"]
    assert_markup_is_saved_as_text(figure, tmp_path)
    # The bounds are those of R's survfit(conf.type = "log-log").
    assert build_tooltip_data(figure)[0]["rows"][0] == [MARKUP_NAME, "1", "75", "12.8", "96.1"]


def test_survival_keeps_largest_of_many_groups():
    names = [f"G{size}" for size in range(1, 12) for _ in range(size)]
    outcome = pd.DataFrame({"time": range(len(names)), "event": 1})
    figure = plot_survival(outcome, dict(enumerate(names)))
    assert get_texts(figure.legends[0].texts) == [f"G{size}" for size in range(4, 12)]


def test_plots_reject_input_without_data():
    with pytest.raises(InputError, match="`tests` has no rows"):
        plot_forest(build_tests([]))
    with pytest.raises(InputError, match="at two `levels`"):
        plot_one_patient(["pre"])
    with pytest.raises(InputError, match="No sample in `groups`"):
        plot_survival(pd.DataFrame({"time": [1], "event": [1]}), {})
