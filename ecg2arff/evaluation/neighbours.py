"""SMOTE's neighbours. The search grows with the square of a class, so a sweep does it once."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

_SPARE = 32  # listed beyond those wanted, for the ones that a fold lacks
_NONE = -1


def nearest(own: np.ndarray, wanted: int) -> np.ndarray:
    """Return each row's nearest others, in order."""
    search = NearestNeighbors(n_neighbors=wanted + 1).fit(own)
    return search.kneighbors(own, return_distance=False)[:, 1:]


@dataclass(frozen=True, eq=False)
class NeighbourLists:
    """Each row's nearest others of its class. Striking out rows leaves the lists of the rest."""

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
