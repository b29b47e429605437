"""How long jobs report progress. Remarks go to the `ecg2arff` logger instead."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a task, the steps done and the steps in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """Ignore progress."""
