"""ecg2arff sweep-rf"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable

from . import options
from .console import remark, say, show_progress, sign_off, typed_command


def _fraction(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a fraction; name files before --holdout") from None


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
@options.repeats
@options.engine
@click.option(
    "--protocol",
    type=click.Choice(["strict", "paper"]),
    default="strict",
    show_default=True,
    help="strict fits every step on training rows only; paper follows the published, leaky order.",
)
@click.option("--smote/--no-smote", default=True, show_default=True, help="Balance the classes.")
@options.neighbors
@click.option("--select", type=click.Choice(["pso"]), help="Select features as well.")
@options.pso(default_fitness="cfs")
@click.option(
    "--holdout",
    type=_fraction,
    is_flag=False,
    flag_value="0.25",
    metavar="[FRACTION]",
    help="Score the chosen forest once on untouched rows: 0.25 of them, unless given.",
)
@click.option(
    "--choose",
    type=click.Choice(["smallest", "best"]),
    help="The forest to report: the smallest that is not significantly worse, or the best.  "
    "[default: smallest; best under --protocol paper]",
)
@options.rows_and_classes
@options.seed
@options.jobs
@options.heap
@options.as_json
@options.output_folder("arff_out/<name>-sweep")
def sweep_rf(arffs: tuple[Path, ...], as_json: bool, output: Path | None, **settings: Any) -> None:
    """Cross-validate Random Forests of several sizes.

    Without ARFF, takes the newest labelled training file that extract wrote in arff_out/.
    """
    from ecg2arff.evaluation.sweep import sweep_files
    from ecg2arff.reports.folder import write_results
    from ecg2arff.reports.records import summary
    from ecg2arff.tables.outputs import newest_training_file

    from .results import show_sweeps

    check_writable(output or OUTPUT_FOLDER)
    if not arffs:
        arffs = (newest_training_file(OUTPUT_FOLDER),)
        remark(f"Using {arffs[0]}, the newest training file")
    with show_progress() as progress:
        sweeps = sweep_files(arffs, progress=progress, **settings)
    written = write_results(sweeps, output, typed_command())
    if as_json:
        say(json.dumps(summary(sweeps, typed_command()) | {"files": list(map(str, written))}))
    else:
        show_sweeps(sweeps)
    sign_off(written, [f"open {written[0]} in a browser"], as_json)
