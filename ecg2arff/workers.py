"""Running tasks on every core, in processes that can be stopped at once."""

import os
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import cloudpickle
from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from .errors import Ecg2ArffError, OptionError
from .memory import reuse_freed_memory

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

    Numerical libraries get one thread each, so that results do not depend on `count`.
    `needs_process` keeps even a single worker out of the user's process, for code that Ctrl-C
    cannot otherwise stop.
    """

    def __init__(
        self, function: Callable[[_Task], _Result], count: int, needs_process: bool = False
    ) -> None:
        self._function, self._count = function, count
        self._running: dict[Future[_Result], int] = {}
        self._pool = None
        is_worker = _worker_function is not None
        if not is_worker and (count > 1 or (count == 1 and needs_process)):
            # Through a file: a pipe would make each worker wait for the last one's imports.
            self._scratch = tempfile.TemporaryDirectory()
            parcel = Path(self._scratch.name, "function.pickle")
            parcel.write_bytes(cloudpickle.dumps(function))
            self._pool = ProcessPoolExecutor(
                count, initializer=_start_worker, initargs=(parcel, os.getpid())
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            # loky crashes if it is stopped while a task has yet to reach its queue.
            while not all(future.running() or future.done() for future in self._running):
                time.sleep(0.01)
            self._pool.shutdown(kill_workers=True)
            self._scratch.cleanup()

    def run(self, tasks: Sequence[_Task]) -> Iterator[tuple[int, _Result]]:
        """Yield each task's index and result as it ends, in any order."""
        if self._pool is None:
            with threadpool_limits(1):
                yield from enumerate(map(self._function, tasks))
            return
        waiting = deque(enumerate(tasks))
        try:
            while waiting or self._running:
                with _ctrl_c_held_back():
                    while waiting and len(self._running) <= self._count:
                        index, task = waiting.popleft()
                        self._running[self._pool.submit(_work, task)] = index
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    yield self._running.pop(future), future.result()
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
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _start_worker(parcel: Path, parent: int) -> None:
    global _worker_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent, parcel), daemon=True).start()
    _worker_function = cloudpickle.loads(parcel.read_bytes())
    threadpool_limits(1)
    reuse_freed_memory()


def _exit_with_parent(parent: int, parcel: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    shutil.rmtree(parcel.parent, ignore_errors=True)
    os._exit(1)


def _work(task: Any) -> Any:
    assert _worker_function is not None
    return _worker_function(task)
