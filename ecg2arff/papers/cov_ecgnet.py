"""COV-ECGNet (doi:10.1007/s13755-021-00169-1): six fine-tuned nets, with 2, 3 and 5 classes."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..classes import ClassPlan
from ..errors import OptionError
from ..evaluation.statistics.intervals import RATES
from ..extractors.catalogue import extractors_named
from ..extractors.extractor import Extractor, check_weights
from ..extractors.nets.names import net_name, weights_of
from ..extractors.options import NetOptions
from ..files import StrPath
from ..models.finetune.cost import seconds_to_learn
from ..models.finetune.finetune import finetune
from ..models.finetune.results import Tuning
from ..models.finetune.settings import Testing, TuneSettings, preset
from ..reports import tuning as tuning_report
from ..reports.tables import Cell, Number, ResultTable, heading, percent
from ..reports.tuning import speed_plot, write_tuning
from ..runtime.run import Progress, worker_count
from .base import READING_COST, VIEW, Report, Reproduction, shortcut_warnings

logger = logging.getLogger(__name__)

NETS = ("resnet18", "resnet50", "resnet101", "densenet201", "inception_v3", "mobilenetv2")
TASKS = (2, 3, 5)
# The paper's text gives only each task's best net, with its accuracy in percent.
PUBLISHED = {2: ("densenet201", 99.1), 3: ("densenet201", 97.36), 5: ("inception_v3", 97.83)}


@dataclass(frozen=True, kw_only=True)
class CovEcgnet(Reproduction):
    NAME = "cov-ecgnet"
    CHEAPER = "One --net, one task of --classes, --first-folds 1 or fewer --epochs cost less."

    nets: Sequence[str] = NETS
    tasks: Sequence[int] = TASKS
    weights: Mapping[str, StrPath] = field(default_factory=dict)
    folds: int = 5
    first_folds: int | None = None
    epochs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "nets", tuple(dict.fromkeys(map(net_name, self.nets))))
        if not set(self.nets) <= set(NETS):
            raise OptionError(f"COV-ECGNet has the nets {', '.join(NETS)}")
        Testing(self.folds, self.first_folds)
        _ = self._nets, self._settings

    @property
    def _nets(self) -> list[Extractor]:
        return extractors_named(self.nets, NetOptions(VIEW, weights=self.weights))

    @property
    def _settings(self) -> TuneSettings:
        return preset(self.NAME, vars(self)).settings

    def estimate(self) -> tuple[int, dict[str, float]]:
        sizes, device = self._class_sizes(), self._chosen_device()
        sheets = int(max(map(sum, sizes)))
        parts = [size * (1 - 1 / self.folds) for size in sizes] * (self.first_folds or self.folds)
        recipes = (net.recipe for net in self._nets)
        tuning = {r.net: seconds_to_learn(r, self._settings, parts, device) for r in recipes}
        return sheets, {"reading": READING_COST * sheets / worker_count(self.jobs)} | tuning

    def run(self, folder: Path, command: str | None, progress: Progress) -> Report:

        check_weights(self._nets)
        tunings = {}
        for task, net in itertools.product(self.tasks, self.nets):
            logger.info("%s, %d classes", net, task)
            tuning = finetune(
                self.images,
                net,
                recipe=self.NAME,
                classes=ClassPlan(task),
                weights=weights_of(net, self.weights),
                folds=self.folds,
                first_folds=self.first_folds or self.folds,
                epochs=self.epochs,
                seed=self.seed,
                **self._reading(progress),
            )
            name = f"{net}-{task}class"
            model, *_ = write_tuning(tuning, folder / f"{name}.safetensors", command)
            tunings[name] = tuning.without_weights()
        return _report(tunings, model)


def _report(by_name: dict[str, Tuning], example: Path) -> Report:
    tunings = list(by_name.values())
    first = tunings[0]
    naming = ["Classes", "Net"]
    return Report(
        paper="COV-ECGNet",
        introduction=(
            "Published figures are from doi:10.1007/s13755-021-00169-1, and are those of each "
            "task's best net. Brackets hold 95% intervals. Each model file is the first fold's."
        ),
        warnings=shortcut_warnings({len(tuning.classes): tuning.shortcuts for tuning in tunings}),
        method=(
            f"{first.scored_by.rpartition(',')[0]} (strict); {first.settings.describe()}; "
            f"{first.final.device}; seed {first.settings.seed}."
        ),
        tables=[
            ResultTable(
                "accuracy",
                "Accuracy on sheets that the net never saw",
                [
                    *naming,
                    "Published best %",
                    "Accuracy %",
                    "Balanced accuracy %",
                    "Test sheets",
                    "Image ms",
                ],
                list(map(_accuracy_row, tunings)),
            ),
            ResultTable(
                "rates",
                "Means by class size, as the paper gives them",
                [*naming, *map(heading, RATES)],
                [[*_names(t), *map(percent, t.figures.weighted.values())] for t in tunings],
            ),
        ],
        links={name: {"report": f"{name}-report"} for name in by_name},
        experiments=[
            {
                "net": t.recipe.net,
                "classes": len(t.classes),
                "published_percent": dict(
                    zip(("net", "cv"), PUBLISHED[len(t.classes)], strict=True)
                ),
                "strict": tuning_report.record(t),
            }
            for t in tunings
        ],
        versions=first.versions,
        next=["explain", example, "YOUR_SHEET"],
        plots=[speed_plot(tunings)],
    )


def _names(tuning: Tuning) -> list[Cell]:
    return [Number(len(tuning.classes), 0), tuning.recipe.net]


def _accuracy_row(tuning: Tuning) -> list[Cell]:
    found = tuning.figures
    return [
        *_names(tuning),
        Number(PUBLISHED[len(tuning.classes)][1], 2),
        percent(found.accuracy),
        percent(found.overall["sensitivity"]),
        Number(len(tuning.test_rows), 0),
        Number(1000 * tuning.seconds_an_image, 0),
    ]
