from dataclasses import replace

import numpy as np
import pytest

from ecg2arff import evaluate, sweep_rf
from ecg2arff.engines import Fold
from ecg2arff.engines.base import one_hot
from ecg2arff.engines.classifiers import fitted_voters
from ecg2arff.engines.fast.engine import FastEngine
from ecg2arff.engines.fast.swapping import falls
from ecg2arff.extractors.catalogue import columns_named
from ecg2arff.extractors.clinical.columns import COLUMNS
from ecg2arff.tables.schema import Attribute
from tests.builders import mixed_table, table_of


@pytest.mark.parametrize("classifier", ["rf", "lda", "svm", "logistic"])
def test_the_shortcut_equals_predicting_again_with_swapped_values(classifier):
    table, random = mixed_table(), np.random.default_rng(0)
    fold = Fold(table.attributes, table.classes, table.X[:40], table.y[:40], table.X[40:])
    (voter,) = fitted_voters(classifier, fold, FastEngine(), 9, 1)
    X, y = one_hot(table.attributes, fold.X_test, np.float64), table.y[40:]
    donors, weights, groups = (
        random.permutation(X),
        random.random(len(X)),
        np.array([0, 1, 0, -1, 2, 2, 2, 3]),
    )

    def belief(rows):
        return weights @ voter.probabilities(rows)[np.arange(len(y)), y]

    expected = [belief(X) - belief(np.where(groups == g, donors, X)) for g in range(4)]
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(falls(voter, X, donors, y, weights, groups, 4), expected, atol=1e-9)


@pytest.mark.parametrize("engine", ["fast", "sklearn"])
def test_alike_columns_hide_each_other_singly_but_not_by_lead_or_kind(engine):
    random, y = np.random.default_rng(0), np.arange(240) % 2
    names = [f"{lead}_{name}" for lead in ("V2", "aVR") for name in ("st_mv", "j_mv", "q_ms")] + [
        "age"
    ]
    X = random.normal(size=(240, 7))
    X[:, :2] = 0.05 * X[:, :2] + (3 * y + random.normal(size=240))[:, None]
    table = replace(table_of(X, y), attributes=tuple(map(Attribute, names)))
    found = sweep_rf(table, trees=30, folds=3, repeats=1, engine=engine, jobs=1).importances
    singly, leads, kinds = (found[way] for way in ("attributes", "leads", "kinds"))
    assert {one.name for one in singly[:2]} == {"V2_st_mv", "V2_j_mv"}
    assert (leads[0].name, kinds[0].name, kinds[0].attributes) == ("Lead V2", "ST segment", 4)
    assert kinds[0].fall > 1.4 * singly[0].fall
    # Measured on training rows, a forest's noise columns would seem to matter.
    assert max(abs(one.fall) for one in singly[2:]) < 0.02


def test_what_selection_dropped_has_no_importance():
    X, y = np.random.default_rng(0).normal(size=(90, 5)), np.arange(90) % 3
    X[:, 3] += 4 * y
    sweep = evaluate(
        table_of(X, y), classifier="vote", trees=9, select="su", top=1, folds=3, repeats=1, jobs=1
    )
    first, *others = sweep.importances["attributes"]
    assert (first.name, {one.fall for one in others}, list(sweep.importances)) == (
        "x3",
        {0},
        ["attributes"],
    )


def test_every_measurement_has_a_kind():
    assert not [one.name for one in COLUMNS if not one.kind or "Features" in one.kind]
    named = columns_named(["inferior_st_mv", "I_am_a_column", "qt_ms"])
    assert [one.leads for one in named] == [("II", "III", "aVF"), (), ()]
