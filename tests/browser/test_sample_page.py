"""The page of one sample of the demo, within the report and standalone."""

import datetime
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from support.browser import (
    download_file,
    download_table,
    get_open_sample_name,
    open_document,
    open_sample,
    print_to_pdf,
)
from support.report_data import load_report_data
from support.results import read_indexed_table

from sigweave.report.build import render_sample_pages


@pytest.fixture
def open_standalone_page(page, demo_results, tmp_path, monkeypatch):
    """A function that renders the standalone page of a sample and loads it in `page`."""

    def render_and_open(sample_name, max_points=300):  # few points are drawn faster
        monkeypatch.setattr("sigweave.report.rainfall._MAX_POINTS_PER_SAMPLE", max_points)
        data = load_report_data(demo_results)
        (html,) = render_sample_pages(data, pd.Index([sample_name]), datetime.date(2020, 2, 3))
        path = tmp_path / f"{sample_name}.html"
        path.write_text(html, encoding="utf-8")
        open_document(page, path)
        assert get_open_sample_name(page) == sample_name

    return render_and_open


def test_sample_page_shows_calls_and_all_charts(demo_report):
    open_sample(demo_report, "T17")
    headings = demo_report.locator("#sample-content h3").all_inner_texts()
    assert [heading.partition(":")[0] for heading in headings] == [
        "Single-base substitutions (SBS96)",
        "Exposures to reference signatures",
        "Copy number (CN48)",
        "Exposures to reference signatures",
        "Rearrangements (SV32)",
        "Exposures to reference signatures",
        "Rainfall plot",
        "Kataegis",
    ]
    expect(demo_report.locator("#sample-content .process-calls").first).to_contain_text("APOBEC")


def test_unvalidated_processes_are_marked_in_summary_table_and_sample_page(demo_report):
    summary_rows = demo_report.locator("#process-summary tr")
    expect(summary_rows.filter(has_text="APOBEC")).to_contain_text("Not independently validated")
    expect(demo_report.locator("#tumours")).to_contain_text("not independently validated")

    open_sample(demo_report, "T17")

    expect(demo_report.locator("#sample-content summary .validation-note")).to_be_visible()


def test_spectrum_downloads_have_svg_counts_and_reconstruction(demo_report, demo_results):
    open_sample(demo_report, "T17")
    figure = demo_report.locator("#sample-content figure").first
    assert b"<svg" in download_file(figure.get_by_text("SVG"))

    expected_counts = read_indexed_table(demo_results / "catalogs/SBS96.tsv")["T17"]
    channel_rows = download_table(figure.get_by_text("Table")).loc[expected_counts.index]
    assert channel_rows["mutations"].tolist() == expected_counts.tolist()
    assert channel_rows["fitted"].sum() == pytest.approx(expected_counts.sum(), rel=0.01)


def test_sample_page_prints_on_one_pdf_page(demo_report):
    open_sample(demo_report, "T03")
    (page_text,) = print_to_pdf(demo_report)
    assert "Rainfall" in page_text


def test_sample_page_in_report_has_no_date(demo_report):
    open_sample(demo_report, "T03")
    assert "Generated on" not in demo_report.content()


def test_standalone_page_shows_and_prints_generation_date(page, open_standalone_page):
    open_standalone_page("T03")
    expect(page.locator("#sample-content h1 + *")).to_have_text("Generated on 2020-02-03")
    (page_text,) = print_to_pdf(page)
    assert "2020-02-03" in page_text


def test_charts_fill_the_width_with_legible_and_whole_labels(page, open_standalone_page):
    page.set_viewport_size({"width": 1280, "height": 768})
    open_standalone_page("T17")
    page.select_option("#rainfall-colouring", "signature")
    font_sizes = page.locator("#sample-content *").evaluate_all(
        "nodes => nodes.map(node => parseFloat(getComputedStyle(node).fontSize))"
    )
    assert min(font_sizes) >= 10
    legend_labels = page.locator(".legendtext").all_text_contents()
    assert max(map(len, legend_labels)) > 30
    assert "…" not in "".join(legend_labels)

    page.set_viewport_size({"width": 1900, "height": 768})
    page.wait_for_function("() => openCharts.at(-1).plotElement.layout.width > 1800")


def test_kataegis_table_and_rainfall_download_are_exact(page, open_standalone_page, demo_results):
    clouds = pd.read_csv(demo_results / "sigma/clouds.tsv.gz", sep="\t")
    kataegis = clouds[clouds["class"] == "kataegis"]
    sample_name = kataegis["sample"].mode()[0]
    expected = kataegis[kataegis["sample"] == sample_name]
    open_standalone_page(sample_name, max_points=10_000)

    actual = download_table(page.locator("#kataegis .downloads button"))

    assert actual[["chrom", "start", "end", "mutations"]].to_numpy().tolist() == (
        expected[["chrom", "start", "end", "size"]].to_numpy().tolist()
    )
    assert list(actual["substitution"]) == list(expected.filter(like=">").idxmax(axis=1))
    assert list(actual["signature"].str.split().str[0]) == list(expected["signature"])
    expect(page.locator("#kataegis tbody tr").first).to_contain_text(f"{actual['start'][1]:,}")

    figure = page.locator("figure", has_text="Rainfall plot")
    points = download_table(figure.get_by_role("button", name="Table")).reset_index()
    mutations = pd.read_csv(demo_results / "sigma/mutations.tsv.gz", sep="\t")
    mutations = mutations[mutations["sample"] == sample_name]
    expected_points = mutations.assign(
        distance=mutations.groupby("chrom")["pos"].diff(),
        substitution=mutations["channel"].str[2:5],
    )[points.columns[:4]].dropna()
    assert points.iloc[:, :4].to_numpy().tolist() == expected_points.to_numpy().tolist()
    expect(figure).to_contain_text(f"shows {len(points):,} of {len(mutations):,} substitutions")


def test_rainfall_zooms_by_event_chromosome_and_drag(page, open_standalone_page):
    open_standalone_page("T17")
    status = page.locator("#rainfall-status")
    figure = page.locator("figure", has_text="Rainfall plot")
    events = download_table(page.locator("#kataegis .downloads button"))
    markers = figure.locator(".scatterlayer .trace").last.locator(".point")
    expect(markers).to_have_count(len(events))

    def read_region():
        contig, *bounds = re.match(r"(\w+):(\S+)-(\S+);", status.inner_text()).groups()
        return contig, *(int(bound.replace(",", "")) for bound in bounds)

    def assert_zoomed_to(event):
        expect(status).to_contain_text(f"{event.chrom}:")
        _, start, end = read_region()
        assert event.start - 5000 < start < event.start < event.end < end < event.end + 5000

    markers.first.hover(force=True)
    expect(figure.locator(".hovertext")).to_contain_text("Kataegis event 1")
    markers.first.click(force=True)
    assert_zoomed_to(events.iloc[0])
    page.click("#kataegis tbody tr:last-child")
    assert_zoomed_to(events.iloc[-1])

    page.select_option("#rainfall-contig", label="chr3")
    _, _, length = read_region()
    area = figure.locator(".nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20, steps=2)
    page.mouse.up()
    expect(status).not_to_contain_text("chr3:1-")
    assert read_region()[1:] == pytest.approx((length / 4, length / 2), rel=0.02)

    page.click("#rainfall-reset")
    expect(status).to_contain_text("Whole genome")


def test_downsampled_rainfall_says_so(page, open_standalone_page, demo_results):
    open_standalone_page("T17")
    figure = page.locator("figure", has_text="Rainfall plot")
    with page.expect_download() as download:
        figure.get_by_role("button", name="Table").click()

    point_count = len(download.value.path().read_text().splitlines()) - 1
    total = read_indexed_table(demo_results / "sigma/samples.tsv")["mutations"]["T17"]
    assert download.value.suggested_filename == f"T17.rainfall.subset_{point_count}_of_{total}.tsv"
    expect(figure).to_contain_text(f"downsampled to {point_count} of {total:,} substitutions")
    expect(figure).to_contain_text("sigma/mutations.tsv.gz")
