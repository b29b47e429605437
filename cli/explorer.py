"""ecg2arff explorer"""

from pathlib import Path

import click

from . import options
from .console import command_line, sign_off


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@options.heap
def explorer(arff: Path, heap: str | None) -> None:
    """Open an ARFF file in Weka Explorer."""
    from ecg2arff.engines.explorer import open_explorer

    try:
        open_explorer(arff, heap)
    except KeyboardInterrupt:  # there is nothing to resume
        raise click.Abort from None
    sign_off([], [command_line("sweep-rf", arff, "--trees", "10..100")])
