"""scikit-learn's classifiers, set up like Weka's."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ..tables.schema import Attribute
from . import linear
from .base import (
    SINGLE_TREE_BINS,
    SINGLE_TREE_GAIN,
    SINGLE_TREE_LEAF,
    Fold,
    SingleTree,
    one_hot,
    prefix_averages,
    tree_on_copies,
)
from .trees import LEAF, Tree, Trees


def weka_like_forest(trees: int, features: int, seed: int) -> RandomForestClassifier:
    """Return a forest with entropy splits among floor(log2(features)) + 1 features, unpruned."""
    return RandomForestClassifier(
        trees, criterion="entropy", max_features=features.bit_length(), random_state=seed
    )


class SklearnEngine:
    needs_process = False
    packages: tuple[str, ...] = ("scikit-learn",)
    forest_name = "scikit-learn's RandomForestClassifier"
    tree_name = "scikit-learn's DecisionTreeClassifier"

    def classifier_name(self, classifier: str) -> str:
        return linear.NAMES[classifier]

    def probabilities(self, fold: Fold, classifier: str) -> np.ndarray:
        test = one_hot(fold.attributes, fold.X_test, np.float64)
        return self.linear_fit(fold, classifier).probabilities(test)

    def linear_fit(self, fold: Fold, classifier: str) -> linear.Linear:
        return linear.fitted(classifier, fold)

    def single_tree(
        self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray
    ) -> SingleTree:
        return partial(
            tree_on_copies, self.tree_predictions, attributes, _levelled(attributes, X), y
        )

    def tree_predictions(self, fold: Fold) -> np.ndarray:
        tree = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=SINGLE_TREE_LEAF,
            min_impurity_decrease=SINGLE_TREE_GAIN,
            random_state=1,
        )
        train, test = tree_inputs(fold.attributes, fold.X_train, fold.X_test)
        return tree.fit(train, fold.y_train).predict(test)

    def forest(self, fold: Fold, trees: int, seed: int) -> Trees:
        """Return the forest of `forest_probabilities`, for float32 features without gaps."""
        train, _ = tree_inputs(fold.attributes, fold.X_train, fold.X_test)
        forest = weka_like_forest(trees, train.shape[1], seed).fit(train, fold.y_train)
        to_all_classes = np.eye(len(fold.classes))[forest.classes_]
        return Trees.joining(
            [
                Tree(
                    np.where(tree.children_left < 0, LEAF, tree.feature),
                    tree.threshold,
                    tree.children_left,
                    tree.children_right,
                    tree.value[:, 0] @ to_all_classes,
                )
                for tree in (estimator.tree_ for estimator in forest.estimators_)
            ]
        )

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        train, test = tree_inputs(fold.attributes, fold.X_train, fold.X_test)
        forest = weka_like_forest(max(sizes), train.shape[1], seed).fit(train, fold.y_train)
        by_tree = np.zeros((max(sizes), len(test), len(fold.classes)))
        for probabilities, tree in zip(by_tree, forest.estimators_, strict=True):
            probabilities[:, forest.classes_] = tree.predict_proba(test, check_input=False)
        return prefix_averages(by_tree, sizes)


def tree_inputs(
    attributes: Sequence[Attribute], train: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return both matrices as float32, with nominal attributes one-hot."""
    if train.dtype != np.float32:
        train, test = _rescaled_for_float32(train, test)
    train, test = (one_hot(attributes, X, np.float32) for X in (train, test))
    return _column_major(train), test


def _levelled(attributes: Sequence[Attribute], X: np.ndarray) -> np.ndarray:
    """Cut each numeric column into runs of equally many distinct values."""
    result = np.full(X.shape, np.nan, np.float32)
    for index, (attribute, column) in enumerate(zip(attributes, X.T, strict=True)):
        known = ~np.isnan(column)
        distinct, ranks = np.unique(column[known], return_inverse=True)
        levels = ranks * SINGLE_TREE_BINS // max(len(distinct), 1)
        result[known, index] = column[known] if attribute.labels else levels
    return result


def _column_major(X: np.ndarray) -> np.ndarray:
    """Trees read one feature at a time, so they grow a quarter faster on this layout."""
    result = np.empty_like(X, order="F")
    for start in range(0, len(X), 16):  # blocks that fit the processor's cache
        result[start : start + 16] = X[start : start + 16]
    return result


def _rescaled_for_float32(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Stretch to 0..1 the columns that scikit-learn's trees would flatten, such as timestamps.

    They work in float32 and take values within 1e-7 for equal. Stretching moves no split.
    """
    low = np.fmin.reduce(train)
    span = np.fmax.reduce(train) - low
    at_risk = (span > 0) & ((span < 1e-3) | (span > 1e30) | (np.abs(low) > 1e3 * span))
    low, span = np.where(at_risk, low, 0), np.where(at_risk, span, 1)
    limit = np.finfo(np.float32).max / 1e6
    return ((train - low) / span).clip(-limit, limit), ((test - low) / span).clip(-limit, limit)
