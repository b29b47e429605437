"""Weka's own RandomForest and J48, with their default settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jpype import JArray, JClass, JDouble

from ..tables.table import Attribute
from .base import Fold, prefix_averages
from .java import Java

_LARGE_FOLD = 1_000_000
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(54)])


@dataclass(frozen=True)
class WekaEngine:
    java: Java
    # A call into Java cannot be interrupted, but its process can be ended.
    needs_process = True
    packages = ("python-weka-wrapper3",)
    forest_name = "Weka's RandomForest"
    tree_name = "Weka's J48"
    tree_levels = None

    def tree_predictions(self, fold: Fold) -> np.ndarray:
        with self.java.running():
            train, test = fold_instances(fold)
            tree = JClass("weka.classifiers.trees.J48")()
            tree.buildClassifier(train)
            return np.array(tree.distributionsForInstances(test)).argmax(axis=1)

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
    """Return the training and test rows as weka.core.Instances. The JVM must be running.

    Weka seeds each tree with the printed form of a row. So labels, dates, digits and sparseness
    must all be as if Weka had read the file itself.
    """
    if fold.X_train.size > _LARGE_FOLD:
        # Else earlier folds pile up in the heap, until the worker is replaced as leaking.
        JClass("java.lang.System").gc()
    header = _header((*fold.attributes, Attribute("class", "nominal", fold.classes)))
    unknown = np.full(len(fold.X_test), np.nan)
    return (
        _instances(header, fold.X_train, fold.y_train, fold.sparse),
        _instances(header, fold.X_test, unknown, fold.sparse),
    )


def _header(attributes: Sequence[Attribute]) -> Any:
    java_list, java_attribute = JClass("java.util.ArrayList"), JClass("weka.core.Attribute")
    columns = java_list()
    for index, attribute in enumerate(attributes):
        if attribute.labels:
            columns.add(java_attribute(f"a{index}", java_list(attribute.labels)))
        elif attribute.kind == "date":
            columns.add(java_attribute(f"a{index}", attribute.date_format))
        else:
            columns.add(java_attribute(f"a{index}"))
    header = JClass("weka.core.Instances")("fold", columns, 0)
    header.setClassIndex(len(attributes) - 1)
    return header


def _instances(header: Any, X: np.ndarray, y: np.ndarray, sparse: bool) -> Any:
    instances = JClass("weka.core.Instances")(header, len(X))
    instance = JClass("weka.core.SparseInstance" if sparse else "weka.core.DenseInstance")
    doubles, values = JArray(JDouble), np.empty(X.shape[1] + 1)
    for row, label in zip(X, y, strict=True):
        values[:-1], values[-1] = as_weka_reads(row), label
        instances.add(instance(1.0, doubles(values)))
    return instances


def as_weka_reads(row: np.ndarray) -> np.ndarray:
    """Return the doubles that Weka makes of the nine digits in which a float32 is written."""
    values = row.astype(np.float64)
    if row.dtype == np.float32:
        inexact = np.flatnonzero(np.abs(values - np.rint(values)) > 0)
        decimals = 8 - np.floor(np.log10(np.abs(values[inexact]))).astype(int)
        scale = _POWERS_OF_TEN[decimals]
        values[inexact] = np.rint(values[inexact] * scale) / scale
    return values


def _trees(forest: Any) -> Any:
    owner = JClass("weka.classifiers.IteratedSingleClassifierEnhancer")
    field = owner.class_.getDeclaredField("m_Classifiers")
    field.setAccessible(True)
    return field.get(forest)
