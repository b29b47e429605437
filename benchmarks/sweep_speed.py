"""Time both engines against the usual way of running the same sweep, on the same folds and cores.

    python benchmarks/sweep_speed.py arff_out/khan-vgg16-page.arff

Every time includes starting the workers. Nothing comes from the cache.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from jpype import JClass
from sklearn.model_selection import GridSearchCV

from ecg2arff import Sweep, Table, read_arff, sweep_rf
from ecg2arff.engines import Fold
from ecg2arff.engines.java import Java
from ecg2arff.engines.sklearn_engine import weka_like_forest
from ecg2arff.engines.weka_engine import WekaEngine, fold_instances
from ecg2arff.evaluation.trial import Trial
from ecg2arff.workers import Workers, worker_count


def grid_search(table: Table, like: Sweep) -> float:
    forest = weka_like_forest(100, len(table.attributes), seed=1)
    search = GridSearchCV(
        Pipeline([("smote", SMOTE(k_neighbors=3, random_state=1)), ("forest", forest)]),
        {"forest__n_estimators": like.settings.trees},
        cv=[(split.train, split.test) for split in like.cv.splits],
        n_jobs=-1,
        refit=False,
    )
    return float(search.fit(table.X, table.y).cv_results_["mean_test_score"][-1])


@dataclass(frozen=True)
class OneForestASize(WekaEngine):
    """What the Experimenter does, though SMOTE and the hand-over happen only once a fold."""

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        by_size = []
        with self.java.running():
            train, test = fold_instances(fold)
            for size in sizes:
                forest = JClass("weka.classifiers.trees.RandomForest")()
                forest.setNumIterations(size)
                forest.setSeed(seed)
                forest.buildClassifier(train)
                by_size.append(np.array(forest.distributionsForInstances(test)))
        return np.array(by_size)


def weka_one_forest_a_size(table: Table, like: Sweep) -> float:
    trial = Trial(table, OneForestASize(Java.find()), like.settings)
    with Workers(trial, worker_count(None), needs_process=True) as workers:
        accuracies = [
            np.mean(outcome.probabilities[-1].argmax(axis=1) == table.y[like.cv.splits[index].test])
            for index, outcome in workers.run(like.cv.splits)
        ]
    return float(np.mean(accuracies))


def compare(
    table: Table, engine: str, repeats: int, name: str, usual: Callable[[Table, Sweep], float]
) -> None:
    started = time.perf_counter()
    sweep = sweep_rf(table, engine=engine, repeats=repeats)
    accuracy = sweep.results[-1]["accuracy"]
    ours = time.perf_counter() - started
    usual_accuracy = usual(table, sweep)
    theirs = time.perf_counter() - started - ours
    print(f"\n10 folds x {repeats}{'seconds':>25}  accuracy at 100 trees")
    print(f"{name:<30}{theirs:7.1f}  {usual_accuracy:.2%}")
    print(f"{'--engine ' + engine:<30}{ours:7.1f}  {accuracy:.2%}  {theirs / ours:.1f}x faster")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time both engines against the usual ways.")
    parser.add_argument("arff", help="numeric attributes, every row labelled")
    parser.add_argument("--sklearn-repeats", type=int, default=2)
    parser.add_argument("--weka-repeats", type=int, default=1)
    arguments = parser.parse_args()
    table = read_arff(arguments.arff)
    print(f"{table}, {worker_count(None)} cores, forests of 10..100 trees, SMOTE in each fold")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ECG2ARFF_CACHE"] = cache
        compare(table, "sklearn", arguments.sklearn_repeats, "GridSearchCV", grid_search)
        compare(
            table, "weka", arguments.weka_repeats, "Weka, one forest a size", weka_one_forest_a_size
        )


if __name__ == "__main__":
    main()
