"""How far a classifier's belief in the true class falls when a row gets another row's values.

Only what a swap can change is worked out again, so thousands of features cost about as much as
ten predictions.
"""

import numpy as np

from ...runtime.compiling import compiled
from ..linear import Linear
from ..trees import LEAF, Trees

NO_GROUP = -1


def falls(
    voter: Trees | Linear,
    X: np.ndarray,
    donors: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    size: int,
) -> np.ndarray:
    """Return the rows' weighted sum for each of `size` groups. `groups` has each column's."""
    if isinstance(voter, Linear):
        own, duels = voter.scaled(X), voter.duels.astype(float)
        scores, changes = own @ voter.weights + voter.bias, voter.scaled(donors) - own
        groups = np.r_[groups, groups[voter.angles]]  # a sine goes with its cosine
        arrays = (np.ascontiguousarray(one, float) for one in (scores, changes, voter.weights))
        return _linear_falls(*arrays, duels, y, weights, groups, size)
    forks = np.column_stack([voter.feature, voter.left, voter.right, voter.gap_goes_right])
    trees = voter.roots.astype(np.int64), forks.astype(np.int64), voter.threshold, voter.shares
    return _tree_falls(*trees, np.array([X, donors], float), y, weights, groups, size)


@compiled
def _tree_falls(
    roots: np.ndarray,
    forks: np.ndarray,
    thresholds: np.ndarray,
    shares: np.ndarray,
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    size: int,
) -> np.ndarray:
    """`values` has the rows and their donors. A row leaves its path where its donor first would."""

    def child(node: int, side: int, row: int) -> int:
        value = values[side, row, forks[node, 0]]
        return forks[node, 1 + (forks[node, 3] if np.isnan(value) else value > thresholds[node])]

    sums, last_seen, walk = np.zeros(size), np.zeros(size, np.int64), 0
    for root in roots:
        for row in range(len(y)):
            leaf, node, walk = root, root, walk + 1
            while forks[leaf, 0] != LEAF:
                leaf = child(leaf, 0, row)
            while node != leaf:
                group, other, node = (
                    groups[forks[node, 0]],
                    child(node, 1, row),
                    child(node, 0, row),
                )
                if group != NO_GROUP and other != node and last_seen[group] != walk:
                    last_seen[group] = walk
                    while forks[other, 0] != LEAF:
                        other = child(other, int(groups[forks[other, 0]] == group), row)
                    sums[group] += weights[row] * (shares[leaf, y[row]] - shares[other, y[row]])
    return sums / len(roots)


@compiled
def _linear_falls(
    scores: np.ndarray,
    changes: np.ndarray,
    coefficients: np.ndarray,
    duels: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    size: int,
) -> np.ndarray:
    """The last row of `moved` belongs to no group, and stays as it is."""
    sums, width = np.zeros(size), scores.shape[1]
    moved, is_moved = np.empty((size + 1, width)), np.ones(size + 1, np.bool_)
    for row in range(len(y)):
        moved[:], is_moved[:size], before = 0, False, 0.0
        for column, group in enumerate(groups):
            if group != NO_GROUP and changes[row, column]:
                is_moved[group] = True
                for score in range(width):
                    moved[group, score] += changes[row, column] * coefficients[column, score]
        for group in range(size, -1, -1):
            if not is_moved[group]:
                continue
            total = 0.0
            for score in range(width):
                value = scores[row, score] + moved[group, score]
                if len(duels):
                    total += duels[score, y[row]] == (1 if value > 0 else -1)
                elif value > -np.inf:
                    total += np.exp(value - scores[row, y[row]] - moved[group, y[row]])
            share = total / width if len(duels) else 1 / total
            if group == size:
                before = share
            else:
                sums[group] += weights[row] * (before - share)
    return sums
