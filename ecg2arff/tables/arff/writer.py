"""Writing. liac-arff's encoder is not used: Weka rejects its braces, tabs and infinities."""

import gzip
import hashlib
import itertools
import json
import math
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..schema import Attribute
from ..table import Table
from .header import RECORD_PREFIX, Header, format_header, format_record
from .syntax import format_date, quote


def write_table(table: Table, path: Path, compressed: bool = False) -> None:
    header = Header(
        str(table.history),
        (*table.attributes, table.class_attribute),
        "float32" if table.X.dtype == np.float32 else "float64",
        table.provenance,
    )
    with tempfile.TemporaryFile(dir=path.parent) as body:
        for line in itertools.chain(format_header(header), _format_rows(table)):
            body.write(f"{line}\n".encode(errors="backslashreplace"))
        body.seek(0)
        record = format_record(header, hashlib.file_digest(body, "sha256").hexdigest())
        body.seek(0)
        with gzip.open(path, "wb") if compressed else path.open("wb") as file:
            file.write(f"{record}\n".encode())
            shutil.copyfileobj(body, file)


def is_as_written(path: Path) -> bool | None:
    """Tell whether `write_table` wrote this file, and nobody has edited it since.

    That is unknown for a file from before 0.3.0, which has no digest.
    """
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            if file.read(len(RECORD_PREFIX)) != RECORD_PREFIX.encode():
                return False
            recorded = json.loads(file.readline()).get("sha256")
            return recorded and recorded == hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, EOFError, zlib.error, ValueError, AttributeError):
        return False


def _format_rows(table: Table) -> Iterator[str]:
    # Nine digits bring back every float32 exactly.
    number = "%.9g" if table.X.dtype == np.float32 else "%r"
    all_numeric = all(attribute.kind == "numeric" for attribute in table.attributes)
    numeric_row = f"{number}," * len(table.attributes)
    for index, row in enumerate(table.X):
        if all_numeric and not np.isinf(row).any():
            line = (numeric_row % tuple(row.tolist())).replace("nan", "?")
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
