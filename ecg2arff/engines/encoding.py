"""Attributes as the plain numbers that scikit-learn takes."""

from collections.abc import Sequence

import numpy as np

from ..tables.table import Attribute


def one_hot(attributes: Sequence[Attribute], X: np.ndarray, dtype: type) -> np.ndarray:
    """Give each label of a nominal attribute a column, unless there are only two."""
    if all(len(attribute.labels) <= 2 for attribute in attributes):
        return np.ascontiguousarray(X, dtype)
    blocks = []
    for attribute, column in zip(attributes, X.T[:, :, None], strict=True):
        if len(attribute.labels) > 2:
            column = np.where(np.isnan(column), np.nan, column == np.arange(len(attribute.labels)))
        blocks.append(column)
    return np.ascontiguousarray(np.hstack(blocks), dtype)
