"""Swarms propose subsets, as rows of a boolean matrix, and are told each one's fitness."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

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
