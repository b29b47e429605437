"""Running tasks on every core, in processes that can be stopped at once; or on a cluster."""

import itertools
import os
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import cloudpickle
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from ..errors import Ecg2ArffError
from ..files import named_in_errors
from .memory import reuse_freed_memory
from .run import Run

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_POLL_SECONDS = 0.5
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_worker_function: Callable[[Any], Any] | None = None

# loky replaces a worker that has grown, as a JVM does, and no task is lost by it.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")


class Workers(Generic[_Task, _Result]):
    """Applies one function to tasks. The function, with its data, travels to each worker once.

    Numerical libraries get one thread each, so that results do not depend on `count`.
    `needs_process` keeps even a single worker out of the user's process, for code that Ctrl-C
    cannot otherwise stop. A job that `is_small` is not worth sending to a cluster.
    """

    def __init__(
        self,
        function: Callable[[_Task], _Result],
        count: int,
        run: Run,
        needs_process: bool = False,
        is_small: bool = False,
    ) -> None:
        self._function, self._count = function, count
        self._running: dict[Future[_Result], int] = {}
        self._pool, self._cleanup = None, ExitStack()
        self._cluster = run.cluster if count and not is_small else None
        if self._cluster:
            self._shared = self._cleanup.enter_context(self._cluster.sharing(function))
        elif not run.is_task and (count > 1 or (count == 1 and needs_process)):
            # Through a file: a pipe would make each worker wait for the last one's imports.
            scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory())
            parcel = Path(scratch, "function.pickle")
            with named_in_errors(parcel), parcel.open("wb") as file:
                cloudpickle.dump(function, file)
            self._pool = ProcessPoolExecutor(
                count, initializer=_start_worker, initargs=(parcel, os.getpid())
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._cleanup:
            if self._pool:
                # loky crashes if it is stopped while a task has yet to reach its queue.
                while not all(future.running() or future.done() for future in self._running):
                    time.sleep(0.01)
                self._pool.shutdown(kill_workers=True)

    def run(self, tasks: Iterable[_Task]) -> Iterator[tuple[int, _Result]]:
        """Yield each task's index and result as it ends, in any order. Few are taken ahead."""
        if self._cluster:
            yield from self._cluster.run(self._shared, tasks)
            return
        if self._pool is None:
            with threadpool_limits(1):
                yield from enumerate(map(self._function, tasks))
            return
        waiting = enumerate(tasks)
        try:
            while True:
                with _ctrl_c_held_back():
                    for index, task in itertools.islice(
                        waiting, self._count + 1 - len(self._running)
                    ):
                        self._running[self._pool.submit(_work, task)] = index
                if not self._running:
                    return
                # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
                for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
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
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))  # for libraries that load later
    with parcel.open("rb") as file:
        _worker_function = cloudpickle.load(file)
    threadpool_limits(1)
    reuse_freed_memory()


def _exit_with_parent(parent: int, parcel: Path) -> None:
    """By psutil, since on Windows getppid() never changes."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    shutil.rmtree(parcel.parent, ignore_errors=True)
    os._exit(1)


def _work(task: Any) -> Any:
    assert _worker_function is not None
    return _worker_function(task)
