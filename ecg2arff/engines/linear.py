"""LDA, SVM and logistic regression, each scaled on its training rows alone."""

import itertools
import warnings

import numpy as np
import scipy.linalg
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from .base import Fold
from .encoding import one_hot

LDA_NAME = "ecg2arff's LDA with Ledoit-Wolf shrinkage"

_LEAST_SHRINKAGE = 1e-6
_MAX_KERNEL_ROWS = 8_000
_FAR_OUT = 1e6  # spreads; keeps a wild test value finite
# Above this many features the penalty grows with their number, so that more cannot overfit more.
_FREE_FEATURES = 4


def lda_probabilities(fold: Fold) -> np.ndarray:
    """Weka's LDA inverts a covariance that is singular with more features than rows."""
    train, test = _scaled(fold, to_range=False)
    classes, y, sizes = np.unique(fold.y_train, return_inverse=True, return_counts=True)
    means = np.array([train[y == code].mean(axis=0, dtype=float) for code in range(len(classes))])
    within = train - means[y]
    # Shrinking towards the diagonal, so that a feature which all but parts the classes counts.
    spread = np.maximum(within.std(axis=0), 1e-3)
    within /= spread
    weights = _solve_shrunk(within, (means / spread).T) / spread[:, None]
    scores = test @ weights - (means * weights.T).sum(axis=1) / 2 + np.log(sizes)
    return _in_all_classes(softmax(scores, axis=1), classes, fold)


def _solve_shrunk(centred: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Apply the inverse Ledoit-Wolf covariance, through the smaller of the two Gram matrices."""
    rows, features = centred.shape
    is_wide = features > rows
    gram = (centred @ centred.T if is_wide else centred.T @ centred) / rows
    variance, energy = gram.trace() / features, np.vdot(gram, gram)
    scatter = ((np.einsum("ij,ij->i", centred, centred) ** 2).mean() - energy) / rows
    distance = energy - features * variance**2
    shrinkage = np.clip(scatter / distance, _LEAST_SHRINKAGE, 1) if distance > 1e-12 else 1
    ridge = shrinkage * (variance or 1)
    gram *= 1 - shrinkage
    gram[np.diag_indices_from(gram)] += ridge
    factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    if not is_wide:
        return scipy.linalg.cho_solve(factor, targets)
    explained = centred.T @ scipy.linalg.cho_solve(factor, centred @ targets)
    return (targets - (1 - shrinkage) / rows * explained) / ridge


def svm_probabilities(fold: Fold) -> np.ndarray:
    """Follow Weka's SMO: inputs from 0 to 1, a linear kernel, and shares of pairwise votes."""
    train, test = _scaled(fold, to_range=True)
    kernel = "linear"
    if len(train) <= _MAX_KERNEL_ROWS:  # one product is many times faster than libsvm's loops
        kernel, train, test = "precomputed", train @ train.T, test @ train.T
    svm = SVC(kernel=kernel, decision_function_shape="ovo").fit(train, fold.y_train)
    margins = svm.decision_function(test)
    favours_first = margins > 0 if margins.ndim == 2 else margins[:, None] <= 0
    votes = np.zeros((len(test), len(svm.classes_)))
    pairs = itertools.combinations(range(len(svm.classes_)), 2)
    for (first, second), wins in zip(pairs, favours_first.T, strict=True):
        votes[:, first] += wins
        votes[:, second] += ~wins
    return _in_all_classes(votes / favours_first.shape[1], svm.classes_, fold)


def logistic_probabilities(fold: Fold) -> np.ndarray:
    train, test = _scaled(fold, to_range=False)
    model = fitted_logistic(train, fold.y_train)
    return _in_all_classes(model.predict_proba(test), model.classes_, fold)


def fitted_logistic(
    standardised: np.ndarray, y: np.ndarray, class_weight: str | None = None
) -> LogisticRegression:
    freedom = min(1, _FREE_FEATURES / standardised.shape[1])
    model = LogisticRegression(C=freedom, class_weight=class_weight, max_iter=300)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the last steps change no class
        return model.fit(standardised, y)


def _scaled(fold: Fold, to_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centre on the training means, which also fill gaps, and divide by the range or deviation."""
    train, test = (one_hot(fold.attributes, X, np.float64) for X in (fold.X_train, fold.X_test))
    low = np.nan_to_num(np.fmin.reduce(train))
    span = np.nan_to_num(np.fmax.reduce(train)) - low
    span[span == 0] = np.inf  # a constant says nothing, whatever the test rows hold
    train, test = (train - low) / span, (test - low) / span
    is_missing = np.isnan(train)
    train[is_missing] = 0
    mean = train.sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    train -= mean
    train[is_missing] = 0
    spread = 1 if to_range else np.where(np.isfinite(span), train.std(axis=0), 1)
    test = np.nan_to_num((test - mean) / spread).clip(-_FAR_OUT, _FAR_OUT)
    return (train / spread).astype(fold.X_train.dtype), test.astype(fold.X_train.dtype)


def _in_all_classes(probabilities: np.ndarray, classes: np.ndarray, fold: Fold) -> np.ndarray:
    result = np.zeros((len(probabilities), len(fold.classes)))
    result[:, classes] = probabilities
    return result
