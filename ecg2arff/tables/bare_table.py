"""A table's data and its own operations, on which copies, groups and frames are built."""

from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from ..classes import Classes, ClassPlan
from ..errors import DataError, OptionError, some
from .history import History, Mark
from .origins import Origin, Origins
from .schema import UNLABELLED, Attribute, Provenance


@dataclass(frozen=True, eq=False, repr=False)
class BareTable:
    """A Table without the members that need those modules."""

    history: History
    attributes: tuple[Attribute, ...]
    X: np.ndarray
    class_attribute: Attribute
    class_values: np.ndarray
    weights: np.ndarray | None = None
    sparse: bool = False  # whether every row of its file was written in sparse form
    origins: Origins = field(default_factory=Origins)
    provenance: Provenance | None = None
    held_out: "Self | None" = None  # rows set aside before any step was fitted on these

    def __post_init__(self) -> None:
        object.__setattr__(self, "origins", Origins(self.origins or Origins.numbered(len(self))))

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"<Table {str(self.history)!r}: {len(self)} rows x {len(self.attributes)} features>"

    @property
    def name(self) -> str:
        """The relation name, without the steps that ecg2arff and Weka append to it."""
        return self.history.name

    @property
    def classes(self) -> tuple[str, ...]:
        """The class labels, in declared order."""
        if self.class_attribute.kind != "nominal":
            nominal = [a.name for a in self.attributes if a.kind == "nominal"]
            values = self.class_values[~np.isnan(self.class_values)]
            if self.class_attribute.kind == "string":
                remedy = "make it nominal with Weka's filter StringToNominal"
            elif (values == np.rint(values)).all():
                remedy = "if its numbers are labels, apply Weka's filter NumericToNominal to it"
            else:
                remedy = "cut it into classes with Weka's unsupervised Discretize, ignoreClass on"
            if nominal:
                remedy = f"name a nominal one with --class-attribute ({some(nominal)}), or {remedy}"
            raise DataError(
                f"the class attribute '{self.class_attribute.name}' is "
                f"{self.class_attribute.kind}, and classification needs labels; {remedy}"
            )
        return self.class_attribute.labels

    @property
    def y(self) -> np.ndarray:
        """Each row's index into `classes`, or -1 for an unlabelled row."""
        _ = self.classes
        return np.nan_to_num(self.class_values, nan=UNLABELLED).astype(np.int64)

    @property
    def labels(self) -> list[str | None]:
        """Each row's class label, or None."""
        classes = self.classes
        return [None if code == UNLABELLED else classes[code] for code in self.y]

    @property
    def class_counts(self) -> dict[str, int]:
        y = self.y
        counts = np.bincount(y[y != UNLABELLED], minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @property
    def from_synthetic_sheets(self) -> bool:
        return Mark.SYNTHETIC_SHEETS in self.history

    def after(self, mark: Mark, detail: str = "") -> Self:
        return replace(self, history=self.history.then(mark, detail))

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows at these indices."""
        return replace(
            self,
            X=self.X[rows],
            class_values=self.class_values[rows],
            weights=None if self.weights is None else self.weights[rows],
            origins=self.origins.take(rows),
        )

    def take_columns(self, columns: np.ndarray) -> Self:
        """Return the features at these indices, with the class, also of any held-out rows."""
        return replace(
            self,
            attributes=tuple(self.attributes[column] for column in columns),
            X=self.X.take(columns, axis=1),
            held_out=None if self.held_out is None else self.held_out.take_columns(columns),
        )

    def followed_by(self, other: Self) -> Self:
        """Append the rows of a table with the same attributes. Neither may have row weights."""
        return replace(
            self,
            X=np.concatenate([self.X, other.X]),
            class_values=np.concatenate([self.class_values, other.class_values]),
            origins=Origins(self.origins + other.origins),
        )

    def with_class_attribute(self, name: str) -> Self:
        """Make the named attribute the class. The former class takes its place as a feature."""
        if name == self.class_attribute.name:
            return self
        names = [attribute.name for attribute in self.attributes]
        if name not in names:
            raise OptionError(f"there is no attribute '{name}'; there are {some(names)}")
        column = names.index(name)
        X, attributes = self.X.copy(), list(self.attributes)
        X[:, column], attributes[column] = self.class_values, self.class_attribute
        return replace(
            self,
            attributes=tuple(attributes),
            X=X,
            class_attribute=self.attributes[column],
            class_values=self.X[:, column].astype(np.float64),
        )

    def rows_kept_by(self, plan: ClassPlan) -> np.ndarray:
        """Return the indices of the rows that `plan` does not drop."""
        kept = [label is None or plan.rename(label) is not None for label in self.labels]
        return np.flatnonzero(kept)

    def with_classes(self, plan: Classes) -> Self:
        """Merge and drop classes, also of any held-out rows."""
        if not (plan := ClassPlan.of(plan)):
            return self
        classes = plan.classes(self.classes)
        kept = self.take(self.rows_kept_by(plan))
        labels = [None if label is None else plan.rename(label) for label in kept.labels]
        made = self.provenance
        return replace(
            kept,
            origins=Origins(map(Origin.relabelled, kept.origins, kept.labels, labels)),
            held_out=None if self.held_out is None else self.held_out.with_classes(plan),
            provenance=made and replace(made, classes=(*made.classes, plan)),
            class_attribute=replace(self.class_attribute, labels=tuple(classes)),
            class_values=encode_labels(labels, classes),
        )


AnyTable = TypeVar("AnyTable", bound=BareTable)


def encode_labels(labels: list[str | None], classes: list[str]) -> np.ndarray:
    """Return labels as a Table's `class_values`."""
    codes = {label: code for code, label in enumerate(classes)}
    return np.array([np.nan if label is None else codes[label] for label in labels], np.float64)
