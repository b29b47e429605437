"""Running tasks on every core, in processes that can be stopped at once."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from .errors import Ecg2ArffError, OptionError

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_worker_function: Callable[[Any], Any]


def worker_count(jobs: int | None) -> int:
    """Resolve `jobs`: None, or scikit-learn's -1, means every core."""
    if jobs is None or jobs == -1:
        return cpu_count()
    if jobs < 1:
        raise OptionError(f"--jobs must be at least 1, not {jobs}")
    return jobs


def run_tasks(
    function: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    jobs: int | None,
    on_result: Callable[[int, _Result], None],
    needs_process: bool = False,
) -> None:
    """Call `on_result(index, function(tasks[index]))` as each task ends, in any order.

    `function`, with the data it holds, travels to each worker once. Numerical libraries get one
    thread each, so that results do not depend on `jobs`. `needs_process` keeps even a single
    worker out of this process, for code that Ctrl-C cannot otherwise stop.
    """
    workers = min(worker_count(jobs), len(tasks))
    if workers == 0 or (workers == 1 and not needs_process):
        with threadpool_limits(1):
            for index, task in enumerate(tasks):
                on_result(index, function(task))
        return
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function, os.getpid()))
    try:
        with _ctrl_c_held_back():
            indices = {pool.submit(_work, task): index for index, task in enumerate(tasks)}
        for future in as_completed(indices):
            on_result(indices[future], future.result())
    except BrokenProcessPool:
        raise Ecg2ArffError(
            "a worker process died, most likely for lack of memory; run again with fewer --jobs"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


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
    return _worker_function(task)
