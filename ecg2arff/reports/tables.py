"""Results as tables, for any medium."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..evaluation.statistics.intervals import Interval, Intervals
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
DASH = "\N{EN DASH}"
_NOT_PERCENTAGES = ("kappa", "auc")


class Number(NamedTuple):
    """A figure, shown to `digits` decimals, with its interval, or else its deviation."""

    value: float
    digits: int
    std: float = math.nan
    low: float = math.nan
    high: float = math.nan
    is_p: bool = False

    def __str__(self) -> str:
        if self.is_p and self.value < (least := 10**-self.digits):
            return f"<{least}"
        value, std, low, high = (
            f"{x:z.{self.digits}f}" for x in (self.value, self.std, self.low, self.high)
        )
        if math.isnan(self.value):
            return "n/a"
        if not math.isnan(self.low):
            return f"{value} ({low}{' to ' if low.startswith('-') else DASH}{high})"
        return value if math.isnan(self.std) else f"{value}±{std}"

    @property
    def alone(self) -> "Number":
        return Number(self.value, self.digits)


Cell = str | Number


@dataclass(frozen=True)
class ResultTable:
    """`name` is for files. `context` says whose numbers these are, wherever the table goes.

    Only the CSV has the rows after `most_shown`.
    """

    name: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    context: dict[str, str] = field(default_factory=dict)
    most_shown: int | None = None

    @property
    def shown_rows(self) -> list[list[Cell]]:
        return self.rows[: self.most_shown]

    @property
    def full_caption(self) -> str:
        return ". ".join([self.caption, *self.context.values()]) + "."

    @property
    def numeric_columns(self) -> list[bool]:
        return [isinstance(cell, Number) for cell in self.rows[0]]


def heading(metric: str) -> str:
    return HEADINGS[metric] + ("" if metric in _NOT_PERCENTAGES else " %")


def number(metric: str, estimate: Estimate | None, interval: Interval | None = None) -> Number:
    """The interval's own value counts, if there is one."""
    scale, digits = (1, 3) if metric in _NOT_PERCENTAGES else (100, 1)
    mean, std = estimate or (math.nan, math.nan)
    value, low, high = interval or (mean, math.nan, math.nan)
    return Number(value * scale, digits, std * scale, low * scale, high * scale)


def p_number(p: float) -> Number:
    """A p is never shown as zero."""
    return Number(p, 3, is_p=True)


def percent(interval: Interval) -> Number:
    return Number(100 * interval.value, 1, low=100 * interval.low, high=100 * interval.high)


def main_scores(scores: Scores | None, found: Intervals | None = None) -> list[Number]:
    return [
        number(
            metric,
            scores.estimate(metric) if scores else None,
            found.overall[metric] if found else None,
        )
        for metric in MAIN_METRICS
    ]


def accuracies_in_words(accuracy: Interval, balanced: Interval) -> str:
    def ends(one: Interval) -> str:
        return f"{100 * one.low:.1f} to {100 * one.high:.1f}"

    return (
        f"{accuracy.value:.1%} accuracy (95% interval {ends(accuracy)}), "
        f"{balanced.value:.1%} balanced ({ends(balanced)})"
    )


def confusion_table(
    caption: str, classes: Sequence[str], counts: np.ndarray, digits: int, context: dict[str, str]
) -> ResultTable:
    rows: list[list[Cell]] = [
        [label, *(Number(cell, digits) for cell in row)]
        for label, row in zip(classes, counts, strict=True)
    ]
    header = ["True class", *(f"Called {label}" for label in classes)]
    return ResultTable("confusion", caption, header, rows, context)
