"""A user's spreadsheet, as CSV or .xlsx, and which recording each of its lines names."""

import logging
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ..csvfiles import Row, parse_rows
from ..errors import DataError, FormatError, count, some
from ..text import decoded

logger = logging.getLogger(__name__)

MAX_BYTES, MAX_CELLS = 100_000_000, 5_000_000
_DELIMITERS = ",;\t|"
_WORKBOOKS, _OTHER_WORKBOOKS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")
_FLAG = re.compile(r"[01]([.,]0+)?")


@dataclass(frozen=True)
class Entry:
    """One line of the file."""

    line: int
    key: str
    value: str


@dataclass(frozen=True)
class Lookup:
    """`key_column` is None if no header was recognised."""

    path: Path
    key_column: str | None
    entries: list[Entry]


@dataclass(frozen=True)
class Wanted:
    """The headings that the column of values may have, the usual one first.

    If `usual_decides`, that one is taken whatever stands beside it. `one_hot` also takes a column
    for each value, with a 1 in the row's own. Two values agree if their `meaning` does.
    """

    headings: tuple[str, ...]
    usual_decides: bool = False
    one_hot: bool = False
    meaning: Callable[[str], str] = str

    def includes(self, heading: str) -> bool:
        return _heading(heading) in self.headings

    def same(self, first: str, second: str) -> bool:
        return self.meaning(first) == self.meaning(second)


def read_lookup(path: Path, key_names: Sequence[str], wanted: Wanted) -> Lookup:
    """Read the columns with these headings, or both columns of a two-column file."""
    is_workbook = path.suffix.lower() in _WORKBOOKS
    readings = [
        [(line, [cell.strip() for cell in cells]) for line, cells in rows]
        for rows in (_worksheets(path) if is_workbook else _by_each_delimiter(path))
    ]
    headed = (lookup for rows in readings if (lookup := _headed(path, rows, key_names, wanted)))
    if first := next(headed, None):
        if is_workbook and next(headed, None):
            raise FormatError(f"several worksheets of {path} have such columns; keep only one")
        return first
    for rows in filter(None, readings):
        if all(len(cells) > 1 and not any(cells[2:]) for _, cells in rows):
            if _heading(rows[0][1][0]) in key_names:
                raise unknown_heading(path, rows[0][1][1], wanted)
            return Lookup(path, None, _entries(path, rows, 2, 0, 1))
    raise FormatError(
        f"{path} needs a header with the columns {key_names[0]} and {wanted.headings[0]}"
    )


def unknown_heading(path: Path, heading: str, wanted: Wanted) -> FormatError:
    usual = wanted.headings[0]
    return FormatError(
        f"the column '{heading}' of {path} may hold something other than {usual}s; "
        f"if it does hold them, head the two columns path and {usual}"
    )


def _heading(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell.lower())


def _headed(path: Path, rows: list[Row], key_names: Sequence[str], wanted: Wanted) -> Lookup | None:
    for position, (_, header) in enumerate(rows):
        names = list(map(_heading, header))
        key = next((names.index(name) for name in key_names if name in names), None)
        if key is None:
            continue
        body = [row for row in rows[position + 1 :] if row[1] != header]
        if found := [column for column, name in enumerate(names) if name in wanted.headings]:
            by_column = {c: _entries(path, body, len(header), key, c) for c in found}
            return Lookup(path, names[key], _only_column(path, header, by_column, wanted))
        if wanted.one_hot and (entries := _one_hot(path, header, body, key)):
            return Lookup(path, names[key], entries)
    return None


def _only_column(
    path: Path, header: list[str], by_column: dict[int, list[Entry]], wanted: Wanted
) -> list[Entry]:
    first, *others = by_column.values()
    if all(other == first for other in others):
        return first
    usual = [column for column in by_column if _heading(header[column]) == wanted.headings[0]]
    if wanted.usual_decides and len(usual) == 1:
        logger.info("Taking the column '%s' of %s", header[usual[0]], path)
        return by_column[usual[0]]
    raise FormatError(
        f"{path} has the columns {' and '.join(header[column] for column in by_column)}, and each "
        f"could hold the {wanted.headings[0]}s; rename or remove all but one"
    )


def _one_hot(path: Path, header: list[str], body: list[Row], key: int) -> list[Entry]:
    """Return nothing unless all other columns, of which there are several, hold only 0 and 1."""
    columns = [column for column, name in enumerate(header) if name and column != key]
    if len(columns) < 2 or not all(
        len(cells) > max(key, *columns) and all(_FLAG.fullmatch(cells[c]) for c in columns)
        for _, cells in body
    ):
        return []
    entries = []
    for line, cells in body:
        marked = [header[column] for column in columns if cells[column].startswith("1")]
        if len(marked) != 1:
            raise FormatError(
                f"{path}, line {line}: {cells[key]} has a 1 under {some(marked) or 'no heading'}, "
                "so the columns may not be classes, of which it has one; add a column called label"
            )
        entries.append(Entry(line, cells[key], marked[0]))
    logger.info("Taking the columns %s of %s for classes", some(header[c] for c in columns), path)
    return entries


def _entries(path: Path, rows: list[Row], width: int, key: int, value: int) -> list[Entry]:
    entries = []
    for line, cells in rows:
        if any(cells[width:]):
            raise FormatError(
                f"{path}, line {line}: more cells than the header has; "
                "put double quotes round text that holds the separator"
            )
        padded = cells + [""] * width
        if padded[key] or padded[value]:
            entries.append(Entry(line, padded[key], padded[value]))
    return entries


def _by_each_delimiter(path: Path) -> list[list[Row]]:
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise FormatError(f"{path} cannot be read; save it as .xlsx or CSV")
    _check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    try:
        text = decoded(path.read_bytes())
    except UnicodeDecodeError:
        raise FormatError(f"{path} is cut off, or is no text; save it again") from None
    return [list(parse_rows(path, text, delimiter)) for delimiter in _DELIMITERS]


def _worksheets(path: Path) -> list[list[Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(one.file_size for one in archive.infolist()), MAX_BYTES, "bytes")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            # Only the streaming reader skips empty cells, and only the other knows merged ones.
            whole = openpyxl.load_workbook(path)
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as streamed:
                return [_cells(path, s, whole[s.title].merged_cells) for s in streamed.worksheets]
    except (FormatError, OSError, MemoryError):
        raise
    except Exception:  # zip and XML parsers raise all sorts
        raise FormatError(f"{path} is damaged or has a password; save it again") from None


def _cells(path: Path, sheet: Any, merged_cells: Any) -> list[Row]:
    sheet.reset_dimensions()
    rows, size = {}, 0
    for line, values in enumerate(sheet.values, start=1):
        _check_size(path, size := size + len(values), MAX_CELLS, "cells")
        cells = ["" if value is None else str(value) for value in values]
        if any(map(str.strip, cells)):
            rows[line] = cells
    width = max(map(len, rows.values()), default=0)
    _check_size(path, width * len(rows), MAX_CELLS, "cells")
    rows = {line: cells + [""] * (width - len(cells)) for line, cells in rows.items()}
    for merged in merged_cells.ranges:  # one patient beside several rows
        if (first := rows.get(merged.min_row)) and merged.min_col <= width:
            for line in filter(rows.__contains__, range(merged.min_row, merged.max_row + 1)):
                rows[line][merged.min_col - 1] = first[merged.min_col - 1]
    return list(rows.items())


def _check_size(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise FormatError(f"{path} has {size:,} {unit}, over the limit of {limit:,}")


PATH_COLUMNS = ("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "name")


def match(
    lookup: Lookup, wanted: Wanted, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Entry | None]:
    """Return the entry that names each path of both lists, or None where there is none.

    An entry may give the path, its last parts, a longer path that ends in it, or any of those
    without the extension. Lines without an image and images without a line are each harmless
    alone; together they point to a misspelling, which is an error.
    """
    paths = [*required, *optional]
    among_required = _PathIndex(required)
    among_all = _PathIndex(paths) if optional else among_required
    matched: list[Entry | None] = [None] * len(paths)
    strays = []
    for entry in lookup.entries:
        found = among_all.find(entry.key)
        if len(found) > 1:  # as for scan.jpg and scan.txt, named without the extension
            found = among_required.find(entry.key) or found
        where = f"{lookup.path}, line {entry.line}"
        if len(found) > 1:
            candidates = some(paths[position] for position in found)
            raise DataError(f"{where}: {entry.key} could be any of {candidates}; give the path")
        if not found:
            if lookup.key_column is None and _may_be_header(entry, lookup):
                if not wanted.includes(entry.value):
                    raise unknown_heading(lookup.path, entry.value, wanted)
            else:
                strays.append(entry)
            continue
        earlier = matched[found[0]]
        if earlier and not wanted.same(earlier.value, entry.value):
            raise DataError(
                f"{where}: {entry.key} is given as '{entry.value}' here "
                f"and as '{earlier.value}' on line {earlier.line}"
            )
        matched[found[0]] = entry

    unlisted = [path for path, entry in zip(required, matched, strict=False) if entry is None]
    if strays and unlisted:
        raise DataError(
            f"{lookup.path}, line {strays[0].line}: nothing matches '{strays[0].key}', "
            f"while no line names {some(unlisted, 3)}; check the spelling"
        )
    if not any(matched):
        raise DataError(f"{lookup.path} names none of {some(paths, 3)}")
    if strays:
        logger.warning(
            "%s has %s with no match here: %s",
            lookup.path,
            count(len(strays), "line"),
            some(entry.key for entry in strays),
        )
    return matched


def _may_be_header(entry: Entry, lookup: Lookup) -> bool:
    first, *others = lookup.entries
    names_a_file = bool(PurePosixPath(entry.key).suffix)
    return entry is first and not names_a_file and all(one.value != first.value for one in others)


class _PathIndex:
    def __init__(self, paths: Sequence[str]) -> None:
        self._exact = {path: position for position, path in enumerate(paths)}
        self._whole: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, path in enumerate(paths):
            parts = _parts(path)
            for form in {parts, (*parts[:-1], PurePosixPath(parts[-1]).stem)}:
                self._whole[form].append(position)
                for start in range(1, len(form)):
                    self._endings[form[start:]].append(position)

    def find(self, key: str) -> list[int]:
        if key in self._exact:
            return [self._exact[key]]
        parts = _parts(key)
        for start in range(len(parts)):
            if parts[start:] in self._whole:
                return self._whole[parts[start:]]
            if start == 0 and parts in self._endings:
                return self._endings[parts]
        return []


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")).parts
