import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from ecg2arff import Balancer
from ecg2arff.steps.smote import NeighbourLists, fill_missing
from tests.builders import blobs, mixed_table


@pytest.mark.parametrize("features", [6, 5000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("has_ties", [False, True])
def test_on_plain_data_it_is_imbalanced_learns_smote(features, dtype, has_ties):
    table = blobs(features=features, dtype=dtype)
    if has_ties:
        table.X[:] = table.X > 2
    ours = Balancer(random_state=4).fit_resample(table.X, table.y)
    theirs = SMOTE(k_neighbors=3, random_state=4).fit_resample(table.X, table.y)
    for mine, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine, expected)


def test_with_a_nominal_column_it_is_imbalanced_learns_smote_nc():
    table = blobs(dtype=np.float64)
    table.X[:, 2] = np.random.default_rng(0).integers(0, 2, len(table))  # three voters cannot tie
    ours = Balancer(3, [2], random_state=4).fit_resample(table.X, table.y)
    theirs = SMOTENC([2], k_neighbors=3, random_state=4).fit_resample(table.X, table.y)
    for mine, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, expected)


@pytest.mark.parametrize(
    ("columns", "nominal"), [([0, 1], []), ([0, 1, 4, 5], [2, 3]), ([4, 5], [0, 1])]
)
def test_gaps_tiny_classes_and_nominal_columns(columns, nominal):
    table = mixed_table()
    X, y = table.X[:, columns], table.y
    grown_X, grown_y = Balancer(3, nominal, 1).fit_resample(X, y)
    assert np.bincount(grown_y).tolist() == [30] * 4
    np.testing.assert_array_equal(grown_X[: len(X)], X)
    new_X, new_y = grown_X[len(X) :], grown_y[len(X) :]
    assert np.isin(new_X[:, nominal], [0, 1, 2]).all()
    (filled,) = fill_missing(nominal, X)
    for label in (1, 2, 3):
        assert (new_X[new_y == label] >= filled[y == label].min(axis=0) - 1e-9).all()
        assert (new_X[new_y == label] <= filled[y == label].max(axis=0) + 1e-9).all()


@pytest.mark.parametrize("kept", [0.9, 0.08])
def test_shared_neighbours_give_the_rows_of_a_search_in_the_training_rows_alone(kept):
    table = blobs((400, 300, 3, 40), features=30)
    table.X[table.y == 3] = table.X[table.y == 3][np.arange(40) // 2]  # pairs of copies
    random = np.random.default_rng(0)
    train = random.permutation(len(table))[: int(kept * len(table))]
    known = NeighbourLists.of(table.X, table.y, 3).among(train)
    assert (known.among(np.flatnonzero(table.y[train] == 1)).first(3) is None) == (kept < 0.5)
    alone, shared = (
        Balancer(random_state=1).balanced(table.X[train], table.y[train], k) for k in (None, known)
    )
    np.testing.assert_array_equal(alone[0], shared[0])


def test_gaps_are_filled_from_the_training_rows_alone():
    train = np.array([[1, 2, np.nan], [3, 2, np.nan], [np.nan, 0, np.nan]])
    test = np.array([[np.nan, np.nan, np.nan], [100, 0, 7]])
    filled_train, filled_test = fill_missing([1], train, test)
    assert filled_train[2].tolist() == [2, 0, 0]
    assert filled_test.tolist() == [[2, 2, 0], [100, 0, 7]]


def test_it_works_in_a_pipeline_with_text_labels():
    table = blobs(signal=6)
    pipeline = make_pipeline(Balancer(random_state=0), DecisionTreeClassifier(random_state=0))
    assert cross_val_score(pipeline, table.X, np.array(table.labels), cv=3).mean() > 0.9


def test_with_nominal_columns_alone_it_makes_the_rows_of_imbalanced_learns_smote_n():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1], [600, 30])
    X = (random.random((630, 25)) < random.uniform(0.2, 0.8, (2, 25))[y]).astype(float)
    ours, theirs = (
        sampler.fit_resample(X, y)[0]
        for sampler in (Balancer(3, range(25), 1), SMOTEN(k_neighbors=3, random_state=1))
    )
    np.testing.assert_array_equal(ours, theirs)
