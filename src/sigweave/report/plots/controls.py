"""The spectrum of a treatment or knockout against its control's."""

import pandas as pd
from matplotlib.figure import Figure

from sigweave.errors import InputError
from sigweave.report.figures import (
    FigureSize,
    PanelAxes,
    apply_report_style,
)
from sigweave.report.plots.spectra import plot_spectra

_KEY_COLUMNS = ["covariate", "level", "alphabet"]


@apply_report_style
def plot_added_spectrum(
    added_spectra: pd.DataFrame, *, ax: PanelAxes = None, figsize: FigureSize = None
) -> Figure:
    """Plot the spectra of the control and of one level, and the spectrum that the level adds.

    Parameters
    ----------
    added_spectra : pandas.DataFrame
        The rows of one covariate, level and alphabet in ``sw.covariates(...).added_spectra``
        (``covariates/added_spectra.tsv``).

    Returns
    -------
    matplotlib.figure.Figure
        Three panels with a bar for each channel. The added spectrum has 95% intervals.
    """
    keys = added_spectra[_KEY_COLUMNS].drop_duplicates()
    if len(keys) != 1:
        raise InputError(
            f"`added_spectra` has {len(keys)} combinations of covariate, level and alphabet."
            " Select the rows of one, as in"
            " `added_spectra.query(\"level == 'OGG1' and alphabet == 'SBS96'\")`."
        )
    covariate, level, _ = keys.iloc[0]
    table = added_spectra.set_index("channel")
    spectra = table[["control", "treated", "added"]]
    titles = {
        "control": "Control",
        "treated": f"{covariate}: {level}",
        "added": f"Excess in {level} over the control",
    }
    intervals = (spectra.assign(added=table["lower"]), spectra.assign(added=table["upper"]))
    return plot_spectra(spectra, titles=titles, intervals=intervals, ax=ax, figsize=figsize)
