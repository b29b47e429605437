"""Rows that must not be split between training and test: copies, and the user's groups."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..csvfiles import Lookup, read_lookup
from ..errors import DataError, count
from ..images.inkprint import copy_groups
from ..matching import PATH_COLUMNS, match
from ..tables.overlap import row_keys
from ..tables.table import Table

logger = logging.getLogger(__name__)

_ROW_COLUMN = "row"
_GROUP_COLUMNS = ("group", "groupid", "patient", "patientid", "subject", "subjectid")


def has_recorded_groups(table: Table) -> bool:
    return bool(table.origins) and all(origin.group for origin in table.origins or ())


def copy_keys(table: Table) -> list[bytes]:
    """Return keys that are equal for rows with equal features, whatever their class."""
    if has_recorded_groups(table):
        # Recorded before selection, after which different rows may look alike.
        return [origin.group.encode() for origin in table.origins or ()]
    return row_keys(table.X)


def near_copy_keys(table: Table) -> np.ndarray:
    """Return keys that are equal for sheets with the same ink."""
    return copy_groups([origin.inkprint for origin in table.origins or ()])


def named_groups(table: Table, csv_path: Path) -> list[str | None]:
    """Return each row's group in the CSV, which names rows by image path or by number from 1."""
    lookup = read_lookup(csv_path, (*PATH_COLUMNS, _ROW_COLUMN), _GROUP_COLUMNS)
    if lookup.key_column == _ROW_COLUMN:
        lookup = _with_plain_row_numbers(lookup, table)
    entries = match(lookup, _row_names(table, lookup))
    # P01 and p01, or 007 and 7, are taken for one patient: joining too much cannot leak.
    groups = [_plain(entry.value) or None if entry else None for entry in entries]
    if not any(groups):
        raise DataError(f"the group column of {csv_path} is empty")
    if len(set(filter(None, groups))) == len(groups) - groups.count(None):
        logger.warning("%s puts no two rows in one group", csv_path)
    if None in groups:
        alone = count(groups.count(None), "row")
        logger.warning("%s gives no group for %s; each counts as its own", csv_path, alone)
    return groups


def _with_plain_row_numbers(lookup: Lookup, table: Table) -> Lookup:
    if table.held_out is not None or has_recorded_groups(table):
        raise DataError(
            f"select and smote renumber rows, so {lookup.path} may name the wrong ones; "
            "give --groups to that command, and leave it out here"
        )
    entries = [replace(entry, key=_plain(entry.key)) for entry in lookup.entries]
    for entry in entries:
        if not (entry.key.isdecimal() and 1 <= int(entry.key[:12]) <= len(table)):
            raise DataError(
                f"{lookup.path}, line {entry.line}: "
                f"'{entry.key}' is not a row number from 1 to {len(table)}"
            )
    return replace(lookup, entries=entries)


def _plain(text: str) -> str:
    """Undo what spreadsheets and typing do to an identifier."""
    try:
        number = float(text)
    except ValueError:
        return text.casefold()
    return f"{number:.0f}" if number.is_integer() else text.casefold()


def _row_names(table: Table, lookup: Lookup) -> list[str]:
    if lookup.key_column == _ROW_COLUMN:
        return [str(number) for number in range(1, len(table) + 1)]
    if table.origins is None:
        raise DataError(
            f"{lookup.path} names images, but the ARFF file has no matching .rows.csv beside it; "
            "restore that, or give the columns row (counted from 1) and group"
        )
    return [origin.path for origin in table.origins]


def join_groups(*keyings: Sequence[Hashable | None] | np.ndarray) -> np.ndarray:
    """Number the groups that form when rows with the same key, in any keying, are joined."""
    size = len(keyings[0])
    rows, firsts = [], []
    for keys in keyings:
        first_with: dict[Hashable, int] = {}
        for row, key in enumerate(keys):
            rows.append(row)
            firsts.append(row if key is None else first_with.setdefault(key, row))
    links = coo_array((np.ones(len(rows)), (rows, firsts)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def rows_in_company(groups: np.ndarray) -> int:
    """Count the rows that share their group with another."""
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes[sizes > 1].sum())
