"""Pictures of results. Figures are built without pyplot, so no window or backend is touched."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from ..evaluation.statistics.metrics import Scores
from ..files import atomic_path

BLUE, ORANGE = "#2a6f97", "#d9730d"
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


def render(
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


def short(label: str) -> str:
    return label if len(label) <= 28 else label[:27] + "…"


def confusion_plot(title: list[str], classes: Sequence[str], counts: np.ndarray) -> Plot:
    shown = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(shown, shown)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    names = [short(classes[index]) for index in shown.tolist()]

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

    return render("confusion", title, (6.5, 5.5), draw)


def roc_plot(title: list[str], labels: Sequence[str], scores: Scores) -> Plot:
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
            names = [short(labels[index]) for index in classes]
            axes.legend(curves, names, loc="lower right", fontsize=10 if len(names) <= 8 else 7)

    return render("roc", title, (6.5, 5.5), draw)
