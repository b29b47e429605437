"""Pictures of results. Figures are built without pyplot, so nothing global is touched."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..evaluation.results import Sweep
from ..files import atomic_path
from .tables import HEADINGS

_BLUE, _ORANGE = "#2a6f97", "#d9730d"
_MAX_TICKS = 20


def box_plot(sweeps: list[Sweep]) -> Figure:
    """Draw accuracy and kappa by forest size, one row of panels a sweep."""
    figure = Figure(figsize=(10, 3.9 * len(sweeps)), layout="constrained")
    for sweep, row in zip(sweeps, figure.subfigures(len(sweeps), squeeze=False).flat, strict=True):
        row.suptitle(_title(sweep), fontsize=10, parse_math=False)
        for axes, metric in zip(row.subplots(1, 2), ("accuracy", "kappa"), strict=True):
            axes.boxplot(
                [scores.by_fold[metric] for scores in sweep.scores.values()],
                patch_artist=True,
                boxprops={"facecolor": "#d5e6f1", "edgecolor": _BLUE},
                medianprops={"color": _ORANGE, "linewidth": 1.5},
                flierprops={"markersize": 3, "markeredgecolor": _BLUE},
            )
            sizes = list(sweep.scores)
            shown = np.arange(0, len(sizes), -(-len(sizes) // _MAX_TICKS))
            axes.set_xticks(shown + 1, [str(sizes[index]) for index in shown])
            axes.set(xlabel="Trees", ylabel=f"{HEADINGS[metric]} of a fold", axisbelow=True)
            axes.grid(axis="y", color="0.9")
    return figure


def save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # labels may be in any script
        figure.savefig(scratch, format=path.suffix[1:], dpi=150)


def _title(sweep: Sweep) -> str:
    return "\n".join(textwrap.fill(line, 110) for line in (sweep.title, sweep.method))
