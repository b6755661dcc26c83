"""A real single-node SLURM cluster. It needs root."""

import os
import shutil
import subprocess

import pytest
from support.environment import require
from support.slurm import LOCAL_SLURM_SCRIPT, Cluster


@pytest.fixture
def cluster():
    is_available = os.geteuid() == 0 and LOCAL_SLURM_SCRIPT.exists() and shutil.which("sbatch")
    require(is_available, "root, SLURM and local-slurm.sh")
    environment = os.environ | {"LOCAL_SLURM_CPUS": "8"}  # more than exist: short jobs mostly wait
    output = subprocess.check_output([LOCAL_SLURM_SCRIPT, "start"], text=True, env=environment)
    yield Cluster(output.strip())
    subprocess.run([LOCAL_SLURM_SCRIPT, "stop", output.strip()], check=True)
