"""ecg2arff digitize"""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ecg2arff.errors import DataError, count
from ecg2arff.files import OUTPUT_FOLDER

from . import image_options, options
from .console import command_line, say, show_progress, sign_off

_LISTED = 20


@click.command()
@click.argument("images", type=options.ANY_PATH)
@image_options.stated
@image_options.page
@options.jobs
@options.scheduler
@options.as_json
@options.output_folder("arff_out/<source>-signals")
def digitize(images: Path, output: Path | None, as_json: bool, **settings: Any) -> None:
    """Turn ECG sheets into twelve-lead signal files.

    IMAGES is a file, a folder or a zip. Each sheet gets a WFDB record, a CSV file, and a picture
    of the result laid over it.
    """
    from ecg2arff.datasets.dataset import source_name
    from ecg2arff.extraction.digitize import digitize as digitize_sheets
    from ecg2arff.extractors.catalogue import RECOMMENDED_FOR_SIGNALS
    from ecg2arff.signals.verdict import FAILED, OK, STATUSES

    folder = output or OUTPUT_FOLDER / f"{source_name(images)}-signals"
    with show_progress() as progress:
        sheets = digitize_sheets(images, folder, progress=progress, **settings)
    statuses = Counter(one.status for one in sheets)
    flawed = [one for one in sheets if one.status != OK]
    if as_json:
        say(json.dumps({"format": 1, "sheets": list(map(asdict, sheets))}))
    if statuses[FAILED] == len(sheets):
        raise DataError(f"no sheet could be digitised; {sheets[0].path}: {sheets[0].reason}")
    if not as_json:
        layouts = Counter(one.layout for one in sheets if one.layout)
        say(
            f"{count(len(sheets), 'sheet')}: " + ", ".join(f"{statuses[s]:,} {s}" for s in STATUSES)
        )
        say(
            "Layouts: "
            + ", ".join(f"{name} ({number:,})" for name, number in layouts.most_common())
        )
        for what, number in Counter(a for one in sheets for a in one.assumed or ()).most_common():
            say(f"Assumed for {count(number, 'sheet')}: {what}")
        for one in sorted(flawed, key=lambda one: one.status != FAILED)[:_LISTED]:
            say(f"  {one.status}: {one.path} ({one.reason})")
        if len(flawed) > _LISTED:
            say(f"  and {len(flawed) - _LISTED:,} more, which --json lists")
    next_steps = [
        f"look at the .png files in {folder}",
        command_line("extract", folder, "--net", RECOMMENDED_FOR_SIGNALS),
    ]
    sign_off([folder], next_steps, as_json)
