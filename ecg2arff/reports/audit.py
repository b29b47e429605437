"""The files that an audit leaves."""

from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..audit.audit import MAX_PICTURED, MAX_PICTURED_COPIES, Audit
from ..csvfiles import write_csv
from ..evaluation.no_trace import ALL, CONFOUNDED_AUC, SOURCES, Shortcuts
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..inputs.sheets.facts import MARGINS_SHAPE
from ..version import __version__
from . import audit_tables
from .export import write_exhibits, write_page
from .kinds import AUDIT
from .no_trace import confounded_sentences
from .plots import Plot, render, short

_MAX_PLOTTED_CLASSES = 20


def write_audit(
    audit: Audit,
    folder: StrPath | None = None,
    command: str | None = None,
) -> list[Path]:
    """Write the report, its record and each sheet's line. Return the paths."""
    folder = Path(folder or AUDIT.claim(OUTPUT_FOLDER, f"{audit.source}-audit", audit.key))
    with AUDIT.filling(folder, audit.key, audit.inputs) as scratch:
        _write(audit, scratch, command)
    return [folder / name for name in AUDIT.files]


def _write(audit: Audit, folder: Path, command: str | None) -> None:
    page, summary, sheets = (folder / name for name in AUDIT.files)
    write_json(summary, audit_tables.summary(audit, command))
    _write_sheets(audit, sheets)
    tables = audit_tables.audit_tables(audit)
    plots = [_auc_plot(audit, audit.shortcuts), _margin_plot(audit)] if audit.shortcuts else []
    write_exhibits(tables, plots, folder)
    write_page(
        page,
        "audit.html",
        audit=audit,
        dataset=audit_tables.title(audit),
        warnings=len(confounded_sentences(audit.shortcuts)),
        verdict=audit_tables.verdict(audit),
        tables={table.name: table for table in tables},
        plots={plot.name: plot for plot in plots},
        most_sets=MAX_PICTURED,
        most_copies=MAX_PICTURED_COPIES,
        command=command,
        versions={"ecg2arff": __version__, "scikit-learn": version("scikit-learn")},
    )


def _write_sheets(audit: Audit, path: Path) -> None:
    formats = {row: one.name for one in audit.formats for row in one.rows.tolist()}
    sets = {p: number for number, copies in enumerate(audit.copies, start=1) for p in copies.paths}
    rows = (
        (
            o.path,
            label or "?",
            formats[row],
            int(bool(o.facts and o.facts.has_grid)),
            sets.get(o.path, ""),
            audit_tables.FORMAT_VERSION,
        )
        for row, (o, label) in enumerate(zip(audit.origins, audit.labels, strict=True))
    )
    write_csv(path, ("path", "label", "page_format", "grid", "copy_set", "format"), rows)


def _auc_plot(audit: Audit, shortcuts: Shortcuts) -> Plot:
    tested = shortcuts.scores.tested_classes
    shown = sorted(
        sorted(tested, key=lambda c: -shortcuts.baselines[ALL].auc[c])[:_MAX_PLOTTED_CLASSES]
    )

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for position, (source, baseline) in enumerate(shortcuts.baselines.items()):
            rows = np.arange(len(shown)) + 0.2 * (position - 1.5)
            axes.barh(rows, baseline.auc[shown] - 0.5, 0.18, left=0.5, label=SOURCES[source])
        axes.axvline(0.5, color="0.3", linewidth=1)
        axes.axvline(CONFOUNDED_AUC, color="0.3", linestyle=":", label="Confounded from here")
        axes.set_yticks(range(len(shown)), [short(shortcuts.classes[c]) for c in shown])
        axes.set(xlabel="AUC against the other classes; 0.5 is chance")
        axes.set_xlim(min(0.45, axes.get_xlim()[0]), 1)
        axes.invert_yaxis()
        figure.legend(loc="outside lower center", ncols=5, fontsize=8, frameon=False)

    title = [f"What gives a class away without the trace: {audit_tables.title(audit)}"]
    return render("shortcuts", title, (9, 1.6 + 0.55 * len(shown)), draw)


def _margin_plot(audit: Audit) -> Plot:
    margins = np.array([np.frombuffer(o.facts.margins, np.uint8) for o in audit.origins if o.facts])
    labels = np.array(audit.labels, object)
    present = [label for label in audit.classes if label in audit.labels][:_MAX_PLOTTED_CLASSES]
    usual = margins.mean(axis=0)
    differences = [usual - margins[labels == label].mean(axis=0) for label in present]
    limit = max(np.quantile(np.abs(differences), 0.995), 4)
    columns = min(len(present), 5)
    rows = -(-len(present) // columns)

    def draw(figure: Figure) -> None:
        for position, (label, difference) in enumerate(zip(present, differences, strict=True), 1):
            axes = figure.add_subplot(rows, columns, position)
            axes.imshow(difference.reshape(MARGINS_SHAPE), cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set(xticks=[], yticks=[])
            axes.set_title(short(label), fontsize=9)

    title = ["Each class's margins against the average: red is darker, blue is lighter"]
    return render("margins", title, (9, 0.5 + rows * (0.4 + 6.5 / max(columns, 3))), draw)
