"""The server from which local jobs are forked. Importing libraries is most of a short job."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import forkserver


@contextmanager
def start_forkserver(module_names: Iterable[str]) -> Iterator[bool]:
    """Start the server with sigweave's `module_names` imported. Yield whether it could start."""
    preloaded = ["workflow.job_process", "cli", *module_names]
    forkserver.set_forkserver_preload([f"sigweave.{name}" for name in preloaded])
    is_running = sys.platform == "linux"  # forking is not safe on macOS
    try:
        if is_running:
            forkserver.ensure_running()
    except OSError:  # for example, TMPDIR is too long for the name of a socket
        is_running = False
    try:
        yield is_running
    finally:
        # Wait for the server, so that `time` and cluster accounting include the jobs' CPU time.
        forkserver._forkserver._stop()  # type: ignore[attr-defined]
