"""ecg2arff audit"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable
from ecg2arff.reports.kinds import AUDIT

from . import image_options, options
from .console import command_line, say, show_progress, sign_off, typed_command, typed_inputs

_MAX_ROWS = 40


@click.command()
@click.argument("images", type=options.ANY_PATH)
@click.option(
    "--net",
    default="resnet18",
    show_default=True,
    metavar="NAME|none",
    help="The net whose recall on the trace is given for each page format.",
)
@image_options.weights
@image_options.labels
@options.class_plan
@options.groups
@image_options.page
@image_options.skip_bad
@image_options.device
@options.seed
@options.jobs
@options.as_json
@options.output_folder("arff_out/<source>-audit")
def audit(images: Path, as_json: bool, output: Path | None, **settings: Any) -> None:
    """Find copies, and classes that the page alone gives away.

    IMAGES is as for extract.
    """
    from ecg2arff.audit.audit import audit_sheets
    from ecg2arff.extractors.catalogue import RECOMMENDED_FOR_PICTURES
    from ecg2arff.reports import audit as audit_report
    from ecg2arff.reports.audit import write_audit

    from .results import show_table

    if output:
        AUDIT.check(output, typed_inputs())
    check_writable(output or OUTPUT_FOLDER)
    with show_progress() as progress:
        found = audit_sheets(images, progress=progress, **settings)
    written = write_audit(found, output, typed_command())
    if as_json:
        summary = audit_report.summary(found, typed_command())
        say(json.dumps(summary | {"files": list(map(str, written))}))
    else:
        say(f"{audit_report.title(found)}: {len(found.origins):,} sheets")
        say()
        for table in audit_report.audit_tables(found):
            cut = f", the first {_MAX_ROWS} lines" * (len(table.rows) > _MAX_ROWS)
            show_table(replace(table, caption=table.caption + cut, rows=table.rows[:_MAX_ROWS]))
        for sentence in audit_report.verdict(found):
            say(sentence)
    next_commands = [
        f"open {written[0]} in a browser",
        command_line("extract", images, "--net", RECOMMENDED_FOR_PICTURES),
    ]
    sign_off(written, next_commands, as_json)
