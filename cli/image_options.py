"""Options of the commands that read sheets and run nets."""

from collections.abc import Callable
from pathlib import Path

import click

from ecg2arff.runtime.run import PRECISIONS

from .options import EXISTING_FILE, Command, listed, stacked


def _weight_files(
    context: click.Context, option: click.Parameter, texts: list[str]
) -> dict[str, Path]:
    files = {}
    for text in texts:
        net, _, path = text.partition("=")
        if not net or not path:
            raise click.BadParameter(f"write NET=FILE, not '{text}'")
        files[net] = EXISTING_FILE(Path(path).expanduser(), option, context)
    return files


labels = stacked(
    click.option(
        "--labels",
        type=EXISTING_FILE,
        metavar="FILE",
        help="A CSV or .xlsx spreadsheet with the columns path and label, and any others.",
    ),
    click.option(
        "--target",
        metavar="COLUMN[=VALUE]",
        help="Its class column. With a value: yes or no, for whether the cell lists it.",
    ),
)
page = click.option(
    "--page", type=int, metavar="N", help="Of a PDF or TIFF.  [default: the one with an ECG]"
)
stated = stacked(
    click.option("--speed", metavar="MM/S", help="Of the paper: 12.5, 25 or 50.  [default: 25]"),
    click.option(
        "--gain",
        metavar="MM/MV",
        help="As 10, or 10/5 for limb/chest leads.  [default: by the pulse, or 10]",
    ),
    click.option("--layout", metavar="3x4|6x2|12x1", help="Of the leads.  [default: found]"),
    click.option(
        "--order",
        type=click.Choice(["standard", "cabrera", "auto"], False),
        help="Of the limb leads.  [default: found]",
    ),
)
per_class = click.option(
    "--per-class", type=int, metavar="N", help="Take a seeded sample of N sheets a class."
)
skip_bad = click.option(
    "--skip-bad", is_flag=True, help="Carry on past unreadable images instead of failing."
)
device = click.option(
    "--device", default="auto", metavar="NAME", help="auto, cpu, cuda[:N] or mps.  [default: auto]"
)
precision = click.option(
    "--precision",
    type=click.Choice(PRECISIONS),
    default="auto",
    help="auto is full, except on CUDA and for full tuning on a CPU with bfloat16.  [default: "
    "auto]",
)
view = stacked(
    click.option(
        "--view",
        type=click.Choice(["trace", "page"]),
        help="The ink inside the grid, straightened; or the whole sheet.  [default: trace]",
    ),
    click.option(
        "--preprocess",
        metavar="STEPS",
        help="gamma and zscore, as in COV-ECGNet; smooth, for measurements.  [default: none]",
    ),
)
weights = click.option(
    "--weights",
    multiple=True,
    callback=_weight_files,
    metavar="NET=FILE",
    help="A net's weights as a local .safetensors or .pth file. May be repeated.",
)
covariate_spreadsheet = click.option(
    "--labels",
    type=EXISTING_FILE,
    metavar="FILE",
    help="For a model with covariates: a spreadsheet with those columns and path.",
)
model_sources = stacked(
    click.option(
        "--net",
        "nets",
        multiple=True,
        type=EXISTING_FILE,
        metavar="FILE",
        help="The model from finetune whose features a model was trained on. May be repeated.",
    ),
    weights,
)
batch_size = click.option(
    "--batch-size", type=int, metavar="N", help="Images a batch.  [default: 8, or 64 on a GPU]"
)
without = click.option(
    "--without",
    multiple=True,
    callback=lambda context, option, texts: listed(texts),
    metavar="NET",
    help="Leave this member of biconet out. May be repeated.",
)
first_folds = click.option(
    "--first-folds",
    type=int,
    metavar="N",
    help="Run only this many of the folds, and keep the first one's model.",
)


def tune(description: str) -> Callable[[Command], Command]:
    return click.option("--tune", type=click.Choice(["full", "head"]), help=f"Train {description}")


def epochs(description: str) -> Callable[[Command], Command]:
    return click.option("--epochs", type=int, metavar="N", help=description)
