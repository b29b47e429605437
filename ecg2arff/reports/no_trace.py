"""The no-trace baseline, as every report shows it."""

import math
from collections.abc import Sequence
from typing import Any

from ..errors import count, some
from ..evaluation.headline import Headline
from ..evaluation.no_trace import ALL, SETTINGS, Shortcuts
from ..evaluation.statistics.intervals import Intervals
from ..evaluation.statistics.metrics import MAIN_METRICS
from .tables import Cell, accuracies_in_words

NO_TRACE = "Without the trace"
_TELLERS = {
    "file": "the file's properties",
    "margins": "the margins",
    "paper": "paper, grid and layout",
    SETTINGS: "the signal's filter and overall scale",
    ALL: "all that it sees together",
}


_MAY_BE_SETTINGS = (
    "Unless its hearts truly differ that much in voltage, its score is about the machine's filter "
    "or gain."
)


def no_trace_sentence(found: Intervals, scored_by: str) -> str:
    scores = accuracies_in_words(found.accuracy, found.overall["balanced_accuracy"])
    return f"{NO_TRACE}: {scores}, from file, paper and the machine's settings alone. {scored_by}."


def without_confounds_sentence(shortcuts: Shortcuts | None, figures: Headline | None) -> str:
    if shortcuts is None or figures is None:
        return ""
    parts = [f"the confounded {some(shortcuts.confounded)}"] if shortcuts.confounded else []
    if shortcuts.formats:
        parts.append("the page formats that give a label away")
    if shortcuts.layouts:
        parts.append("the layouts that rule a class out")
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
    return (
        f"Without {listed}: {headline_in_words(figures)}, on "
        f"{count(figures.recordings, 'recording')}."
    )


def headline_in_words(figures: Headline) -> str:
    return accuracies_in_words(figures.interval("accuracy"), figures.interval("balanced_accuracy"))


def headline_record(figures: Headline | None) -> dict[str, Any] | None:
    if figures is None:
        return None
    auc = None if math.isnan(figures.auc) else figures.auc
    record = figures._asdict() | {"auc": auc}
    return {key: list(one) if isinstance(one, tuple) else one for key, one in record.items()}


def confounded_sentences(shortcuts: Shortcuts | None) -> list[str]:
    if shortcuts is None:
        return []
    strongest = {label: shortcuts.strongest(label) for label in shortcuts.confounded}
    return (
        [
            f"The class {label} is confounded: without the trace it is told from the rest by "
            f"{_TELLERS[source]} (AUC {auc:.3f}). "
            + (
                _MAY_BE_SETTINGS
                if source == SETTINGS
                else "Its score is no evidence about the heart."
            )
            for label, (source, auc) in strongest.items()
        ]
        + [
            f"A page format gives the class {one.label} away: {one.labelled:,} of the "
            f"{len(one.images):,} sheets of its kind (typically {one.description}) have that "
            "label. Their score is no evidence about the heart."
            for one in shortcuts.formats
        ]
        + [
            f"The layout of the leads rules out {some(one.absent)}: hardly any of the "
            f"{len(one.images):,} sheets with {one.rows} rows of traces has that label. Their "
            "score is partly about the layout."
            for one in shortcuts.layouts
        ]
        + [
            f"The class {label} may be confounded: without the trace its AUC is "
            f"{shortcuts.strongest(label)[1]:.3f}, but there are too few sheets to rule out chance."
            for label in shortcuts.suspected
        ]
    )


def confounded_column(
    shortcuts: Shortcuts | None, labels: Sequence[str]
) -> tuple[list[str], list[list[Cell]]]:
    """Return a heading and each class's cell, or none if no class is confounded."""
    confounded = shortcuts.confounded if shortcuts else ()
    cells: list[list[Cell]] = [
        ["confounded" if label in confounded else ""] * bool(confounded) for label in labels
    ]
    return ["Warning"] * bool(confounded), cells


def shortcut_record(shortcuts: Shortcuts | None) -> dict[str, Any]:
    if shortcuts is None:
        return dict.fromkeys(
            ("no_trace", "confounded_classes", "confounded_formats", "confounded_layouts")
        )
    records = {
        source: {metric: baseline.scores.estimate(metric).mean for metric in MAIN_METRICS}
        | {
            "per_class": {
                label: {"auc": float(auc), "p": float(p)}
                for label, auc, p in zip(
                    shortcuts.classes, baseline.auc, baseline.p_values, strict=True
                )
                if not math.isnan(auc)
            }
        }
        for source, baseline in shortcuts.baselines.items()
    }
    formats = [
        {
            "label": f.label,
            "description": f.description,
            "sheets": len(f.images),
        }
        for f in shortcuts.formats
    ]
    return {
        "no_trace": records,
        "confounded_classes": list(shortcuts.confounded),
        "confounded_formats": formats,
        "confounded_layouts": [
            {"rows": one.rows, "absent_classes": list(one.absent), "sheets": len(one.images)}
            for one in shortcuts.layouts
        ],
    }
