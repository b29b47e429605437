import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score
from sklearn.utils.estimator_checks import check_estimator

from ecg2arff import FCBFSelector, SUSelector, evaluate, read_arff, select, sweep_rf
from ecg2arff.errors import DataError
from ecg2arff.steps import uncertainty
from ecg2arff.steps.uncertainty import symmetrical_uncertainty
from tests.builders import blobs, mixed_table, saved, table_of


def scores_of(table):
    return symmetrical_uncertainty(table.X, table.y, [bool(a.labels) for a in table.attributes])


def tied(seed):
    table = blobs((90, 60, 30, 7), features=12, signal=2.5, seed=seed, dtype=np.float64)
    X = np.maximum(table.X.round(seed % 2), 0)
    X[:, -1], X[:, -2] = 3, np.nan
    return table_of(X, table.y)


@pytest.mark.parametrize("table", [blobs(signal=3), mixed_table(), *map(tied, range(4))])
def test_scores_equal_wekas(table, weka):
    ours = scores_of(table)
    np.testing.assert_allclose(ours, weka.uncertainties(saved(table)), atol=1e-9)
    assert ours.max() > 0.1


@pytest.mark.parametrize("name", ["iris", "glass", "ionosphere", "soybean", "labor", "diabetes"])
def test_scores_equal_wekas_on_its_own_files(name, weka, real_data):
    path = real_data / "arff" / f"{name}.arff"
    np.testing.assert_allclose(scores_of(read_arff(path)), weka.uncertainties(path), atol=1e-9)


def test_scores_equal_wekas_on_vgg16_features(weka, real_data):
    table = read_arff(real_data / "khan-vgg16.arff.gz").take_columns(np.arange(0, 4096, 16))
    np.testing.assert_allclose(scores_of(table), weka.uncertainties(saved(table)), atol=1e-9)


@given(st.integers(0, 1000))
def test_scores_depend_only_on_the_order_of_values(seed):
    table = blobs(signal=2, seed=seed, dtype=np.float64)
    rows = np.random.default_rng(seed).permutation(len(table))
    bent = table_of(np.exp(table.X[rows]), table.y[rows])
    np.testing.assert_allclose(scores_of(bent), scores_of(table), atol=1e-12)


def test_blocks_do_not_change_scores(monkeypatch):
    whole = scores_of(tied(1))
    monkeypatch.setattr(uncertainty, "_BLOCK_COUNTS", 1)
    np.testing.assert_array_equal(scores_of(tied(1)), whole)


def test_threshold_and_top():
    table = blobs((80, 80, 80), features=10, signal=3)

    def kept(**options):
        return SUSelector(**options).fit(table.X, table.y).get_support(indices=True).tolist()

    best = SUSelector().fit(table.X, table.y).scores_.argmax()
    assert kept() == kept(top=5, threshold=0) == [0, 1, 2]
    assert (kept(top=1), len(kept(top=5)), kept(threshold=0.99)) == ([best], 5, [])


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_selector():
    results = check_estimator(SUSelector(top=2), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_the_command_holds_out_rows_and_writes_the_ranking(run, refused):
    path = saved(blobs((80, 80, 80), features=10, signal=3))
    report = json.loads(run("select", path, "--method", "su", "--json", "-o", "su.arff").stdout)
    assert (report["selected"], report["held_out_rows"]) == (["x0", "x1", "x2"], 60)
    with Path("su.ranking.csv").open() as file:
        assert [row["kept"] for row in csv.DictReader(file)] == list("1110000000")
    assert sweep_rf("su.arff", trees=5, repeats=1, jobs=1).results[0]["scored_on"] == "holdout"
    run("select", path, "--fitness", "cfs", "-o", "su.arff")
    assert not list(Path().glob("su.ranking.*"))
    assert "need --method su" in refused("select", path, "--top", "2")
    assert "need --select su" in refused("sweep-rf", path, "--threshold", "0.1")
    assert "--top must be" in refused("select", path, "--method", "su", "--top", "0")


def test_with_nothing_to_keep_select_refuses_and_folds_guess_the_largest_class():
    noise = blobs(signal=0, features=3)
    with pytest.raises(DataError, match="no feature scores above the threshold"):
        select(noise, method="su", threshold=0.9)
    sweep = sweep_rf(noise, select="su", threshold=0.9, trees=5, repeats=1, jobs=1)
    assert (sweep.cv.features, sweep.results[0]["accuracy"]) == (0, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_fcbf_is_yu_and_lius_rule(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, 300)
    causes = np.where(random.random((300, 4)) < 0.5, y[:, None], random.integers(0, 3, (300, 4)))
    X = np.where(
        random.random((300, 12)) < 0.8, causes.repeat(3, axis=1), random.integers(0, 3, (300, 12))
    )
    with_class, kept = [normalized_mutual_info_score(column, y) for column in X.T], []
    for f in np.argsort(with_class)[::-1]:
        if all(normalized_mutual_info_score(X[:, f], X[:, k]) < with_class[f] for k in kept):
            kept.append(f)
    assert 1 < len(kept) < 12
    assert FCBFSelector(nominal=range(12)).fit(X, y).get_support(indices=True).tolist() == sorted(
        kept
    )


def test_fcbf_keeps_one_of_a_run_of_near_copies_where_su_keeps_nothing_else():
    random, y = np.random.default_rng(0), np.arange(400) % 4
    rate, height = 9 * (y // 2) + random.normal(size=400), 4 * (y % 2) + random.normal(size=400)
    table = table_of(
        np.column_stack([rate[:, None] + 0.01 * random.normal(size=(400, 19)), height]), y
    )
    options = {"classifier": "lda", "top": 5, "folds": 3, "repeats": 1, "jobs": 1}
    by_rank, filtered = (evaluate(table, select=method, **options) for method in ("su", "fcbf"))
    assert by_rank.figures.accuracy < 0.6 < 0.9 < filtered.figures.accuracy
    assert filtered.cv.features == 2
