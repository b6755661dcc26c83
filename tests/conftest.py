"""Process settings and shared fixtures. Helper functions are in `support`."""

import gc
import os
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in workflow jobs; must precede the NumPy import
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise every job recompiles the package

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from support.environment import REPOSITORY_ROOT, SHARED_DIRECTORY, require
from support.studies import ALL_TARGETS, write_full_study, write_inputs
from support.workflow import build_site_environment, run_cli

gc.set_threshold(20_000)  # as in workflow jobs
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["support.variant_files"]
SLOWEST_TEST_FILES = (
    "test_slurm",
    "test_slurm_faults",
    "test_interruptions",
    "test_api_matches_workflow",
    "test_plain_snakemake",
)


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST_TEST_FILES)


@pytest.fixture(scope="session")
def data_directory():
    """The public data."""
    require((SHARED_DIRECTORY / "data").is_dir(), "the public data in ../shared/data")
    return SHARED_DIRECTORY / "data"


def create_shared_study(tmp_path_factory, name, run_study):
    """Return a directory that `run_study` fills once for all pytest-xdist workers."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    directory = base_directory / name
    with FileLock(f"{directory}.lock"):
        if not (directory / "results/report.html").exists():
            run_study(directory)
    return directory


@pytest.fixture(scope="session")
def demo_directory(tmp_path_factory):
    """A finished demo run."""
    return create_shared_study(tmp_path_factory, "the demo", partial(run_cli, "demo"))


@pytest.fixture(scope="session")
def full_study(tmp_path_factory):
    """A finished local run of every rule. `imports/` names the modules that its jobs imported."""

    def run_study(directory):
        config_path = write_full_study(directory)
        (directory / "imports").mkdir(exist_ok=True)
        environment = build_site_environment(
            REPOSITORY_ROOT / "tests/support/import_recording",
            IMPORT_RECORD_DIRECTORY=str(directory / "imports"),
        )
        run_cli("run", config_path, *ALL_TARGETS, env=environment)

    return create_shared_study(tmp_path_factory, "full", run_study)


@pytest.fixture
def study_directory(tmp_path):
    """Input files of a simulated cohort of six tumours, without a config."""
    write_inputs(tmp_path)
    return tmp_path
