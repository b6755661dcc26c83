"""The cause of a job's failure, from its logs and from Snakemake's message about its exit."""

import re
import signal
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from sigweave.workflow.job import REPEAT_PREFIX, USER_ERROR_PREFIX

_MAX_SHOWN_LOG_LINES = 25
# slurmstepd's messages and job states, in order of precedence: it also cancels a job out of memory.
_SLURM_CAUSES = {
    "(?i)oom.kill|exceeded (job )?memory limit|OUT_OF_MEMORY": "it ran out of memory",
    "DUE TO TIME LIMIT|'TIMEOUT'": "it ran out of time",
    "NODE FAILURE|'NODE_FAIL'": "its node failed",
    "PREEMPT": "it was preempted",
    "CANCELLED": "it was CANCELLED",
}


def read_logs(paths: Iterable[Path]) -> dict[Path, str]:
    """Return the text of each log, or "" for a missing one: a retry can delete it at any time."""
    logs = dict.fromkeys(paths, "")
    for path in logs:
        with suppress(FileNotFoundError):
            logs[path] = path.read_text(errors="replace")
    return logs


def find_user_error(logs: Mapping[Path, str]) -> str:
    """Return the message of an error that the user can fix, or "" if the logs have none."""
    matches = (re.search(f"^{USER_ERROR_PREFIX}(.*)", text, re.M | re.S) for text in logs.values())
    return next((match[1].strip() for match in matches if match), "")


def describe_job_failure(logs: Mapping[Path, str], exit_message: str) -> str:
    """Return the cause and the end of a log. `logs` has the job's log first, and then SLURM's."""
    (log_path, log), *slurm_logs = [*logs.items()] or [(Path(), "")]
    scheduler_text = "\n".join([exit_message, *(text for _, text in slurm_logs)])
    for pattern, cause in _SLURM_CAUSES.items():
        if re.search(pattern, scheduler_text):
            return f"SLURM says that {cause}."
    lines = _describe_exit_status(scheduler_text)
    for path, text in [(log_path, log)] if log else slurm_logs:
        repeat_lines = [line for line in text.splitlines() if line.startswith(REPEAT_PREFIX)]
        output_lines = [line for line in text.splitlines() if line not in repeat_lines]
        lines += [*output_lines[-_MAX_SHOWN_LOG_LINES:], f"(from {path})", *repeat_lines]
    return "\n".join(lines) or exit_message.strip()


def _describe_exit_status(text: str) -> list[str]:
    match = re.search(r"died with <Signals\.\w+: (\d+)>|exit status (\d+)", text)
    if match is None or match[2] == "2":  # the status of a job that has logged its error
        return []
    signal_number = int(match[1] or int(match[2]) - 128)
    if signal_number == signal.SIGKILL:
        return ["it was killed (SIGKILL), by a person or by the system for lack of memory."]
    if signal_number in signal.valid_signals():
        return [f"it was stopped by a signal ({signal.strsignal(signal_number)})."]
    return [f"it ended with status {match[2]} before its function was called."]
