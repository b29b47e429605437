"""The terminal: remarks and progress on stderr, results on stdout."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from ecg2arff.commands import shell_line
from ecg2arff.runtime.run import Progress
from ecg2arff.text import printable

from .forecast import Forecast

# No markup or emoji codes: file names and labels are shown as they are.
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

TYPED_ARGUMENTS = "ecg2arff.arguments"
_OUTPUT_OPTIONS = ("output", "preview")
_SECONDS_BETWEEN_LINES = 15


def remark(text: str, style: str | None = None) -> None:
    stderr.print(printable(text), style=style)


def say(text: str = "") -> None:
    click.echo(printable(text))


def command_line(*arguments: object) -> str:
    """Return a command that is safe to paste into a shell."""
    return shell_line(map(_as_argument, arguments))


def typed_command(*implied: Path) -> str:
    """Return the command that is running, with any input that it chose for itself."""
    name, *arguments = click.get_current_context().meta[TYPED_ARGUMENTS]
    return command_line(name, *implied, *arguments)


def typed_inputs() -> list[Path]:
    """Return every file and folder that the running command was given to read."""
    found = []
    for name, given in click.get_current_context().params.items():
        values = given.values() if isinstance(given, dict) else given
        for value in values if isinstance(given, dict | tuple) else [given]:
            if name not in _OUTPUT_OPTIONS and isinstance(value, str | Path):
                found.append(Path(value))
    return [path for path in found if os.path.exists(path)]  # noqa: PTH110 (any text may be given)


def _as_argument(argument: object) -> str:
    looks_like_option = isinstance(argument, Path) and str(argument).startswith("-")
    return f"./{argument}" if looks_like_option else str(argument)


def sign_off(written: Iterable[Path], next_commands: Iterable[str], as_json: bool = False) -> None:
    """End a command by naming its files and what to type next."""
    lines = [f"Wrote {path}" for path in written] + [f"Next: {line}" for line in next_commands]
    for line in lines:
        (remark if as_json else say)(line)


class RemarkHandler(logging.Handler):
    """Shows the library's log."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            remark(f"Warning: {record.getMessage()}", "yellow")
        else:
            remark(record.getMessage())


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a callback that shows how far a task is, and says early on if it will be long."""
    with _display() as display, Forecast(remark) as forecast:

        def update(task: str, done: int, total: int) -> None:
            forecast.update(task, done, total)
            display(task, done, total)

        yield update


@contextmanager
def _display() -> Iterator[Progress]:
    """A bar on a terminal, and occasional lines elsewhere."""
    if not stderr.is_terminal:
        yield _ProgressLines()
        return
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=20),
        bars.MofNCompleteColumn(),
        _RateColumn(),
        console=stderr,
        speed_estimate_period=120,
        transient=True,
    )
    tasks: dict[str, bars.TaskID] = {}

    def update(task: str, done: int, total: int) -> None:
        if task not in tasks:
            tasks[task] = display.add_task(task, total=total, completed=done)
        display.update(tasks[task], completed=done)
        if done == total:
            display.remove_task(tasks.pop(task))

    with display:
        yield update


def _rate_and_time_left(rate: float, steps_left: float) -> str:
    minutes, seconds = divmod(round(steps_left / rate), 60)
    return f"{rate:.{1 if rate >= 1 else 2}f}/s, {minutes}:{seconds:02d} left"


class _RateColumn(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(_rate_and_time_left(task.speed, task.remaining or 0) if task.speed else "")


class _ProgressLines:
    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._last_line = time.monotonic()

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        started, done_at_start = self._starts.setdefault(task, (now, done))
        if done == total:
            del self._starts[task]
        is_due = done == total or now - self._last_line > _SECONDS_BETWEEN_LINES
        if is_due and done > done_at_start and now - started > 1:
            rate = (done - done_at_start) / (now - started)
            remark(f"{task}: {done}/{total}, {_rate_and_time_left(rate, total - done)}")
            self._last_line = now
