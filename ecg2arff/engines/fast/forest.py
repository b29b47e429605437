"""Our own forest: as `--engine fast`, and as a scikit-learn classifier."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ...tables.table import Attribute
from ..base import SINGLE_TREE_BINS, Fold, SingleTree, one_hot, one_hot_owners, prefix_averages
from ..sklearn_engine import SklearnEngine
from ..trees import Tree, Trees
from .binning import MAX_BINS, binned
from .growing import PrunedTrees, grow

# Among this many features, a finer cut of any one adds nothing but time.
_WIDE, _WIDE_BINS = 256, 64
_INPUT = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}


def grow_forest(
    X: np.ndarray, y: np.ndarray, classes: int, trees: int, seed: Any, threads: int = 1
) -> Trees:
    """Grow unpruned trees on bootstrap samples. A smaller forest is a larger one's first trees."""
    rows, features = X.shape
    data = binned(np.ascontiguousarray(X), _WIDE_BINS if features >= _WIDE else MAX_BINS)

    def one_tree(own_seed: int) -> Tree:
        weights = np.bincount(np.random.default_rng(own_seed).integers(rows, size=rows))
        return grow(data, y, classes, weights, features.bit_length(), own_seed)

    seeds = check_random_state(seed).randint(2**31, size=trees, dtype=np.int64).tolist()
    with ThreadPoolExecutor(threads) as pool:
        return Trees.joining(list(pool.map(one_tree, seeds)))


class FastForest(ClassifierMixin, BaseEstimator):
    """A Random Forest with Weka's settings, on binned features. A gap counts as lowest."""

    def __init__(
        self, n_estimators: int = 100, random_state: Any = None, n_jobs: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        X, y = validate_data(self, X, y, **_INPUT)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        threads = effective_n_jobs(self.n_jobs)
        self.trees_ = grow_forest(
            X, codes, len(self.classes_), self.n_estimators, self.random_state, threads
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.trees_.probabilities(validate_data(self, X, reset=False, **_INPUT))

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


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
