"""Snakemake's local executor, but jobs are forked from a server that has imported the libraries."""

import multiprocessing
from concurrent.futures import Future
from multiprocessing.connection import wait
from subprocess import CalledProcessError
from threading import Lock
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.executors import local

lazy from sigweave.workflow.job import Job, is_sigweave_job, run_job

common_settings = local.common_settings
# Starting a process reaps the finished ones, and an exit status can be read only once.
_REAPING_LOCK = Lock()


class Executor(local.Executor):
    def run_single_job(self, job: Any) -> Future:
        if not is_sigweave_job(job):
            return super().run_single_job(job)
        self.workflow.async_run(job.prepare())
        return self.pool.submit(_run_forked, Job.from_snakemake(job))


def _run_forked(job: Job) -> None:
    process = multiprocessing.get_context("forkserver").Process(target=run_job, args=[job])
    with _REAPING_LOCK:
        process.start()
    wait([process.sentinel])
    with _REAPING_LOCK:
        process.join()
    if process.exitcode:
        raise WorkflowError(CalledProcessError(process.exitcode, job.rule_name))
