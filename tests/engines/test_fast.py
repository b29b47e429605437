import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import jpype
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from ecg2arff import Balancer, FastForest, sweep_rf
from ecg2arff.engines import Fold, linear, make_engine
from ecg2arff.engines.fast import binning, products
from ecg2arff.engines.fast.binning import binned
from ecg2arff.engines.fast.growing import grow
from ecg2arff.evaluation.statistics.comparison import p_value
from tests.builders import blobs, saved, table_of


@pytest.mark.parametrize("seed", range(4))
def test_with_every_feature_tried_it_is_wekas_random_tree(weka, seed):
    train = blobs((90, 60, 40), features=5, seed=seed, dtype=np.float64)
    test = blobs((99, 99, 99), features=5, seed=seed + 9, dtype=np.float64)
    weights = np.random.default_rng(seed).integers(1, 4, len(train))
    theirs = jpype.JClass("weka.classifiers.trees.RandomTree")()
    theirs.setKValue(5)
    theirs.buildClassifier(weka.load(saved(replace(train, weights=weights.astype(float)))))
    expected = theirs.distributionsForInstances(weka.load(saved(test, "test.arff")))
    ours = grow(binned(train.X, 256), train.y, 3, 5, [0], weights)
    np.testing.assert_allclose(ours.probabilities(test.X), np.array(expected))


def test_the_pruned_tree_is_scikit_learns_whatever_it_remembers():
    table, is_test = blobs((300, 200, 100), features=4), np.arange(600) % 5 == 0
    X = (3 * table.X).round()  # few enough values for every bin
    tree = make_engine("fast").single_tree(table.attributes, X, table.y)
    theirs = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, min_impurity_decrease=0.01, random_state=0
    )
    for columns in ([0, 1, 3], [0, 1, 2, 3], [2], [0, 2], [0, 1, 3]):
        for test in (is_test, np.roll(is_test, 1)):
            theirs.fit(X[~test][:, columns], table.y[~test])
            expected = theirs.predict(X[test][:, columns])
            np.testing.assert_array_equal(tree(np.array(columns), test), expected)


@given(
    arrays(np.float32, (40, 3), elements=st.floats(width=32, allow_infinity=False)),
    st.sampled_from([8, 64]),
)
def test_a_threshold_parts_the_values_as_its_codes_do(X, bins):
    data = binned(X, bins)
    for feature, (values, codes) in enumerate(zip(data.values.T, data.codes, strict=True)):
        used = np.unique(codes)
        assert ((codes == 0) == np.isnan(values)).all()
        assert bins == 8 or len(used) == len(np.unique(values))
        for below, above in pairwise(used):
            threshold = data.thresholds(*np.array([[feature], [below], [above]]))
            assert ((values > threshold) == (codes > below)).all()


def test_a_rare_value_survives_when_levels_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(binning, "_SORTED_CELLS", 10)
    X = np.zeros((4000, 1), np.float32)
    X[1234] = 5
    assert np.flatnonzero(binned(X, 64).codes[0] > 1).tolist() == [1234]


def test_it_draws_past_useless_features():
    y = np.arange(40) % 2
    X = np.zeros((40, 300), np.float32)
    X[:, 123] = y
    assert (FastForest(5, 0).fit(X, y).predict_proba(X)[:, 1] == y).all()


def test_no_test_row_changes_what_another_gets():
    table = blobs((300, 200, 100))
    fold = Fold(table.attributes, table.classes, table.X[:500], table.y[:500], table.X[500:])
    wild = replace(fold, X_test=np.vstack([fold.X_test[:1], 1e6 * fold.X_test]))
    first, second = (make_engine("fast").forest_probabilities(f, [9], 1) for f in (fold, wild))
    np.testing.assert_array_equal(first[:, 0], second[:, 0])


def test_it_is_a_scikit_learn_classifier_whatever_its_threads():
    check_estimator(FastForest(5), on_skip=None)
    table = blobs()
    one, two = (FastForest(20, 3, jobs).fit(table.X, table.labels) for jobs in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(table.X), two.predict_proba(table.X))


def test_on_noise_a_sweep_is_at_chance():
    random = np.random.default_rng(0)
    noise = table_of(random.normal(size=(200, 300)).astype(np.float32), np.arange(200) % 5 == 0)
    sweep = sweep_rf(noise, engine="fast", trees=[30], folds=5, repeats=1, jobs=1)
    assert abs(sweep.results[0]["auc"] - 0.5) < 0.15


@pytest.mark.parametrize("name", ["glass", "vote", "diabetes"])
def test_it_is_as_accurate_as_the_sklearn_engine(name, real_data):
    options = {"trees": [50], "repeats": 1, "jobs": 1}
    fast, usual = (
        sweep_rf(real_data / f"arff/{name}.arff", engine=e, **options) for e in ("fast", "sklearn")
    )
    assert fast.results[0]["accuracy"] > usual.results[0]["accuracy"] or (
        p_value(fast.cv.scores[50], usual.cv.scores[50], fast.cv.splits) > 0.05
    )


def test_a_rare_class_in_a_tail_keeps_levels_of_its_own():
    values = np.random.default_rng(0).normal(size=(3000, 1))
    codes = binned(values, 64).codes[0]
    assert len(set(codes)) == 63
    assert (codes == codes.max()).sum() <= 3
    assert (codes == codes.min()).sum() <= 3
    assert len(set(codes[values[:, 0].argsort()[-30:]])) >= 3


@pytest.mark.parametrize("smote", [False, True])
def test_a_class_of_three_in_a_thousand_just_beyond_the_others_is_always_found(smote):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3)).astype(np.float32)
    y = (X[:, 2] > 0).astype(int)
    X[:9, 0], y[:9] = X[:, 0].max() + random.uniform(0.01, 0.03, 9), 2
    sweep = sweep_rf(table_of(X, y), trees=40, folds=3, repeats=1, smote=smote, jobs=1)
    assert sweep.figures.balanced_accuracy > 0.998


def test_a_cut_that_lies_inside_a_bin_is_found_exactly():
    values = np.random.default_rng(0).random((500, 1))
    tree = grow(binned(values, 8), (values[:, 0] > 0.4).astype(int), 2, 1, [0], np.ones(500, int))
    assert len(tree.feature) == 3
    assert tree.threshold[0] == (values[values < 0.4].max() + values[values > 0.4].min()) / 2


@pytest.mark.parametrize("gaps_are", ["high", "low", "unseen"])
def test_gaps_go_where_scikit_learns_do(gaps_are):
    X = np.arange(100.0)[:, None]
    y = (X[:, 0] > 30).astype(int)
    X[{"high": slice(90, 100), "low": slice(0, 10), "unseen": slice(0)}[gaps_are]] = np.nan
    test = np.array([[np.nan], [20], [40]])
    ours, theirs = (
        kind(9, random_state=0).fit(X, y) for kind in (FastForest, RandomForestClassifier)
    )
    np.testing.assert_array_equal(ours.predict_proba(test), theirs.predict_proba(test))
    assert len(ours.trees_.feature) == 9 * 3


@pytest.mark.parametrize("sizes", [(50, 20), (50, 25, 12, 1)])
@pytest.mark.parametrize("classifier", ["lda", "svm", "logistic"])
def test_on_products_of_real_rows_a_classifier_is_that_of_the_balanced_rows(classifier, sizes):
    table = blobs(sizes, features=150, signal=4)
    table.X[:, 5], table.X[:, 6] = 7, 1e3 + 1e2 * table.X[:, 6]
    X, y, blends = Balancer(random_state=1).balanced(table.X, table.y)
    test = blobs(sizes, features=150, signal=4, seed=1).X + np.eye(150)[6] * 1e3
    fold = Fold(table.attributes, (*table.classes, "absent"), X, y, test, blends=blends)
    assert products.is_wide(fold)
    ours = products.fitted(classifier, fold).probabilities(test)
    np.testing.assert_allclose(ours, linear.probabilities(classifier, fold), atol=0.005)


def test_on_many_rows_the_svm_answers_as_the_exact_one():
    table = blobs((1500, 900, 600), signal=2)
    fold = Fold(table.attributes, table.classes, table.X[:2400], table.y[:2400], table.X[2400:])
    quick, exact = (make_engine(name).probabilities(fold, "svm") for name in ("fast", "sklearn"))
    assert (quick.argmax(axis=1) == exact.argmax(axis=1)).mean() > 0.99


def test_a_first_compilation_says_so_and_a_later_run_does_not():
    program = (
        "import logging, numpy; logging.basicConfig(level='INFO');"
        "from ecg2arff.engines.fast.binning import binned; binned(numpy.eye(2), 8)"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": "compiled"}, "capture_output": True}
    runs = [
        subprocess.run([sys.executable, "-c", program], check=True, **options) for _ in range(2)
    ]
    assert [run.stderr.count(b"Compiling for this computer") for run in runs] == [1, 0]
