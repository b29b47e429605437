import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from ecg2arff import PSOSelector, select
from ecg2arff.engines import make_engine
from ecg2arff.engines.sklearn_engine import SklearnEngine
from ecg2arff.steps.pso import CorrelationMerit, TreeAccuracy, geometric
from tests.builders import blobs, mixed_table

SMALL = {"particles": 6, "iterations": 3}


def planted(rows, seed):
    """Four of forty features tell four classes apart."""
    return blobs((rows // 4,) * 4, features=40, signal=2.5, seed=seed)


@pytest.mark.parametrize(
    ("fitness", "swarm"), [("cfs", "geometric"), ("cfs", "binary"), ("tree", "geometric")]
)
def test_it_beats_random_subsets_of_the_same_size_on_new_rows(fitness, swarm):
    train, test = planted(200, seed=0), planted(800, seed=1)
    selector = PSOSelector(fitness, swarm, iterations=10, random_state=1).fit(train.X, train.y)
    mask = selector.get_support()

    def score(columns):
        model = LogisticRegression().fit(train.X[:, columns], train.y)
        return model.score(test.X[:, columns], test.y)

    random = np.random.default_rng(0)
    assert score(mask) > np.mean([score(random.permutation(mask)) for _ in range(30)]) + 0.1
    assert (np.diff(selector.search_.best_fitness) >= 0).all()
    assert selector.search_.best_size[-1] == mask.sum()


@given(
    st.integers(1, 3), st.sampled_from(["geometric", "binary"]), st.integers(0, 999), st.booleans()
)
def test_the_subset_is_never_empty(features, swarm, seed, constant):
    table = blobs((6, 6), features, signal=0, seed=seed)
    selector = PSOSelector("cfs", swarm, particles=2, iterations=3, random_state=seed)
    assert selector.fit_transform(table.X * (not constant), table.y).shape[1] >= 1


@pytest.mark.parametrize("swarm", ["geometric", "binary"])
def test_the_seed_decides_and_jobs_do_not(swarm):
    def search(seed, jobs):
        table = planted(80, seed=0)
        selector = PSOSelector(swarm=swarm, random_state=seed, n_jobs=jobs, **SMALL)
        found = selector.fit(table.X, table.y).search_
        return found.mask.tolist(), found.mean_fitness

    assert search(1, 1) == search(1, 2) != search(2, 1)


def test_the_geometric_swarm_follows_psosearchs_rules():
    swarms = []

    def first_particle_always_wins(masks):
        swarms.append(masks)
        return -np.arange(len(masks), dtype=float) - len(swarms) * len(masks)

    geometric(first_particle_always_wins, features=2000, particles=400, iterations=1, seed=0)
    start, moved = swarms
    assert start.mean() == pytest.approx(1 / np.e, abs=0.02)
    differs_from_best = start != start[0]
    assert (moved != start)[differs_from_best].mean() == pytest.approx(0.333, abs=0.01)
    assert (moved != start)[~differs_from_best].mean() == pytest.approx(0.01, abs=0.002)


def test_the_geometric_swarm_stops_when_all_score_alike():
    calls = []
    geometric(lambda masks: calls.append(1) or np.ones(len(masks)), 10, 5, 20, seed=0)
    assert len(calls) == 1


def test_pyswarms_leaves_no_trace():
    script = """
import logging, os, numpy as np
from ecg2arff import PSOSelector
logging.basicConfig(level=logging.ERROR)
before = logging.root.handlers[:], logging.root.level, os.environ.get("LOG_CFG")
np.random.seed(7)
PSOSelector("cfs", "binary", random_state=1).fit(np.eye(8), [0, 1] * 4)
assert (logging.root.handlers, logging.root.level, os.environ.get("LOG_CFG")) == before
assert np.random.random() == np.random.RandomState(7).random()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list(Path().iterdir()) == []


def test_the_merit_is_halls_formula_on_pearson_correlations():
    table = blobs((30, 20), features=5, dtype=np.float64)
    r = np.abs(np.corrcoef(np.column_stack([table.X, table.y]).T))
    masks = np.array([[1, 0, 0, 0, 0], [1, 1, 0, 1, 0], [1, 1, 1, 1, 1]], bool)
    expected = [r[-1, :-1][m].sum() / np.sqrt(r[:-1, :-1][np.ix_(m, m)].sum()) for m in masks]
    merit = CorrelationMerit(table.attributes, table.X * 1e-8 + 3, table.y)
    np.testing.assert_allclose(merit(masks), expected, rtol=1e-4)


def test_the_merit_does_not_depend_on_the_order_of_a_nominal_attributes_labels():
    table = mixed_table()
    masks = np.eye(6, dtype=bool) | np.eye(6, k=1, dtype=bool)
    relabelled = table.X.copy()
    relabelled[:, 4] = (relabelled[:, 4] + 1) % 3
    merits = [CorrelationMerit(table.attributes, X, table.y)(masks) for X in (table.X, relabelled)]
    np.testing.assert_allclose(*merits, rtol=1e-5)
    assert np.isfinite(merits).all()


@pytest.mark.parametrize("engine", ["sklearn", "weka"])
def test_tree_fitness_is_measured_on_rows_that_the_tree_never_saw(engine, weka):
    table = blobs((100, 100), features=12, signal=8)
    fitness = TreeAccuracy(table.attributes, table.X, table.y, make_engine(engine), seed=1)
    informative, noise = fitness(np.array([np.arange(12) < 2, np.arange(12) >= 2]))
    assert noise < 0.62 < 0.95 < informative


@pytest.mark.parametrize("engine", ["sklearn", "weka"])
def test_nominal_attributes_and_gaps(engine):
    selection = select(mixed_table(), engine=engine, jobs=1, **SMALL)
    assert selection.search.best_fitness[-1] > 30 / 52  # always saying the largest class
    assert ("J48" in selection.method) == (engine == "weka")


def test_an_interrupted_selection_resumes(monkeypatch):
    trees, grow = [], SklearnEngine.tree_predictions
    monkeypatch.setattr(SklearnEngine, "tree_predictions", lambda *a: trees.append(1) or grow(*a))

    options = {"engine": "sklearn", "jobs": 1, **SMALL}

    def interrupt(task, done, total):
        if done >= 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        select(planted(80, 0), progress=interrupt, **options)
    trees.clear()
    resumed, resumed_trees = select(planted(80, 0), **options).search, len(trees)
    trees.clear()
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    assert select(planted(80, 0), **options).search.mean_fitness == resumed.mean_fitness
    assert resumed_trees < len(trees) * 0.7


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(PSOSelector("cfs", **SMALL), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
