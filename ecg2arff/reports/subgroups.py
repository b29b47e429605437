"""The scores of `--by` and `--leave-out`, as a table, a plot and records."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..evaluation.results import Sweep
from ..evaluation.settings import candidate_title
from ..evaluation.subgroups import Subgroup
from .no_trace import NO_TRACE, headline_record
from .plots import BLUE, ORANGE, WIDE, Plot, render, short
from .tables import Cell, Number, ResultTable, heading, number, percent


def subgroup_table(sweep: Sweep, narrow: bool = False) -> ResultTable:
    """For a `narrow` medium, only what is needed to compare the subgroups."""

    def row(one: Subgroup) -> dict[str, Cell]:
        figures, sizes = one.figures, list(one.class_counts.values())
        cells: dict[str, Cell] = {
            "Subgroup": _name(one),
            "Recordings": Number(figures.recordings, 0),
        }
        for metric in ("accuracy", "balanced_accuracy", "auc"):
            cell = number(metric, None, figures.interval(metric))
            cells[heading(metric)] = cell.alone if narrow and metric != "accuracy" else cell
        for metric, name in (("accuracy", "accuracy"), ("balanced_accuracy", "balanced")):
            if one.no_trace:
                cell = percent(one.no_trace.interval(metric))
                cells[f"No-trace {name} %"] = cell.alone if narrow else cell
        if not narrow:
            cells["Classes present"] = Number(sum(map(bool, sizes)), 0)
            cells["Largest class %"] = Number(100 * max(sizes) / sum(sizes), 1)
        if not narrow and sweep.settings.leave_out:
            cells["Rows learned from"] = Number(one.training or math.nan, 0)
        return cells

    rows = list(map(row, sweep.subgroups))
    caption = f"By subgroup, {candidate_title(sweep.chosen)}, with 95% intervals"
    context = {"Dataset": sweep.title, "Scored by": sweep.headline.title}
    return ResultTable(
        "subgroups", caption, list(rows[0]), [list(r.values()) for r in rows], context
    )


def subgroup_plot(sweep: Sweep) -> Plot:
    found = sweep.subgroups
    places = np.arange(len(found))
    accuracy = 100 * np.array([one.figures.accuracy for one in found])
    spans = abs(100 * np.array([one.figures.accuracy_interval for one in found]).T - accuracy)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvline(100 * sweep.figures.accuracy, color="0.5", linestyle=":", label="All together")
        axes.errorbar(
            accuracy, places, xerr=spans, fmt="o", color=BLUE, capsize=3, label="With the features"
        )
        if baselines := [100 * one.no_trace.accuracy for one in found if one.no_trace]:
            axes.plot(baselines, places, "x", color=ORANGE, label=NO_TRACE)
        axes.set_yticks(
            places, [f"{short(_name(one))} ({one.figures.recordings:,})" for one in found]
        )
        axes.set(xlabel="Accuracy %, with 95% interval", ylim=(len(found) - 0.5, -0.5))
        axes.grid(axis="x", color="0.9")
        figure.legend(loc="outside lower center", ncols=3, frameon=False)

    title = [
        "Accuracy by subgroup, with the number of recordings",
        sweep.title,
        sweep.headline.title,
    ]
    return render("subgroups", title, (WIDE, 1.1 + 0.25 * len(found)), draw)


def subgroup_records(sweep: Sweep) -> list[dict[str, Any]]:
    return [
        {
            "column": one.column,
            "value": one.value,
            **(headline_record(one.figures) or {}),
            "classes": one.class_counts,
            "training_rows": one.training,
            "no_trace": headline_record(one.no_trace),
        }
        for one in sweep.subgroups
    ]


def _name(subgroup: Subgroup) -> str:
    return f"{subgroup.column} {subgroup.value}"
