"""Cutting each feature down to a byte, by the training rows alone."""

from typing import NamedTuple

import numpy as np
from numba import njit

MAX_BINS = 256
_BLOCK = 32  # features transposed together, which fit the processor's cache
# A larger table takes its levels from evenly spaced rows, and from each feature's extremes.
_SORTED_CELLS, _LEAST_SORTED_ROWS = 1_000_000, 512


class Binned(NamedTuple):
    """`codes` is (feature, row). Each code stands for the nearest of a feature's `levels`.

    Code 0 is a missing value, whose level is minus infinity. Unused levels are plus infinity.
    """

    codes: np.ndarray
    levels: np.ndarray

    def thresholds(self, features: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Return the midpoints between two codes' levels, where Weka would split."""
        return self.levels[features, below] / 2 + self.levels[features, above] / 2


def binned(X: np.ndarray, bins: int) -> Binned:
    """A feature with fewer distinct values than `bins`, a power of two, keeps them all."""
    rows, features = X.shape
    step = max(1, min(X.size // _SORTED_CELLS, rows // _LEAST_SORTED_ROWS))
    result = Binned(np.empty((features, rows), np.uint8), np.full((features, bins), np.inf))
    scratch = np.empty((_BLOCK, rows), X.dtype)
    for start in range(0, features, _BLOCK):
        block, columns = slice(start, start + _BLOCK), scratch[: features - start]
        _transpose(X, start, columns)
        extremes = (reduce(columns, axis=1)[:, None] for reduce in (np.fmin.reduce, np.fmax.reduce))
        _pick_levels(np.sort(np.hstack([columns[:, ::step], *extremes])), result.levels[block])
        _encode(columns, result.levels[block], result.codes[block])
    return result


@njit(cache=True, nogil=True)
def _transpose(X: np.ndarray, start: int, columns: np.ndarray) -> None:
    for row in range(len(X)):
        values = X[row, start:]
        for column in range(len(columns)):
            columns[column, row] = values[column]


@njit(cache=True, nogil=True)
def _pick_levels(in_order: np.ndarray, levels: np.ndarray) -> None:
    """Space the levels evenly over the distinct values, so that a common zero takes only one."""
    for feature in range(len(levels)):
        values, distinct, last = in_order[feature], 0, -np.inf
        for value in values:
            values[distinct] = value
            distinct += value > last  # never true of a missing value, which sorts last
            last = value
        kept = min(distinct, levels.shape[1] - 1)
        levels[feature, 0] = -np.inf
        for level in range(kept):
            levels[feature, level + 1] = values[level * (distinct - 1) // max(kept - 1, 1)]


@njit(cache=True, nogil=True)
def _encode(columns: np.ndarray, levels: np.ndarray, codes: np.ndarray) -> None:
    """Bisect all rows in step, which spares the processor its wrong guesses at branches."""
    edges = np.empty(levels.shape[1], np.float64)
    for feature in range(len(columns)):
        edges[1:] = levels[feature, :-1] / 2 + levels[feature, 1:] / 2
        values, found = columns[feature], codes[feature]
        found[:] = 0
        step = np.uint64(len(edges) // 2)
        while step:
            for row in range(len(values)):
                found[row] += step * np.uint64(values[row] > edges[found[row] + step])
            step >>= np.uint64(1)
