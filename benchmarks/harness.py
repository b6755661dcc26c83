"""Timing of calls, commands and workflow runs, and printing of the table's rows."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import yaml

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
SHARED_DIRECTORY = BENCHMARK_DIRECTORY.parents[1] / "shared"
_MAX_ERROR_CHARACTERS = 3000


@dataclass(frozen=True)
class CommandResult:
    """The resource usage of a command's process tree, and its stdout and stderr."""

    cpu_seconds: float
    wall_seconds: float
    peak_memory_mb: float  # of the largest process
    output: str

    def __str__(self):
        return (
            f"{self.cpu_seconds:,.1f} CPU s, {self.wall_seconds:,.1f} s wall,"
            f" {self.peak_memory_mb:,.0f} MB"
        )


@dataclass(frozen=True)
class Interpreter:
    """A Python executable, and how to start it."""

    executable: str
    variables: dict[str, str | None] = field(default_factory=dict)  # None unsets a variable
    command_prefix: tuple[str, ...] = ()

    def with_variables(self, **variables) -> Interpreter:
        return replace(self, variables=self.variables | variables)

    def run(self, *arguments) -> CommandResult:
        command = [*self.command_prefix, self.executable, *arguments]
        return run_command(*command, variables=self.variables)

    def run_script(self, script_name, *arguments):
        """Run a script of this directory, and return the JSON that it prints after `RESULT`."""
        output = self.run(BENCHMARK_DIRECTORY / script_name, *arguments).output
        return json.loads(output.rpartition("RESULT ")[2].splitlines()[0])


CHECKOUT = Interpreter(sys.executable)


def print_row(description, measurement, target=""):
    print(f"| {description} | {measurement} | {target} |", flush=True)


def time_call(function, *arguments, **keywords):
    """Return the call's result and its CPU seconds."""
    start_time = time.process_time()
    result = function(*arguments, **keywords)
    return result, time.process_time() - start_time


def run_command(*command, variables=None) -> CommandResult:
    """Run and measure `command`, with `variables` applied to the environment."""
    environment = {**os.environ, **(variables or {})}
    process = subprocess.run(
        [sys.executable, "-IS", BENCHMARK_DIRECTORY / "meter.py", *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={name: value for name, value in environment.items() if value is not None},
    )
    if process.returncode:
        raise RuntimeError(
            f"`{' '.join(map(str, command))}` exited with code {process.returncode}:\n"
            + process.stdout[-_MAX_ERROR_CHARACTERS:]
        )
    output, _, usage = process.stdout.rpartition("\n")
    return CommandResult(**json.loads(usage), output=output)


def run_cli(*arguments, interpreter: Interpreter = CHECKOUT) -> CommandResult:
    return interpreter.run("-m", "sigweave", *arguments)


def write_config(study_directory, config):
    """Write `config` to `study_directory`, and return its path."""
    study_directory.mkdir(parents=True, exist_ok=True)
    config_path = study_directory / "config.yaml"
    config_path.write_text(yaml.safe_dump(config))
    return config_path


def run_workflow(study_directory, config, *arguments, interpreter=CHECKOUT) -> CommandResult:
    config_path = write_config(study_directory, config)
    return run_cli("run", config_path, *arguments, interpreter=interpreter)


def profile_workflow(study_directory, config, *arguments, interpreter=CHECKOUT):
    """Run the workflow with the probe. Return its `CommandResult`, and a row for each job."""
    log_path = study_directory / "probe.jsonl"
    log_path.unlink(missing_ok=True)
    search_path = os.pathsep.join([str(BENCHMARK_DIRECTORY / "probe"), os.environ["PYTHONPATH"]])
    interpreter = interpreter.with_variables(PROBE_LOG=str(log_path), PYTHONPATH=search_path)
    result = run_workflow(study_directory, config, *arguments, interpreter=interpreter)
    return result, pd.read_json(log_path, lines=True)


def run_peer_task(variable_name, task_name, *arguments):
    """Run a function of peer_tasks.py in the Python that the variable `variable_name` names."""
    if variable_name not in os.environ:
        sys.exit(f"Set {variable_name} to the peer's Python: see docs/benchmarks.md.")
    interpreter = Interpreter(os.environ[variable_name], {"PYTHONPATH": None})
    return interpreter.run_script("peer_tasks.py", task_name, *arguments)
