from dataclasses import replace

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from ecg2arff import evaluate
from ecg2arff.engines import Fold, linear, make_engine
from ecg2arff.engines.classifiers import CLASSIFIERS, classifier_names, classifier_probabilities
from ecg2arff.errors import OptionError
from tests.builders import blobs, mixed_table, saved

LIKE_WEKA = {"smote": False, "folds": 3, "repeats": 1, "jobs": 1}


def fold_of(table, training=50):
    X, y = table.X, table.y
    return Fold(table.attributes, table.classes, X[:training], y[:training], X[training:])


def probabilities(fold, names=tuple(CLASSIFIERS)):
    return classifier_probabilities(names, fold, make_engine("sklearn"), 10, 1)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_the_shrunk_covariance_is_ledoit_and_wolfs(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=shape) @ random.normal(size=(shape[1], shape[1]))
    targets = random.normal(size=(shape[1], 3))
    covariance, _ = ledoit_wolf(X, assume_centered=True)
    np.testing.assert_allclose(
        linear._solve_shrunk(X, targets), np.linalg.solve(covariance, targets)
    )


def test_with_many_rows_lda_is_the_textbook_one():
    table = blobs((3000, 2000, 1000), dtype=np.float64)
    mixed = table.X @ np.random.default_rng(0).normal(size=(6, 6))
    fold = fold_of(replace(table, X=mixed), 5000)
    textbook = LinearDiscriminantAnalysis().fit(fold.X_train, fold.y_train)
    agreement = linear.probabilities("lda", fold).argmax(1) == textbook.predict(fold.X_test)
    assert agreement.mean() > 0.97


@pytest.mark.parametrize("sizes", [(40, 40), (40, 25, 15)])
@pytest.mark.parametrize("kernel_rows", [0, 1000])
def test_svm_and_logistic_equal_plain_pipelines(sizes, kernel_rows, monkeypatch):
    monkeypatch.setattr(linear, "MAX_KERNEL_ROWS", kernel_rows)
    fold = fold_of(blobs(sizes, signal=2, dtype=np.float64))
    svm, logistic = (
        make_pipeline(*steps).fit(fold.X_train, fold.y_train)
        for steps in (
            (MinMaxScaler(), SVC(kernel="linear")),
            (StandardScaler(), LogisticRegression(C=4 / 6)),
        )
    )
    ours = probabilities(fold, ["svm", "logistic"])
    np.testing.assert_array_equal(ours[0].argmax(1), svm.predict(fold.X_test))
    np.testing.assert_allclose(ours[1], logistic.predict_proba(fold.X_test), atol=1e-3)


def test_our_svm_scores_as_wekas_smo(weka):
    table = blobs((90, 60, 45), signal=2)
    theirs = weka.experiment(saved(table), 1, 3, 1, weka.new("weka.classifiers.functions.SMO"))
    ours = evaluate(table, classifier="svm", **LIKE_WEKA).cv.scores["svm"].by_fold["accuracy"]
    np.testing.assert_allclose(100 * ours, theirs["Percent_correct"], atol=1.6)


def test_the_weka_engine_gives_the_experimenters_numbers(weka):
    table, tree = mixed_table(), weka.new("weka.classifiers.trees.J48")
    tree.setMinNumObj(5)
    classifiers = {
        "svm": weka.new("weka.classifiers.functions.SMO"),
        "logistic": weka.new("weka.classifiers.functions.Logistic"),
        "weka.classifiers.trees.J48 -M 5": tree,
        "NaiveBayes": weka.new("weka.classifiers.bayes.NaiveBayes"),
    }
    sweep = evaluate(table, classifier=[*classifiers, "lda"], engine="weka", **LIKE_WEKA)
    for name, classifier in classifiers.items():
        theirs = weka.experiment(saved(table), 1, 3, 1, classifier)["Percent_correct"]
        np.testing.assert_allclose(
            100 * sweep.cv.scores[name].by_fold["accuracy"], theirs, atol=1e-4
        )
    assert "Weka's core has no LDA" in sweep.steps[-1].run_by


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("weka.classifiers.functions.LDA", "core has no classifier"),
        ("java.io.File", "core has no classifier"),
        ("J48 -Z 3", "Illegal options: -Z"),
        ("weka.classifiers.functions.LinearRegression", "Cannot handle multi-valued nominal class"),
    ],
)
def test_what_weka_cannot_run_is_one_line(name, cause, refused):
    options = ("--engine", "weka", "--jobs", "1", "--classifier", name)
    assert cause in refused("evaluate", saved(blobs()), *options)


@pytest.mark.parametrize("table", [blobs(), mixed_table(), blobs((40, 40), features=200)])
def test_every_classifier_gives_probabilities_that_ignore_other_test_rows(table):
    fold = fold_of(table, 40)
    found = probabilities(fold)
    np.testing.assert_allclose(found.sum(axis=2), 1, rtol=1e-5)
    np.testing.assert_allclose(found[4], found[:3].mean(axis=0))
    wild = fold.X_test.copy()
    wild[1:, 0] = 1e9
    np.testing.assert_allclose(
        probabilities(replace(fold, X_test=wild))[:, 0], found[:, 0], atol=1e-6
    )


def test_units_do_not_matter():
    table = blobs(signal=2, dtype=np.float64)
    rescaled = replace(table, X=table.X * [1e-9, 1, 1e9, 1, 1, 1] + [0, 1e6, 0, 0, 0, 0])
    names = ["lda", "svm", "logistic"]
    np.testing.assert_allclose(
        *(probabilities(fold_of(t), names) for t in (table, rescaled)), atol=1e-4
    )


def test_names():
    assert classifier_names(" RF, lda,rf", "sklearn") == ("rf", "lda")
    line = 'FilteredClassifier -F "weka.filters.unsupervised.attribute.Remove -R 1,2"'
    assert classifier_names([f"svm,{line}", "J48"], "weka") == ("svm", line, "J48")
    for bad in ("J48", "rf,", "rf -I 5"):
        with pytest.raises(OptionError, match="there is no classifier"):
            classifier_names(bad, "sklearn")
