"""Commands on the login node of a test cluster."""

import subprocess
import sys
import time
from pathlib import Path

from support.environment import SHARED_DIRECTORY

LOCAL_SLURM_SCRIPT = SHARED_DIRECTORY / "tools/local-slurm.sh"
SLURM_OPTIONS = [
    "--profile=slurm",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
]


class Cluster:
    def __init__(self, state_directory):
        self.config_path = Path(state_directory, "slurm.conf")
        self.prefix = [LOCAL_SLURM_SCRIPT, "exec", state_directory]

    def run_command(self, *command):
        return subprocess.check_output([*self.prefix, *command], text=True)

    def list_job_ids(self):
        """Return the IDs of the pending and running jobs."""
        return self.run_command("squeue", "--noheader", "--format=%i").split()

    def list_completed_comments(self):
        """Return the comment of each completed job: `rule_<name>`, and any wildcards."""
        output = self.run_command("squeue", "--noheader", "--states=COMPLETED", "--format=%k")
        return output.splitlines()

    def start_run(self, config_path, *arguments, **options):
        """Start `sigweave run` on this cluster, with standard error merged into its output."""
        command = [*self.prefix, sys.executable, "-m", "sigweave", "run", config_path]
        return subprocess.Popen(
            [*command, *arguments, *SLURM_OPTIONS],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )


def wait_until(get_value, timeout_seconds=120):
    """Poll `get_value` until its result is true, and return that result."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := get_value()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def wait_for_success(process):
    """Return the output of a process from `Cluster.start_run`, which must succeed."""
    output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output
    return output
