"""Modules that are imported by every command or job do not load slow libraries."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "slow_libraries"),
    [
        ("sigweave, sigweave.cli", {"numpy", "pydantic"}),
        ("sigweave.commands.run", {"pandas", "numba", "scipy", "matplotlib"}),
        ("sigweave.workflow.publish, sigweave.workflow.job", {"numpy", "pydantic"}),
        ("sigweave.stages.catalogs, sigweave.stages.factorisation", {"pydantic"}),
    ],
)
def test_import_loads_no_slow_library(modules, slow_libraries):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not slow_libraries & {*loaded_modules}
