"""Weka's own RandomForest, with its default settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jpype import JArray, JClass, JDouble

from ..tables.table import Attribute
from .base import Fold, prefix_averages
from .java import Java


@dataclass(frozen=True)
class WekaEngine:
    java: Java
    # A call into Java cannot be interrupted, but its process can be ended.
    needs_process = True
    packages = ("python-weka-wrapper3",)

    def forest_probabilities(self, fold: Fold, sizes: Sequence[int], seed: int) -> np.ndarray:
        with self.java.running():
            train, test = fold_instances(fold)
            forest = JClass("weka.classifiers.trees.RandomForest")()
            forest.setNumIterations(max(sizes))
            forest.setSeed(seed)
            forest.buildClassifier(train)
            by_tree = [np.array(tree.distributionsForInstances(test)) for tree in _trees(forest)]
        return prefix_averages(np.array(by_tree), sizes)


def fold_instances(fold: Fold) -> tuple[Any, Any]:
    """Return the training and test rows as weka.core.Instances. The JVM must be running."""
    unknown = np.full(len(fold.X_test), np.nan)
    header = _header(fold.attributes, fold.class_count)
    return _instances(header, fold.X_train, fold.y_train), _instances(header, fold.X_test, unknown)


def _header(attributes: Sequence[Attribute], class_count: int) -> Any:
    java_list, java_attribute = JClass("java.util.ArrayList"), JClass("weka.core.Attribute")
    columns = java_list()
    for index, labels in enumerate([*(len(a.labels) for a in attributes), class_count]):
        declared = [java_list([str(label) for label in range(labels)])] if labels else []
        columns.add(java_attribute(f"a{index}", *declared))
    header = JClass("weka.core.Instances")("fold", columns, 0)
    header.setClassIndex(len(attributes))
    return header


def _instances(header: Any, X: np.ndarray, y: np.ndarray) -> Any:
    instances = JClass("weka.core.Instances")(header, len(X))
    dense_instance, doubles = JClass("weka.core.DenseInstance"), JArray(JDouble)
    values = np.empty(X.shape[1] + 1)
    for row, label in zip(X, y, strict=True):
        values[:-1], values[-1] = row, label
        instances.add(dense_instance(1.0, doubles(values)))
    return instances


def _trees(forest: Any) -> Any:
    owner = JClass("weka.classifiers.IteratedSingleClassifierEnhancer")
    field = owner.class_.getDeclaredField("m_Classifiers")
    field.setAccessible(True)
    return field.get(forest)
