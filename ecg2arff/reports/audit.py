"""An audit's report: its sentences, tables, plots and record."""

from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..audit.audit import MAX_PICTURED, MAX_PICTURED_COPIES, Audit
from ..csvfiles import write_csv
from ..errors import count, some
from ..evaluation.no_trace import ALL, CONFOUNDED_AUC, SIGNIFICANCE, SOURCES, Shortcuts
from ..evaluation.results import dataset_title
from ..evaluation.statistics.metrics import MAIN_METRICS
from ..files import OUTPUT_FOLDER, StrPath, write_json
from ..sheets.facts import MARGINS_SHAPE
from ..sheets.page_formats import Format
from ..version import __version__
from .export import write_exhibits, write_page
from .kinds import AUDIT
from .no_trace import confounded_sentences, no_trace_sentence, shortcut_record
from .plots import WIDE, Plot, render, short
from .tables import Cell, Number, ResultTable, heading, main_scores, p_number

_MAX_PLOTTED_CLASSES, _MOST_LISTED = 20, 100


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
    page, summary_file, sheets = (folder / name for name in AUDIT.files)
    write_json(summary_file, summary(audit, command))
    _write_sheets(audit, sheets)
    tables = audit_tables(audit)
    plots = [_auc_plot(audit, audit.shortcuts), _margin_plot(audit)] if audit.shortcuts else []
    write_exhibits(tables, plots, folder)
    write_page(
        page,
        "audit.html",
        audit=audit,
        dataset=title(audit),
        warnings=len(confounded_sentences(audit.shortcuts)),
        verdict=verdict(audit),
        tables={table.name: table for table in tables},
        plots={plot.name: plot for plot in plots},
        most_sets=MAX_PICTURED,
        most_copies=MAX_PICTURED_COPIES,
        command=command,
        versions={
            "ecg2arff": __version__,
            **{name: version(name) for name in ("scikit-learn", "numba")},
        },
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
            FORMAT_VERSION,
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
            step = 0.8 / len(shortcuts.baselines)
            rows = np.arange(len(shown)) + step * (position + 0.5) - 0.4
            axes.barh(rows, baseline.auc[shown] - 0.5, 0.9 * step, left=0.5, label=SOURCES[source])
        axes.axvline(0.5, color="0.3", linewidth=1)
        axes.axvline(CONFOUNDED_AUC, color="0.3", linestyle=":", label="Confounded from here")
        axes.set_yticks(range(len(shown)), [short(shortcuts.classes[c]) for c in shown])
        axes.set(xlabel="AUC against the other classes; 0.5 is chance")
        axes.set_xlim(min(0.45, axes.get_xlim()[0]), 1)
        axes.invert_yaxis()
        figure.legend(loc="outside lower center", ncols=3, fontsize=6.5)

    titles = [f"What gives a class away without the trace: {title(audit)}"]
    return render("shortcuts", titles, (WIDE, 1 + 0.45 * len(shown)), draw)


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
            axes.spines[:].set_visible(True)
            axes.set_title(short(label))

    titles = ["Each class's margins against the average: red is darker, blue is lighter"]
    return render("margins", titles, (WIDE, rows * (0.3 + 5.2 / max(columns, 3))), draw)


FORMAT_VERSION = 1


def title(audit: Audit) -> str:
    return dataset_title(audit.source, audit.synthetic_sheets)


def verdict(audit: Audit) -> list[str]:
    return [*_on_shortcuts(audit.shortcuts), _on_copies(audit), *_on_grids(audit)]


def _on_shortcuts(shortcuts: Shortcuts | None) -> list[str]:
    if shortcuts is None:
        return ["Shortcuts were not tested: that takes two classes and five distinct sheets."]
    lines = confounded_sentences(shortcuts) or [
        f"No class is confounded: without the trace, none reaches an AUC of {CONFOUNDED_AUC}."
    ]
    partly = [
        f"{label} {shortcuts.strongest(label)[1]:.3f}"
        for index, label in enumerate(shortcuts.classes)
        if label not in shortcuts.confounded
        and any(one.p_values[index] < SIGNIFICANCE for one in shortcuts.baselines.values())
    ]
    if partly:
        lines.append(
            f"File, page or settings partly give away, by AUC: {some(partly, 10)}. Chance is 0.5."
        )
    return [*lines, no_trace_sentence(shortcuts.intervals, shortcuts.title)]


def _on_copies(audit: Audit) -> str:
    if not audit.copies:
        return "No sheet is a copy of another."
    exact = sum(copies.is_exact for copies in audit.copies)
    conflicts = len(audit.label_conflicts)
    return (
        f"{count(len(audit.copies), 'recording')} with copies: {exact} as identical files, "
        f"{len(audit.copies) - exact} with the same ink in other bytes. "
        + (
            f"{conflicts} of them under different labels, which needs correcting. "
            * bool(conflicts)
        )
        + "extract keeps one row of each."
    )


def _on_grids(audit: Audit) -> list[str]:
    return [f"No grid was found on {count(len(audit.gridless), 'sheet')}."] * bool(audit.gridless)


def audit_tables(audit: Audit) -> list[ResultTable]:
    tables = [_format_table(audit)]
    if audit.shortcuts:
        tables = [*_baseline_tables(audit.shortcuts), *tables, _recall_table(audit)]
    return tables + ([_copy_table(audit)] if audit.copies else [])


def _baseline_tables(shortcuts: Shortcuts) -> list[ResultTable]:
    baselines, context = shortcuts.baselines, {"Scored by": shortcuts.title}
    overall: list[list[Cell]] = [[SOURCES[s], *main_scores(b.scores)] for s, b in baselines.items()]
    by_class: list[list[Cell]] = [
        [
            shortcuts.classes[index],
            *(Number(baseline.auc[index], 3) for baseline in baselines.values()),
            p_number(min(baseline.p_values[index] for baseline in baselines.values())),
            "confounded" if shortcuts.classes[index] in shortcuts.confounded else "",
        ]
        for index in shortcuts.scores.tested_classes
    ]
    aucs = [f"{source.capitalize()} AUC" for source in baselines]
    return [
        ResultTable(
            "baselines",
            "Forests that never see the trace",
            ["Sees", *map(heading, MAIN_METRICS)],
            overall,
            context,
        ),
        ResultTable(
            "shortcuts",
            "Each class against the rest, without the trace",
            ["Class", *aucs, "p, if only chance", "Verdict"],
            by_class,
            context,
        ),
    ]


def _class_counts(audit: Audit, page_format: Format) -> dict[str, int]:
    counts = Counter(audit.labels[row] for row in page_format.rows)
    return {label: counts[label] for label in audit.classes if label in audit.labels}


def _format_table(audit: Audit) -> ResultTable:
    rows: list[list[Cell]] = [
        [
            one.name,
            one.description,
            *(Number(sheets, 0) for sheets in (len(one.rows), *_class_counts(audit, one).values())),
        ]
        for one in audit.formats
    ]
    header = ["Format", "Typical page", "Sheets", *_class_counts(audit, audit.formats[0])]
    return ResultTable("formats", "Page formats by class", header, rows)


def _recalls(audit: Audit, page_format: Format) -> dict[str, dict[str, float]]:
    """Return, for each class in the format, the share that each predictor recognises."""
    return {
        label: {
            name: sum(guesses[row] == label == audit.labels[row] for row in page_format.rows)
            / total
            for name, guesses in audit.predictions.items()
        }
        for label, total in _class_counts(audit, page_format).items()
        if total
    }


def _recall_table(audit: Audit) -> ResultTable:
    rows: list[list[Cell]] = [
        [
            label,
            one.name,
            Number(_class_counts(audit, one)[label], 0),
            *(Number(100 * recall, 1) for recall in recalls.values()),
        ]
        for one in audit.formats
        for label, recalls in _recalls(audit, one).items()
    ]
    rows.sort(key=lambda row: audit.classes.index(str(row[0])))
    header = ["Class", "Format", "Sheets", *(f"Recall, {name} %" for name in audit.predictions)]
    return ResultTable("recall", "Each class's recall among sheets of one format", header, rows)


def _copy_table(audit: Audit) -> ResultTable:
    rows: list[list[Cell]] = [
        [Number(number, 0), "identical" if copies.is_exact else "same ink", label or "?", path]
        for number, copies in enumerate(audit.copies, start=1)
        for path, label in zip(copies.paths, copies.labels, strict=True)
    ]
    return ResultTable(
        "copies", "Copies", ["Set", "Kind", "Label", "Path"], rows, most_shown=_MOST_LISTED
    )


def summary(audit: Audit, command: str | None) -> dict[str, Any]:
    shortcuts = shortcut_record(audit.shortcuts)
    return {
        "format": FORMAT_VERSION,
        "verdict": verdict(audit),
        "duplicates": audit.duplicates,
        "exact_duplicates": [copies.paths for copies in audit.copies if copies.is_exact],
        "label_conflicts": audit.label_conflicts,
        "confounded_classes": audit.confounded_classes,
        "confounded_formats": shortcuts["confounded_formats"] or [],
        "confounded_layouts": shortcuts["confounded_layouts"] or [],
        "no_trace": shortcuts["no_trace"],
        "formats": [
            {
                "name": one.name,
                "description": one.description,
                "example": audit.origins[one.example].path,
                "sheets": len(one.rows),
                "classes": _class_counts(audit, one),
                "recall": _recalls(audit, one),
            }
            for one in audit.formats
        ],
        "no_grid": audit.gridless,
        "sheets": len(audit.origins),
        "recordings": audit.origins.recordings,
        "synthetic_sheets": audit.synthetic_sheets,
        "command": command,
        "key": audit.key,
    }
