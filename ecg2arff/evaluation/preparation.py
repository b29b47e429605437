"""From any table to rows that a classifier can take."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..classes import ClassPlan
from ..errors import DataError, count, some
from ..files import StrPath
from ..tables.table import UNLABELLED, Table
from .groups import copy_keys, join_groups, named_groups
from .settings import NO_GROUPS

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Prepared:
    """Labelled rows with usable attributes, and each row's group."""

    table: Table
    groups: np.ndarray


def prepare(
    table: Table, classes: ClassPlan, class_attribute: str | None, groups: StrPath | None
) -> Prepared:
    if class_attribute is not None:
        table = table.with_class_attribute(class_attribute)
    y = table.y
    if table.weights is not None:
        raise DataError(
            "its rows have weights, which SMOTE and the metrics would ignore; "
            "remove the {weight} at the end of each row"
        )
    # Row numbers in a groups file count every row of the ARFF file.
    named = (
        [None] * len(table) if groups in (None, NO_GROUPS) else named_groups(table, Path(groups))
    )
    kept = np.intersect1d(table.rows_kept_by(classes), np.flatnonzero(y != UNLABELLED))
    if len(kept) < len(table):
        table = table.take(kept)
    table = _without_text(table.with_classes(classes) if len(kept) else table)
    _check_learnable(table)
    if unlabelled := int((y == UNLABELLED).sum()):
        logger.warning("Leaving out %s whose class is ?", count(unlabelled, "row"))
    return Prepared(table, join_groups(copy_keys(table), [named[row] for row in kept]))


def _without_text(table: Table) -> Table:
    is_text = np.array([attribute.kind == "string" for attribute in table.attributes])
    if not is_text.any():
        return table
    names = (attribute.name for attribute in table.attributes if attribute.kind == "string")
    logger.warning("Leaving out string attributes, which a forest cannot use: %s", some(names))
    return table.take_columns(np.flatnonzero(~is_text))


def _check_learnable(table: Table) -> None:
    present = [label for label, rows in table.class_counts.items() if rows]
    if not present:
        raise DataError(
            "it has no labelled rows; extract from one subfolder a class, or give --labels"
        )
    if len(present) == 1:
        raise DataError(
            f"every row is of the class '{present[0]}'; add rows of a second class, "
            "or merge and drop fewer"
        )
    if not table.attributes:
        raise DataError("it has no numeric or nominal attribute besides the class; add one")
    if (infinite := np.isinf(table.X).any(axis=0)).any():
        name = table.attributes[infinite.argmax()].name
        raise DataError(f"attribute '{name}' holds Infinity; replace it with ? or a number")
