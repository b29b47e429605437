"""The forest paper (doi:10.1007/s11517-023-02773-7): its figures, and ours, leaky and strict."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..classes import ClassPlan
from ..datasets.patients import NO_GROUPS
from ..engines import make_engine
from ..errors import OptionError
from ..evaluation.results import Evaluation, Sweep
from ..evaluation.settings import PAPER_HOLDOUT, SweepSettings
from ..evaluation.sweep import sweep_rf
from ..evaluation.table_steps import select
from ..extraction.extract import extract_nets
from ..extractors.nets.names import net_name
from ..reports.selection import write_selection
from ..reports.sweep import write_results
from ..reports.tables import Cell, Number, ResultTable
from ..runtime.run import Progress, worker_count
from ..steps.pso import PsoSettings
from ..tables.storage import write_arff
from ..tables.table import Table
from .base import NET_COSTS, READING_COST, VIEW, Report, Reproduction, shortcut_warnings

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


logger = logging.getLogger(__name__)

NETS = ("lenet", "resnet50", "vgg16")
TASKS = (3, 5)


# Core-seconds a sheet, as measured on the Khan dataset with the sklearn engine.
_TREE_SELECTION_COST = {"lenet": 0.06, "resnet50": 0.16, "vgg16": 0.21}
_FOLD_COST = 0.0008
_SLOWNESS = {"sklearn": (1, 1), "weka": (6, 20), "fast": (0.2, 0.12)}  # of a fold, and of a tree


@dataclass(frozen=True, kw_only=True)
class Forest(Reproduction):
    """Three nets x approaches A (all features) and B (PSO) x 3 and 5 classes, or fewer."""

    NAME = "forest"
    CHEAPER = "Fewer --repeats, one --net or --fitness cfs cost less."

    nets: Sequence[str] = NETS
    tasks: Sequence[int] = TASKS
    repeats: int = 30
    fitness: str = "tree"
    engine: str = "fast"

    def __post_init__(self) -> None:
        super().__post_init__()
        nets = tuple(dict.fromkeys(map(net_name, self.nets)))
        if not set(nets) <= set(NETS) or not set(self.tasks) <= set(TASKS):
            raise OptionError(
                f"the forest paper has the nets {', '.join(NETS)}, and 3 or 5 classes"
            )
        object.__setattr__(self, "nets", nets)
        SweepSettings(repeats=self.repeats)
        PsoSettings(self.fitness)
        make_engine(self.engine)

    def estimate(self) -> tuple[int, dict[str, float]]:
        sheets = int(self._class_sizes()[0].sum())
        slow_fold, slow_tree = _SLOWNESS[self.engine]
        selections = 2 * len(self.tasks) * (self.fitness == "tree")
        folds = 4 * len(self.nets) * len(self.tasks) * 10 * self.repeats
        a_sheet = {
            "extraction": READING_COST + sum(NET_COSTS[net] for net in self.nets),
            "selection": sum(_TREE_SELECTION_COST[net] for net in self.nets)
            * selections
            * slow_tree,
            "forests": _FOLD_COST * folds * slow_fold,
        }
        scale = sheets / worker_count(self.jobs)
        return sheets, {stage: cost * scale for stage, cost in a_sheet.items()}

    def run(self, folder: Path, command: str | None, progress: Progress) -> Report:
        tables = extract_nets(
            self.images, self.nets, view=VIEW, keep_copies=True, **self._reading(progress)
        )
        experiments = []
        for net, table in zip(self.nets, tables, strict=True):
            for task, approach in itertools.product(self.tasks, "AB"):
                logger.info("%s, %d classes, approach %s", net, task, approach)
                name = folder_name(net, task, approach)
                sweeps = self._sweeps(
                    table.with_classes(ClassPlan(task)), approach, folder / name, progress
                )
                for protocol, sweep in sweeps.items():
                    write_results(sweep, folder / name / protocol, command)
                experiments.append(Experiment(net, task, approach, **sweeps))
        return report(experiments, folder)

    def _sweeps(
        self, table: Table, approach: str, folder: Path, progress: Progress
    ) -> dict[str, Sweep]:
        shared: dict[str, Any] = {
            "engine": self.engine,
            "seed": self.seed,
            "jobs": self.jobs,
            "progress": progress,
        }
        if approach == "A":
            write_arff(table, folder / f"{folder.name}.arff")
        sweeps = {}
        # The paper selects on all rows; strict selects on 75% and scores the other 25%.
        for protocol, holdout in (("paper", 0), ("strict", PAPER_HOLDOUT)):
            rows = table
            if approach == "B":
                groups = NO_GROUPS if protocol == "paper" else None  # which keeps the copies
                selection = select(
                    table, holdout=holdout, groups=groups, fitness=self.fitness, **shared
                )
                write_selection(selection, folder / f"{folder.name}-{protocol}.arff")
                rows = selection.table
            sweep = sweep_rf(rows, protocol=protocol, repeats=self.repeats, choose="best", **shared)
            sweeps[protocol] = replace(
                sweep, dataset=f"{table.name}, {len(table.classes)} classes, approach {approach}"
            )
        return sweeps
