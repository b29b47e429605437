"""The files that a sweep or a selection leaves."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from ..evaluation.results import Sweep
from ..evaluation.steps import Selection
from ..files import OUTPUT_FOLDER, StrPath, free_path, write_text
from ..tables.storage import arff_stem, write_arff
from . import plots, records, tables
from .export import write_table
from .pages import write_page

_SUMMARY = "results.json"
_OURS = re.compile(
    r"(summary|sizes|classes|confusion|comparison|boxplot|roc)(-\d+)?\.(csv|tex|png|pdf)"
)


@dataclass(frozen=True)
class _Section:
    """One sweep's part of the report."""

    sweep: Sweep
    headline: str
    size: str
    choice: str
    leaks: list[str]
    steps: tables.ResultTable
    tables: dict[str, tables.ResultTable]
    plots: dict[str, plots.Plot]


def _section(sweep: Sweep) -> _Section:
    tabulators = (
        tables.summary_table,
        tables.size_table,
        tables.class_table,
        tables.confusion_table,
    )
    plotters = (plots.box_plot, plots.confusion_plot, plots.roc_plot)
    return _Section(
        sweep,
        tables.headline_sentence(sweep),
        tables.size_sentence(sweep),
        tables.choice_sentence(sweep),
        tables.leak_sentences(sweep),
        tables.step_table(sweep),
        {table.name: table for table in (tabulate(sweep) for tabulate in tabulators)},
        {plot.name: plot for plot in (draw(sweep) for draw in plotters)},
    )


def write_results(
    sweeps: Sweep | list[Sweep], folder: StrPath | None = None, command: str | None = None
) -> list[Path]:
    """Write the report, records, tables and plots of one call's sweeps. Return the paths."""
    sweeps = [sweeps] if isinstance(sweeps, Sweep) else sweeps
    folder = Path(folder) if folder else default_folder(sweeps, OUTPUT_FOLDER)
    names = ("report.html", _SUMMARY, "folds.csv", "experimenter.arff", "tables", "plots")
    page, summary_file, folds, experimenter, table_folder, plot_folder = (folder / n for n in names)

    # An earlier run's tables and plots would pass for this one's.
    earlier = [file for sub in (table_folder, plot_folder) for file in sub.glob("*")]
    earlier = [file for file in earlier if summary_file.exists() and _OURS.fullmatch(file.name)]

    summary = records.summary(sweeps, command)
    write_text(summary_file, json.dumps(summary, indent=2) + "\n")
    records.write_folds(sweeps, folds)
    write_arff(records.experimenter_table(sweeps), experimenter)

    sections = list(map(_section, sweeps))
    for file in earlier:
        file.unlink()
    for position, section in enumerate(sections, start=1):
        suffix = f"-{position}" if len(sections) > 1 else ""
        for table in section.tables.values():
            write_table(table, table_folder, suffix)
        for plot in section.plots.values():
            plot.save(plot_folder, suffix)
    comparison = comparison_plot = None
    if len(sweeps) > 1:
        comparison, comparison_plot = tables.comparison_table(sweeps), plots.comparison_plot(sweeps)
        write_table(comparison, table_folder)
        comparison_plot.save(plot_folder)
    write_page(
        page,
        "sweep.html",
        sections=sections,
        comparison=comparison,
        comparison_plot=comparison_plot,
        **{key: summary[key] for key in ("command", "settings", "versions")},
    )
    return [folder / name for name in names]


def default_folder(sweeps: list[Sweep], parent: Path) -> Path:
    """Return <dataset>-sweep in `parent`, numbered if that holds another sweep."""
    key = records.key(sweeps)

    def is_free_or_same_sweep(folder: Path) -> bool:
        try:
            return json.loads((folder / _SUMMARY).read_bytes())["key"] == key
        except (OSError, ValueError, KeyError, TypeError):
            return not folder.exists()

    stem = sweeps[0].dataset + (f"-and-{len(sweeps) - 1}-more" if len(sweeps) > 1 else "")
    if any(sweep.synthetic_sheets for sweep in sweeps) and "synthetic" not in stem:
        stem = f"synthetic-{stem}"
    paper = "-paper" if sweeps[0].settings.protocol == "paper" else ""
    return free_path(parent, f"{stem}{paper}-sweep", "", is_free_or_same_sweep)


def write_selection(selection: Selection, path: StrPath) -> list[Path]:
    """Write the selected ARFF files and the convergence plot. Return the paths."""
    path = Path(path)
    written = write_arff(selection.table, path)
    plot = plots.convergence_plot(selection)
    return written + replace(plot, name=f"{arff_stem(path)}.{plot.name}").save(path.parent)
