"""The cluster job that computes checksums before a run, so that the login node need not."""

import argparse
import os
from contextlib import chdir

from sigweave.commands.console import run_with_progress
from sigweave.digests import WORKFLOW_DIRECTORY
from sigweave.workflow import run
from sigweave.workflow.checksums import ChecksumCache
from sigweave.workflow.job import FunctionCall
from sigweave.workflow.plan import Plan
from sigweave.workflow.serialization import to_json

MAX_LOGIN_NODE_CHECKSUM_BYTES = 50_000_000
_MIN_READ_BYTES_PER_MINUTE = 10**9  # on a slow shared file system
_JOB_SELECTION_OPTIONS = ("until", "omit_from", "forcerun", "prioritize", "allowed_rules", "batch")


def find_large_uncached_files(plan: Plan) -> list[str]:
    """Return the files that need a checksum, if they are too large to read on a login node."""
    checksums = ChecksumCache(plan.study.cache_directory / run.CHECKSUM_CACHE_NAME)
    paths = checksums.find_uncached(run.list_checked_files(plan))
    return paths if sum(map(os.path.getsize, paths)) > MAX_LOGIN_NODE_CHECKSUM_BYTES else []


def compute_checksums_in_job(plan: Plan, options: argparse.Namespace, paths: list[str]) -> bool:
    """Run rules/checksums.smk on `paths`, and return whether it succeeded."""
    with chdir(options.directory):
        run.lock_output_directory(plan)
        arguments = {
            "paths": paths,
            "cache_path": str(plan.study.cache_directory / run.CHECKSUM_CACHE_NAME),
        }
        call = FunctionCall(
            "sigweave.workflow.checksums.compute_checksums", arguments, {}, plan.run_directory
        )
        (plan.run_directory / "compute_checksums.call").write_text(to_json(call))
        runtime_minutes = 10 + sum(map(os.path.getsize, paths)) // _MIN_READ_BYTES_PER_MINUTE
    return run_with_progress(
        options,
        **{name: options.parser.get_default(name) for name in _JOB_SELECTION_OPTIONS},
        snakefile=WORKFLOW_DIRECTORY / "rules/checksums.smk",
        config=[f"run_directory={plan.run_directory}", f"runtime={runtime_minutes}"],
        targets=[],
        forceall=True,
        report=None,
        report_after_run=False,
    )
