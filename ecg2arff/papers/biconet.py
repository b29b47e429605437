"""ECG-BiCoNet's five scenarios (Attallah): its figures, and ours, as published and strict."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import ClassPlan
from ..engines import make_engine
from ..engines.classifiers import classifier_title
from ..errors import OptionError, WeightsError
from ..evaluation.results import Sweep
from ..evaluation.settings import PAPER_HOLDOUT, SweepSettings
from ..evaluation.study import Study
from ..evaluation.sweep import evaluate
from ..extraction.extract import extract
from ..extractors.catalogue import extractors_named, is_model_file
from ..extractors.columns import block_of
from ..extractors.extractor import Extractor, check_weights
from ..extractors.fusion import DEFAULT_WAVELET, FUSION, MEMBERS
from ..extractors.nets.names import weights_of
from ..extractors.options import NetOptions
from ..files import StrPath
from ..models.finetune.cost import seconds_to_learn
from ..models.finetune.finetune import finetune
from ..models.finetune.settings import TuneSettings, preset
from ..recipe import Recipe
from ..reports.sweep import write_results
from ..reports.tables import Cell, Number, ResultTable
from ..reports.tuning import write_tuning
from ..runtime.run import Progress, Run, worker_count
from ..steps.order import Steps
from ..tables.storage import write_arff
from ..tables.table import Table
from .base import NET_COSTS, READING_COST, VIEW, Report, Reproduction, shortcut_warnings

# Features, then accuracy in percent for LDA, SVM, Random Forest and the vote. With 3 classes the
# paper's text swaps I and II and gives III's forest 91.2; these follow its Table 3.
PUBLISHED = {
    (2, "I"): (10, 97.6, 97.6, 97.6),
    (2, "II"): (300, 98.0, 98.6, 97.6),
    (2, "III"): (310, 98.4, 98.6, 97.6),
    (2, "IV"): (204, 98.0, 98.8, 97.6, 98.8),
    (3, "I"): (15, 89.6, 89.6, 91.1),
    (3, "II"): (300, 88.7, 88.7, 88.9),
    (3, "III"): (315, 90.0, 89.9, 90.3),
    (3, "IV"): (223, 91.47, 90.0, 90.8, 91.73),
}


@dataclass(frozen=True)
class Experiment:
    classes: int
    scenario: str
    paper: Sweep
    strict: Sweep

    @property
    def folder(self) -> str:
        return f"{self.classes}class/scenario-{self.scenario}"

    def records(self) -> Iterator[dict[str, Any]]:
        features, *accuracies = PUBLISHED[self.classes, self.scenario]
        for classifier, accuracy in zip(self.paper.settings.classifiers, accuracies, strict=True):
            yield {
                "classes": self.classes,
                "scenario": "V" if classifier == "vote" else self.scenario,
                "classifier": classifier,
                "published_percent": {"features": features, "cv": accuracy},
                **{
                    protocol: sweep.record(sweep.headline, classifier)
                    | {"features": sweep.headline.features}
                    for protocol, sweep in (("paper", self.paper), ("strict", self.strict))
                },
            }


def report(
    experiments: list[Experiment], nets: Sequence[str], tuning: str, per_class: int, example: Path
) -> Report:
    records = [record for experiment in experiments for record in experiment.records()]
    strict = experiments[0].strict
    settings = strict.settings
    scored = "cross-validated" if strict.headline is strict.cv else "scored on the held-out 25%"
    return Report(
        paper="ECG-BiCoNet",
        introduction=(
            "Scenario I has the nets' class outputs; II their pooled features as Haar "
            "coefficients; III both; IV what symmetrical uncertainty keeps of III; V a vote on IV."
        ),
        warnings=[
            "Only the strict column estimates the accuracy on new sheets of this dataset. The "
            "paper protocol trains the nets and selects features on all sheets, before the folds.",
            *shortcut_warnings({e.classes: e.paper.shortcuts for e in experiments}),
        ],
        method=(
            f"Up to {per_class} sheets a class; {', '.join(nets)}; tuning: {tuning}; "
            f"{settings.folds} folds x {settings.repeats}; {settings.engine} engine; "
            f"seed {settings.seed}."
        ),
        tables=[
            ResultTable(
                "accuracy",
                f"Accuracy and features. Strict is {scored}",
                [
                    *("Classes", "Scenario", "Classifier"),
                    *("Published %", "Paper protocol %", "Strict %"),
                    *("Published features", "Paper features", "Strict features"),
                ],
                list(map(_row, records)),
            )
        ],
        links={
            f"{e.classes} classes, scenario {e.scenario}": {
                "paper protocol": f"{e.folder}/paper",
                "strict": f"{e.folder}/strict",
            }
            for e in experiments
        },
        experiments=records,
        versions=strict.versions,
        next=["explorer", example],
    )


def _row(record: dict[str, Any]) -> list[Cell]:
    published, paper, strict = (record[key] for key in ("published_percent", "paper", "strict"))
    return [
        Number(record["classes"], 0),
        record["scenario"],
        classifier_title(record["classifier"]),
        Number(published["cv"], 1),
        *(Number(100 * ours["accuracy"], 1) for ours in (paper, strict)),
        *(Number(one["features"], 0) for one in (published, paper, strict)),
    ]


logger = logging.getLogger(__name__)

TASKS = (2, 3)
PER_CLASS = 250
_MIN_PER_CLASS = 10
_CLASSIFIERS = ("lda", "svm", "rf")
# Whether each has the class outputs, the wavelet coefficients and selection. V is IV's vote.
_SCENARIOS = {
    "I": (True, False, False),
    "II": (False, True, False),
    "III": (True, True, False),
    "IV": (True, True, True),
}
_FOLD_COST = 0.0013  # core-seconds a sheet


@dataclass(frozen=True, kw_only=True)
class Biconet(Reproduction):
    """`tune` None is full tuning on a GPU, and head tuning on a CPU."""

    NAME = "biconet"
    CHEAPER = "--tune head, fewer --epochs or fewer nets cost less."

    nets: Sequence[str] = MEMBERS
    tasks: Sequence[int] = TASKS
    without: Sequence[str] = ()
    weights: Mapping[str, StrPath] = field(default_factory=dict)
    tune: str | None = None
    epochs: int | None = None
    per_class: int = PER_CLASS
    repeats: int = 1
    engine: str = "fast"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not set(self.tasks) <= set(TASKS):
            raise OptionError("ECG-BiCoNet has 2 or 3 classes")
        if any(map(is_model_file, self.nets)):
            raise OptionError("reproduce tunes its own nets; give --net a name, not a model file")
        if self.per_class < _MIN_PER_CLASS:
            raise OptionError(f"--per-class must be at least {_MIN_PER_CLASS}, to fill ten folds")
        if self.tune is None:
            is_cpu = self._chosen_device() == "cpu"
            object.__setattr__(self, "tune", "head" if is_cpu else "full")
        if self.tune == "head" and self.epochs is not None:
            raise OptionError("--epochs needs --tune full; heads are fitted to convergence")
        _ = self._members, self._tuning
        SweepSettings(repeats=self.repeats)
        make_engine(self.engine)

    @property
    def _fusion(self) -> Extractor:
        options = NetOptions(VIEW, members=self.nets, without=self.without, weights=self.weights)
        return extractors_named([FUSION], options)[0]

    @property
    def _members(self) -> Sequence[Recipe]:
        return self._fusion.recipe.members

    @property
    def _tuning(self) -> TuneSettings:
        return preset(self.NAME, vars(self)).settings

    def estimate(self) -> tuple[int, dict[str, float]]:
        sizes, cores = self._class_sizes(self.per_class), worker_count(self.jobs)
        sheets, in_tasks = int(max(map(sum, sizes))), int(sum(map(sum, sizes)))
        nets = sum(NET_COSTS.get(member.net, 0.2) for member in self._members)
        passes = sheets if self.tune == "head" else 2 * in_tasks
        folds = 2 * len(_SCENARIOS) * 10 * self.repeats * (5 if self.engine == "weka" else 1)
        seconds = {
            "extraction": (READING_COST * sheets + nets * passes) / cores,
            "classifiers": _FOLD_COST * folds * in_tasks / cores,
        }
        if self.tune == "full":
            parts = [part for size in sizes for part in (size, size * (1 - PAPER_HOLDOUT))]
            device = self._chosen_device()
            seconds["tuning"] = sum(
                seconds_to_learn(m, self._tuning, parts, device) for m in self._members
            )
        return sheets, seconds

    def run(self, folder: Path, command: str | None, progress: Progress) -> Report:

        try:
            check_weights([self._fusion])
        except WeightsError as error:
            raise WeightsError(error.missing, is_optional=True) from None
        experiments = []
        for task in self.tasks:
            tables = self._tables(task, folder / f"{task}class", command, progress)
            for scenario in _SCENARIOS:
                logger.info("%d classes, scenario %s", task, scenario)
                sweeps = {p: self._sweep(tables[p], scenario, p, progress) for p in tables}
                experiment = Experiment(task, scenario, **sweeps)
                for protocol, sweep in sweeps.items():
                    write_results(sweep, folder / experiment.folder / protocol, command)
                experiments.append(experiment)
        how = self._tuning.describe() if self.tune == "full" else "a head on each frozen net"
        nets = [member.net for member in self._members]
        example = folder / f"{self.tasks[-1]}class" / "paper.arff"
        return report(experiments, nets, how, self.per_class, example)

    def _tables(
        self, task: int, folder: Path, command: str | None, progress: Progress
    ) -> dict[str, Table]:
        """Return each protocol's features, and write those that Weka can take further."""
        sample = {"classes": ClassPlan(task), "per_class": self.per_class, "seed": self.seed}
        options: dict[str, Any] = sample | self._reading(progress) | {"view": VIEW}
        nets = [member.net for member in self._members]
        if self.tune == "head":
            table = extract(
                self.images,
                FUSION,
                members=nets,
                layer="pool,dwt",
                keep_copies=True,
                weights=self.weights,
                **options,
            )
            heads = Steps(make_engine(self.engine), heads=True)
            write_arff(
                Study.of(table).after(heads, self.seed, Run())[0].table, folder / "paper.arff"
            )
            return {"paper": table, "strict": table}
        tables = {}
        # The paper's nets see every sheet; strict ones never see the 25% that are scored.
        for protocol, holdout in (("paper", 0), ("strict", PAPER_HOLDOUT)):
            models = [folder / f"{protocol}-{net}.safetensors" for net in nets]
            for net, path in zip(nets, models, strict=True):
                tuning = finetune(
                    self.images,
                    net,
                    recipe=self.NAME,
                    epochs=self.epochs,
                    holdout=holdout,
                    weights=weights_of(net, self.weights),
                    **options,
                )
                write_tuning(tuning, path, command)
            tables[protocol] = extract(
                self.images, FUSION, members=models, keep_copies=True, **options
            )
            write_arff(tables[protocol], folder / f"{protocol}.arff")
        return tables

    def _sweep(self, table: Table, scenario: str, protocol: str, progress: Progress) -> Sweep:
        with_outputs, with_wavelets, selects = _SCENARIOS[scenario]
        is_wavelet = np.array([DEFAULT_WAVELET in block_of(a.name)[1] for a in table.attributes])
        columns = np.flatnonzero(np.where(is_wavelet, with_wavelets, with_outputs))
        sweep = evaluate(
            table.take_columns(columns),
            classifier=_CLASSIFIERS + ("vote",) * selects,
            select="su" if selects else None,
            heads=with_outputs and self.tune == "head",
            smote=False,
            protocol=protocol,
            holdout=0,
            repeats=self.repeats,
            engine=self.engine,
            seed=self.seed,
            jobs=self.jobs,
            progress=progress,
        )
        return replace(
            sweep, dataset=f"{table.name}, {len(table.classes)} classes, scenario {scenario}"
        )
