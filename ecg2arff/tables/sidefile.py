"""NAME.rows.csv, which says where each row of NAME.arff came from."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from ..csvfiles import read_header, read_records, write_csv
from ..errors import FormatError
from ..sheets import facts
from ..signals import verdict
from .copies import files_left_out
from .origins import LeftOut, Origin, Origins
from .table import Table

logger = logging.getLogger(__name__)

FORMAT_VERSION = 4
# Version 1 lacks the columns after these.
_COLUMNS = ("path", "label", "synthetic", "group", "image_sha256", "row_digest", "format")
_ALL_COLUMNS = (
    *_COLUMNS,
    "seen_by_net",
    *facts.COLUMNS,
    "recording",
    "alike",
    "left_out",
    "merged_from",
    "patients",
    facts.SOURCES,
    *verdict.COLUMNS,
)
_STUDY = "meta_"  # begins the heading of each column of the study spreadsheet
_READABLE = ("1", "2", "3", "4")
_COPY_COLUMNS = ("left_out", "copy_of", "format")
_COPIES_VERSION = 1
_FLAGS = {"0": False, "1": True}


def write_side_file(path: Path, table: Table) -> None:
    labels = ("?" if label is None else label for label in table.labels)
    header = [*_ALL_COLUMNS, *(_STUDY + name for name in table.origins.column_names)]
    records = map(_record, table.origins, labels, table.X)
    write_csv(path, header, ([record.get(name, "") for name in header] for record in records))


def _record(origin: Origin, label: str, row: np.ndarray) -> dict[str, object]:
    first = origin.path, label, int(origin.synthetic), origin.group, origin.sha256, _digest(row)
    return {
        **dict(zip(_COLUMNS, (*first, FORMAT_VERSION), strict=True)),
        "seen_by_net": int(origin.seen_by_net),
        **(origin.facts.cells() if origin.facts else {}),
        "recording": origin.recording,
        "alike": origin.alike,
        "left_out": json.dumps(origin.left_out) if origin.left_out else "",
        "merged_from": origin.merged_from,
        "patients": " ".join(origin.patients),
        **(origin.verdict.cells() if origin.verdict else {}),
        **{_STUDY + name: text for name, text in origin.columns.items()},
    }


def write_copy_list(path: Path, table: Table) -> bool:
    """List the files left out beside their twins, for people to read. Tell if there are any."""
    if copies := files_left_out(table):
        write_csv(path, _COPY_COLUMNS, ((*pair, _COPIES_VERSION) for pair in copies))
    else:
        path.unlink(missing_ok=True)
    return bool(copies)


def is_copy_list(path: Path) -> bool:
    return read_header(path) == _COPY_COLUMNS


def is_side_file(path: Path) -> bool:
    """Each version's columns begin with the last one's. A column of the user's makes it theirs."""
    header = tuple(name for name in read_header(path) if not name.startswith(_STUDY))
    return len(header) >= len(_COLUMNS) and header == _ALL_COLUMNS[: len(header)]


def matches_side_file(path: Path, table: Table) -> bool:
    """Tell whether the side file has these very rows, with these labels."""
    try:
        recorded = [(record["row_digest"], record["label"]) for record in read_records(path)]
    except (OSError, FormatError, KeyError, ValueError):
        return False
    labels = ("?" if label is None else label for label in table.labels)
    return recorded == list(zip(map(_digest, table.X), labels, strict=True))


def read_side_file(path: Path, table: Table) -> Origins:
    """Return the rows' origins, or none unless the side file describes exactly these rows."""
    if not path.is_file():
        return Origins()
    try:
        records = read_records(path)
        digests = [record["row_digest"] for record in records]
        known_format = all(record["format"] in _READABLE for record in records)
        if known_format and digests == [_digest(row) for row in table.X]:
            return Origins(map(_origin, records))
    except (FormatError, KeyError, TypeError, ValueError):
        pass
    logger.warning("%s does not describe the rows of its ARFF file, so it is not used", path)
    return Origins()


def _origin(record: dict[str, str]) -> Origin:
    return Origin(
        record["path"],
        record["image_sha256"],
        _FLAGS[record["synthetic"]],
        record["group"],
        _FLAGS[record.get("seen_by_net", "0")],
        facts.Facts.from_cells(record) if record.get("margins") else None,
        record.get("recording", ""),
        record.get("alike", ""),
        tuple(LeftOut(*copy) for copy in json.loads(record.get("left_out") or "[]")),
        record.get("merged_from", ""),
        tuple(record.get("patients", "").split()),
        {
            name.removeprefix(_STUDY): text
            for name, text in record.items()
            if name.startswith(_STUDY)
        },
        verdict.Verdict.from_cells(record) if record.get("status") else None,
    )


def _digest(row: np.ndarray) -> str:
    with np.errstate(over="ignore"):
        values = row.astype("<f4")
    # The letter stops a spreadsheet from taking a digest for a number.
    return "r" + hashlib.sha256(values.tobytes()).hexdigest()[:15]
