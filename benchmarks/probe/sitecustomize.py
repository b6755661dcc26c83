"""A sampling profiler that every Python of a profiled run loads. It logs one line for each job.

A sample under `sigweave.workflow.job.run_job` is work, unless it is in an import or in numba's
dispatcher. All other CPU time is overhead.
"""

import atexit
import json
import os
import resource
import signal
import time
import traceback

SAMPLE_INTERVAL_SECONDS = 0.01

_job_record: dict = {}
_previous_sample_time = 0.0
_original_exit = os._exit


def _start_sampling():
    global _previous_sample_time
    _previous_sample_time = 0.0
    _job_record.clear()
    signal.setitimer(signal.ITIMER_PROF, SAMPLE_INTERVAL_SECONDS, SAMPLE_INTERVAL_SECONDS)


def _sample_stack(_signal_number, current_frame):
    global _previous_sample_time
    sample_time = time.process_time()
    elapsed_seconds = sample_time - _previous_sample_time
    _previous_sample_time = sample_time

    frames = [frame for frame, _ in traceback.walk_stack(current_frame)]
    job_frame = next((frame for frame in frames if frame.f_code.co_qualname == "run_job"), None)
    if job_frame is None:
        return
    if not _job_record:
        rule_name = job_frame.f_locals["job"].rule_name
        _job_record.update(rule=rule_name, work_seconds=0.0, compilation_seconds=0.0)
    file_names = "".join(frame.f_code.co_filename for frame in frames)
    if "numba/core/dispatcher.py" in file_names:  # includes loading kernels from the cache
        _job_record["compilation_seconds"] += elapsed_seconds
    elif "importlib._bootstrap" not in file_names:
        _job_record["work_seconds"] += elapsed_seconds


@atexit.register
def _write_record():
    signal.setitimer(signal.ITIMER_PROF, 0)
    if not _job_record:
        return
    _job_record["cpu_seconds"] = time.process_time()
    _job_record["peak_memory_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    with open(os.environ["PROBE_LOG"], "a") as log:  # noqa: PTH123
        print(json.dumps(_job_record), file=log)
    _job_record.clear()


def _write_record_and_exit(status):
    """Replace `os._exit`, which ends a forked job without running the `atexit` handlers."""
    _write_record()
    _original_exit(status)


os._exit = _write_record_and_exit
signal.signal(signal.SIGPROF, _sample_stack)
os.register_at_fork(after_in_child=_start_sampling)
_start_sampling()
