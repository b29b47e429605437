"""In any ARFF file: which attribute is predicted, and which must not be learned from."""

import fnmatch
import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import DataError, OptionError, count, some
from ..tables.groups import names_patients
from ..tables.overlap import is_from_extract
from ..tables.schema import Attribute
from ..tables.table import Table
from ..text import plain

logger = logging.getLogger(__name__)

# MEKA's files have several labels: the first n attributes, or the last -n.
_MEKA = re.compile(r"(:(?:.* )?)-C +(-?\d+)(?!\.\d|\d)")
_IDENTIFIER = re.compile(
    r"(.*[^a-z])?(id|index|idx|no|nr|number)\.?|(row|record|case).?(id|no|number)?|unnamed: 0",
    re.IGNORECASE,
)
_MIN_COUNTED, _MIN_IN_ORDER = 10, 30  # rows; fewer may be so by chance
_NEARLY_ALL = 0.9


def with_target(table: Table, name: str | None) -> Table:
    """Make the named attribute, or the last, a nominal class. Other labels are no features."""
    labels = _meka_labels(table)
    if labels and name is None:
        raise DataError(
            f"its relation name says that it has the labels {some(labels)}; "
            "choose one with --class-attribute"
        )
    table = table.with_class_attribute(name or table.class_attribute.name)
    if labels:
        others = np.array([attribute.name in labels for attribute in table.attributes])
        table = _without(table, others, "the other labels")
        plain_name = _MEKA.sub(r"\1", table.name, count=1)
        table = replace(table, history=replace(table.history, name=plain_name))
    values = np.unique(table.class_values[~np.isnan(table.class_values)])
    if table.class_attribute.kind == "numeric" and len(values) <= 2 and _are_whole(values):
        nominal = Attribute(
            table.class_attribute.name, "nominal", tuple(f"{v:.0f}" for v in values)
        )
        codes = np.searchsorted(values, table.class_values) + 0 * table.class_values  # keeps gaps
        return replace(table, class_attribute=nominal, class_values=codes)
    return table


def _meka_labels(table: Table) -> list[str]:
    found = _MEKA.search(table.name)
    attributes, number = (*table.attributes, table.class_attribute), int(found[2]) if found else 0
    return [a.name for a in (attributes[:number] if number >= 0 else attributes[number:])]


def without_ignored(table: Table, patterns: Sequence[str]) -> Table:
    """Drop attributes by name, in any case, with * for any text and ? for one character."""
    names = [plain(attribute.name) for attribute in table.attributes] if patterns else []
    is_ignored = np.zeros(len(names), bool)
    for pattern in patterns:
        # A bracket is text, as in "age [years]".
        if not any(
            matches := [fnmatch.fnmatchcase(n, plain(pattern).replace("[", "[[]")) for n in names]
        ):
            kinds = dict.fromkeys(re.sub(r"_\d+$", "_*", a.name) for a in table.attributes)
            raise OptionError(
                f"--ignore '{pattern}' fits no attribute; there are {some(kinds, 12)}"
            )
        is_ignored |= matches
    if not is_ignored.any():
        return table
    ignored = [table.attributes[column].name for column in np.flatnonzero(is_ignored)]
    logger.info("Ignoring %s: %s", count(len(ignored), "attribute"), some(ignored, 3))
    return table.take_columns(np.flatnonzero(~is_ignored))


def with_usable_attributes(table: Table, is_training: np.ndarray) -> Table:
    """In a file that is sorted by class, a row number alone predicts it."""
    is_text = np.array([attribute.kind == "string" for attribute in table.attributes])
    table = _without(table, is_text, "string attributes, which a forest cannot use")
    if is_from_extract(table) or table.origins.have_images:
        return table
    names_rows = [
        _names_rows(attribute, column[is_training])
        for attribute, column in zip(table.attributes, table.X.T, strict=True)
    ]
    return _without(table, np.array(names_rows), "attributes that only number rows or patients")


def _names_rows(attribute: Attribute, column: np.ndarray) -> bool:
    if names_patients(attribute):
        return True
    known = column[~np.isnan(column)]
    if attribute.kind == "date" or len(known) < _MIN_COUNTED or not _are_whole(known):
        return False
    distinct = len(np.unique(known))
    if _IDENTIFIER.fullmatch(attribute.name):
        return distinct > len(known) / 2
    steps = np.sign(np.diff(known))
    is_in_order = len(known) >= _MIN_IN_ORDER and abs(steps.mean()) >= _NEARLY_ALL
    has_no_gaps = distinct >= _NEARLY_ALL * (np.ptp(known) + 1)
    return bool(distinct >= _NEARLY_ALL * len(known) and (is_in_order or has_no_gaps))


def _are_whole(values: np.ndarray) -> bool:
    return len(values) > 0 and bool((np.isfinite(values) & (values == np.rint(values))).all())


def _without(table: Table, is_unwanted: np.ndarray, what: str) -> Table:
    if not is_unwanted.any():
        return table
    names = (table.attributes[column].name for column in np.flatnonzero(is_unwanted))
    logger.warning("Leaving out %s: %s", what, some(names))
    return table.take_columns(np.flatnonzero(~is_unwanted))
