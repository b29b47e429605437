"""ecg2arff evaluate"""

from typing import Any

import click

from . import options, sweeps


@click.command()
@sweeps.arffs
@click.option(
    "--classifier",
    multiple=True,
    metavar="NAMES",
    help="Also blocks, for clinical+NET. With --engine weka, also a Weka class and its options, "
    "in quotes. May be repeated.  [default: rf,lda,svm,logistic,vote]",
)
@click.option(
    "--test",
    type=options.EXISTING_FILE,
    metavar="ARFF",
    help="Score this file, less its rows that also occur in training.",
)
@sweeps.forest_size
@sweeps.folds
@click.option(
    "--repeats", type=int, metavar="N", help="Runs of all folds.  [default: 30; 1 with --test]"
)
@sweeps.steps
@sweeps.running
@options.output_folder("arff_out/<name>-evaluation")
def evaluate(**settings: Any) -> None:
    """Compare classifiers on the same folds.

    Without ARFF, takes the newest labelled training file that extract wrote in arff_out/.
    """
    from ecg2arff.evaluation.sweep import evaluate_files

    sweeps.run_and_report(evaluate_files, **settings)
