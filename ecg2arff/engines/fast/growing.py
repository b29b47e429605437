"""Growing trees on binned features: Weka's RandomTree, and PSO's pruned ones.

They share a file, since Numba notices a change only in a cached function's own. Indices are
unsigned, which spares its test for negative ones. The innermost loops are in one function, since a
call counts references to each array and would cost as much as a small node.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from numba import int64, njit, uint64
from scipy.special import xlogy

from ...runtime.compiling import compiled
from ..base import SINGLE_TREE_GAIN, SINGLE_TREE_LEAF
from ..trees import LEAF, Trees
from .binning import Binned
from .instructions import highest_bit, prefetch

_FEW_MEMBERS = 24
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
    if end - start <= _FEW_MEMBERS:  # one feature ahead would not hide the wait
        for feature in features:
            for member in range(start, end if feature != LEAF else start):
                prefetch(codes.ctypes.data + uint64(feature * codes.shape[1]) + rows[member])
    for tried in range(len(features)):
        feature = features[tried]
        if feature == LEAF or (best[0] < ROUNDING and feature > best[1]):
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
                if bits == 0 and word == 0:  # no cut lies below the lowest code
                    for place in range(width):
                        histogram[code * width + place] = 0
                    break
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


_TOLERANCE = 1e-6  # bits a row, below which Weka sees no gain


def grow(
    data: Binned,
    y: np.ndarray,
    classes: int,
    tries: int,
    seeds: Sequence[int],
    weights: np.ndarray | None = None,
    threads: int = 1,
) -> Trees:
    """Grow a tree for each seed, on a bootstrap sample or else each row `weights` times.

    A node tries `tries` features, and more until one gains.
    """
    # A constant feature uses up a try, but need not be read.
    features, bins = len(data.twins), data.levels.shape[1]
    candidates = np.where(data.varies[:features], np.arange(features, dtype=np.int64), LEAF)
    given = np.zeros(len(y), np.int64) if weights is None else weights
    table = n_log_n_table(int(given.sum()) or len(y))
    arrays = data.codes, data.values, data.twins, candidates, y.astype(np.int64), given, table
    with ThreadPoolExecutor(threads) as pool:
        grown = list(pool.map(partial(_grow, *arrays, bins, classes, tries), seeds))
    splits, threshold, counts = map(np.concatenate, zip(*grown, strict=True))
    nodes = np.array([len(own) for own, *_ in grown])
    roots, sizes = nodes.cumsum() - nodes, counts.sum(axis=1)
    feature, below, above, left, had_gaps = splits.T.copy()
    is_fork, left = feature != LEAF, left + roots.repeat(nodes)
    between = np.flatnonzero(np.isnan(threshold))
    threshold[between] = data.thresholds(feature[between], below[between], above[between])
    is_twin = feature >= features
    feature[is_twin] = data.originals[feature[is_twin]]
    with np.errstate(over="ignore"):
        threshold[is_twin] = np.nextafter(-threshold[is_twin], -np.inf)
    left, right = left + is_twin, left + (is_fork & ~is_twin)
    # Where training met no gap, one follows the majority, as in scikit-learn.
    gaps_right = np.flatnonzero(np.where(had_gaps, is_twin, sizes[right] > sizes[left]))
    return Trees(roots, feature, threshold, left, right, counts / sizes[:, None], gaps_right)


@compiled
def _grow(
    codes: np.ndarray,
    values: np.ndarray,
    twins: np.ndarray,
    candidates: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    n_log_n: np.ndarray,
    bins: int,
    classes: int,
    tries: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`members` has rows, classes, weights and places in the histogram. A node owns a span.

    A threshold is NaN where the cut lies between two codes.
    """
    np.random.seed(seed)
    members, features = _sample(y, weights), candidates.copy()
    most = 2 * members.shape[1]
    splits, spans = np.zeros((most, 5), np.int32), np.empty((most, 2), np.int64)
    thresholds, has_twins = np.zeros(most), len(codes) > len(twins)
    counts, spare = np.zeros((most, classes), np.uint32), np.empty_like(members)
    scratch, place_of = scratch_for(bins, classes), np.empty(classes, np.uint32)
    spans[0], nodes = (0, members.shape[1]), 1
    for node in range(most):
        if node == nodes:
            break
        start, end = uint64(spans[node, 0]), uint64(spans[node, 1])
        for member in range(start, end):
            counts[node, members[1, member]] += members[2, member]
        # Deep nodes hold few classes, and only those get a place in the histogram.
        present, size, information = 0, 0, 0.0
        for label in range(classes):
            count = int64(counts[node, label])
            if count:
                place_of[label], scratch[2][0, present] = present, count
                present, size, information = present + 1, size + count, information - n_log_n[count]
        information += n_log_n[size]
        splits[node, 0] = LEAF
        if present == 1:
            continue
        for member in range(start, end):
            members[3, member] = place_of[members[1, member]]
        best, tried = (information, LEAF, 0, 0), 0
        while tried < len(features) and information - best[0] <= _TOLERANCE * size:
            until = min(max(tries, tried + 1), len(features))
            for place in range(tried, until):
                drawn = place + int(np.random.random() * (len(features) - place))
                features[place], features[drawn] = features[drawn], features[place]
            node_rows = (start, end, present, size, 1)
            best = best_split(
                codes, features[tried:until], members, node_rows, scratch, n_log_n, best
            )
            if has_twins:
                own = np.array([twins[f] if f != LEAF else LEAF for f in features[tried:until]])
                best = best_split(codes, own, members, node_rows, scratch, n_log_n, best)
            tried = until
        remaining, chosen, below, above = best
        if information - remaining > _TOLERANCE * size:
            # A cut between codes is only near the best one, which may lie inside either code.
            span, column, cut = members[:, start:end], values[:, chosen], (below, np.inf)
            seen, had_gaps = _classes_beside(span, codes[chosen], below, above)
            for side, code in enumerate((below, above)):
                if code and seen[side] & (seen[side] - _ONE):
                    left, value = _cut_inside(
                        span, codes[chosen], column, code, scratch[2], present, n_log_n
                    )
                    if left < remaining - ROUNDING:
                        remaining, cut = left, (code, value)
            middle = _part(members, start, end, codes[chosen], column, cut, spare)
            splits[node] = chosen, below, above, nodes, had_gaps
            thresholds[node] = cut[1] if cut[1] < np.inf else np.nan
            spans[nodes], spans[nodes + 1] = (start, middle), (middle, end)
            nodes += 2
    return splits[:nodes].copy(), thresholds[:nodes].copy(), counts[:nodes].copy()


@njit
def _sample(y: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return the members of the root. Where all weights are 0, they are drawn."""
    weights = given.copy()
    for _ in range(0 if given.any() else len(y)):
        weights[int(np.random.random() * len(y))] += 1
    members, size = np.empty((4, np.count_nonzero(weights) + 1), np.uint32), 0
    for row in range(len(y)):
        members[0, size], members[1, size], members[2, size] = row, y[row], weights[row]
        size += weights[row] > 0
    return members[:, :size].copy()


@njit
def _classes_beside(
    span: np.ndarray, codes: np.ndarray, below: int, above: int
) -> tuple[tuple[int, int], int]:
    """Return a bit for each class at either code, and whether any member has a gap."""
    first, second, lowest = uint64(0), uint64(0), 1
    for member in range(span.shape[1]):
        code, bit = codes[span[0, member]], _ONE << (uint64(span[3, member]) & uint64(63))
        first, second = first | bit * uint64(code == below), second | bit * uint64(code == above)
        lowest = min(lowest, int64(code))
    return (first, second), 1 - lowest


@njit
def _cut_inside(
    span: np.ndarray,
    codes: np.ndarray,
    column: np.ndarray,
    code: int,
    sides: np.ndarray,
    present: int,
    n_log_n: np.ndarray,
) -> tuple[float, float]:
    """Return the least information that a cut among one code's values leaves, and that cut."""
    inside, found = np.empty(span.shape[1], np.int64), 0
    sides[1, :present] = 0
    for member in range(span.shape[1]):
        own = codes[span[0, member]]
        sides[1, span[3, member]] += span[2, member] * (own >= code)
        inside[found] = member
        found += own == code
    exact = np.array([float(column[span[0, member]]) for member in inside[:found]])
    least, cut = np.inf, np.inf
    if exact.min() == exact.max():
        return least, cut
    order = exact.argsort()
    for rank in range(found - 1):
        member, low, high = inside[order[rank]], exact[order[rank]], exact[order[rank + 1]]
        sides[1, span[3, member]] -= span[2, member]
        if low < high:
            remaining, lefts, rights = 0.0, 0, 0
            for place in range(present):
                right, left = int64(sides[1, place]), int64(sides[0, place] - sides[1, place])
                remaining -= n_log_n[left] + n_log_n[right]
                lefts, rights = lefts + left, rights + right
            remaining += n_log_n[lefts] + n_log_n[rights]
            if remaining < least - ROUNDING:
                middle = low / 2 + high / 2
                least, cut = remaining, middle if middle < high else low
    return least, cut


@njit
def _part(
    members: np.ndarray,
    start: int,
    end: int,
    codes: np.ndarray,
    column: np.ndarray,
    cut: tuple[int, float],
    spare: np.ndarray,
) -> int:
    """Move the members up to a code and a value to the front, in order. Return where they end."""
    lefts, rights, (code, value) = uint64(start), uint64(0), cut
    for member in range(start, end):
        row = members[0, member]
        goes_left = uint64(codes[row] <= code)
        if value < np.inf and codes[row] == code:
            goes_left = uint64(column[row] <= value)
        for field in range(3):  # written to both, which costs less than a wrong guess
            members[field, lefts] = spare[field, rights] = members[field, member]
        lefts, rights = lefts + goes_left, rights + uint64(1) - goes_left
    for field in range(3):
        for member in range(rights):
            members[field, lefts + member] = spare[field, member]
    return lefts


_REMEMBERED_CUTS = 4_000_000


@dataclass(frozen=True, eq=False)
class PrunedTrees:
    """A SingleTree. `owners` has the attribute of each of the data's columns.

    Subsets share most features, and so their trees share most large nodes.
    """

    data: Binned
    owners: np.ndarray
    y: np.ndarray

    @cached_property
    def _cuts_of(self) -> Callable[[bytes], np.ndarray]:
        """For a node's rows: each feature's best cut, as in a Split; NaN until it is needed."""
        features = len(self.owners)
        remembering = lru_cache(max(1, _REMEMBERED_CUTS // features))
        return remembering(lambda rows: np.full((3, features), np.nan))

    def __call__(self, columns: np.ndarray, is_test: np.ndarray) -> np.ndarray:
        features = np.flatnonzero(np.isin(self.owners, columns) & self.data.varies)
        train, labels = np.flatnonzero(~is_test), np.empty(len(self.y), int)
        table, needed = n_log_n_table(len(self.y)), SINGLE_TREE_GAIN * len(train)
        nodes = [(train, np.flatnonzero(is_test))]
        for rows, tested in nodes:  # which grows as nodes are split
            counts = np.bincount(self.y[rows])
            labels[tested] = counts.argmax()
            worth_a_split = table[len(rows)] - table[counts].sum() - needed
            if worth_a_split <= 0 or not len(tested) or not len(features):
                continue
            remaining, feature, below, above = self._best(rows, counts, features, table)
            if remaining < worth_a_split:
                goes_right = self.data.codes[feature, rows] > below
                is_above = self.data.values[tested, feature] > self.data.thresholds(
                    feature, below, above
                )
                nodes += [(rows[goes_right == side], tested[is_above == side]) for side in (0, 1)]
        return labels[is_test]

    def _best(
        self, rows: np.ndarray, counts: np.ndarray, features: np.ndarray, table: np.ndarray
    ) -> tuple[float, int, int, int]:
        cuts, y = self._cuts_of(rows.tobytes()), self.y[rows]
        members = np.array([rows, y, np.ones_like(y), (counts > 0).cumsum()[y] - 1], np.uint32)
        _fill(
            cuts,
            self.data.codes,
            self.data.levels.shape[1],
            features,
            members,
            counts[counts > 0],
            table,
        )
        remaining = cuts[0, features]
        feature = features[(remaining <= remaining.min() + ROUNDING).argmax()]
        return cuts[0, feature], feature, int(cuts[1, feature]), int(cuts[2, feature])


@compiled
def _fill(
    cuts: np.ndarray,
    codes: np.ndarray,
    bins: int,
    features: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    n_log_n: np.ndarray,
) -> None:
    size, scratch = members.shape[1], scratch_for(bins, len(counts))
    node = (uint64(0), uint64(size), len(counts), size, SINGLE_TREE_LEAF)
    for place in range(len(counts)):
        scratch[2][0, place] = counts[place]
    for place, feature in enumerate(features):
        if np.isnan(cuts[0, feature]):
            one, no_split = features[place : place + 1], (np.inf, LEAF, 0, 0)
            remaining, _, below, above = best_split(
                codes, one, members, node, scratch, n_log_n, no_split
            )
            cuts[1, feature], cuts[2, feature] = below, above
            cuts[0, feature] = remaining  # last, for any other thread that is looking
