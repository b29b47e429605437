"""From any table, whatever was done to it before, to the real rows that can be studied."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..classes import Classes, ClassPlan
from ..errors import DataError, OptionError, count
from ..files import StrPath
from ..linking import join_groups
from ..tables.copies import distinct_rows, with_copies_marked
from ..tables.groups import NO_GROUPS, named_groups, with_patients
from ..tables.history import Mark
from ..tables.overlap import is_from_extract, row_keys
from ..tables.storage import arff_stem, read_arff
from ..tables.table import UNLABELLED, Table
from .attributes import patients_in, with_target, with_usable_attributes
from .study import Study
from .supplied_test_set import check_rows_can_be_told_apart, with_test_rows

logger = logging.getLogger(__name__)

Source = Table | StrPath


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
    has_nameless_groups = Mark.GROUPED in table.history and not any(
        o.patients for o in table.origins
    )
    if test is not None:
        table, test_file = with_test_rows(with_target(table, class_attribute), _real_rows(test))
        class_attribute = None
    study, is_split = Study.of(table), table.held_out is not None
    if table.held_out is not None and not study.table.origins.have_groups:
        check_rows_can_be_told_apart(table, table.held_out)
    table = with_target(study.table, class_attribute)
    if groups not in (None, NO_GROUPS):
        table = with_patients(table, named_groups(table, Path(groups), is_split))
    table = _with_group_marks(with_patients(table, patients_in(table)))
    table = _with_groups(with_usable_attributes(table, ~study.is_held))
    study = replace(study, table=table, test_file=test_file, splits_groups=groups == NO_GROUPS)
    study = _without_seen_rows(_labelled(study, ClassPlan.of(classes)))
    if not keep_copies and not study.splits_groups:
        study = _distinct(study)
    if test_file and not test_file.is_own_holdout:
        doubts = test_file.ungrouped + _doubts_about_test_groups(study, has_nameless_groups)
        study = replace(study, test_file=replace(test_file, ungrouped=doubts))
    return study


def _labelled(study: Study, plan: ClassPlan) -> Study:
    y = study.table.y
    study = study.take(
        np.intersect1d(study.table.rows_kept_by(plan), np.flatnonzero(y != UNLABELLED))
    )
    if len(study.table):
        study = replace(study, table=study.table.with_classes(plan))
    _check_learnable(study.table, ~study.is_held)
    if unlabelled := int((y == UNLABELLED).sum()):
        logger.warning("Leaving out %s whose class is ?", count(unlabelled, "row"))
    return study


def _without_seen_rows(study: Study) -> Study:
    is_seen = study.is_held & np.isin(study.groups, study.groups[~study.is_held])
    if study.held_out_history and is_seen.sum() == study.is_held.sum():
        raise DataError("no held-out row is left that is unrelated to the training rows")
    if is_seen.any():
        rows = count(int(is_seen.sum()), "held-out row")
        logger.warning("Leaving out %s with a copy or a group among the training rows", rows)
    return study.take(np.flatnonzero(~is_seen))


def _distinct(study: Study) -> Study:
    rows, origins = distinct_rows(study.table.origins, study.table.labels)
    if copies := len(study.table) - len(rows):
        logger.info("Each recording counts once, which sets aside %s", count(copies, "row"))
    study = study.take(rows)
    return replace(study, table=replace(study.table, origins=origins))


def _with_groups(table: Table) -> Table:
    """Rows share a group if they are equal, alike or of one patient."""
    origins = table.origins
    # Recorded groups are from before any selection, after which other rows may be equal.
    equal = origins.groups if origins.have_groups else join_groups(row_keys(table.X))
    if origins.have_images:
        origins = with_copies_marked(origins)
    elif not all(origin.recording for origin in origins):
        # In other people's files, equal rows may well be different patients.
        are_copies = is_from_extract(table) and not table.history.has_lost_columns
        numbers = equal.tolist() if are_copies else range(len(table))
        origins = origins.changed(recording=(f"row{number}" for number in numbers))
    joined = join_groups(equal, [origin.alike or None for origin in origins], origins.by_patient)
    return replace(table, origins=origins.changed(group=(f"g{group}" for group in joined)))


def _with_group_marks(table: Table) -> Table:
    """Copies and groups live in the side file, so the history must tell when they are missing."""
    history, origins = table.history, table.origins
    if any(origin.patients for origin in origins):
        return table if Mark.GROUPED in history else table.after(Mark.GROUPED)
    if Mark.GROUPED in history and not origins.have_groups:
        return table.after(Mark.GROUPS_LOST)
    if not origins.are_known and is_from_extract(table) and Mark.DISTINCT not in history:
        return table.after(Mark.COPIES_LOST)
    return table


def _doubts_about_test_groups(study: Study, has_nameless_groups: bool) -> tuple[str, ...]:
    """Recorded groups are anonymous, so only names can relate a test row to a training row."""
    is_named = np.array([bool(origin.patients) for origin in study.table.origins])
    train, test = is_named[~study.is_held], is_named[study.is_held]
    if Mark.GROUPED not in study.table.history or (
        test.all() and (train.all() if has_nameless_groups else train.any())
    ):
        return ()
    return (
        "the training rows have groups, and test rows may be of the same ones; "
        "name the rows of both files in --groups",
    )


def _real_rows(source: Source) -> Table:
    table = source if isinstance(source, Table) else read_arff(source)
    if Mark.SMOTE not in table.history:
        return table
    table = replace(table, history=table.history.without(Mark.SMOTE))
    if not table.origins.are_known:  # for good, or a later side file would seem to cover them
        return table.after(Mark.SMOTE_ROWS_UNKNOWN)
    real = np.flatnonzero([not origin.synthetic for origin in table.origins])
    logger.info("Setting aside %s that smote made", count(len(table) - len(real), "row"))
    return table.take(real)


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
