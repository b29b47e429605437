"""PSO's pruned trees. Subsets share most features, and so their trees share most large nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numba import njit, uint64

from ..base import SINGLE_TREE_GAIN, SINGLE_TREE_LEAF
from ..trees import LEAF
from .binning import Binned
from .splitting import ROUNDING, best_split, n_log_n_table, scratch_for

_REMEMBERED_CUTS = 4_000_000


@dataclass(frozen=True, eq=False)
class PrunedTrees:
    """A SingleTree. `owners` has the attribute of each column of `X`, which `data` has binned."""

    X: np.ndarray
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
                is_above = self.X[tested, feature] > self.data.thresholds(feature, below, above)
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


@njit(cache=True, nogil=True)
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
