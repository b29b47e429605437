"""SMOTE for any table: numeric or nominal, with missing values, with tiny classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC, RandomOverSampler
from sklearn.base import BaseEstimator

from ..tables.table import Attribute


class Balancer(BaseEstimator):
    """An imbalanced-learn sampler that raises every class to the size of the largest.

    `nominal` lists the columns that hold category codes. A class of n <= `neighbors` rows uses
    n - 1 neighbours, and a lone row is repeated. The given rows come first, unchanged.
    """

    def __init__(
        self, neighbors: int = 3, nominal: Sequence[int] = (), random_state: int | None = None
    ) -> None:
        self.neighbors = neighbors
        self.nominal = nominal
        self.random_state = random_state

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X, y = np.asarray(X), np.asarray(y)
        if X.dtype.kind != "f":  # SMOTE would cut the new values to whole numbers
            X = X.astype(np.float64)
        labels, sizes = np.unique(y, return_counts=True)
        usable_neighbors = np.minimum(self.neighbors, sizes - 1)
        is_short = sizes < sizes.max()
        (filled,) = fill_missing(self.nominal, X)
        all_X, all_y = [X], [y]
        for neighbors in np.unique(usable_neighbors[is_short]):
            targets = dict.fromkeys(labels[is_short & (usable_neighbors == neighbors)], sizes.max())
            sampler = self._sampler(int(neighbors), X.shape[1])
            sampler.set_params(sampling_strategy=targets, random_state=self.random_state)
            grown_X, grown_y = sampler.fit_resample(filled, y)
            all_X.append(grown_X[len(X) :].astype(X.dtype, copy=False))
            all_y.append(grown_y[len(y) :])
        return np.concatenate(all_X), np.concatenate(all_y)

    def _sampler(self, neighbors: int, columns: int) -> Any:
        if neighbors == 0:
            return RandomOverSampler()
        if len(self.nominal) == 0:
            return SMOTE(k_neighbors=neighbors)
        if len(self.nominal) == columns:
            return SMOTEN(k_neighbors=neighbors)
        return SMOTENC(list(self.nominal), k_neighbors=neighbors)


def nominal_columns(attributes: Sequence[Attribute]) -> list[int]:
    return [column for column, attribute in enumerate(attributes) if attribute.labels]


def fill_missing(
    nominal: Sequence[int], train: np.ndarray, *others: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Fill every matrix's gaps with the training rows' means, or modes in nominal columns."""
    matrices = (train, *others)
    has_gaps = np.any([np.isnan(X).any(axis=0) for X in matrices], axis=0)
    if not has_gaps.any():
        return matrices
    fillers = np.zeros(train.shape[1], train.dtype)
    for column in np.flatnonzero(has_gaps):
        known = train[~np.isnan(train[:, column]), column]
        if len(known):
            is_nominal = column in nominal
            fillers[column] = (
                np.bincount(known.astype(int)).argmax() if is_nominal else known.mean()
            )
    return tuple(np.where(np.isnan(X), fillers, X) for X in matrices)
