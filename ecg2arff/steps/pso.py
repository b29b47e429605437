"""Particle swarm search for a subset of features."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from ..engines import Engine
from ..errors import OptionError
from ..files import fingerprint
from ..runtime.cache import ArrayCache, digest
from ..runtime.run import Progress, Run
from ..runtime.workers import Workers
from ..tables.table import Attribute
from ..version import __version__
from .fitness import CorrelationMerit, TreeAccuracy
from .swarms import SWARMS, fittest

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
