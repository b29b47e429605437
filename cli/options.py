"""Options that several commands share, spelled once."""

import csv
import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from ecg2arff.classes import ClassPlan
from ecg2arff.files import OUTPUT_FOLDER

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
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://host:8786."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
heap = click.option(
    "--heap", metavar="SIZE", help="Java's heap, such as 4g.  [default: a quarter of the memory]"
)
engine = click.option(
    "--engine",
    type=click.Choice(["fast", "sklearn", "weka"]),
    default="fast",
    show_default=True,
    help="Whose classifiers: ecg2arff's own, scikit-learn's or Weka's.",
)
neighbors = click.option(
    "--neighbors", default=3, show_default=True, metavar="N", help="SMOTE's neighbours."
)
_class_attribute = click.option(
    "--class-attribute", metavar="NAME", help="The attribute to predict.  [default: the last]"
)
groups = click.option(
    "--groups",
    metavar="FILE|WORD",
    help="Whose sheets they are: a spreadsheet with the columns path (or row) and patient; "
    "folders, for one subfolder a patient; or files, for one file a patient. none splits "
    "even copies.  [default: a patient column, or subfolders that look like patients]",
)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Combine options into one decorator, in the order of the help."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def names(flag: str, metavar: str, description: str) -> Callable[[Command], Command]:
    """Return an option that takes names, parted by commas or repeated."""
    return click.option(
        flag,
        multiple=True,
        metavar=metavar,
        callback=lambda context, option, texts: [name for text in texts for name in _names(text)],
        help=description,
    )


def output_folder(default: str) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help=f"Folder for the files.  [default: {default}]",
    )


def output_model(default: str) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        type=click.Path(),
        metavar="MODEL",
        help=f"A file, or a folder.  [default: arff_out/{default}.safetensors]",
    )


def repeats(default: int) -> Callable[[Command], Command]:
    return click.option(
        "--repeats", default=default, show_default=True, metavar="N", help="Runs of all folds."
    )


def holdout(description: str) -> Callable[[Command], Command]:
    def fraction(text: str) -> float:
        try:
            return float(text)
        except ValueError:
            raise ValueError(f"'{text}' is not a fraction; name files before --holdout") from None

    return click.option(
        "--holdout",
        type=fraction,
        is_flag=False,
        flag_value="0.25",
        metavar="[FRACTION]",
        help=description,
    )


def folder_or_file(output: str | None) -> tuple[Path, Path | None]:
    """Return the folder that -o means, and the file if it names one."""
    if output is None or output.endswith(("/", "\\")) or Path(output).is_dir():
        return Path(output or OUTPUT_FOLDER), None
    return Path(output).parent, Path(output)


def listed(texts: Iterable[str]) -> tuple[str, ...]:
    """Split repeated options at commas, except where one names a file."""
    return tuple(
        name for text in texts for name in ([text] if Path(text).is_file() else text.split(","))
    )


def fitness(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--fitness",
        type=click.Choice(["tree", "cfs"]),
        default=default,
        show_default=True,
        help="PSO's measure: a cross-validated tree (minutes) or a correlation merit (seconds).",
    )


def pso(default_fitness: str) -> Callable[[Command], Command]:
    return stacked(
        fitness(default_fitness),
        click.option(
            "--swarm",
            type=click.Choice(["geometric", "binary"]),
            default="geometric",
            show_default=True,
            help="The rules of Weka's PSOSearch, or pyswarms' BinaryPSO.",
        ),
        click.option("--particles", default=20, show_default=True, metavar="N", help="Swarm size."),
        click.option("--iterations", default=20, show_default=True, metavar="N", help="Its moves."),
    )


su = stacked(
    click.option(
        "--threshold",
        type=float,
        metavar="X",
        help="Keep symmetrical uncertainties above this.  [default: 0, or none with --top]",
    ),
    click.option("--top", type=int, metavar="K", help="Keep the K best of them."),
)


def rows_and_classes(command: Command) -> Command:
    """Add the options that say what to study in an ARFF file."""
    return stacked(class_plan, _class_attribute, groups)(command)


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
