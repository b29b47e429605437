"""SMOTE for any table: numeric or nominal, with missing values, with tiny classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state, gen_batches

from ..angles import as_directions, mean_angle, wrapped
from ..engines.base import Blends
from ..tables.schema import Attribute

_CACHED_CELLS, _DISTANCES_AT_ONCE = 16_384, 4_000_000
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

    `nominal` lists the columns that hold category codes, and `angles` those in degrees that wrap
    round, which are blended the short way. A class of n <= `neighbors` rows uses n - 1 neighbours,
    and a lone row is repeated. The given rows come first, unchanged.
    """

    def __init__(
        self,
        neighbors: int = 3,
        nominal: Sequence[int] = (),
        random_state: int | None = None,
        angles: Sequence[int] = (),
    ) -> None:
        self.neighbors = neighbors
        self.nominal = nominal
        self.random_state = random_state
        self.angles = angles

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.balanced(X, y)[:2]

    def balanced(
        self, X: np.ndarray, y: np.ndarray, known: NeighbourLists | None = None
    ) -> tuple[np.ndarray, np.ndarray, Blends | None]:
        """Also say how the new rows came about. `known` only saves searching for neighbours."""
        X, y = np.asarray(X), np.asarray(y)
        if X.dtype.kind != "f":  # SMOTE would cut the new values to whole numbers
            X = X.astype(np.float64)
        labels, sizes = np.unique(y, return_counts=True)
        neighbors, lacking = np.minimum(self.neighbors, sizes - 1), sizes.max() - sizes
        order = [c for c in np.argsort(neighbors, kind="stable") if lacking[c]]
        (filled,) = fill_missing(self.nominal, X, angles=self.angles)
        grown = np.empty((len(labels) * sizes.max(), X.shape[1]), X.dtype)
        grown[: len(X)], done, blends = X, len(X), []
        shares = _class_shares(filled, y) if len(self.nominal) == X.shape[1] else None
        for c in order:
            rows, made = np.flatnonzero(y == labels[c]), grown[done : done + lacking[c]]
            own, wanted = filled[rows], int(neighbors[c])
            if shares is not None:
                voters = np.column_stack(
                    [np.arange(len(own)), _nearest_by_labels(own, shares, wanted)]
                )
                drawn = check_random_state(self.random_state).randint(len(own), size=len(made))
                made[:] = _commonest(np.sort(own[voters], axis=1))[drawn]
            else:
                near = known.among(rows).first(wanted) if known else None
                if near is None or not wanted:
                    near = (
                        nearest(self._measurable(own), wanted) if wanted else np.zeros((1, 1), int)
                    )
                first, second, step = _interpolate(own, near, self.random_state, made)
                if angles := list(self.angles):
                    start, end = own[:, angles][first], own[:, angles][second]
                    made[:, angles] = wrapped(start + step[:, None] * wrapped(end - start))
                if len(self.nominal):
                    made[:, self.nominal] = _commonest(own[:, self.nominal][near])[first]
                blends.append((rows[first], rows[second], step))
            done += len(made)
        # With only labels, with filled gaps or with angles, the rows are no straight blends.
        are_blends = blends and filled is X and not len(self.angles)
        return (
            grown,
            np.concatenate([y, labels[order].repeat(lacking[order])]),
            Blends(*map(np.concatenate, zip(*blends, strict=True))) if are_blends else None,
        )

    def _measurable(self, own: np.ndarray) -> np.ndarray:
        """As in SMOTE-NC, a label that differs counts as the numbers' median deviation."""
        if angles := list(self.angles):  # on a circle along which a degree is a step of 1
            sines = own.shape[1] + np.arange(len(angles))
            own = as_directions(own, angles)
            own[:, [*angles, *sines]] *= np.degrees(1)
        if not len(self.nominal):
            return own
        numbers = np.delete(own, self.nominal, axis=1)
        scale = own.dtype.type((np.median(numbers.std(axis=0)) or 1e-3) / np.sqrt(2))
        flags = (own[:, [column]] == np.unique(own[:, column]) for column in self.nominal)
        return np.hstack([numbers, *(scale * one for one in flags)])


def _class_shares(X: np.ndarray, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each column's labels, and the share of each class among the rows with each."""
    classes, y = np.unique(y, return_inverse=True)
    found = []
    for column in X.T:
        labels, codes = np.unique(column, return_inverse=True)
        counts = np.bincount(codes * len(classes) + y, minlength=len(labels) * len(classes))
        counts = counts.reshape(len(labels), -1)
        found.append((labels, counts / counts.sum(axis=1, keepdims=True)))
    return found


def _nearest_by_labels(
    own: np.ndarray, shares: list[tuple[np.ndarray, np.ndarray]], wanted: int
) -> np.ndarray:
    """As in SMOTE-N, labels are as far apart as their classes are (the value difference metric).

    All distances are one product: of each row's distances to every label, and its own labels.
    """
    to_labels, has_label = [np.zeros((len(own), 1))], [np.zeros((len(own), 1))]
    for column, (labels, by_class) in zip(own.T, shares, strict=True):
        present, codes = np.unique(labels.searchsorted(column), return_inverse=True)
        if len(present) > 1:
            to_labels.append(cdist(by_class[present], by_class[present], "cityblock")[codes] ** 2)
            has_label.append(codes[:, None] == np.arange(len(present)))
    distances, flags, found = np.hstack(to_labels), np.hstack(has_label), []
    for rows in gen_batches(len(own), max(1, _DISTANCES_AT_ONCE // len(own))):
        apart = distances[rows] @ flags.T
        np.fill_diagonal(apart[:, rows], np.inf)
        found.append(apart.argpartition(max(wanted - 1, 0))[:, :wanted])
    return np.vstack(found)


def _interpolate(own: np.ndarray, near: np.ndarray, seed: int | None, made: np.ndarray) -> Blends:
    """Fill `made` with the very rows of imbalanced-learn's SMOTE, without its large copies."""
    random = check_random_state(seed)
    pairs, steps = random.randint(near.size, size=len(made)), random.uniform(size=len(made))
    firsts, seconds = pairs // near.shape[1], near.flat[pairs]
    for block in gen_batches(len(made), max(1, _CACHED_CELLS // own.shape[1])):
        first, second = own[firsts[block]], own[seconds[block]]
        made[block] = first + steps[block, None] * (second - first)
    return Blends(firsts, seconds, steps)


def _commonest(values: np.ndarray) -> np.ndarray:
    """Of (row, neighbour, column) values, return the commonest, and of several the first."""
    votes = sum(values == values[:, [neighbour]] for neighbour in range(values.shape[1]))
    return np.take_along_axis(values, np.argmax(votes, axis=1)[:, None], axis=1)[:, 0]


def nominal_columns(attributes: Sequence[Attribute]) -> list[int]:
    return [column for column, attribute in enumerate(attributes) if attribute.labels]


def fill_missing(
    nominal: Sequence[int], train: np.ndarray, *others: np.ndarray, angles: Sequence[int] = ()
) -> tuple[np.ndarray, ...]:
    """Fill every matrix's gaps with the training rows' means, or modes in nominal columns."""
    matrices = (train, *others)
    has_gaps = np.any([np.isnan(X.max(axis=0, initial=0)) for X in matrices], axis=0)
    if not has_gaps.any():
        return matrices
    fillers = np.zeros(train.shape[1], train.dtype)
    for column in np.flatnonzero(has_gaps):
        known = train[~np.isnan(train[:, column]), column]
        if len(known):
            if column in nominal:
                fillers[column] = np.bincount(known.astype(int)).argmax()
            else:
                fillers[column] = mean_angle(known) if column in angles else known.mean()
    return tuple(np.where(np.isnan(X), fillers, X) for X in matrices)


def nearest(own: np.ndarray, wanted: int) -> np.ndarray:
    """Return each row's nearest others, in order."""
    search = NearestNeighbors(n_neighbors=wanted + 1).fit(own)
    return search.kneighbors(own, return_distance=False)[:, 1:]
