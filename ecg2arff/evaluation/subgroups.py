"""`--by` and `--leave-out`: the column that parts the rows, and the scores within each value."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..datasets.covariates import Covariate, one_spelling
from ..datasets.patients import PATIENT_HEADINGS
from ..datasets.spreadsheets import plain_heading
from ..errors import DataError, OptionError, count, some
from ..tables.table import Table
from ..text import in_natural_order
from .attributes import without_ignored
from .headline import Headline, ScoredCandidates
from .statistics.metrics import Scores

logger = logging.getLogger(__name__)

UNKNOWN = "?"
_MOST_NUMBERS, _BANDS, MAX_SUBGROUPS = 20, 4, 100


class Subgroup(NamedTuple):
    """`training` counts the rows that were learned from, if this subgroup was left out."""

    column: str
    value: str
    figures: Headline
    no_trace: Headline | None
    class_counts: dict[str, int]
    training: int | None


def with_columns_recorded(table: Table, by: Sequence[str], leave_out: str | None) -> Table:
    """Make each a study column under the typed name, from the side file or an attribute."""
    for name in (*by, *([leave_out] if leave_out else ())):
        recorded = {plain_heading(own): own for own in table.origins.column_names}
        attributes = {plain_heading(one.name): c for c, one in enumerate(table.attributes)}
        if plain_heading(name) in PATIENT_HEADINGS:
            raise OptionError(f"'{name}' identifies patients, who get no scores of their own")
        if plain_heading(name) in recorded:
            texts = table.origins.column(recorded[plain_heading(name)])
        elif (column := attributes.get(plain_heading(name))) is not None:
            texts = table.attributes[column].texts(table.X[:, column])
        else:
            known = [*recorded.values(), *(a.name for a in table.attributes if a.labels)]
            raise OptionError(
                f"there is no column '{name}'{f', only {some(known, 12)}' if known else ''}; "
                f"extract with --meta {name}, and keep the .rows.csv beside the ARFF file"
            )
        texts = one_spelling(texts) if name == leave_out else _banded(one_spelling(texts))
        if not 0 < len(set(texts) - {""}) <= MAX_SUBGROUPS:
            raise DataError(
                f"'{name}' has {count(len(set(texts) - {''}), 'value')}, "
                f"and subgroups need from 1 to {MAX_SUBGROUPS}"
            )
        columns = ({**o.columns, name: text} for o, text in zip(table.origins, texts, strict=True))
        table = replace(table, origins=table.origins.changed(columns=columns))
    return table


def _banded(texts: list[str]) -> list[str]:
    """Cut many numbers, such as ages, into bands of about equal size."""
    try:
        numbers = np.array([Covariate("").value(text) for text in texts])
    except ValueError:
        return texts
    if len(set(texts)) <= _MOST_NUMBERS:
        return texts
    edges = np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS, method="lower")
    bands = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers))
    names = {
        b: f"{numbers[bands == b].min():g} to {numbers[bands == b].max():g}" for b in set(bands)
    }
    return [names[band] if band >= 0 else "" for band in bands]


def without_left_out(table: Table, leave_out: str | None) -> Table:
    """No training row has the test rows' value, so it cannot be learned from."""
    names = [
        a.name
        for a in table.attributes
        if leave_out and plain_heading(a.name) == plain_heading(leave_out)
    ]
    return without_ignored(table, names)


def rows_with_a_value(table: Table, leave_out: str) -> np.ndarray:
    is_known = np.array(table.origins.column(leave_out)) != ""
    if unknown := int((~is_known).sum()):
        rows = count(unknown, "row")
        logger.warning("Leaving out %s whose %s is unknown", rows, leave_out)
    return np.flatnonzero(is_known)


def subgroups(
    column: str, candidates: ScoredCandidates, no_trace: Scores | None, classes: Sequence[str]
) -> Iterator[Subgroup]:
    """Score the test rows of each value together. `no_trace` has the contest's test rows too."""
    values = np.array([text or UNKNOWN for text in candidates.origins.column(column)])
    left_out = {split.name: len(split.train) for split in candidates.splits if split.name}
    tested = {str(value) for split in candidates.splits for value in np.unique(values[split.test])}
    for value in in_natural_order(tested):
        own = candidates.within(values == value)
        baseline = no_trace and replace(candidates, rivals=[no_trace]).within(values == value)
        counts = np.bincount(own.rivals[0].truths[0], minlength=len(classes)).tolist()
        yield Subgroup(
            column,
            value,
            own.headline(),
            baseline.headline() if baseline else None,
            dict(zip(classes, counts, strict=True)),
            left_out.get(value) if left_out.keys() == tested else None,
        )
