"""`--engine fast`: our own trees, and the sklearn engine's linear classifiers."""

from collections.abc import Sequence

import numpy as np

from ...tables.table import Attribute
from ..base import (
    SINGLE_TREE_BINS,
    Fold,
    SingleTree,
    prefix_averages,
)
from ..encoding import one_hot, one_hot_owners
from ..sklearn_engine import SklearnEngine
from ..trees import Trees
from .binning import binned
from .forest import grow_forest
from .pruned import PrunedTrees


class FastEngine(SklearnEngine):
    packages = ("scikit-learn", "numba")
    forest_name = "ecg2arff's binned forest"
    tree_name = "ecg2arff's binned tree"

    def single_tree(
        self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray
    ) -> SingleTree:
        X = one_hot(attributes, X, X.dtype.type)
        return PrunedTrees(X, binned(X, SINGLE_TREE_BINS), one_hot_owners(attributes), y)

    def forest(self, fold: Fold, trees: int, seed: int) -> Trees:
        train = one_hot(fold.attributes, fold.X_train, fold.X_train.dtype.type)
        return grow_forest(train, fold.y_train, len(fold.classes), trees, seed)

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        test = one_hot(fold.attributes, fold.X_test, fold.X_test.dtype.type)
        return prefix_averages(self.forest(fold, max(sizes), seed).by_tree(test), sizes)
