"""One Weka classifier in two forms: a .model for Explorer, and arrays that need no Java."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jpype import JArray, JClass, JInt

from ..tables.table import Attribute
from .base import Fold
from .instances import as_weka_reads, instances_of, weka_header
from .linear import Linear, duels_between
from .trees import LEAF, Tree, Trees
from .weka_engine import WekaEngine, field_reader, make_classifier, make_forest, trees_of


@dataclass(frozen=True, eq=False)
class WekaFit:
    """The fold has `columns` of the `declared` attributes. The .model takes them all."""

    engine: WekaEngine
    declared: Sequence[Attribute]
    columns: np.ndarray
    classifier: str
    trees: int
    seed: int

    def __call__(self, fold: Fold) -> tuple[Trees | Linear, bytes]:
        with self.engine.java.running():
            is_forest = self.classifier == "rf"
            core = (
                make_forest(self.trees, self.seed)
                if is_forest
                else make_classifier(self.classifier, fold)
            )
            features, X, model = len(self.declared) - 1, fold.X_train, core
            if len(self.columns) < features:
                X, model = np.zeros((len(X), features), X.dtype), self._behind_filter(core)
                X[:, self.columns] = fold.X_train
            header = weka_header(self.declared, [a.name for a in self.declared])
            model.buildClassifier(instances_of(header, X, fold.y_train, sparse=False))
            return _AS_ARRAYS[self.classifier](core, fold), _serialised(model, header)

    def _behind_filter(self, classifier: Any) -> Any:
        remove = JClass("weka.filters.unsupervised.attribute.Remove")()
        remove.setAttributeIndicesArray(
            JArray(JInt)([*self.columns.tolist(), len(self.declared) - 1])
        )
        remove.setInvertSelection(True)
        filtered = JClass("weka.classifiers.meta.FilteredClassifier")()
        filtered.setFilter(remove)
        filtered.setClassifier(classifier)
        filtered.setSeed(self.seed)
        return filtered


def _serialised(model: Any, header: Any) -> bytes:
    """Explorer reads the classifier, then the header that it was trained on."""
    buffer = JClass("java.io.ByteArrayOutputStream")()
    JClass("weka.core.SerializationHelper").writeAll(
        buffer, JArray(JClass("java.lang.Object"))([model, header])
    )
    return bytes(buffer.toByteArray())


def _forest(forest: Any, fold: Fold) -> Trees:
    root_of = field_reader("weka.classifiers.trees.RandomTree", "m_Tree")
    attribute, split, children, counts = (
        field_reader("weka.classifiers.trees.RandomTree$Tree", f"m_{name}")
        for name in ("Attribute", "SplitPoint", "Successors", "ClassDistribution")
    )

    def as_arrays(tree: Any) -> Tree:
        nodes, rows = [root_of(tree)], []
        for node in nodes:  # which grows as the forks are met
            if (feature := int(attribute(node))) < 0:
                rows.append((LEAF, 0.0, 0, 0, np.array(counts(node))))
            else:
                # Weka sends a value on the split point to the right.
                threshold = np.nextafter(float(split(node)), -np.inf)
                rows.append(
                    (feature, threshold, len(nodes), len(nodes) + 1, np.ones(len(fold.classes)))
                )
                nodes.extend(children(node))
        return Tree(*map(np.array, zip(*rows, strict=True)))

    return Trees.joining(list(map(as_arrays, trees_of(forest))))


def _smo(smo: Any, fold: Fold) -> Linear:
    """SMO scales its inputs from 0 to 1, and a positive output is for a pair's second class.

    It also lists a weight for the class attribute, which it never uses.
    """
    low, high = (
        as_weka_reads(ends) for ends in (fold.X_train.min(axis=0), fold.X_train.max(axis=0))
    )
    duels = duels_between(np.unique(fold.y_train), len(fold.classes))
    weights, bias = np.zeros((len(low) + 1, len(duels))), np.zeros(len(duels))
    indices, values, thresholds = smo.sparseIndices(), smo.sparseWeights(), smo.bias()
    for duel, (first, second) in enumerate(
        zip(duels.argmax(1).tolist(), duels.argmin(1).tolist(), strict=True)
    ):
        weights[np.array(indices[first][second], int), duel] = values[first][second]
        bias[duel] = -thresholds[first][second]
    return Linear(low, np.where(high > low, high - low, np.inf), weights[:-1], bias, -duels)


def _logistic(logistic: Any, fold: Fold) -> Linear:
    """Logistic drops constant features, and gives the last class a logit of 0."""
    coefficients = np.pad(np.array(logistic.coefficients()), ((0, 0), (0, 1)))
    varies = np.ptp(fold.X_train, axis=0) > 0
    weights = np.zeros((len(varies), len(fold.classes)))
    weights[varies] = coefficients[1:]
    return Linear(np.zeros(len(varies)), np.ones(len(varies)), weights, coefficients[0])


_AS_ARRAYS: dict[str, Callable[[Any, Fold], Trees | Linear]] = {
    "rf": _forest,
    "svm": _smo,
    "logistic": _logistic,
}
