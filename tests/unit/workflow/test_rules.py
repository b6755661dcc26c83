"""Conventions that every rule follows, checked on the DAG of a study that needs all rules."""

import inspect
import re
from collections import Counter

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings
from support.environment import REPOSITORY_ROOT
from support.studies import ALL_TARGETS, FULL_CONFIG, write_inputs

from sigweave.io.sample_sheet import SheetColumn
from sigweave.workflow.job import Job
from sigweave.workflow.serialization import resolve_member


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    """The parsed Snakefile, with its DAG. No job runs."""
    directory = tmp_path_factory.mktemp("study")
    write_inputs(directory)
    sheet_path = directory / "samples.tsv"
    sheet_path.write_text(sheet_path.read_text().replace("T02.vcf", "T01.vcf"))  # for index_table
    config = FULL_CONFIG | {"copy_number": "segments.tsv", "rearrangements": "junctions.bedpe"}
    with SnakemakeApi(OutputSettings(dryrun=True)) as api:
        workflow = (
            api.workflow(
                ResourceSettings(cores=1),
                ConfigSettings(config=config),
                snakefile=REPOSITORY_ROOT / "Snakefile",
                workdir=directory,
            )
            .dag(DAGSettings(targets=frozenset(ALL_TARGETS)))
            .workflow_api._workflow
        )
        workflow._prepare_dag(forceall=False, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        yield workflow


@pytest.fixture(scope="module")
def script_jobs(workflow):
    jobs = [job for job in workflow.dag.jobs if not job.rule.norun]
    assert {job.rule for job in jobs} == {rule for rule in workflow.rules if not rule.norun}
    return jobs


def test_every_rule_has_docstring(workflow):
    assert [rule.name for rule in workflow.rules if not rule.docstring] == []


def test_every_rule_calls_function_of_its_name_with_valid_arguments(script_jobs):
    for job in script_jobs:
        call = Job.from_snakemake(job).call
        function = resolve_member(call.function_name)
        assert function.__name__ == job.rule.name
        # This includes the named inputs that are empty in this study.
        inputs = dict(job.input.items())
        has_sheet_column = any(isinstance(value, SheetColumn) for value in call.arguments.values())
        assert not has_sheet_column or "sheet_cohort" in inputs
        inputs.pop("sheet_cohort", None)
        inspect.signature(function).bind(**inputs, **call.arguments)


def test_every_job_has_resource_estimate(workflow, script_jobs):
    plan = workflow.globals["plan"]
    estimated_counts = Counter()
    for estimate in plan.estimate_resources(plan.catalogs.estimate_cohort_size()):
        estimated_counts[estimate.rule_name] += estimate.job_count
    assert estimated_counts == Counter(job.rule.name for job in script_jobs)


def test_every_rule_requests_resources_under_its_name(workflow, script_jobs):
    source = "".join(path.read_text() for path in REPOSITORY_ROOT.glob("rules/*.smk"))
    definitions = re.findall(r"(?ms)^(?:rule|checkpoint) (\w+):(.*?)(?=^\w|\Z)", source)
    requesting_rules = {name for name, body in definitions if f'**get_resources("{name}")' in body}
    submitted_rules = {job.rule.name for job in script_jobs} - workflow._localrules
    assert requesting_rules == submitted_rules
