"""The uses of Snakemake's private interfaces, with `slurm.py`. Its minor version is capped."""

import argparse
import io
import os
import shlex
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, redirect_stderr
from contextvars import ContextVar
from pathlib import Path
from typing import Any

lazy from snakemake import cli
lazy from snakemake.dag import DAG
lazy from snakemake.exceptions import CliException
lazy from snakemake.io import _IOFile, is_flagged
lazy from snakemake.jobs import Job
lazy from snakemake.persistence import PersistenceBase
lazy from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from sigweave.digests import WORKFLOW_DIRECTORY
from sigweave.errors import InputError
from sigweave.io.config_file import validate_config_size
from sigweave.results.provenance import compute_checksum
from sigweave.workflow.cache import CACHE_DIRECTORY_NAME, is_cache_path, is_intact
from sigweave.workflow.plan import Plan
from sigweave.workflow.resources import CLUSTER_PARTITIONER, JobPartitioner
from sigweave.workflow.run import create_plan, load_plan, start_run
from sigweave.workflow.validation import validate_plan
lazy from sigweave.workflow.slurm import SlurmExecutor

# Set by `sigweave run`, which has started the run when Snakemake parses the Snakefile.
launcher_plan: ContextVar[Plan | None] = ContextVar("launcher_plan", default=None)

# The options with which Snakemake executes no job.
_INSPECTION_OPTIONS = """
    archive cleanup_metadata cleanup_shadow conda_cleanup_envs conda_create_envs_only
    container_cleanup_images containerize d3dag dag delete_all_output delete_temp_output
    detailed_summary dryrun filegraph generate_unit_tests lint list_changes list_conda_envs
    list_input_changes list_params_changes list_rules list_target_rules list_untracked
    print_compilation rulegraph summary unlock
"""

# Snakemake's imports, as (importing module, imported module), that only rare options need.
_DEFERRED_IMPORTS = {
    ("snakemake.dag", "tabulate"),
    ("snakemake.report.html_reporter", "jinja2"),
    ("snakemake.workflow", "snakemake.persistence.db"),
    ("snakemake_executor_plugin_slurm.efficiency_report", "pandas"),
}


def get_plan(workflow: Any, config: dict[str, Any]) -> Plan:
    """Return the plan for a Snakefile that is being parsed, and start its run if none has."""
    if not workflow.is_main_process:
        return load_plan(config)
    if plan := launcher_plan.get():
        return plan
    validate_config_size(config)
    resources = workflow.resource_settings
    partitioner = CLUSTER_PARTITIONER if resources.nodes else JobPartitioner(resources.cores or 1)
    # The rules are digested where they are read from, unless that is a URL.
    directory = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parent
    plan = create_plan(config, partitioner, directory if directory.is_dir() else WORKFLOW_DIRECTORY)
    validate_plan(plan)
    start_run(plan, workflow.output_settings.dryrun)
    return plan


def patch_snakemake(workflow: Any) -> None:
    """Adapt Snakemake to a cache that is addressed by content, and extend its SLURM executor."""
    exists = _IOFile.exists
    is_newer = _IOFile.is_newer

    # A dry run does not remove damaged outputs. It reads only the JSON ones, as checkpoints do.
    async def exists_undamaged(path: Any) -> bool:
        if is_cache_path(path) and os.path.lexists(path):
            return is_intact(Path(path), compute_checksum if path.endswith(".json") else None)
        return bool(await exists(path))

    if workflow.output_settings.dryrun:
        _IOFile.exists = exists_undamaged

    # Copying a study changes modification times. Flagging cached inputs as `ancient` would also
    # stop reruns from propagating, and Snakemake would then end early.
    async def is_newer_unless_cached(path: Any, time: float) -> bool:
        return not is_cache_path(path) and await is_newer(path, time)

    _IOFile.is_newer = is_newer_unless_cached
    _patch_rerun_triggers()
    _patch_dag()
    if workflow.is_main_process and workflow.resource_settings.nodes:
        ExecutorPluginRegistry().get_plugin("slurm").executor = SlurmExecutor
    # Snakemake puts the path of Python into shell commands without quoting it.
    if shlex.quote(sys.executable) != sys.executable:
        directory, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = directory + os.pathsep + os.environ.get("PATH", os.defpath)


def _patch_rerun_triggers() -> None:
    """Prevent false reruns by `code` and `input`, the default triggers of an importing workflow."""
    iter_older_outputs = Job.outputs_older_than_script_or_notebook
    list_inputs = PersistenceBase._input

    # A cached output is never newer than anything, so it would count as older than its script.
    async def iter_older_uncached_outputs(job: Any) -> AsyncIterator[str]:
        async for path in iter_older_outputs(job):
            if not is_cache_path(path):
                yield path

    # A stage's sentinel is an input only in the run that publishes the stage.
    def list_inputs_except_sentinels(persistence: Any, job: Any) -> list[str]:
        paths = list_inputs(persistence, job)
        return [path for path in paths if f"{CACHE_DIRECTORY_NAME}/run/" not in path]

    Job.outputs_older_than_script_or_notebook = iter_older_uncached_outputs
    PersistenceBase._input = list_inputs_except_sentinels


def _patch_dag() -> None:
    """Make `--until` reach rules behind a checkpoint, and `--delete-all-output` keep results."""
    delete_omitfrom_jobs = DAG.delete_omitfrom_jobs
    clean = DAG.clean

    # Snakemake calls this after applying `--until`: at the start, and after each checkpoint.
    def select_target_jobs(dag: Any) -> None:
        delete_omitfrom_jobs(dag)
        if {*dag.untilrules} - {job.rule.name for job in dag.jobs}:
            dag.targetjobs |= {
                job
                for job in dag.jobs
                if any(is_flagged(path, "checkpoint_target") for path in job.input)
            }
        if dag.untilrules or dag.omitrules:  # or a job whose dependents are gone would be skipped
            dag.targetrules = {*dag.targetrules, *(job.rule for job in dag.targetjobs)}

    async def clean_except_results(dag: Any, **options: bool) -> None:
        for job in [job for job in dag.jobs if "resolve_result_path" in job.rule.name]:
            dag.delete_job(job, recursive=False)
        await clean(dag, **options)

    DAG.delete_omitfrom_jobs = select_target_jobs
    DAG.clean = clean_except_results


@contextmanager
def defer_unused_imports() -> Iterator[None]:
    """Make `_DEFERRED_IMPORTS` lazy. Any other import that runs in this context is eager."""
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, name, _: (importer, name) in _DEFERRED_IMPORTS)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    """Parse a Snakemake command line with its profiles. A usage error is an `InputError`."""
    try:
        with redirect_stderr(io.StringIO()) as messages:
            parser, options = cli.parse_args(arguments)
    except CliException as error:
        raise InputError(str(error).removeprefix("Error ")) from None
    except SystemExit as stop:
        if stop.code:
            raise InputError(messages.getvalue().strip().rpartition("\n")[2]) from None
        raise
    options.parser = parser
    options.config_overrides = cli.parse_config(options.config)
    options.dryrun |= options.executor == "dryrun"
    options.touch |= options.executor == "touch"
    is_report_only = options.report and not options.report_after_run
    options.executes_jobs = not (
        is_report_only or any(getattr(options, name) for name in _INSPECTION_OPTIONS.split())
    )
    return options


def run_snakemake(options: argparse.Namespace, **overrides: Any) -> bool:
    """Run Snakemake in this process with parsed `options`, and return whether it succeeded."""
    return bool(cli.args_to_api(argparse.Namespace(**vars(options) | overrides), options.parser))
