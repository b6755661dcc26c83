"""Imported by every Python of a run under test: injects a fault while a job renames an output.

$FAULT_PLAN is JSON. `rules` maps rule names to keys of `FAULTS`. Only the first job of each rule
gets its fault, and creates a file of the rule's name in `marker_directory`.
"""

import ctypes
import json
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

PLAN = json.loads(os.environ["FAULT_PLAN"])
FAULTS = {
    "interrupt": lambda: (os.killpg(0, signal.SIGINT), time.sleep(60)),
    "kill_run": lambda: os.killpg(0, signal.SIGKILL),
    "kill_job": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "segfault": lambda: ctypes.string_at(0),
    "memory_error": lambda: bytearray(2**60),
    "delay": lambda: time.sleep(3),
    "delay_exit": lambda: threading.Timer(12, int).start(),
    "exception": lambda: 1 / 0,
    "run_code": lambda: exec(PLAN["code"]),  # such as an edit of an input during the run
}


def get_current_job():
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((f.f_locals["job"] for f in frames if f.f_code.co_qualname == "execute_job"), None)


def inject_fault(event, arguments):
    job = event == "os.rename" and ".work" in str(arguments[0]) and get_current_job()
    if not job or job.rule_name not in PLAN["rules"]:
        return
    # Wait until some outputs or results are in place, and one is not.
    destination = Path(arguments[1])
    if job.rule_name == "publish_stage":
        if destination.name == "manifest.json":
            return
    elif destination != [*job.outputs.values()][-1]:
        return
    try:
        Path(PLAN["marker_directory"], job.rule_name).touch(exist_ok=False)
    except FileExistsError:
        return
    FAULTS[PLAN["rules"][job.rule_name]]()


sys.addaudithook(inject_fault)
