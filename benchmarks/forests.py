"""The paper's sweep and PSO: our engines, the usual ways, and other libraries' forests.

Slow contenders run fewer repeats, and their time is scaled to 30. Starting the workers counts.
"""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.model_selection import GridSearchCV

from benchmarks.timing import Line, timed
from ecg2arff import Table, select
from ecg2arff.engines import Engine, Fold, make_engine
from ecg2arff.engines.classifiers import COMPARED
from ecg2arff.engines.java import Java
from ecg2arff.engines.sklearn_engine import SklearnEngine, weka_like_forest
from ecg2arff.engines.weka_engine import WekaEngine, fold_instances, make_forest
from ecg2arff.evaluation.runner import Runner
from ecg2arff.evaluation.settings import SweepSettings
from ecg2arff.evaluation.splitters import Folds, Split
from ecg2arff.runtime.run import Run

SETTINGS = SweepSettings()


@dataclass(frozen=True)
class OneForestASize(WekaEngine):
    """What the Experimenter does, though SMOTE and the hand-over happen only once a fold."""

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        by_size = []
        with self.java.running():
            train, test = fold_instances(fold)
            for forest in (make_forest(size, seed) for size in sizes):
                forest.buildClassifier(train)
                by_size.append(np.array(forest.distributionsForInstances(test)))
        return np.array(by_size)


@dataclass(frozen=True)
class Peer(SklearnEngine):
    """Another library's forest, set up like Weka's. Only the largest is grown."""

    predict: Callable[[Fold, int, int], np.ndarray]

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        return self.predict(fold, max(sizes), len(fold.attributes).bit_length())[None]


def onedal(fold: Fold, trees: int, tries: int) -> np.ndarray:
    from sklearnex.ensemble import RandomForestClassifier

    # It has Gini splits only.
    forest = RandomForestClassifier(trees, max_features=tries, n_jobs=1, random_state=1)
    return forest.fit(fold.X_train, fold.y_train).predict_proba(fold.X_test)


def ydf(fold: Fold, trees: int, tries: int) -> np.ndarray:
    import ydf

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=trees,
        num_candidate_attributes=tries,
        max_depth=-1,
        min_examples=1,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=1,
    )
    forest = learner.train({"X": fold.X_train, "y": fold.y_train})
    order = np.argsort(list(map(int, forest.label_classes())))
    return forest.predict({"X": fold.X_test})[:, order]


def sweep(engine: Engine, table: Table, splits: list[Split]) -> float:
    outcomes = Runner(table, engine, SETTINGS).run(splits, "", Run())
    guesses = (outcome.probabilities[-1].argmax(axis=1) for outcome in outcomes)
    return float(
        np.mean([(g == table.y[s.test]).mean() for g, s in zip(guesses, splits, strict=True)])
    )


def grid_search(table: Table, splits: list[Split]) -> float:
    forest = weka_like_forest(100, len(table.attributes), seed=1)
    search = GridSearchCV(
        Pipeline([("smote", SMOTE(k_neighbors=3, random_state=1)), ("forest", forest)]),
        {"forest__n_estimators": SETTINGS.trees},
        cv=[(split.train, split.test) for split in splits],
        n_jobs=-1,
        refit=False,
    )
    return float(search.fit(table.X, table.y).cv_results_["mean_test_score"][-1])


def classifiers(table: Table, splits: list[Split]) -> str:
    settings = SweepSettings(trees=[100], classifiers=COMPARED)
    outcomes = Runner(table, make_engine("fast"), settings).run(splits, "", Run())
    hits = [
        (o.probabilities.argmax(axis=2) == table.y[s.test]).mean(axis=1)
        for o, s in zip(outcomes, splits, strict=True)
    ]
    return ", ".join(
        f"{name} {one:.1%}" for name, one in zip(COMPARED, np.mean(hits, axis=0), strict=True)
    )


def pso(table: Table, engine: str) -> str:
    search = select(table, engine=engine).search
    return f"kept {search.mask.mean():.0%}"


def lines(table: Table) -> Iterator[Line]:
    contenders: list[tuple[str, Callable[..., float], int]] = [
        ("--engine fast", partial(sweep, make_engine("fast")), SETTINGS.repeats),
        ("--engine sklearn", partial(sweep, make_engine("sklearn")), 3),
        ("--engine weka", partial(sweep, make_engine("weka")), 1),
        ("Weka, one forest a size", partial(sweep, OneForestASize(Java.find())), 1),
        ("GridSearchCV", grid_search, 1),
    ]
    for name, module, peer, repeats in (("oneDAL", "sklearnex", onedal, 3), ("YDF", "ydf", ydf, 1)):
        if importlib.util.find_spec(module):
            contenders.append((name, partial(sweep, Peer(peer)), repeats))
        else:
            print(f"{name} is left out; it comes with the benchmarks extra")
    fastest = 0.0
    for name, job, repeats in contenders:
        splits = Folds(SETTINGS.folds, repeats).splits(table.y, None)
        seconds, accuracy = timed(job, table, splits)
        seconds *= SETTINGS.repeats / repeats
        fastest = fastest or seconds
        remark = f"{accuracy:.1%} at 100 trees, from {len(splits)} folds"
        yield Line(f"sweep, {name}", seconds, f"fast is {seconds / fastest:.1f}x", remark)
        if name == "--engine sklearn":
            all_five, remark = timed(classifiers, table, splits)
            all_five *= SETTINGS.repeats / repeats
            yield Line(
                "evaluate, five classifiers",
                all_five,
                f"{all_five / seconds:.2f}x that forest",
                remark,
            )
    fastest = 0.0
    for engine in ("fast", "sklearn"):
        seconds, kept = timed(pso, table, engine)
        fastest = fastest or seconds
        yield Line(f"select, --engine {engine}", seconds, f"fast is {seconds / fastest:.1f}x", kept)
