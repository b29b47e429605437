"""The innermost loops: the best cut of a node among some features.

Indices are unsigned, which spares Numba's test for negative ones. The loops are in one function,
since a call counts references to each array and would cost as much as a small node.
"""

from functools import lru_cache

import numpy as np
from numba import int64, njit, uint64
from scipy.special import xlogy

from ..trees import LEAF
from .instructions import highest_bit, prefetch

_ONE, ROUNDING = np.uint64(1), 1e-9

Split = tuple[float, int, int, int]
"""The information that is left, the feature, and the codes on either side of the cut."""


@lru_cache(maxsize=8)
def n_log_n_table(largest: int) -> np.ndarray:
    """Information is counted as entropy times rows, so this table replaces every logarithm."""
    sizes = np.arange(largest + 1)
    return xlogy(sizes, sizes) / np.log(2)


@njit
def scratch_for(bins: int, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    is_filled = np.zeros((bins + 63) // 64, np.uint64)
    return np.zeros(bins * classes, np.uint32), is_filled, np.empty((2, classes), np.uint32)


@njit
def best_split(
    codes: np.ndarray,
    features: np.ndarray,
    members: np.ndarray,
    node: tuple[int, int, int, int, int],
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_log_n: np.ndarray,
    best: Split,
) -> Split:
    """Return `best`, or a better split. Ties go to the lower feature, then to the lower cut.

    The (code, class) histogram is empty before and after, as are the bits that mark its codes in
    use. `sides[0]` has the node's class counts; `sides[1]` is for those right of a cut.
    """
    start, end, present, size, least_leaf = node
    histogram, is_filled, sides = scratch
    rows, weights, places = members[0], members[2], members[3]
    width, following = uint64(present), 0
    for tried in range(len(features)):
        feature = features[tried]
        if feature == LEAF:
            continue
        # The wait for memory is half of the time, unless the next feature is already on its way.
        following = min(max(following, tried) + 1, len(features) - 1)
        while following < len(features) - 1 and features[following] == LEAF:
            following += 1
        upcoming = codes.ctypes.data + uint64(max(features[following], 0) * codes.shape[1])
        own, bits = uint64(feature), uint64(0)
        # All loads of a batch come before its stores, for which they would otherwise wait.
        for first in range(start, end - (end - start) % uint64(4), uint64(4)):
            a, b, c, d = first, first + uint64(1), first + uint64(2), first + uint64(3)
            prefetch(upcoming + rows[a])
            prefetch(upcoming + rows[b])
            prefetch(upcoming + rows[c])
            prefetch(upcoming + rows[d])
            code_a, code_b = uint64(codes[own, rows[a]]), uint64(codes[own, rows[b]])
            code_c, code_d = uint64(codes[own, rows[c]]), uint64(codes[own, rows[d]])
            cell_a, cell_b = code_a * width + places[a], code_b * width + places[b]
            cell_c, cell_d = code_c * width + places[c], code_d * width + places[d]
            histogram[cell_a] += weights[a]
            histogram[cell_b] += weights[b]
            histogram[cell_c] += weights[c]
            histogram[cell_d] += weights[d]
            if len(is_filled) == 1:  # one word can stay in a register
                bits |= _ONE << code_a | _ONE << code_b | _ONE << code_c | _ONE << code_d
            else:
                for code in (code_a, code_b, code_c, code_d):
                    is_filled[code >> uint64(6)] |= _ONE << (code & uint64(63))
        is_filled[0] |= bits
        for member in range(end - (end - start) % uint64(4), end):
            prefetch(upcoming + rows[member])
            code = uint64(codes[own, rows[member]])
            histogram[code * width + places[member]] += weights[member]
            is_filled[code >> uint64(6)] |= _ONE << (code & uint64(63))

        least, below, above = np.inf, 0, 0
        remaining, on_right, last = np.inf, 0, 0
        for place in range(width):
            sides[1, place] = 0
        for word in range(len(is_filled) - 1, -1, -1):
            bits, is_filled[word] = is_filled[word], 0
            while bits:
                bit = highest_bit(bits)
                bits, code = bits ^ (uint64(1) << bit), uint64(64 * word) + bit
                if remaining < least + ROUNDING:
                    least, below, above = remaining, int64(code), last
                remaining, last = 0.0, int64(code)
                for place in range(width):
                    cell = code * width + place
                    right = sides[1, place] + histogram[cell]
                    on_right += int64(histogram[cell])
                    sides[1, place], histogram[cell] = right, 0
                    remaining -= n_log_n[uint64(right)] + n_log_n[uint64(sides[0, place] - right)]
                remaining += n_log_n[uint64(on_right)] + n_log_n[uint64(size - on_right)]
                if min(on_right, size - on_right) < least_leaf:
                    remaining = np.inf
        if least < best[0] - ROUNDING or (least < best[0] + ROUNDING and feature < best[1]):
            best = (least, feature, below, above)
    return best
