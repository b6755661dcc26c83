"""Fixtures that drive a headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import open_document
from support.environment import require

OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LOCAL_URL_SCHEMES = ("file:", "data:", "blob:")
TIMEOUT_MS = 120_000  # the defaults are too short on a busy machine

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive the browser tests
def browser():
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(executable_path, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=OFFLINE_ARGUMENTS)


@pytest.fixture
def page(browser):
    """A new page. A network request, console message, script error or dialog fails the test."""
    request_urls = []
    unexpected_events = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("request", lambda request: request_urls.append(request.url))
        for event_name in ("console", "pageerror", "dialog"):
            page.on(event_name, lambda event: unexpected_events.append(event))
        yield page
    assert [url for url in request_urls if not url.startswith(LOCAL_URL_SCHEMES)] == []
    assert unexpected_events == []


@pytest.fixture(scope="session")
def demo_results(demo_directory):
    """The results directory of the demo."""
    return demo_directory / "results"


@pytest.fixture
def demo_report(page, demo_results):
    """A page with the demo's report loaded."""
    open_document(page, demo_results / "report.html")
    return page
