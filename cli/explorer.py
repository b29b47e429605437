"""ecg2arff explorer"""

from pathlib import Path

import click

from . import options
from .console import command_line, remark, sign_off


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@options.heap
def explorer(arff: Path, heap: str | None) -> None:
    """Open an ARFF file in Weka Explorer."""
    from ecg2arff.engines.explorer import open_explorer

    for line in on_patients(arff):
        remark(line, "yellow")
    try:
        open_explorer(arff, heap)
    except KeyboardInterrupt:  # there is nothing to resume
        raise click.Abort from None
    sign_off([], [command_line("sweep-rf", arff, "--trees", "10..100")])


def on_patients(arff: Path, *command: object) -> list[str]:
    """Say that Explorer's folds would split a file's patients, and what to do instead."""
    from ecg2arff.tables.groups import names_patients
    from ecg2arff.tables.history import History, Mark
    from ecg2arff.tables.storage import has_held_out_rows, held_out_path, peek_header

    if (header := peek_header(arff)) is None:
        return []
    history = History.parse(header.relation)
    if history.is_held_out or not (
        Mark.GROUPED in history or any(map(names_patients, header.attributes))
    ):
        return []
    warning = (
        "Explorer cannot keep a patient's sheets together, so its cross-validation is too good."
    )
    if has_held_out_rows(arff):
        return [warning, f"Choose 'Supplied test set' there, with {held_out_path(arff)}"]
    return [
        warning,
        f"For a training and a test file by patient: {command_line(*command or ('split', arff))}",
    ]
