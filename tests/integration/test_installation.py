"""Behaviour that depends on the installed files: the wheel, edited rules and compiled kernels."""

import os
import subprocess
import sys
import zipfile

import pytest
from support.checkout import copy_checkout
from support.environment import REPOSITORY_ROOT
from support.studies import write_config
from support.workflow import run_and_list_jobs, run_cli


@pytest.fixture
def config_path(tmp_path):
    """The config of the smallest possible study: a count matrix of two samples."""
    (tmp_path / "counts.csv").write_text("class,a,b\ngain,30,20\nloss,5,9\n")
    config = {"catalog": "counts.csv", "preset": "paper", "extraction": {"ranks": [1, 1]}}
    return write_config(tmp_path, **config)


def test_wheel_runs_outside_checkout(config_path, tmp_path_factory):
    wheel_directory = tmp_path_factory.mktemp("wheel")
    pip_arguments = ["wheel", "--quiet", "--no-deps", "--wheel-dir", wheel_directory]
    subprocess.run([sys.executable, "-m", "pip", *pip_arguments, REPOSITORY_ROOT], check=True)
    site_directory = wheel_directory / "site"
    with zipfile.ZipFile(next(wheel_directory.glob("*.whl"))) as wheel:
        wheel.extractall(site_directory)

    environment = os.environ | {"PYTHONPATH": str(site_directory)}
    process = run_cli("run", config_path, "--verbose", cwd=wheel_directory, env=environment)

    assert str(site_directory / "sigweave/bundled") in process.stderr
    assert (config_path.parent / "results/report.html").exists()


def test_editing_rule_reruns_jobs(config_path, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    options = copy_checkout(checkout)
    all_jobs = run_and_list_jobs(config_path.parent, "catalogs", **options)
    assert "gather_catalogs" in all_jobs

    with (checkout / "rules/catalogs.smk").open("a") as file:
        file.write("# edited\n")
    assert run_and_list_jobs(config_path.parent, "catalogs", **options) == all_jobs


def test_concurrent_processes_compile_kernel_once(tmp_path):
    code = """
import numpy as np
from sigweave.extraction.kernels import run_coordinate_descent
run_coordinate_descent(*np.ones((3, 1, 1)), 0)
print(len(run_coordinate_descent.stats.cache_misses))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    processes = [
        subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert sorted(int(process.communicate()[0]) for process in processes) == [0, 0, 1]
