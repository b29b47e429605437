"""Pictures of results. Figures are built without pyplot, so no window or backend is touched."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from sklearn.metrics import roc_curve

from ..evaluation.statistics.metrics import Scores
from ..files import atomic_path

# Okabe and Ito's colours stay apart with any colour vision, and the dashes in grey print.
BLUE, ORANGE, *_ = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
)
_DASHES = ("-", "--", "-.", ":", (0, (5, 1)))
NARROW, WIDE = 3.5, 7.2  # inches: one column of a journal, and two
_DPI = 300
_STYLE = {
    "text.parse_math": False,  # users' text is no formula
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
}
_MAX_NAMED_CLASSES = 20


@dataclass(frozen=True)
class Plot:
    """The picture has no title, since a journal sets the `caption` itself."""

    name: str
    caption: str
    inches: float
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
    name: str, caption: list[str], size: tuple[float, float], draw: Callable[[Figure], None]
) -> Plot:
    png, pdf, text = io.BytesIO(), io.BytesIO(), ". ".join(caption) + "."
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # labels may be in any script
        figure = Figure(size, layout="constrained")
        draw(figure)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": text})
        figure.set_layout_engine(None)  # once is enough
        figure.savefig(
            png,
            format="png",
            dpi=_DPI,
            metadata={"Description": text},
            pil_kwargs={"compress_level": 3},
        )
    return Plot(name, text, size[0], png.getvalue(), pdf.getvalue())


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def short(label: str, most: int = 28) -> str:
    return label if len(label) <= most else label[: most - 1] + "…"


def confusion_plot(title: list[str], classes: Sequence[str], counts: np.ndarray) -> Plot:
    shown = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(shown, shown)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    names = [short(classes[index]) for index in shown.tolist()]
    side = 1.2 * NARROW if len(names) <= 6 else WIDE

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        figure.colorbar(image, label="Share of the true class")
        axes.set(xlabel="Predicted class", ylabel="True class")
        if len(names) > _MAX_NAMED_CLASSES:
            return
        font = 8 if len(names) <= 6 else 6
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", fontsize=font)
        axes.set_yticks(range(len(names)), names, fontsize=font)
        for (row, column), rows in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = f"{rows:.1f}".removesuffix(".0")
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)

    return render("confusion", title, (side, 0.85 * side), draw)


def roc_plot(title: list[str], labels: Sequence[str], scores: Scores) -> Plot:
    truth, probabilities = np.concatenate(scores.truths), np.concatenate(scores.probabilities)
    classes = [index for index in scores.tested_classes if (truth != index).any()]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        curves = [
            axes.plot(*roc_curve(truth == c, probabilities[:, c])[:2], **line_style(i))[0]
            for i, c in enumerate(classes)
        ]
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.6)
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
        if 0 < len(classes) <= _MAX_NAMED_CLASSES:
            names = [short(labels[index]) for index in classes]
            axes.legend(curves, names, loc="lower right", fontsize=7 if len(names) <= 8 else 5)

    return render("roc", title, (1.2 * NARROW, NARROW), draw)
