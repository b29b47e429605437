"""ecg2arff sweep-rf"""

from typing import Any

import click

from . import options, sweeps


@click.command("sweep-rf")
@sweeps.arffs
@click.option(
    "--trees",
    default="10..100",
    show_default=True,
    metavar="SIZES",
    help="Forest sizes: 10..100 (in tens), 10..100:5 or 10,50.",
)
@sweeps.folds
@options.repeats(30)
@sweeps.steps
@click.option(
    "--choose",
    type=click.Choice(["largest", "smallest", "best"]),
    help="The forest to report. smallest is the first that is not significantly worse than the "
    "best.  "
    "[default: largest; best under --protocol paper]",
)
@sweeps.running
@options.output_folder("arff_out/<name>-sweep")
def sweep_rf(**settings: Any) -> None:
    """Cross-validate Random Forests of several sizes.

    Without ARFF, takes the newest labelled training file that extract wrote in arff_out/.
    """
    from ecg2arff.evaluation.sweep import sweep_files

    sweeps.run_and_report(sweep_files, **settings)
