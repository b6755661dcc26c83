"""The function of the rule `write_report`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sigweave.io.sample_sheet import SampleSheet
from sigweave.io.sheet_matching import match_sheet
from sigweave.report import build
from sigweave.report.data import ReportData
from sigweave.results.tables import Cohort
from sigweave.workflow.cache import map_result_files


def write_report(
    destinations: Mapping[str, str],
    config: dict[str, Any],
    versions: dict[str, str],
    cohort: Cohort,
    sheet: SampleSheet,
    label_batches: Sequence[pd.DataFrame] = (),
) -> Callable[[Path], None]:
    """Return the writer of the report's directory, from the cached outputs in `destinations`."""
    provenance = {"config": config, "versions": versions}
    metadata = match_sheet(sheet, cohort.burden.index, cohort.patients)
    files = map_result_files(destinations)
    data = ReportData(files, provenance, metadata.covariates, metadata.warnings)
    return partial(build.write_report, data, labels=label_batches)
