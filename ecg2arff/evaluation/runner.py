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
from ..errors import count
from ..files import fingerprint
from ..runtime.cache import ArrayCache, digest
from ..runtime.run import Run, duration
from ..runtime.workers import Workers
from ..steps.heads import pooled_blocks, with_heads
from ..steps.pso import Pso
from ..steps.smote import Balancer, NeighbourLists, fill_missing, nominal_columns
from ..tables.table import Table
from ..version import __version__
from .settings import SweepSettings
from .splitters import Split

logger = logging.getLogger(__name__)

# These settings decide the rows, the splits or what is reported. Any other may change an outcome.
_OUTSIDE_THE_FOLD = {
    "classes", "class_attribute", "groups", "protocol", "holdout", "folds", "repeats", "choose",
}  # fmt: skip


class Outcome(NamedTuple):
    """Probabilities by (candidate, test row, class), and how many features the classifiers had."""

    probabilities: np.ndarray
    features: int


@dataclass(frozen=True, eq=False)
class Runner:
    """Fits every step and classifier on a split's training rows, and predicts the rest."""

    table: Table
    engine: Engine
    settings: SweepSettings
    neighbours: NeighbourLists | None = None

    def __call__(self, split: Split) -> Outcome:
        settings, fold = self.settings, self._fold(split)
        if settings.select == "su":
            ranking = settings.su.rank(fold.attributes, fold.X_train, fold.y_train)
            fold = _with_columns(fold, ranking.mask)
        elif settings.select:
            fold = _with_columns(fold, self._pso(fold, split).search(Run(1, is_task=True)).mask)
        if not fold.attributes or len(set(fold.y_train)) == 1:
            return Outcome(_priors(fold, len(settings.candidates)), len(fold.attributes))
        if settings.smote:
            known = self.neighbours.among(split.train) if self.neighbours else None
            fold = _balanced(fold, settings.neighbors, _seed(split), known)
        return Outcome(self._probabilities(fold), len(fold.attributes))

    def _probabilities(self, fold: Fold) -> np.ndarray:
        names, trees, seed = self.settings.classifiers, self.settings.trees, self.settings.seed
        if names:
            return classifier_probabilities(names, fold, self.engine, trees[0], seed)
        return self.engine.forest_probabilities(fold, trees, seed)

    def _fold(self, split: Split) -> Fold:
        table, attributes = self.table, self.table.attributes
        train, y, test = table.X[split.train], table.y[split.train], table.X[split.test]
        if self.settings.heads and len(set(y)) > 1:
            heads, attributes = with_heads(attributes, table.classes, train, y)
            train, test = heads.transform(train), heads.transform(test)
        return Fold(attributes, table.classes, train, y, test, table.sparse)

    def _pso(self, fold: Fold, split: Split) -> Pso:
        X, y = fold.X_train, fold.y_train
        return Pso(fold.attributes, X, y, self.settings.pso, self.engine, _seed(split))

    @property
    def versions(self) -> dict[str, str]:
        packages = ["numpy", "imbalanced-learn", "scikit-learn", *self.engine.packages]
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
            self.versions,
        )

    def run(self, splits: Sequence[Split], task: str, run: Run) -> list[Outcome]:
        cache = ArrayCache("sweeps", self.key)
        names = [f"{s.run}-{s.fold}-{digest(s.train, s.test)}" for s in splits]
        done = {}
        for name in names:
            probabilities, features = cache.get(name), cache.get(f"{name}-features")
            if probabilities is not None and features is not None:
                done[name] = Outcome(probabilities, int(features))
        todo = [index for index, name in enumerate(names) if name not in done]
        if done:
            logger.info("%s: %d of %d folds are done already", task, len(done), len(names))
        cores = min(run.slots, len(todo))
        if todo and self.settings.select == "pso":
            self._announce_selection(splits[todo[0]], len(todo), cores)

        run.progress(task, len(done), len(names))
        trial = self._with_neighbours(run) if len(todo) > 1 else self
        with Workers(trial, cores, run, self.engine.needs_process, len(splits) == 1) as workers:
            for position, outcome in workers.run([splits[index] for index in todo]):
                name = names[todo[position]]
                cache.put(name, outcome.probabilities)
                cache.put(f"{name}-features", np.array(outcome.features))
                done[name] = outcome
                run.progress(task, len(done), len(names))
        return [done[name] for name in names]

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
        ):
            return self
        with threadpool_limits(run.cores):
            return replace(self, neighbours=NeighbourLists.of(table.X, table.y, settings.neighbors))

    def _announce_selection(self, example: Split, folds: int, cores: int) -> None:
        logger.info(
            "PSO runs in each of %s: %s on %s, on top of the classifiers",
            count(folds, "training fold"),
            duration(self._pso(self._fold(example), example).core_seconds() * folds / cores),
            count(cores, "core"),
        )


def _seed(split: Split) -> int:
    return int(np.random.SeedSequence([split.run, split.fold]).generate_state(1)[0])


def _priors(fold: Fold, candidates: int) -> np.ndarray:
    """With no feature or one class there is nothing to learn but the classes' shares."""
    shares = np.bincount(fold.y_train, minlength=len(fold.classes)) / len(fold.y_train)
    return np.tile(shares, (candidates, len(fold.X_test), 1))


def _with_columns(fold: Fold, mask: np.ndarray) -> Fold:
    columns = np.flatnonzero(mask)
    return replace(
        fold,
        attributes=tuple(fold.attributes[column] for column in columns),
        X_train=fold.X_train.take(columns, axis=1),
        X_test=fold.X_test.take(columns, axis=1),
    )


def _balanced(fold: Fold, neighbors: int, seed: int, known: NeighbourLists | None) -> Fold:
    nominal = nominal_columns(fold.attributes)
    X_train, X_test = fill_missing(nominal, fold.X_train, fold.X_test)
    X_train, y_train = Balancer(neighbors, nominal, seed).fit_resample(X_train, fold.y_train, known)
    return replace(fold, X_train=X_train, y_train=y_train, X_test=X_test)
