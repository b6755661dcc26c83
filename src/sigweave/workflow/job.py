"""Execution of one job: verify and load its inputs, call its function, and save its outputs.

Every executor goes through `run_job`. Outputs appear atomically, and errors go to the job's log.
"""

import atexit
import faulthandler
import gc
import os
import secrets
import shlex
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sigweave.errors import InputError, describe_user_error
from sigweave.io.sample_sheet import SheetColumn
from sigweave.io.sheet_matching import match_column
from sigweave.results.provenance import compute_checksum
from sigweave.workflow.cache import commit_output, is_cache_path, is_intact, remove_paths
from sigweave.workflow.checksums import FileState, get_status
from sigweave.workflow.serialization import (
    from_json,
    load_value,
    resolve_member,
    save_value,
)
lazy from sigweave.genome.sequence import Genome
lazy from sigweave.io.result_tables import write_table
lazy from sigweave.results.tables import write_result_files

USER_ERROR_PREFIX = "Error: "
REPEAT_PREFIX = "To repeat this job: "
_CHANGED_MESSAGE = "was changed during the run. Restore it, or start a new run to use it as it is."


@dataclass(frozen=True)
class FunctionCall:
    """The part of a job that its rule passes as `params.call`, serialized by `to_json`."""

    function_name: str  # such as sigweave.stages.catalogs.count_batch
    arguments: dict[str, Any]
    input_states: dict[str, FileState]  # of the user's files that it reads, when the run began
    run_directory: Path
    python_path: str = sys.executable  # of Snakemake: a job's conda environment lacks sigweave


@dataclass(frozen=True)
class Job:
    """Everything that a job needs. It reads neither the config nor the sample sheet."""

    call: FunctionCall
    named_inputs: dict[str, str | list[str]]
    input_paths: list[str]  # named and unnamed
    outputs: dict[str, Path]
    log_path: Path
    working_directory: Path

    @classmethod
    def from_snakemake(cls, job: Any) -> Job:
        """Convert one of Snakemake's jobs, or the `snakemake` object of a script."""
        return cls(
            call=from_json(job.params.call),
            named_inputs={
                name: str(paths) if isinstance(paths, str) else [*map(str, paths)]
                for name, paths in job.input.items()
                if paths
            },
            input_paths=[*map(str, job.input)],
            outputs={name: Path(str(path)) for name, path in job.output.items()},
            log_path=Path(str(job.log[0])),
            working_directory=Path.cwd(),
        )

    @property
    def rule_name(self) -> str:
        return self.call.function_name.rpartition(".")[2]

    def save(self) -> Path:
        """Write the job to the run directory, for `run_saved_job`, and return its path."""
        path = (
            self.working_directory
            / self.call.run_directory
            / f"{self.rule_name}.{secrets.token_hex(4)}.json"
        )
        save_value(self, path)
        return path


class LazyFileSequence(Sequence[Any]):
    """Files that are loaded on each access, so that a gather need not hold all of them."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: Any) -> Any:
        return _load_input(self._paths[index])


def is_sigweave_job(job: Any) -> bool:
    """Return whether one of Snakemake's jobs runs `scripts/run_job.py`."""
    return (
        not job.is_group()
        and job.is_script
        and FunctionCall.__module__ in str(job.params.get("call"))
    )


def format_job_command(job_path: Path, python_path: str | None = None) -> str:
    """Return the shell command that executes a saved job. `-P` makes it work in any directory."""
    return shlex.join([python_path or sys.executable, "-P", "-m", "sigweave", "job", str(job_path)])


def freeze_gc() -> None:
    """Exclude existing objects from garbage collection, which is a third of a short job's time."""
    gc.freeze()
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def prepare_process() -> None:
    """Configure a job's process. Call it before the numerical libraries are imported."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    freeze_gc()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own retains memory
    # With more threads BLAS sums in another order, which changes results.
    os.environ.update(
        dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    )


def run_job(job: Job, job_path: Path | None = None) -> None:
    """Execute `job` with standard error sent to its log. On failure, exit with status 2.

    The log starts with the command that repeats the job, so that it is there after a crash too.
    """
    prepare_process()
    try:
        job.log_path.parent.mkdir(parents=True, exist_ok=True)
        command = format_job_command(job_path or job.save(), job.call.python_path)
        job.log_path.write_text(f"{REPEAT_PREFIX}{command}\n")
        os.dup2(os.open(job.log_path, os.O_WRONLY | os.O_APPEND), 2)
        faulthandler.enable()
        execute_job(job)
    except Exception as error:
        message = _describe_failure(error)
        try:
            with job.log_path.open("a") as log:
                log.write(message)
        except OSError:  # a full disk has no room for the log
            print(message, end="")
        sys.exit(2)


def run_saved_job(job_path: Path, wait_seconds: int | None) -> None:
    """Execute a job that `Job.save` wrote.

    With `wait_seconds`, as on a cluster node, wait that long for files to appear on the shared
    file system, and write to the log. Without it, errors are raised in the calling process.
    """
    _wait_for_files([job_path], wait_seconds or 0)
    job = load_value(job_path)
    os.chdir(job.working_directory)
    _wait_for_files([*map(Path, job.input_paths)], wait_seconds or 0)
    if wait_seconds is None:
        prepare_process()
        execute_job(job)
    else:
        run_job(job, job_path)


def execute_job(job: Job) -> None:
    """Call the job's function with its named inputs and its arguments, and save the result.

    A function with several outputs returns a dict by output name, or one value for all of them.
    The input `sheet_cohort` is not passed: it is the cohort that sheet columns are matched to.
    """
    initial_statuses = _verify_inputs(job)
    inputs = {
        name: _load_input(paths) if isinstance(paths, str) else LazyFileSequence(paths)
        for name, paths in job.named_inputs.items()
    }
    arguments = _match_sheet_columns(job.call.arguments, inputs.pop("sheet_cohort", None))
    prefix = f".tmp.{secrets.token_hex(4)}."
    temporary_paths = {
        name: path.with_name(prefix + path.name) for name, path in job.outputs.items()
    }
    try:
        result = resolve_member(job.call.function_name)(**inputs, **arguments)
        is_by_name = isinstance(result, dict) and result.keys() >= job.outputs.keys()
        for name, path in temporary_paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            _save_output(result[name] if is_by_name else result, path)
        for input_path, status in initial_statuses.items():
            if not Path(input_path).exists() or get_status(input_path) != status:
                raise InputError(_CHANGED_MESSAGE, input_path)
        for name, path in temporary_paths.items():
            commit_output(path, job.outputs[name])
    finally:
        remove_paths(*temporary_paths.values())


def _match_sheet_columns(arguments: dict[str, Any], cohort: Any) -> dict[str, Any]:
    """Replace each `SheetColumn` by its values by sample. `cohort` is None if all are empty."""
    samples, patients = (cohort.burden.index, cohort.patients) if cohort else ((), {})
    return {
        name: match_column(value, samples, patients) if isinstance(value, SheetColumn) else value
        for name, value in arguments.items()
    }


def _verify_inputs(job: Job) -> dict[str, list[int]]:
    """Check every input against its checksum, and return the status of the user's files."""
    for path in filter(is_cache_path, job.input_paths):
        # A job reads a small part of the genome, whose checksum is verified when a run starts.
        if not is_intact(Path(path), None if path.endswith(".genome") else compute_checksum):
            remove_paths(Path(path))
            raise InputError(
                "this cached file was damaged during the run. Run the same command again to"
                " recompute it.",
                path,
            )
    statuses = {path: get_status(path) for path in job.call.input_states if Path(path).exists()}
    for path, expected in job.call.input_states.items():
        if path not in statuses or (
            statuses[path] != expected.status and compute_checksum(path) != expected.checksum
        ):
            raise InputError(_CHANGED_MESSAGE, path)
    return statuses


def _load_input(path: str) -> Any:
    """Return the value in a cached file. Any other input is passed as its path."""
    if is_cache_path(path) and path.endswith((".npz", ".json")):
        return load_value(Path(path))
    return Genome.open(path) if is_cache_path(path) and path.endswith(".genome") else path


def _save_output(value: Any, path: Path) -> None:
    """Write a serialized value, a table or a directory of tables. A callable writes the path."""
    if callable(value):
        value(path)
    elif path.suffix in (".npz", ".json"):
        save_value(value, path)
    elif path.suffix == ".tsv":
        write_table(value, path)
    else:
        write_result_files(value, path)


def _wait_for_files(paths: list[Path], timeout_seconds: int) -> None:
    deadline = time.monotonic() + timeout_seconds
    while missing_paths := [path for path in paths if not path.exists()]:
        if time.monotonic() >= deadline:
            raise InputError(
                "no such file. A later run may have removed it: use `sigweave run`.",
                missing_paths[0],
            )
        time.sleep(1)


def _describe_failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"it ran out of memory ({error}). Give it more, or raise `batches`.\n"
    message = describe_user_error(error)
    return f"{USER_ERROR_PREFIX}{message}\n" if message else traceback.format_exc()
