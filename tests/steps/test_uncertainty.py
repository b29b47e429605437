import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from ecg2arff import SUSelector, read_arff, select, sweep_rf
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
