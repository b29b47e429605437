"""Which rows of a table belong together: copies, equal rows, and those of one patient."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np

from ..datasets.patients import (
    BY_FILE,
    BY_FOLDER,
    NO_GROUPS,
    PATIENT_HEADINGS,
    Groups,
    announce_patients,
    is_word,
    patients_by_folder,
    patients_in_array,
    patients_in_spreadsheet,
    pseudonym,
    read_groups,
)
from ..datasets.spreadsheets import PATH_COLUMNS, Line, Spreadsheet, plain_heading
from ..errors import DataError
from ..files import StrPath
from ..linking import join_groups
from ..text import identifier
from .bare_table import AnyTable, BareTable
from .copies import with_copies_marked
from .history import Mark
from .overlap import is_from_extract, row_keys
from .schema import Attribute

logger = logging.getLogger(__name__)

_ROW_COLUMN = "row"


def group_numbers(table: BareTable) -> np.ndarray:
    return with_groups(with_patients_named(table, None)).origins.groups


def with_groups(table: AnyTable) -> AnyTable:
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


def with_patients_named(table: AnyTable, groups: Groups, is_split: bool = False) -> AnyTable:
    """Add the patients that `groups`, an attribute or the folders give to those on record.

    They live in the side file, so the history comes to tell whether they are there or missing.
    """
    origins, history = table.origins, table.history
    paths = [origin.path for origin in origins]
    is_settled = any(
        m in history for m in (Mark.GROUPED, Mark.GROUPS_REFUSED, Mark.ONE_FILE_A_PATIENT)
    )
    if is_word(groups, BY_FOLDER) or (groups is None and origins.have_images and not is_settled):
        labels = [*table.class_attribute.labels, *(origin.merged_from for origin in origins)]
        if names := patients_by_folder(paths, labels, is_asked=groups is not None):
            announce_patients(names, "the subfolders", is_guessed=groups is None)
            table = _with_patients(table, enumerate(names))
    elif isinstance(groups, str | PathLike):
        if not is_word(groups, NO_GROUPS, BY_FILE):
            table = _with_patients(table, _from_spreadsheet(table, groups, is_split))
    elif groups is not None:
        announce_patients(names := patients_in_array(groups, paths), "groups")
        table = _with_patients(table, enumerate(names))
    table = _with_patients(table, enumerate(_from_attribute(table)))
    if table.origins.have_patients or is_word(groups, BY_FILE):
        table = replace(table, history=history.without(Mark.GROUPS_REFUSED))
    if table.origins.have_patients:
        return table if Mark.GROUPED in history else table.after(Mark.GROUPED)
    if Mark.GROUPED in history and not origins.have_groups:
        return table.after(Mark.GROUPS_LOST)
    if not origins.are_known and is_from_extract(table) and Mark.DISTINCT not in history:
        return table.after(Mark.COPIES_LOST)
    if is_word(groups, BY_FILE) and Mark.ONE_FILE_A_PATIENT not in history:
        return table.after(Mark.ONE_FILE_A_PATIENT)
    return table


def names_patients(attribute: Attribute) -> bool:
    return plain_heading(attribute.name) in PATIENT_HEADINGS


def _with_patients(table: AnyTable, names: Iterable[tuple[int, str | None]]) -> AnyTable:
    if not (named := [(row, name) for row, name in names if name]):
        return table
    patients = [set(origin.patients) for origin in table.origins]
    for row, name in named:
        patients[row].add(pseudonym(name))
    return replace(
        table, origins=table.origins.changed(patients=(tuple(sorted(p)) for p in patients))
    )


def _from_attribute(table: BareTable) -> list[str | None]:
    for attribute, column in zip(table.attributes, table.X.T, strict=True):
        if names_patients(attribute):
            return [identifier(text) or None for text in attribute.texts(column)]
    return []


def _from_spreadsheet(
    table: BareTable, path: StrPath, is_split: bool
) -> list[tuple[int, str | None]]:
    """It names rows by path or by number. A left-out copy brings its patient to its twin."""
    spreadsheet, column = read_groups(path, (*PATH_COLUMNS, _ROW_COLUMN))
    twins = [(row, copy.path) for row, o in enumerate(table.origins) for copy in o.left_out]
    if spreadsheet.key in spreadsheet.headed([_ROW_COLUMN]):
        spreadsheet, twins = _with_plain_row_numbers(spreadsheet, table, is_split), []
        keys = [str(number) for number in range(1, len(table) + 1)]
    elif any(origin.sha256 or origin.group for origin in table.origins):
        keys = [origin.path for origin in table.origins]
    else:
        raise DataError(
            f"{path} names images, but the ARFF file has no matching .rows.csv beside it; "
            "restore that, or give the columns row (counted from 1) and group"
        )
    names = patients_in_spreadsheet(spreadsheet.matched(keys, [path for _, path in twins]), column)
    announce_patients(names[: len(table)], str(path))
    return list(zip([*range(len(table)), *(row for row, _ in twins)], names, strict=True))


def _with_plain_row_numbers(
    spreadsheet: Spreadsheet, table: BareTable, is_split: bool
) -> Spreadsheet:
    if is_split or table.origins.have_groups:
        raise DataError(
            f"select, smote and --test renumber rows, so {spreadsheet.name} may name the wrong "
            "ones; give --groups to select or smote and leave it out here, or name rows by path"
        )
    lines = [Line(number, list(map(identifier, cells))) for number, cells in spreadsheet.lines]
    for number, cells in lines:
        if not ((key := cells[spreadsheet.key]).isdecimal() and 1 <= int(key[:12]) <= len(table)):
            raise DataError(
                f"{spreadsheet.name}, line {number}: '{key}' is not a row number "
                f"from 1 to {len(table)}"
            )
    return replace(spreadsheet, lines=lines)
