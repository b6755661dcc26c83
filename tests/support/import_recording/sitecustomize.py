"""Imported by every Python of a run under test: records what sigweave imports in its jobs.

Each top-level module becomes an empty file in $IMPORT_RECORD_DIRECTORY.
"""

import builtins
import os
import sys
from pathlib import Path

RECORD_DIRECTORY = Path(os.environ["IMPORT_RECORD_DIRECTORY"])
original_import = builtins.__import__


def import_and_record(name, globals=None, locals=None, fromlist=(), level=0):
    importer = (globals or {}).get("__name__", "")
    is_statement = not isinstance(fromlist, list)  # C extensions pass a list, and any globals
    is_job_module = importer.partition(".")[0] == "sigweave" and importer != "sigweave.cli"
    if is_job_module and is_statement and level == 0:
        (RECORD_DIRECTORY / name.partition(".")[0]).touch()
    return original_import(name, globals, locals, fromlist, level)


if any("multiprocessing.forkserver" in argument for argument in sys.orig_argv):
    builtins.__import__ = import_and_record
