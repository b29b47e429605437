"""The files that a selection leaves."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..csvfiles import write_csv
from ..evaluation.results import dataset_title
from ..evaluation.table_steps import Selection
from ..files import StrPath
from ..ownership import OutputFolder
from ..steps.pso import PsoSettings, Search
from ..steps.uncertainty import Ranking
from ..tables.storage import arff_stem, check_output, write_arff
from .plots import BLUE, ORANGE, WIDE, Plot, render

FORMAT_VERSION = 1
_ENDINGS = {
    **dict.fromkeys(("su", "fcbf"), ("ranking.csv", "ranking.png", "ranking.pdf")),
    "pso": ("convergence.png", "convergence.pdf"),
}


def write_selection(selection: Selection, path: StrPath) -> list[Path]:
    """Write the selected ARFF files, and PSO's course or SU's ranking. Return the paths."""
    path, table, search = Path(path), selection.table, selection.search
    stem, method = arff_stem(path), "su" if isinstance(search, Ranking) else "pso"
    check_output(path, selection.inputs, table.held_out is not None)
    check_selection_output(path, method)
    written = write_arff(table, path)
    name = dataset_title(table.name, table.from_synthetic_sheets)
    with _beside(path).filling() as scratch:
        if isinstance(search, Ranking):
            _write_ranking(search, scratch / f"{stem}.ranking.csv")
            plot = _ranking_plot(search, [f"Symmetrical uncertainty on {name}", selection.method])
        else:
            assert isinstance(selection.settings, PsoSettings)
            title = [f"PSO on {name}", selection.method]
            plot = _convergence_plot(search, selection.settings, title)
        replace(plot, name=f"{stem}.{plot.name}").save(scratch)
    return written + [path.with_name(f"{stem}.{ending}") for ending in _ENDINGS[method]]


def check_selection_output(path: Path, method: str, inputs: Iterable[Path] = ()) -> None:
    """Raise unless the plots and the ranking may be written beside this ARFF file."""
    _beside(path, inputs).check(f"{arff_stem(path)}.{ending}" for ending in _ENDINGS[method])


def _beside(path: Path, inputs: Iterable[Path] = ()) -> OutputFolder:
    return OutputFolder(path.parent, f"select-{arff_stem(path)}", inputs)


def _write_ranking(ranking: Ranking, path: Path) -> None:
    rows = (
        (ranking.names[i], float(ranking.scores[i]), int(ranking.mask[i]), FORMAT_VERSION)
        for i in np.argsort(-ranking.scores, kind="stable")
    )
    write_csv(path, ("attribute", "score", "kept", "format"), rows)


def _ranking_plot(ranking: Ranking, title: list[str]) -> Plot:
    order = np.argsort(-ranking.scores, kind="stable")
    scores, is_kept, ranks = ranking.scores[order], ranking.mask[order], np.arange(len(order)) + 1

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(
            ranks[~is_kept],
            scores[~is_kept],
            ".",
            color="0.7",
            label=f"Dropped: {(~is_kept).sum():,}",
        )
        axes.plot(
            ranks[is_kept],
            scores[is_kept],
            "o",
            markersize=4,
            color=BLUE,
            label=f"Kept: {is_kept.sum():,}",
        )
        axes.set(xlabel="Rank", ylabel="Symmetrical uncertainty on the selecting rows")
        axes.locator_params(axis="x", integer=True)
        axes.legend()

    return render("ranking", title, (WIDE, 3.5), draw)


def _convergence_plot(search: Search, settings: PsoSettings, title: list[str]) -> Plot:
    fitness = "Tree accuracy" if settings.fitness == "tree" else "Correlation merit"

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        left.plot(search.best_fitness, ".-", color=BLUE, label="Best so far")
        left.plot(search.mean_fitness, "s--", markersize=3, color=ORANGE, label="Mean of the swarm")
        left.set(xlabel="Iteration", ylabel=f"{fitness} on the selecting rows")
        left.legend()
        right.plot(search.best_size, ".-", color=BLUE)
        right.set(xlabel="Iteration", ylabel="Features in the best subset")
        right.set_ylim(0, len(search.mask) * 1.03)
        for axes in (left, right):
            axes.locator_params(axis="x", integer=True)

    return render("convergence", title, (WIDE, 3), draw)
