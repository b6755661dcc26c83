"""Running the `sigweave` command in a subprocess."""

import json
import os
import re
import shlex
import subprocess
import sys

from support.command_server import FAULT_INJECTION_DIRECTORY, TIMEOUT_SECONDS, run_forked
from support.environment import REPOSITORY_ROOT

RULE_NAMES = {
    name
    for path in REPOSITORY_ROOT.glob("rules/*.smk")
    for name in re.findall(r'\*\*get_resources\("(\w+)"\)', path.read_text())
} | {"read_reference"}  # a local rule, which requests no resources
STRUCTURAL_RULE_NAMES = {"count_copy_number", "count_rearrangements"}


def run_module(module_name, *arguments, check=True, prefix=(), python=None, **options):
    """Run `python -m MODULE_NAME ARGUMENTS` with the `options` `cwd` and `env`.

    It is forked from `command_server`, unless a new interpreter is needed: for a `prefix` command,
    an explicit `python`, or an `env` other than that of `build_fault_options`.
    """
    if prefix or python or ("env" in options and "FAULT_PLAN" not in options["env"]):
        command = map(str, [*prefix, python or sys.executable, "-m", module_name, *arguments])
        process = subprocess.run(
            [*command],
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,
            **options,
        )
    else:
        process = run_forked(module_name, arguments, **options)
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process


def run_cli(*arguments, **options):
    """Run `sigweave ARGUMENTS` with the `options` of `run_module`."""
    return run_module("sigweave", *arguments, **options)


def run_shell_script(script, directory):
    """Run `script` in `directory`, and return the output of its `sigweave` commands.

    Those are forked by `run_cli`, with one core. Bash runs the text between them.
    """
    outputs = []
    for part in re.split(r"(?m)^(sigweave .*)$", script):
        if part.startswith("sigweave "):
            arguments = shlex.split(part)[1:]
            options = ["--cores=1"] if arguments[0] == "run" else []
            outputs.append(run_cli(*arguments, *options, cwd=directory).stdout)
        else:
            subprocess.run(["bash", "-ec", part], cwd=directory, check=True)
    return "".join(outputs)


def run_and_list_jobs(study_directory, *arguments, **options):
    """Run the study and return the jobs that ran, as log paths without their suffix."""
    log_directory = study_directory / "results/logs"

    def get_log_times():
        return {
            str(path.relative_to(log_directory).with_suffix("")): path.stat().st_mtime_ns
            for path in log_directory.rglob("*.log")
        }

    previous_times = get_log_times()
    run_cli("run", study_directory / "config.yaml", *arguments, **options)
    return {name for name, time in get_log_times().items() if previous_times.get(name) != time}


def build_site_environment(site_directory, **variables):
    """Return an environment in which Python imports the sitecustomize.py in `site_directory`."""
    python_paths = filter(None, [str(site_directory), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(python_paths), **variables}


def build_fault_options(fault_plan):
    """Return `run_cli` options that inject `fault_plan`; see fault_injection/sitecustomize.py."""
    plan_text = json.dumps(fault_plan, default=str)
    environment = build_site_environment(FAULT_INJECTION_DIRECTORY, FAULT_PLAN=plan_text)
    return {"env": environment, "check": False}
