"""The findings and warnings that `sigweave run` prints when it has succeeded."""

import csv
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sigweave.catalogs.flags import INPUT_FLAG_TEXTS, describe_flags
from sigweave.errors import format_names
from sigweave.workflow.page_records import describe_outdated_pages
from sigweave.workflow.plan import Plan


def print_summary(plan: Plan, targets: Sequence[str]) -> None:
    """Print the findings and warnings, if the requested stages are published and current."""
    output_directory = plan.study.output_directory.absolute()
    # A target that is a rule or a path counts as the catalogs, whose warnings are printed.
    stages = [plan.stages.get(name, plan.catalogs) for name in targets] or [plan.default_stage]
    current_names = {name for name in plan.stages if Path(plan.get_sentinel_path(name)).exists()}
    current_names.update(plan.snapshot.current_stages)
    pending_names = {stage.name: None for stage in stages if stage.name not in current_names}
    if pending_names:
        names = format_names(pending_names)
        print(f"The selected jobs are done. Run without that selection to finish {names}.")
        return

    warnings = [*plan.study.sheet.warnings, *describe_outdated_pages(plan)]
    if plan.default_stage in stages:
        lines = (output_directory / "findings.txt").read_text("utf-8", "replace").splitlines()
        location = f"The report is in {output_directory}/report.html"
    else:
        lines = [f"Warning: {text}" for text in _describe_input_flags(output_directory)]
        location = f"The results are in {output_directory}"
    for line in [*lines, *(f"Warning: {text}" for text in warnings), location]:
        print(line, file=sys.stderr if line.startswith("Warning: ") else sys.stdout, flush=True)


def _describe_input_flags(output_directory: Path) -> Iterator[str]:
    path = output_directory / "catalogs/quality.tsv"
    with suppress(OSError, KeyError, ValueError), path.open() as file:  # it may have been edited
        flags = {row["sample"]: row["flags"] for row in csv.DictReader(file, delimiter="\t")}
        yield from describe_flags(flags, INPUT_FLAG_TEXTS)
