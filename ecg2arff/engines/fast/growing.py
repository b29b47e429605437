"""Growing one tree on binned features, by the rule of Weka's RandomTree."""

import numpy as np
from numba import int64, njit, uint64

from ..trees import LEAF, Tree
from .binning import Binned
from .splitting import best_split, n_log_n_table, scratch_for

_TOLERANCE = 1e-6  # bits a row, below which Weka sees no gain


def grow(
    data: Binned, y: np.ndarray, classes: int, weights: np.ndarray, tries: int, seed: int
) -> Tree:
    """Count each row `weights` times. A node tries `tries` features, and more until one gains."""
    rows = np.flatnonzero(weights)
    members = np.array([rows, y[rows], weights[rows], y[rows]], np.uint32)
    # A constant feature uses up a try, but need not be read.
    candidates = np.where(data.varies, np.arange(len(data.varies)), LEAF).astype(np.int64)
    table, bins = n_log_n_table(int(weights.sum())), data.levels.shape[1]
    splits, counts = _grow(data.codes, bins, members, classes, candidates, tries, table, seed)
    feature, below, above, left = splits.T
    is_fork, threshold = feature != LEAF, np.zeros(len(feature))
    threshold[is_fork] = data.thresholds(feature[is_fork], below[is_fork], above[is_fork])
    return Tree(feature, threshold, left, left + 1, counts)


@njit(cache=True, nogil=True)
def _grow(
    codes: np.ndarray,
    bins: int,
    members: np.ndarray,
    classes: int,
    features: np.ndarray,
    tries: int,
    n_log_n: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """`members` has rows, classes, weights and places in the histogram. A node owns a span."""
    np.random.seed(seed)
    most = 2 * members.shape[1]
    splits, spans = np.zeros((most, 4), np.int32), np.empty((most, 2), np.int64)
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
            tried = until
        remaining, chosen, below, above = best
        if information - remaining > _TOLERANCE * size:
            middle = _part(members, start, end, codes[chosen], below, spare)
            splits[node] = chosen, below, above, nodes
            spans[nodes], spans[nodes + 1] = (start, middle), (middle, end)
            nodes += 2
    return splits[:nodes].copy(), counts[:nodes].copy()


@njit
def _part(
    members: np.ndarray, start: int, end: int, codes: np.ndarray, below: int, spare: np.ndarray
) -> int:
    """Move the members with codes up to `below` to the front, in order. Return where they end."""
    lefts, rights = uint64(start), uint64(0)
    for member in range(start, end):
        goes_left = uint64(codes[members[0, member]] <= below)
        for field in range(3):  # written to both, which costs less than a wrong guess
            members[field, lefts] = spare[field, rights] = members[field, member]
        lefts, rights = lefts + goes_left, rights + uint64(1) - goes_left
    for field in range(3):
        for member in range(rights):
            members[field, lefts + member] = spare[field, member]
    return lefts
