"""ecg2arff reproduce"""

import json
from pathlib import Path
from typing import Any

import click

from ecg2arff.files import check_writable
from ecg2arff.progress import duration

from . import options
from .console import command_line, remark, say, show_progress, sign_off, typed_command


@click.command()
@click.argument("paper", type=click.Choice(["forest"]))
@click.argument("images", type=options.ANY_PATH)
@click.option(
    "--net",
    "nets",
    multiple=True,
    default=("lenet", "resnet50", "vgg16"),
    metavar="NAME",
    help="Only this net. May be repeated.  [default: lenet, resnet50 and vgg16]",
)
@click.option(
    "--classes", "task", type=click.Choice(["3", "5"]), help="Only this task.  [default: both]"
)
@options.repeats
@options.fitness("tree")
@options.engine
@options.device
@options.skip_bad
@click.option("--dry-run", is_flag=True, help="Only state the cost.")
@options.seed
@options.jobs
@options.as_json
@options.output_folder("arff_out/<source>-forest")
def reproduce(
    paper: str, task: str | None, dry_run: bool, as_json: bool, output: Path | None, **settings: Any
) -> None:
    """Redo a paper's experiments, as published and without leaks.

    IMAGES is the Khan dataset, as a folder or a zip.
    """
    from ecg2arff.papers import forest, forest_report

    from .results import show_table

    reproduction = forest.Reproduction(tasks=(int(task),) if task else forest.TASKS, **settings)
    sheets, seconds = reproduction.estimate()
    stages = "; ".join(f"{stage} {duration(cost)}" for stage, cost in seconds.items())
    remark(f"{sheets:,} sheets will take {duration(sum(seconds.values()))} on this CPU: {stages}.")
    remark("Finished work is reused. Fewer --repeats, one --net or --fitness cfs cost less.")
    if dry_run:
        if as_json:
            say(json.dumps({"sheets": sheets, "seconds": seconds}))
        return

    folder, command = output or reproduction.default_folder(), typed_command()
    check_writable(folder)
    with show_progress() as progress:
        experiments = reproduction.run(folder, command, progress)
    written = forest_report.write_reproduction(experiments, folder, command)
    if as_json:
        say(json.dumps(forest_report.summary(experiments, command)))
    else:
        say(forest_report.method(experiments))
        say()
        for table in forest_report.tables(experiments):
            show_table(table)
    example = forest.folder_name(experiments[-1].net, experiments[-1].classes, "A")
    sign_off(written, [command_line("explorer", folder / example / f"{example}.arff")], as_json)
