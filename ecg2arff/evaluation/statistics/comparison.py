"""Telling a real difference between classifiers from the scatter of folds."""

import sys
from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from scipy.stats import t as student

from ...linking import join_groups
from ..splitters import Split
from .metrics import Scores

SIGNIFICANCE = 0.05


def p_value(first: Scores, second: Scores, splits: Sequence[Split]) -> float:
    """Test two classifiers' accuracy on the same splits: by folds, or on one split by rows."""
    if len(splits) > 1:
        return corrected_t_test(first.by_fold["accuracy"], second.by_fold["accuracy"], splits)
    mine, theirs = (s.probabilities[0].argmax(axis=1) == s.truths[0] for s in (first, second))
    disputed = int((mine != theirs).sum())  # McNemar's exact test
    return _never_zero(binomtest(int((mine & ~theirs).sum()), disputed).pvalue) if disputed else 1.0


def corrected_t_test(first: np.ndarray, second: np.ndarray, splits: Sequence[Split]) -> float:
    """Return the two-sided p-value of Nadeau and Bengio's test on scores of the same folds.

    Training sets overlap, so folds are not independent, and a plain t-test finds differences
    everywhere. This is the test that Weka's Experimenter uses by default.
    """
    # A split that comes again is no further evidence, so it counts once, with its mean.
    same = join_groups([split.test_key for split in splits])
    differences = np.bincount(same, first - second) / np.bincount(same)
    if np.ptp(differences) < 1e-12:  # there is no scatter to judge by, so only the signs count
        return 1.0 if abs(differences[0]) < 1e-12 else _never_zero(0.5 ** (len(differences) - 1))
    test_share = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    variance = (1 / len(differences) + test_share) * differences.var(ddof=1)
    t = abs(differences.mean()) / np.sqrt(variance)
    return _never_zero(2 * student.sf(t, len(differences) - 1))


def _never_zero(p: float) -> float:
    return max(float(p), sys.float_info.min)
