"""One split, from rows to probabilities; and many splits, in parallel and resumably."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..engines import Engine, Fold
from ..engines.classifiers import classifier_probabilities
from ..engines.fast.engine import FastEngine
from ..errors import count
from ..extractors.catalogue import angles_among
from ..files import fingerprint
from ..runtime.cache import ArrayCache, digest
from ..runtime.run import Run, duration
from ..runtime.workers import Workers
from ..steps.heads import pooled_blocks
from ..steps.order import Steps
from ..steps.pso import Pso, PsoSettings
from ..steps.smote import NeighbourLists, nominal_columns
from ..tables.table import Table
from ..version import __version__
from .importance import Groupings, summed_falls
from .settings import SweepSettings
from .splitters import Split
from .study import fold_of

logger = logging.getLogger(__name__)

# These settings decide the rows, the splits or what is reported. Any other may change an outcome.
_OUTSIDE_THE_FOLD = {
    "classes", "class_attribute", "groups", "protocol", "holdout", "folds", "repeats", "choose",
    "ignore", "by", "leave_out",
}  # fmt: skip
_WORK_OF_ANY_FOLD, _WORK_OF_STARTING = 50_000, 40_000_000  # in rows that a tree tries a feature on


class Outcome(NamedTuple):
    """Probabilities by (candidate, test row, class), and how many features the classifiers had.

    `falls` are the sums of `importance.summed_falls`, in the first repeat, and else empty.
    """

    probabilities: np.ndarray
    features: int
    falls: np.ndarray


@dataclass(frozen=True, eq=False)
class Runner:
    """Fits every step and classifier on a split's training rows, and predicts the rest."""

    table: Table
    engine: Engine
    settings: SweepSettings
    groupings: Groupings | None = None  # without which no importance is measured
    neighbours: NeighbourLists | None = None

    def __call__(self, split: Split) -> Outcome:
        known = self.neighbours.among(split.train) if self.neighbours else None
        steps, task = self.settings.steps(self.engine), Run(1, is_task=True)
        fold = steps.fitted(fold_of(self.table, split), _seed(split), task, known).fold
        settings, features, falls = self.settings, len(fold.attributes), np.empty((0, 0))
        if not fold.attributes or len(set(fold.y_train)) == 1:
            return Outcome(_priors(fold, len(settings.candidates)), features, falls)
        probabilities = self._probabilities(fold)
        if self.groupings and split.run == settings.seed:
            y, names = self.table.y, settings.classifiers or ["rf"]
            given = y[split.test], np.bincount(y), self.groupings
            falls = summed_falls(names, fold, *given, settings.trees[-1], settings.seed)
        return Outcome(probabilities, features, falls)

    def _probabilities(self, fold: Fold) -> np.ndarray:
        names, trees, seed = self.settings.classifiers, self.settings.trees, self.settings.seed
        if names:
            return classifier_probabilities(names, fold, self.engine, trees[0], seed)
        return self.engine.forest_probabilities(fold, trees, seed)

    @property
    def versions(self) -> dict[str, str]:
        packages = ["numpy", "scikit-learn", *self.engine.packages]
        packages += ["pyswarms"] * (self.settings.swarm == "binary")
        return {"ecg2arff": __version__} | {name: version(name) for name in packages}

    @property
    def key(self) -> str:
        """A digest of everything but the split that decides an outcome."""
        table, settings = self.table, self.settings
        return fingerprint(
            digest(table.X, table.y),
            [(attribute.labels, attribute.date_format) for attribute in table.attributes],
            [table.classes, table.sparse],
            {name: getattr(settings, name) for name in vars(settings).keys() - _OUTSIDE_THE_FOLD},
            settings.heads and pooled_blocks(table.attributes),
            self.groupings and self.groupings.titles,
            self.versions,
        )

    def run(self, splits: Sequence[Split], task: str, run: Run) -> list[Outcome]:
        cache = ArrayCache("sweeps", self.key)
        names = [f"{s.run}-{s.fold}-{digest(s.train, s.test)}" for s in splits]
        done = {}
        for name in names:
            probabilities, features, falls = (
                cache.get(f"{name}-{part}") for part in Outcome._fields
            )
            if probabilities is not None and features is not None and falls is not None:
                done[name] = Outcome(probabilities, int(features), falls)
        todo = [index for index, name in enumerate(names) if name not in done]
        if done:
            logger.info("%s: %d of %d folds are done already", task, len(done), len(names))
        cores = min(1 if self._is_quick(len(todo), run) else run.slots, len(todo))
        if todo and isinstance(selector := self.settings.selector, PsoSettings):
            self._announce_selection(selector, splits[todo[0]], len(todo), cores)

        if todo:
            FastEngine().warm_up(self.table.X.dtype)  # which measures any engine's importance
        run.progress(task, len(done), len(names))
        runner = self._with_neighbours(run) if len(todo) > 1 else self
        with Workers(runner, cores, run, self.engine.needs_process, len(splits) == 1) as workers:
            for position, outcome in workers.run([splits[index] for index in todo]):
                name = names[todo[position]]
                for part, value in outcome._asdict().items():
                    cache.put(f"{name}-{part}", np.asarray(value))
                done[name] = outcome
                run.progress(task, len(done), len(names))
        return [done[name] for name in names]

    def _is_quick(self, folds: int, run: Run) -> bool:
        """Whether it is done before workers would have started."""
        settings, (rows, features) = self.settings, self.table.X.shape
        work = (rows * features.bit_length() * settings.trees[-1] + _WORK_OF_ANY_FOLD) * folds
        is_plain = settings.engine == "fast" and not (
            settings.select or settings.heads or run.cluster
        )
        return is_plain and work * (len(settings.classifiers) or 1) < _WORK_OF_STARTING

    def _with_neighbours(self, run: Run) -> "Runner":
        """Only where every fold has the same distances, and a net's values leave no ties."""
        table, settings = self.table, self.settings
        is_plain = table.X.dtype == np.float32 and not nominal_columns(table.attributes)
        if (
            not settings.smote
            or settings.select
            or settings.heads
            or not is_plain
            or np.isnan(table.X).any()
            or angles_among(attribute.name for attribute in table.attributes)
        ):
            return self
        with threadpool_limits(run.cores):
            return replace(self, neighbours=NeighbourLists.of(table.X, table.y, settings.neighbors))

    def _announce_selection(self, pso: PsoSettings, example: Split, folds: int, cores: int) -> None:
        earlier = Steps(self.engine, self.settings.heads)
        fold = earlier.fitted(fold_of(self.table, example), 0, Run()).fold
        each = Pso(fold.attributes, fold.X_train, fold.y_train, pso, self.engine, 0).core_seconds()
        logger.info(
            "PSO runs in each of %s: %s on %s, on top of the classifiers",
            count(folds, "training fold"),
            duration(each * folds / cores),
            count(cores, "core"),
        )


def _seed(split: Split) -> int:
    return int(np.random.SeedSequence([split.run, split.fold]).generate_state(1)[0])


def _priors(fold: Fold, candidates: int) -> np.ndarray:
    """With no feature or one class there is nothing to learn but the classes' shares."""
    shares = np.bincount(fold.y_train, minlength=len(fold.classes)) / len(fold.y_train)
    return np.tile(shares, (candidates, len(fold.X_test), 1))
