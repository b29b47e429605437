"""The forest paper's published figures, and ours beside them."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..evaluation.results import Evaluation, Sweep
from ..reports.tables import Cell, Number, ResultTable
from .base import Report, shortcut_warnings

_METRICS = ("accuracy", "balanced_accuracy")
_NAMING = ["Net", "Classes", "Approach"]


@dataclass(frozen=True)
class Published:
    """Accuracies in percent. The paper gives hold-out figures for VGG16 only."""

    features: int
    cv: float
    holdout: float | None = None


PUBLISHED = {
    ("lenet", 3, "A"): Published(500, 81.53),
    ("lenet", 3, "B"): Published(112, 81.04),
    ("lenet", 5, "A"): Published(500, 89.37),
    ("lenet", 5, "B"): Published(134, 88.23),
    ("resnet50", 3, "A"): Published(2048, 85.10),
    ("resnet50", 3, "B"): Published(356, 85.22),
    ("resnet50", 5, "A"): Published(2048, 91.03),
    ("resnet50", 5, "B"): Published(438, 90.50),
    ("vgg16", 3, "A"): Published(4096, 87.20, 96.67),
    ("vgg16", 3, "B"): Published(805, 87.06, 96.26),
    ("vgg16", 5, "A"): Published(4096, 91.36, 94.38),
    ("vgg16", 5, "B"): Published(773, 91.13, 93.54),
}


@dataclass(frozen=True)
class Experiment:
    net: str
    classes: int
    approach: str
    paper: Sweep
    strict: Sweep

    @property
    def published(self) -> Published:
        return PUBLISHED[self.net, self.classes, self.approach]


def folder_name(net: str, classes: int, approach: str) -> str:
    return f"{net}-{classes}class-{approach}"


def report(experiments: list[Experiment], folder: Path) -> Report:
    names = [folder_name(e.net, e.classes, e.approach) for e in experiments]
    example = folder_name(experiments[-1].net, experiments[-1].classes, "A")
    return Report(
        paper="The forest paper",
        introduction=(
            "Published figures are from doi:10.1007/s11517-023-02773-7. Approach A keeps all "
            "features; B selects them with PSO. Every score is of the forest size that "
            "cross-validated best."
        ),
        warnings=[
            "Only the strict columns estimate the accuracy on new sheets of this dataset. The "
            "paper protocol balances with SMOTE before the folds, and selects on all rows.",
            *shortcut_warnings(
                {e.classes: e.strict.shortcuts for e in experiments if e.approach == "A"}
            ),
        ],
        method=_method(experiments[0].strict),
        tables=_tables(experiments),
        links={n: {"paper protocol": f"{n}/paper", "strict": f"{n}/strict"} for n in names},
        experiments=list(map(_record, experiments)),
        versions=experiments[0].strict.versions,
        next=["explorer", folder / example / f"{example}.arff"],
    )


def _tables(experiments: list[Experiment]) -> list[ResultTable]:
    def table(name: str, caption: str, header: list[str], rows: list[list[Number]]) -> ResultTable:
        named: list[list[Cell]] = [
            [e.net, Number(e.classes, 0), e.approach, *row]
            for e, row in zip(experiments, rows, strict=True)
        ]
        return ResultTable(name, caption, [*_NAMING, *header], named)

    return [
        table(
            "accuracy",
            "Accuracy: cross-validated, except that strict B is scored on the held-out 25%",
            [
                "Published %",
                "Paper protocol %",
                "Paper balanced %",
                "Strict %",
                "Strict balanced %",
            ],
            [
                [Number(e.published.cv, 2), *_percent(e.paper, e.paper.cv), *_percent(e.strict)]
                for e in experiments
            ],
        ),
        table(
            "holdout",
            "The paper protocol's forest on its held-out 25%",
            ["Published %", "Paper protocol %", "Paper balanced %"],
            [
                [Number(e.published.holdout or math.nan, 2), *_percent(e.paper, e.paper.held_out)]
                for e in experiments
            ],
        ),
        table(
            "features",
            "Features and trees",
            [
                "Published features",
                "Paper features",
                "Strict features",
                "Paper trees",
                "Strict trees",
            ],
            [
                [
                    Number(int(size), 0)
                    for size in (
                        e.published.features,
                        e.paper.features,
                        e.strict.features,
                        e.paper.chosen,
                        e.strict.chosen,
                    )
                ]
                for e in experiments
            ],
        ),
    ]


def _method(sweep: Sweep) -> str:
    settings = sweep.settings
    return (
        f"{sum(sweep.class_counts.values()):,} sheets; "
        f"{settings.folds} folds x {settings.repeats}; "
        f"{settings.trees[0]} to {settings.trees[-1]} trees; {settings.engine} engine; "
        f"seed {settings.seed}."
    )


def _record(e: Experiment) -> dict[str, Any]:
    return {
        "net": e.net,
        "classes": e.classes,
        "approach": e.approach,
        "published_percent": asdict(e.published),
        "paper": _scores(e.paper, e.paper.cv),
        "paper_holdout": _scores(e.paper, e.paper.held_out),
        "strict": _scores(e.strict),
    }


def _scores(sweep: Sweep, evaluation: Evaluation | None = None) -> dict[str, Any]:
    """Return the chosen forest's record, from the headline unless told otherwise."""
    return sweep.record(evaluation or sweep.headline) | {"features": sweep.features}


def _percent(sweep: Sweep, evaluation: Evaluation | None = None) -> list[Number]:
    record = _scores(sweep, evaluation)
    return [Number(100 * record[metric], 1) for metric in _METRICS]
