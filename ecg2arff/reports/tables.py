"""Results as tables, for any medium."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..evaluation.statistics.intervals import Interval
from ..evaluation.statistics.metrics import MAIN_METRICS, Estimate, Scores

HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
    "precision": "Precision",
    "f1": "F1",
}
_NOT_PERCENTAGES = ("kappa", "auc")


class Number(NamedTuple):
    """A figure, shown to `digits` decimals, with its deviation between folds or its interval."""

    value: float
    digits: int
    std: float = math.nan
    low: float = math.nan
    high: float = math.nan
    is_p: bool = False

    def __str__(self) -> str:
        if self.is_p and self.value < (least := 10**-self.digits):
            return f"<{least}"
        known = [f"{x:z.{self.digits}f}" for x in (self.value, self.std) if not math.isnan(x)]
        span = f" ({self.low:.{self.digits}f}-{self.high:.{self.digits}f})"
        return ("±".join(known) or "n/a") + ("" if math.isnan(self.low) else span)


Cell = str | Number


@dataclass(frozen=True)
class ResultTable:
    """`name` is for files. `context` says whose numbers these are, wherever the table goes."""

    name: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    context: dict[str, str] = field(default_factory=dict)

    @property
    def numeric_columns(self) -> list[bool]:
        return [isinstance(cell, Number) for cell in self.rows[0]]


def heading(metric: str) -> str:
    return HEADINGS[metric] + ("" if metric in _NOT_PERCENTAGES else " %")


def number(metric: str, estimate: Estimate) -> Number:
    scale, digits = (1, 3) if metric in _NOT_PERCENTAGES else (100, 1)
    return Number(estimate.mean * scale, digits, estimate.std * scale)


def p_number(p: float) -> Number:
    """A p is never shown as zero."""
    return Number(p, 3, is_p=True)


def percent(interval: Interval) -> Number:
    return Number(100 * interval.value, 1, low=100 * interval.low, high=100 * interval.high)


def main_scores(scores: Scores) -> list[Number]:
    return [number(metric, scores.estimate(metric)) for metric in MAIN_METRICS]


def confusion_table(
    caption: str, classes: Sequence[str], counts: np.ndarray, digits: int, context: dict[str, str]
) -> ResultTable:
    rows: list[list[Cell]] = [
        [label, *(Number(cell, digits) for cell in row)]
        for label, row in zip(classes, counts, strict=True)
    ]
    header = ["True class", *(f"Called {label}" for label in classes)]
    return ResultTable("confusion", caption, header, rows, context)
