"""What a classifier leans on, measured on test rows by giving each another test row's values.

Alike attributes stand in for each other, so whole leads and kinds of measurement are swapped too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..engines import Fold
from ..engines.base import one_hot, one_hot_owners
from ..engines.classifiers import CLASSIFIERS, fitted_voters
from ..engines.fast.engine import FastEngine
from ..engines.fast.swapping import falls
from ..engines.linear import Linear
from ..engines.trees import Trees
from ..extractors.catalogue import columns_named

SINGLY, BY_LEAD, BY_KIND = "attributes", "leads", "kinds"
_SWAPS, _LEAST_SWAPS, _MOST_SWAPS_A_ROW = 200, 20, 10  # a fold; a class


class Importance(NamedTuple):
    """How far the true class's probability falls, as a mean in which classes weigh equally."""

    name: str
    fall: float
    attributes: int


Importances = dict[str, list[Importance]]
"""SINGLY, and where that tells anything BY_LEAD and BY_KIND; the most important first."""


@dataclass(frozen=True, eq=False)
class Groupings:
    """Ways to part the attributes. Each row of `partitions` has an index into `titles`, or -1."""

    places: dict[str, int]
    partitions: np.ndarray
    titles: list[tuple[str, str]]

    @classmethod
    def of(cls, names: Sequence[str]) -> Self:
        columns = columns_named(names)
        kinds = [column.kind for column in columns]
        ways: list[tuple[str, Sequence[str | None]]] = [
            (SINGLY, list(names)),
            (BY_LEAD, [column.place for column in columns]),
            (BY_LEAD, [column.wider_place for column in columns]),
            # Beside known kinds, a covariate is a kind of its own.
            (
                BY_KIND,
                [kind or name for kind, name in zip(kinds, names, strict=True)]
                if any(kinds)
                else [],
            ),
        ]
        indices: dict[tuple[str, str], int] = {}
        partitions = [
            [indices.setdefault((way, one), len(indices)) if one else -1 for one in titles]
            for way, titles in ways
            if way == SINGLY or len(set(titles) - {None}) > 1
        ]
        return cls({name: at for at, name in enumerate(names)}, np.array(partitions), list(indices))

    def ranked(self, falls: np.ndarray) -> Importances:
        sizes, found = np.bincount(self.partitions[self.partitions >= 0]), Importances()
        for index in np.argsort(-falls, kind="stable").tolist():
            way, title = self.titles[index]
            found.setdefault(way, []).append(
                Importance(title, float(falls[index]), int(sizes[index]))
            )
        return found


def measured_with(classifier: str) -> str:
    """Weka's other classifiers cannot be looked into, so a forest stands in."""
    return classifier if classifier in CLASSIFIERS else "rf"


def summed_falls(
    classifiers: Sequence[str],
    fold: Fold,
    y: np.ndarray,
    class_sizes: np.ndarray,
    groupings: Groupings,
    trees: int,
    seed: int,
) -> np.ndarray:
    """Return by (classifier, group) the sums over the test rows, with their weight in all last.

    The classifiers are the fast engine's. If that is the run's own, the fold has them already.
    """
    random, size = np.random.default_rng(seed), len(groupings.titles)
    by_class = [np.flatnonzero(y == label) for label in np.unique(y)]
    swaps = [
        np.resize(
            random.permutation(own),
            min(max(_SWAPS // len(by_class), _LEAST_SWAPS), _MOST_SWAPS_A_ROW * len(own)),
        )
        for own in by_class
    ]
    shares = [
        len(own) / class_sizes[y[own[0]]] / len(drawn)
        for own, drawn in zip(by_class, swaps, strict=True)
    ]
    rows, weights = np.concatenate(swaps), np.repeat(shares, list(map(len, swaps)))
    test = one_hot(fold.attributes, fold.X_test, np.float64)
    if len(test) > 1:
        donors = test[(rows + random.integers(1, len(test), len(rows))) % len(test)]
    else:
        donors = one_hot(
            fold.attributes,
            fold.X_train[random.integers(len(fold.X_train), size=len(rows))],
            np.float64,
        )
    places = np.array([groupings.places[attribute.name] for attribute in fold.attributes])
    partitions = groupings.partitions[:, places[one_hot_owners(fold.attributes)]]
    known: dict[int, tuple[object, np.ndarray]] = {}  # the vote's members are met twice

    def of_voter(voter: Trees | Linear) -> np.ndarray:
        if id(voter) not in known:
            each = [
                falls(voter, test[rows], donors, y[rows], weights, groups.copy(), size)
                for groups in partitions
            ]
            known[id(voter)] = voter, np.sum(each, axis=0)
        return known[id(voter)][1]

    sums = [
        np.mean(
            list(
                map(of_voter, fitted_voters(measured_with(name), fold, FastEngine(), trees, seed))
            ),
            axis=0,
        )
        for name in classifiers
    ]
    return np.column_stack([sums, np.full(len(sums), weights.sum())])
