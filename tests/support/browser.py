"""Actions on the report in a Playwright `page`."""

import io

import pandas as pd
from playwright.sync_api import expect
from pypdf import PdfReader

COORDINATE_SCALE = 10_000  # units of a tooltip box across its figure


def open_document(page, path):
    """Load a report or a standalone sample page, and wait until it is rendered."""
    page.goto(path.as_uri())
    page.wait_for_selector("#table-status:not(:empty), #sample-content[aria-busy=false]")
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")


def get_open_sample_name(page):
    """Wait until a sample page is rendered, and return its title."""
    page.wait_for_selector("#sample-content[aria-busy=false]")
    return page.inner_text("#sample-content h1")


def open_sample(page, sample_name):
    """Search for `sample_name`, click it in the table, and wait until its page is rendered."""
    page.fill("#search", sample_name)
    page.click(f"#sample-table >> text={sample_name}")
    assert get_open_sample_name(page) == sample_name


def download_file(button):
    """Click the locator `button`, and return the bytes that it downloads."""
    with button.page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def download_table(button):
    return pd.read_csv(io.BytesIO(download_file(button)), sep="\t", index_col=0)


def download_sample_table(page):
    """Return the filtered and sorted sample table, across all of its pages."""
    return download_table(page.locator("#download-samples"))


def print_to_pdf(page):
    """Print to A4, and return the text of each PDF page."""
    reader = PdfReader(io.BytesIO(page.pdf(format="A4")))
    return [pdf_page.extract_text() for pdf_page in reader.pages]


def load_tooltip_layers(page, figure_name):
    return page.evaluate("name => loadJsonPayload(`${name}.tooltips`)", figure_name)


def hover_over_mark(page, figure_name, values):
    """Hover over the first mark whose cells and sample include `values`; return its tooltip."""
    left, bottom, right, top = next(
        box
        for layer in load_tooltip_layers(page, figure_name)
        for index, box in enumerate(layer["boxes"])
        if set(values) <= {*layer["rows"][index], *layer["samples"][index : index + 1]}
    )
    x_fraction = (left + right) / 2 / COORDINATE_SCALE
    y_fraction = 1 - (bottom + top) / 2 / COORDINATE_SCALE
    image = page.locator(f"figure[data-name='{figure_name}'] img")
    bounds = image.bounding_box()
    image.hover(position={"x": x_fraction * bounds["width"], "y": y_fraction * bounds["height"]})
    expect(page.locator("#tooltip")).to_contain_text(values[0])
    return page.inner_text("#tooltip")
