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


def one_hot_owners(attributes: Sequence[Attribute]) -> np.ndarray:
    """Return the attribute that each of `one_hot`'s columns comes from."""
    widths = [len(a.labels) if len(a.labels) > 2 else 1 for a in attributes]
    return np.repeat(np.arange(len(attributes)), widths)
