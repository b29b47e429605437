"""The files that a sweep or an evaluation leaves."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..evaluation.results import Sweep
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..tables.storage import write_arff
from . import sweep_plots, sweep_tables
from . import sweep_records as records
from . import sweep_sentences as sentences
from .export import write_exhibits, write_page
from .kinds import PLOTS, SWEEP, TABLES
from .plots import Plot
from .tables import ResultTable


@dataclass(frozen=True)
class _Section:
    """One sweep's part of the report."""

    sweep: Sweep
    headline: str
    without_confounds: str
    no_trace: str
    size: str
    choice: str
    warnings: list[str]
    steps: ResultTable
    tables: dict[str, ResultTable]
    plots: dict[str, Plot]


def _section(sweep: Sweep) -> _Section:
    return _Section(
        sweep,
        sentences.headline(sweep),
        sentences.without_confounds(sweep),
        sentences.no_trace(sweep),
        sentences.size(sweep),
        sentences.choice(sweep),
        sentences.warnings(sweep),
        sweep_tables.step_table(sweep),
        {table.name: table for table in sweep_tables.all_tables(sweep)},
        {plot.name: plot for plot in sweep_plots.sweep_plots(sweep)},
    )


def write_results(
    sweeps: Sweep | list[Sweep],
    folder: StrPath | None = None,
    command: str | None = None,
    inputs: Iterable[Path] = (),
) -> list[Path]:
    """Write the report, records, tables and plots of one call's sweeps. Return the paths."""
    sweeps = [sweeps] if isinstance(sweeps, Sweep) else sweeps
    folder = Path(folder) if folder else default_folder(sweeps, OUTPUT_FOLDER)
    with SWEEP.filling(folder, records.key(sweeps), inputs) as scratch:
        _write(sweeps, scratch, command)
    return [folder / name for name in (*SWEEP.files, TABLES, PLOTS)]


def _write(sweeps: list[Sweep], folder: Path, command: str | None) -> None:
    page, summary_file, folds, experimenter = (folder / name for name in SWEEP.files)
    sections = list(map(_section, sweeps))
    summary = records.summary(sweeps, command)
    write_json(summary_file, summary)
    records.write_folds(sweeps, folds)
    write_arff(records.experimenter_table(sweeps), experimenter)

    for position, section in enumerate(sections, start=1):
        suffix = f"-{position}" if len(sections) > 1 else ""
        write_exhibits(section.tables.values(), section.plots.values(), folder, suffix)
    comparison = comparison_plot = None
    if len(sweeps) > 1:
        comparison = sweep_tables.comparison_table(sweeps)
        comparison_plot = sweep_plots.comparison_plot(sweeps)
        write_exhibits([comparison], [comparison_plot], folder)
    write_page(
        page,
        "sweep.html",
        sections=sections,
        comparison=comparison,
        comparison_plot=comparison_plot,
        **{key: summary[key] for key in ("command", "settings", "versions")},
    )


def default_folder(sweeps: list[Sweep], parent: Path) -> Path:
    """Return <dataset>-sweep or -evaluation in `parent`, numbered if that holds another run."""
    stem = sweeps[0].dataset + (f"-and-{len(sweeps) - 1}-more" if len(sweeps) > 1 else "")
    if any(sweep.synthetic_sheets for sweep in sweeps) and "synthetic" not in stem:
        stem = f"synthetic-{stem}"
    paper = "-paper" if sweeps[0].settings.protocol == "paper" else ""
    kind = "evaluation" if sweeps[0].settings.classifiers else "sweep"
    return SWEEP.claim(parent, f"{stem}{paper}-{kind}", records.key(sweeps))
