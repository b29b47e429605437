"""ecg2arff demo"""

from pathlib import Path

import click

from ecg2arff.files import OUTPUT_FOLDER, check_writable

from . import options
from .console import command_line, remark, say, show_progress, sign_off, typed_command
from .extract import summarise

_REPEATS = 3


@click.command()
@click.option(
    "--net",
    default="resnet18",
    show_default=True,
    metavar="NAME",
    help="The net; lenet needs no download.",
)
@options.engine
@options.seed
@options.jobs
@options.output_folder("arff_out")
def demo(net: str, engine: str, seed: int, jobs: int | None, output: Path | None) -> None:
    """Run the whole job on synthetic sheets."""
    from ecg2arff import draw_synthetic_sheets, extract, sweep_rf, write_arff, write_results
    from ecg2arff.reports.sweep import default_folder
    from ecg2arff.tables.storage import default_path

    from .results import show_sweeps

    output = output or OUTPUT_FOLDER
    check_writable(output)
    with show_progress() as progress:
        sheets = draw_synthetic_sheets(seed=seed, progress=progress)
        remark(f"The SYNTHETIC sheets are in {sheets}")
        table = extract(sheets, net, jobs=jobs, progress=progress)
        arff, *beside = write_arff(table, default_path(table, output))
        sweep = sweep_rf(
            arff, repeats=_REPEATS, engine=engine, seed=seed, jobs=jobs, progress=progress
        )
    say(summarise(table, arff))
    say()
    show_sweeps([sweep])
    sign_off(
        [arff, *beside, *write_results(sweep, default_folder([sweep], output), typed_command())],
        [command_line("explorer", arff), command_line("extract", "YOUR_FOLDER", "--net", "vgg16")],
    )
