"""Every experiment of the forest paper (doi:10.1007/s11517-023-02773-7), leaky and strict."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..classes import ClassPlan, class_order
from ..engines import make_engine
from ..errors import OptionError
from ..evaluation.results import Sweep
from ..evaluation.settings import PAPER_HOLDOUT, SweepSettings
from ..evaluation.steps import select
from ..evaluation.sweep import sweep_rf
from ..features.extraction import extract_nets
from ..features.nets import recipe_for
from ..files import OUTPUT_FOLDER, fingerprint, free_path, write_text
from ..images.finding import open_images
from ..images.labelling import labels_from_folders
from ..progress import Progress
from ..reports.folder import write_results, write_selection
from ..selection.pso import PsoSettings
from ..tables.storage import write_arff
from ..tables.table import Table
from ..workers import worker_count

logger = logging.getLogger(__name__)

NETS = ("lenet", "resnet50", "vgg16")
TASKS = (3, 5)
_VIEW = "page"
_MARKER = ".ecg2arff-run"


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

# Core-seconds a sheet, as measured on the Khan dataset with the sklearn engine.
_EXTRACTION_COST = {"lenet": 0.04, "resnet50": 0.17, "vgg16": 0.6}
_TREE_SELECTION_COST = {"lenet": 0.06, "resnet50": 0.16, "vgg16": 0.21}
_FOLD_COST = 0.0008
_WEKA_SLOWNESS = {"fold": 6, "tree": 20}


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


@dataclass(frozen=True)
class Reproduction:
    """Three nets x approaches A (all features) and B (PSO) x 3 and 5 classes, or fewer."""

    images: Path
    nets: Sequence[str] = NETS
    tasks: Sequence[int] = TASKS
    repeats: int = 30
    fitness: str = "tree"
    engine: str = "sklearn"
    seed: int = 1
    jobs: int | None = None
    device: str = "auto"
    skip_bad: bool = False

    def __post_init__(self) -> None:
        nets = tuple(dict.fromkeys(recipe_for(net, _VIEW).net for net in self.nets))
        if not set(nets) <= set(NETS) or not set(self.tasks) <= set(TASKS):
            raise OptionError(
                f"the forest paper has the nets {', '.join(NETS)}, and 3 or 5 classes"
            )
        object.__setattr__(self, "nets", nets)
        # Each raises now what would otherwise come after the extraction.
        SweepSettings(repeats=self.repeats, seed=self.seed)
        PsoSettings(self.fitness)
        make_engine(self.engine)

    def estimate(self) -> tuple[int, dict[str, float]]:
        """Check the classes. Return the number of sheets, and each stage's seconds from scratch."""
        with open_images(self.images) as files:
            labels = labels_from_folders([file.path for file in files], self.images)
        for task in self.tasks:
            ClassPlan(task).classes(class_order(filter(None, labels)))
        slowness = _WEKA_SLOWNESS if self.engine == "weka" else {"fold": 1, "tree": 1}
        selections = 2 * len(self.tasks) * (self.fitness == "tree")
        folds = 4 * len(self.nets) * len(self.tasks) * 10 * self.repeats
        a_sheet = {
            "extraction": sum(_EXTRACTION_COST[net] for net in self.nets),
            "selection": sum(_TREE_SELECTION_COST[net] for net in self.nets)
            * selections
            * slowness["tree"],
            "forests": _FOLD_COST * folds * slowness["fold"],
        }
        scale = len(labels) / worker_count(self.jobs)
        return len(labels), {stage: cost * scale for stage, cost in a_sheet.items()}

    def default_folder(self) -> Path:
        """Return <source>-forest in the output folder, numbered if that holds another run."""
        key = self._key()

        def is_free_or_same_run(folder: Path) -> bool:
            marker = folder / _MARKER
            return marker.read_text() == key if marker.is_file() else not folder.exists()

        name = self.images.resolve().name.removesuffix(".zip")
        return free_path(OUTPUT_FOLDER, f"{name}-forest", "", is_free_or_same_run)

    def _key(self) -> str:
        settings = [self.nets, self.tasks, self.repeats, self.fitness, self.engine, self.seed]
        return fingerprint(str(self.images.resolve()), settings)

    def run(self, folder: Path, command: str | None, progress: Progress) -> list[Experiment]:
        """Run everything, leaving each experiment's ARFF files and reports in a subfolder."""
        tables = extract_nets(
            self.images,
            self.nets,
            view=_VIEW,
            skip_bad=self.skip_bad,
            device=self.device,
            jobs=self.jobs,
            progress=progress,
        )
        write_text(folder / _MARKER, self._key())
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
        return experiments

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
                selection = select(table, holdout=holdout, fitness=self.fitness, **shared)
                write_selection(selection, folder / f"{folder.name}-{protocol}.arff")
                rows = selection.table
            sweep = sweep_rf(rows, protocol=protocol, repeats=self.repeats, choose="best", **shared)
            sweeps[protocol] = replace(
                sweep, dataset=f"{table.name}, {len(table.classes)} classes, approach {approach}"
            )
        return sweeps


def folder_name(net: str, classes: int, approach: str) -> str:
    return f"{net}-{classes}class-{approach}"
