"""LDA, SVM and logistic regression on the products of real rows, for more features than rows.

The weights are then a sum of rows, and SMOTE's rows are blends of real ones. So each fit needs
one (row, row) matrix, a quarter or less of the size that the balanced rows would give.
"""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.svm import SVC

from .. import linear
from ..base import Blends, Fold, one_hot
from ..linear import Linear

_JITTER = 1e-5  # of the diagonal; products of float32 are not quite positive definite
_TOLERANCE = 1e-4  # scikit-learn's, of the gradient


def is_wide(fold: Fold) -> bool:
    real = len(fold.y_train) - (len(fold.blends.step) if fold.blends else 0)
    return len(fold.attributes) > real


def fitted(classifier: str, fold: Fold) -> Linear:
    """Return what `linear.fitted` does, but that a synthetic row's labels are blended too."""
    rows = fold.once(_Rows, lambda: _Rows.of(fold))
    weights, bias = {"lda": _lda, "svm": _svm, "logistic": _logistic}[classifier](rows)
    return linear.among_all_classes(Linear(rows.centre, rows.unit, weights, bias), classifier, fold)


@dataclass(frozen=True, eq=False)
class _Rows:
    """The training rows are `mix` @ `real`, on the scale of their range.

    `within` is `real` less its classes' `means`, and `variance` is that within the classes.
    """

    centre: np.ndarray
    unit: np.ndarray
    real: np.ndarray
    mix: sparse.csr_array
    y: np.ndarray
    means: np.ndarray
    within: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, fold: Fold) -> Self:
        y, dtype = np.unique(fold.y_train, return_inverse=True)[1], fold.X_train.dtype
        mix = _mix(len(y), fold.blends).astype(dtype)
        known = one_hot(fold.attributes, fold.X_train[: mix.shape[1]], dtype.type)
        centre, unit, real = linear.on_one_scale(known, to_range=True)
        means = (mix.T @ (np.eye(y.max() + 1)[y] / np.bincount(y))).T.astype(dtype) @ real
        within = real - means[y[: len(real)]]  # blends stay within a class
        variance = np.einsum("ij,ij->j", within, (mix.T @ mix) @ within) / len(y)
        return cls(centre, unit, real, mix, y, means, within, variance.clip(min=0))


def _mix(rows: int, blends: Blends | None) -> sparse.csr_array:
    if blends is None:
        return sparse.csr_array(sparse.identity(rows))
    real = sparse.csr_array(sparse.identity(rows - len(blends.step)))
    first, second = real[blends.first], real[blends.second]
    return sparse.csr_array(
        sparse.vstack([real, first + sparse.diags(blends.step) @ (second - first)])
    )


def _lda(rows: _Rows) -> tuple[np.ndarray, np.ndarray]:
    spread = np.maximum(np.sqrt(rows.variance), linear.LEAST_SPREAD)
    within, targets, mix = rows.within / spread, (rows.means / spread).T, rows.mix.astype(float)
    products, overlap = (within @ within.T).astype(float), mix.T @ mix / len(rows.y)
    system = overlap @ products  # which has the covariance's eigenvalues
    lengths = np.ravel(mix.multiply(mix @ products).sum(axis=1))
    energy = np.einsum("ij,ji->", system, system)
    shrinkage, ridge = linear.ledoit_wolf(lengths, energy, len(spread))
    system *= 1 - shrinkage
    system[np.diag_indices_from(system)] += ridge
    factor = scipy.linalg.lu_factor(system.T, overwrite_a=True, check_finite=False)
    within = within.astype(float)  # the next difference is of two nearly equal things
    duals = scipy.linalg.lu_solve(factor, overlap @ (within @ targets), trans=1, check_finite=False)
    weights = (targets - (1 - shrinkage) * (duals.T @ within).T) / ridge / spread[:, None]
    return weights, np.log(np.bincount(rows.y)) - (rows.means * weights.T).sum(axis=1) / 2


def _svm(rows: _Rows) -> tuple[np.ndarray, np.ndarray]:
    products, duals, bias = rows.real @ rows.real.T, [], []
    for pair in itertools.combinations(range(len(rows.means)), 2):
        is_in = np.isin(rows.y, pair)
        real = np.flatnonzero(is_in[: len(products)])
        mix = rows.mix[np.flatnonzero(is_in)][:, real]
        kernel = mix @ (mix @ products[real].take(real, axis=1)).T
        svm = SVC(kernel="precomputed").fit(kernel, rows.y[is_in] == pair[0])
        duals.append(np.zeros(len(products), products.dtype))
        duals[-1][real] = svm.dual_coef_[0] @ mix[svm.support_]
        bias.append(svm.intercept_[0])
    return (np.array(duals) @ rows.real).T, np.array(bias)


def _logistic(rows: _Rows) -> tuple[np.ndarray, np.ndarray]:
    """Solve scikit-learn's problem on a square root of the products, which keeps all lengths."""
    y, mix, classes = rows.y, rows.mix, len(rows.means)
    mean = np.average(rows.means, axis=0, weights=np.bincount(y)).astype(rows.real.dtype)
    between = np.average((rows.means - mean) ** 2, axis=0, weights=np.bincount(y))
    spread = np.sqrt(rows.variance + between, dtype=mean.dtype)
    spread[spread == 0] = 1
    standardised = (rows.real - mean) / spread
    products = (standardised @ standardised.T).astype(float)
    products[np.diag_indices_from(products)] += _JITTER * (products.diagonal().mean() or 1)
    exact = scipy.linalg.cholesky(products.T, overwrite_a=True, check_finite=False)
    root, truth = exact.astype(mean.dtype), np.eye(classes)[y]
    # With two classes scikit-learn has one logit, and so twice the penalty of two opposite ones.
    penalty = (2 if classes == 2 else 1) / linear.freedom(len(spread)) / len(y)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = flat[:-classes].reshape(classes, -1), flat[-classes:]
        logs = log_softmax(mix @ (weights.astype(root.dtype) @ root).T + bias, axis=1)
        errors = (np.exp(logs) - truth) / len(y)
        gradient = (root @ (mix.T @ errors).astype(root.dtype)).T + penalty * weights
        loss = penalty * np.vdot(weights, weights) / 2 - np.vdot(logs, truth) / len(y)
        return loss, np.append(gradient, errors.sum(axis=0))

    options = {"maxiter": linear.MOST_ITERATIONS, "gtol": _TOLERANCE, "ftol": 1e-7}
    start = np.zeros(classes * (len(root) + 1))
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    duals = scipy.linalg.solve_triangular(
        exact, found[:-classes].reshape(classes, -1).T, check_finite=False
    )
    weights = (duals.T.astype(root.dtype) @ standardised / spread).T
    return weights, found[-classes:] - mean @ weights
