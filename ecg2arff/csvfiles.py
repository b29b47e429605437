"""CSV as spreadsheets write and read it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from .errors import FormatError
from .files import atomic_path

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_DELIMITERS = ",;\t|"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_rows(file, header, rows)


def write_rows(
    file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], line_end: str = "\r\n"
) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    writer = csv.writer(file, lineterminator=line_end)
    writer.writerow(header)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row
        )


def has_header(path: Path, columns: Sequence[str]) -> bool:
    """Tell whether a file begins as `write_csv` begins one with these first columns."""
    expected = ",".join(columns).encode()
    with path.open("rb") as file:
        return file.read(len(expected)) == expected


def read_records(path: Path) -> list[dict[str, str]]:
    """Read back a file from `write_csv`."""
    header, *rows = [cells for _, cells in _rows(path, _text(path), ",")] or [[]]
    return [dict(zip(header, cells, strict=False)) for cells in rows]


@dataclass(frozen=True)
class Entry:
    """One line of a user's look-up file."""

    line: int
    key: str
    value: str


@dataclass(frozen=True)
class Lookup:
    """A user's two-column file. `key_column` is None if no header was recognised."""

    path: Path
    key_column: str | None
    entries: list[Entry]


def read_lookup(path: Path, key_names: Sequence[str], value_names: Sequence[str]) -> Lookup:
    """Read the columns with one of these headings, or both columns of a two-column file."""
    text = _text(path)
    readings = [
        [(line, [cell.strip() for cell in cells]) for line, cells in _rows(path, text, delimiter)]
        for delimiter in _DELIMITERS
    ]
    for rows in readings:
        for position, (_, cells) in enumerate(rows):
            names = [re.sub(r"[\s_-]", "", cell.lower()) for cell in cells]
            key, value = _column(names, key_names), _column(names, value_names)
            if key is not None and value is not None:
                body = [row for row in rows[position + 1 :] if row[1] != cells]
                return Lookup(path, names[key], _entries(path, body, len(cells), key, value))
    for rows in readings:
        if rows and all(len(cells) > 1 and not any(cells[2:]) for _, cells in rows):
            return Lookup(path, None, _entries(path, rows, 2, 0, 1))
    raise FormatError(f"{path} needs a header with the columns {key_names[0]} and {value_names[0]}")


def _column(names: list[str], wanted: Collection[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def _entries(
    path: Path, rows: list[tuple[int, list[str]]], width: int, key: int, value: int
) -> list[Entry]:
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


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FormatError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [_without_apostrophe(cell) for cell in cells]
    except csv.Error as error:
        raise FormatError(f"{path}, line {reader.line_num}: {error}") from None


def _without_apostrophe(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
