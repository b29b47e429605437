"""Pictures of a sweep."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..evaluation.results import Evaluation, Sweep
from ..evaluation.settings import candidate_title
from .plots import BLUE, ORANGE, Plot, confusion_plot, render, roc_plot, short
from .sweep_tables import confusion
from .tables import HEADINGS

_MAX_TICKS = 20


def sweep_plots(sweep: Sweep) -> list[Plot]:
    chosen, headline = candidate_title(sweep.chosen), sweep.headline
    return [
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


def comparison_plot(sweeps: list[Sweep]) -> Plot:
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
