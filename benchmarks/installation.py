"""Earlier releases, each in a virtual environment with its own locked dependencies."""

import os
import shutil
import sys
from pathlib import Path

from harness import BENCHMARK_DIRECTORY, CHECKOUT, Interpreter, run_command

from sigweave.cache import get_cache_directory

REPOSITORY_ROOT = BENCHMARK_DIRECTORY.parent


def prepare_release():
    return _prepare_interpreter("4893fb7", "RELEASE_PYTHON")


def prepare_first_release():
    return _prepare_interpreter("783a9a6", "FIRST_RELEASE_PYTHON")


def _prepare_interpreter(commit, variable_name):
    """Return the Python that the variable `variable_name` names, or else install `commit`."""
    directory = get_cache_directory() / "sigweave/benchmarks" / commit
    executable = Path(os.environ.get(variable_name) or _install_commit(commit, directory))
    executable = executable.absolute()  # resolving the symlink would leave the environment
    variables = {
        "PYTHONPATH": None,
        "PATH": os.pathsep.join([str(executable.parent), os.environ["PATH"]]),
        "XDG_CACHE_HOME": str(directory / "cache"),  # apart from the checkout's cached checksums
    }
    interpreter = Interpreter(str(executable), variables)
    package_path = interpreter.run("-c", "import sigweave; print(sigweave.__file__)").output
    if Path(package_path.strip()).resolve().is_relative_to(REPOSITORY_ROOT / "src"):
        sys.exit(f"{executable} imports this checkout. Unset {variable_name} to install {commit}.")
    return interpreter


def _install_commit(commit, directory):
    """Install `commit` in `directory` unless it is there already, and return its Python."""
    source_directory = directory / "source"
    environment_directory = directory / "venv"
    executable = environment_directory / "bin/python"
    sentinel_file = environment_directory / "installed"
    if sentinel_file.exists() and executable.exists():
        return executable

    print(f"Installing {commit} in {directory}", file=sys.stderr)
    directory.mkdir(parents=True, exist_ok=True)
    archive_path = directory / "source.tar"
    run_command("git", "-C", REPOSITORY_ROOT, "archive", "--output", archive_path, commit)
    shutil.unpack_archive(archive_path, source_directory)
    CHECKOUT.with_variables(PYTHONPATH=None).run("-m", "venv", "--clear", environment_directory)
    pip_options = ["--constraint", source_directory / "requirements.lock", "--editable"]
    interpreter = Interpreter(str(executable), {"PYTHONPATH": None})
    interpreter.run("-m", "pip", "install", *pip_options, source_directory)
    sentinel_file.touch()
    return executable
