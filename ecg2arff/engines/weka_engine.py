"""Weka's own classifiers, with their default settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from jpype import JClass, JException

from ..errors import OptionError
from ..tables.table import Attribute
from . import linear
from .base import Fold, SingleTree, prefix_averages, tree_on_copies
from .instances import fold_instances
from .java import Java

_FAMILIES = ("", "bayes.", "functions.", "lazy.", "meta.", "misc.", "rules.", "trees.")
# Logistic's own solver holds a square matrix of its coefficients.
_MAX_COEFFICIENTS = 2_000
_LEAN_LOGISTIC = "-C -M 100"
_NAMES = {
    "lda": f"{linear.NAMES['lda']}, in Python, since Weka's core has no LDA",
    "svm": "Weka's SMO",
    "logistic": f"Weka's Logistic ({_LEAN_LOGISTIC} above {_MAX_COEFFICIENTS:,} coefficients)",
}


@dataclass(frozen=True)
class WekaEngine:
    java: Java
    # A call into Java cannot be interrupted, but its process can be ended.
    needs_process = True
    packages = ("python-weka-wrapper3",)
    forest_name = "Weka's RandomForest"
    tree_name = "Weka's J48"

    def classifier_name(self, classifier: str) -> str:
        return _NAMES.get(classifier, f"Weka's {classifier}")

    def probabilities(self, fold: Fold, classifier: str) -> np.ndarray:
        if classifier == "lda":
            return linear.probabilities(classifier, fold)
        with self.java.running():
            train, test = fold_instances(fold)
            model = make_classifier(classifier, fold)
            model.buildClassifier(train)
            return np.array([model.distributionForInstance(row) for row in test])

    def single_tree(
        self, attributes: Sequence[Attribute], X: np.ndarray, y: np.ndarray
    ) -> SingleTree:
        return partial(tree_on_copies, self._tree_predictions, attributes, X, y)

    def _tree_predictions(self, fold: Fold) -> np.ndarray:
        with self.java.running():
            train, test = fold_instances(fold)
            tree = JClass("weka.classifiers.trees.J48")()
            tree.buildClassifier(train)
            return np.array(tree.distributionsForInstances(test)).argmax(axis=1)

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        with self.java.running():
            train, test = fold_instances(fold)
            forest = make_forest(max(sizes), seed)
            forest.buildClassifier(train)
            by_tree = [np.array(tree.distributionsForInstances(test)) for tree in trees_of(forest)]
        return prefix_averages(np.array(by_tree), sizes)


def make_forest(trees: int, seed: int) -> Any:
    forest = JClass("weka.classifiers.trees.RandomForest")()
    forest.setNumIterations(trees)
    forest.setSeed(seed)
    return forest


def make_classifier(classifier: str, fold: Fold) -> Any:
    """Make a classifier from a line such as Explorer's Copy configuration gives."""
    is_wide = len(fold.attributes) * (len(fold.classes) - 1) > _MAX_COEFFICIENTS
    ours = {"svm": "SMO", "logistic": f"Logistic {_LEAN_LOGISTIC if is_wide else ''}"}
    utilities = JClass("weka.core.Utils")
    try:
        name, *options = map(str, utilities.splitOptions(ours.get(classifier, classifier)))
        model, unused = _classifier_class(name)(), JClass("java.lang.String")[:](options)
        model.setOptions(unused)
        utilities.checkForRemainingOptions(unused)
    except JException as error:
        reason = str(error.getMessage()).strip().splitlines()[0]
        raise OptionError(f"Weka refuses --classifier '{classifier}': {reason}") from None
    return model


def _classifier_class(name: str) -> Any:
    for full_name in (name, *(f"weka.classifiers.{family}{name}" for family in _FAMILIES)):
        try:
            found = JClass(full_name, initialize=False)
        except TypeError:
            continue
        is_abstract = JClass("java.lang.reflect.Modifier").isAbstract(found.class_.getModifiers())
        if issubclass(found, JClass("weka.classifiers.AbstractClassifier")) and not is_abstract:
            return found
    raise OptionError(
        f"Weka's core has no classifier '{name}'; give a class such as weka.classifiers.trees.J48, "
        "or lda for LDA"
    )


def trees_of(forest: Any) -> Any:
    return field_reader("weka.classifiers.IteratedSingleClassifierEnhancer", "m_Classifiers")(
        forest
    )


def field_reader(owner: str, name: str) -> Callable[[Any], Any]:
    """Return what reads one of a class's protected fields."""
    field = JClass(owner).class_.getDeclaredField(name)
    field.setAccessible(True)
    return field.get
