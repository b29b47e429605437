"""NAME.rows.csv, which says where each row of NAME.arff came from."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from ..csvfiles import read_records, write_csv
from ..errors import FormatError
from .table import Origin, Table

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_COLUMNS = ("path", "label", "image_sha256", "row_digest", "format")


def write_side_file(path: Path, table: Table, origins: tuple[Origin, ...]) -> None:
    rows = (
        (origin.path, "?" if label is None else label, origin.sha256, _digest(row), FORMAT_VERSION)
        for origin, label, row in zip(origins, table.labels, table.X, strict=True)
    )
    write_csv(path, _COLUMNS, rows)


def read_side_file(path: Path, table: Table) -> tuple[Origin, ...] | None:
    """Return the rows' origins, if the side file exists and describes exactly these rows."""
    if not path.is_file():
        return None
    try:
        records = read_records(path)
        digests = [record["row_digest"] for record in records]
        known_format = all(record["format"] == str(FORMAT_VERSION) for record in records)
        if known_format and digests == [_digest(row) for row in table.X]:
            return tuple(Origin(record["path"], record["image_sha256"]) for record in records)
    except (FormatError, KeyError):
        pass
    logger.warning("%s does not describe the rows of its ARFF file, so it is not used", path)
    return None


def _digest(row: np.ndarray) -> str:
    # The letter stops a spreadsheet from taking a digest for a number.
    return "r" + hashlib.sha256(row.astype("<f4").tobytes()).hexdigest()[:15]
