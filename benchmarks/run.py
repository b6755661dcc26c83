"""Print the rows of docs/benchmarks.md: `python benchmarks/run.py [NAME ...]`."""

import os
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
# Each module's `BENCHMARKS` maps a name to a function that takes an empty scratch directory.
MODULE_NAMES = (
    "catalogs",
    "structural",
    "annotate",
    "kernels",
    "extraction",
    "verdicts",
    "refit_simulations",
    "refit_tumors",
    "process_calls",
    "processes",
    "designs",
    "controls",
    "evolution",
    "sigma",
    "findings",
    "report_page",
    "whole_runs",
    "stage_costs",
    "release",
)
GROUPS = {"release": ["release-slurm", "release-local", "release-api"]}


def configure_environment():
    """Configure this process and its children. Call it before numpy is imported."""
    sys.path[1:1] = [str(REPOSITORY_ROOT / name) for name in ("src", "training", "tests")]
    os.environ["PYTHONPATH"] = str(REPOSITORY_ROOT / "src")
    # Both sides of a comparison get one thread, and the BLAS kernels of the actual CPU.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise every job recompiles its source


def main(requested_names):
    configure_environment()
    benchmarks: dict[str, Callable[[Path], None]] = {}
    for module_name in MODULE_NAMES:
        benchmarks |= import_module(module_name).BENCHMARKS
    names = [member for name in requested_names for member in GROUPS.get(name, [name])]
    if invalid_names := [name for name in names if name not in benchmarks]:
        valid_names = ", ".join([*benchmarks, *GROUPS])
        sys.exit(f"Unknown benchmark: {', '.join(invalid_names)}. Choose from {valid_names}.")

    print("| What | Measured | Target |\n|---|---|---|")
    for name in names or benchmarks:
        with tempfile.TemporaryDirectory() as scratch_directory:
            benchmarks[name](Path(scratch_directory))


if __name__ == "__main__":
    main(sys.argv[1:])
