"""Where and how work runs, as the user asked. Nothing here needs torch."""

import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import OptionError

if TYPE_CHECKING:
    from .cluster import Cluster

_Settings = TypeVar("_Settings")
AUTO, FULL, HALF = PRECISIONS = ("auto", "full", "half")


@dataclass(frozen=True)
class Hardware:
    """Without a `batch_size`, the device decides."""

    device: str = AUTO
    precision: str = AUTO
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            raise OptionError(f"--device takes auto, cpu, cuda, cuda:N or mps, not '{self.device}'")
        if self.precision not in PRECISIONS:
            raise OptionError(f"--precision takes auto, full or half, not '{self.precision}'")
        if self.batch_size is not None and self.batch_size < 1:
            raise OptionError("--batch-size must be at least 1")

    @property
    def arithmetic(self) -> str:
        """Name what decides a result's last digits. Results are cached apart by it."""
        kind = self.device.partition(":")[0]
        is_full = self.precision == AUTO and kind in ("cpu", "mps")
        return f"{kind}-{FULL if is_full else self.precision}"


Progress = Callable[[str, int, int], None]
"""Called with the name of a task, the steps done and the steps in all."""


def duration(seconds: float) -> str:
    """Put an estimate into round words."""
    if seconds < 90:
        return "about a minute" if seconds > 40 else "under a minute"
    if seconds < 2 * 3600:
        return f"about {seconds / 60:.0f} minutes"
    return f"about {seconds / 3600:.0f} hours"


def no_progress(task: str, done: int, total: int) -> None:
    """Ignore progress."""


def worker_count(jobs: int | None) -> int:
    """Resolve `jobs`: None, or scikit-learn's -1, means every core."""
    from joblib import cpu_count

    if jobs is None or jobs == -1:
        return cpu_count()
    if jobs < 1:
        raise OptionError(f"--jobs must be at least 1, not {jobs}")
    return jobs


@dataclass(frozen=True)
class Run:
    """Changes how soon a result comes, and not what it is, save for a device's last digits."""

    jobs: int | None = None
    progress: Progress = no_progress
    hardware: Hardware = field(default_factory=Hardware)
    cluster: "Cluster | None" = None
    is_task: bool = False  # which starts no workers of its own

    def __post_init__(self) -> None:
        worker_count(self.jobs)

    @property
    def cores(self) -> int:
        """Those of this machine."""
        return worker_count(self.jobs)

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        return self.cluster.threads() if self.cluster else self.cores

    @contextmanager
    def on(self, scheduler: str | None) -> Iterator["Run"]:
        """Yield this run on a Dask scheduler's cluster, if there is an address."""
        if scheduler is None:
            yield self
            return
        if not importlib.util.find_spec("distributed"):
            raise OptionError(
                '--scheduler needs its extra; in a clone of ecg2arff: pip install ".[cluster]"'
            )
        from .cluster import Cluster

        with closing(Cluster(scheduler)) as cluster:
            yield replace(self, cluster=cluster)


def from_arguments(kind: type[_Settings], arguments: Mapping[str, Any]) -> _Settings:
    """Make a dataclass of those of a public function's `locals()` that are its fields."""
    names = {one.name for one in fields(kind)} & arguments.keys()  # type: ignore[arg-type]
    return kind(**{name: arguments[name] for name in names})
