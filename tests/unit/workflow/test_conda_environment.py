"""envs/sigweave.yaml against the lock file and the project's dependencies."""

import re
import tomllib

from support.checkout import read_conda_pins
from support.environment import REPOSITORY_ROOT

# Used by the commands, the Snakefile or the Python API, but by no job.
HOST_LIBRARIES = {
    *("click", "joblib", "pip", "pydantic"),
    *("python-calamine", "pyyaml", "threadpoolctl", "tqdm"),
}


def test_conda_pins_match_lock_file():
    lock_text = (REPOSITORY_ROOT / "requirements.lock").read_text()
    locked_versions = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", lock_text))
    pins = read_conda_pins()
    assert pins == {name: locked_versions[name] for name in pins}


def test_conda_environment_lists_libraries_of_rare_inputs_too():
    """A run imports some libraries only for one file format, such as pysam for BCF."""
    project = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
    names = {re.match(r"[\w-]+", requirement)[0] for requirement in project["dependencies"]}
    job_libraries = {name for name in names - HOST_LIBRARIES if not name.startswith("snakemake")}
    assert job_libraries <= read_conda_pins().keys()
