"""What sweep-rf and evaluate share: their options, and how they run."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable
from ecg2arff.reports.kinds import SWEEP

from . import options
from .console import remark, say, show_progress, sign_off, typed_command, typed_inputs

if TYPE_CHECKING:
    from ecg2arff.evaluation.results import Sweep

arffs = click.argument("arffs", metavar="[ARFF]...", type=options.EXISTING_FILE, nargs=-1)
folds = click.option(
    "--folds", default=10, show_default=True, metavar="N", help="Stratified folds."
)
forest_size = click.option(
    "--trees", default="100", show_default=True, metavar="N", help="The forest's size."
)
balancing = options.stacked(
    click.option(
        "--smote/--no-smote", default=True, show_default=True, help="Balance the classes."
    ),
    options.neighbors,
)
selection = options.stacked(
    click.option(
        "--select",
        type=click.Choice(["pso", "su", "fcbf"]),
        help="Select features inside each fold, as select does.",
    ),
    options.pso(default_fitness="cfs"),
    options.su,
)
subgroups = options.stacked(
    options.names("--by", "COLUMNS", "Also score within each value, as of site or sex."),
    click.option(
        "--leave-out",
        metavar="COLUMN",
        help="In place of folds, test on each value in turn, without its patients in training.",
    ),
    options.names("--ignore", "NAMES", "Attributes to leave out. * stands for any text."),
)
steps = options.stacked(
    options.engine,
    click.option(
        "--protocol",
        type=click.Choice(["strict", "paper"]),
        default="strict",
        show_default=True,
        help="strict fits every step on training rows only; paper follows the published, "
        "leaky order.",
    ),
    balancing,
    click.option(
        "--heads",
        is_flag=True,
        help="Replace each net's pooled features by the class outputs of a layer trained on them.",
    ),
    selection,
    options.holdout("Also score once on untouched rows: 0.25 of them, unless given."),
)
running = options.stacked(
    subgroups,
    options.rows_and_classes,
    options.seed,
    options.jobs,
    options.scheduler,
    options.heap,
    options.as_json,
)


def run_and_report(
    run: Callable[..., list["Sweep"]],
    arffs: tuple[Path, ...],
    as_json: bool,
    output: Path | None,
    **settings: Any,
) -> None:
    from ecg2arff.reports.sweep import write_results
    from ecg2arff.reports.sweep_records import summary
    from ecg2arff.tables.storage import newest_training_file

    from .results import show_sweeps

    check_writable(output or OUTPUT_FOLDER)
    command, inputs = typed_command(), typed_inputs()
    if not arffs:
        arffs = (newest_training_file(OUTPUT_FOLDER),)
        remark(f"Using {arffs[0]}, the newest training file")
        command = typed_command(*arffs)
    if output:
        SWEEP.check(output, inputs)
    with show_progress() as progress:
        sweeps = run(arffs, progress=progress, **settings)
    written = write_results(sweeps, output, command, inputs)
    if as_json:
        say(json.dumps(summary(sweeps, command) | {"files": list(map(str, written))}))
    else:
        show_sweeps(sweeps)
    sign_off(written, [f"open {written[0]} in a browser"], as_json)
