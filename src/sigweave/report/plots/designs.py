"""Plots for study designs: adjusted effects, paired samples and survival."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import stats

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.errors import InputError
from sigweave.report.colours import (
    GREY,
    PRIMARY_COLOUR,
    Colours,
    assign_colours,
)
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    SampleValues,
    add_legend,
    align_groups,
    apply_report_style,
    compute_rows_height,
    get_panel_grid,
    get_panels,
    make_marker,
    set_column_labels,
    set_log_scale,
    set_row_labels,
    wrap_label,
    wrap_short_label,
)
from sigweave.report.tooltips import add_tooltips, make_spans

_MAX_FOREST_ROWS = 60
_MAX_AXIS_RATIO = 100  # the axis of hazard ratios stays between its reciprocal and it
_MAX_LEVEL_LABELS = 12
_FOREST_LABEL_WIDTH = 75  # characters
_MEASURE_LABELS = {"share": "relative exposure", "call": "presence", "count": "exposure"}
_MAX_CURVES = 8
_MAX_CURVE_TOOLTIPS = 100  # per curve
_FOREST_TOOLTIP_COLUMNS = [
    *("signature", "covariate", "measure", "highest_group"),
    *("effect_size", "lower", "upper", "q_value", "patients"),
]
# The first match in a level's name gives its chronological rank, which is the group's number.
_LEVEL_PATTERN = re.compile(
    r"\b(?:(normal|control|untreated|baseline|naive)"
    r"|(pre|before|primary|diagnos|initial)"
    r"|(on\b|during|mid)"
    r"|(post|after|end\b|relaps|recurr|progress|resist)"
    r"|(metasta))"
)
_UNMATCHED_LEVEL_RANK = 3


@apply_report_style
def plot_forest(tests: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None) -> Figure:
    """Plot the effect and 95% interval of each test, grouped by covariate.

    Parameters
    ----------
    tests : pandas.DataFrame
        Rows of ``covariates/tests.tsv``. Of more than 60, those with the lowest ``q_value`` are
        drawn.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each test, with a filled marker if its q-value is below 0.05. Hazard ratios have
        their own panel with a log scale, where a triangle marks a ratio beyond the axis.
    """
    if tests.empty:
        raise InputError("`tests` has no rows. Give rows of covariates/tests.tsv.")
    shown = tests.reset_index(drop=True).sort_values("q_value", kind="stable")
    shown = shown.head(_MAX_FOREST_ROWS).sort_index()
    tables = dict(list(shown.groupby(shown["design"] == "survival")))
    row_counts = [len(table) + table["covariate"].nunique() for table in tables.values()]
    height = 0.3 + 0.6 * len(tables) + 0.22 * sum(row_counts)
    figure, panels = get_panels(ax, figsize, height, len(tables), height_ratios=row_counts)
    for axes, (is_survival, table) in zip(panels, tables.items(), strict=True):
        _draw_forest_panel(axes, table, is_survival)
    markers = {
        f"q < {SIGNIFICANCE_LEVEL}": make_marker(PRIMARY_COLOUR),
        "Not significant": make_marker(GREY, "white"),
    }
    add_legend(panels, markers, side="top")
    if len(shown) < len(tests):
        panels[0].set_title(f"The {len(shown)} lowest q-values of {len(tests):,} tests")
    return figure


@apply_report_style
def plot_pairs(
    shares: pd.DataFrame,
    levels: SampleValues,
    patients: SampleValues,
    colours: Colours | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot each signature's relative exposure across the levels of a covariate, within patients.

    Parameters
    ----------
    shares : pandas.DataFrame
        Fractions of each sample's mutations, from 0 to 1, samples by signatures:
        ``sw.refit(...).shares`` or ``exposures/<alphabet>/shares.tsv``, or some of its columns.
    levels : pandas.Series or Mapping[str, str]
        The covariate by sample, such as a time point. Numbers are drawn to scale. Names are sorted
        chronologically if they are usual ones (pre, post, primary, relapse), and else by name.
    patients : pandas.Series or Mapping[str, str]
        Patients by sample. A patient's samples at one level are averaged, and patients with fewer
        than two levels are omitted.
    colours : Mapping[str, str], optional
        Colours by signature name. Other signatures get unused colours of the default palette.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each signature, with a line for each patient.
    """
    names = shares.dropna(how="all").index
    columns = {
        "patient": align_groups(patients, names, "patients"),
        "level": align_groups(levels, names, "levels"),
    }
    samples = pd.DataFrame(columns).dropna().astype(object)
    samples = samples[samples.groupby("patient")["level"].transform("nunique") > 1]
    if samples.empty:
        raise InputError("No patient in `patients` has samples of `shares` at two `levels`.")
    positions = pd.to_numeric(samples["level"], errors="coerce").astype(float)
    is_numeric = np.isfinite(positions).all()
    if not is_numeric:
        sorted_levels = _sort_levels(samples["level"].unique())
        positions = samples["level"].map(sorted_levels.index)
    keys = [samples["patient"], positions.rename("position")]
    percentages = 100 * shares.loc[samples.index].groupby(keys).mean()
    points = samples.assign(sample=samples.index).groupby(keys).first()
    patient_count = samples["patient"].nunique()

    colours = assign_colours(shares.columns, colours)
    figure, panels = get_panel_grid(ax, figsize, shares.shape[1], row_height=2.7)
    x = percentages.index.get_level_values("position").to_numpy()
    patient_names = percentages.index.get_level_values("patient").to_numpy()
    line_starts = np.flatnonzero(patient_names[1:] != patient_names[:-1]) + 1
    for axes, (signature, y) in zip(panels, percentages.items(), strict=True):
        style = {
            "color": colours[signature],
            "alpha": np.clip(4 / np.sqrt(patient_count), 0.15, 0.8),
        }
        lines = np.split(np.c_[x, y], line_starts)
        axes.add_collection(LineCollection(lines, linewidth=1, **style))
        axes.plot(x, y, "o", markersize=4, markeredgewidth=0, **style)
        tooltips = {"patient": patient_names, "level": points["level"], f"{signature}, %": y}
        add_tooltips(axes, pd.DataFrame(tooltips), x, y.to_numpy(), samples=points["sample"])
        axes.set(title=wrap_short_label(signature), ylabel="Relative exposure (%)")
        if not is_numeric:
            stride = 1 + (len(sorted_levels) - 1) // _MAX_LEVEL_LABELS
            set_column_labels(axes, sorted_levels, stride)
    return figure


@apply_report_style
def plot_survival(
    outcome: pd.DataFrame, groups: SampleValues, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the Kaplan-Meier curve of each group of patients.

    Parameters
    ----------
    outcome : pandas.DataFrame
        A row for one sample of each patient, with the columns ``time`` and ``event`` (1 for an
        event, 0 for a censored time).
    groups : pandas.Series or Mapping[str, str]
        Group names by sample. Samples without one are omitted. Of more than eight groups, the
        largest are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The curves with pointwise 95% bands (Greenwood's, on the log-log scale) and a tick at each
        censored time, above a table of the numbers at risk.
    """
    outcome = (
        outcome[["time", "event"]]
        .assign(group=align_groups(groups, outcome.index).astype(object))
        .dropna()
    )
    if outcome.empty:
        raise InputError("No sample in `groups` has a `time` and an `event` in `outcome`.")
    group_sizes = outcome["group"].value_counts()
    names = _sort_levels(group_sizes.index[:_MAX_CURVES])
    colours = assign_colours(names)
    table_height = compute_rows_height(names, spacing=0.05)
    figure, panels = get_panels(
        ax, figsize, 4.4 + table_height, panel_count=2, height_ratios=[3.4, table_height]
    )
    axes, table_axes = panels
    for name in names:
        _draw_survival_curve(axes, outcome[outcome["group"] == name], name, colours[name])
    axes.set(xlabel="Time", ylabel="Event-free probability (%)", ylim=(0, 103))
    if len(names) < len(group_sizes):
        axes.set_title(f"The {len(names)} largest of {len(group_sizes):,} groups")
    add_legend(panels, colours)

    start, end = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if max(start, 0) <= tick <= end] or [0]
    axes.set_xticks(ticks)
    for row, name in enumerate(names):
        times = outcome.loc[outcome["group"] == name, "time"]
        for tick in ticks:
            table_axes.text(tick, row, f"{(times >= tick).sum():,}", ha="center", va="center")
    set_row_labels([table_axes], names)
    table_axes.tick_params(axis="y", pad=10)
    table_axes.set(title="Number at risk", xticks=[], xlim=(start, end))
    table_axes.spines[:].set_visible(False)
    return figure


def _draw_forest_panel(axes: Axes, tests: pd.DataFrame, is_survival: bool) -> None:
    """Draw a heading for each covariate of `tests`, and below it a row for each of its tests."""
    covariate_codes, covariates = pd.factorize(tests["covariate"])
    tests = tests.iloc[np.argsort(covariate_codes, kind="stable")]
    covariate_codes = np.sort(covariate_codes)
    y = np.arange(len(tests)) + covariate_codes + 1
    estimates = tests[["effect_size", "lower", "upper"]].to_numpy(float)
    if is_survival:
        magnitudes = np.abs(np.log(estimates[(estimates > 0) & np.isfinite(estimates)]))
        log_limit = min(1.1 * magnitudes.max(initial=np.log(2)), np.log(_MAX_AXIS_RATIO))
        limits = np.exp([-log_limit, log_limit])
        axes.update_datalim(np.c_[limits, [0, 0]])
        axes.set(xlim=limits, xlabel="Hazard ratio")
        set_log_scale(axes, "x")
    else:
        limits = np.array([-1.1, 1.1]) * np.nanmax(np.abs(estimates), initial=0.1)
        effect_types = tests.reindex(columns=["effect_type"])["effect_type"].dropna().unique()
        axes.set(
            xlim=limits,
            xlabel=wrap_label(f"Effect size: {', '.join(effect_types)}".removesuffix(": "), 70),
        )
    axes.axvline(1 if is_survival else 0, color="black", linewidth=0.8)

    x, lower, upper = estimates.clip(*limits).T
    is_significant = tests["q_value"].to_numpy(float) < SIGNIFICANCE_LEVEL
    colours = np.where(is_significant, PRIMARY_COLOUR, GREY)
    fills = np.where(is_significant, PRIMARY_COLOUR, "white")
    markers = np.select([estimates[:, 0] < x, estimates[:, 0] > x], ["<", ">"], "o")
    axes.hlines(y, lower, upper, colours.tolist(), linewidth=1.4)
    for marker, colour, fill in dict.fromkeys(zip(markers, colours, fills, strict=True)):
        rows = (markers == marker) & (colours == colour)
        style = {"color": colour, "markerfacecolor": fill, "clip_on": False, "zorder": 3}
        axes.plot(x[rows], y[rows], marker, **style)
    add_tooltips(axes, tests[_FOREST_TOOLTIP_COLUMNS].dropna(axis=1, how="all"), y=make_spans(y))

    labels = dict(zip(y, map(_format_forest_label, tests.itertuples()), strict=True))
    heading_rows = y[np.unique(covariate_codes, return_index=True)[1]] - 1
    labels |= dict(zip(heading_rows, covariates, strict=True))
    axes.tick_params(axis="y", left=False, pad=5)
    lines = [wrap_label(label, _FOREST_LABEL_WIDTH, max_lines=1) for label in labels.values()]
    for heading in axes.set_yticks(list(labels), lines)[len(y) :]:
        heading.label1.set_fontweight("bold")
    axes.set_ylim(y[-1] + 0.6, -0.6)
    axes.spines["left"].set_visible(False)


def _format_forest_label(test: Any) -> str:
    """Return the signature and measure of a row of tests.tsv, and its highest group."""
    label = f"{test.signature}: {_MEASURE_LABELS.get(test.measure, test.measure)}"
    if pd.isna(test.highest_group) or test.highest_group == "":
        return label
    group = str(test.highest_group).removeprefix(f"{test.covariate}: ")
    return f"{label} in {group}"


def _draw_survival_curve(axes: Axes, outcome: pd.DataFrame, name: str, colour: str) -> None:
    """Draw the Kaplan-Meier curve of group `name`, with its band and censoring marks."""
    times = outcome["time"].to_numpy(float)
    is_censored = outcome["event"].to_numpy() == 0
    curve = stats.ecdf(stats.CensoredData.right_censored(times, is_censored)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        band = curve.confidence_interval(method="log-log")  # undefined at 0% and 100%
    event_times = np.unique(times[~is_censored])
    x = np.r_[0, event_times, times.max()]
    y, lower, upper = (
        100 * np.r_[1, function.evaluate(x[1:])] for function in (curve, band.low, band.high)
    )
    axes.step(x, y, where="post", color=colour, linewidth=1.5)
    axes.fill_between(x, lower, upper, step="post", color=colour, alpha=0.15, linewidth=0)
    censored_times = np.unique(times[is_censored])
    axes.plot(
        censored_times,
        100 * curve.evaluate(censored_times),
        "|",
        color=colour,
        markersize=6 if len(censored_times) < 200 else 3.5,
        markeredgewidth=0.7,
    )
    steps = pd.DataFrame(
        {"group": name, "time": x, "without an event, %": y, "lower": lower, "upper": upper}
    )
    steps = steps[1 :: 1 + len(x) // _MAX_CURVE_TOOLTIPS]
    add_tooltips(axes, steps, steps["time"], steps["without an event, %"])


def _sort_levels(levels: Iterable[str]) -> list[str]:
    """Sort `levels` by `_LEVEL_PATTERN`, then by name, with numbers in names by value."""

    def compute_sort_key(level: str) -> tuple[int, list[str | float]]:
        name = str(level).casefold().replace("_", " ")
        match = _LEVEL_PATTERN.search(name)
        parts = re.split(r"(\d+(?:\.\d+)?)", name)
        natural_key = [float(part) if index % 2 else part for index, part in enumerate(parts)]
        return (match and match.lastindex) or _UNMATCHED_LEVEL_RANK, natural_key

    return sorted(levels, key=compute_sort_key)
