"""Run a command, then print the resource usage of its process tree as a last line of JSON.

A process inherits its parent's peak memory, so this small one is the command's parent.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def main(command):
    if sys.platform == "linux":  # adopt orphaned descendants, so that their usage is counted
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start_time = time.perf_counter()
    exit_code = subprocess.call(command)
    wall_seconds = time.perf_counter() - start_time
    with suppress(ChildProcessError):
        while True:
            os.wait()

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    record = {
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "wall_seconds": wall_seconds,
        "peak_memory_mb": usage.ru_maxrss / 1024,
    }
    print("\n" + json.dumps(record), end="")
    sys.exit(exit_code)


if __name__ == "__main__":
    main(sys.argv[1:])
