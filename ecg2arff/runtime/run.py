"""Where a net is to run, and how precisely, as the user asked. Nothing here needs torch."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import OptionError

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
