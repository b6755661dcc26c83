"""The report in a browser: its size, and the wall time to load, search and sort it."""

import shutil
import time

import numpy as np
import pandas as pd
from cohorts import write_breast_cohort
from harness import print_row, run_cli, run_workflow
from playwright.sync_api import sync_playwright
from public_data import get_cosmic_path, load_catalog

CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# (element ID, value, event type)
INPUT_EVENTS = [
    *(("search", query, "input") for query in ("SBS13", "APOBEC SBS1>5", "t1", "")),
    *(
        ("sort-column", column, "change")
        for column in ("Mutations", "Dominant signature", "Sample")
    ),
]
# Returns the seconds from the event until the browser has painted the result.
TIME_EVENT_SCRIPT = """async ([elementId, value, eventType]) => {
    const control = document.getElementById(elementId);
    const startTime = performance.now();
    control.value = value;
    control.dispatchEvent(new Event(eventType));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - startTime) / 1000;
}"""


def measure_in_browser(description, report_path, load_target="", event_target=""):
    with sync_playwright() as playwright:
        executable_path = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_OPTIONS)
        page = browser.new_page()
        start_time = time.perf_counter()
        page.goto(report_path.as_uri())
        page.wait_for_selector("#sample-table tbody tr")
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        load_seconds = time.perf_counter() - start_time

        event_seconds = max(page.evaluate(TIME_EVENT_SCRIPT, list(event)) for event in INPUT_EVENTS)

        start_time = time.perf_counter()
        page.click("#sample-table tbody a")
        page.wait_for_selector("#sample-content[aria-busy=false]")
        first_tumor_seconds = time.perf_counter() - start_time
    size_mb = report_path.stat().st_size / 1e6
    print_row(
        f"{description}: size; opens in", f"{size_mb:.1f} MB; {load_seconds:.1f} s", load_target
    )
    print_row(
        "... the slowest search or sort; the first tumour",
        f"{event_seconds:.2f} s; {first_tumor_seconds:.1f} s",
        event_target,
    )


def measure_genome_report(directory):
    config = write_breast_cohort(directory, 560)
    print_row("560 VCFs to the report", run_workflow(directory, config))
    measure_in_browser("560 genomes", directory / "results/report.html", load_target="10 MB; 2 s")
    print_row("... `sigweave page`", run_cli("page", directory / "config.yaml", "T1"))


def measure_large_report(directory, sample_count=20_000):
    catalog = load_catalog("breast560.SBS96")
    rng = np.random.default_rng(2027)
    column_indices = rng.integers(catalog.shape[1], size=sample_count)
    counts = pd.DataFrame(rng.poisson(catalog.to_numpy()[:, column_indices]), catalog.index)
    counts.add_prefix("T").to_csv(directory / "catalog.tsv", sep="\t")
    config = {
        "catalog": "catalog.tsv",
        "reference": {"signatures": str(get_cosmic_path("3.4"))},
        "extraction": {"loss": "kl", "ranks": [5, 5], "replicates": 4},
    }
    print_row(f"A catalog of {sample_count:,} to the report", run_workflow(directory, config))
    report_path = directory / "results/report.html"
    measure_in_browser(f"{sample_count:,} samples", report_path, event_target="0.2 s")


BENCHMARKS = {"page": measure_genome_report, "large-page": measure_large_report}
