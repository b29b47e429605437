"""Growing one tree on binned features, by the rule of Weka's RandomTree.

Information is counted as entropy times rows, so that a table of n log n replaces every logarithm.
Indices are unsigned in the inner loops, which spares Numba's test for negative ones.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit, uint64
from numba.core import cgutils
from numba.extending import intrinsic
from scipy.special import xlogy

from ..trees import LEAF, Tree
from .binning import Binned

_TOLERANCE = 1e-6  # bits a row, below which Weka sees no gain
_ROUNDING = 1e-9


class Rule(NamedTuple):
    """A node tries `tries` features, and more until one gains.

    It splits if both sides keep `least_leaf` rows, and the tree gains `least_gain` bits a row.
    """

    tries: int
    least_leaf: int = 1
    least_gain: float = 0.0


def grow(
    data: Binned,
    y: np.ndarray,
    classes: int,
    weights: np.ndarray,
    features: np.ndarray,
    rule: Rule,
    seed: int,
) -> Tree:
    """Grow a tree on the given `features`, counting each row `weights` times."""
    rows = np.flatnonzero(weights)
    members = np.array([rows, y[rows], weights[rows]], np.uint32)
    table, bins = _n_log_n(int(weights.sum())), data.levels.shape[1]
    splits, counts = _grow(
        data.codes, bins, members, classes, features.astype(np.int64), rule, table, seed
    )
    feature, below, above, left = splits.T
    is_fork = feature != LEAF
    threshold = np.zeros(len(feature))
    threshold[is_fork] = data.thresholds(feature[is_fork], below[is_fork], above[is_fork])
    return Tree(feature, threshold, left, left + 1, counts)


@lru_cache(maxsize=8)
def _n_log_n(largest: int) -> np.ndarray:
    sizes = np.arange(largest + 1)
    return xlogy(sizes, sizes) / np.log(2)


@njit(cache=True, nogil=True)
def _grow(
    codes: np.ndarray,
    bins: int,
    members: np.ndarray,
    classes: int,
    features: np.ndarray,
    rule: Rule,
    n_log_n: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """`members` has the rows, their classes and their weights. Each node owns a span of them."""
    np.random.seed(seed)
    most = 2 * members.shape[1]
    splits, spans = np.zeros((most, 4), np.int32), np.empty((most, 2), np.int64)
    counts = np.zeros((most, classes), np.uint32)
    histogram, is_filled = np.zeros(bins * classes, np.uint32), np.zeros(4, np.uint64)
    places, spare = np.empty(members.shape[1], np.uint32), np.empty_like(members)
    place_of, sides = np.empty(classes, np.uint32), np.empty((2, classes), np.uint32)
    spans[0], nodes = (0, members.shape[1]), 1
    for node in range(most):
        if node == nodes:
            break
        start, end = spans[node]
        rows, y, weights = members[0, start:end], members[1, start:end], members[2, start:end]
        for member in range(len(rows)):
            counts[node, y[member]] += weights[member]
        # Deep nodes hold few classes, and only those get a place in the histogram.
        present, size, information = 0, 0, 0.0
        for label in range(classes):
            count = int64(counts[node, label])
            if count:
                place_of[label], sides[0, present] = present, count
                present, size, information = present + 1, size + count, information - n_log_n[count]
        information += n_log_n[size]
        splits[node, 0] = LEAF
        needed = max(_TOLERANCE * size, rule.least_gain * (len(n_log_n) - 1))
        if information <= needed or size < 2 * rule.least_leaf:
            continue
        for member in range(len(rows)):
            places[member] = place_of[y[member]]
        best, chosen, below, above = information, LEAF, 0, 0
        for tried in range(len(features)):
            if tried >= rule.tries and information - best > _TOLERANCE * size:
                break
            if rule.tries < len(features):
                drawn = tried + int(np.random.random() * (len(features) - tried))
                features[tried], features[drawn] = features[drawn], features[tried]
            feature = features[tried]
            _count(codes, feature, rows, places, weights, present, bins, histogram, is_filled)
            remaining, low, high = _best_cut(
                histogram, is_filled, sides, present, size, rule.least_leaf, n_log_n
            )
            if remaining < best - _ROUNDING or (remaining < best + _ROUNDING and feature < chosen):
                best, chosen, below, above = remaining, feature, low, high
        if information - best > needed:
            middle = _part(members, start, end, codes[chosen], below, spare)
            splits[node] = chosen, below, above, nodes
            spans[nodes], spans[nodes + 1] = (start, middle), (middle, end)
            nodes += 2
    return splits[:nodes].copy(), counts[:nodes].copy()


@njit(forceinline=True)
def _count(
    codes: np.ndarray,
    feature: int,
    rows: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    present: int,
    bins: int,
    histogram: np.ndarray,
    is_filled: np.ndarray,
) -> None:
    """Add the rows to an empty (code, class) histogram, and set a bit for each code in use."""
    if bins <= 64:  # one word, which can stay in a register
        bits = uint64(0)
        for member in range(len(rows)):
            code = uint64(codes[uint64(feature), rows[member]])
            histogram[code * uint64(present) + places[member]] += weights[member]
            bits |= uint64(1) << code
        is_filled[0] = bits
    else:
        for member in range(len(rows)):
            code = uint64(codes[uint64(feature), rows[member]])
            histogram[code * uint64(present) + places[member]] += weights[member]
            is_filled[code >> uint64(6)] |= uint64(1) << (code & uint64(63))


@njit(forceinline=True)
def _best_cut(
    histogram: np.ndarray,
    is_filled: np.ndarray,
    sides: np.ndarray,
    present: int,
    size: int,
    least_leaf: int,
    n_log_n: np.ndarray,
) -> tuple[float, int, int]:
    """Empty the histogram. Return the least information left by a cut, and the codes beside it.

    `sides[0]` has the node's class counts; `sides[1]` is for those left of the cut.
    """
    best, below, above = np.inf, 0, 0
    remaining, on_left, last = np.inf, 0, 0
    for place in range(present):
        sides[1, place] = 0
    for word in range(len(is_filled)):
        bits, is_filled[word] = is_filled[word], 0
        while bits:
            code = 64 * word + int64(_lowest_bit(bits))
            bits &= bits - uint64(1)
            if remaining < best - _ROUNDING:
                best, below, above = remaining, last, code
            remaining, last = 0.0, code
            for place in range(present):
                cell = uint64(code * present + place)
                left = sides[1, place] + histogram[cell]
                on_left += histogram[cell]
                sides[1, place], histogram[cell] = left, 0
                remaining -= n_log_n[uint64(left)] + n_log_n[uint64(sides[0, place] - left)]
            remaining += n_log_n[uint64(on_left)] + n_log_n[uint64(size - on_left)]
            if min(on_left, size - on_left) < least_leaf:
                remaining = np.inf
    return best, below, above


@njit(forceinline=True)
def _part(
    members: np.ndarray, start: int, end: int, codes: np.ndarray, below: int, spare: np.ndarray
) -> int:
    """Move the members with codes up to `below` to the front, in order. Return where they end."""
    lefts, rights = uint64(start), uint64(0)
    for member in range(uint64(start), uint64(end)):
        goes_left = uint64(codes[members[0, member]] <= below)
        for field in range(3):  # written to both, which costs less than a wrong guess
            members[field, lefts] = spare[field, rights] = members[field, member]
        lefts, rights = lefts + goes_left, rights + uint64(1) - goes_left
    for field in range(3):
        for member in range(rights):
            members[field, lefts + uint64(member)] = spare[field, member]
    return int64(lefts)


@intrinsic
def _lowest_bit(typing_context: Any, bits: Any) -> tuple[Any, Callable[..., Any]]:
    """The processor's count of trailing zeros, for which Numba has no public name."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return bits(bits), generate
