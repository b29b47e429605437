"""A user's spreadsheet, as CSV, .xlsx or a DataFrame, and which recording each line names."""

import logging
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Union

from ..csvfiles import Row, parse_rows
from ..errors import DataError, FormatError, count, some
from ..files import StrPath
from ..recordings.recording import ANY_SUFFIX
from ..text import decoded, identifier, plain

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

MAX_BYTES, MAX_CELLS = 100_000_000, 5_000_000
PATH_COLUMNS = (
    "path", "filepath", "imagepath", "filename", "file", "image", "imagename", "record", "name",
)  # fmt: skip
# What spreadsheets and statistics programs write for nothing.
BLANKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_DELIMITERS = ",;\t|"
_WORKBOOKS, _OTHER_WORKBOOKS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")
_FILE_NAME = re.compile(r".*\.[a-z]{3,4}", re.IGNORECASE)

SpreadsheetSource = Union[StrPath, "pd.DataFrame"]


class Line(NamedTuple):
    number: int
    cells: list[str]


class Entry(NamedTuple):
    """`line` is 0 for a recording that no line names."""

    line: int = 0
    text: str = ""


@dataclass(frozen=True)
class Spreadsheet:
    """Without a `header` it has two columns. `key` is the one that names the recordings.

    `expected` has the headings that were looked for beside that, the usual one first.
    """

    name: str
    header: list[str]
    key: int
    lines: list[Line]
    expected: Sequence[str]

    @classmethod
    def read(
        cls, source: SpreadsheetSource, expected: Sequence[str], keys: Sequence[str] = PATH_COLUMNS
    ) -> Self:
        """The header is the first line with a key, or better one with an expected heading too."""
        name, readings, is_workbook = _readings(source)
        for wanted in (set(map(plain_heading, expected)), None):
            found = [rows[at:] for rows in readings if (at := _header_at(rows, keys, wanted)) >= 0]
            if len(found) > 1 and is_workbook:
                raise FormatError(f"several worksheets of {name} have such columns; keep only one")
            for (_, header), *body in found:
                lines = _lines(name, [row for row in body if row[1] != header], len(header))
                return cls(name, header, _key_column(header, lines, keys), lines, expected)
        for rows in filter(None, readings):
            if all(len(cells) > 1 and not any(cells[2:]) for _, cells in rows):
                return cls(name, [], 0, _lines(name, rows, 2), expected)
        raise FormatError(f"{name} needs a header with the columns {keys[0]} and {expected[0]}")

    def headed(self, headings: Iterable[str]) -> list[int]:
        """Return the columns that have one of these headings, in the order of those."""
        own = list(map(plain_heading, self.header))
        return [
            c
            for wanted in map(plain_heading, headings)
            for c, has in enumerate(own)
            if has == wanted
        ]

    def column(self, name: str) -> int:
        if columns := self.headed([name]):
            return self.only_one(columns, f"the column {name}")
        raise DataError(f"{self.name} has no column '{name}'; {self.listing}")

    @property
    def listing(self) -> str:
        return (
            f"its columns are {some(filter(None, self.header), 30)}"
            if self.header
            else "it has no header"
        )

    def only_one(self, columns: Sequence[int], what: str) -> int:
        if any(line.cells[c] != line.cells[columns[0]] for c in columns[1:] for line in self.lines):
            names = " and ".join(self.header[column] for column in sorted(columns))
            raise FormatError(
                f"{self.name} has the columns {names}, and each could hold {what}; "
                "rename or remove all but one"
            )
        return columns[0]

    def lacking(self, remedy: str = "", other: str = "") -> FormatError:
        """Return the error for a sheet without the expected column. It may have one `other`."""
        usual = self.expected[0]
        others = [h for c, h in enumerate(self.header) if h and c != self.key]
        if other or len(others) == 1:
            return FormatError(
                f"the column '{other or others[0]}' of {self.name} may hold something other than "
                f"{usual}s; if it does hold them, head the two columns path and {usual}"
            )
        return FormatError(f"{self.name} has no column called {usual}{remedy}; {self.listing}")

    def matched(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        is_part: bool = False,
        sources: Mapping[str, str] | None = None,
    ) -> "Matched":
        """Find the lines that name each path of both lists.

        A line may give the path, its last parts, a longer path that ends in it, or any of those
        without the extension. Lines without an image and images without a line are each harmless
        alone; together they point to a misspelling, which is an error, unless the paths are
        known to be only a part. A line may also name the file that a path was made from, which
        `sources` has.
        """
        paths, among_required = [*required, *optional], _PathIndex(required, sources or {})
        among_all = _PathIndex(paths, sources or {}) if optional else among_required
        lines: list[list[Line]] = [[] for _ in paths]
        strays, telling = [], self.headed(self.expected) if self.header else [1]
        for line in self.lines:
            found = among_all.find(key := line.cells[self.key])
            if len(found) > 1:  # as for scan.jpg and scan.txt, named without the extension
                found = among_required.find(key) or found
            if len(found) > 1:
                raise DataError(
                    f"{self.name}, line {line.number}: {key} could be any of "
                    f"{some(paths[position] for position in found)}; give the path"
                )
            if found:
                lines[found[0]].append(line)
            elif self._may_be_header(line):
                if plain_heading(line.cells[1]) not in self.expected:
                    raise self.lacking(other=line.cells[1])
            elif not is_part and (key or any(line.cells[column] for column in telling)):
                strays.append(Entry(line.number, key))
        unlisted = [path for path, own in zip(required, lines, strict=False) if not own]
        if strays and unlisted:
            raise DataError(
                f"{self.name}, line {strays[0].line}: nothing matches '{strays[0].text}', "
                f"while no line names {some(unlisted, 3)}; check the spelling"
            )
        if not any(lines):
            raise DataError(f"{self.name} names none of {some(paths, 3)}")
        if strays:
            unmatched, keys = count(len(strays), "line"), some(cell.text for cell in strays)
            logger.warning("%s has %s with no match here: %s", self.name, unmatched, keys)
        return Matched(self, lines)

    def _may_be_header(self, line: Line) -> bool:
        if self.header or line is not self.lines[0] or PurePosixPath(line.cells[0]).suffix:
            return False
        return all(other.cells[1] != line.cells[1] for other in self.lines[1:])


@dataclass(frozen=True)
class Matched:
    """For each recording, the `lines` of the `spreadsheet` that name it."""

    spreadsheet: Spreadsheet
    lines: list[list[Line]]

    def cells(self, column: int, meaning: Callable[[str], str] = identifier) -> list[Entry]:
        """Return each recording's cell. Its lines must agree in `meaning`."""
        for first, *later in filter(None, self.lines):
            for line in later:
                if meaning(line.cells[column]) != meaning(first.cells[column]):
                    raise DataError(
                        f"{self.spreadsheet.name}, line {line.number}: "
                        f"{line.cells[self.spreadsheet.key]} is given as '{line.cells[column]}' "
                        f"here and as '{first.cells[column]}' on line {first.number}"
                    )
        briefest = (
            min(own, key=lambda one: len(one.cells[column]), default=None) for own in self.lines
        )
        return [Entry(one.number, one.cells[column]) if one else Entry() for one in briefest]

    def take(self, recordings: Iterable[int]) -> Self:
        return replace(self, lines=[self.lines[index] for index in recordings])


def plain_heading(cell: str) -> str:
    return re.sub(r"[\s_.-]", "", plain(cell))


def is_blank(text: str) -> bool:
    return text in ("", "?", *BLANKS)


def _header_at(rows: list[Row], keys: Sequence[str], wanted: set[str] | None) -> int:
    for position, (_, cells) in enumerate(rows):
        names = {plain_heading(cell) for cell in cells if cell}
        if len(names) > 1 and not names.isdisjoint(keys) and (wanted is None or names & wanted):
            return position
    return -1


def _key_column(header: list[str], lines: list[Line], keys: Sequence[str]) -> int:
    """A hospital's `name` or `file` may be the patient's, so file names count before headings."""
    own = list(map(plain_heading, header))
    columns = [own.index(key) for key in keys if key in own]
    return min(columns, key=lambda c: not any(_FILE_NAME.fullmatch(one.cells[c]) for one in lines))


def _lines(name: str, rows: list[Row], width: int) -> list[Line]:
    for number, cells in rows:
        if any(cells[width:]):
            raise FormatError(
                f"{name}, line {number}: more cells than the header has; "
                "put double quotes round text that holds the separator"
            )
    return [Line(number, cells + [""] * (width - len(cells))) for number, cells in rows]


def _readings(source: SpreadsheetSource) -> tuple[str, list[list[Row]], bool]:
    """Return its name, its rows by each delimiter or in each worksheet, and if it is the latter."""
    if isinstance(source, str | PathLike):
        name, is_workbook = str(source), Path(source).suffix.lower() in _WORKBOOKS
        readings = (_worksheets if is_workbook else _by_each_delimiter)(Path(source))
    else:
        name = "the DataFrame"
        is_workbook = False
        text = source.to_csv(index=any(source.index.names))
        readings = [list(parse_rows(Path(name), text, ","))]
    stripped = [[(n, [cell.strip() for cell in cells]) for n, cells in rows] for rows in readings]
    return name, stripped, is_workbook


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


class _PathIndex:
    def __init__(self, paths: Sequence[str], sources: Mapping[str, str]) -> None:
        self._exact = {path: position for position, path in enumerate(paths)}
        self._whole: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, path in enumerate(paths):
            spellings = {_parts(path), _parts(sources.get(path, path))}
            for form in spellings | {_with_suffix(parts, "") for parts in spellings}:
                self._whole[form].append(position)
                for start in range(1, len(form)):
                    self._endings[form[start:]].append(position)

    def find(self, key: str) -> list[int]:
        if key in self._exact:
            return [self._exact[key]]
        parts = _parts(key)
        return self._named(parts) or (self._named(_with_suffix(parts, ANY_SUFFIX)) if parts else [])

    def _named(self, parts: tuple[str, ...]) -> list[int]:
        for start in range(len(parts)):
            if parts[start:] in self._whole:
                return self._whole[parts[start:]]
            if start == 0 and parts in self._endings:
                return self._endings[parts]
        return []


def _with_suffix(parts: tuple[str, ...], suffix: str) -> tuple[str, ...]:
    return (*parts[:-1], PurePosixPath(parts[-1]).stem + suffix)


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")).parts
