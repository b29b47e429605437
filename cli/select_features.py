"""ecg2arff select"""

import json
from pathlib import Path
from typing import Any

import click

from . import options
from .console import command_line, say, show_progress, sign_off, typed_inputs
from .steps import check_destination, destination, output_option


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@click.option(
    "--method",
    type=click.Choice(["pso", "su", "fcbf"]),
    default="pso",
    show_default=True,
    help="A particle swarm; a ranking by symmetrical uncertainty; or that ranking without the "
    "features that repeat a better one.",
)
@options.pso(default_fitness="tree")
@options.su
@click.option(
    "--holdout",
    default=0.25,
    show_default=True,
    metavar="FRACTION",
    help="Rows that the search never sees; they go to NAME.test.arff.",
)
@options.engine
@options.rows_and_classes
@options.seed
@options.jobs
@options.scheduler
@options.heap
@options.as_json
@output_option("<method>")
def select(arff: Path, as_json: bool, output: Path | None, **settings: Any) -> None:
    """Select features on some rows, and hold out the rest."""
    from ecg2arff.evaluation.table_steps import select as select_features
    from ecg2arff.reports.selection import check_selection_output, write_selection
    from ecg2arff.steps.uncertainty import Ranking

    check_destination(output, arff, settings)
    if output:
        check_selection_output(output, settings["method"], typed_inputs())
    with show_progress() as progress:
        selection = select_features(arff, progress=progress, **settings)
    table, search = selection.table, selection.search
    path = destination(output, arff, table, settings["method"])
    written = write_selection(selection, path)
    held_out = 0 if table.held_out is None else len(table.held_out)
    if as_json:
        report = {
            "path": str(path),
            "features": len(search.mask),
            "selected": [attribute.name for attribute in table.attributes],
            **(
                {"scores": dict(zip(search.names, search.scores.tolist(), strict=True))}
                if isinstance(search, Ranking)
                else {"fitness": search.best_fitness}
            ),
            "rows": len(table),
            "held_out_rows": held_out,
        }
        say(json.dumps(report))
    else:
        say(f"Kept {len(table.attributes):,} of {len(search.mask):,} features: {selection.method}")
        say(f"Selected on {len(table):,} rows; {held_out:,} are held out")
        if not held_out:
            say(
                "The features were chosen with every row's label, so any score on this file is "
                "too high"
            )
    sign_off(written, [command_line("sweep-rf", path)], as_json)
