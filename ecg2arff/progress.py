"""How long jobs report progress. Remarks go to the `ecg2arff` logger instead."""

from collections.abc import Callable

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
