"""What every engine takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..tables.table import Attribute


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows ready for a classifier. The test rows' labels are not here."""

    attributes: tuple[Attribute, ...]
    classes: tuple[str, ...]
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    sparse: bool = False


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

    @property
    def tree_levels(self) -> int | None:
        """How many levels numeric features are cut down to for its single tree, if any."""

    def classifier_name(self, classifier: str) -> str:
        """What reports call the code behind `probabilities`."""

    def probabilities(self, fold: Fold, classifier: str) -> np.ndarray:
        """Return (test row, class) probabilities of lda, svm, logistic or a class of its own."""

    def tree_predictions(self, fold: Fold) -> np.ndarray:
        """Return the classes that one pruned decision tree gives the test rows."""

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        """Return (size, test row, class) probabilities of forests with Weka's settings.

        Only the largest is grown: a smaller forest with the same seed is its first trees.
        """


def prefix_averages(tree_probabilities: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """Average the first trees of a (tree, row, class) array, for each size."""
    sums = tree_probabilities.cumsum(axis=0)[np.asarray(sizes) - 1]
    return sums / sums.sum(axis=2, keepdims=True)
