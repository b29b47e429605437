"""ecg2arff reproduce"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecg2arff.reports.kinds import REPRODUCTION
from ecg2arff.runtime.run import duration

from . import image_options, options
from .console import command_line, remark, say, show_progress, sign_off, typed_command, typed_inputs
from .options import Command

if TYPE_CHECKING:
    from ecg2arff.papers.base import Reproduction


@click.group()
def reproduce() -> None:
    """Redo a paper's experiments, as published and without leaks.

    IMAGES is the Khan dataset, as a folder or a zip.
    """


def _paper(name: str, nets: str, tasks: list[str], *own: Any) -> Any:
    """Make a command with the options that all papers have, round its `own`."""

    def decorate(command: Command) -> click.Command:
        with_options = options.stacked(
            click.argument("images", type=options.ANY_PATH),
            click.option(
                "--net",
                "nets",
                multiple=True,
                metavar="NAME",
                help=f"Only this net. May be repeated.  [default: {nets}]",
            ),
            click.option(
                "--classes",
                "task",
                type=click.Choice(tasks),
                help="Only this task.  [default: all]",
            ),
            *own,
            image_options.device,
            image_options.skip_bad,
            click.option("--dry-run", is_flag=True, help="Only state the cost."),
            options.seed,
            options.jobs,
            options.as_json,
            options.output_folder(f"arff_out/<source>-{name}"),
        )
        return reproduce.command(name)(with_options(command))

    return decorate


@_paper(
    "forest",
    "lenet, resnet50 and vgg16",
    ["3", "5"],
    options.repeats(30),
    options.fitness("tree"),
    options.engine,
)
def forest(**settings: Any) -> None:
    """Frozen nets, PSO, SMOTE and Random Forests."""
    from ecg2arff.papers.forest import Forest

    _run(Forest, **settings)


@_paper(
    "biconet",
    "the paper's five",
    ["2", "3"],
    image_options.without,
    image_options.weights,
    image_options.tune("the paper's way, or a head.  [default: full on a GPU, head on a CPU]"),
    image_options.epochs("Of full tuning.  [default: 30]"),
    click.option(
        "--per-class", default=250, show_default=True, metavar="N", help="Sheets a class."
    ),
    options.repeats(1),
    options.engine,
)
def biconet(**settings: Any) -> None:
    """Five tuned nets, wavelet fusion, symmetrical uncertainty and a vote."""
    from ecg2arff.papers.biconet import Biconet

    _run(Biconet, **settings)


@_paper(
    "cov-ecgnet",
    "the paper's six",
    ["2", "3", "5"],
    image_options.weights,
    click.option("--folds", default=5, show_default=True, metavar="N", help="Stratified folds."),
    image_options.first_folds,
    image_options.epochs("[default: 15]"),
)
def cov_ecgnet(**settings: Any) -> None:
    """Six nets, fine-tuned end to end."""
    from ecg2arff.papers.cov_ecgnet import CovEcgnet

    _run(CovEcgnet, **settings)


def _run(
    paper: type["Reproduction"],
    nets: tuple[str, ...],
    task: str | None,
    dry_run: bool,
    as_json: bool,
    output: Path | None,
    **settings: Any,
) -> None:
    from .results import show_table

    if nets:
        settings["nets"] = options.listed(nets)
    if task:
        settings["tasks"] = (int(task),)
    reproduction = paper(**settings)
    sheets, seconds = reproduction.estimate()
    stages = "; ".join(f"{stage} {duration(cost)}" for stage, cost in seconds.items())
    remark(f"{sheets:,} sheets will take {duration(sum(seconds.values()))} here: {stages}.")
    remark(f"Finished work is reused. {paper.CHEAPER}")
    if dry_run:
        if as_json:
            say(json.dumps({"sheets": sheets, "seconds": seconds}))
        return

    folder, command = output or reproduction.default_folder(), typed_command()
    REPRODUCTION.check(folder, typed_inputs())
    with show_progress() as progress:
        report = reproduction.run(folder, command, progress)
    written = report.write(folder, command)
    if as_json:
        say(json.dumps(report.summary(command)))
    else:
        say(report.method)
        say()
        for table in report.tables:
            show_table(table)
        for sentence in report.warnings:
            say(sentence)
    sign_off(written, [command_line(*report.next)], as_json)
