"""Results as tables of text, for any medium."""

import math
from dataclasses import dataclass

from ..evaluation.metrics import CLASS_METRICS, METRICS, Estimate
from ..evaluation.results import Sweep

HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
_NOT_PERCENTAGES = ("kappa", "auc")


@dataclass(frozen=True)
class TextTable:
    caption: str
    header: list[str]
    rows: list[list[str]]


def size_table(sweep: Sweep) -> TextTable:
    return TextTable(
        "By forest size: mean ± deviation between folds; classes weigh equally",
        ["Trees", *map(heading, METRICS)],
        [
            [str(trees), *(cell(metric, scores.estimate(metric)) for metric in METRICS)]
            for trees, scores in sweep.scores.items()
        ],
    )


def class_table(sweep: Sweep, trees: int) -> TextTable:
    scores = sweep.scores[trees]
    return TextTable(
        f"By class, with {trees} trees",
        ["Class", "Rows", *map(heading, CLASS_METRICS)],
        [
            [
                label,
                f"{sweep.class_counts[label]:,}",
                *(cell(metric, scores.class_estimate(metric, index)) for metric in CLASS_METRICS),
            ]
            for index, label in sweep.tested_classes.items()
        ],
    )


def heading(metric: str) -> str:
    return HEADINGS[metric] + ("" if metric in _NOT_PERCENTAGES else " %")


def cell(metric: str, estimate: Estimate) -> str:
    scale, digits = (1, 3) if metric in _NOT_PERCENTAGES else (100, 1)
    known = [f"{value * scale:.{digits}f}" for value in estimate if not math.isnan(value)]
    return "±".join(known) or "n/a"
