"""The terminal output of `sigweave run`: one line for each rule, and the cause of each failure."""

import errno
import os
import re
import sys
import time
from collections import Counter
from logging import WARNING, LogRecord
from pathlib import Path
from typing import Any, ClassVar

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from sigweave.errors import describe_user_error, format_count
from snakemake_logger_plugin_sigweave.failures import (
    describe_job_failure,
    find_user_error,
    read_logs,
)

_PROGRESS_INTERVAL_SECONDS = 20
_LOCKED_MESSAGE = (
    "another run is using this directory, or one was killed. If none is running, cancel its "
    "cluster jobs, add --unlock to the command once, and then run it again."
)
_DISK_FULL_ERROR = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
# Warnings that Snakemake and the SLURM plugin give in every run, or for a failure explained here.
_SUPPRESSED_WARNING = re.compile(
    "Exiting because|At least one job|Shutting down|Will exit after|Storing"
    " output|No SLURM account|No wall time|Unable to guess SLURM|Guessed SLURM|Unable to test the"
    " validity|No job memory|No partition was given"
    "|No account was given|Some jobs were triggered"
)


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False
    user_errors: ClassVar[list[str]] = []  # `sigweave run` prints the first when it ends
    is_interrupted: ClassVar[bool] = False  # set by `sigweave run`; later failures are not reported

    def __post_init__(self) -> None:
        self._start_time = self._last_print_time = time.monotonic()
        self._rule_by_job_id: dict[int, str] = {}
        self._started_counts: Counter[str] = Counter()
        self._finished_count = 0
        self._exit_messages: dict[int | None, str] = {}  # by thread: one for each local job

    def emit(self, record: LogRecord) -> None:
        if self.is_interrupted:
            return
        try:
            self._handle_event(record)
        except Exception:  # it would end Snakemake's logging thread, and all later output
            self.handleError(record)

    def _handle_event(self, record: LogRecord) -> None:
        event = getattr(record, "event", None)
        details = vars(record)
        text = record.getMessage()
        if event == LogEvent.JOB_INFO and details["log"]:
            self._report_start(details["jobid"], details["rule_name"])
        elif event == LogEvent.JOB_FINISHED and details["job_id"] in self._rule_by_job_id:
            self._report_progress(self._rule_by_job_id[details["job_id"]])
        elif event == LogEvent.JOB_ERROR:
            self._report_failure(details, self._exit_messages.pop(record.thread, ""))
        elif "CalledProcessError" in text:
            self._exit_messages[record.thread] = text
        elif "LockException" in text:
            self.user_errors.append(f"{Path.cwd()}: {_LOCKED_MESSAGE}")
        elif str(_DISK_FULL_ERROR.strerror) in text:
            self.user_errors.append(str(describe_user_error(_DISK_FULL_ERROR)))
        elif "Nothing to be" in text or (
            record.levelno >= WARNING and not _SUPPRESSED_WARNING.search(text)
        ):
            self._print_line(text)

    def _report_start(self, job_id: int, rule_name: str) -> None:
        self._rule_by_job_id[job_id] = rule_name
        if not self._started_counts[rule_name]:
            self._print_line(rule_name.replace("_", " "))
        self._started_counts[rule_name] += 1

    def _report_progress(self, rule_name: str) -> None:
        self._finished_count += 1
        if time.monotonic() - self._last_print_time > _PROGRESS_INTERVAL_SECONDS:
            running_count = self._started_counts.total() - self._finished_count
            counts = (
                f"{format_count(self._finished_count, 'job')} finished, {running_count} running"
            )
            self._print_line(f"{rule_name.replace('_', ' ')}: {counts}")

    def _report_failure(self, job: dict[str, Any], exit_message: str) -> None:
        self._started_counts[job["rule_name"]] -= 1
        logs = read_logs(map(Path, job["log"]))
        if message := find_user_error(logs):
            self.user_errors.append(message)
        else:
            cause = describe_job_failure(logs, f"{exit_message}\n{job['rule_msg'] or ''}")
            self._print_line(f"A job of {job['rule_name']} failed: {cause}")

    def _print_line(self, text: str) -> None:
        self._last_print_time = time.monotonic()
        minutes, seconds = divmod(int(self._last_print_time - self._start_time), 60)
        print(f"[{minutes:2d}:{seconds:02d}] {text}", file=sys.stderr, flush=True)
