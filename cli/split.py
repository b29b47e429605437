"""ecg2arff split"""

import json
from pathlib import Path
from typing import Any

import click

from . import options
from .console import command_line, say, sign_off
from .steps import check_destination, destination, output_option


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@click.option(
    "--holdout",
    default=0.25,
    show_default=True,
    metavar="FRACTION",
    help="The rows for NAME.test.arff.",
)
@options.rows_and_classes
@options.seed
@options.as_json
@output_option("split")
def split(arff: Path, as_json: bool, output: Path | None, **settings: Any) -> None:
    """Write a training and a test file for Weka, by patient.

    No patient, and no copy of a sheet, is in both.
    """
    from ecg2arff.evaluation.table_steps import split as split_rows
    from ecg2arff.tables.storage import held_out_path, write_arff

    check_destination(output, arff, settings)
    table = split_rows(arff, **settings)
    path = destination(output, arff, table, "split")
    written, tested = write_arff(table, path), len(table.held_out or ())
    if as_json:
        paths = {"path": str(path), "test_path": str(held_out_path(path))}
        say(json.dumps(paths | {"rows": len(table), "held_out_rows": tested}))
    else:
        say(f"{len(table):,} rows to train on, and {tested:,} to test on")
        say(f"In Explorer's Classify tab, choose 'Supplied test set' and {held_out_path(path)}")
    sign_off(written, [command_line("explorer", path)], as_json)
