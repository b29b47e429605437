"""Cutting each feature down to a byte, by the training rows alone."""

from typing import NamedTuple

import numpy as np

from ...runtime.compiling import compiled
from ..trees import LEAF
from .instructions import prefetch

MAX_BINS = 256
_BLOCK = 16  # features transposed together: a cache line of each row
_EDGES_A_PASS, _ROWS_AHEAD = 8, 8
# A larger table takes its levels from evenly spaced rows, and from each feature's extremes.
_SORTED_CELLS, _LEAST_SORTED_ROWS = 1_000_000, 512
Indices = np.ndarray | int


class Binned(NamedTuple):
    """`codes` is (feature, row). Each code stands for the nearest of a feature's `levels`.

    Code 0 is a missing value, whose level is minus infinity. Unused levels are plus infinity.
    So that a gap can also count as highest, a feature with gaps has a negated copy after all the
    features: `twins` has its place, or LEAF. `values` is (row, feature), with those copies.
    """

    values: np.ndarray
    twins: np.ndarray
    codes: np.ndarray
    levels: np.ndarray
    varies: np.ndarray

    @property
    def originals(self) -> np.ndarray:
        """The feature that each column of `values` is, or is the twin of."""
        return np.r_[np.arange(len(self.twins)), np.flatnonzero(self.twins != LEAF)]

    def thresholds(self, features: Indices, below: Indices, above: Indices) -> np.ndarray:
        """Return the midpoints between two codes' levels, where Weka would split."""
        return _midpoints(self.levels[features, below], self.levels[features, above])


def binned(X: np.ndarray, bins: int) -> Binned:
    """A feature with fewer distinct values than `bins`, a multiple of 8, keeps them all."""
    codes, levels = _coded(X, bins)
    gapped, twins = np.flatnonzero(codes.min(axis=1) == 0), np.full(len(codes), LEAF)
    if len(gapped):
        twins[gapped], negated = len(codes) + np.arange(len(gapped)), -X.take(gapped, axis=1)
        codes, levels = map(np.vstack, zip((codes, levels), _coded(negated, bins), strict=True))
        X = np.hstack([X, negated])
    return Binned(X, twins, codes, levels, codes.min(axis=1) < codes.max(axis=1))


def _coded(X: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    rows, features = X.shape
    step = max(1, min(X.size // _SORTED_CELLS, rows // _LEAST_SORTED_ROWS))
    codes, levels = np.empty((features, rows), np.uint8), np.full((features, bins), np.inf, X.dtype)
    edges, scratch = np.full((_BLOCK, bins), np.inf, X.dtype), np.empty((_BLOCK, rows), X.dtype)
    for start in range(0, features, _BLOCK):
        block, columns = slice(start, start + _BLOCK), scratch[: features - start]
        _transpose(X, start, columns)
        extremes = (reduce(columns, axis=1)[:, None] for reduce in (np.fmin.reduce, np.fmax.reduce))
        sample = np.hstack([columns[:, ::step], *extremes])
        sample.sort()
        _pick_levels(sample, levels[block])
        edges[: len(columns), :-1] = _midpoints(levels[block, :-1], levels[block, 1:])
        _encode(columns, edges, codes[block])
    return codes, levels


def _midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Between neighbouring floats, the midpoint must round down to keep them apart."""
    with np.errstate(invalid="ignore"):  # a feature of nothing but gaps has no midpoint
        middle = low / 2 + high / 2
    return np.where((middle == high) & np.isfinite(high), low, middle)


@compiled
def _transpose(X: np.ndarray, start: int, columns: np.ndarray) -> None:
    for row in range(len(X)):
        prefetch(
            X.ctypes.data + (row + _ROWS_AHEAD) * X.strides[0] + (start + _BLOCK - 1) * X.strides[1]
        )
        values = X[row, start:]
        for column in range(len(columns)):
            columns[column, row] = values[column]


@compiled
def _pick_levels(in_order: np.ndarray, levels: np.ndarray) -> None:
    """Space the levels over the distinct values, so that a common zero takes only one.

    They lie closer towards both ends, where a rare class would otherwise share a level.
    """
    for feature in range(len(levels)):
        values, distinct, last = in_order[feature], 0, -np.inf
        for value in values:
            values[distinct] = value
            distinct += value > last  # never true of a missing value, which sorts last
            last = value
        kept = min(distinct, levels.shape[1] - 1)
        levels[feature, 0] = -np.inf
        for level in range(kept):
            share = level / max(kept - 1, 1)
            skipped = int((distinct - kept) * share * share * (3 - 2 * share))
            levels[feature, level + 1] = values[level + skipped]


@compiled
def _encode(columns: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    """Count the edges below each value. That vectorises, and so beats a bisection."""
    below, some = np.empty(columns.shape[1], np.int32), np.empty(_EDGES_A_PASS, edges.dtype)
    for feature in range(len(columns)):
        values = columns[feature]
        below[:] = 0
        for first in range(0, edges.shape[1], _EDGES_A_PASS):
            if not edges[feature, first] < np.inf:
                break
            for edge in range(_EDGES_A_PASS):
                some[edge] = edges[feature, first + edge]
            for row in range(len(values)):
                count = below[row]
                for edge in range(_EDGES_A_PASS):
                    count = np.int32(count + (values[row] > some[edge]))
                below[row] = count
        for row in range(len(values)):
            codes[feature, row] = below[row]
