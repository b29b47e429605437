"""Options that several commands share, spelled once."""

import csv
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ecg2arff.classes import ClassPlan

Command = Callable[..., Any]

ANY_PATH = click.Path(path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    default=1,
    help="Seed of everything random.  [default: 1]",
)
jobs = click.option("--jobs", type=int, metavar="N", help="Cores to use.  [default: all]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
heap = click.option(
    "--heap", metavar="SIZE", help="Java's heap, such as 4g.  [default: a quarter of the memory]"
)
engine = click.option(
    "--engine",
    type=click.Choice(["sklearn", "weka"]),
    default="sklearn",
    show_default=True,
    help="Who grows the trees.",
)
neighbors = click.option(
    "--neighbors", default=3, show_default=True, metavar="N", help="SMOTE's neighbours."
)
class_attribute = click.option(
    "--class-attribute", metavar="NAME", help="The attribute to predict.  [default: the last]"
)
groups = click.option(
    "--groups",
    metavar="CSV|none",
    help="Rows to keep together, as columns path (or row) and group; none splits even copies.",
)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Combine options into one decorator, in the order of the help."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def class_plan(command: Command) -> Command:
    """Add --classes, --merge and --drop, and pass them on as one `classes` argument."""

    @stacked(
        click.option(
            "--classes",
            "task",
            type=click.Choice(["2", "3", "5"]),
            help="Khan task: covid and normal; those and 'other'; or all five.",
        ),
        click.option(
            "--merge", multiple=True, metavar="NEW=A,B", help="Merge classes. May be repeated."
        ),
        click.option("--drop", multiple=True, metavar="A,B", help="Leave classes out."),
    )
    @functools.wraps(command)
    def with_plan(task: str | None, merge: list[str], drop: list[str], **others: Any) -> Any:
        merges: dict[str, list[str]] = {}
        for text in merge:
            new, _, old = text.partition("=")
            if not new.strip() or not old.strip():
                raise click.BadParameter(f"write NEW=A,B, not '{text}'", param_hint="--merge")
            merges.setdefault(new.strip(), []).extend(_names(old))
        dropped = [name for text in drop for name in _names(text)]
        return command(classes=ClassPlan(int(task) if task else None, merges, dropped), **others)

    return with_plan


def _names(text: str) -> list[str]:
    """Split at commas. Double quotes keep a name with a comma whole."""
    return [name for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]
