"""Telling a real difference between classifiers from the scatter of folds."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from scipy.stats import t as student

from .folds import Split
from .metrics import Scores

SIGNIFICANCE = 0.05


def p_value(first: Scores, second: Scores, splits: Sequence[Split]) -> float:
    """Test two classifiers' accuracy on the same splits: by folds, or on one split by rows."""
    if len(splits) > 1:
        return corrected_t_test(first.by_fold["accuracy"], second.by_fold["accuracy"], splits)
    mine, theirs = (s.probabilities[0].argmax(axis=1) == s.truths[0] for s in (first, second))
    disputed = int((mine != theirs).sum())  # McNemar's exact test
    return float(binomtest(int((mine & ~theirs).sum()), disputed).pvalue) if disputed else 1.0


def corrected_t_test(first: np.ndarray, second: np.ndarray, splits: Sequence[Split]) -> float:
    """Return the two-sided p-value of Nadeau and Bengio's test on scores of the same folds.

    Training sets overlap, so folds are not independent, and a plain t-test finds differences
    everywhere. This is the test that Weka's Experimenter uses by default.
    """
    differences = first - second
    if np.ptp(differences) < 1e-12:
        return float(abs(differences[0]) < 1e-12)
    test_share = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    variance = (1 / len(differences) + test_share) * differences.var(ddof=1)
    return float(2 * student.sf(abs(differences.mean()) / np.sqrt(variance), len(differences) - 1))
