"""The demo's report in the stock Firefox, driven by Marionette as Playwright cannot."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette
from support.environment import require
from support.results import read_indexed_table

TIMEOUT_SECONDS = 120


@pytest.fixture
def firefox(tmp_path):
    executable_path = shutil.which("firefox-esr") or shutil.which("firefox")
    require(executable_path, "Firefox")
    client = Marionette(
        bin=executable_path,
        headless=True,
        port=0,  # any free one
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
    )
    try:
        client.start_session()
        yield client
    finally:
        client.instance.close(clean=True)


def evaluate_script(firefox, expression):
    return firefox.execute_script(f"return {expression}", sandbox=None)


def wait_until(firefox, expression):
    wait = Wait(firefox, TIMEOUT_SECONDS)
    wait.until(lambda _: evaluate_script(firefox, f"Boolean({expression})"), message=expression)


def test_search_sample_page_and_back_work_in_firefox(firefox, demo_results):
    event_counts = read_indexed_table(demo_results / "sigma/samples.tsv")["kataegis"]
    firefox.navigate((demo_results / "report.html").as_uri())
    wait_until(firefox, "document.querySelector('#sample-table tbody a')")
    wait_until(firefox, "[...document.images].every(image => image.naturalWidth)")

    firefox.find_element(By.ID, "search").send_keys(f"kataegis>={event_counts.max()}")
    link = firefox.find_element(By.CSS_SELECTOR, "#sample-table tbody a")
    assert link.text == event_counts.idxmax()
    evaluate_script(firefox, "document.getElementById('search').scrollIntoView()")
    expected_offset = evaluate_script(firefox, "scrollY")
    assert expected_offset > 0

    link.click()
    wait_until(firefox, "document.querySelector('#sample-content[aria-busy=false]')")
    event_buttons = firefox.find_elements(By.CSS_SELECTOR, "#kataegis tbody button")
    assert len(event_buttons) == event_counts.max()
    event_buttons[0].click()
    wait_until(firefox, "document.body.innerText.includes('Position on chromosome')")

    firefox.go_back()
    wait_until(firefox, "!document.getElementById('cohort').hidden")
    wait_until(firefox, f"Math.abs(scrollY - {expected_offset}) < 2")
