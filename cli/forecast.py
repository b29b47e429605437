"""Saying, within its first seconds, that a task will take over a minute."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from ecg2arff.runtime.run import duration

_LONG, _WATCHING, _TICK = 60, 8, 1  # seconds


@dataclass
class Pace:
    """A task's steps. Those before `first_end` also paid for starting workers, or loading a net."""

    started: float
    at_start: int
    total: int
    done: int
    first_end: tuple[float, int] | None = None
    is_told: bool = False

    def forecast(self, now: float, cores: int) -> str | None:
        """Return how long the whole will take, once that is known to be over a minute."""
        elapsed, left = now - self.started, self.total - self.done
        if elapsed < _WATCHING:
            return None
        if self.first_end and self.done - self.first_end[1] >= cores:
            since, steps = now - self.first_end[0], self.done - self.first_end[1]
            whole = elapsed + left * since / steps
            return duration(whole) if whole > _LONG and since > _WATCHING / 2 else None
        # The first steps are still running, and all others will take as long.
        least = (elapsed - _WATCHING) * (self.total - self.at_start) / cores
        return (
            "over a minute" if elapsed > 1.5 * _WATCHING and max(least, elapsed) > _LONG else None
        )


class Forecast:
    """Watches on a thread, since a first step may itself take minutes."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._paces, self._ended = tell, dict[str, Pace](), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()

    def update(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        pace = self._paces.setdefault(task, Pace(now, done, total, done))
        pace.done = done
        if done > pace.at_start:
            pace.first_end = pace.first_end or (now, done)
        if done == total:
            del self._paces[task]

    def _watch(self) -> None:
        while not self._ended.wait(_TICK):
            for task, pace in self._paces.copy().items():
                if not pace.is_told and (
                    words := pace.forecast(time.monotonic(), os.cpu_count() or 1)
                ):
                    pace.is_told = True
                    self._tell(f"{task} will take {words}. After Ctrl-C, the same command resumes.")
