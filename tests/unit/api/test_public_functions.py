"""The names that `sigweave` exports, and their docstrings."""

import inspect
import re
import subprocess
import sys

import pytest

import sigweave as sw

FUNCTION_NAMES = [name for name in sw.__all__ if name not in ("InputError", "pl")]


def test_exported_names_resolve_in_a_new_process():
    # In this process, another test's `import sigweave.pl` could bind a missing name.
    code = """
import sigweave.sigma.clouds, sigweave as sw
print(type(sw.sigma).__name__)
[getattr(sw, name) for name in sw.__all__]
sw.pl.spectra
"""

    stdout = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert stdout.strip() == "function"  # not the subpackage of the same name


@pytest.mark.parametrize("function_name", FUNCTION_NAMES)
def test_docstring_documents_each_parameter_and_the_result(function_name):
    function = getattr(sw, function_name)
    docstring = inspect.getdoc(function)

    entries = re.findall(r"(?m)^\*?([\w, ]+) : ", docstring)  # "keep, exclude : path" is one entry
    documented_names = [name for entry in entries for name in entry.split(", ")]

    assert documented_names == list(inspect.signature(function).parameters)
    assert "Returns\n-------" in docstring
