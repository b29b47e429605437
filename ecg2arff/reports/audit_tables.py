"""An audit's findings as tables, sentences and a record."""

from collections import Counter
from typing import Any

from ..audit.audit import Audit
from ..errors import count, some
from ..evaluation.no_trace import CONFOUNDED_AUC, SIGNIFICANCE, SOURCES, Shortcuts
from ..evaluation.results import dataset_title
from ..evaluation.statistics.metrics import MAIN_METRICS
from ..inputs.sheets.page_formats import Format
from .no_trace import confounded_sentences, no_trace_sentence, shortcut_record
from .tables import Cell, Number, ResultTable, heading, main_scores, p_number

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
        lines.append(f"The page partly gives away, by AUC: {some(partly, 10)}. Chance is 0.5.")
    return [*lines, no_trace_sentence(shortcuts)]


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
            ["Class", *aucs, "Least p", "Verdict"],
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
    return ResultTable("copies", "Copies", ["Set", "Kind", "Label", "Path"], rows)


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
