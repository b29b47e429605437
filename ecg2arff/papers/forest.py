"""Every experiment of the forest paper (doi:10.1007/s11517-023-02773-7), leaky and strict."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..classes import ClassPlan
from ..engines import make_engine
from ..errors import OptionError
from ..evaluation.results import Sweep
from ..evaluation.settings import PAPER_HOLDOUT, SweepSettings
from ..evaluation.sweep import sweep_rf
from ..evaluation.table_steps import select
from ..extraction.extract import extract_nets
from ..extractors.nets.published import net_name
from ..reports.selection import write_selection
from ..reports.sweep import write_results
from ..runtime.run import Progress, worker_count
from ..steps.pso import PsoSettings
from ..tables.groups import NO_GROUPS
from ..tables.storage import write_arff
from ..tables.table import Table
from .base import NET_COSTS, READING_COST, VIEW, Report, Reproduction
from .forest_report import Experiment, folder_name, report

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
    CHEAPER = "--engine fast, fewer --repeats, one --net or --fitness cfs cost less."

    nets: Sequence[str] = NETS
    tasks: Sequence[int] = TASKS
    repeats: int = 30
    fitness: str = "tree"
    engine: str = "sklearn"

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
