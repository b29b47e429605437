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
    default="score-cam",
    show_default=True,
    help="Score-CAM runs the net once for each feature map; Grad-CAM runs it once.",
)
@click.option("--batch-size", default=16, show_default=True, metavar="N", help="Maps a batch.")
@image_options.page
@image_options.weights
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
    """Show where on a sheet a model from finetune finds a class."""
    from ecg2arff.models.finetune.explain import explain as explain_sheet
    from ecg2arff.reports import heatmap

    check_writable(output.parent if output else OUTPUT_FOLDER)
    if output and output.suffix.lower() != ".png":
        raise OptionError(f"-o {output} must end in .png")
    if output:
        heatmap.check_heatmap_output(output, typed_inputs())
    with show_progress() as progress:
        explanation = explain_sheet(model, image, progress=progress, **settings)
    stem = f"{image.stem}-{explanation.label}-{settings['method']}"
    path = output or free_path(OUTPUT_FOLDER, stem, ".png")
    heatmap.write_heatmap(explanation, path)
    if as_json:
        say(json.dumps(heatmap.record(explanation) | {"path": str(path)}))
    else:
        for sentence in heatmap.sentences(explanation):
            say(sentence)
    sign_off([path], [f"open {path}"], as_json)
