"""ecg2arff predict"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecg2arff.classes import in_words
from ecg2arff.errors import OptionError, count
from ecg2arff.runtime.run import Hardware, Run, from_arguments

from . import image_options, options
from .console import remark, say, show_progress

if TYPE_CHECKING:
    from ecg2arff.models.answers import Prediction
    from ecg2arff.models.model import Model


@click.command()
@click.argument("model", type=options.EXISTING_FILE)
@click.argument("images", metavar="IMAGE...", type=options.ANY_PATH, nargs=-1, required=True)
@image_options.covariate_spreadsheet
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, one line a sheet.")
@options.as_json
@image_options.model_sources
@image_options.stated
@image_options.page
@image_options.skip_bad
@image_options.device
@image_options.precision
@image_options.batch_size
@options.jobs
def predict(
    model: Path,
    images: tuple[Path, ...],
    labels: Path | None,
    as_csv: bool,
    as_json: bool,
    nets: tuple[Path, ...],
    page: int | None,
    skip_bad: bool,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Classify sheets, or say why the model declines.

    MODEL is from train or finetune. IMAGE is a file, a folder or a zip.
    """
    from ecg2arff.csvfiles import write_rows
    from ecg2arff.extractors.options import NetOptions
    from ecg2arff.models.model import load_models
    from ecg2arff.models.predict import predict_with
    from ecg2arff.reports import predictions as report

    if as_csv and as_json:
        raise OptionError("choose one of --csv and --json")
    (loaded,) = load_models([model], nets, from_arguments(NetOptions, settings))
    with show_progress() as progress:
        run = Run(jobs, progress, from_arguments(Hardware, settings))
        predictions = predict_with(loaded, images, labels, run, page, skip_bad)
    if as_json:
        say(json.dumps(report.summary(loaded.model, predictions)))
    elif as_csv:
        write_rows(sys.stdout, *report.csv_rows(loaded.model, predictions), line_end="\n")
    else:
        _show(loaded.model, predictions)
    for sentence in [*report.model_sentences(loaded.model), report.DISCLAIMER]:
        (remark if as_json or as_csv else say)(sentence)


def _show(model: "Model", predictions: list["Prediction"]) -> None:
    from ecg2arff.reports.predictions import NOT_READ, finding_table

    from .results import show_table

    if findings := [one for one in predictions if one.label is not None]:
        show_table(finding_table(model, findings))
        words = {label: in_words(label, model.plans) for label in model.classes}
        found = {one.label for one in findings}
        if legend := [
            f"{c}: {w}" for c, w in words.items() if c in found and w.lower() != c.lower()
        ]:
            say("; ".join(legend))
            say()
    paths_by_reason = defaultdict(list)
    for one in predictions:
        if one.reason:
            paths_by_reason[one.reason, one.advice].append(one.path)
    if paths_by_reason:
        say(NOT_READ)
    for (reason, advice), paths in paths_by_reason.items():
        say(f"{count(len(paths), 'file')}: {reason} {advice}")
        for path in paths:
            say(f"  {path}")
        say()
