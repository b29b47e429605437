"""ecg2arff practice"""

from pathlib import Path

import click

from .console import command_line, show_progress, sign_off


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="practice")
def practice(folder: Path) -> None:
    """Make up a small study, to follow the tutorial with.

    FOLDER gets synthetic sheets, a spreadsheet, and two new sheets to predict.
    """
    from ecg2arff.datasets.practice import write_practice
    from ecg2arff.extractors.catalogue import RECOMMENDED_FOR_SIGNALS

    with show_progress() as progress:
        sheets, spreadsheet, new = write_practice(folder, progress)
    study = ("--labels", spreadsheet, "--target", "rhythm")
    sign_off(
        [sheets, spreadsheet, new],
        [command_line("extract", sheets, *study, "--net", RECOMMENDED_FOR_SIGNALS)],
    )
