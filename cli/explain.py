"""ecg2arff explain"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.errors import OptionError
from ecg2arff.files import OUTPUT_FOLDER, check_writable, free_path

from . import image_options, options
from .console import say, show_progress, sign_off, typed_inputs


@click.command()
@click.argument("model", type=options.EXISTING_FILE)
@click.argument("image", type=options.EXISTING_FILE)
@click.option("--class", "label", metavar="LABEL", help="[default: the predicted class]")
@click.option(
    "--method",
    type=click.Choice(["score-cam", "grad-cam"]),
    help="For a net from finetune. Score-CAM runs it once for each feature map; Grad-CAM runs it "
    "once.  [default: score-cam]",
)
@click.option(
    "--whole-page",
    is_flag=True,
    help="Also show the header and footer, which may name the patient.",
)
@image_options.covariate_spreadsheet
@click.option("--batch-size", default=16, show_default=True, metavar="N", help="Maps a batch.")
@image_options.stated
@image_options.page
@image_options.model_sources
@image_options.device
@options.as_json
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PNG",
    help="[default: arff_out/<image>-<class>-<method>.png]",
)
def explain(model: Path, image: Path, as_json: bool, output: Path | None, **settings: Any) -> None:
    """Show what a model's answer for one ECG rests on."""
    from ecg2arff.models.explain import explain as explain_sheet
    from ecg2arff.reports import heatmap

    from .results import show_table

    check_writable(output.parent if output else OUTPUT_FOLDER)
    if output and output.suffix.lower() != ".png":
        raise OptionError(f"-o {output} must end in .png")
    if output:
        heatmap.check_heatmap_output(output, typed_inputs())
    with show_progress() as progress:
        explanation = explain_sheet(model, image, progress=progress, **settings)
    stem = f"{image.stem}-{explanation.label}-{explanation.method.lower()}"
    path = output or free_path(OUTPUT_FOLDER, stem, ".png")
    heatmap.write_heatmap(explanation, path)
    if as_json:
        say(json.dumps(heatmap.record(explanation) | {"path": str(path)}))
    else:
        for sentence in heatmap.sentences(explanation):
            say(sentence)
        if explanation.measurements:
            say()
            show_table(heatmap.effect_table(explanation))
    sign_off([path], [f"open {path}"], as_json)
