"""scikit-learn's classifiers, set up like Weka's."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from ..tables.table import Attribute
from . import linear
from .base import Fold, prefix_averages
from .encoding import one_hot

_LINEAR = {
    "lda": (linear.lda_probabilities, linear.LDA_NAME),
    "svm": (linear.svm_probabilities, "scikit-learn's linear SVC, set up like Weka's SMO"),
    "logistic": (linear.logistic_probabilities, "scikit-learn's LogisticRegression"),
}


def weka_like_forest(trees: int, features: int, seed: int) -> RandomForestClassifier:
    """Return a forest with entropy splits among floor(log2(features)) + 1 features, unpruned."""
    return RandomForestClassifier(
        trees, criterion="entropy", max_features=features.bit_length(), random_state=seed
    )


class SklearnEngine:
    needs_process = False
    packages = ("scikit-learn",)
    forest_name = "scikit-learn's RandomForestClassifier"
    tree_name = "scikit-learn's DecisionTreeClassifier"
    tree_levels = 32  # three times as fast as on the raw values, and as accurate

    def classifier_name(self, classifier: str) -> str:
        return _LINEAR[classifier][1]

    def probabilities(self, fold: Fold, classifier: str) -> np.ndarray:
        return _LINEAR[classifier][0](fold)

    def tree_predictions(self, fold: Fold) -> np.ndarray:
        # Like J48 it keeps two rows a leaf; the least gain stands in for J48's pruning.
        tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, min_impurity_decrease=0.01, random_state=1
        )
        train, test = tree_inputs(fold.attributes, fold.X_train, fold.X_test)
        return tree.fit(train, fold.y_train).predict(test)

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
