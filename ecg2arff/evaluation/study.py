"""From any table, whatever was done to it before, to the real rows that can be studied."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..cache import digest
from ..classes import ClassPlan
from ..errors import DataError, OptionError, count, some
from ..files import StrPath
from ..tables import history
from ..tables.named_groups import NO_GROUPS, has_recorded_groups, named_groups
from ..tables.storage import arff_stem, read_arff
from ..tables.table import UNLABELLED, Origin, Table
from .folds import hold_out
from .groups import copy_keys, join_groups, near_copy_keys
from .supplied import TestFile, check_rows_can_be_told_apart, with_test_rows

logger = logging.getLogger(__name__)

Source = Table | StrPath


@dataclass(frozen=True, eq=False)
class Study:
    """Real, labelled rows with usable attributes, and each row's group.

    `table.held_out` has the rows that were set aside, if any. `groups` covers both, in that order.
    """

    table: Table
    groups: np.ndarray
    test_file: TestFile | None = None
    group_names: Sequence[str | None] = ()  # from --groups, if no rows are held out

    @property
    def training_groups(self) -> np.ndarray:
        return self.groups[: len(self.table)]

    def holding_out(self, fraction: float, seed: int, split_groups: bool = False) -> "Study":
        """Set a share of the rows aside. Rows set aside earlier stay: only they are unseen."""
        table = self.table
        if table.held_out is not None:
            rows = count(len(table.held_out), "row")
            if self.test_file is None:
                logger.info("Using the %s held out before, whatever --holdout says", rows)
            return self
        if not fraction:
            return self
        is_held = hold_out(table.y, None if split_groups else self.groups, fraction, seed)
        train, test = history.split_in_two(table.relation, digest(table.X, table.y, is_held))
        return _parted(replace(table, relation=train), self.groups, is_held, test)


def source_name(source: Source) -> str:
    return source.name if isinstance(source, Table) else arff_stem(Path(source))


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the dataset's name in front of complaints about it."""
    try:
        yield
    except (DataError, OptionError) as error:
        raise type(error)(f"{name}: {error}") from None


def load_study(
    source: Source,
    classes: ClassPlan | None = None,
    class_attribute: str | None = None,
    groups: StrPath | None = None,
    test: Source | None = None,
) -> Study:
    table = _real_rows(source)
    if test is None:
        return _study(table, classes, class_attribute, groups)
    table = table.with_class_attribute(class_attribute or table.class_attribute.name)
    table, test_file = with_test_rows(table, _real_rows(test))
    return replace(_study(table, classes, None, groups), test_file=test_file)


def _study(
    table: Table, classes: ClassPlan | None, class_attribute: str | None, groups: StrPath | None
) -> Study:
    table, is_held = _with_held_out_rows(table)
    if class_attribute is not None:
        table = table.with_class_attribute(class_attribute)
    y, classes = table.y, classes or ClassPlan()
    named = (
        [None] * len(table) if groups in (None, NO_GROUPS) else named_groups(table, Path(groups))
    )
    table = replace(table, relation=_with_group_marks(table, has_named_groups=any(named)))
    if table.origins is None:
        table = replace(table, origins=tuple(Origin(f"row {i + 1}") for i in range(len(table))))

    kept = np.intersect1d(table.rows_kept_by(classes), np.flatnonzero(y != UNLABELLED))
    if len(kept) < len(table):
        table, is_held = table.take(kept), is_held[kept]
    table = _without_text(table.with_classes(classes) if len(kept) else table)
    _check_learnable(table, ~is_held)
    if unlabelled := int((y == UNLABELLED).sum()):
        logger.warning("Leaving out %s whose class is ?", count(unlabelled, "row"))
    names = [named[row] for row in kept]
    joined = join_groups(copy_keys(table), near_copy_keys(table), names)
    origins = zip(table.origins or (), joined, strict=True)
    table = replace(table, origins=tuple(replace(o, group=f"g{group}") for o, group in origins))
    if table.held_out is None:
        return Study(table, joined, group_names=names)

    is_seen = is_held & np.isin(joined, joined[~is_held])
    if is_seen.sum() == is_held.sum():
        raise DataError("no held-out row is left that is unrelated to the training rows")
    if is_seen.any():
        rows = count(int(is_seen.sum()), "held-out row")
        logger.warning("Leaving out %s with a copy or a group among the training rows", rows)
    unseen = np.flatnonzero(~is_seen)
    return _parted(table.take(unseen), joined[unseen], is_held[unseen], table.held_out.relation)


def _with_group_marks(table: Table, has_named_groups: bool) -> str:
    """Groups live in the side file, so the relation name must tell when they are missing."""
    if history.GROUPED not in table.relation:
        return table.relation + history.GROUPED * has_named_groups
    is_lost = not has_named_groups and not has_recorded_groups(table)
    return table.relation + history.GROUPS_LOST * is_lost


def _parted(table: Table, groups: np.ndarray, is_held: np.ndarray, held_out_name: str) -> Study:
    held_out = replace(table.take(np.flatnonzero(is_held)), relation=held_out_name, held_out=None)
    train = replace(table.take(np.flatnonzero(~is_held)), held_out=held_out)
    return Study(train, np.concatenate([groups[~is_held], groups[is_held]]))


def _real_rows(source: Source) -> Table:
    table = source if isinstance(source, Table) else read_arff(source)
    relation = history.without_smote(table.relation)
    if relation == table.relation:
        return table
    if table.origins is None:
        return replace(table, relation=history.with_smote_rows_unknown(table.relation))
    real = np.flatnonzero([not origin.synthetic for origin in table.origins])
    logger.info("Setting aside %s that smote made", count(len(table) - len(real), "row"))
    return replace(table.take(real), relation=relation)


def _with_held_out_rows(table: Table) -> tuple[Table, np.ndarray]:
    """Append the held-out rows, so that both parts are treated alike, and return their mask."""
    other = table.held_out
    if table.weights is not None or (other is not None and other.weights is not None):
        raise DataError(
            "its rows have weights, which SMOTE and the metrics would ignore; "
            "remove the {weight} at the end of each row"
        )
    if other is None:
        return table, np.zeros(len(table), bool)
    if (other.attributes, other.class_attribute) != (table.attributes, table.class_attribute):
        raise DataError("its .test.arff has other attributes; make the two files again")
    both = table.followed_by(other)
    if not has_recorded_groups(both):
        check_rows_can_be_told_apart(table, other)
    return both, np.arange(len(both)) >= len(table)


def _without_text(table: Table) -> Table:
    is_text = np.array([attribute.kind == "string" for attribute in table.attributes])
    if not is_text.any():
        return table
    names = (attribute.name for attribute in table.attributes if attribute.kind == "string")
    logger.warning("Leaving out string attributes, which a forest cannot use: %s", some(names))
    return table.take_columns(np.flatnonzero(~is_text))


def _check_learnable(table: Table, is_training: np.ndarray) -> None:
    present = [table.classes[code] for code in np.unique(table.y[is_training])]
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
