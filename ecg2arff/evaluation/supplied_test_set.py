"""`--test`: making a separate file into a training table's held-out rows."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from ..errors import DataError, count, some
from ..tables.bare_table import encode_labels
from ..tables.copies import files_left_out
from ..tables.groups import names_patients
from ..tables.history import Mark
from ..tables.origins import LeftOut, Origins
from ..tables.overlap import is_from_extract, occurs_in, row_keys, shares_image_with
from ..tables.table import Table
from .attributes import with_target

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TestFile:
    """How many of its rows were left out as seen, and what leaks into the others.

    `ungrouped` has the reasons why copies or group-mates of those may be among the training rows.
    """

    left_out: int
    leaks: tuple[str, ...]
    ungrouped: tuple[str, ...] = ()
    is_own_holdout: bool = False


def with_test_rows(train: Table, test: Table) -> tuple[Table, TestFile]:
    """Hold out the rows of `test` that are new, in place of any that `train` held out."""
    if train.held_out is not None and test.history.is_held_out_from(train.history):
        leaks = tuple(train.history.before_split.leaks)
        return replace(train, held_out=test), TestFile(0, leaks, is_own_holdout=True)
    ungrouped = []
    if any(map(is_from_extract, (train, test))) and not _both_have_images(train, test):
        ungrouped = ["copies of training sheets can only be found with both files' .rows.csv"]
    if not test.origins.are_known:
        numbered = Origins.numbered(len(test), "test row")
        test = replace(test, origins=test.origins.changed(path=(o.path for o in numbered)))
    train, test = _with_paths_told_apart(train, test)
    columns = [sum(a.kind != "string" for a in table.attributes) for table in (train, test)]
    test = _with_classes_of(train, _with_columns_of(train, test))
    train = replace(train, attributes=test.attributes)  # which may have gained values
    is_seen, history = _was_trained_on(test, train), test.history
    if any(origin.seen_by_net for origin in test.origins):
        is_seen |= [origin.seen_by_net for origin in test.origins]
        history = history.without(Mark.TUNED_ON_THESE_ROWS)
    if is_seen.all():
        raise DataError(
            "every row of the test file was seen in training, "
            "by the classifier or the net; test on other rows"
        )
    if seen := int(is_seen.sum()):
        logger.warning("Leaving out %s found in training too", count(seen, "test row"))
    # A recorded group, or a recording without an image, is a number of its own file alone.
    groups = [f"test {group}" for group in test.origins.groups]
    origins = test.origins.changed(
        group=groups if train.origins.have_groups else [""] * len(test),
        recording=(origin.sha256 and origin.recording for origin in test.origins),
    )
    test = replace(test, origins=origins, held_out=None)
    leaks = tuple(train.history.leaks_into(history, columns[1] > columns[0]))
    new_rows = test.take(np.flatnonzero(~is_seen))
    return replace(train, held_out=new_rows), TestFile(seen, leaks, tuple(ungrouped))


def _both_have_images(train: Table, test: Table) -> bool:
    return train.origins.have_images and test.origins.have_images


def _with_paths_told_apart(train: Table, test: Table) -> tuple[Table, Table]:
    """Where both sources hold a/0.jpg, put their names first, so that --groups can name each."""

    def paths(table: Table) -> set[str]:
        return {o.path for o in table.origins} | {path for path, _ in files_left_out(table)}

    def within(folder: str, table: Table) -> Table:
        origins = (
            replace(
                o,
                path=f"{folder}/{o.path}",
                left_out=tuple(LeftOut(f"{folder}/{path}", sha) for path, sha in o.left_out),
            )
            for o in table.origins
        )
        return replace(table, origins=Origins(origins))

    if not paths(train) & paths(test):
        return train, test
    names = [table.provenance.source for table in (train, test) if table.provenance]
    first, second = names if len(set(names)) == 2 else ("train", "test")
    return within(first, train), within(second, test)


def _was_trained_on(test: Table, train: Table) -> np.ndarray:
    """After selection, different rows may have equal features. Then only images can be compared."""
    if train.origins.have_groups:
        groups = (origin.group for origin in train.origins)
        pairs = set(zip(row_keys(train.X), groups, strict=True))
        if len({key for key, _ in pairs}) < len(pairs):
            if not _both_have_images(train, test):
                raise DataError(
                    "the selected features do not tell rows apart, so the test rows that occur in "
                    "training cannot be found; give the unselected file, with --select"
                )
            return shares_image_with(test, train)
    else:
        check_rows_can_be_told_apart(train, test)
    return occurs_in(test, train)


def check_rows_can_be_told_apart(train: Table, test: Table) -> None:
    """Without side files, equal selected features may be a copy or a coincidence."""
    if train.history.is_narrowed and set(row_keys(train.X)) & set(row_keys(test.X)):
        raise DataError(
            "test rows equal training rows in the selected features, and may or may not be copies; "
            "put both .rows.csv files beside their ARFF files, or give the unselected file, "
            "with --select"
        )


def _with_columns_of(train: Table, test: Table) -> Table:
    made, other = train.provenance, test.provenance
    if made and other and made.recipe != other.recipe:
        own = made.recipe.options
        how = (
            f"{other.recipe.options}, not" if other.recipe.options != own else "another version of"
        )
        raise DataError(f"the test file was made with {how} {own}; make it with extract --like")
    is_elsewhere = train.class_attribute.name in (attribute.name for attribute in test.attributes)
    test = with_target(test, (train if is_elsewhere else test).class_attribute.name)
    columns = {attribute.name: column for column, attribute in enumerate(test.attributes)}
    if missing := [a.name for a in train.attributes if a.name not in columns]:
        raise DataError(f"the test file lacks the attributes {some(missing, 3)}")
    test = test.take_columns(np.array([columns[a.name] for a in train.attributes], int))
    X, attributes = test.X.copy(), list(train.attributes)
    for column, (ours, theirs) in enumerate(zip(train.attributes, test.attributes, strict=True)):
        if ours.kind != theirs.kind:
            raise DataError(f"'{ours.name}' is {ours.kind}, but {theirs.kind} in the test file")
        if ours.kind in ("nominal", "string"):
            values = [None if np.isnan(code) else theirs.labels[int(code)] for code in X[:, column]]
            labels = ours.labels
            if ours.kind == "string" or names_patients(ours):  # new values are to be expected
                labels = tuple(dict.fromkeys((*labels, *theirs.labels)))
                attributes[column] = replace(ours, labels=labels)
            X[:, column] = _recoded(values, labels, f"'{ours.name}'")
    return replace(test, attributes=tuple(attributes), X=X)


def _with_classes_of(train: Table, test: Table) -> Table:
    if not any(test.labels):
        raise DataError("the test file has no labelled rows, so there is nothing to score")
    codes = _recoded(test.labels, train.classes, "the class")
    return replace(test, class_attribute=train.class_attribute, class_values=codes)


def _recoded(values: list[str | None], labels: tuple[str, ...], what: str) -> np.ndarray:
    if unknown := sorted({value for value in values if value is not None} - set(labels)):
        raise DataError(
            f"in the test file {what} has the value {some(unknown)}, "
            f"but in training only {some(labels, 30)}"
        )
    return encode_labels(values, list(labels))
