"""Writing. liac-arff's encoder is not used: Weka rejects its braces, tabs and infinities."""

import gzip
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..table import Attribute, Table
from .dates import format_date
from .header import Header, format_header
from .syntax import quote


def write_table(table: Table, path: Path, compressed: bool = False) -> None:
    header = Header(
        table.relation,
        (*table.attributes, table.class_attribute),
        "float32" if table.X.dtype == np.float32 else "float64",
        table.provenance,
    )
    opener = gzip.open if compressed else open
    with opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(f"{line}\n" for line in format_header(header))
        file.writelines(f"{line}\n" for line in _format_rows(table))


def _format_rows(table: Table) -> Iterator[str]:
    # Nine digits bring back every float32 exactly.
    number = "%.9g" if table.X.dtype == np.float32 else "%r"
    all_numeric = all(attribute.kind == "numeric" for attribute in table.attributes)
    numeric_row = f"{number}," * len(table.attributes)
    for index, row in enumerate(table.X):
        if all_numeric and np.isfinite(row).all():
            line = numeric_row % tuple(row.tolist())
        else:
            cells = zip(table.attributes, row.tolist(), strict=True)
            line = "".join(f"{_format(attribute, value, number)}," for attribute, value in cells)
        line += _format(table.class_attribute, float(table.class_values[index]), "%r")
        yield line if table.weights is None else f"{line},{{{float(table.weights[index])!r}}}"


def _format(attribute: Attribute, value: float, number: str) -> str:
    if math.isnan(value):
        return "?"
    if attribute.kind == "date":
        return quote(format_date(value, attribute.date_format))
    if attribute.kind != "numeric":
        return quote(attribute.labels[int(value)])
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return number % value
