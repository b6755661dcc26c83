"""The figures, the sample table and the print layout of the demo's report."""

import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from support.browser import (
    COORDINATE_SCALE,
    download_file,
    download_sample_table,
    get_open_sample_name,
    hover_over_mark,
    load_tooltip_layers,
    open_sample,
    print_to_pdf,
)
from support.results import read_indexed_table


def read_marker_positions(svg_path):
    """Return the sorted (x, y) of the data markers, as fractions from the bottom left."""
    root = ElementTree.parse(svg_path).getroot()
    _, _, width, height = map(float, root.get("viewBox").split())
    markers = root.findall(".//{*}g[@clip-path]/{*}use")  # not those of the ticks and the legend
    return sorted(
        (float(marker.get("x")) / width, 1 - float(marker.get("y")) / height) for marker in markers
    )


def normalise_pdf_text(text):
    """Expand ligatures and remove whitespace, which PDF text extraction does not preserve."""
    return "".join(unicodedata.normalize("NFKC", text).split())


def test_mark_shows_tooltip_and_opens_its_sample(demo_report, demo_results):
    mutation_counts = read_indexed_table(demo_results / "catalogs/quality.tsv")["mutations"]
    sample_name = mutation_counts.idxmax()
    assert f"{mutation_counts.max():,}" in hover_over_mark(demo_report, "burden", [sample_name])

    demo_report.mouse.down()
    demo_report.mouse.up()
    assert get_open_sample_name(demo_report) == sample_name


def test_tooltip_boxes_match_marker_positions(demo_report, demo_results):
    (layer,) = load_tooltip_layers(demo_report, "burden")
    actual_positions = np.array(layer["boxes"])[:, :2] / COORDINATE_SCALE
    expected_positions = read_marker_positions(demo_results / "figures/burden.svg")
    np.testing.assert_allclose(actual_positions, expected_positions, atol=0.001)


def test_every_saved_figure_is_displayed_with_tooltips(demo_report, demo_results):
    figures = demo_report.locator("figure:has(img)").all()
    figure_names = [figure.get_attribute("data-name") for figure in figures]
    assert sorted(figure_names) == sorted(path.stem for path in demo_results.glob("figures/*.svg"))
    for name in figure_names:
        layers = load_tooltip_layers(demo_report, name)
        assert layers, name
        labels = [label for layer in layers for label in layer["columns"]]
        assert [label for label in labels if re.fullmatch("[a-z0-9_]+", label)] == [], name


def test_downloads_equal_saved_files(demo_report, demo_results):
    for extension in ("svg", "pdf", "tsv"):
        button = demo_report.locator(f"figure[data-name=transitions] button[value={extension}]")
        saved_path = demo_results / f"figures/transitions.{extension}"
        assert download_file(button) == saved_path.read_bytes()


def test_findings_list_every_significant_transition(demo_report, demo_results):
    transitions = pd.read_csv(demo_results / "figures/transitions.tsv", sep="\t")
    significant_count = (transitions["q_value"] < 0.05).sum()
    assert demo_report.inner_text("#findings").count("→") == significant_count == 3


def test_url_restores_open_sample_and_search(demo_report):
    demo_report.fill("#search", "t17")
    demo_report.press("#search", "Enter")
    assert get_open_sample_name(demo_report) == "T17"

    demo_report.reload()
    assert get_open_sample_name(demo_report) == "T17"

    demo_report.go_back()
    expect(demo_report.locator("#sample-page")).to_be_hidden()
    expect(demo_report.locator("#search")).to_have_value("t17")


def test_back_restores_scroll_position(demo_report):
    sample_name = demo_report.inner_text("#sample-table tbody a")
    hover_over_mark(demo_report, "burden", [sample_name])
    expected_offset = demo_report.evaluate("scrollY")
    assert expected_offset > 3000
    demo_report.mouse.down()
    demo_report.mouse.up()
    assert get_open_sample_name(demo_report) == sample_name
    assert demo_report.evaluate("scrollY") == 0

    demo_report.go_back()

    demo_report.wait_for_function("offset => Math.abs(scrollY - offset) < 2", arg=expected_offset)


def test_enter_opens_no_sample_if_several_match(demo_report):
    demo_report.fill("#search", "t0")
    demo_report.press("#search", "Enter")
    assert demo_report.evaluate("location.hash") == "#search=t0"
    open_sample(demo_report, "T03")


def test_pagination_shows_remaining_rows(demo_report):
    expect(demo_report.locator("#previous-page")).to_be_disabled()
    demo_report.click("#next-page")
    expect(demo_report.locator("#table-status")).to_have_text("16 to 24 of 24")
    expect(demo_report.locator("#sample-table tbody a").first).to_have_text("T16")
    expect(demo_report.locator("#next-page")).to_be_disabled()


def test_keyboard_sorts_table_and_keeps_focus(demo_report):
    demo_report.focus("#sort-column")
    # Past the help and the first column to the second, then sort descending and ascending.
    for key in ("Tab", "Tab", "Tab", "Enter", "Enter"):
        demo_report.keyboard.press(key)
    expect(demo_report.locator("#sample-table th[aria-sort=ascending]")).to_have_text("Mutations")
    assert download_sample_table(demo_report)["Mutations"].is_monotonic_increasing


def test_navigation_stays_visible_in_narrow_viewport(demo_report):
    demo_report.set_viewport_size({"width": 900, "height": 700})
    demo_report.click("nav >> text=Methods")
    expect(demo_report.locator("nav")).to_be_in_viewport()
    expect(demo_report.locator("#methods h2")).to_be_in_viewport()


def test_printed_report_has_all_samples_and_unsplit_figures(demo_report):
    page_texts = [normalise_pdf_text(text) for text in print_to_pdf(demo_report)]
    opening_text = "".join(page_texts[:3])
    assert "1to24of24" in opening_text
    assert "T24" in opening_text
    for figure in demo_report.locator("figure:has(img)").all():
        title = normalise_pdf_text(figure.locator("h3").text_content())
        caption = normalise_pdf_text(figure.locator("figcaption").text_content())
        assert any(title in text and caption[:20] in text for text in page_texts), title
    assert demo_report.evaluate("getComputedStyle(document.body).printColorAdjust") == "exact"
    expect(demo_report.locator("#table-status")).to_have_text("1 to 15 of 24")
    expect(demo_report.locator("details[open]")).to_have_count(0)
