"""Weka's own classifiers: on folds, and as a .model with a copy in arrays that needs no Java."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from jpype import JArray, JClass, JDouble, JException, JInt

from ..errors import OptionError
from ..tables.schema import Attribute
from . import linear
from .base import Fold, SingleTree, one_hot, one_hot_owners, prefix_averages, tree_on_copies
from .java import Java
from .linear import Linear, duels_between
from .trees import LEAF, Tree, Trees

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
            seen, angles = (fold, []) if is_forest else (fold.with_directions(), fold.angles)
            core = (
                make_forest(self.trees, self.seed)
                if is_forest
                else make_classifier(self.classifier, seen)
            )
            features, X, model = len(self.declared) - 1, fold.X_train, core
            if len(self.columns) < features or angles:
                X, model = np.zeros((len(X), features), X.dtype), self._behind_filter(core, angles)
                X[:, self.columns] = fold.X_train
            header = weka_header(self.declared, [a.name for a in self.declared])
            model.buildClassifier(instances_of(header, X, fold.y_train, sparse=False))
            voter = _AS_ARRAYS[self.classifier](core, seen)
            if isinstance(voter, Linear):
                voter = replace(voter, angles=fold.encoded_angles)
            return voter, _serialised(model, header)

    def _behind_filter(self, classifier: Any, angles: Sequence[int]) -> Any:
        """Have Weka keep the fold's columns, and turn its `angles` as `with_directions` does."""
        package, filters = "weka.filters.unsupervised.attribute.", []
        kept, sines = self.columns.tolist(), []

        def added(function: str, column: int) -> int:
            filters.append(one := JClass(package + "AddExpression")())
            one.setExpression(f"{function}(a{column + 1}*{np.pi / 180})")
            one.setName(f"{function} of {self.declared[column].name}")
            return len(self.declared) + len(filters) - 1

        for at in angles:
            sines.append(added("sin", kept[at]))
            kept[at] = added("cos", kept[at])
        filters.append(reorder := JClass(package + "Reorder")())
        reorder.setAttributeIndicesArray(JArray(JInt)([*kept, *sines, len(self.declared) - 1]))
        chain = JClass("weka.filters.MultiFilter")()
        chain.setFilters(JArray(JClass("weka.filters.Filter"))(filters))
        filtered = JClass("weka.classifiers.meta.FilteredClassifier")()
        filtered.setFilter(chain)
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

    firsts = np.unique(one_hot_owners(fold.attributes), return_index=True)[1]

    def as_arrays(tree: Any) -> Tree:
        """A fork with a branch for each label becomes a chain that asks for one after another."""
        nodes, rows = [(root_of(tree), 0, None)], []
        for node, label, inherited in nodes:  # which grows as the forks are met
            # A branch that no row took answers as its fork would.
            shares = inherited if counts(node) is None else counts(node)
            if (feature := int(attribute(node))) < 0:
                rows.append((LEAF, 0.0, 0, 0, np.array(shares)))
                continue
            branches = [(child, 0, shares) for child in children(node)]
            if len(branches) > 2:
                rest = (node, label + 1, inherited) if label + 2 < len(branches) else branches[-1]
                branches = [rest, branches[label]]
            # Weka sends a value on the split point to the right.
            point = 0.5 if fold.attributes[feature].labels else float(split(node))
            column, threshold = firsts[feature] + label, np.nextafter(point, -np.inf)
            rows.append((column, threshold, len(nodes), len(nodes) + 1, np.ones(len(fold.classes))))
            nodes.extend(branches)
        return Tree(*map(np.array, zip(*rows, strict=True)))

    return Trees.joining(list(map(as_arrays, trees_of(forest))))


def _smo(smo: Any, fold: Fold) -> Linear:
    """SMO scales its inputs from 0 to 1, and a positive output is for a pair's second class.

    It also lists a weight for the class attribute, which it never uses.
    """
    train = one_hot(fold.attributes, fold.X_train, fold.X_train.dtype.type)
    low, high = as_weka_reads(train.min(axis=0)), as_weka_reads(train.max(axis=0))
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
    varies = (np.ptp(fold.X_train, axis=0) > 0)[one_hot_owners(fold.attributes)]
    weights = np.zeros((len(varies), len(fold.classes)))
    weights[varies] = coefficients[1:]
    return Linear(np.zeros(len(varies)), np.ones(len(varies)), weights, coefficients[0])


_AS_ARRAYS: dict[str, Callable[[Any, Fold], Trees | Linear]] = {
    "rf": _forest,
    "svm": _smo,
    "logistic": _logistic,
}
