"""Running tasks on a Dask cluster in place of this machine's cores."""

import importlib.metadata
import itertools
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import distributed
from threadpoolctl import threadpool_limits

from ..errors import ClusterError, Ecg2ArffError

CONNECTING_SECONDS, WORKERLESS_SECONDS = 10, 60
# Those whose versions decide results.
_PACKAGES = ("ecg2arff", "numpy", "scikit-learn", "numba", "timm", "Pillow")
_LOADING = threading.Lock()


class Cluster:
    """A connection to a scheduler. Its workers share no files with this machine."""

    def __init__(self, address: str) -> None:
        self.address = address
        try:
            # A client that fails on a malformed address hangs, and then prints a traceback.
            distributed.comm.get_address_host_port(address)
            self._client = distributed.Client(
                address, timeout=CONNECTING_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError):
            raise ClusterError(
                f"no Dask scheduler answers at '{address}'; give one such as tcp://host:8786"
            ) from None

    def close(self) -> None:
        self._client.close()

    def threads(self) -> int:
        """Count the workers' threads, waiting for a while if there are none."""
        deadline = time.monotonic() + WORKERLESS_SECONDS
        with self._as_cluster_error():
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise ClusterError(
                        f"the scheduler at {self.address} has no workers; start some with "
                        "dask worker, and finished work will be reused"
                    )
                time.sleep(0.2)
        return threads

    @contextmanager
    def sharing(self, function: Callable[[Any], Any]) -> Iterator[str]:
        """Send a function and its data to each worker once, also to those that join later."""
        name = f"ecg2arff-{uuid.uuid4().hex}"
        try:
            with self._as_cluster_error():
                self._client.register_plugin(_Parcel(function), name=name)
            yield name
        finally:
            with suppress(Exception):  # the scheduler may be gone, and has then forgotten it
                self._client.unregister_worker_plugin(name)

    def run(self, shared: str, tasks: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Dask gives a dead worker's tasks to the others."""
        waiting = enumerate(tasks)
        running: dict[distributed.Future, int] = {}
        try:
            while True:
                room = 2 * self.threads() - len(running)
                for index, task in itertools.islice(waiting, max(room, 0)):
                    with self._as_cluster_error():
                        future = self._client.submit(_work, shared, pickle.dumps(task), pure=False)
                    running[future] = index
                if not running:
                    return
                with self._as_cluster_error():
                    with self._client.as_current(), suppress(TimeoutError):
                        distributed.wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
                    done = {}
                    for future in [future for future in running if future.done()]:
                        with suppress(TimeoutError):  # its worker has just died with the result
                            outcome = future.result(timeout=CONNECTING_SECONDS)
                            done[running.pop(future)] = outcome
                yield from done.items()
        finally:
            for future in running:
                future.release()

    @contextmanager
    def _as_cluster_error(self) -> Iterator[None]:
        try:
            yield
        except (Ecg2ArffError, MemoryError):
            raise
        except distributed.KilledWorker:
            raise ClusterError(
                "one task killed several workers, most likely for lack of memory; give them more"
            ) from None
        except Exception as error:  # Dask passes on whatever another machine raised
            cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            raise ClusterError(
                f"the cluster at {self.address} failed ({cause}); its scheduler and workers must "
                "be running, with this ecg2arff installed. Finished work will be reused"
            ) from None


class _Parcel(distributed.WorkerPlugin):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._packed, self._versions = cloudpickle.dumps(function), _versions()
        self._function: Callable[[Any], Any] | None = None

    def opened(self) -> Callable[[Any], Any]:
        with _LOADING:
            if self._function is None:
                for name, own in _versions().items():
                    if own != self._versions[name]:
                        raise ClusterError(
                            f"a worker has {name} {own} and this machine {self._versions[name]}, "
                            "so results could differ; install the same on both"
                        )
                self._function, self._packed = cloudpickle.loads(self._packed), b""
                threadpool_limits(1)
            return self._function


def _versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _PACKAGES}


def _work(shared: str, task: bytes) -> Any:
    """The task comes as bytes, since Dask would look for other tasks inside lists and tuples."""
    parcel: Any = distributed.get_worker().plugins[shared]
    return parcel.opened()(pickle.loads(task))
