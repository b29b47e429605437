"""LDA, SVM and logistic regression, each scaled on its training rows alone."""

import itertools
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.linalg
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from ..angles import as_directions
from .base import Fold, one_hot

NAMES = {
    "lda": "ecg2arff's LDA with Ledoit-Wolf shrinkage",
    "svm": "scikit-learn's linear SVC, set up like Weka's SMO",
    "logistic": "scikit-learn's LogisticRegression",
}
_LEAST_SHRINKAGE = 1e-6
LEAST_SPREAD = 1e-3
_MANY_ROWS, MAX_KERNEL_ROWS = 2_000, 8_000
MOST_ITERATIONS = 300
_FAR_OUT = 1e6  # spreads; keeps a wild test value finite
# Above this many features the penalty grows with their number, so that more cannot overfit more.
_FREE_FEATURES = 4


@dataclass(frozen=True, eq=False)
class Linear:
    """A fitted classifier: its scores are (row - centre) / unit @ weights + bias.

    A gap counts as the centre. Without `duels`, the scores are the classes' logits. With them,
    each score votes: if positive for the class that its duel marks 1, else for the one marked -1.
    It sees the columns in `angles` `as_directions`, and so has a weight more for each.
    """

    centre: np.ndarray
    unit: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    duels: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    angles: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.from_scores(self.scaled(X) @ self.weights + self.bias)

    def scaled(self, X: np.ndarray) -> np.ndarray:
        X = as_directions(X, self.angles)
        return np.nan_to_num((X - self.centre) / self.unit).clip(-_FAR_OUT, _FAR_OUT)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        if not len(self.duels):
            return softmax(scores, axis=-1)
        wins = (scores > 0).astype(float)
        return (wins @ (self.duels > 0) + (1 - wins) @ (self.duels < 0)) / len(self.duels)

    def widened(self, columns: np.ndarray, width: int) -> "Linear":
        """Return the same for rows of `width`, of which it was fitted on these columns."""
        angles, sines = columns[self.angles], width + np.arange(len(self.angles))
        columns, width = np.r_[columns, sines], width + len(sines)
        centre, unit, weights = np.zeros(width), np.ones(width), np.zeros((width, len(self.bias)))
        centre[columns], unit[columns], weights[columns] = self.centre, self.unit, self.weights
        return replace(self, centre=centre, unit=unit, weights=weights, angles=angles)

    def fits(self, features: int, classes: int) -> bool:
        """Tell whether arrays from a file have the right shapes."""
        if self.angles.ndim != 1 or not set(self.angles.tolist()) <= set(range(features)):
            return False
        scores, features = len(self.duels) or classes, features + len(self.angles)
        shapes = [array.shape for array in (self.centre, self.unit, self.weights, self.bias)]
        return (
            shapes == [(features,), (features,), (features, scores), (scores,)]
            and self.duels.shape in ((0, 0), (scores, classes))
            and bool(np.isfinite(self.weights).all() and (self.bias < np.inf).all())
        )


def probabilities(classifier: str, fold: Fold) -> np.ndarray:
    return fitted(classifier, fold).probabilities(one_hot(fold.attributes, fold.X_test, np.float64))


def fitted(classifier: str, fold: Fold, is_quick: bool = False) -> Linear:
    """Fit one of NAMES on the fold's training rows. `is_quick` allows a solver for many rows."""
    train = one_hot(fold.attributes, fold.X_train, np.float64)
    centre, unit, scaled = on_one_scale(train, to_range=classifier == "svm")
    svm = _svm_on_many_rows if is_quick and len(train) > _MANY_ROWS else _svm
    fit = {"lda": _lda, "svm": svm, "logistic": _logistic}[classifier]
    weights, bias = fit(
        scaled.astype(fold.X_train.dtype), np.unique(fold.y_train, return_inverse=True)[1]
    )
    return among_all_classes(Linear(centre, unit, weights, bias), classifier, fold)


def among_all_classes(fit: Linear, classifier: str, fold: Fold) -> Linear:
    """Complete a fit that knows only the classes of the training rows."""
    present, classes = np.unique(fold.y_train), len(fold.classes)
    if classifier == "svm":
        return replace(fit, duels=duels_between(present, classes))
    bias = np.full(classes, -np.inf)
    bias[present] = fit.bias
    return replace(fit, weights=fit.weights @ np.eye(classes)[present], bias=bias)


def duels_between(present: Iterable[int], classes: int) -> np.ndarray:
    """Return a row for each pair of classes, with 1 for the first and -1 for the second."""
    first, second = np.array(list(itertools.combinations(present, 2))).T
    return np.eye(classes)[first] - np.eye(classes)[second]


def _lda(train: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weka's LDA inverts a covariance that is singular with more features than rows."""
    sizes = np.bincount(y)
    means = np.array([train[y == code].mean(axis=0, dtype=float) for code in range(len(sizes))])
    within = train - means[y]
    # Shrinking towards the diagonal, so that a feature which all but parts the classes counts.
    spread = np.maximum(within.std(axis=0), LEAST_SPREAD)
    within /= spread
    weights = _solve_shrunk(within, (means / spread).T) / spread[:, None]
    return weights, np.log(sizes) - (means * weights.T).sum(axis=1) / 2


def _solve_shrunk(centred: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Apply the inverse Ledoit-Wolf covariance, through the smaller of the two Gram matrices."""
    rows, features = centred.shape
    is_wide = features > rows
    gram = (centred @ centred.T if is_wide else centred.T @ centred) / rows
    lengths = np.einsum("ij,ij->i", centred, centred)
    shrinkage, ridge = ledoit_wolf(lengths, np.vdot(gram, gram), features)
    gram *= 1 - shrinkage
    gram[np.diag_indices_from(gram)] += ridge
    factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    if not is_wide:
        return scipy.linalg.cho_solve(factor, targets)
    explained = centred.T @ scipy.linalg.cho_solve(factor, centred @ targets)
    return (targets - (1 - shrinkage) / rows * explained) / ridge


def ledoit_wolf(lengths: np.ndarray, energy: float, features: int) -> tuple[float, float]:
    """Return the shrinkage and what it adds to the diagonal.

    `lengths` are the rows' squared lengths, and `energy` the covariance's sum of squares.
    """
    variance = lengths.mean() / features
    scatter = ((lengths**2).mean() - energy) / len(lengths)
    distance = energy - features * variance**2
    shrinkage = np.clip(scatter / distance, _LEAST_SHRINKAGE, 1) if distance > 1e-12 else 1
    return float(shrinkage), float(shrinkage * (variance or 1))


def _svm(train: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow Weka's SMO: a linear kernel, and one machine for each pair of classes."""
    # One product is many times faster than libsvm's loops.
    is_small = len(train) <= MAX_KERNEL_ROWS
    svm = SVC(kernel="precomputed" if is_small else "linear")
    svm.fit(train @ train.T if is_small else train, y)
    owner, pairs = y[svm.support_], itertools.combinations(svm.classes_, 2)
    # libsvm gives each support vector one coefficient for each other class.
    duals = [
        svm.dual_coef_[second - 1] * (owner == first) + svm.dual_coef_[first] * (owner == second)
        for first, second in pairs
    ]
    sign = 1 if len(duals) > 1 else -1  # with two classes, scikit-learn favours the second
    return sign * (duals @ train[svm.support_]).T, sign * svm.intercept_


def _svm_on_many_rows(train: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """liblinear's time grows with the rows, not their square. It also penalises the bias."""
    machines = []
    for pair in itertools.combinations(range(y.max() + 1), 2):
        is_in, svm = np.isin(y, pair), LinearSVC(loss="hinge", dual=True, tol=0.01, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machines.append(svm.fit(train[is_in], y[is_in] == pair[0]))
    return np.vstack([m.coef_ for m in machines]).T, np.hstack([m.intercept_ for m in machines])


def _logistic(train: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    model = fitted_logistic(train, y)
    first = int(len(model.coef_) == 1)  # of two classes, the first has a logit of 0
    return np.pad(model.coef_.T, ((0, 0), (first, 0))), np.pad(model.intercept_, (first, 0))


def freedom(features: int) -> float:
    """Return logistic regression's C."""
    return min(1, _FREE_FEATURES / features)


def fitted_logistic(
    standardised: np.ndarray, y: np.ndarray, class_weight: str | None = None
) -> LogisticRegression:
    model = LogisticRegression(
        C=freedom(standardised.shape[1]), class_weight=class_weight, max_iter=MOST_ITERATIONS
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the last steps change no class
        return model.fit(standardised, y)


def on_one_scale(train: np.ndarray, to_range: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the means, the ranges or deviations, and the rows on that scale without gaps."""
    low = np.nan_to_num(np.fmin.reduce(train))
    span = np.nan_to_num(np.fmax.reduce(train)) - low
    unit = np.where(span > 0, span, np.inf)  # a constant says nothing, whatever a test row holds
    train = (train - low) / unit
    is_missing = np.isnan(train)
    train[is_missing] = 0
    mean = train.sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    train -= mean
    train[is_missing] = 0
    spread = 1 if to_range else np.where(span > 0, train.std(axis=0), 1)
    train /= spread
    return low + mean * span, unit * spread, train
