"""How far the classes can be told apart without the trace."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.ensemble import RandomForestClassifier

from ..cache import ArrayCache, digest
from ..files import fingerprint
from ..images.facts import Facts
from ..version import __version__
from ..workers import worker_count
from .folds import Split, cross_validation_splits
from .metrics import Scores
from .study import Study

logger = logging.getLogger(__name__)

CONFOUNDED_AUC = 0.95
# For all of a dataset's tests together.
SIGNIFICANCE = 0.01
FOLDS = 5
ALL = "all"
SOURCES = {
    "file": "File properties",
    "margins": "The page outside the grid",
    "paper": "Paper and grid",
    ALL: "All three",
}

_TREES = 100
_SLOW_CELLS = 500_000
# Features a split: more than is usual, so that one printed word among many pixels is found.
_MOST_TRIED = 64


@dataclass(frozen=True, eq=False)
class Baseline:
    """One source's out-of-fold scores. `p_values` test each class's AUC against chance."""

    scores: Scores
    p_values: np.ndarray

    @property
    def auc(self) -> np.ndarray:
        return self.scores.by_class["auc"][0]

    @property
    def gives_away(self) -> np.ndarray:
        return (self.auc >= CONFOUNDED_AUC) & (self.p_values < SIGNIFICANCE)


@dataclass(frozen=True, eq=False)
class Shortcuts:
    """Forests on each of SOURCES, cross-validated over all real sheets."""

    classes: tuple[str, ...]
    baselines: dict[str, Baseline]

    @property
    def scores(self) -> Scores:
        return self.baselines[ALL].scores

    @property
    def title(self) -> str:
        return f"Cross-validation, {FOLDS} folds, all {len(self.scores.truths[0]):,} sheets"

    @cached_property
    def confounded(self) -> tuple[str, ...]:
        is_confounded = np.any([one.gives_away for one in self.baselines.values()], axis=0)
        return tuple(self.classes[index] for index in np.flatnonzero(is_confounded))

    @property
    def suspected(self) -> tuple[str, ...]:
        """The classes that reach the AUC, but on too few sheets to rule out chance."""
        is_high = np.any([one.auc >= CONFOUNDED_AUC for one in self.baselines.values()], axis=0)
        return tuple(
            c for c in np.array(self.classes)[is_high].tolist() if c not in self.confounded
        )

    def strongest(self, label: str) -> tuple[str, float]:
        """Return the source that tells a class from the rest best, and its AUC."""
        aucs = {
            name: float(one.auc[self.classes.index(label)]) for name, one in self.baselines.items()
        }
        return max(aucs.items(), key=lambda item: round(item[1], 3))


def find_shortcuts(study: Study, seed: int, jobs: int | None) -> Shortcuts | None:
    """Return None if some row has no facts, or there are too few sheets for the folds."""
    tables = [table for table in (study.table, study.table.held_out) if table is not None]
    origins = [origin for table in tables for origin in table.origins or ()]
    # In the order of the images' digests, so that a hold-out or a renaming changes nothing.
    order = np.argsort([origin.sha256 for origin in origins], kind="stable")
    facts = [known for row in order if (known := origins[row].facts)]
    y, classes = np.concatenate([table.y for table in tables])[order], study.table.classes
    _, distinct, group_of_row = np.unique(
        study.groups[order], return_index=True, return_inverse=True
    )
    if len(facts) < len(y) or len(distinct) < FOLDS:
        return None
    splits = list(cross_validation_splits(y, distinct[group_of_row], FOLDS, range(seed, seed + 1)))
    baselines = {}
    for source, X in _inputs(facts).items():
        probabilities = _out_of_fold(source, X, y, len(classes), splits, seed, jobs)
        p_values = _against_chance(y[distinct], probabilities[distinct])
        tests = len(SOURCES) * max(1, len(set(y)) - (len(set(y)) == 2))
        scores = Scores([y[order.argsort()]], [probabilities[order.argsort()]])
        baselines[source] = Baseline(scores, np.minimum(p_values * tests, 1))
    return Shortcuts(classes, baselines)


def _inputs(facts: Sequence[Facts]) -> dict[str, np.ndarray]:
    inputs = {
        "file": np.array([one.file for one in facts], np.float32),
        "margins": np.array([np.frombuffer(one.margins, np.uint8) for one in facts], np.float32),
        "paper": np.array([one.paper for one in facts], np.float32),
    }
    inputs = {source: X[:, np.ptp(X, axis=0) > 0] for source, X in inputs.items()}
    # Repeated, or a tree would hardly ever meet these few columns among the margins' pixels.
    few = np.hstack([inputs["file"], inputs["paper"]])
    times = max(1, inputs["margins"].shape[1] // (4 * few.shape[1] + 1))
    return inputs | {ALL: np.hstack([inputs["margins"], np.tile(few, times)])}


def _out_of_fold(
    source: str,
    X: np.ndarray,
    y: np.ndarray,
    classes: int,
    splits: list[Split],
    seed: int,
    jobs: int | None,
) -> np.ndarray:
    shares = np.bincount(y, minlength=classes) / len(y)
    if not X.shape[1]:
        return np.tile(shares, (len(y), 1))
    cache = ArrayCache("shortcuts", fingerprint(__version__, version("scikit-learn")))
    name = fingerprint(digest(X, y, *(split.test for split in splits)), classes, seed)
    probabilities = cache.get(name)
    if probabilities is None:
        threads = 1
        if X.size > _SLOW_CELLS:
            threads = worker_count(jobs)
            logger.info("Cross-validating a forest without the trace: %s", SOURCES[source].lower())
        probabilities = np.zeros((len(y), classes))
        tried = min(X.shape[1] // 3 + 1, _MOST_TRIED)
        for split in splits:
            forest = RandomForestClassifier(
                _TREES, max_features=tried, random_state=seed, n_jobs=threads
            )
            forest.fit(X[split.train], y[split.train])
            forest.set_params(n_jobs=1)  # threads would add up the trees' votes in any order
            probabilities[np.ix_(split.test, forest.classes_)] = forest.predict_proba(X[split.test])
        cache.put(name, probabilities)
    return probabilities


def _against_chance(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Test each class's probabilities against the others', one-sided, by Mann and Whitney."""
    p_values = np.ones(probabilities.shape[1])
    for label, column in enumerate(probabilities.T):
        if 0 < (y == label).sum() < len(y) and np.ptp(column):
            own, others = column[y == label], column[y != label]
            p_values[label] = mannwhitneyu(own, others, alternative="greater").pvalue
    return p_values
