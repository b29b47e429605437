"""From any table, whatever was done to it before, to the real rows that can be studied."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np

from ..classes import Classes, ClassPlan
from ..datasets.patients import NO_GROUPS, Groups, is_word, key_of
from ..errors import DataError, OptionError, count, some
from ..files import StrPath
from ..tables.copies import all_origins, distinct_rows, files_left_out
from ..tables.from_frame import as_table
from ..tables.groups import with_groups, with_patients_named
from ..tables.history import Mark
from ..tables.overlap import is_from_extract
from ..tables.schema import UNLABELLED
from ..tables.storage import arff_stem, read_arff
from ..tables.table import Table
from .attributes import with_target, with_usable_attributes, without_ignored
from .data_flow import DataFlow, InputFile
from .study import Study
from .subgroups import rows_with_a_value, with_columns_recorded, without_left_out
from .supplied_test_set import check_rows_can_be_told_apart, with_test_rows

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

Source = Union[Table, StrPath, "pd.DataFrame"]


def source_name(source: Source) -> str:
    return arff_stem(Path(source)) if isinstance(source, str | PathLike) else as_table(source).name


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
    groups: Groups = None,
    *,
    test: Source | None = None,
    keep_copies: bool = False,
    ignore: Sequence[str] = (),
    by: Sequence[str] = (),
    leave_out: str | None = None,
) -> Study:
    """Each recording has one row under each of its labels, unless copies are kept or split."""
    table, test_file = _real_rows(source), None
    has_nameless_groups = Mark.GROUPED in table.history and not table.origins.have_patients
    flow = DataFlow(_described(source, table))
    if test is not None:
        test_table = _real_rows(test)
        flow = replace(flow, test=_described(test, test_table))
        table, test_file = with_test_rows(with_target(table, class_attribute), test_table)
        if test_file.left_out:
            flow = flow.without(f"{count(test_file.left_out, 'test row')} seen in training")
        class_attribute = None
    study, is_split = Study.of(table), table.held_out is not None
    if table.held_out is not None and not study.table.origins.have_groups:
        check_rows_can_be_told_apart(table, table.held_out)
    if leave_out:  # each value is tested on in turn, whatever was held out before
        study = Study.of(study.table)
    table = with_patients_named(with_target(study.table, class_attribute), groups, is_split)
    table = with_columns_recorded(table, by, leave_out)
    if (ignore or leave_out) and is_from_extract(table):  # while its rows can still be told apart
        table = with_groups(table)
    table = without_left_out(without_ignored(table, ignore), leave_out)
    table = with_groups(with_usable_attributes(table, ~study.is_held))
    kept = dict.fromkeys(a.name for a in (*table.attributes, table.class_attribute))
    declared = (*study.table.attributes, study.table.class_attribute)
    if unused := [a.name for a in declared if a.name not in kept]:
        flow = flow.without(f"{count(len(unused), 'attribute')} ({some(unused, 3)})")
    flow = replace(flow, attributes=tuple(kept)[:-1])
    splits_groups = is_word(groups, NO_GROUPS)
    study = replace(study, table=table, test_file=test_file, splits_groups=splits_groups, flow=flow)
    study = _without_seen_rows(_labelled(study, ClassPlan.of(classes)))
    if not keep_copies and not splits_groups:
        study = _distinct(study)
    if leave_out:
        study = study.take(rows_with_a_value(study.table, leave_out), f"without a {leave_out}")
    if (test_file := study.test_file) and not test_file.is_own_holdout:
        doubts = test_file.ungrouped + _doubts_about_test_groups(study, has_nameless_groups)
        study = replace(study, test_file=replace(test_file, ungrouped=doubts))
    return study


def _described(source: Source, table: Table) -> InputFile:
    origins = all_origins(table)
    return InputFile(
        str(source) if isinstance(source, str | PathLike) else "",
        table.provenance,
        table.history,
        len(origins),
        len(origins) + len(files_left_out(table)) if origins.have_images else 0,
        sum(1 + len(o.left_out) for o in origins if o.facts and o.facts.is_signal),
    )


def _labelled(study: Study, plan: ClassPlan) -> Study:
    y = study.table.y
    study = study.take(np.flatnonzero(y != UNLABELLED), "without a label")
    dropped = some(label for label in study.table.classes if plan.rename(label) is None)
    study = study.take(study.table.rows_kept_by(plan), f"labelled {dropped}")
    if len(study.table):
        study = replace(study, table=study.table.with_classes(plan))
    _check_learnable(study.table, ~study.is_held)
    if unlabelled := int((y == UNLABELLED).sum()):
        logger.warning("Leaving out %s whose class is ?", count(unlabelled, "row"))
    return study


def _without_seen_rows(study: Study) -> Study:
    is_seen = study.is_held & np.isin(study.groups, study.groups[~study.is_held])
    if study.held_out_history and is_seen.sum() == study.is_held.sum():
        raise DataError(
            "no held-out row is left that is unrelated to the training rows; if two hospitals "
            "use the same numbers for different patients, put a letter before one's"
        )
    if seen := int(is_seen.sum()):
        rows = count(seen, "held-out row")
        logger.warning("Leaving out %s with a copy or a patient among the training rows", rows)
    test_file = study.test_file and replace(
        study.test_file, left_out=study.test_file.left_out + seen
    )
    return replace(
        study.take(np.flatnonzero(~is_seen), "for testing, with a copy or a patient in training"),
        test_file=test_file,
    )


def _distinct(study: Study) -> Study:
    rows, origins = distinct_rows(study.table.origins, study.table.labels)
    if copies := len(study.table) - len(rows):
        logger.info(
            "Leaving out %s with the same recording as another, so that each counts once",
            count(copies, "row"),
        )
    study = study.take(rows, "repeating another row's recording")
    return replace(study, table=replace(study.table, origins=origins))


def _doubts_about_test_groups(study: Study, has_nameless_groups: bool) -> tuple[str, ...]:
    """Only pseudonyms under one key can relate a test row to a training row."""
    if Mark.GROUPED not in study.table.history:
        return ()
    keys = [set(map(key_of, origin.patients)) for origin in study.table.origins]
    train, test = (list(itertools.compress(keys, m)) for m in (~study.is_held, study.is_held))
    train = train if has_nameless_groups else list(filter(None, train))
    if train and set.intersection(*train, *test):
        return ()
    return (
        "test rows may be of the same patients as training rows; "
        "name the rows of both files in --groups",
    )


def _real_rows(source: Source) -> Table:
    table = read_arff(source) if isinstance(source, str | PathLike) else as_table(source)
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
