"""What every engine takes and gives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ..angles import as_directions
from ..extractors.catalogue import angles_among
from ..tables.schema import Attribute

SingleTree = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given columns and a mask of test rows, returns their classes by a tree of the other rows."""

# Like J48, our single trees keep two rows a leaf; a least gain in bits stands in for its pruning.
SINGLE_TREE_LEAF, SINGLE_TREE_GAIN = 2, 0.01
SINGLE_TREE_BINS = 32  # three times as fast as on the raw values, and as accurate


_Made = TypeVar("_Made")


class Blends(NamedTuple):
    """SMOTE's rows: each lies a share `step` of the way from one real row to another."""

    first: np.ndarray
    second: np.ndarray
    step: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows ready for a classifier. The test rows' labels are not here.

    The last training rows are the `blends` of those before them, if there are any.
    """

    attributes: tuple[Attribute, ...]
    classes: tuple[str, ...]
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    sparse: bool = False
    blends: Blends | None = None
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """Share a fit, or what several fits need, among all who ask for it."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    @property
    def angles(self) -> list[int]:
        return self.once("angles", lambda: angles_among(a.name for a in self.attributes))

    def with_directions(self) -> "Fold":
        """Return it as a linear classifier must see it: each angle as its cosine and its sine."""

        def turned() -> Fold:
            attributes = list(self.attributes)
            for column in self.angles:
                attributes.append(Attribute(f"sine of {attributes[column].name}"))
                attributes[column] = Attribute(f"cosine of {attributes[column].name}")
            train, test = (as_directions(X, self.angles) for X in (self.X_train, self.X_test))
            return Fold(tuple(attributes), self.classes, train, self.y_train, test, self.sparse)

        return self.once("directions", turned) if self.angles else self

    @property
    def encoded_angles(self) -> np.ndarray:
        """Their places among the `one_hot` columns."""
        return np.flatnonzero(np.isin(one_hot_owners(self.attributes), self.angles))

    def with_columns(self, columns: np.ndarray) -> "Fold":
        train, test = (X.take(columns, axis=1) for X in (self.X_train, self.X_test))
        return replace(
            self, attributes=tuple(self.attributes[c] for c in columns), X_train=train, X_test=test
        )


class Engine(Protocol):
    @property
    def needs_process(self) -> bool:
        """Whether it must run in a worker process, even on one core."""

    @property
    def packages(self) -> tuple[str, ...]:
        """The distributions whose versions decide its results."""

    @property
    def forest_name(self) -> str:
        """What reports call its forest."""

    @property
    def tree_name(self) -> str:
        """What reports call its single tree."""

    def classifier_name(self, classifier: str) -> str:
        """What reports call the code behind `probabilities`."""

    def probabilities(self, fold: Fold, classifier: str) -> np.ndarray:
        """Return (test row, class) probabilities of lda, svm, logistic or a class of its own."""

    def single_tree(
        self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray
    ) -> SingleTree:
        """Prepare rows for many pruned decision trees, each on some of their columns."""

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        """Return (size, test row, class) probabilities of forests with Weka's settings.

        Only the largest is grown: a smaller forest with the same seed is its first trees.
        """


def prefix_averages(tree_probabilities: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """Average the first trees of a (tree, row, class) array, for each size."""
    sums = tree_probabilities.cumsum(axis=0)[np.asarray(sizes) - 1]
    return sums / sums.sum(axis=2, keepdims=True)


def tree_on_copies(
    predict: Callable[[Fold], np.ndarray],
    attributes: Sequence[Attribute],
    X: np.ndarray,
    y: np.ndarray,
    columns: np.ndarray,
    is_test: np.ndarray,
) -> np.ndarray:
    """With its first four arguments bound, a SingleTree for a tree that takes a Fold."""
    chosen, X = tuple(attributes[column] for column in columns), X.take(columns, axis=1)
    classes = tuple(map(str, range(y.max() + 1)))
    return predict(Fold(chosen, classes, X[~is_test], y[~is_test], X[is_test]))


def one_hot(attributes: Sequence[Attribute], X: np.ndarray, dtype: type) -> np.ndarray:
    """Give each label of a nominal attribute a column, unless there are only two."""
    if all(len(attribute.labels) <= 2 for attribute in attributes):
        return np.ascontiguousarray(X, dtype)
    owners = one_hot_owners(attributes)
    encoded: np.ndarray = np.ascontiguousarray(X.take(owners, axis=1), dtype)
    for owner in np.flatnonzero(np.bincount(owners) > 1).tolist():
        codes, labels = X[:, [owner]], np.arange(len(attributes[owner].labels))
        encoded[:, owners == owner] = np.where(np.isnan(codes), np.nan, codes == labels)
    return encoded


def one_hot_owners(attributes: Sequence[Attribute]) -> np.ndarray:
    """Return the attribute that each of `one_hot`'s columns comes from."""
    widths = [len(a.labels) if len(a.labels) > 2 else 1 for a in attributes]
    return np.repeat(np.arange(len(attributes)), widths)
