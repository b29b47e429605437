"""ecg2arff sweep-rf"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable

from . import options
from .console import command_line, remark, say, show_progress, sign_off


@click.command("sweep-rf")
@click.argument("arffs", metavar="[ARFF]...", type=options.EXISTING_FILE, nargs=-1)
@click.option(
    "--trees",
    default="10..100",
    show_default=True,
    metavar="SIZES",
    help="Forest sizes: 10..100 (in tens), 10..100:5 or 10,50.",
)
@click.option("--folds", default=10, show_default=True, metavar="N", help="Stratified folds.")
@click.option("--repeats", default=30, show_default=True, metavar="N", help="Runs of all folds.")
@options.engine
@click.option(
    "--smote/--no-smote", default=True, show_default=True, help="Balance each training fold."
)
@options.neighbors
@options.class_plan
@options.class_attribute
@options.groups
@options.seed
@options.jobs
@options.heap
@options.as_json
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the results.  [default: arff_out/<name>-sweep]",
)
def sweep_rf(arffs: tuple[Path, ...], as_json: bool, output: Path | None, **settings: Any) -> None:
    """Cross-validate Random Forests of several sizes.

    Without ARFF, takes the newest labelled training file that extract wrote in arff_out/.
    """
    from ecg2arff.evaluation.sweep import sweep_files
    from ecg2arff.reports.folder import summary, write_results
    from ecg2arff.tables.outputs import newest_training_file

    from .results import show_sweep

    check_writable(output or OUTPUT_FOLDER)
    if not arffs:
        arffs = (newest_training_file(OUTPUT_FOLDER),)
        remark(f"Using {arffs[0]}, the newest training file")
    with show_progress() as progress:
        sweeps = sweep_files(arffs, progress=progress, **settings)
    written = write_results(sweeps, output)
    if as_json:
        say(json.dumps(summary(sweeps) | {"files": list(map(str, written))}))
    else:
        for sweep in sweeps:
            show_sweep(sweep)
    sign_off(written, [command_line("explorer", arffs[0])], as_json)
