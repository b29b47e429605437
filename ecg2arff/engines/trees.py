"""Grown trees as plain arrays, whoever grew them, and how they predict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

LEAF = -1


class Tree(NamedTuple):
    """One value a node. A row goes `right` if its `feature` is above `threshold`, else `left`.

    Children come after their parent, and a leaf's feature is LEAF. `counts` has each node's
    training rows by class.
    """

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of several trees, end to end, with class `shares` in place of counts.

    A missing value goes left, except at the nodes in `gaps_right`.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    shares: np.ndarray
    gaps_right: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @classmethod
    def joining(cls, trees: Sequence[Tree]) -> "Trees":
        sizes = np.array([len(tree.feature) for tree in trees])
        roots = sizes.cumsum() - sizes
        feature, threshold, left, right, counts = map(np.concatenate, zip(*trees, strict=True))
        shift = np.repeat(roots, sizes)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return cls(roots, feature, threshold, left + shift, right + shift, shares)

    def widened(self, columns: np.ndarray, width: int) -> "Trees":
        """Return the same for rows of `width`, of which it was grown on these columns."""
        return replace(self, feature=np.where(self.feature == LEAF, LEAF, columns[self.feature]))

    @property
    def gap_goes_right(self) -> np.ndarray:
        return np.isin(np.arange(len(self.feature)), self.gaps_right)

    def by_tree(self, X: np.ndarray) -> np.ndarray:
        """Return (tree, row, class) probabilities. All rows descend all trees together."""
        nodes = np.repeat(self.roots, len(X))
        moving, gap_goes_right = np.arange(len(nodes)), self.gap_goes_right
        while len(moving := moving[self.feature[nodes[moving]] != LEAF]):
            at = nodes[moving]
            values = X[moving % len(X), self.feature[at]]
            is_above = np.where(np.isnan(values), gap_goes_right[at], values > self.threshold[at])
            nodes[moving] = np.where(is_above, self.right[at], self.left[at])
        return self.shares[nodes].reshape(len(self.roots), len(X), self.shares.shape[1])

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.by_tree(X).mean(axis=0)

    def fits(self, features: int, classes: int) -> bool:
        """Tell whether arrays from a file are trees, in which every descent ends."""
        nodes, indices = len(self.feature), (self.roots, self.feature, self.left, self.right)
        if (
            any(array.ndim != 1 or array.dtype.kind != "i" for array in indices)
            or {self.left.shape, self.right.shape, self.threshold.shape} != {(nodes,)}
            or self.shares.shape != (nodes, classes)
        ):
            return False
        forks = np.flatnonzero(self.feature != LEAF)
        children = np.array([self.left[forks], self.right[forks]])
        return bool(
            len(self.roots)
            and ((self.roots >= 0) & (self.roots < nodes)).all()
            and ((self.feature >= LEAF) & (self.feature < features)).all()
            and ((children > forks) & (children < nodes)).all()
            and np.allclose(self.shares.sum(axis=1), 1)
        )
