"""Independent tasks within one call of a public function: worker processes and a progress bar.

Outside `use_workers`, as in workflow jobs, tasks run in sequence and silently.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context, ContextVar

lazy import joblib
lazy from tqdm import tqdm

_BATCHES_PER_WORKER = 8  # balances the workers' loads, and gives the progress bar its steps
_PROGRESS_DELAY_SECONDS = 1

_worker_count: ContextVar[int] = ContextVar("worker_count", default=0)


@contextmanager
def use_workers(worker_count: int) -> Iterator[None]:
    """Make `run_tasks` show its progress, and use `worker_count` processes if that is above 1."""
    with _worker_count.set(worker_count):
        yield


def get_batch_count(item_count: int, min_batch_size: int) -> int:
    """Return the number of tasks into which to divide `item_count` items."""
    return max(1, min(item_count // min_batch_size, _BATCHES_PER_WORKER * _worker_count.get()))


def run_tasks[T](tasks: Sequence[Callable[[], T]], description: str) -> list[T]:
    """Return the result of each of `tasks`, in order. `description` labels the progress bar.

    A task is pickled with all that it refers to, and must not share a random generator. A nested
    function is pickled with its globals, so it must not use a lazy import.
    """
    worker_count = _worker_count.get()
    if not worker_count or len(tasks) < 2:
        return [task() for task in tasks]
    results: Iterator[T] = map(_run_without_workers, tasks)
    if worker_count > 1:
        # Processes, because the Python between the kernels holds the GIL. `max_nbytes` stops
        # arrays from becoming read-only, for which numba would compile the kernels again.
        with joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
            run_calls = joblib.Parallel(
                worker_count, return_as="generator", initializer=_prepare_worker
            )
            results = run_calls(map(joblib.delayed(_run_without_workers), tasks))
    is_interactive = "ipykernel" in sys.modules or sys.stderr.isatty()
    progress_bar = tqdm(
        results,
        description,
        len(tasks),
        leave=False,
        disable=not is_interactive,
        delay=_PROGRESS_DELAY_SECONDS,
    )
    return list(progress_bar)


def _prepare_worker() -> None:
    """Stop loky from restarting a worker that grows by 300 MB, as imports and one batch can."""
    joblib.externals.loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _run_without_workers[T](task: Callable[[], T]) -> T:
    """Run `task` in an empty context, so that its own calls of `run_tasks` are sequential."""
    return Context().run(task)
