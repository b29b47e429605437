"""ecg2arff train"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import check_writable

from . import options, sweeps
from .console import command_line, say, show_progress, sign_off, typed_command, typed_inputs


@click.command()
@click.argument("arff", type=options.EXISTING_FILE)
@click.option(
    "--classifier",
    metavar="NAME",
    help="rf, lda, svm, logistic, vote or blocks.  [default: rf; logistic for leads; "
    "blocks for clinical+NET]",
)
@sweeps.forest_size
@sweeps.folds
@options.repeats(3)
@options.engine
@sweeps.balancing
@sweeps.selection
@options.holdout("Keep rows from the model, and score it on those too: 0.25, unless given.")
@sweeps.subgroups
@options.class_plan
@options.groups
@options.seed
@options.jobs
@options.heap
@options.as_json
@options.output_model("<name>-<classifier>")
def train(arff: Path, as_json: bool, output: str | None, **settings: Any) -> None:
    """Fit and score a model for predict and serve.

    ARFF comes from extract, select or smote. With --engine weka, a .model for Explorer is written
    too.
    """
    from ecg2arff.extractors.catalogue import local_file_option
    from ecg2arff.models.train import train as fit
    from ecg2arff.reports import predictions
    from ecg2arff.reports import sweep_records as records
    from ecg2arff.reports.model import check_trained_output, default_model_path, write_model

    from .results import show_sweeps

    folder, file = options.folder_or_file(output)
    check_writable(folder)
    if file:
        check_trained_output(file, settings["engine"] == "weka", typed_inputs())
    with show_progress() as progress:
        training = fit(arff, progress=progress, **settings)
    written = write_model(training, file or default_model_path(training, folder), typed_command())
    if as_json:
        summary = records.summary([training.sweep], typed_command())
        summary |= {"confounded_classes": training.model.confounded_classes}
        say(json.dumps(summary | {"model": str(written[0]), "files": list(map(str, written))}))
    else:
        show_sweeps([training.sweep])
        for sentence in predictions.model_warnings(training.model):
            say(sentence)
    sources = [word for part in training.model.recipe.parts for word in local_file_option(part)]
    sheet = ["--labels", "YOUR_SPREADSHEET"] if training.model.covariates else []
    next_commands = [
        command_line("predict", written[0], "YOUR_SHEETS", *sheet, *sources),
        command_line("serve", written[0], *sources),
    ]
    if training.weka_model:
        next_commands.append(command_line("extract", "YOUR_SHEETS", "--like", written[0], *sheet))
    sign_off(written, next_commands, as_json)
