"""ecg2arff smote"""

import json
from pathlib import Path
from typing import Any

import click

from . import options
from .console import command_line, remark, say, sign_off
from .explorer import on_patients
from .steps import check_destination, destination, output_option


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@options.neighbors
@click.option(
    "--holdout",
    default=0.0,
    metavar="FRACTION",
    help="Rows to set aside first, in NAME.test.arff.  [default: none]",
)
@options.rows_and_classes
@options.seed
@options.as_json
@output_option("smote")
def smote(arff: Path, as_json: bool, output: Path | None, **settings: Any) -> None:
    """Write a balanced file for use in Weka.

    The side file records which rows are synthetic, so that sweep-rf can set them aside.
    """
    from ecg2arff.evaluation.table_steps import smote as balance
    from ecg2arff.tables.storage import write_arff

    check_destination(output, arff, settings)
    table = balance(arff, **settings)
    path = destination(output, arff, table, "smote")
    written = write_arff(table, path)
    made = sum(origin.synthetic for origin in table.origins)
    if as_json:
        say(json.dumps({"path": str(path), "rows": len(table), "synthetic_rows": made}))
    else:
        largest = max(table.class_counts.values())
        say(f"Added {made:,} synthetic rows to {len(table) - made:,}: {largest:,} a class")
        if made:
            say(
                "Do not cross-validate this file in Weka: it would test on made-up rows. "
                "sweep-rf is safe"
            )
    for line in on_patients(path, "smote", arff, "--holdout", 0.25):
        (remark if as_json else say)(line)
    sign_off(written, [command_line("explorer", path), command_line("sweep-rf", path)], as_json)
