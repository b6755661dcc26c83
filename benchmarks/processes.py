"""The time of process calls in a large cohort."""

from cohorts import resample_pcawg_catalog
from harness import print_row, time_call
from public_data import load_cosmic

import sigweave as sw


def measure_large_cohort(_directory):
    catalog = resample_pcawg_catalog(20_000)
    refit = sw.refit(catalog, load_cosmic("3.4"), assay="genome")
    _, seconds = time_call(sw.processes, catalog, refit)
    print_row("20,000 samples, beyond their refit", f"{seconds:.0f} s", "60 s")


BENCHMARKS = {
    "processes-scale": measure_large_cohort,
}
