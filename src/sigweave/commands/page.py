"""`sigweave page`: one self-contained page for each requested tumour."""

from collections.abc import Mapping, Sequence
from contextlib import chdir
from datetime import date
from pathlib import Path
from urllib.parse import quote

lazy import pandas as pd

from sigweave.commands.run import launch_workflow
from sigweave.digests import compute_digest
from sigweave.errors import InputError, validate_names
from sigweave.io.config_file import read_config
from sigweave.io.sheet_matching import match_sheet
from sigweave.results.provenance import compute_checksum, read_manifests
from sigweave.workflow import page_records, run
from sigweave.workflow.cache import is_intact, map_result_files
from sigweave.workflow.plan import Plan
from sigweave.workflow.publish import check_path_conflicts
from sigweave.workflow.resources import JobPartitioner
from sigweave.workflow.serialization import load_value
from sigweave.workflow.validation import validate_plan
lazy from sigweave.io.result_tables import read_table
lazy from sigweave.report.build import render_sample_pages
lazy from sigweave.report.data import ReportData

_MAX_STEM_LENGTH = 200


def write_pages(config_path: Path, samples: Sequence[str]) -> list[Path]:
    """Run the stages that are outdated, and write the pages. If the run fails, write nothing."""
    config_path = config_path.absolute()
    with chdir(config_path.parent):
        plan = run.create_plan(read_config(config_path), JobPartitioner(1))
        validate_plan(plan)
        run.start_run(plan, is_dry_run=True)
        targets = [
            stage.name
            for stage in page_records.list_page_stages(plan)
            if stage.name not in plan.snapshot.current_stages
        ]
        # Publishing withdraws every outdated stage, so all that are published are renewed too.
        published = read_manifests(plan.study.output_directory, plan.stages)
        renewed = [name for name in published if not plan.stages[name].unavailable_reason]
        file_names = {sample: f"{_make_file_stem(sample)}.html" for sample in samples}
        with page_records.pending_page_names.set(file_names.values()):
            if targets and not launch_workflow(config_path, [*dict.fromkeys(targets + renewed)]):
                return []
        files = _locate_results(plan)
        data = ReportData(files, plan.provenance, _match_covariates(plan, files))
        validate_names(samples, data.quality.index, "the samples asked for")
        directory = plan.study.output_directory.absolute() / page_records.PAGE_DIRECTORY_NAME
        paths = [directory / name for name in file_names.values()]
        _prepare_paths(directory, paths)
        key = page_records.compute_page_key(plan)
        pages = render_sample_pages(data, pd.Index([*file_names]), date.today())
        for path, page in zip(paths, pages, strict=True):
            path.write_bytes(page_records.append_record(page.encode(), key))
    return paths


def _match_covariates(plan: Plan, files: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    """Return the sheet's covariates by sample. Only the cache has a variant table's patients."""
    samples = read_table(files["catalogs/quality.tsv"], index=True).index
    cohort_path = Path(plan.catalogs.cohort_path)
    patients = load_value(cohort_path).patients if is_intact(cohort_path) else {}
    return match_sheet(plan.study.sheet, samples, patients, requires_match=False).covariates


def _locate_results(plan: Plan) -> dict[str, Path]:
    """Map result names to files as sigweave wrote them: cached copies, if any may be edited."""
    output = plan.study.output_directory
    manifests = read_manifests(output, plan.stages)
    paths: dict[str, Path] = {}
    for stage in page_records.list_page_stages(plan):
        if manifests.get(stage.name, {}).get("key") != stage.key:
            raise InputError(
                "The inputs changed while the pages were prepared. Run the same command again."
            )
        published = {name: output / name for name in manifests[stage.name]["files"]}
        paths |= (
            published
            if stage.name in plan.snapshot.current_stages
            else map_result_files(stage.destinations)
        )
    return paths


def _prepare_paths(directory: Path, paths: list[Path]) -> None:
    """Make sure that writing `paths` destroys nothing that the user wrote."""
    existing = [path for path in paths if path.is_file(follow_symlinks=False)]
    unverifiable = [path for path in existing if page_records.has_no_record(path.read_bytes())]
    unedited = [path for path in existing if page_records.is_unedited(path.read_bytes())]
    check_path_conflicts(
        directory, [path.name for path in paths if path not in unverifiable + unedited]
    )
    directory.mkdir(exist_ok=True)
    for path in unverifiable:
        archive = directory / f"earlier-{compute_checksum(path)[:8]}"
        archive.mkdir(exist_ok=True)
        print(f"Moved a page of an earlier release to {path.move_into(archive)}")


def _make_file_stem(sample: str) -> str:
    stem = quote(sample, safe=" ")
    return (
        stem if len(stem) <= _MAX_STEM_LENGTH else stem[:_MAX_STEM_LENGTH] + compute_digest(sample)
    )
