"""The groups that a user's spreadsheet gives a table's rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import DataError, count
from ..files import fingerprint
from ..inputs.spreadsheets import PATH_COLUMNS, Lookup, Wanted, match, read_lookup
from ..linking import join_groups
from ..text import identifier
from .table import Table

logger = logging.getLogger(__name__)

NO_GROUPS = "none"

_ROW_COLUMN = "row"
GROUP_COLUMNS = ("group", "groupid", "patient", "patientid", "subject", "subjectid")


def with_patients(table: Table, names: Sequence[str | None]) -> Table:
    """Add a patient to each row that has a name."""
    patients = (
        tuple(sorted({*origin.patients, fingerprint(name)})) if name else origin.patients
        for origin, name in zip(table.origins, names, strict=True)
    )
    return replace(table, origins=table.origins.changed(patients=patients))


def named_groups(table: Table, csv_path: Path, is_split: bool = False) -> list[str | None]:
    """Return each row's group in the CSV, which names rows by image path or by number from 1."""
    # P01 and p01, or 007 and 7, are taken for one patient: joining too much cannot leak.
    wanted = Wanted(GROUP_COLUMNS, meaning=identifier)
    lookup = read_lookup(csv_path, (*PATH_COLUMNS, _ROW_COLUMN), wanted)
    if lookup.key_column == _ROW_COLUMN:
        lookup = _with_plain_row_numbers(lookup, table, is_split)
    origins = () if lookup.key_column == _ROW_COLUMN else table.origins
    twins = [(row, copy.path) for row, origin in enumerate(origins) for copy in origin.left_out]
    entries = match(lookup, wanted, _row_names(table, lookup), [path for _, path in twins])
    names = [identifier(entry.value) or None if entry else None for entry in entries]
    # A copy that was left out under another name shows that both names are one patient.
    joined = join_groups([*range(len(table)), *(row for row, _ in twins)], names).tolist()
    first_names = dict(
        sorted(((g, n) for g, n in zip(joined, names, strict=True) if n), reverse=True)
    )
    groups = [first_names.get(group) for group in joined[: len(table)]]
    if not any(groups):
        raise DataError(f"the group column of {csv_path} is empty")
    if len(set(filter(None, groups))) == len(groups) - groups.count(None):
        logger.warning("%s puts no two rows in one group", csv_path)
    if None in groups:
        alone = count(groups.count(None), "row")
        logger.warning("%s gives no group for %s; each counts as its own", csv_path, alone)
    return groups


def _with_plain_row_numbers(lookup: Lookup, table: Table, is_split: bool) -> Lookup:
    if is_split or table.origins.have_groups:
        raise DataError(
            f"select, smote and --test renumber rows, so {lookup.path} may name the wrong ones; "
            "give --groups to select or smote and leave it out here, or name rows by path"
        )
    entries = [replace(entry, key=identifier(entry.key)) for entry in lookup.entries]
    for entry in entries:
        if not (entry.key.isdecimal() and 1 <= int(entry.key[:12]) <= len(table)):
            raise DataError(
                f"{lookup.path}, line {entry.line}: "
                f"'{entry.key}' is not a row number from 1 to {len(table)}"
            )
    return replace(lookup, entries=entries)


def _row_names(table: Table, lookup: Lookup) -> list[str]:
    if lookup.key_column == _ROW_COLUMN:
        return [str(number) for number in range(1, len(table) + 1)]
    if not any(origin.sha256 or origin.group for origin in table.origins):
        raise DataError(
            f"{lookup.path} names images, but the ARFF file has no matching .rows.csv beside it; "
            "restore that, or give the columns row (counted from 1) and group"
        )
    return [origin.path for origin in table.origins]
