"""How good a subset of features is. Both measures take a (subset, feature) boolean matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array

from ..engines import Engine
from ..errors import DataError
from ..tables.table import Attribute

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
