"""Results as tables, for any medium."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..evaluation.comparison import corrected_t_test
from ..evaluation.metrics import CLASS_METRICS, METRICS, Estimate, Scores
from ..evaluation.results import Evaluation, Sweep

HEADINGS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
_NOT_PERCENTAGES = ("kappa", "auc")
_MAIN_METRICS = ("accuracy", "balanced_accuracy", "kappa")


class Number(NamedTuple):
    """A figure, shown to `digits` decimals, with its deviation between folds if it has one."""

    value: float
    digits: int
    std: float = math.nan

    def __str__(self) -> str:
        known = [f"{x:z.{self.digits}f}" for x in (self.value, self.std) if not math.isnan(x)]
        return "±".join(known) or "n/a"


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


def summary_table(sweep: Sweep) -> ResultTable:
    def row(name: str, evaluation: Evaluation, scores: Scores) -> list[Cell]:
        return [name, evaluation.standing.protocol, *_main_scores(scores)]

    rows = [row(e.name, e, e.scores[sweep.chosen]) for e in sweep.evaluations]
    rows.insert(1, row("Always the largest class", sweep.headline, sweep.headline.baseline))
    return ResultTable(
        "summary",
        f"The forest of {sweep.chosen} trees",
        ["", "Protocol", *map(heading, _MAIN_METRICS)],
        rows,
        {"Dataset": sweep.title},
    )


def size_table(sweep: Sweep, with_p_values: bool = True) -> ResultTable:
    cv = sweep.cv
    rows: list[list[Cell]] = [
        [
            Number(trees, 0),
            *(number(metric, scores.estimate(metric)) for metric in METRICS),
            *[Number(cv.p_values[trees], 3)] * with_p_values,
        ]
        for trees, scores in cv.scores.items()
    ]
    header = ["Trees", *map(heading, METRICS), *["p against best"] * with_p_values]
    return ResultTable("sizes", "By forest size", header, rows, _context(sweep, cv))


def class_table(sweep: Sweep) -> ResultTable:
    scores = sweep.headline.scores[sweep.chosen]
    rows: list[list[Cell]] = [
        [
            sweep.classes[index],
            Number(counts.sum(), 0),
            *(number(metric, scores.class_estimate(metric, index)) for metric in CLASS_METRICS),
        ]
        for index, counts in zip(
            scores.tested_classes, confusion(sweep)[scores.tested_classes], strict=True
        )
    ]
    header = ["Class", "Rows", *map(heading, CLASS_METRICS)]
    caption = f"By class, {sweep.chosen} trees"
    return ResultTable("classes", caption, header, rows, _context(sweep, sweep.headline))


def confusion(sweep: Sweep) -> np.ndarray:
    """Return the headline's counts by (true, predicted) class, averaged over the repeats."""
    repeats = len({split.run for split in sweep.headline.splits})
    return sweep.headline.scores[sweep.chosen].confusions.sum(axis=0) / repeats


def confusion_table(sweep: Sweep) -> ResultTable:
    return ResultTable(
        "confusion",
        f"Confusion matrix, {sweep.chosen} trees, rows a repeat",
        ["True class", *(f"Called {label}" for label in sweep.classes)],
        [
            [label, *(Number(rows, 1) for rows in counts)]
            for label, counts in zip(sweep.classes, confusion(sweep), strict=True)
        ],
        _context(sweep, sweep.headline),
    )


def step_table(sweep: Sweep) -> ResultTable:
    rows: list[list[Cell]] = [list(step) for step in sweep.steps]
    return ResultTable("steps", "What ran where", ["Step", "Fitted on", "Run by"], rows)


def comparison_table(sweeps: list[Sweep]) -> ResultTable:
    """Compare each headline with the first file's, where both are on the same rows and folds."""
    rows: list[list[Cell]] = [
        [
            sweep.title,
            sweep.headline.title,
            Number(sweep.headline.features, 0),
            Number(sweep.chosen, 0),
            *_main_scores(sweep.headline.scores[sweep.chosen]),
            Number(_p_value(sweep, sweeps[0]), 3),
        ]
        for sweep in sweeps
    ]
    header = ["Dataset", "Scored by", "Features", "Trees", *map(heading, _MAIN_METRICS)]
    return ResultTable("comparison", "The files compared", [*header, "p against first"], rows)


def _p_value(sweep: Sweep, first: Sweep) -> float:
    both_cv = sweep.headline is sweep.cv and first.headline is first.cv
    if sweep is first or not both_cv or sweep.folds_key != first.folds_key:
        return math.nan
    mine, theirs = (s.cv.scores[s.chosen].by_fold["accuracy"] for s in (sweep, first))
    return corrected_t_test(mine, theirs, first.cv.splits)


def headline_sentence(sweep: Sweep) -> str:
    accuracy, balanced, _ = _main_scores(sweep.headline.scores[sweep.chosen])
    return (
        f"{accuracy.value:.1f}% accuracy, {balanced.value:.1f}% balanced, "
        f"with {sweep.chosen} trees. {sweep.headline.title}."
    )


def choice_sentence(sweep: Sweep) -> str:
    cv = sweep.cv
    if len(cv.scores) == 1:
        return ""
    if cv.recommended == cv.best:
        return f"Recommended: {cv.best} trees, the most accurate forest; smaller ones are worse."
    return (
        f"Recommended: {cv.recommended} trees, the smallest forest not significantly worse than "
        f"the best, of {cv.best} "
        f"(corrected resampled t-test, p = {cv.p_values[cv.recommended]:.3f})."
    )


def leak_sentences(sweep: Sweep) -> list[str]:
    return [
        f"{evaluation.title}: {'; '.join(evaluation.standing.leaks)}."
        for evaluation in sweep.evaluations
        if evaluation.standing.leaks
    ]


def size_sentence(sweep: Sweep) -> str:
    kept = f", of which PSO kept {sweep.cv.features:,.0f}" if sweep.settings.select else ""
    mean = " on average" if kept and sweep.settings.protocol == "strict" else ""
    return f"{sum(sweep.class_counts.values()):,} rows x {sweep.features:,} features{kept}{mean}"


def heading(metric: str) -> str:
    return HEADINGS[metric] + ("" if metric in _NOT_PERCENTAGES else " %")


def number(metric: str, estimate: Estimate) -> Number:
    scale, digits = (1, 3) if metric in _NOT_PERCENTAGES else (100, 1)
    return Number(estimate.mean * scale, digits, estimate.std * scale)


def _main_scores(scores: Scores) -> list[Number]:
    return [number(metric, scores.estimate(metric)) for metric in _MAIN_METRICS]


def _context(sweep: Sweep, evaluation: Evaluation) -> dict[str, str]:
    return {"Dataset": sweep.title, "Scored by": evaluation.title}
