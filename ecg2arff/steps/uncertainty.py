"""Symmetrical uncertainty between each feature and the class, as Weka computes it, and FCBF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr, xlogy

from ..engines import Engine
from ..errors import OptionError
from ..tables.schema import Attribute

_BLOCK_COUNTS = 1_000_000  # running class counts held at once
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Ranking:
    """Every feature's score, and which features are kept."""

    names: list[str]
    mask: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class SuSettings:
    """Keep the scores above `threshold`, the `top` ones, or those that are both."""

    NAME: ClassVar[str] = "su"

    threshold: float | None = None
    top: int | None = None

    def __post_init__(self) -> None:
        if self.threshold is None and self.top is None:
            object.__setattr__(self, "threshold", 0.0)
        if self.threshold is not None and not 0 <= self.threshold < 1:
            raise OptionError(f"--threshold must be from 0 to below 1, not {self.threshold:g}")
        if self.top is not None and self.top < 1:
            raise OptionError(f"--top must be at least 1, not {self.top}")

    def describe(self, engine: Engine) -> str:
        top = "" if self.top is None else f"the best {self.top:,} "
        above = "" if self.threshold is None else f" above {self.threshold:g}"
        return f"ecg2arff's symmetrical uncertainty, {top}scores{above}"

    def rank(self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray) -> Ranking:
        scores = symmetrical_uncertainty(X, y, [bool(a.labels) for a in attributes])
        mask = np.zeros(len(scores), bool)
        mask[np.argsort(-scores, kind="stable")[: self.top]] = True
        if self.threshold is not None:
            mask &= scores > self.threshold
        return Ranking([attribute.name for attribute in attributes], mask, scores)


@dataclass(frozen=True)
class FcbfSettings(SuSettings):
    """Yu and Liu's filter: drops a feature that is more like a better one than like the class."""

    NAME: ClassVar[str] = "fcbf"

    def describe(self, engine: Engine) -> str:
        return f"{super().describe(engine)}, without redundant features (FCBF)"

    def rank(self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray) -> Ranking:
        scores, codes = _scores_and_codes(X, y, [bool(a.labels) for a in attributes])
        waiting, kept = np.argsort(-scores, kind="stable"), list[int]()
        waiting = waiting[scores[waiting] > (self.threshold or 0)]
        while len(waiting) and len(kept) < (self.top or np.inf):
            kept.append(waiting[0])
            likeness = _between(codes[waiting[0]], codes, waiting[1:])
            waiting = waiting[1:][likeness < scores[waiting[1:]] - _ROUNDING]
        names = [attribute.name for attribute in attributes]
        return Ranking(names, np.isin(np.arange(len(scores)), kept), scores)


def _between(own: np.ndarray, codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the symmetrical uncertainty of one feature's intervals with each other's."""

    def entropy(values: np.ndarray) -> float:
        return entr(np.bincount(values) / len(values)).sum()

    pairs = own.astype(np.int64) * (codes[others].max(initial=0) + 1)
    apart = entropy(own) + np.array([entropy(codes[other]) for other in others])
    return 2 * (1 - np.array([entropy(pairs + codes[other]) for other in others]) / apart)


def symmetrical_uncertainty(X: np.ndarray, y: np.ndarray, is_nominal: Sequence[bool]) -> np.ndarray:
    """Score each column from 0 to 1. Numeric ones are first cut by Fayyad and Irani's rule."""
    return _scores_and_codes(X, y, is_nominal, with_codes=False)[0]


def _scores_and_codes(
    X: np.ndarray, y: np.ndarray, is_nominal: Sequence[bool], with_codes: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The codes are each row's interval, by (feature, row). A gap has one of its own."""
    y = np.unique(y, return_inverse=True)[1]
    step = max(1, _BLOCK_COUNTS // (len(y) * (y.max() + 1)))
    blocks = (slice(start, start + step) for start in range(0, X.shape[1], step))
    nominal = np.asarray(is_nominal, bool)
    scores, codes = zip(
        *(_block_scores(X[:, b].T.copy(), y, nominal[b], with_codes) for b in blocks), strict=True
    )
    return np.concatenate(scores), np.concatenate(codes)


def _block_scores(
    columns: np.ndarray, y: np.ndarray, is_nominal: np.ndarray, with_codes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Lay the sorted columns end to end, so that a stretch of places is one feature's interval."""
    features, rows = columns.shape
    order = columns.argsort(axis=1)
    values = np.take_along_axis(columns, order, axis=1)
    is_step = np.zeros((features, rows), bool)
    is_step[:, 1:] = values[:, 1:] > values[:, :-1]
    before = np.zeros((y.max() + 1, features * rows + 1), np.int32)
    np.cumsum(y[order].ravel() == np.arange(len(before))[:, None], axis=1, out=before[:, 1:])
    starts = np.arange(features) * rows
    ends = starts + (~np.isnan(values)).sum(axis=1)  # gaps sort last

    steps = np.flatnonzero(is_step)
    cuts = [
        steps[is_nominal[steps // rows]],
        *_mdl_cuts(before, steps, starts[~is_nominal], ends[~is_nominal]),
    ]
    firsts = np.sort(np.concatenate([starts, *cuts]))
    owners = firsts // rows
    lasts = np.minimum(np.append(firsts[1:], features * rows), ends[owners])
    counts = (before[:, lasts] - before[:, firsts]).astype(float)
    # Weka shares rows with a gap among the intervals, by their sizes.
    shares = counts.sum(axis=0) / np.maximum(ends - starts, 1)[owners]
    counts += shares * (before[:, starts + rows] - before[:, ends])[:, owners]

    def entropy(cells: np.ndarray) -> np.ndarray:
        return -np.bincount(owners, xlogy(cells / rows, cells / rows).sum(axis=0))

    class_shares = np.bincount(y) / rows
    apart = entropy(counts.sum(axis=0, keepdims=True)) - xlogy(class_shares, class_shares).sum()
    shared = apart - entropy(counts)
    is_informative = (np.bincount(owners) > 1) & (shared > 1e-12)
    codes = np.zeros((features, rows if with_codes else 0), np.int32)
    if with_codes:
        intervals = np.bincount(firsts, minlength=values.size).reshape(values.shape).cumsum(axis=1)
        np.put_along_axis(codes, order, np.where(np.isnan(values), 0, intervals), axis=1)
    return np.divide(2 * shared, apart, out=np.zeros(features), where=is_informative), codes


def _mdl_cuts(
    before: np.ndarray, steps: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> list[np.ndarray]:
    """Cut all intervals at once, level by level, while a cut pays for its own description."""
    sizes = np.arange((ends - starts).max(initial=0) + 1)
    n_log_n = xlogy(sizes, sizes)

    def information(counts: np.ndarray) -> np.ndarray:
        """Entropy times rows."""
        return n_log_n[counts.sum(axis=0)] - sum(n_log_n[of_class] for of_class in counts)

    levels: list[np.ndarray] = []
    while True:
        first = np.searchsorted(steps, starts, "right")
        choices = np.searchsorted(steps, ends) - first
        starts, ends, first, choices = (a[choices > 0] for a in (starts, ends, first, choices))
        if not len(starts):
            return levels
        offsets = choices.cumsum() - choices
        places = steps[np.repeat(first - offsets, choices) + np.arange(choices.sum())]
        whole = before[:, ends] - before[:, starts]
        left = before.take(places, axis=1) - np.repeat(before[:, starts], choices, axis=1)
        right = np.repeat(whole, choices, axis=1) - left
        remaining = information(left) + information(right)
        least = np.minimum.reduceat(remaining, offsets)
        tied = np.flatnonzero(remaining <= np.repeat(least, choices) + _ROUNDING)
        best = tied[np.searchsorted(tied, offsets)]

        parts = (whole, left[:, best], right[:, best])
        coded = [(c > 0).sum(axis=0) * information(c) / c.sum(axis=0) for c in parts]
        # Weka charges for the choice among distinct values, not among rows as the textbook does.
        cost = (
            np.log(choices * (3.0 ** (whole > 0).sum(axis=0) - 2)) - coded[0] + coded[1] + coded[2]
        )
        gain = information(whole) - least
        pays = gain > np.maximum(cost, _ROUNDING)
        cuts = places[best[pays]]
        levels.append(cuts)
        starts, ends = np.append(starts[pays], cuts), np.append(cuts, ends[pays])
