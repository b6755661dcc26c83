"""Runs `python -m MODULE` in a fork of a server that has imported the libraries.

Imports are most of the CPU time of a small run. A forked command has its own arguments, working
directory, environment, standard streams and session, and shares the imports and the hash seed.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing import util
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import walk_packages

TIMEOUT_SECONDS = 900
FAULT_INJECTION_DIRECTORY = Path(__file__).with_name("fault_injection")
THIRD_PARTY_MODULES = [
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    "nbformat",
    "pandas.core.arrays.arrow.extension_types",
    "pyarrow.parquet",
    "smart_open",
    "snakemake.executors.dryrun",
]
INITIAL_ENVIRONMENT = dict(os.environ)
FORK_CONTEXT = multiprocessing.get_context("fork")


def run_forked(module_name, arguments, cwd=None, env=None):
    """Run the module in a new session, and return a `CompletedProcess` with its output as text."""
    arguments = [*map(str, arguments)]
    working_directory = Path(cwd or "").absolute()
    environment = dict(env or os.environ)
    connection = connect_to_server()
    with tempfile.TemporaryDirectory() as directory:
        stream_paths = [Path(directory, name) for name in ("stdout", "stderr")]
        connection.send((module_name, arguments, working_directory, environment, stream_paths))
        exit_status = connection.recv()
        stdout, stderr = map(Path.read_text, stream_paths)
    return subprocess.CompletedProcess(arguments, exit_status, stdout, stderr)


@cache
def connect_to_server():
    """Start this process's server, which exits when the returned connection is closed."""
    connection, server_end = multiprocessing.Pipe()
    with server_end:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(server_end.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[server_end.fileno()],
            env=INITIAL_ENVIRONMENT,
        )
    # In reverse order. Waiting adds the commands' CPU time to that of the test run.
    atexit.register(server.wait)
    atexit.register(connection.close)
    return connection


def serve_requests(connection):
    import_libraries()
    with suppress(EOFError):
        while request := connection.recv():
            load_cached_kernels()
            gc.freeze()
            process = FORK_CONTEXT.Process(target=execute_command, args=request)
            process.start()
            process.join(TIMEOUT_SECONDS)
            if process.is_alive():
                os.killpg(process.pid, signal.SIGKILL)
                process.join()
            connection.send(process.exitcode)


def import_libraries():
    import_module("sigweave.workflow.job_process")  # must precede the numerical libraries
    for module in walk_packages(import_module("sigweave").__path__, "sigweave."):
        if module.name != "sigweave.__main__":
            import_module(module.name)
    for name in THIRD_PARTY_MODULES:
        import_module(name)
    import_module("snakemake.cli").get_argument_parser()  # imports the plugins
    get_versions = import_module("sigweave.results.provenance").get_versions
    get_versions(import_module("sigweave.digests").WORKFLOW_DIRECTORY)  # caches its result


def load_cached_kernels():
    """Load the machine code that earlier commands compiled, so that each job need not."""
    modules = [module for name, module in sys.modules.items() if name.endswith("kernels")]
    for kernel in [value for module in modules for value in vars(module).values()]:
        with suppress(AttributeError):  # not a kernel, or one without a disk cache
            for signature, *_ in kernel._cache._cache_file._load_index():
                kernel.compile(signature)


def execute_command(module_name, arguments, working_directory, environment, stream_paths):
    os.setsid()
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(stream_paths, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    util.spawnv_passfds = fork_instead_of_spawning
    if "FAULT_PLAN" in environment:
        sys.path.insert(0, str(FAULT_INJECTION_DIRECTORY))
        sys.modules.pop("sitecustomize", None)
        import_module("sitecustomize")
    sys.argv[1:] = arguments
    runpy.run_module(module_name, run_name="__main__", alter_sys=True)


def fork_instead_of_spawning(executable, command, kept_descriptors):
    """Run multiprocessing's `python -c CODE` in a fork, which has the imports."""
    if process_id := os.fork():
        return process_id
    try:
        # Python objects still own the other descriptors, so their numbers must stay in use.
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        descriptors = {int(path.name) for path in Path("/dev/fd").iterdir()}
        for descriptor in descriptors - {0, 1, 2, *kept_descriptors}:
            os.dup2(null_descriptor, descriptor)
        code, *sys.argv[1:] = command[command.index("-c") + 1 :]
        exec(code, {})
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve_requests(Connection(int(sys.argv[1])))
