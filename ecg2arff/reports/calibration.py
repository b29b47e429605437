"""Calibration as a table, a plot and a record."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..evaluation.statistics.calibration import BINS, Calibration, bin_of
from .plots import WIDE, Plot, line_style, render, short
from .tables import Cell, Number, ResultTable

_NAMES = {
    "given": "As the classifier gives them",
    "calibrated": "Calibrated, as a model gives them",
    "class_shares": "The classes' shares, for every ECG alike",
}
_MOST_CURVES, _LEAST_ROWS = 7, 10


def calibration_table(calibration: Calibration, context: dict[str, str]) -> ResultTable:
    rows: list[list[Cell]] = [
        [_NAMES[name], Number(one.brier, 3), Number(100 * one.error, 1)]
        for name, one in calibration.fidelities.items()
    ]
    header = ["Probabilities", "Brier score", "Calibration error %"]
    return ResultTable(
        "calibration", "How good the probabilities are; lower is better", header, rows, context
    )


def calibration_record(calibration: Calibration) -> dict[str, Any]:
    return {name: one._asdict() for name, one in calibration.fidelities.items()}


def calibration_plot(calibration: Calibration, classes: Sequence[str], caption: list[str]) -> Plot:
    truth, sizes = calibration.truth, np.bincount(calibration.truth)
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(_MOST_CURVES, np.count_nonzero(sizes))])
    shown = shown[-1:] if len(shown) == 2 else shown  # the other's curve is its mirror image
    least = min(_LEAST_ROWS * calibration.repeats, len(truth) / BINS)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, name, shares in zip(
            panels, _NAMES.values(), (calibration.given, calibration.corrected), strict=False
        ):
            axes.plot([0, 100], [0, 100], color="0.8", linewidth=0.6)
            curves = []
            for place, label in enumerate(shown):
                bins = bin_of(shares[:, label])
                rows = np.bincount(bins)
                said, found = (
                    100 * np.bincount(bins, one)[rows >= least] / rows[rows >= least]
                    for one in (shares[:, label], truth == label)
                )
                curves += axes.plot(
                    said, found, marker="osD^vPX"[place], markersize=3, **line_style(place)
                )
            axes.set(
                xlabel=f"Probability %, {name[0].lower()}{name[1:]}", xlim=(-2, 102), ylim=(-2, 102)
            )
        panels[0].set_ylabel("Rows that are of the class %")
        figure.legend(curves, [short(classes[c]) for c in shown], loc="outside right upper")

    what = "Calibration: on the diagonal, a probability comes true as often as it says"
    return render("calibration", [what, *caption], (WIDE, 3.1), draw)
