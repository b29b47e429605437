"""Scores of one classifier over many test folds. NaN marks a figure that a fold cannot give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

MAIN_METRICS = ("accuracy", "balanced_accuracy", "kappa")
CLASS_METRICS = ("sensitivity", "specificity", "auc")
METRICS = MAIN_METRICS + CLASS_METRICS
PRECISION_METRICS = ("precision", "f1")


class Estimate(NamedTuple):
    """A mean, and the sample standard deviation between folds."""

    mean: float
    std: float


@dataclass(frozen=True, eq=False)
class Scores:
    """Each fold's true classes, and its (row, class) probabilities.

    Folds as unequal as hospitals are `is_pooled`: each mean is then that of all their rows.
    """

    truths: Sequence[np.ndarray]
    probabilities: Sequence[np.ndarray]
    is_pooled: bool = False

    @cached_property
    def _pooled(self) -> "Scores":
        return Scores([np.concatenate(self.truths)], [np.concatenate(self.probabilities)])

    @cached_property
    def confusions(self) -> np.ndarray:
        """Counts by (fold, true class, predicted class). Ties go to the first class, as in Weka."""
        classes = self.probabilities[0].shape[1]
        counts = np.zeros((len(self.truths), classes, classes), np.int64)
        for confusion, truth, predicted in zip(
            counts, self.truths, self.probabilities, strict=True
        ):
            np.add.at(confusion, (truth, predicted.argmax(axis=1)), 1)
        return counts

    @property
    def tested_classes(self) -> list[int]:
        return np.flatnonzero(self.confusions.sum(axis=(0, 2))).tolist()

    @cached_property
    def by_class(self) -> dict[str, np.ndarray]:
        """Each class against the rest, as (fold, class) arrays."""
        auc = np.array(list(map(_auc, self.truths, self.probabilities)))
        return class_figures(self.confusions) | {"auc": auc}

    @cached_property
    def by_fold(self) -> dict[str, np.ndarray]:
        """Each metric, one value a fold."""
        macro = {name: _mean(values, axis=1) for name, values in self.by_class.items()}
        return {
            "accuracy": _accuracy(self.confusions),
            "balanced_accuracy": macro["sensitivity"],
            "kappa": _kappa(self.confusions),
            **macro,
        }

    def estimate(self, metric: str) -> Estimate:
        """Summarise a metric: its mean over the folds, unless small folds would skew that."""
        mean, std = _estimate(self.by_fold[metric])
        if self.is_pooled:
            return Estimate(self._pooled.estimate(metric).mean, std)
        by_class = self.by_class.get("sensitivity" if metric == "balanced_accuracy" else metric)
        if by_class is not None:
            # Class by class first, or one that appears in few folds would hardly count.
            mean = float(_mean(_mean(by_class, axis=0), axis=0))
        elif metric == "kappa" and any(len(set(truth)) == 1 for truth in self.truths):
            # A fold of one class scores 0 or 1, so guessing would average far above 0.
            mean, std = float(_kappa(self.confusions.sum(axis=0, keepdims=True))[0]), np.nan
        return Estimate(mean, std)

    def class_estimate(self, metric: str, class_index: int) -> Estimate:
        """Summarise one of CLASS_METRICS for one class."""
        mean, std = _estimate(self.by_class[metric][:, class_index])
        return Estimate(
            self._pooled.class_estimate(metric, class_index).mean if self.is_pooled else mean, std
        )


def class_figures(confusions: np.ndarray) -> dict[str, np.ndarray]:
    """Return (fold, class) arrays. A class that is present but never predicted has precision 0."""
    hits = confusions.diagonal(axis1=1, axis2=2)
    positives, called = confusions.sum(axis=2), confusions.sum(axis=1)
    negatives = positives.sum(axis=1, keepdims=True) - positives
    figures = {
        "sensitivity": ratio(hits, positives),
        "specificity": ratio(negatives - (called - hits), negatives),
        "precision": ratio(hits, np.where(called > 0, called, positives)),
        "f1": ratio(2 * hits, positives + called),
    }
    for values in figures.values():
        # A class that is declared but never tested would add a free specificity of 1.
        values[:, positives.sum(axis=0) == 0] = np.nan
    return figures


def _accuracy(confusions: np.ndarray) -> np.ndarray:
    return confusions.trace(axis1=1, axis2=2) / confusions.sum(axis=(1, 2))


def _kappa(confusions: np.ndarray) -> np.ndarray:
    agreeing_pairs = (confusions.sum(axis=1) * confusions.sum(axis=2)).sum(axis=1)
    chance = agreeing_pairs / confusions.sum(axis=(1, 2)) ** 2
    # Weka counts a fold of one class, rightly predicted, as full agreement.
    return np.nan_to_num(ratio(_accuracy(confusions) - chance, 1 - chance), nan=1)


def _auc(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    is_positive = truth[:, None] == np.arange(probabilities.shape[1])
    positives = is_positive.sum(axis=0)
    rank_sums = (rankdata(probabilities, axis=0) * is_positive).sum(axis=0)
    return ratio(rank_sums - positives * (positives + 1) / 2, positives * (len(truth) - positives))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below != 0)


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def _estimate(values: np.ndarray) -> Estimate:
    known = values[~np.isnan(values)]
    return Estimate(float(_mean(values, 0)), float(known.std(ddof=1)) if len(known) > 1 else np.nan)
