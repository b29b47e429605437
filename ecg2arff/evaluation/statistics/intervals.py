"""95% intervals: of an accuracy over groups, and of the figures of one confusion matrix."""

from typing import NamedTuple

import numpy as np
from scipy.stats import beta

from .metrics import class_figures

RATES = ("precision", "sensitivity", "specificity", "f1")
_DRAWS = 4_000


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Intervals(NamedTuple):
    """RATES for each tested class, and their means: by `equal` weights or by class size."""

    accuracy: Interval
    by_class: dict[int, dict[str, Interval]]
    equal: dict[str, Interval]
    weighted: dict[str, Interval]


def intervals(confusion: np.ndarray) -> Intervals:
    """Draw matrices from the Dirichlet posterior, which gives a sensitivity Jeffreys' interval.

    The usual 1.96 standard errors would claim certainty for a class without a mistake.
    """
    sizes, classes = confusion.sum(axis=1), len(confusion)
    prior = np.where(np.eye(classes), 0.5, 0.5 / (classes - 1)) * (sizes > 0)[:, None]
    random = np.random.default_rng(0)
    drawn = random.gamma(confusion + prior, size=(_DRAWS, classes, classes))
    matrices = np.concatenate([confusion[None], drawn])
    tested = np.flatnonzero(sizes)
    rates = {name: values[:, tested] for name, values in class_figures(matrices).items()}
    shares = matrices.sum(axis=2)[:, tested] / matrices.sum(axis=(1, 2))[:, None]
    # Directly, since the priors of many classes together would pull it towards a half.
    hits, misses = confusion.trace(), confusion.sum() - confusion.trace()
    accuracy = _interval(
        np.r_[hits / (hits + misses), random.beta(hits + 0.5, misses + 0.5, _DRAWS)]
    )
    return Intervals(
        accuracy,
        {int(c): {r: _interval(rates[r][:, i]) for r in RATES} for i, c in enumerate(tested)},
        {rate: _interval(rates[rate].mean(axis=1)) for rate in RATES},
        {rate: _interval((rates[rate] * shares).sum(axis=1)) for rate in RATES}
        | {"sensitivity": accuracy},
    )


def _interval(values: np.ndarray) -> Interval:
    """The first value is the one observed."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Interval(float(values[0]), float(min(low, values[0])), float(max(high, values[0])))


def jeffreys_interval(
    accuracy: float, variance: float, groups: int, rows: int
) -> tuple[float, float]:
    """Jeffreys' 95% interval, for as many independent rows as the groups' scatter is worth."""
    worth = np.clip(accuracy * (1 - accuracy) / variance if variance > 1e-12 else 0, groups, rows)
    low, high = beta.ppf([0.025, 0.975], worth * accuracy + 0.5, worth * (1 - accuracy) + 0.5)
    return min(float(low), accuracy), max(float(high), accuracy)
