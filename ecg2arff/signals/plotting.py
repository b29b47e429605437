"""A signal as a matplotlib figure, one lead under another."""

import io
import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from .drawing import on_baselines
from .layout import MM_PER_MILLIVOLT, MM_PER_SECOND
from .signal import LEADS, RATE, SAMPLES, SECONDS, Signal
from .verdict import Verdict

_MV_APART, _SQUARE_MM = 2, 5


class _NotebookFigure(Figure):
    """A notebook shows it without pyplot, which would keep every figure in memory."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def plot_leads(signal: Signal, verdict: Verdict) -> Figure:
    figure = _NotebookFigure((11, 11.5), layout="constrained")
    axes, levels = figure.subplots(), -_MV_APART * np.arange(len(LEADS))
    for lead, mv in enumerate(on_baselines(signal.mv)):
        colour = "#d55e00" if lead in verdict.doubts else "black"
        axes.plot(np.arange(SAMPLES) / RATE, mv + levels[lead], color=colour, linewidth=0.7)
    axes.set_yticks(levels, LEADS)
    squares = _SQUARE_MM / MM_PER_SECOND, _SQUARE_MM / MM_PER_MILLIVOLT
    for axis, square in zip((axes.xaxis, axes.yaxis), squares, strict=True):
        axis.set_minor_locator(MultipleLocator(square))
    axes.xaxis.set_major_locator(MultipleLocator(1))
    axes.grid(which="both", color="#f3c1c1", linewidth=0.5)
    axes.tick_params(which="minor", length=0)
    axes.set(
        xlim=(0, SECONDS),
        ylim=(levels[-1] - _MV_APART, _MV_APART),
        aspect=MM_PER_MILLIVOLT / MM_PER_SECOND,
        xlabel="Seconds. A square is {:g} s by {:g} mV".format(*squares),
    )
    title = ": ".join(filter(None, (verdict.status, verdict.reason)))
    axes.set_title(textwrap.fill(title, 120), loc="left", fontsize=10, parse_math=False)
    return figure
