"""Rows as Weka holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jpype import JArray, JClass, JDouble

from ..tables.table import Attribute
from .base import Fold

_LARGE_FOLD = 1_000_000
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(54)])


def fold_instances(fold: Fold) -> tuple[Any, Any]:
    """Return the training and test rows as weka.core.Instances. The JVM must be running.

    Weka seeds each tree with the printed form of a row. So labels, dates, digits and sparseness
    must all be as if Weka had read the file itself.
    """
    if fold.X_train.size > _LARGE_FOLD:
        # Else earlier folds pile up in the heap, until the worker is replaced as leaking.
        JClass("java.lang.System").gc()
    attributes = (*fold.attributes, Attribute("class", "nominal", fold.classes))
    header = weka_header(attributes, [f"a{index}" for index in range(len(attributes))])
    unknown = np.full(len(fold.X_test), np.nan)
    return (
        instances_of(header, fold.X_train, fold.y_train, fold.sparse),
        instances_of(header, fold.X_test, unknown, fold.sparse),
    )


def weka_header(attributes: Sequence[Attribute], names: Sequence[str]) -> Any:
    java_list, java_attribute = JClass("java.util.ArrayList"), JClass("weka.core.Attribute")
    columns = java_list()
    for name, attribute in zip(names, attributes, strict=True):
        if attribute.labels:
            columns.add(java_attribute(name, java_list(attribute.labels)))
        elif attribute.kind == "date":
            columns.add(java_attribute(name, attribute.date_format))
        else:
            columns.add(java_attribute(name))
    header = JClass("weka.core.Instances")("ecg2arff", columns, 0)
    header.setClassIndex(len(attributes) - 1)
    return header


def instances_of(header: Any, X: np.ndarray, y: np.ndarray, sparse: bool) -> Any:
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
