"""From any table, whatever was done to it before, to the real rows that can be studied."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..classes import Classes, ClassPlan
from ..errors import DataError, OptionError, count
from ..files import StrPath
from ..linking import join_groups
from ..runtime.cache import digest
from ..tables import history
from ..tables.copies import distinct_rows, with_copies_marked
from ..tables.groups import NO_GROUPS, has_recorded_groups, named_groups
from ..tables.overlap import has_images, is_from_extract, row_keys
from ..tables.storage import arff_stem, read_arff
from ..tables.table import UNLABELLED, Origin, Table
from .attributes import patients_in, with_target, with_usable_attributes
from .splitters import hold_out
from .supplied_test_set import TestFile, check_rows_can_be_told_apart, with_test_rows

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
    group_names: Sequence[str | None] = ()  # from --groups, in the same order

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
        return _parted(replace(table, relation=train), self.groups, self.group_names, is_held, test)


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
    classes: Classes = None,
    class_attribute: str | None = None,
    groups: StrPath | None = None,
    test: Source | None = None,
    keep_copies: bool = False,
) -> Study:
    """Each recording has one row under each of its labels, unless copies are kept or split."""
    table, test_file = _real_rows(source), None
    if test is not None:
        table = with_target(table, class_attribute)
        table, test_file = with_test_rows(table, _real_rows(test))
        class_attribute = None
    is_grouped_by_record = history.GROUPED in table.relation
    table, is_held = _with_held_out_rows(table)
    table = with_target(table, class_attribute)
    study = _study(table, is_held, ClassPlan.of(classes), groups, keep_copies)
    if test_file and not test_file.is_own_holdout:
        doubts = _doubts_about_test_groups(study, is_grouped_by_record)
        test_file = replace(test_file, ungrouped=test_file.ungrouped + doubts)
    return replace(study, test_file=test_file)


def _study(
    table: Table, is_held: np.ndarray, classes: ClassPlan, groups: StrPath | None, keep_copies: bool
) -> Study:
    y = table.y
    named = (
        [None] * len(table) if groups in (None, NO_GROUPS) else named_groups(table, Path(groups))
    )
    # Its rows are among the table's by now, and `is_held` marks them.
    table, held_out = replace(table, held_out=None), table.held_out
    by_attribute = patients_in(table)
    patients = join_groups(named, by_attribute)
    named = [name or other for name, other in zip(named, by_attribute, strict=True)]
    table = replace(table, relation=_with_group_marks(table, has_named_groups=any(named)))
    table = with_usable_attributes(table, ~is_held)
    table = replace(table, origins=_origins_with_groups(table, patients))

    kept = np.intersect1d(table.rows_kept_by(classes), np.flatnonzero(y != UNLABELLED))
    if len(kept) < len(table):
        table, is_held = table.take(kept), is_held[kept]
    table = table.with_classes(classes) if len(kept) else table
    _check_learnable(table, ~is_held)
    if unlabelled := int((y == UNLABELLED).sum()):
        logger.warning("Leaving out %s whose class is ?", count(unlabelled, "row"))

    joined = join_groups([origin.group for origin in table.origins or ()])
    is_seen = is_held & np.isin(joined, joined[~is_held])
    if held_out is not None and is_seen.sum() == is_held.sum():
        raise DataError("no held-out row is left that is unrelated to the training rows")
    if is_seen.any():
        rows = count(int(is_seen.sum()), "held-out row")
        logger.warning("Leaving out %s with a copy or a group among the training rows", rows)
    used = np.flatnonzero(~is_seen)
    origins = tuple((table.origins or ())[row] for row in used)
    if not keep_copies and groups != NO_GROUPS:
        labels = table.labels
        distinct, origins = distinct_rows(origins, [labels[row] for row in used])
        if copies := len(used) - len(distinct):
            logger.info("Each recording counts once, which sets aside %s", count(copies, "row"))
        used = used[distinct]
    table = replace(table.take(used) if len(used) < len(table) else table, origins=origins)
    names = [named[row] for row in kept[used]]
    if held_out is None:
        return Study(table, joined[used], group_names=names)
    return _parted(table, joined[used], names, is_held[used], held_out.relation)


def _origins_with_groups(table: Table, patients: np.ndarray) -> tuple[Origin, ...]:
    """Rows share a group if they are equal, alike or of one patient."""
    if has_recorded_groups(table):  # from before selection, after which other rows may be equal
        equal = join_groups([origin.group for origin in table.origins or ()])
    else:
        equal = join_groups(row_keys(table.X))
    origins = table.origins or [Origin(f"row {row + 1}") for row in range(len(table))]
    if has_images(table):
        origins = with_copies_marked(origins)
    elif not all(origin.recording for origin in origins):
        # In other people's files, equal rows may well be different patients.
        are_copies = is_from_extract(table) and not history.has_lost_columns(table.relation)
        numbers = equal.tolist() if are_copies else range(len(table))
        origins = [replace(o, recording=f"row{n}") for o, n in zip(origins, numbers, strict=True)]
    joined = join_groups(equal, [origin.alike or None for origin in origins], patients)
    return tuple(replace(o, group=f"g{group}") for o, group in zip(origins, joined, strict=True))


def _with_group_marks(table: Table, has_named_groups: bool) -> str:
    """Copies and groups live in the side file, so the relation must tell when they are missing."""
    relation = table.relation
    if has_named_groups:
        return relation if history.GROUPED in relation else relation + history.GROUPED
    if history.GROUPED in relation and not has_recorded_groups(table):
        return relation + history.GROUPS_LOST
    if table.origins is None and is_from_extract(table) and history.DISTINCT not in relation:
        return relation + history.COPIES_LOST
    return relation


def _doubts_about_test_groups(study: Study, is_grouped_by_record: bool) -> tuple[str, ...]:
    """Recorded groups are anonymous, so only names can relate a test row to a training row."""
    if history.GROUPED not in study.table.relation:
        return ()
    train, test = study.group_names[: len(study.table)], study.group_names[len(study.table) :]
    if all(test) and (all(train) if is_grouped_by_record else any(train)):
        return ()
    return (
        "the training rows have groups, and test rows may be of the same ones; "
        "name the rows of both files in --groups",
    )


def _parted(
    table: Table,
    groups: np.ndarray,
    names: Sequence[str | None],
    is_held: np.ndarray,
    held_out_name: str,
) -> Study:
    held_out = replace(table.take(np.flatnonzero(is_held)), relation=held_out_name, held_out=None)
    train = replace(table.take(np.flatnonzero(~is_held)), held_out=held_out)
    order = np.argsort(is_held, kind="stable")
    return Study(train, groups[order], group_names=[names[row] for row in order])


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
