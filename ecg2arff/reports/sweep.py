"""The folder that a sweep or an evaluation leaves, with its page and plots."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..evaluation.results import Evaluation, Sweep
from ..evaluation.settings import candidate_title
from ..files import OUTPUT_FOLDER, StrPath, write_json, write_text
from ..tables.storage import write_arff
from . import sweep_records as records
from . import sweep_sentences as sentences
from . import sweep_tables
from .calibration import calibration_plot
from .export import write_exhibits, write_page
from .importance import importance_plot, importance_sentence
from .kinds import PLOTS, SWEEP, TABLES
from .methods import markdown
from .plots import BLUE, ORANGE, WIDE, Plot, confusion_plot, render, roc_plot, short
from .subgroups import subgroup_plot
from .sweep_methods import commands_to_repeat, sweep_methods
from .sweep_tables import confusion
from .tables import HEADINGS, heading


def _section(sweep: Sweep) -> dict[str, Any]:
    """Return one sweep's part of the report."""
    return {
        "sweep": sweep,
        "tables": {table.name: table for table in sweep_tables.all_tables(sweep)},
        "plots": {plot.name: plot for plot in _plots(sweep)},
        "mattered": importance_sentence(sweep),
        "steps": sweep_tables.step_table(sweep),
    }


def write_results(
    sweeps: Sweep | list[Sweep],
    folder: StrPath | None = None,
    command: str | None = None,
    inputs: Iterable[Path] = (),
    is_model: bool = False,
) -> list[Path]:
    """Write the report, records, tables and plots of one call's sweeps. Return the paths."""
    sweeps = [sweeps] if isinstance(sweeps, Sweep) else sweeps
    folder = Path(folder) if folder else default_folder(sweeps, OUTPUT_FOLDER)
    with SWEEP.filling(folder, records.key(sweeps), inputs) as scratch:
        _write(sweeps, scratch, command, is_model)
    return [folder / name for name in (*SWEEP.files, TABLES, PLOTS)]


def _write(sweeps: list[Sweep], folder: Path, command: str | None, is_model: bool) -> None:
    page, summary_file, folds, experimenter, methods_file, predictions = (
        folder / name for name in SWEEP.files
    )
    sections = list(map(_section, sweeps))
    summary = records.summary(sweeps, command)
    write_json(summary_file, summary)
    records.write_folds(sweeps, folds)
    records.write_predictions(sweeps, predictions)
    methods = [sweep_methods(sweep, is_model) for sweep in sweeps]
    commands = commands_to_repeat(sweeps, command)
    write_text(methods_file, markdown(methods, commands))
    write_arff(records.experimenter_table(sweeps), experimenter)

    for position, section in enumerate(sections, start=1):
        suffix = f"-{position}" if len(sections) > 1 else ""
        write_exhibits(section["tables"].values(), section["plots"].values(), folder, suffix)
    comparison = comparison_plot = grid = None
    if len(sweeps) > 1:
        comparison = sweep_tables.comparison_table(sweeps)
        comparison_plot = _comparison_plot(sweeps)
        grid = sweep_tables.grid_table(sweeps)
        write_exhibits([grid, comparison], [comparison_plot], folder)
    write_page(
        page,
        "sweep.html",
        sections=sections,
        sentences=sentences,
        comparison=comparison,
        comparison_plot=comparison_plot,
        grid=grid,
        methods=methods,
        commands=commands,
        settings=sweeps[0].settings,
        versions=summary["versions"],
    )


def default_folder(sweeps: list[Sweep], parent: Path) -> Path:
    """Return <dataset>-sweep or -evaluation in `parent`, numbered if that holds another run."""
    stem = sweeps[0].dataset + (f"-and-{len(sweeps) - 1}-more" if len(sweeps) > 1 else "")
    if any(sweep.synthetic_sheets for sweep in sweeps) and "synthetic" not in stem:
        stem = f"synthetic-{stem}"
    paper = "-paper" if sweeps[0].settings.protocol == "paper" else ""
    kind = "evaluation" if sweeps[0].settings.classifiers else "sweep"
    return SWEEP.claim(parent, f"{stem}{paper}-{kind}", records.key(sweeps))


_MAX_TICKS = 20


def _plots(sweep: Sweep) -> list[Plot]:
    chosen, headline = candidate_title(sweep.chosen), sweep.headline
    return [
        *([subgroup_plot(sweep)] if sweep.subgroups else []),
        _box_plot(sweep),
        confusion_plot(
            _title(f"Confusion matrix, {chosen}: rows, averaged over repeats", sweep, headline),
            sweep.classes,
            confusion(sweep),
        ),
        roc_plot(
            _title(f"ROC curves, {chosen}: each class against the rest", sweep, headline),
            sweep.classes,
            headline.scores[sweep.chosen],
        ),
        *([importance_plot(sweep)] if sweep.importances else []),
        calibration_plot(sweep.calibration, sweep.classes, _title(chosen, sweep, headline)),
    ]


def _title(what: str, sweep: Sweep, evaluation: Evaluation) -> list[str]:
    return [what, sweep.title, evaluation.title]


def _boxes(axes: Axes, values: list[np.ndarray]) -> None:
    axes.boxplot(
        values,
        widths=0.5,
        patch_artist=True,
        boxprops={"facecolor": "#d5e6f1", "edgecolor": BLUE},
        medianprops={"color": ORANGE, "linewidth": 1.5},
        flierprops={"markersize": 3, "markeredgecolor": BLUE},
    )
    axes.grid(axis="y", color="0.9")
    axes.set_axisbelow(True)


def _box_plot(sweep: Sweep) -> Plot:
    by_name = bool(sweep.settings.classifiers)
    names = [short(candidate_title(c)) if by_name else str(c) for c in sweep.cv.scores]
    ticks = np.arange(0, len(names), math.ceil(len(names) / _MAX_TICKS))
    slant = {"rotation": 25, "ha": "right"} if by_name else {}

    def draw(figure: Figure) -> None:
        for axes, metric in zip(figure.subplots(1, 2), ("kappa", "accuracy"), strict=True):
            _boxes(axes, [scores.by_fold[metric] for scores in sweep.cv.scores.values()])
            axes.set_xticks(ticks + 1, [names[index] for index in ticks], **slant)
            axes.set(xlabel="" if by_name else "Trees", ylabel=f"{HEADINGS[metric]} of a fold")

    what = f"Scores by {'classifier' if by_name else 'forest size'}"
    return render("boxplot", _title(what, sweep, sweep.cv), (WIDE, 2.8), draw)


def _comparison_plot(sweeps: list[Sweep]) -> Plot:
    names = [
        f"{short(s.title, 45)}\n{short(candidate_title(s.chosen))}, {s.headline.strictness.label}"
        for s in sweeps
    ]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, metric in zip(panels, ("accuracy", "balanced_accuracy"), strict=True):
            value, *ends = 100 * np.array([sweep.figures.interval(metric) for sweep in sweeps]).T
            axes.errorbar(value, range(len(sweeps)), xerr=abs(ends - value), fmt="o", capsize=3)
            axes.set(xlabel=heading(metric), ylim=(len(sweeps) - 0.5, -0.5))
            axes.grid(axis="x", color="0.9")
        panels[0].set_yticks(range(len(sweeps)), names)

    return render(
        "comparison",
        ["The files compared, with 95% intervals"],
        (WIDE, 0.7 + 0.45 * len(sweeps)),
        draw,
    )
