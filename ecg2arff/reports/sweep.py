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
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..tables.storage import write_arff
from . import sweep_records as records
from . import sweep_sentences as sentences
from . import sweep_tables
from .export import write_exhibits, write_page
from .kinds import PLOTS, SWEEP, TABLES
from .plots import BLUE, ORANGE, Plot, confusion_plot, render, roc_plot, short
from .subgroups import subgroup_plot
from .sweep_tables import confusion
from .tables import HEADINGS


def _section(sweep: Sweep) -> dict[str, Any]:
    """Return one sweep's part of the report."""
    return {
        "sweep": sweep,
        "tables": {table.name: table for table in sweep_tables.all_tables(sweep)},
        "plots": {plot.name: plot for plot in _plots(sweep)},
        "steps": sweep_tables.step_table(sweep),
    }


def write_results(
    sweeps: Sweep | list[Sweep],
    folder: StrPath | None = None,
    command: str | None = None,
    inputs: Iterable[Path] = (),
) -> list[Path]:
    """Write the report, records, tables and plots of one call's sweeps. Return the paths."""
    sweeps = [sweeps] if isinstance(sweeps, Sweep) else sweeps
    folder = Path(folder) if folder else default_folder(sweeps, OUTPUT_FOLDER)
    with SWEEP.filling(folder, records.key(sweeps), inputs) as scratch:
        _write(sweeps, scratch, command)
    return [folder / name for name in (*SWEEP.files, TABLES, PLOTS)]


def _write(sweeps: list[Sweep], folder: Path, command: str | None) -> None:
    page, summary_file, folds, experimenter = (folder / name for name in SWEEP.files)
    sections = list(map(_section, sweeps))
    summary = records.summary(sweeps, command)
    write_json(summary_file, summary)
    records.write_folds(sweeps, folds)
    write_arff(records.experimenter_table(sweeps), experimenter)

    for position, section in enumerate(sections, start=1):
        suffix = f"-{position}" if len(sections) > 1 else ""
        write_exhibits(section["tables"].values(), section["plots"].values(), folder, suffix)
    comparison = comparison_plot = None
    if len(sweeps) > 1:
        comparison = sweep_tables.comparison_table(sweeps)
        comparison_plot = _comparison_plot(sweeps)
        write_exhibits([comparison], [comparison_plot], folder)
    write_page(
        page,
        "sweep.html",
        sections=sections,
        sentences=sentences,
        comparison=comparison,
        comparison_plot=comparison_plot,
        **{key: summary[key] for key in ("command", "settings", "versions")},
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
            _title(f"Confusion matrix, {chosen}", sweep, headline), sweep.classes, confusion(sweep)
        ),
        roc_plot(
            _title(f"ROC curves, {chosen}", sweep, headline),
            sweep.classes,
            headline.scores[sweep.chosen],
        ),
    ]


def _title(what: str, sweep: Sweep, evaluation: Evaluation) -> list[str]:
    return [f"{what}: {sweep.title}", evaluation.title]


def _boxes(axes: Axes, values: list[np.ndarray], horizontal: bool = False) -> None:
    axes.boxplot(
        values,
        orientation="horizontal" if horizontal else "vertical",
        widths=0.5,
        patch_artist=True,
        boxprops={"facecolor": "#d5e6f1", "edgecolor": BLUE},
        medianprops={"color": ORANGE, "linewidth": 1.5},
        flierprops={"markersize": 3, "markeredgecolor": BLUE},
    )
    axes.grid(axis="x" if horizontal else "y", color="0.9")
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
    return render("boxplot", _title(what, sweep, sweep.cv), (10, 4), draw)


def _comparison_plot(sweeps: list[Sweep]) -> Plot:
    names = [f"{s.title}, {short(candidate_title(s.chosen))}\n{s.headline.title}" for s in sweeps]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        _boxes(
            axes, [s.headline.scores[s.chosen].by_fold["kappa"] for s in sweeps], horizontal=True
        )
        axes.set_yticks(range(1, len(sweeps) + 1), names)
        axes.set_xlabel("Kappa of a fold")
        axes.invert_yaxis()

    return render("comparison", ["The files compared"], (10, 1.2 + 0.6 * len(sweeps)), draw)
