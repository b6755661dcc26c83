"""Labels, spectrum plots, the arguments that all plots share, and saved figures."""

import inspect
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from pypdf import PdfReader

from sigweave import pl
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.errors import InputError
from sigweave.report.figure_files import save_figure
from sigweave.report.figures import wrap_label
from sigweave.report.plots.spectra import get_channel_bars, plot_spectra

pytestmark = pytest.mark.filterwarnings("error")

LONG_LABEL = "Denovo_A (reactive oxygen+aristolochic acid; SBS18+SBS22a)"
EXPOSURES = pd.DataFrame(
    {"SBS1": [10, 20, 30, 5], LONG_LABEL: [5, 0, 10, 50]}, index=["T1", "T2", "T3", "T4"]
)
PRINT_SCALE = 183 / 254  # a journal's page width over the figure's


def get_texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SBS3 (HRD)", "SBS3 (HRD)"),
        ("Denovo_A (APOBEC; SBS2)", "Denovo_A\n(APOBEC; SBS2)"),
        ("defective DNA mismatch repair", "defective DNA\nmismatch repair"),
        ("one two three four five six seven eight", "one two three four\nfive six seven eight"),
        (
            "one two three four five six seven eight nine",
            "one two three four\nfive six seven eight…",
        ),
    ],
)
def test_label_is_wrapped_between_words(name, expected):
    assert wrap_label(name, width=20, max_lines=2) == expected


def test_every_plot_takes_and_documents_ax_and_figsize():
    plots = [value for name, value in vars(pl).items() if inspect.isfunction(value)]
    assert len(plots) > 30
    for plot in plots:
        assert list(inspect.signature(plot).parameters)[-2:] == ["ax", "figsize"]
        assert "\nfigsize : " in inspect.getdoc(plot), plot.__name__


def test_plot_draws_only_on_given_axes():
    figure = Figure()
    grid = figure.subplots(2, 2)
    assert pl.exposures(EXPOSURES, ax=grid[:, 0]) is figure
    assert [axes.has_data() for axes in grid.flat] == [True, False, True, False]
    assert figure.legends == []
    assert len(grid[0, 0].get_legend().texts) == 2

    inset = grid[0, 1].inset_axes((0, 0, 0.5, 0.5))
    assert pl.rates(EXPOSURES, ax=inset) is figure
    assert inset.has_data()


def test_plot_rejects_wrong_axes():
    with pytest.raises(InputError, match="`ax` has 1 axes, but this plot needs 2"):
        pl.exposures(EXPOSURES, ax=Figure().subplots())
    with pytest.raises(InputError, match="Give a matplotlib Axes"):
        pl.rates(EXPOSURES, ax=Figure())


def test_figure_displays_in_notebook_at_its_size_and_keeps_rc_params(tmp_path):
    expected_parameters = mpl.rcParams.copy()
    figure = pl.exposures(EXPOSURES, figsize=(6, 4))
    assert figure.get_size_inches().tolist() == [6, 4]
    assert figure._repr_png_().startswith(b"\x89PNG")
    save_figure(figure, EXPOSURES, tmp_path / "figure")
    assert mpl.rcParams.copy() == expected_parameters


def test_series_of_groups_is_aligned_by_sample_and_keeps_category_order():
    dtype = pd.CategoricalDtype(["low", "high", "unused"])
    groups = pd.Series({"T4": "low", "T9": "low", "T2": None, "T1": "high"}, dtype=dtype)
    total_axes, fraction_axes = pl.exposures(EXPOSURES, groups=groups).axes
    assert get_texts(total_axes.texts) == ["low", "high", "unknown"]
    assert get_texts(fraction_axes.get_xticklabels()) == ["T4", "T1", "T2", "T3"]
    axes = pl.by_group(EXPOSURES / 100, groups).axes[0]
    assert get_texts(axes.get_xticklabels()) == ["low (n = 1)", "high (n = 1)"]
    assert axes.lines[0].get_xydata().tolist() == [[0, 5], [1, 10]]


def test_groups_must_be_indexed_by_unique_samples():
    with pytest.raises(InputError, match="Index `groups` by sample name"):
        pl.by_group(EXPOSURES, pd.Series(["a", "b", "a", "b"]))
    with pytest.raises(InputError, match="`groups` has several values for T1"):
        pl.by_group(EXPOSURES, pd.Series(["a", "b"], index=["T1", "T1"]))


@pytest.mark.parametrize("plot", [pl.exposures, pl.rates])
def test_saved_labels_are_complete_and_legible_in_print(tmp_path, plot):
    figure = plot(EXPOSURES)
    svg = ElementTree.fromstring(save_figure(figure, EXPOSURES, tmp_path / "figure"))
    (page,) = PdfReader(tmp_path / "figure.pdf").pages
    for text in ("".join(svg.itertext()), page.extract_text()):
        assert LONG_LABEL.replace(" ", "") in "".join(text.split())
    assert min(text.get_size() for text in figure.findobj(Text)) * PRINT_SCALE >= 7


@pytest.mark.parametrize(
    ("name", "expected_font"), [("Müller", "Helvetica"), ("β-Ω", "DejaVuSans")]
)
def test_pdf_embeds_font_only_for_characters_outside_standard_fonts(tmp_path, name, expected_font):
    save_figure(pl.rates(EXPOSURES.rename(columns={"SBS1": name})), EXPOSURES, tmp_path / "figure")
    (page,) = PdfReader(tmp_path / "figure.pdf").pages
    fonts = page["/Resources"]["/Font"].values()
    assert {font["/BaseFont"].lstrip("/").split("+")[-1] for font in fonts} == {expected_font}


def test_coincident_markers_are_saved_once_and_outliers_are_kept(tmp_path):
    fit = pd.DataFrame({"mutations": [10, *[100] * 5000, 1000], "cosine": 0.95, "poor_fit": False})
    svg = ElementTree.fromstring(save_figure(pl.fit(fit), fit, tmp_path / "figure"))
    assert len(svg.findall(".//{*}g[@clip-path]/{*}use")) == 3


@pytest.mark.parametrize("alphabet_name", ALPHABETS)
def test_every_channel_has_exactly_one_bar(alphabet_name):
    channels = ALPHABETS[alphabet_name].labels
    assert sorted(bar.channel for bar in get_channel_bars(channels)) == sorted(channels)


@pytest.mark.parametrize("alphabet_name", ALPHABETS)
def test_spectrum_is_saved_with_its_title_as_svg_text(tmp_path, alphabet_name):
    spectra = pd.DataFrame({"flat": 1.0}, index=ALPHABETS[alphabet_name].labels)
    figure = plot_spectra(spectra, spread=spectra / 10)
    assert b">flat</text>" in save_figure(figure, spectra, tmp_path / "figure")
