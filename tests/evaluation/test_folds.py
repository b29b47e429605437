import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecg2arff.errors import DataError
from ecg2arff.evaluation.splitters import Folds, JavaRandom
from ecg2arff.linking import join_groups
from ecg2arff.tables.overlap import row_keys
from tests.builders import blobs, saved, table_of


@given(st.integers(0, 2**31), st.sampled_from([1, 2, 7, 64, 1937, 2**30, 2**30 + 1, 2**31 - 1]))
def test_the_generator_is_javas(weka, seed, bound):
    ours, theirs = JavaRandom(seed), weka.new("java.util.Random", seed)
    assert [ours.next_int(bound) for _ in range(20)] == [theirs.nextInt(bound) for _ in range(20)]


@pytest.mark.parametrize("groups", [None, np.arange(64)])
def test_without_groups_rows_and_their_order_are_wekas(groups, weka):
    y = blobs((33, 20, 9, 2)).y
    instances = weka.load(saved(table_of(np.arange(64.0)[:, None], y)))
    splits = iter(Folds(7, 3).splits(y, groups))
    for run in range(1, 4):
        shuffled = weka.new("weka.core.Instances", instances)
        random = weka.new("java.util.Random", run)
        shuffled.randomize(random)
        shuffled.stratify(7)
        for fold in range(7):
            split = next(splits)
            assert split.train.tolist() == list(
                weka.values(shuffled.trainCV(7, fold, random))[:, 0]
            )
            assert split.test.tolist() == list(weka.values(shuffled.testCV(7, fold))[:, 0])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 25)), min_size=2), st.integers(2, 6))
def test_folds_partition_the_rows_and_never_split_a_group(rows, folds):
    y, groups = np.array(rows).T
    if len(set(groups)) < folds:
        with pytest.raises(DataError, match="cannot fill"):
            Folds(folds).splits(y, groups)
        return
    splits = Folds(folds).splits(y, groups)
    assert sorted(row for split in splits for row in split.test) == list(range(len(y)))
    for split in splits:
        assert len(split.test) > 0
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert not set(groups[split.train]) & set(groups[split.test])


def test_grouped_folds_are_stratified_and_differ_between_runs():
    y = np.repeat([0, 1, 2], [200, 74, 21])
    groups = np.arange(len(y))
    groups[[1, 201, 202]] = 0, 200, 200
    splits = Folds(10, 2).splits(y, groups)
    counts = np.array([np.bincount(y[split.test]) for split in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert len({frozenset(split.test) for split in splits}) == 20


def test_copies_and_named_groups_join_up():
    X = np.array([[0.0, np.nan], [-0.0, -np.nan], [1, 1], [2, 2], [3, 3]])
    groups = join_groups(row_keys(X), [None, "p", "p", None, None])
    assert groups.tolist() == [0, 0, 0, 1, 2]
