"""Running tasks on every core, in processes that can be stopped at once."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from .errors import Ecg2ArffError, OptionError

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_worker_function: Callable[[Any], Any] | None = None

# loky replaces a worker that has grown, as a JVM does, and no task is lost by it.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")


def worker_count(jobs: int | None) -> int:
    """Resolve `jobs`: None, or scikit-learn's -1, means every core."""
    if jobs is None or jobs == -1:
        return cpu_count()
    if jobs < 1:
        raise OptionError(f"--jobs must be at least 1, not {jobs}")
    return jobs


class Workers(Generic[_Task, _Result]):
    """Applies one function to tasks. The function, with its data, travels to each worker once.

    Numerical libraries get one thread each, so that results do not depend on `jobs`.
    `needs_process` keeps even a single worker out of the user's process, for code that Ctrl-C
    cannot otherwise stop.
    """

    def __init__(
        self, function: Callable[[_Task], _Result], jobs: int | None, needs_process: bool = False
    ) -> None:
        self._function = function
        self._count = worker_count(jobs)
        self._needs_process = needs_process
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def run(self, tasks: Sequence[_Task]) -> Iterator[tuple[int, _Result]]:
        """Yield each task's index and result as it ends, in any order."""
        count = min(self._count, len(tasks))
        is_worker = _worker_function is not None
        if is_worker or count == 0 or (count == 1 and not self._needs_process):
            with threadpool_limits(1):
                yield from enumerate(map(self._function, tasks))
            return
        self._pool = self._pool or ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=(self._function, os.getpid())
        )
        try:
            with _ctrl_c_held_back():
                indices = {self._pool.submit(_work, task): i for i, task in enumerate(tasks)}
            for future in as_completed(indices):
                yield indices[future], future.result()
        except BrokenProcessPool:
            raise Ecg2ArffError(
                "a worker process died, most likely for lack of memory; run again with fewer --jobs"
            ) from None


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers inherit the blocked signal, so Ctrl-C reaches only the parent, even as they start."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _start_worker(function: Callable[[Any], Any], parent: int) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _work(task: Any) -> Any:
    assert _worker_function is not None
    return _worker_function(task)
