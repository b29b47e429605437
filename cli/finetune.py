"""ecg2arff finetune"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import check_writable

from . import image_options, options
from .console import command_line, say, show_progress, sign_off, typed_command, typed_inputs


@click.command()
@click.argument("images", type=options.ANY_PATH)
@click.option(
    "--net",
    default="resnet18",
    show_default=True,
    metavar="NAME",
    help="Any single net of extract; leads only as a head.",
)
@image_options.tune("all layers, or only the last, on cached features.  [default: full]")
@click.option(
    "--recipe",
    type=click.Choice(["biconet", "cov-ecgnet"]),
    help="Start from a paper's view, augmentation and settings, not the defaults below.",
)
@image_options.epochs("[default: 15; 100 for a head]")
@click.option(
    "--patience",
    type=int,
    metavar="N",
    help="Stop after this many epochs without a better validation loss; 0 never stops.  "
    "[default: 4; 10 for a head]",
)
@click.option(
    "--validation",
    type=float,
    metavar="FRACTION",
    help="The share of each training part that decides when to stop.  [default: 0.1]",
)
@click.option("--optimizer", type=click.Choice(["adam", "sgd"]), help="[default: adam]")
@click.option(
    "--rate", type=float, metavar="X", help="Learning rate.  [default: 3e-4; 1e-3 for a head]"
)
@click.option("--batch-size", type=int, metavar="N", help="[default: 16; 64 for a head]")
@click.option("--dropout", type=float, metavar="X", help="Before the last layer.  [default: 0.2]")
@click.option(
    "--balance/--no-balance",
    default=None,
    help="Repeat the smaller classes' sheets, augmented.  [default: balance]",
)
@options.holdout("Sheets that the net never sees, and is scored on.  [default: 0.25]")
@click.option(
    "--folds", type=int, metavar="N", help="Cross-validate instead, then train on all sheets."
)
@image_options.first_folds
@image_options.view
@image_options.weights
@image_options.labels
@options.class_plan
@image_options.per_class
@options.groups
@image_options.page
@image_options.skip_bad
@image_options.device
@image_options.precision
@options.seed
@options.jobs
@options.as_json
@options.output_model("<source>-<net>-<view>")
def finetune(images: Path, as_json: bool, output: str | None, **settings: Any) -> None:
    """Train a net on labelled sheets, and score it on others.

    IMAGES is as for extract. An interrupted run resumes when typed again.
    """
    from ecg2arff.extractors.catalogue import kind_of
    from ecg2arff.extractors.nets.published import Net
    from ecg2arff.modelfiles.container import FINE_TUNED
    from ecg2arff.models.finetune.finetune import finetune as train
    from ecg2arff.reports import tuning as tuning_report
    from ecg2arff.reports.model import check_model_output
    from ecg2arff.reports.no_trace import no_trace_sentence
    from ecg2arff.reports.tuning import default_model_path, write_tuning

    from .results import show_table

    folder, file = options.folder_or_file(output)
    check_writable(folder)
    if file:
        check_model_output(file, FINE_TUNED, typed_inputs())
    with show_progress() as progress:
        tuning = train(images, progress=progress, **settings)
    written = write_tuning(tuning, file or default_model_path(tuning, folder), typed_command())
    if as_json:
        summary = tuning_report.summary(tuning, typed_command())
        say(json.dumps(summary | {"model": str(written[0]), "files": list(map(str, written))}))
    else:
        say(f"{tuning.title}: {tuning_report.method_sentence(tuning)}")
        say(f"Result: {tuning_report.headline_sentence(tuning)}")
        if tuning.shortcuts:
            say(no_trace_sentence(tuning.shortcuts.intervals, tuning.shortcuts.title))
        if tuning.scores:
            say()
            show_table(tuning_report.class_table(tuning, narrow=True))
        for sentence in tuning_report.warnings(tuning):
            say(sentence)
    next_commands = [
        command_line("predict", written[0], "YOUR_SHEETS"),
        command_line("extract", images, "--net", written[0], *_same_rows(settings)),
    ]
    if issubclass(kind := kind_of(tuning.recipe.net), Net) and kind.IS_WHOLE_NET:
        next_commands.append(command_line("explain", written[0], "YOUR_SHEET"))
    sign_off(written, next_commands, as_json)


def _same_rows(settings: dict[str, Any]) -> list[object]:
    """Return the options with which extract reads the sheets as finetune did."""
    words: list[object] = ["--skip-bad"] * settings["skip_bad"]
    words += [
        word
        for name in ("labels", "target", "groups")
        if settings[name]
        for word in (f"--{name}", settings[name])
    ]
    return words + (["--classes", settings["classes"].task] if settings["classes"].task else [])
