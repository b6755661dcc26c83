"""The console output while Snakemake runs, and its conversion of failures to errors."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

from sigweave.errors import InputError
from sigweave.workflow.snakemake_compat import run_snakemake
lazy from snakemake_logger_plugin_sigweave import LogHandler


def run_with_progress(options: argparse.Namespace, **overrides: Any) -> bool:
    """Run Snakemake, by default with one line for each rule and one message for a failure."""
    if not options.executes_jobs or options.verbose or options.logger:
        return run_snakemake(options, **overrides)

    def interrupt(*_: object) -> None:
        LogHandler.is_interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    with _capture_job_stderr() as captured_lines:
        succeeded = run_snakemake(options, **overrides, logger=["sigweave"])
    if LogHandler.is_interrupted:
        raise KeyboardInterrupt
    if not succeeded and LogHandler.user_errors:
        raise InputError(LogHandler.user_errors[0])
    sys.stderr.writelines(captured_lines)
    return succeeded


@contextmanager
def _capture_job_stderr() -> Iterator[list[str]]:
    """Collect what jobs write before they have a log. After Ctrl-C that is only noise."""
    lines: list[str] = []
    with (
        tempfile.TemporaryFile("w+", errors="replace") as buffer,
        os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace") as terminal,
        redirect_stderr(terminal),
    ):
        os.dup2(buffer.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(terminal.fileno(), 2)
            buffer.seek(0)
            lines += buffer
