"""What mattered, as tables, a plot, a sentence and a record."""

from typing import Any

from matplotlib.figure import Figure

from ..evaluation.importance import BY_KIND, BY_LEAD, SINGLY, measured_with
from ..evaluation.results import Sweep
from ..evaluation.settings import candidate_title
from .plots import BLUE, WIDE, Plot, render, short
from .tables import Cell, Number, ResultTable

_WAYS = {
    BY_KIND: ("importance_by_kind", "by kind of measurement", "Kind"),
    BY_LEAD: ("importance_by_lead", "by lead", "Lead"),
    SINGLY: ("importance", "attribute by attribute", "Attribute"),
}
_SHOWN, _NOTABLE = 20, 0.005


def measured_on(sweep: Sweep) -> str:
    """Name the classifier that was looked into."""
    explained = sweep.explained
    name = (
        f"the forest of {explained} trees"
        if isinstance(explained, int)
        else candidate_title(measured_with(str(explained)))
    )
    return name if sweep.settings.engine == "fast" else f"ecg2arff's own version of {name}"


def importance_tables(sweep: Sweep) -> list[ResultTable]:
    tables = []
    for way, (name, words, heading) in _WAYS.items():
        is_grouped = way != SINGLY
        rows: list[list[Cell]] = [
            [
                one.name,
                Number(100 * one.fall, 2 if is_grouped else 3),
                *([Number(one.attributes, 0)] if is_grouped else []),
            ]
            for one in sweep.importances.get(way, ())
        ]
        header = [heading, "Importance", *(["Attributes"] if is_grouped else [])]
        if rows:
            context = {"Dataset": sweep.title, "Scored by": sweep.headline.title}
            tables.append(
                ResultTable(name, f"What mattered, {words}", header, rows, context, _SHOWN)
            )
    return tables


def importance_plot(sweep: Sweep) -> Plot:
    ways = {way: sweep.importances[way][:_SHOWN] for way in _WAYS if way in sweep.importances}

    def draw(figure: Figure) -> None:
        panels = figure.subplots(
            len(ways), squeeze=False, height_ratios=[len(own) + 1 for own in ways.values()]
        )
        for (axes,), (way, own) in zip(panels, ways.items(), strict=True):
            axes.barh(range(len(own)), [100 * one.fall for one in own], 0.7, color=BLUE)
            axes.set_yticks(range(len(own)), [short(one.name, 40) for one in own], fontsize=7)
            axes.set(
                ylim=(len(own) - 0.4, -0.6),
                xlabel=f"Fall in the true class's probability, in points, {_WAYS[way][1]}",
            )
            axes.axvline(0, color="black", linewidth=0.6)

    height = sum(0.6 + 0.135 * len(own) for own in ways.values())
    caption = [f"What mattered to {measured_on(sweep)}", sweep.title, sweep.headline.title]
    return render("importance", caption, (WIDE, max(height, 1.5)), draw)


def importance_sentence(sweep: Sweep) -> str:
    firsts = (sweep.importances[way][0] for way in _WAYS if way in sweep.importances)
    if names := [one.name for one in firsts if one.fall > _NOTABLE]:
        return f"What mattered most: {'; '.join(names)}."
    return "No single attribute mattered much." if sweep.importances else ""


def importance_record(sweep: Sweep) -> dict[str, Any] | None:
    """The tables have all attributes."""
    return {
        way: [
            {"name": one.name, "importance": one.fall}
            for one in own[: _SHOWN if way == SINGLY else None]
        ]
        for way, own in sweep.importances.items()
    } or None
