"""Pictures of results. Figures are built without pyplot, so no window or backend is touched."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from ..evaluation.results import Evaluation, Sweep, dataset_title
from ..evaluation.steps import Selection
from ..files import atomic_path
from .tables import HEADINGS, confusion

_BLUE, _ORANGE = "#2a6f97", "#d9730d"
_MAX_TICKS = 20
_MAX_NAMED_CLASSES = 20


@dataclass(frozen=True)
class Plot:
    name: str
    description: str
    png: bytes
    pdf: bytes

    def save(self, folder: Path, suffix: str = "") -> list[Path]:
        files = {
            folder / f"{self.name}{suffix}.png": self.png,
            folder / f"{self.name}{suffix}.pdf": self.pdf,
        }
        for path, content in files.items():
            with atomic_path(path) as scratch:
                scratch.write_bytes(content)
        return list(files)


def _render(
    name: str, title: list[str], size: tuple[float, float], draw: Callable[[Figure], None]
) -> Plot:
    png, pdf = io.BytesIO(), io.BytesIO()
    # Users' text is no formula, and may be in any script.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size, layout="constrained")
        lines = (textwrap.fill(line, int(size[0] * 12)) for line in title)
        figure.suptitle("\n".join(lines), fontsize=10)
        draw(figure)
        figure.savefig(png, format="png", dpi=150)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, ". ".join(title), png.getvalue(), pdf.getvalue())


def _title(what: str, sweep: Sweep, evaluation: Evaluation) -> list[str]:
    return [f"{what}: {sweep.title}", evaluation.title]


def _short(label: str) -> str:
    return label if len(label) <= 28 else label[:27] + "…"


def _boxes(axes: Axes, values: list[np.ndarray], horizontal: bool = False) -> None:
    axes.boxplot(
        values,
        orientation="horizontal" if horizontal else "vertical",
        widths=0.5,
        patch_artist=True,
        boxprops={"facecolor": "#d5e6f1", "edgecolor": _BLUE},
        medianprops={"color": _ORANGE, "linewidth": 1.5},
        flierprops={"markersize": 3, "markeredgecolor": _BLUE},
    )
    axes.grid(axis="x" if horizontal else "y", color="0.9")
    axes.set_axisbelow(True)


def box_plot(sweep: Sweep) -> Plot:
    sizes = list(sweep.cv.scores)
    ticks = np.arange(0, len(sizes), math.ceil(len(sizes) / _MAX_TICKS))

    def draw(figure: Figure) -> None:
        for axes, metric in zip(figure.subplots(1, 2), ("kappa", "accuracy"), strict=True):
            _boxes(axes, [scores.by_fold[metric] for scores in sweep.cv.scores.values()])
            axes.set_xticks(ticks + 1, [str(sizes[index]) for index in ticks])
            axes.set(xlabel="Trees", ylabel=f"{HEADINGS[metric]} of a fold")

    return _render("boxplot", _title("Scores by forest size", sweep, sweep.cv), (10, 4), draw)


def confusion_plot(sweep: Sweep) -> Plot:
    shown = [index for index, rows in enumerate(sweep.class_counts.values()) if rows]
    counts = confusion(sweep)[np.ix_(shown, shown)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    names = [_short(sweep.classes[index]) for index in shown]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        figure.colorbar(image, label="Share of the true class")
        axes.set(xlabel="Predicted class", ylabel="True class")
        if len(names) > _MAX_NAMED_CLASSES:
            return
        font = 10 if len(names) <= 8 else 6
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", fontsize=font)
        axes.set_yticks(range(len(names)), names, fontsize=font)
        for (row, column), rows in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = f"{rows:.1f}".removesuffix(".0")
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)

    title = _title(f"Confusion matrix, {sweep.chosen} trees", sweep, sweep.headline)
    return _render("confusion", title, (6.5, 5.5), draw)


def roc_plot(sweep: Sweep) -> Plot:
    scores = sweep.headline.scores[sweep.chosen]
    truth, probabilities = np.concatenate(scores.truths), np.concatenate(scores.probabilities)
    classes = [index for index in scores.tested_classes if (truth != index).any()]
    colours = matplotlib.colormaps["tab10" if len(classes) <= 10 else "tab20"]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        curves = [
            axes.plot(
                *roc_curve(truth == c, probabilities[:, c])[:2], color=colours(i % colours.N)
            )[0]
            for i, c in enumerate(classes)
        ]
        axes.plot([0, 1], [0, 1], ":", color="0.6")
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
        if 0 < len(classes) <= _MAX_NAMED_CLASSES:
            names = [_short(sweep.classes[index]) for index in classes]
            axes.legend(curves, names, loc="lower right", fontsize=10 if len(names) <= 8 else 7)

    title = _title(f"ROC curves, {sweep.chosen} trees", sweep, sweep.headline)
    return _render("roc", title, (6.5, 5.5), draw)


def comparison_plot(sweeps: list[Sweep]) -> Plot:
    names = [f"{s.title}, {s.chosen} trees\n{s.headline.title}" for s in sweeps]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        _boxes(
            axes, [s.headline.scores[s.chosen].by_fold["kappa"] for s in sweeps], horizontal=True
        )
        axes.set_yticks(range(1, len(sweeps) + 1), names)
        axes.set_xlabel("Kappa of a fold")
        axes.invert_yaxis()

    return _render("comparison", ["The files compared"], (10, 1.2 + 0.6 * len(sweeps)), draw)


def convergence_plot(selection: Selection) -> Plot:
    search, table = selection.search, selection.table
    fitness = "Tree accuracy" if selection.settings.fitness == "tree" else "Correlation merit"

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        left.plot(search.best_fitness, ".-", color=_BLUE, label="Best so far")
        left.plot(search.mean_fitness, ".-", color=_ORANGE, label="Mean of the swarm")
        left.set(xlabel="Iteration", ylabel=f"{fitness} on the selecting rows")
        left.legend()
        right.plot(search.best_size, ".-", color=_BLUE)
        right.set(xlabel="Iteration", ylabel="Features in the best subset")
        right.set_ylim(0, len(search.mask) * 1.03)
        for axes in (left, right):
            axes.locator_params(axis="x", integer=True)

    name = dataset_title(table.name, table.from_synthetic_sheets)
    return _render("convergence", [f"PSO on {name}", selection.method], (10, 4), draw)
