# The plan of the run, and the functions that the rules of all stages share.
import re
from pathlib import Path

from snakemake.logging import logger

from sigweave.errors import InputError
from sigweave.workflow.job import FunctionCall
from sigweave.workflow.page_records import describe_outdated_pages
from sigweave.workflow.run import SNAPSHOT_NAME
from sigweave.workflow.serialization import to_json
from sigweave.workflow.snakemake_compat import get_plan, launcher_plan, patch_snakemake
from sigweave.workflow.stage import PendingCheckpointError

try:
    plan = get_plan(workflow, config)
except InputError as error:
    raise WorkflowError(str(error)) from None
patch_snakemake(workflow)
if workflow.is_main_process and not launcher_plan.get():
    for warning in describe_outdated_pages(plan):
        logger.warning(warning)

study = plan.study
catalogs = plan.catalogs
LOGS = study.output_directory / "logs"


wildcard_constraints:
    **dict.fromkeys(["part_index", "part_count", "rank", "start_index", "stop_index"], r"\d+"),
    **dict.fromkeys(["threshold", "fold_count", "permutation_count"], r"\d+"),
    **dict.fromkeys(["batch", "table"], r"\w+-\w+"),
    alphabet=r"\w+",
    file_group=r"\d+of\d+",
    extraction=r"[\w-]+",


def build_call(function_name, *argument_sources, **arguments):
    """Describe the call that scripts/run_job.py makes. Named inputs are further arguments.

    An argument source is a dict, or a function from the wildcards to one.
    """

    def describe(wildcards, input):
        sources = [source(wildcards) if callable(source) else source for source in argument_sources]
        merged = {name: value for source in (*sources, arguments) for name, value in source.items()}
        states = plan.get_input_states(input)
        return to_json(
            FunctionCall(f"sigweave.{function_name}", merged, states, plan.run_directory)
        )

    return describe


def pass_integers(*names):
    """Return an argument source that passes these wildcards as integers."""
    return lambda wildcards: {name: int(wildcards[name]) for name in names}


def get_resources(rule_name):
    """Return a rule's memory and time, from its stage's `estimate_resources`."""
    return {
        "mem_mb": lambda wildcards, attempt: plan.get_request(rule_name, attempt)["mem_mb"],
        "runtime": lambda wildcards, attempt: plan.get_request(rule_name, attempt)["runtime"],
    }


def mark_user_files(paths):
    """Mark the user's files as ancient: their checksums, not their times, are in the cache keys."""
    return ancient(paths) if paths else []


def get_target_inputs(stage_name):
    """Return a target's input function: its cached outputs, published unless they are current."""

    def get_inputs(wildcards):
        stage = plan.stages[stage_name]
        if stage.unavailable_reason:
            raise WorkflowError(f"The target `{stage_name}` {stage.unavailable_reason}.")
        unpublished = {outdated.name for outdated in plan.get_outdated_stages(stage)}
        if not plan.snapshot.is_provenance_current:
            unpublished.add(stage_name)
        return [
            *(path for required in stage.required_stages for path in required.destinations),
            *map(plan.get_sentinel_path, sorted(unpublished)),
            # So that all tables are indexed at once, and not one for each checkpoint evaluation.
            *map(catalogs.get_sample_list_path, catalogs.table_shards),
        ]

    return get_inputs


def deferred(input_function):
    """Wrap an input function, so that Snakemake first runs any checkpoint that it needs."""

    def get_inputs(wildcards):
        try:
            return input_function(wildcards)
        except PendingCheckpointError as pending:
            getattr(checkpoints, pending.rule_name).get(**pending.wildcards)
            raise WorkflowError(
                f"An output of {pending.rule_name} is missing or damaged. Run again."
            ) from None

    return get_inputs


def per_batch(*patterns):
    """Return an input function that fills in the wildcards, and `{batch}` with every batch."""
    return deferred(
        lambda wildcards: [
            pattern.format(**{**wildcards, "batch": batch})
            for pattern in patterns
            for batch in catalogs.samples_by_batch
        ]
    )


def get_publish_inputs(wildcards):
    """Return a stage's cached outputs, and the sentinels of the stages published before it."""
    stage = plan.stages[wildcards.stage]
    earlier = [other.name for other in plan.get_outdated_stages(stage) if other is not stage]
    # The snapshot is newer than every result, so requesting one by its path leads here too.
    snapshot = filter(Path.exists, [study.cache_directory / SNAPSHOT_NAME])
    sheet_match = [SHEET_WARNINGS] if catalogs.validates_sheet else []
    return [*stage.destinations, *map(plan.get_sentinel_path, earlier), *snapshot, *sheet_match]
