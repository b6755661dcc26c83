"""Heat maps of transitions, relabelled mutations, co-occurrence and covariate effects."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_hex
from matplotlib.figure import Figure

from sigweave.associations.inference import SIGNIFICANCE_LEVEL
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    add_colour_bar,
    apply_report_style,
    compute_column_label_height,
    compute_rows_height,
    draw_rectangles,
    get_panel_grid,
    get_panels,
    mark_significant,
    set_column_labels,
    set_row_labels,
)
from sigweave.report.plots.clouds import REGION_TITLES
from sigweave.report.tooltips import add_tooltips, make_spans

# Beyond either limit, heat maps are stacked vertically to leave room for their labels.
_MAX_SIDE_BY_SIDE_SIGNATURES = 12
_MAX_SIDE_BY_SIDE_LABEL_LENGTH = 18
_MAX_ANNOTATED_SIGNATURES = 24  # beyond this, a cell is too small for its number
_MAX_COVARIATE_COLUMNS = 40  # more labels would overlap
_TRANSITION_TOOLTIPS = {
    "from": "From",
    "to": "To",
    "enrichment": "Enrichment",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "q_value": "q-value",
    "patients": "Patients",
}


@apply_report_style
def plot_transitions(
    transitions: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the enrichment of transitions between signatures, relative to permuted clouds.

    Parameters
    ----------
    transitions : pandas.DataFrame
        ``sw.sigma(...).transitions`` or ``sigma/transitions.tsv``: a row for each ordered pair of
        signatures, with the columns ``from``, ``to``, ``enrichment``, ``lower``, ``upper``,
        ``q_value`` and ``patients``. Results of formats 1 and 2 lack ``enrichment``, and give the
        figure of ``transition_residuals``.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map in which pairs with q < 0.05 are coloured by their enrichment, and the other
        observed pairs are grey. Each shows its number of patients.
    """
    if "enrichment" not in transitions:
        return plot_transition_residuals(transitions, ax=ax, figsize=figsize)
    names = pd.Index(transitions["from"].unique())
    seen = transitions[transitions["patients"] > 0]
    x, y = names.get_indexer(seen["to"]), names.get_indexer(seen["from"])
    is_significant = (seen["q_value"] < SIGNIFICANCE_LEVEL).to_numpy()
    # Without a permuted count the enrichment is infinite. Its lower limit then sets the scale.
    finite_values = seen["enrichment"].where(seen["enrichment"] < np.inf, seen["lower"]).to_numpy()
    norm = Normalize(0, np.log2(finite_values[is_significant].max(initial=2)), clip=True)
    levels = np.where(is_significant, norm(np.log2(seen["enrichment"].to_numpy())), -1)

    figure, (axes,) = _get_heatmap_panels(ax, figsize, names, panel_count=1)
    colormap = ListedColormap(colormaps["Reds"](np.linspace(0.2, 1)), under="0.93")
    _draw_cells(axes, x, y, colormap(levels))
    if len(names) <= _MAX_ANNOTATED_SIGNATURES:
        for column, row, level, count in zip(x, y, levels, seen["patients"], strict=True):
            colour = "white" if level > 0.5 else "black"
            axes.text(column, row, count, c=colour, ha="center", va="center", in_layout=False)
    tooltips = seen[list(_TRANSITION_TOOLTIPS)].rename(columns=_TRANSITION_TOOLTIPS)
    add_tooltips(axes, tooltips, x=make_spans(x), y=make_spans(y))
    axes.set(xlabel="Signature of the next mutation", ylabel="Signature")
    _label_heatmap(axes, names, names, ScalarMappable(norm, colormap), "log2 enrichment (q < 0.05)")
    return figure


@apply_report_style
def plot_transition_residuals(
    transitions: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the Pearson residuals of transitions, as Figure 4 of Wojtowicz et al. (2019) does.

    Parameters
    ----------
    transitions : pandas.DataFrame
        ``sw.sigma(...).transitions`` or ``sigma/transitions.tsv``: a row for each ordered pair of
        signatures, with the columns ``from``, ``to``, ``residual`` and ``residual_no_self``.

    Returns
    -------
    matplotlib.figure.Figure
        Heat maps of Pearson residuals, with and without self-transitions.
    """
    titles = {"residual": "All transitions", "residual_no_self": "Without self-transitions"}
    figure, panels = _get_heatmap_panels(ax, figsize, transitions["from"], panel_count=2)
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        residuals = _pivot_in_order(transitions, "from", "to", column)
        _draw_heatmap(axes, residuals, None, "Pearson residual")
        axes.set(title=title, xlabel="Signature of the next mutation", ylabel="Signature")
    return figure


@apply_report_style
def plot_relabelled(
    relabelled: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the cloud mutations whose SigMa label differs from their sequence-independent label.

    Parameters
    ----------
    relabelled : pandas.DataFrame
        ``sw.sigma(...).relabelled`` or ``sigma/relabelled.tsv``: a row for each pair of labels,
        with the columns ``sequence_free``, ``signature`` (SigMa's label) and ``mutations``.

    Returns
    -------
    matplotlib.figure.Figure
        A confusion matrix of mutation counts, without its diagonal.
    """
    counts = _pivot_in_order(relabelled, "sequence_free", "signature", "mutations")
    figure, (axes,) = _get_heatmap_panels(ax, figsize, counts.index, panel_count=1)
    _draw_heatmap(axes, _mask_diagonal(counts), None, "Mutations", is_diverging=False)
    axes.set(xlabel="Signature assigned by SigMa", ylabel="Signature from the mixture model")
    return figure


def select_informative_pairs(cooccurrence: pd.DataFrame) -> pd.DataFrame:
    """Drop the pairs without an odds ratio: those with a signature in all samples or in none."""
    counts = cooccurrence[["both", "only_a", "only_b", "neither"]].to_numpy()
    contingency_tables = counts.reshape(-1, 2, 2)
    column_sums = contingency_tables.sum(axis=1)
    row_sums = contingency_tables.sum(axis=2)
    return cooccurrence[column_sums.all(axis=1) & row_sums.all(axis=1)]


@apply_report_style
def plot_cooccurrence(
    cooccurrence: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot how often pairs of signatures occur in the same patients, in the sky and in clouds.

    Parameters
    ----------
    cooccurrence : pandas.DataFrame
        ``sw.sigma(...).cooccurrence`` or ``sigma/cooccurrence.tsv``: a row for each ``region``
        (sky or cloud), ``signature_a`` and ``signature_b``, with the patient counts ``both``,
        ``only_a``, ``only_b`` and ``neither``, the ``odds_ratio`` and the ``q_value``.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map of log2 odds ratios for each region. A white dot marks q < 0.05. A signature
        that is present in all patients or in none is omitted.
    """
    pairs = select_informative_pairs(cooccurrence)
    if not len(pairs):
        pairs = cooccurrence.assign(odds_ratio=np.nan)  # draws empty heat maps
    pairs_by_region = pairs.groupby("region", sort=False)
    signatures = [*pairs["signature_a"], *pairs["signature_b"]]
    figure, panels = _get_heatmap_panels(ax, figsize, signatures, panel_count=len(pairs_by_region))
    for axes, (region, rows) in zip(panels, pairs_by_region, strict=True):
        rows = rows.assign(log2_odds_ratio=np.log2(rows["odds_ratio"]))
        log_odds_ratios = _pivot_in_order(rows, "signature_b", "signature_a", "log2_odds_ratio")
        q_values = _pivot_in_order(rows, "signature_b", "signature_a", "q_value")
        _draw_heatmap(axes, log_odds_ratios, q_values, "log2 odds ratio")
        axes.set_title(REGION_TITLES[region])
    return figure


@apply_report_style
def plot_covariates(
    tests: pd.DataFrame,
    groups: pd.DataFrame | None = None,
    *,
    ax: PanelAxes = None,
    figsize: FigureSize = None,
) -> Figure:
    """Plot the effect sizes of covariates on relative exposures or on process calls.

    Parameters
    ----------
    tests : pandas.DataFrame
        The rows of one ``source`` (such as ``"refit SBS96"``) in ``sw.covariates(...).tests`` or
        ``covariates/tests.tsv``, with the columns ``signature``, ``covariate``, ``measure``,
        ``highest_group``, ``effect_size`` and ``q_value``. Rows of counts, spectra and
        survival are ignored.
    groups : pandas.DataFrame, optional
        The rows of the same source in ``sw.covariates(...).groups`` or ``covariates/groups.tsv``,
        with the columns ``signature``, ``covariate``, ``measure``, ``group`` and ``effect_size``.
        With it every group is shown; without it, only each test's highest group.

    Returns
    -------
    matplotlib.figure.Figure
        A heat map with a column for each signature, and a row for each group (Cliff's delta) or
        numerical covariate (Spearman's correlation). A white dot marks q < 0.05. Of more than 40
        signatures, those with the lowest q-values are drawn.
    """
    rows = tests.reindex(columns=tests.columns.union(["design"]))
    rows = rows[rows["measure"].isin(["share", "call"]) & (rows["design"] != "survival")]
    if groups is None:
        rows = rows.assign(group=rows["highest_group"])
    else:
        keys = [*groups.columns.intersection(["signature", "covariate", "measure", "design"])]
        group_effects = groups[[*keys, "group", "effect_size"]]
        rows = rows.merge(group_effects, how="left", on=keys, suffixes=("_overall", ""))
        rows = rows.fillna({"effect_size": rows["effect_size_overall"]})
    # A numerical covariate has no groups, so its row is named for the covariate.
    rows = rows.assign(group=rows["group"].astype(object).fillna(rows["covariate"]))
    rows["group"] = rows["group"].mask(rows["design"] == "paired", rows["group"] + " (paired)")
    effect_sizes = _pivot_in_order(rows, "group", "signature", "effect_size")
    q_values = _pivot_in_order(rows, "group", "signature", "q_value")

    signature_count = effect_sizes.shape[1]
    is_shown = q_values.min().fillna(1).rank(method="first") <= _MAX_COVARIATE_COLUMNS
    effect_sizes, q_values = effect_sizes.loc[:, is_shown], q_values.loc[:, is_shown]

    rows_height = max(compute_rows_height(effect_sizes.index, spacing=0.05), 1.2)
    height = 0.4 + compute_column_label_height(effect_sizes.columns) + rows_height
    figure, (axes,) = get_panels(ax, figsize, height)
    _draw_heatmap(axes, effect_sizes, q_values, "Effect size")
    if not is_shown.all():
        axes.set_title(
            f"The {is_shown.sum()} of {signature_count} signatures with the lowest q-values"
        )
    return figure


def _pivot_in_order(table: pd.DataFrame, index: str, columns: str, values: str) -> pd.DataFrame:
    """Pivot `table` as `DataFrame.pivot` does, but keep labels in order of first appearance."""
    matrix = table.pivot(index=index, columns=columns, values=values)
    return matrix.loc[table[index].unique(), table[columns].unique()]


def _mask_diagonal(matrix: pd.DataFrame) -> pd.DataFrame:
    return matrix.mask(np.eye(len(matrix), dtype=bool))


def _get_heatmap_panels(
    ax: PanelAxes, figsize: FigureSize, signatures: Iterable[str], panel_count: int
) -> tuple[Figure, list[Any]]:
    """Return a figure and `panel_count` axes, sized for square heat maps of `signatures`."""
    names = list(set(signatures))
    is_side_by_side = (
        len(names) <= _MAX_SIDE_BY_SIDE_SIGNATURES
        and max(len(str(name)) for name in names) <= _MAX_SIDE_BY_SIDE_LABEL_LENGTH
    )
    row_height = (
        0.5 + compute_column_label_height(names) + max(compute_rows_height(names, 0.06), 2.2)
    )
    return get_panel_grid(ax, figsize, panel_count, row_height, 2 if is_side_by_side else 1)


def _draw_cells(axes: Any, x: np.ndarray, y: np.ndarray, colours: np.ndarray) -> None:
    """Draw a cell around each `x` and `y`, filled with that row of the RGBA `colours`."""
    hex_colours = [to_hex(tuple(colour)) for colour in colours]
    draw_rectangles(
        axes, make_spans(x), make_spans(y), hex_colours, edgecolors="white", linewidths=0.5
    )


def _draw_heatmap(
    axes: Any,
    matrix: pd.DataFrame,
    q_values: pd.DataFrame | None,
    value_label: str,
    is_diverging: bool = True,
) -> None:
    """Draw `matrix` with a colour bar, and a white dot in each cell with a significant q-value.

    The colour scale extends to at least 1. If `is_diverging`, it is symmetric around zero.
    """
    values = matrix.to_numpy(float)
    max_magnitude = np.nanmax(np.abs(np.append(values, 1)))
    norm = Normalize(-max_magnitude if is_diverging else 0, max_magnitude)
    scale = ScalarMappable(norm, "RdBu_r" if is_diverging else "Blues")
    row_indices, column_indices = np.nonzero(~np.isnan(values))
    _draw_cells(
        axes, column_indices, row_indices, scale.to_rgba(values[row_indices, column_indices])
    )
    tooltip_columns = {
        "row": matrix.index[row_indices],
        "column": matrix.columns[column_indices],
        value_label: values[row_indices, column_indices],
    }
    if q_values is not None:
        q_matrix = q_values.to_numpy(float)
        y, x = np.nonzero(q_matrix < SIGNIFICANCE_LEVEL)
        mark_significant(axes, x, y)
        tooltip_columns["q-value"] = q_matrix[row_indices, column_indices]
    add_tooltips(
        axes,
        pd.DataFrame(tooltip_columns),
        x=make_spans(column_indices),
        y=make_spans(row_indices),
    )
    _label_heatmap(axes, matrix.index, matrix.columns, scale, value_label)


def _label_heatmap(
    axes: Any, rows: pd.Index, columns: pd.Index, colours: ScalarMappable, value_label: str
) -> None:
    """Label the `rows` and `columns` of a heat map, and add the colour bar of `colours`."""
    axes.tick_params(axis="x", bottom=False, pad=1)
    set_column_labels(axes, columns)
    set_row_labels([axes], rows)
    axes.spines[:].set_visible(False)
    add_colour_bar(axes, colours, value_label)
