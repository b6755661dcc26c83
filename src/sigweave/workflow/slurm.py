"""Snakemake's SLURM executor, with faster jobs and tolerance for a busy or forgetful controller.

It overrides private methods of the plugin, whose minor version pyproject.toml caps.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from pathlib import Path
from threading import Event
from typing import Any

from snakemake_executor_plugin_slurm import Executor
from snakemake_executor_plugin_slurm.job_status_query import (
    query_job_status,
    query_job_status_squeue,
)

from sigweave.workflow.job import Job, format_job_command, is_sigweave_job

# What sbatch prints when the same submission can succeed later.
_TRANSIENT_REFUSAL = re.compile(
    r"\w*MaxSubmit\w*|Socket timed out|Unable to contact slurm controller"
    "|Zero Bytes were transmitted|temporarily (unable|unavailable)"
    "|Connection (refused|reset|timed out)"
)
_MIN_RESUBMIT_SECONDS = 5
_MAX_RESUBMIT_SECONDS = 60
_SUBMIT_TIMEOUT_SECONDS = 3600  # without any job of this run in the queue
_OUTPUT_POLL_SECONDS = 0.5
_FAILED_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "TIMEOUT",
}
_FORGOTTEN = "no longer listed"  # squeue drops a job MinJobAge seconds after its end


class SlurmExecutor(Executor):
    def __post_init__(self, *arguments: Any) -> None:
        super().__post_init__(*arguments)
        self._is_stopping = Event()
        self._last_query_time = self._last_active_time = time.monotonic()
        self._refusals: dict[Any, str] = {}

    def run_job_pre(self, job: Any) -> None:
        super().run_job_pre(job)
        if is_sigweave_job(job):  # old outputs would pass for a sign that the job has finished
            self.workflow.async_run(job.remove_existing_output())

    def format_job_exec(self, job: Any) -> str:
        """Run a job of sigweave's directly, which saves starting Snakemake twice on the node."""
        if not is_sigweave_job(job) or self.workflow.deployment_settings.deployment_method:
            return str(super().format_job_exec(job))
        command = format_job_command(Job.from_snakemake(job).save())
        command += f" --wait={self.workflow.execution_settings.latency_wait}"
        if self.workflow.executor_settings.pass_command_as_script:
            return command
        return re.sub(r"[$`\\]", r"\\\g<0>", command)  # the plugin wraps it in double quotes

    def run_job(self, job: Any) -> None:
        """Submit `job`. After a transient refusal, wait and resubmit without using up a retry."""
        start_time = time.monotonic()
        super().run_job(job)
        while refusal := self._refusals.pop(job, None):
            self.logger.warning(
                f"sbatch refused a job of {job.name} ({refusal}). It will be submitted again."
            )
            pause_seconds = _MIN_RESUBMIT_SECONDS + (time.monotonic() - start_time) / 10
            if self._is_stopping.wait(min(pause_seconds, _MAX_RESUBMIT_SECONDS)):
                return
            super().run_job(job)

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        refusal = _TRANSIENT_REFUSAL.search(msg.partition("sbatch call:")[0])
        if refusal and time.monotonic() - self._last_active_time < _SUBMIT_TIMEOUT_SECONDS:
            self._refusals[job_info.job] = refusal[0]
        else:
            super()._report_job_error_threadsafe(job_info, msg)

    def shutdown(self) -> None:
        self._is_stopping.set()
        super().shutdown()

    async def sleep(self) -> None:
        await (asyncio.sleep(_OUTPUT_POLL_SECONDS) if self._uses_squeue else super().sleep())

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Yield the jobs that are still queued or running, and report the others.

        A job of sigweave's has succeeded once its outputs exist, as they appear atomically. That
        puts no load on the controller, and does not depend on its MinJobAge.
        """
        if active_jobs:
            self._last_active_time = time.monotonic()
        if not self._uses_squeue:
            async for job_info in super().check_active_jobs(active_jobs):
                yield job_info
            return
        states = await self._query_states() if active_jobs else None
        settings = self.workflow.executor_settings
        for job_info in active_jobs:
            state = "PENDING" if states is None else states.get(job_info.external_jobid, _FORGOTTEN)
            is_requeued = state == "NODE_FAIL" and settings.requeue
            has_outputs = all(Path(path).exists() for path in job_info.job.output)
            log_path = job_info.aux["slurm_logfile"]
            if state == "COMPLETED" or (
                has_outputs and (state == _FORGOTTEN or is_sigweave_job(job_info.job))
            ):
                if not settings.keep_successful_logs:
                    log_path.unlink(missing_ok=True)
                self.report_job_success(job_info)
            elif state in (*_FAILED_STATES, _FORGOTTEN) and not is_requeued:
                message = f"SLURM job {job_info.external_jobid} has no outputs, and is '{state}'."
                self.report_job_error(job_info, msg=message, aux_logs=[str(log_path)])
            else:
                yield job_info

    @property
    def _uses_squeue(self) -> bool:
        """Whether squeue lists all of the run's jobs. Otherwise the plugin's own check is used."""
        # The polling thread starts before `__post_init__` has set the plugin's attributes.
        has_other_jobs = vars(self).get("_submitted_job_clusters") or vars(self).get("array_jobs")
        return self.get_status_command() == "squeue" and not has_other_jobs

    async def _query_states(self) -> dict[str, str] | None:
        """Return each job's state by its ID, or None if no query is due or squeue fails."""
        interval_seconds = self.workflow.remote_execution_settings.seconds_between_status_checks
        if time.monotonic() - self._last_query_time < interval_seconds:
            return None
        states, _ = await query_job_status(query_job_status_squeue(self.run_uuid), self.logger)
        self._last_query_time = time.monotonic()
        return states
