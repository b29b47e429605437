"""What select and smote share: where their file goes."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable

from .console import typed_inputs
from .options import Command

if TYPE_CHECKING:
    from ecg2arff.tables.table import Table


def output_option(step: str) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="NAME.arff",
        help=f"[default: arff_out/<name>-{step}.arff]",
    )


def check_destination(output: Path | None, arff: Path, settings: dict[str, Any]) -> None:
    from ecg2arff.tables.storage import check_output, has_held_out_rows

    if output is None:
        check_writable(OUTPUT_FOLDER)
    else:
        splits = bool(settings["holdout"]) or has_held_out_rows(arff)
        check_output(output, typed_inputs(), with_held_out=splits)


def destination(output: Path | None, arff: Path, table: "Table", step: str) -> Path:
    from ecg2arff.tables.storage import arff_stem, derived_path

    return output or derived_path(table, OUTPUT_FOLDER, f"{arff_stem(arff)}-{step}")
