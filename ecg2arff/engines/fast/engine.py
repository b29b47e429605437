"""`--engine fast`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...tables.schema import Attribute
from .. import linear
from ..base import SINGLE_TREE_BINS, Fold, SingleTree, one_hot, one_hot_owners, prefix_averages
from ..sklearn_engine import SklearnEngine
from ..trees import Trees
from . import products
from .binning import binned
from .forest import grow_forest
from .growing import PrunedTrees
from .swapping import falls

_NAMES = {
    "svm": "a linear SVM on scikit-learn's solvers, set up like Weka's SMO",
    "logistic": "logistic regression with scikit-learn's loss and ridge penalty",
}


class FastEngine(SklearnEngine):
    packages = ("scikit-learn", "numba")
    forest_name = "ecg2arff's forest, with Weka's settings"
    tree_name = "ecg2arff's binned tree"

    def warm_up(self, dtype: np.dtype) -> None:
        """Compile for features of this type now, or each worker would do so in silence."""
        X, y, ones = np.eye(2, dtype=dtype), np.arange(2), np.ones(2)
        for voter in (grow_forest(X, y, 2, 1, 0), linear.Linear(ones, ones, X, ones)):
            falls(voter, X, X, y, ones, y, 2)

    def classifier_name(self, classifier: str) -> str:
        return (linear.NAMES | _NAMES)[classifier]

    def linear_fit(self, fold: Fold, classifier: str) -> linear.Linear:
        fit: Callable[[str, Fold], linear.Linear] = (
            products.fitted if products.is_wide(fold) else partial(linear.fitted, is_quick=True)
        )
        return fold.once(classifier, lambda: fit(classifier, fold))

    def single_tree(
        self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray
    ) -> SingleTree:
        data = binned(one_hot(attributes, X, X.dtype.type), SINGLE_TREE_BINS)
        return PrunedTrees(data, one_hot_owners(attributes)[data.originals], y)

    def forest(self, fold: Fold, trees: int, seed: int) -> Trees:
        def grown() -> Trees:
            train = one_hot(fold.attributes, fold.X_train, fold.X_train.dtype.type)
            return grow_forest(train, fold.y_train, len(fold.classes), trees, seed)

        return fold.once(("rf", trees, seed), grown)

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        test = one_hot(fold.attributes, fold.X_test, fold.X_test.dtype.type)
        return prefix_averages(self.forest(fold, max(sizes), seed).by_tree(test), sizes)
