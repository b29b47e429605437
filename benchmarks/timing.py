"""Timing one job in a fresh process, with an empty cache."""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Line(NamedTuple):
    """One line of the printed table."""

    job: str
    seconds: float
    ratio: str = ""
    remark: str = ""

    def __str__(self) -> str:
        return f"{self.job:<48}{self.seconds:8.1f} s  {self.ratio:<22}{self.remark}"


def timed(job: Callable[..., Any], *arguments: Any, cache: str | None = None) -> tuple[float, Any]:
    """Return the job's seconds, without the imports of its module, and its result."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as empty, ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_run, job, arguments, cache or empty).result()


def _run(job: Callable[..., Any], arguments: tuple[Any, ...], cache: str) -> tuple[float, Any]:
    os.environ["ECG2ARFF_CACHE"] = cache
    started = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - started, result
