"""`sigweave run`: start a run, execute the bundled Snakefile, and print the findings."""

import argparse
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, nullcontext
from itertools import pairwise
from pathlib import Path

lazy from snakemake.utils import update_config

from sigweave.cache import get_cache_directory
from sigweave.commands.checksum_job import compute_checksums_in_job, find_large_uncached_files
from sigweave.commands.console import run_with_progress
from sigweave.commands.summary import print_summary
from sigweave.digests import WORKFLOW_DIRECTORY
from sigweave.errors import InputError, format_names
from sigweave.io.config_file import read_config
from sigweave.workflow import run
from sigweave.workflow.forkserver import start_forkserver
from sigweave.workflow.job import freeze_gc
from sigweave.workflow.plan import Plan
from sigweave.workflow.resources import CLUSTER_PARTITIONER, JobPartitioner
from sigweave.workflow.snakemake_compat import defer_unused_imports, launcher_plan, parse_options
from sigweave.workflow.stage import Stage
from sigweave.workflow.validation import validate_plan


def launch_workflow(
    config_path: Path,
    arguments: Sequence[str] = (),
    directory: Path | None = None,
    expected_checksums: Mapping[str, str] | None = None,
) -> bool:
    """Run a config in `directory`, by default its own, and return whether Snakemake succeeded.

    `arguments` are targets and Snakemake options. Inputs must match any `expected_checksums`.
    """
    config = read_config(config_path)
    fixed_options = ["--snakefile", WORKFLOW_DIRECTORY / "Snakefile"]
    fixed_options += ["--directory", (directory or config_path.parent).absolute()]
    freeze_gc()
    with defer_unused_imports():
        options = parse_options([*_expand_bundled_profile(arguments), *map(str, fixed_options)])
    if options.touch:
        print("Nothing to touch: jobs are rerun by the content of their inputs, not by file times.")
        return True
    for overrides in (*map(read_config, options.configfile), options.config_overrides):
        update_config(config, overrides)
    options.configfile = []  # Snakemake's YAML parser has no limits, and converts dates
    is_local = options.executor in (None, "local", "dryrun")
    if is_local:
        options.cores = options.cores or options.jobs or os.process_cpu_count() or 1
        # Otherwise Snakemake measures the inputs of every waiting job whenever a job ends.
        options.scheduler_subsample = options.scheduler_subsample or 2 * options.cores
    partitioner = JobPartitioner(options.cores) if is_local else CLUSTER_PARTITIONER
    freeze_gc()

    # Snakemake changes to the directory itself, and resolves its options against the original one.
    with chdir(options.directory):
        os.environ["XDG_CACHE_HOME"] = str(get_cache_directory())  # for Snakemake and matplotlib
        plan = run.create_plan(config, partitioner)
        validate_plan(plan, options.targets)
        large_files = [] if is_local else find_large_uncached_files(plan)
    needs_checksum_job = large_files and options.executes_jobs
    if needs_checksum_job and not compute_checksums_in_job(plan, options, large_files):
        return False
    with chdir(options.directory):
        if options.executes_jobs:
            run.start_run(plan, is_dry_run=False)
            _validate_checksums(plan, expected_checksums or {})
        else:
            run.start_run(plan, is_dry_run=True, assumed_changed={*large_files})
    succeeded = _run_workflow(plan, options, is_local)
    with chdir(options.directory):
        if not is_local:  # what the publishing jobs printed went to SLURM's logs
            sentinel_paths = (Path(plan.get_sentinel_path(name)) for name in plan.stages)
            sys.stdout.writelines(path.read_text() for path in sentinel_paths if path.exists())
        if succeeded and options.executes_jobs:
            print_summary(plan, options.targets)
    return succeeded


def _validate_checksums(plan: Plan, expected_checksums: Mapping[str, str]) -> None:
    checksums = plan.provenance["sha256"]
    changed = sorted(path for path, _ in expected_checksums.items() - checksums.items())
    if changed:
        raise InputError(
            f"These inputs in {Path.cwd()} have changed: {format_names(changed)}. Restore them, or"
            " give their directory as --inputs."
        )


def _run_workflow(plan: Plan, options: argparse.Namespace, is_local: bool) -> bool:
    # A job in a conda environment or a container cannot be forked from this Python.
    is_deployed = options.software_deployment_method or options.use_conda or options.use_apptainer
    can_fork = is_local and options.executes_jobs and not is_deployed
    stages = _list_stages_with_jobs(plan, options) if can_fork else []
    modules = [name for stage in stages for name in stage.preloaded_modules]
    with (
        start_forkserver(modules) if stages else nullcontext() as is_forking,
        launcher_plan.set(plan),
    ):
        # A job that parses the Snakefile needs only the directory of the snapshot.
        config = [f"output={json.dumps(plan.study.config.output, ensure_ascii=False)}"]
        executor = "sigweave" if is_forking else options.executor
        return run_with_progress(options, executor=executor, config=config)


def _list_stages_with_jobs(plan: Plan, options: argparse.Namespace) -> list[Stage]:
    """Return the targets' required stages that are forced, outdated or missing from the cache."""
    is_forced = options.forceall or options.force or options.forcerun
    target_names = options.targets or [plan.default_stage.name]
    return [
        stage
        for name in target_names
        for stage in plan.stages.get(name, plan.default_stage).required_stages
        if is_forced
        or stage.name not in plan.snapshot.current_stages
        or not all(Path(options.directory, path).exists() for path in stage.destinations)
    ]


def _expand_bundled_profile(arguments: Sequence[str]) -> list[str]:
    """Make `--profile slurm` the bundled profile, unless the user has a directory of that name."""
    if Path("slurm/config.yaml").exists():
        return list(arguments)
    bundled = str(WORKFLOW_DIRECTORY / "profiles/slurm")
    replacements = {"--profile=slurm": f"--profile={bundled}"}
    return [
        bundled if (previous, word) == ("--profile", "slurm") else replacements.get(word, word)
        for previous, word in pairwise(["", *arguments])
    ]
