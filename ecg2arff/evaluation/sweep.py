"""Forest sizes or classifiers over repeated cross-validation, then on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..engines import make_engine
from ..engines.classifiers import CLASSIFIERS
from ..errors import OptionError
from ..files import fingerprint
from ..runtime.cache import digest
from ..runtime.run import Progress, Run, no_progress
from ..tables.copies import count_recordings
from ..tables.groups import NO_GROUPS
from . import protocols
from .no_trace import find_shortcuts
from .preparing import Source, Study, blaming, load_study, source_name
from .results import Evaluation, Strictness, Sweep
from .runner import Runner
from .settings import Candidate, SweepSettings
from .splitters import Split, once_a_recording
from .statistics.metrics import Scores


def sweep_rf(data: Source, **options: Any) -> Sweep:
    """Sweep one Table or ARFF file. Takes the options of `sweep_files`."""
    return sweep_files([data], **options)[0]


def evaluate(data: Source, **options: Any) -> Sweep:
    """Compare classifiers on one Table or ARFF file. Takes the options of `evaluate_files`."""
    return evaluate_files([data], **options)[0]


def evaluate_files(
    sources: Sequence[Source],
    *,
    classifier: str | Sequence[str] = (),
    test: Source | None = None,
    trees: int | str = 100,
    repeats: int | None = None,
    **options: Any,
) -> list[Sweep]:
    """Compare classifiers, by default all of ours. Takes the options of `sweep_files` too."""
    if test is not None:
        if len(sources) > 1 or options.get("holdout"):
            raise OptionError("--test goes with one training file, and without --holdout")
        options["holdout"] = 0
    if repeats is None:  # beside a test file, the folds only choose the headline's classifier
        repeats = SweepSettings.repeats if test is None else 1
    classifiers = classifier or tuple(CLASSIFIERS)
    return sweep_files(
        sources, classifiers=classifiers, test=test, trees=trees, repeats=repeats, **options
    )


def sweep_files(
    sources: Sequence[Source],
    *,
    test: Source | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    heap: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Sweep]:
    """Sweep each source, once all have been checked. `options` are the fields of SweepSettings."""
    with Run(jobs, progress).on(scheduler) as run:
        return Sweeper(SweepSettings(**options), run, heap).sweep_all(sources, test)


def _names(sources: Sequence[Source]) -> list[str]:
    short = list(map(source_name, sources))
    return [
        name if short.count(name) == 1 else f"{name} ({position})"
        for position, name in enumerate(short, start=1)
    ]


class Sweeper:
    def __init__(self, settings: SweepSettings, run: Run, heap: str | None = None) -> None:
        self._settings, self._engine, self._run = settings, make_engine(settings.engine, heap), run

    def sweep_all(self, sources: Sequence[Source], test: Source | None = None) -> list[Sweep]:
        settings, names, studies, designs = self._settings, _names(sources), [], []
        for source, name in zip(sources, names, strict=True):
            with blaming(name):
                study = load_study(
                    source,
                    settings.classes,
                    settings.class_attribute,
                    settings.groups,
                    test,
                    settings.protocol == "paper",
                )
                studies.append(self.holding_out(study))
        for study, name in zip(studies, names, strict=True):
            with blaming(name):
                designs.append(self.design(name, study))
        return list(map(self.sweep, names, studies, designs))

    def holding_out(self, study: Study) -> Study:
        """The paper protocol holds rows out later, once its steps have seen them."""
        settings = self._settings
        if settings.protocol == "paper":
            return study
        return study.holding_out(settings.holdout or 0, settings.seed, settings.groups == NO_GROUPS)

    def design(self, name: str, study: Study) -> protocols.Design:
        settings = self._settings
        if settings.protocol == "paper":
            return protocols.paper(study, settings, self._engine, self._run)
        return protocols.strict(name, study, settings, self._engine)

    def sweep(self, name: str, study: Study, design: protocols.Design) -> Sweep:
        settings = self._settings
        trial = Runner(replace(design.table, held_out=None), self._engine, design.settings)
        folds = f"Cross-validation, {settings.folds} folds x {len(design.splits) // settings.folds}"
        cv = self._evaluate(
            trial, design.splits, folds, design.cv_strictness, f"Cross-validating {name}"
        )
        choices = {"largest": settings.trees[-1], "smallest": cv.recommended, "best": cv.best}
        chosen = choices[str(settings.choose)]
        held_out = self._evaluate_held_out(name, study, design, chosen)
        real = [table for table in (study.table, study.table.held_out) if table is not None]
        classes = study.table.classes
        folds_key = fingerprint(
            [origin.sha256 or origin.path for origin in design.table.origins or ()],
            digest(design.table.y, *(split.test for split in design.splits)),
        )
        test = design.table.held_out
        held_out_key = None if test is None else digest(test.X, test.y)
        return Sweep(
            dataset=name,
            synthetic_sheets=study.table.from_synthetic_sheets,
            class_counts={c: sum(table.class_counts[c] for table in real) for c in classes},
            class_attribute=study.table.class_attribute.name,
            recordings=count_recordings([o for table in real for o in table.origins or ()]),
            features=len(study.table.attributes),
            settings=settings,
            steps=design.steps,
            cv=cv,
            chosen=chosen,
            held_out=held_out,
            test_file=study.test_file,
            shortcuts=find_shortcuts(study, settings.seed, self._run),
            lacks_facts=bool(study.table.provenance)
            and not all(o.facts for o in study.table.origins or ()),
            versions=trial.versions,
            folds_key=folds_key,
            key=fingerprint(trial.key, folds_key, design.cv_strictness, chosen, held_out_key),
        )

    def _evaluate_held_out(
        self, name: str, study: Study, design: protocols.Design, chosen: Candidate
    ) -> Evaluation | None:
        train, test = design.table, design.table.held_out
        if test is None:
            return None
        both = replace(train.followed_by(test), held_out=None)
        rows = np.arange(len(both), dtype=np.int32)
        # Of the forests only the chosen one is scored, or its size would be picked on these rows.
        settings = (
            replace(design.settings, trees=[chosen]) if isinstance(chosen, int) else design.settings
        )
        split = Split(self._settings.seed, 0, rows[: len(train)], rows[len(train) :])
        if self._settings.protocol == "strict" and self._settings.groups != NO_GROUPS:
            split = once_a_recording(split, both.origins or ())
        return self._evaluate(
            Runner(both, self._engine, settings),
            [split],
            f"{'Test file' if study.test_file else 'Hold-out'}, {len(split.test):,} rows",
            design.held_out_strictness,
            f"Scoring the held-out rows of {name}",
        )

    def _evaluate(
        self, trial: Runner, splits: list[Split], name: str, strictness: Strictness, task: str
    ) -> Evaluation:
        outcomes = trial.run(splits, task, self._run)
        y, one_hot = trial.table.y, np.eye(len(trial.table.classes))
        truths = [y[split.test] for split in splits]
        majorities = [np.full(len(s.test), np.bincount(y[s.train]).argmax()) for s in splits]
        return Evaluation(
            name,
            strictness,
            splits,
            trial.table.origins or (),
            scores={
                candidate: Scores(truths, [outcome.probabilities[index] for outcome in outcomes])
                for index, candidate in enumerate(trial.settings.candidates)
            },
            baseline=Scores(truths, [one_hot[guesses] for guesses in majorities]),
            features=float(np.mean([outcome.features for outcome in outcomes])),
        )
