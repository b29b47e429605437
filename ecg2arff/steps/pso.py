"""Particle swarm search for a subset of features: the swarms, and the fitness that they follow."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy.sparse import coo_array
from threadpoolctl import threadpool_limits

from ..engines import Engine
from ..errors import DataError, OptionError
from ..files import fingerprint
from ..runtime.cache import ArrayCache, digest
from ..runtime.run import Progress, Run
from ..runtime.workers import Workers
from ..tables.schema import Attribute
from ..version import __version__

MAX_PARTICLES = MAX_ITERATIONS = 1_000
_EMPTY_FITNESS = -1.0  # below any subset's
_TYPICAL_SHARE = 0.4


@dataclass(frozen=True)
class PsoSettings:
    NAME: ClassVar[str] = "pso"

    fitness: str = "tree"
    swarm: str = "geometric"
    particles: int = 20
    iterations: int = 20

    def __post_init__(self) -> None:
        if self.fitness not in ("tree", "cfs"):
            raise OptionError(f"there is no fitness '{self.fitness}'; choose tree or cfs")
        if self.swarm not in SWARMS:
            raise OptionError(f"there is no swarm '{self.swarm}'; choose {' or '.join(SWARMS)}")
        if not 2 <= self.particles <= MAX_PARTICLES:
            raise OptionError(f"--particles must be from 2 to {MAX_PARTICLES:,}")
        if not 1 <= self.iterations <= MAX_ITERATIONS:
            raise OptionError(f"--iterations must be from 1 to {MAX_ITERATIONS:,}")

    @property
    def is_slow(self) -> bool:
        """Trees go to the workers one subset at a time; the merit is one product for a swarm."""
        return self.fitness == "tree"

    @property
    def proposals(self) -> int:
        return self.particles * (self.iterations + 1)

    def cores(self, run: Run) -> int:
        return min(run.slots, self.particles if self.is_slow else 1)

    def describe(self, engine: Engine) -> str:
        swarm = "ecg2arff's geometric swarm" if self.swarm == "geometric" else "pyswarms' BinaryPSO"
        fitness = engine.tree_name if self.fitness == "tree" else "ecg2arff's correlation merit"
        return f"{swarm}, {self.particles} x {self.iterations}, judged by {fitness}"


@dataclass
class Search:
    """The best subset, and the course of the search from iteration 0, the starting swarm."""

    mask: np.ndarray
    best_fitness: list[float] = field(default_factory=list)
    mean_fitness: list[float] = field(default_factory=list)
    best_size: list[int] = field(default_factory=list)

    def record(self, masks: np.ndarray, fitness: np.ndarray) -> None:
        contenders = np.vstack([self.mask, masks])
        scores = np.append(self.best_fitness[-1:] or _EMPTY_FITNESS, fitness)
        best = fittest(contenders, scores)
        self.mask = contenders[best]
        self.best_fitness.append(float(scores[best]))
        self.mean_fitness.append(float(fitness.clip(min=0).mean()))
        self.best_size.append(int(self.mask.sum()))


class _Judge:
    """Gives a swarm its fitness, computing each subset's once, and records the search."""

    def __init__(
        self,
        features: int,
        settings: PsoSettings,
        workers: Workers[np.ndarray, np.ndarray],
        cache: ArrayCache | None,
        progress: Progress,
    ) -> None:
        self.search = Search(np.zeros(features, bool))
        self._known = {digest(self.search.mask): _EMPTY_FITNESS}
        self._settings, self._workers = settings, workers
        self._cache, self._progress = cache, progress

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        names = [digest(mask) for mask in masks]
        new = [names.index(name) for name in dict.fromkeys(names) if not self._recall(name)]
        batches = [[particle] for particle in new] if self._settings.is_slow else [new]
        for index, values in self._workers.run([masks[batch] for batch in batches]):
            for particle, value in zip(batches[index], values, strict=True):
                self._known[names[particle]] = float(value)
                if self._cache:
                    self._cache.put(names[particle], value)
            done = len(self.search.best_size) * len(names) + sum(n in self._known for n in names)
            if done < self._settings.proposals:
                self._progress("Selecting", done, self._settings.proposals)
        fitness = np.array([self._known[name] for name in names])
        self.search.record(masks, fitness)
        return fitness

    def _recall(self, name: str) -> bool:
        if self._cache and (stored := self._cache.get(name)) is not None:
            self._known[name] = float(stored)
        return name in self._known


@dataclass(frozen=True, eq=False)
class Pso:
    """A search on the given rows, and on no others. `y` holds class indices."""

    attributes: Sequence[Attribute]
    X: np.ndarray
    y: np.ndarray
    settings: PsoSettings
    engine: Engine
    seed: int

    def search(self, run: Run, resumable: bool = False) -> Search:
        """If `resumable`, trees' fitness is cached, so a second run replays at once."""
        settings, features = self.settings, len(self.attributes)
        cache = ArrayCache("fitness", self._key()) if resumable and settings.is_slow else None
        with Workers(
            self._fitness(), settings.cores(run), run, self._needs_process, not settings.is_slow
        ) as workers:
            judge = _Judge(features, settings, workers, cache, run.progress)
            swarm = SWARMS[settings.swarm]
            swarm(judge, features, settings.particles, settings.iterations, self.seed)
        run.progress("Selecting", settings.proposals, settings.proposals)
        return judge.search

    @property
    def _needs_process(self) -> bool:
        return self.settings.is_slow and self.engine.needs_process

    def core_seconds(self) -> float:
        """Estimate the cost of `run` on one core, by timing a typical proposal."""
        with Workers(Pso._time_sample, 1, Run(), self._needs_process) as workers:
            return dict(workers.run([self]))[0]

    def _time_sample(self) -> float:
        sample = 1 if self.settings.is_slow else self.settings.particles
        masks = np.random.default_rng(0).random((sample, len(self.attributes))) < _TYPICAL_SHARE
        masks[:, 0] = True
        started = time.perf_counter()
        fitness = self._fitness()
        setting_up = time.perf_counter() - started
        fitness(np.eye(1, len(self.attributes), dtype=bool))  # pays for imports and the JVM
        started = time.perf_counter()
        fitness(masks)
        return setting_up + (time.perf_counter() - started) * self.settings.proposals / sample

    def _fitness(self) -> Callable[[np.ndarray], np.ndarray]:
        if self.settings.fitness == "tree":
            return TreeAccuracy(self.attributes, self.X, self.y, self.engine, self.seed)
        with threadpool_limits(1):
            return CorrelationMerit(self.attributes, self.X, self.y)

    def _key(self) -> str:
        return fingerprint(
            digest(self.X, self.y),
            [len(attribute.labels) for attribute in self.attributes],
            [self.seed, self.engine.tree_name, __version__, *map(version, self.engine.packages)],
        )


MAX_CFS_COLUMNS = 20_000
_TREE_FOLDS = 5


class CorrelationMerit:
    """Hall's CFS merit: features should go with the class, and not with each other.

    The merit is the sum of the subset's correlations with the class, over the root of the sum
    of its correlations within itself. Correlations are absolute Pearson ones; a nominal
    attribute or the class counts through its labels' indicators, weighed by their frequency.
    """

    def __init__(self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray) -> None:
        columns, weights = _as_indicators([len(a.labels) for a in attributes], X)
        class_columns, class_weights = _as_indicators([int(y.max()) + 1], y[:, None].astype(float))
        self._with_class = (weights @ np.abs(columns.T @ class_columns) @ class_weights.T)[:, 0]
        between = columns.T @ columns
        np.abs(between, out=between)
        has_nominal = any(attribute.labels for attribute in attributes)
        self._between = weights @ between @ weights.T if has_nominal else between
        np.fill_diagonal(self._between, 1)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        chosen = masks.astype(np.float32)
        redundancy = ((chosen @ self._between) * chosen).sum(axis=1, dtype=np.float64)
        return (masks * self._with_class).sum(axis=1) / np.sqrt(redundancy)


def _as_indicators(label_counts: list[int], X: np.ndarray) -> tuple[np.ndarray, coo_array]:
    """Return centred columns of length 1, and each one's weight in its attribute."""
    widths = np.maximum(label_counts, 1)
    if widths.sum() > MAX_CFS_COLUMNS:
        raise DataError(
            f"--fitness cfs takes up to {MAX_CFS_COLUMNS:,} features or labels; use --fitness tree"
        )
    owners = np.repeat(np.arange(len(widths)), widths)
    columns, weights = X.take(owners, axis=1).astype(np.float64), np.ones(len(owners))
    is_missing = np.isnan(columns)
    for owner in np.flatnonzero(label_counts):
        block = owners == owner
        columns[:, block] = columns[:, block] == np.arange(widths[owner])
        weights[block] = columns[:, block].sum(axis=0) / max(columns[:, block].sum(), 1)

    columns -= np.fmin.reduce(columns)  # a constant column becomes exactly zero
    columns[is_missing] = 0
    columns -= columns.sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    columns[is_missing] = 0
    lengths = np.linalg.norm(columns, axis=0)
    columns /= np.where(lengths > 0, lengths, 1)
    return columns.astype(np.float32), coo_array((weights, (owners, np.arange(len(owners)))))


class TreeAccuracy:
    """The accuracy of one decision tree, over the same five stratified folds for every subset."""

    def __init__(
        self,
        attributes: Sequence[Attribute],
        X: np.ndarray,
        y: np.ndarray,
        engine: Engine,
        seed: int,
    ) -> None:
        self._y, self._tree = y, engine.single_tree(attributes, X, y)
        by_class = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
        self._fold_of_row = by_class.argsort() % _TREE_FOLDS

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        return np.array([self._accuracy(np.flatnonzero(mask)) for mask in masks])

    def _accuracy(self, columns: np.ndarray) -> float:
        tests = (self._fold_of_row == number for number in np.unique(self._fold_of_row))
        hits = sum((self._tree(columns, test) == self._y[test]).sum() for test in tests)
        return hits / len(self._y)


Judge = Callable[[np.ndarray], np.ndarray]

# PSOSearch's defaults. A bit that does neither copies the particle's own best.
_STAYS, _COPIES_SWARM_BEST, _FLIPS = 0.33, 0.33, 0.01
_GLOBAL_STATE = threading.Lock()  # a cluster's worker runs several folds in one process


def fittest(masks: np.ndarray, fitness: np.ndarray) -> int:
    """Return the index of the best subset. Ties go to the smaller, then to the first."""
    return int(np.lexsort((masks.sum(axis=1), -fitness))[0])


def geometric(judge: Judge, features: int, particles: int, iterations: int, seed: int) -> None:
    """Geometric PSO, by the rules of Weka's PSOSearch: no velocities, only copying and flips."""
    random = np.random.default_rng(seed)
    masks = np.zeros((particles, features), bool)
    for mask in masks:
        mask[random.integers(features, size=random.integers(1, features + 1))] = True
    fitness = judge(masks)
    own_best, own_best_fitness = masks.copy(), fitness.copy()
    for _ in range(iterations):
        if np.ptp(fitness) == 0:
            return
        swarm_best = own_best[fittest(own_best, own_best_fitness)]
        choice = random.random(masks.shape)
        copied = np.where(choice < _STAYS + _COPIES_SWARM_BEST, swarm_best, own_best)
        masks = np.where(choice < _STAYS, masks, copied) ^ (random.random(masks.shape) < _FLIPS)
        fitness = judge(masks)
        is_smaller = masks.sum(axis=1) < own_best.sum(axis=1)
        improved = (fitness > own_best_fitness) | ((fitness == own_best_fitness) & is_smaller)
        own_best[improved], own_best_fitness[improved] = masks[improved], fitness[improved]


def binary(judge: Judge, features: int, particles: int, iterations: int, seed: int) -> None:
    """pyswarms' BinaryPSO, in which every particle sees the whole swarm."""
    with _GLOBAL_STATE, _pyswarms_contained(seed):
        from pyswarms.discrete import BinaryPSO

        start = np.random.randint(2, size=(particles, features))
        start[~start.any(axis=1)] = 1
        options = {"c1": 2.0, "c2": 2.0, "w": 0.9, "k": particles, "p": 1}
        swarm = BinaryPSO(particles, features, options, init_pos=start, velocity_clamp=(-4, 4))
        # Its first iteration only judges the start.
        swarm.optimize(lambda masks: -judge(masks.astype(bool)), iterations + 1, verbose=False)


@contextmanager
def _pyswarms_contained(seed: int) -> Iterator[None]:
    """pyswarms configures logging from LOG_CFG, and draws from NumPy's global generator."""
    state, configuration = np.random.get_state(), os.environ.get("LOG_CFG")
    os.environ["LOG_CFG"] = str(Path(__file__).with_name("pyswarms-logging.yaml"))
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
        del os.environ["LOG_CFG"]
        if configuration is not None:
            os.environ["LOG_CFG"] = configuration


SWARMS = {"geometric": geometric, "binary": binary}
