"""95% intervals, by drawing a weight for each patient or recording: Rubin's Bayesian bootstrap.

Half a case is added to each count, as in Jeffreys' interval, which a sensitivity's then is. Plain
resampling would claim certainty for a class without a mistake.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import norm, rankdata
from scipy.stats import t as student

from ..splitters import Split
from .metrics import CLASS_METRICS, MAIN_METRICS, PRECISION_METRICS, Scores, ratio

RATES = ("precision", "sensitivity", "specificity", "f1")
LEVEL = 0.95
_DRAWS, _MOST_REPEATS = 2_000, 10
_MOST_UNITS = 1_000  # more groups are drawn in batches, which scatter as much
# Their means over folds run low, so their intervals stay with the figure of all folds together.
_SKEWED_BY_SMALL_FOLDS = ("kappa", *PRECISION_METRICS)
_COUNTS = ("hits", "misses", "false_alarms", "rejections", "outranks", "is_outranked")


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def ends(self) -> tuple[float, float] | None:
        return None if np.isnan(self.low) else (self.low, self.high)

    def lowered(self, amount: float) -> "Interval":
        return Interval(*(end - amount for end in self))


class Difference(NamedTuple):
    """The interval and `p` allow for the number of differences that were looked at."""

    interval: Interval
    p: float


@dataclass(frozen=True, eq=False)
class Intervals:
    """Figures `overall`, where classes weigh equally; `by_class`; and `weighted` by class size."""

    overall: dict[str, Interval]
    by_class: dict[int, dict[str, Interval]]
    weighted: dict[str, Interval]
    _accuracies: np.ndarray
    _groups: int

    @property
    def accuracy(self) -> Interval:
        return self.overall["accuracy"]

    def less(self, other: "Intervals", pairs: int = 1, optimism: float = 0) -> Difference:
        """Compare accuracy on the same splits, by Bonferroni's rule for `pairs` comparisons."""
        gap = self.accuracy.value - other.accuracy.value - optimism
        # Half a disputed case each way, or two that never disagree would be certainly equal.
        error = np.hypot(np.std(self._accuracies - other._accuracies), 1 / self._groups)
        reach = norm.isf((1 - LEVEL) / 2 / pairs) * error
        p = np.clip(2 * norm.sf(abs(gap) / error) * pairs, np.finfo(float).tiny, 1)
        return Difference(Interval(gap, float(gap - reach), float(gap + reach)), float(p))


def intervals(scores: Scores, splits: Sequence[Split], groups: np.ndarray) -> Intervals:
    """`groups` numbers the rows that the splits index. Each draw takes one repeat's answers."""
    tested = np.unique(groups[np.concatenate([split.test for split in splits])])
    units = min(len(tested), _MOST_UNITS)
    unit_of = np.random.default_rng(0).permutation(len(tested)) % units
    rows = len(np.unique(np.concatenate([split.test for split in splits])))
    weights, classes = _weights(units, rows > len(tested)), scores.tested_classes
    runs = list(dict.fromkeys(split.run for split in splits))[:_MOST_REPEATS]
    drawn, observed = np.empty((len(_COUNTS), _DRAWS, len(classes))), []
    for place, run in enumerate(runs):
        folds = [fold for fold, split in enumerate(splits) if split.run == run]
        truth, shares = (
            np.concatenate([of[f] for f in folds]) for of in (scores.truths, scores.probabilities)
        )
        owners = tested.searchsorted(groups[np.concatenate([splits[f].test for f in folds])])
        members = sparse.csr_array(
            (np.ones(len(owners)), (unit_of[owners], np.arange(len(owners)))), (units, len(owners))
        )
        by_unit = np.array([members @ one for one in _counts(truth, shares, classes)])
        drawn[:, place :: len(runs)] = weights[place :: len(runs)] @ by_unit
        observed.append(by_unit.sum(axis=1, keepdims=True))
    # A case is a patient, with all of his or her rows.
    case = np.array([(truth == c).sum() / max(len(set(owners[truth == c])), 1) for c in classes])
    return _summarised(scores, np.mean(observed, axis=0), drawn, case, len(tested))


@lru_cache(maxsize=2)
def _weights(units: int, are_clusters: bool) -> np.ndarray:
    """A few clusters tell their own scatter badly, so it is widened as by Student's t."""
    variance, tail = 1.0, (1 - LEVEL) / 2
    if are_clusters and units > 2:
        variance = (student.isf(tail, units - 1) / norm.isf(tail)) ** 2 * (units + 1) / (units - 1)
    return np.random.default_rng(0).gamma(1 / variance, variance, (_DRAWS, units))


def _counts(truth: np.ndarray, shares: np.ndarray, classes: list[int]) -> list[np.ndarray]:
    """Return _COUNTS, each by (row, class). The last two are each row's part in the AUC."""
    is_of, is_called = (one[:, None] == classes for one in (truth, shares.argmax(axis=1)))
    shares, positives = shares[:, classes], is_of.sum(axis=0)
    among_own = np.where(
        is_of, *(rankdata(np.where(own, shares, np.inf), axis=0) for own in (is_of, ~is_of))
    )
    others_below = rankdata(shares, axis=0) - among_own
    return [
        is_of & is_called,
        is_of & ~is_called,
        ~is_of & is_called,
        ~is_of & ~is_called,
        is_of * others_below / np.maximum(len(truth) - positives, 1),
        ~is_of * (1 - others_below / np.maximum(positives, 1)),
    ]


def _summarised(
    scores: Scores, observed: np.ndarray, drawn: np.ndarray, case: np.ndarray, groups: int
) -> Intervals:
    random, classes = np.random.default_rng(1), scores.tested_classes
    plain = _figures(observed, np.zeros((8, 1, 1)))
    alone = _figures(drawn, case * random.gamma(0.5, size=(8, *drawn.shape[1:])))
    # In a mean of many classes, so many half cases would all pull it towards a half.
    share = 0.5 / np.sqrt(max(len(classes) / 2, 1))
    together = _figures(drawn, case * random.gamma(share, size=(8, *drawn.shape[1:])))
    rights, wrongs = case.mean() * random.gamma(0.5, size=(2, _DRAWS))
    overall = _overall(together, drawn, rights, wrongs)
    centres, sizes = _overall(plain, observed, 0, 0), drawn[0] + drawn[1]
    found = {m: _interval(m, scores.estimate(m).mean, centres[m], overall[m]) for m in overall}
    by_class = {
        c: {
            m: _interval(m, scores.class_estimate(m, c).mean, plain[m][:, i], alone[m][:, i])
            for m in alone
        }
        for i, c in enumerate(classes)
    }
    weighted = {}
    for rate in RATES:
        value = np.average(
            [by_class[c][rate].value for c in classes], weights=(observed[0] + observed[1])[0]
        )
        weighted[rate] = _interval(
            rate, value, value, (together[rate] * sizes).sum(axis=1) / sizes.sum(axis=1)
        )
    accuracies = drawn[0].sum(axis=1) / sizes.sum(axis=1)
    return Intervals(
        found, by_class, weighted | {"sensitivity": found["accuracy"]}, accuracies, groups
    )


def _figures(counts: np.ndarray, added: np.ndarray) -> dict[str, np.ndarray]:
    """Return each class against the rest, by (draw, class)."""
    hits, misses, false_alarms, rejections = counts[:4] + added[:4]
    positives, negatives = counts[0] + counts[1], counts[2] + counts[3]
    sides = [
        ratio(ranks + right / 2, size + (right + wrong) / 2)
        for ranks, size, right, wrong in zip(
            counts[4:], (positives, negatives), added[4:6], added[6:], strict=True
        )
    ]
    return {
        "sensitivity": ratio(hits, hits + misses),
        "specificity": ratio(rejections, rejections + false_alarms),
        "auc": sides[0] + sides[1],  # each moves as the AUC does; `_interval` takes off the rest
        "precision": np.nan_to_num(ratio(hits, hits + false_alarms)),
        "f1": ratio(2 * hits, 2 * hits + misses + false_alarms),
    }


def _overall(
    figures: dict[str, np.ndarray],
    counts: np.ndarray,
    rights: np.ndarray | int,
    wrongs: np.ndarray | int,
) -> dict[str, np.ndarray]:
    hits, misses, false_alarms = counts[:3]
    rows = (hits + misses).sum(axis=1)
    accuracy = (hits.sum(axis=1) + rights) / (rows + rights + wrongs)
    chance = ((hits + misses) * (hits + false_alarms)).sum(axis=1) / rows**2
    means = {m: figures[m].mean(axis=1) for m in CLASS_METRICS + PRECISION_METRICS}
    main = accuracy, means["sensitivity"], ratio(accuracy - chance, 1 - chance)
    return dict(zip(MAIN_METRICS, main, strict=True)) | means


def _interval(metric: str, value: float, centre: np.ndarray | float, draws: np.ndarray) -> Interval:
    """`centre` is the figure of all folds together, round which the draws scatter."""
    tail, shift = (1 - LEVEL) / 2, 0 if metric in _SKEWED_BY_SMALL_FOLDS else value - centre
    low, high = np.quantile(draws + shift, [tail, 1 - tail]).clip(-1 if metric == "kappa" else 0, 1)
    return Interval(float(value), float(np.minimum(low, value)), float(np.maximum(high, value)))
