import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from ecg2arff.evaluation.statistics.metrics import Scores


@given(st.integers(0, 10_000), st.integers(2, 5))
def test_every_metric_equals_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    truths = [np.append(np.arange(classes), random.integers(0, classes, 15)) for _ in range(3)]
    votes = [random.multinomial(5, np.ones(classes) / classes, len(t)) / 5 for t in truths]
    expected = {
        name: [] for name in ("accuracy", "balanced_accuracy", "kappa", "specificity", "auc")
    }
    for truth, shares in zip(truths, votes, strict=True):
        guess, labels = shares.argmax(axis=1), range(classes)
        expected["accuracy"].append(metrics.accuracy_score(truth, guess))
        expected["balanced_accuracy"].append(metrics.balanced_accuracy_score(truth, guess))
        expected["kappa"].append(metrics.cohen_kappa_score(truth, guess))
        expected["specificity"].append(
            np.mean([metrics.recall_score(truth != c, guess != c) for c in labels])
        )
        expected["auc"].append(
            np.mean([metrics.roc_auc_score(truth == c, shares[:, c]) for c in labels])
        )
    for name, values in expected.items():
        assert Scores(truths, votes).estimate(name) == pytest.approx(
            (np.mean(values), np.std(values, ddof=1)), abs=1e-12
        )


def guesses(*folds):
    return Scores(
        [np.array(truth) for truth, _ in folds], [np.eye(4)[list(guess)] for _, guess in folds]
    )


def test_a_tiny_class_weighs_as_much_as_the_others_and_an_empty_one_not_at_all():
    scores = guesses(([0, 1, 2], [0, 1, 0]), *[([0, 1], [0, 1])] * 9)
    assert scores.estimate("balanced_accuracy").mean == pytest.approx(2 / 3)
    assert scores.estimate("specificity").mean == pytest.approx((0.95 + 1 + 1) / 3)
    assert np.isnan(scores.class_estimate("sensitivity", 3).mean)


def test_guessing_has_no_kappa_even_with_one_row_a_fold():
    scores = guesses(([0], [0]), ([0], [1]), ([1], [0]), ([1], [1]))
    assert scores.estimate("kappa").mean == 0
