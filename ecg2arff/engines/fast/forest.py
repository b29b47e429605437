"""Our own forest, also as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..trees import Trees
from .binning import MAX_BINS, binned
from .growing import grow

# Among this many features, a finer cut of any one adds nothing but time.
_WIDE, _WIDE_BINS = 256, 64
_INPUT = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}


def grow_forest(
    X: np.ndarray,
    y: np.ndarray,
    classes: int,
    trees: int,
    seed: Any,
    threads: int = 1,
    tries: int | None = None,
) -> Trees:
    """Grow unpruned trees on bootstrap samples. A smaller forest is a larger one's first trees."""
    features = X.shape[1]
    data = binned(np.ascontiguousarray(X), _WIDE_BINS if features >= _WIDE else MAX_BINS)
    seeds = check_random_state(seed).randint(2**31, size=trees, dtype=np.int64).tolist()
    return grow(data, y, classes, tries or features.bit_length(), seeds, threads=threads)


class FastForest(ClassifierMixin, BaseEstimator):
    """A Random Forest with Weka's settings, on binned features. It learns where gaps go."""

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
