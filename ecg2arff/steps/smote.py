"""SMOTE for any table: numeric or nominal, with missing values, with tiny classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from ..tables.table import Attribute

_CACHED_CELLS = 16_384
_SPARE = 32  # listed beyond those wanted, for the ones that a fold lacks
_NONE = -1


@dataclass(frozen=True, eq=False)
class NeighbourLists:
    """Each row's nearest others of its class. Striking out rows leaves the lists of the rest.

    The search grows with the square of a class, so a sweep does it once.
    """

    lists: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, wanted: int) -> "NeighbourLists":
        """The largest class is left out, since SMOTE hardly ever adds to it."""
        longest = min(wanted + _SPARE, 4 * _SPARE)
        lists, sizes = np.full((len(X), longest), _NONE, np.int32), np.bincount(y)
        for label in np.flatnonzero((sizes > 1) & (sizes < sizes.max())):
            rows = np.flatnonzero(y == label)
            listed = min(longest, len(rows) - 1)
            search = NearestNeighbors(n_neighbors=listed).fit(X[rows])
            lists[rows, :listed] = rows[search.kneighbors(return_distance=False)]
        return cls(lists)

    def among(self, rows: np.ndarray) -> "NeighbourLists":
        """Keep only these rows, numbered anew."""
        numbers = np.full(len(self.lists) + 1, _NONE, np.int32)  # the last stands for _NONE
        numbers[rows] = np.arange(len(rows))
        lists = numbers[self.lists[rows]]
        kept_first = np.argsort(lists == _NONE, kind="stable")
        return NeighbourLists(np.take_along_axis(lists, kept_first, axis=1))

    def first(self, wanted: int) -> np.ndarray | None:
        """Return what `nearest` would, or None if some list is too short."""
        lists = self.lists[:, :wanted]
        return lists if lists.shape[1] == wanted and (lists != _NONE).all() else None


class Balancer(BaseEstimator):
    """An imbalanced-learn sampler that raises every class to the size of the largest.

    `nominal` lists the columns that hold category codes. A class of n <= `neighbors` rows uses
    n - 1 neighbours, and a lone row is repeated. The given rows come first, unchanged.
    """

    def __init__(
        self, neighbors: int = 3, nominal: Sequence[int] = (), random_state: int | None = None
    ) -> None:
        self.neighbors = neighbors
        self.nominal = nominal
        self.random_state = random_state

    def fit_resample(
        self, X: np.ndarray, y: np.ndarray, known: NeighbourLists | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`known` has the rows' nearest neighbours, and only saves searching for them."""
        X, y = np.asarray(X), np.asarray(y)
        if X.dtype.kind != "f":  # SMOTE would cut the new values to whole numbers
            X = X.astype(np.float64)
        labels, sizes = np.unique(y, return_counts=True)
        usable_neighbors = np.minimum(self.neighbors, sizes - 1)
        is_short = sizes < sizes.max()
        (filled,) = fill_missing(self.nominal, X)
        grown_X = np.empty((len(labels) * sizes.max(), X.shape[1]), X.dtype)
        grown_X[: len(X)], grown_y, done = X, [y], len(X)
        for neighbors in np.unique(usable_neighbors[is_short]).tolist():
            is_due = is_short & (usable_neighbors == neighbors)
            new_y = labels[is_due].repeat(sizes.max() - sizes[is_due])
            new_X = grown_X[done : done + len(new_y)]
            if neighbors and len(self.nominal) < X.shape[1]:
                self._interpolate_classes(filled, y, neighbors, known, new_X, new_y)
            else:
                sampler = self._sampler(neighbors)
                targets = dict.fromkeys(labels[is_due], sizes.max())
                sampler.set_params(sampling_strategy=targets, random_state=self.random_state)
                new_X[:] = sampler.fit_resample(filled, y)[0][len(X) :]
            grown_y.append(new_y)
            done += len(new_y)
        return grown_X, np.concatenate(grown_y)

    def _interpolate_classes(
        self,
        X: np.ndarray,
        y: np.ndarray,
        neighbors: int,
        known: NeighbourLists | None,
        new_X: np.ndarray,
        new_y: np.ndarray,
    ) -> None:
        """Fill `new_X` with rows of the classes in `new_y`, which is sorted."""
        labels, starts = np.unique(new_y, return_index=True)
        for label, made in zip(labels, np.split(new_X, starts[1:]), strict=True):
            rows = np.flatnonzero(y == label)
            own, listed = X[rows], known.among(rows).first(neighbors) if known else None
            near = nearest(self._measurable(own), neighbors) if listed is None else listed
            sources = _interpolate(own, near, self.random_state, made)
            for column in self.nominal:
                made[:, column] = _commonest(own[near, column])[sources]

    def _measurable(self, own: np.ndarray) -> np.ndarray:
        """As in SMOTE-NC, a label that differs counts as the numbers' median deviation."""
        if not len(self.nominal):
            return own
        numbers = np.delete(own, self.nominal, axis=1)
        scale = own.dtype.type((np.median(numbers.std(axis=0)) or 1e-3) / np.sqrt(2))
        flags = (own[:, [column]] == np.unique(own[:, column]) for column in self.nominal)
        return np.hstack([numbers, *(scale * one for one in flags)])

    def _sampler(self, neighbors: int) -> Any:
        from imblearn.over_sampling import SMOTEN, RandomOverSampler

        return SMOTEN(k_neighbors=neighbors) if neighbors else RandomOverSampler()


def _interpolate(
    own: np.ndarray, near: np.ndarray, seed: int | None, made: np.ndarray
) -> np.ndarray:
    """Fill `made` with the very rows of imbalanced-learn's SMOTE, without its large copies.

    Return the row that each began from.
    """
    random = check_random_state(seed)
    pairs, steps = random.randint(near.size, size=len(made)), random.uniform(size=(len(made), 1))
    at_once = max(1, _CACHED_CELLS // own.shape[1])
    for start in range(0, len(made), at_once):
        block = slice(start, start + at_once)
        first, second = own[pairs[block] // near.shape[1]], own[near.flat[pairs[block]]]
        made[block] = first + steps[block] * (second - first)
    return pairs // near.shape[1]


def _commonest(values: np.ndarray) -> np.ndarray:
    """Return each row's commonest value, and of several the first."""
    votes = (values[:, :, None] == values[:, None, :]).sum(axis=2)
    return values[np.arange(len(values)), votes.argmax(axis=1)]


def nominal_columns(attributes: Sequence[Attribute]) -> list[int]:
    return [column for column, attribute in enumerate(attributes) if attribute.labels]


def fill_missing(
    nominal: Sequence[int], train: np.ndarray, *others: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Fill every matrix's gaps with the training rows' means, or modes in nominal columns."""
    matrices = (train, *others)
    has_gaps = np.any([np.isnan(X).any(axis=0) for X in matrices], axis=0)
    if not has_gaps.any():
        return matrices
    fillers = np.zeros(train.shape[1], train.dtype)
    for column in np.flatnonzero(has_gaps):
        known = train[~np.isnan(train[:, column]), column]
        if len(known):
            is_nominal = column in nominal
            fillers[column] = (
                np.bincount(known.astype(int)).argmax() if is_nominal else known.mean()
            )
    return tuple(np.where(np.isnan(X), fillers, X) for X in matrices)


def nearest(own: np.ndarray, wanted: int) -> np.ndarray:
    """Return each row's nearest others, in order."""
    search = NearestNeighbors(n_neighbors=wanted + 1).fit(own)
    return search.kneighbors(own, return_distance=False)[:, 1:]
