"""Forest sizes or classifiers over repeated cross-validation, then on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..classes import Classes
from ..datasets.patients import Groups
from ..engines import make_engine
from ..engines.classifiers import COMPARED
from ..errors import OptionError
from ..files import fingerprint
from ..runtime.cache import digest
from ..runtime.run import Progress, Run, from_arguments, no_progress
from ..steps.heads import output_names, pooled_blocks
from ..tables.table import Table
from ..text import Names
from . import protocols
from .importance import Groupings, Importances
from .no_trace import find_shortcuts, scores_without_trace
from .preparing import Source, blaming, load_study, source_name
from .results import Evaluation, Strictness, Sweep
from .runner import Outcome, Runner
from .settings import Candidate, SweepSettings
from .splitters import Split
from .statistics.metrics import Scores
from .study import Study


def sweep_rf(
    data: Source,
    *,
    trees: str | int | Sequence[int] = "10..100",
    folds: int = 10,
    repeats: int = 30,
    choose: str | None = None,
    engine: str = "fast",
    protocol: str = "strict",
    smote: bool = True,
    neighbors: int = 3,
    heads: bool = False,
    select: str | None = None,
    fitness: str = "cfs",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    holdout: float | None = None,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    ignore: Names = (),
    by: Names = (),
    leave_out: str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> Sweep:
    """Cross-validate Random Forests of several sizes. The keywords are `sweep-rf`'s options."""
    return _swept([data], locals())[0]


def sweep_files(
    sources: Sequence[Source],
    *,
    trees: str | int | Sequence[int] = "10..100",
    folds: int = 10,
    repeats: int = 30,
    choose: str | None = None,
    engine: str = "fast",
    protocol: str = "strict",
    smote: bool = True,
    neighbors: int = 3,
    heads: bool = False,
    select: str | None = None,
    fitness: str = "cfs",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    holdout: float | None = None,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    ignore: Names = (),
    by: Names = (),
    leave_out: str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> list[Sweep]:
    """Do `sweep_rf` on each source, once all have been checked."""
    return _swept(sources, locals())


def evaluate(
    data: Source,
    *,
    classifier: str | Sequence[str] = (),
    test: Source | None = None,
    trees: int | str = 100,
    folds: int = 10,
    repeats: int | None = None,
    engine: str = "fast",
    protocol: str = "strict",
    smote: bool = True,
    neighbors: int = 3,
    heads: bool = False,
    select: str | None = None,
    fitness: str = "cfs",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    holdout: float | None = None,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    ignore: Names = (),
    by: Names = (),
    leave_out: str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> Sweep:
    """Compare classifiers, by default all of ours. The keywords are `evaluate`'s options."""
    return _evaluated([data], locals())[0]


def evaluate_files(
    sources: Sequence[Source],
    *,
    classifier: str | Sequence[str] = (),
    test: Source | None = None,
    trees: int | str = 100,
    folds: int = 10,
    repeats: int | None = None,
    engine: str = "fast",
    protocol: str = "strict",
    smote: bool = True,
    neighbors: int = 3,
    heads: bool = False,
    select: str | None = None,
    fitness: str = "cfs",
    swarm: str = "geometric",
    particles: int = 20,
    iterations: int = 20,
    threshold: float | None = None,
    top: int | None = None,
    holdout: float | None = None,
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: Groups = None,
    ignore: Names = (),
    by: Names = (),
    leave_out: str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
) -> list[Sweep]:
    """Do `evaluate` on each source, once all have been checked."""
    return _evaluated(sources, locals())


def _evaluated(sources: Sequence[Source], arguments: dict[str, Any]) -> list[Sweep]:
    has_test = arguments["test"] is not None
    if has_test and (len(sources) > 1 or arguments["holdout"] or arguments["leave_out"]):
        raise OptionError(
            "--test goes with one training file, and without --holdout or --leave-out"
        )
    changes = {"classifiers": arguments["classifier"] or COMPARED}
    if arguments["repeats"] is None:  # beside a test file, the folds only choose the classifier
        changes["repeats"] = 1 if has_test else SweepSettings.repeats
    return _swept(sources, arguments | changes | ({"holdout": 0} if has_test else {}))


def _swept(sources: Sequence[Source], arguments: dict[str, Any]) -> list[Sweep]:
    settings = from_arguments(SweepSettings, arguments)
    with from_arguments(Run, arguments).on(arguments["scheduler"]) as run:
        return Sweeper(settings, run, arguments["heap"]).sweep_all(sources, arguments.get("test"))


def _names(sources: Sequence[Source]) -> list[str]:
    short = list(map(source_name, sources))
    return [
        name if short.count(name) == 1 else f"{name} ({position})"
        for position, name in enumerate(short, start=1)
    ]


def _importances(runner: Runner, outcomes: Sequence[Outcome]) -> dict[Candidate, Importances]:
    if not (runner.groupings and (measured := [one.falls for one in outcomes if one.falls.size])):
        return {}
    candidates: Sequence[Candidate] = runner.settings.classifiers or runner.settings.trees[-1:]
    return {
        candidate: runner.groupings.ranked(sums[:-1] / sums[-1])
        for candidate, sums in zip(candidates, np.sum(measured, axis=0), strict=True)
    }


class Sweeper:
    def __init__(self, settings: SweepSettings, run: Run, heap: str | None = None) -> None:
        self.settings, self.engine, self.run = settings, make_engine(settings.engine, heap), run

    def sweep_all(self, sources: Sequence[Source], test: Source | None = None) -> list[Sweep]:
        """Check every source before the first is swept."""
        names, studies, designs = _names(sources), [], []
        for source, name in zip(sources, names, strict=True):
            with blaming(name):
                studies.append(self.load(source, test))
        for study, name in zip(studies, names, strict=True):
            with blaming(name):
                designs.append(self.design(name, study))
        return list(map(self.sweep, names, studies, designs))

    def load(self, source: Source, test: Source | None = None) -> Study:
        settings = self.settings
        return load_study(
            source,
            settings.classes,
            settings.class_attribute,
            settings.groups,
            test=test,
            keep_copies=settings.protocol == "paper",
            ignore=settings.ignore,
            by=settings.by,
            leave_out=settings.leave_out,
        )

    def design(self, name: str, study: Study) -> protocols.Design:
        if self.settings.protocol == "paper":
            return protocols.paper(study, self.settings, self.engine, self.run)
        return protocols.strict(name, study, self.settings, self.engine)

    def sweep(self, name: str, study: Study, design: protocols.Design) -> Sweep:
        settings, real, table = self.settings, study.table, design.study.table
        runner = self._runner(table, design.settings)
        folds = f"Cross-validation, {settings.folds} folds x {len(design.splits) // settings.folds}"
        if settings.leave_out:
            folds = f"Each {settings.leave_out} left out in turn, {len(design.splits)} in all"
        cv = self._evaluate(
            runner, design.splits, folds, design.cv_strictness, f"Cross-validating {name}"
        )
        choices = {"largest": settings.trees[-1], "smallest": cv.recommended, "best": cv.best}
        chosen = choices[str(settings.choose)]
        folds_key = fingerprint(
            [origin.sha256 or origin.path for origin in table.origins],
            digest(table.y, design.study.is_held, *(split.test for split in design.splits)),
        )
        by = [(name, table.origins.column(name)) for name in settings.by]
        return Sweep(
            dataset=name,
            synthetic_sheets=real.from_synthetic_sheets,
            class_counts=real.class_counts,
            class_attribute=real.class_attribute.name,
            target=real.provenance.target if real.provenance else "",
            flow=study.flow,
            origins=real.origins,
            has_gaps=bool(np.isnan(real.X).any()),
            patients=len(set(real.origins.by_patient)) if real.origins.have_patients else 0,
            recordings=real.origins.recordings,
            features=len(real.attributes),
            settings=settings,
            steps=design.stages,
            cv=cv,
            chosen=chosen,
            held_out=self._evaluate_held_out(name, design, chosen),
            test_file=study.test_file,
            shortcuts=find_shortcuts(study, settings.seed, self.run),
            lacks_facts=bool(real.provenance) and not all(o.facts for o in real.origins),
            versions=runner.versions,
            folds_key=folds_key,
            key=fingerprint(runner.key, folds_key, design.cv_strictness, chosen, by),
        )

    def _runner(self, table: Table, settings: SweepSettings) -> Runner:
        names = [attribute.name for attribute in table.attributes]
        if settings.heads:
            replaced = set().union(*pooled_blocks(table.attributes).values())
            names = [name for column, name in enumerate(names) if column not in replaced]
            names += output_names(table.attributes, table.classes)
        return Runner(table, self.engine, settings, Groupings.of(names))

    def _evaluate_held_out(
        self, name: str, design: protocols.Design, chosen: Candidate
    ) -> Evaluation | None:
        study, settings = design.study, design.settings
        if not study.is_held.any():
            return None
        if isinstance(chosen, int):  # or the forest's size would be picked on these rows
            settings = replace(settings, trees=[chosen])
        split = study.held_out_split(settings.seed)
        return self._evaluate(
            self._runner(study.table, settings),
            [split],
            f"{'Test file' if study.test_file else 'Hold-out'}, {len(split.test):,} rows",
            design.held_out_strictness,
            f"Scoring the held-out rows of {name}",
        )

    def _evaluate(
        self, runner: Runner, splits: list[Split], name: str, strictness: Strictness, task: str
    ) -> Evaluation:
        outcomes = runner.run(splits, task, self.run)
        y, one_hot = runner.table.y, np.eye(len(runner.table.classes))
        is_pooled = bool(self.settings.leave_out)
        is_once = (is_pooled or len(splits) == 1) and self.settings.protocol == "strict"
        truths = [y[split.test] for split in splits]
        majorities = [np.full(len(s.test), np.bincount(y[s.train]).argmax()) for s in splits]
        return Evaluation(
            name,
            strictness,
            splits,
            runner.table.origins,
            scores={
                candidate: Scores(
                    truths, [outcome.probabilities[index] for outcome in outcomes], is_pooled
                )
                for index, candidate in enumerate(runner.settings.candidates)
            },
            baseline=Scores(truths, [one_hot[guesses] for guesses in majorities], is_pooled),
            features=float(np.mean([outcome.features for outcome in outcomes])),
            no_trace=scores_without_trace(runner.table, splits, self.settings.seed, self.run)
            if is_once
            else None,
            importances=_importances(runner, outcomes),
        )
