"""The CSV files that we write, safe to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from .errors import FormatError
from .files import atomic_path
from .text import decoded

_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Row = tuple[int, list[str]]
"""A line's number and its cells."""


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_rows(file, header, rows)


def write_records(path: Path, records: Sequence[dict[str, Any]]) -> None:
    """Records of several files may have different keys."""
    columns = list(dict.fromkeys(column for record in records for column in record))

    def cell(value: object) -> object:
        return "" if value is None or (isinstance(value, float) and math.isnan(value)) else value

    write_csv(path, columns, ([cell(record.get(c)) for c in columns] for record in records))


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


def read_header(path: Path) -> tuple[str, ...]:
    """Return the headings of a file from `write_csv`, or none if it is no such file."""
    with suppress(csv.Error), path.open(encoding="latin-1", newline="") as file:
        return tuple(next(csv.reader(file), ()))
    return ()


def read_records(path: Path) -> list[dict[str, str]]:
    """Read back a file from `write_csv`."""
    text = decoded(path.read_bytes())
    header, *rows = [cells for _, cells in parse_rows(path, text, ",")] or [[]]
    return [dict(zip(header, cells, strict=False)) for cells in rows]


def parse_rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Yield the lines that are not blank."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [_without_apostrophe(cell) for cell in cells]
    except csv.Error as error:
        raise FormatError(f"{path}, line {reader.line_num}: {error}") from None


def _without_apostrophe(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
