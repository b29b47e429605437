"""ecg2arff render"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.errors import count
from ecg2arff.files import OUTPUT_FOLDER

from . import image_options, options
from .console import command_line, say, show_progress, sign_off


@click.command()
@click.argument("signals", type=options.ANY_PATH)
@click.option(
    "--layout",
    default="3x4",
    show_default=True,
    metavar="ROWSxCOLUMNS",
    help="3x4, which has a rhythm strip, 6x2 or 12x1. Add +0 to +3 for that many strips.",
)
@click.option("--dpi", default=200, show_default=True, metavar="N", help="Dots an inch.")
@image_options.skip_bad
@options.jobs
@options.as_json
@options.output_folder("arff_out/<source>-sheets")
def render(signals: Path, output: Path | None, as_json: bool, **settings: Any) -> None:
    """Draw signal files as standard ECG sheets.

    SIGNALS is a file, a folder or a zip.
    """
    from ecg2arff.datasets.dataset import source_name
    from ecg2arff.extraction.render import render as draw

    folder = output or OUTPUT_FOLDER / f"{source_name(signals)}-sheets"
    with show_progress() as progress:
        sheets = draw(signals, folder, progress=progress, **settings)
    say(
        json.dumps({"files": list(map(str, sheets))})
        if as_json
        else f"Drew {count(len(sheets), 'sheet')}"
    )
    sign_off([folder], [command_line("extract", folder)], as_json)
