"""A net's last layer as a step: trained on its frozen features, giving its class outputs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from ..engines.linear import fitted_logistic
from ..errors import DataError
from ..extractors.columns import block_of
from ..tables.schema import Attribute

_POOLED = ("pool", "fc1", "fc2")


class Heads(TransformerMixin, BaseEstimator):
    """Replaces each block of columns by the logits of a softmax layer trained on it.

    Other columns come first, unchanged. Without `blocks`, all columns are one block.
    """

    def __init__(self, blocks: Sequence[Sequence[int]] | None = None) -> None:
        self.blocks = blocks

    def fit(self, X: Any, y: Any) -> Self:
        X, self.classes_ = np.asarray(X), np.unique(y)
        blocks = [np.asarray(block) for block in self.blocks or [range(X.shape[1])]]
        self.others_ = np.setdiff1d(np.arange(X.shape[1]), np.concatenate(blocks))
        self.heads_ = []
        for block in blocks:
            scaler = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
            head = fitted_logistic(scaler.fit_transform(X[:, block]), y, class_weight="balanced")
            self.heads_.append((block, scaler, head))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = np.asarray(X)
        logits = [
            head.decision_function(scaler.transform(X[:, block]))
            for block, scaler, head in self.heads_
        ]
        # scikit-learn gives two classes one logit: the difference between theirs.
        outputs = [np.outer(one, (-0.5, 0.5)) if one.ndim == 1 else one for one in logits]
        return np.hstack([X[:, self.others_], *outputs], dtype=np.result_type(X, np.float32))


def pooled_blocks(attributes: Sequence[Attribute]) -> dict[str, list[int]]:
    """Return the columns of each net's pooled features, which their names tell."""
    blocks = defaultdict(list)
    for column, attribute in enumerate(attributes):
        net, layer = block_of(attribute.name)
        if layer in _POOLED:
            blocks[net].append(column)
    if not blocks:
        raise DataError("--heads needs a net's pooled features; extract them with --layer pool")
    return blocks


def output_names(attributes: Sequence[Attribute], classes: Sequence[str]) -> list[str]:
    return [f"{net}_class_{label}" for net in pooled_blocks(attributes) for label in classes]


def with_heads(
    attributes: Sequence[Attribute], classes: Sequence[str], X: np.ndarray, y: np.ndarray
) -> tuple[Heads, tuple[Attribute, ...]]:
    """Return the fitted step, and the attributes of what it gives."""
    blocks = pooled_blocks(attributes)
    heads = Heads(list(blocks.values())).fit(X, y)
    outputs = map(Attribute, output_names(attributes, [classes[c] for c in heads.classes_]))
    return heads, (*(attributes[column] for column in heads.others_), *outputs)
