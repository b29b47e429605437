"""The output folder: default names for extracted files, and the newest of them."""

from pathlib import Path

from ..csvfiles import read_records
from ..errors import DataError, FormatError
from ..files import free_path
from .arff import read_header
from .storage import side_file_path
from .table import Provenance, Table


def default_path(table: Table, folder: Path) -> Path:
    """Return <source>-<net>-<view>.arff, numbered if that file holds something else."""
    made = table.provenance
    assert made is not None, "only extracted tables have a default name"
    task = f"-{made.classes.task}class" if made.classes.task in (2, 3) else ""
    stem = f"{made.source}-{made.recipe.net}-{made.recipe.view}{task}"
    return free_path(folder, stem, ".arff", lambda p: not p.exists() or _is_earlier_run(p, table))


def _is_earlier_run(path: Path, table: Table) -> bool:
    """A folder refilled with other images is another source, so most images must be the same."""
    if _provenance(path) != table.provenance:
        return False
    try:
        earlier = {record["image_sha256"] for record in read_records(side_file_path(path))}
    except (OSError, FormatError, KeyError):
        return False
    return len(earlier & {origin.sha256 for origin in table.origins or ()}) > len(earlier) / 2


def newest_training_file(folder: Path) -> Path:
    """Return the labelled training file that `extract` wrote last."""
    files = [path for pattern in ("*.arff", "*.arff.gz") for path in folder.glob(pattern)]
    for path in sorted(filter(Path.is_file, files), key=lambda p: -p.stat().st_mtime_ns):
        made = _provenance(path)
        if made and made.role == "train":
            return path
    raise DataError(
        f"there is no labelled training file from extract in {folder}; "
        "name an ARFF file, or run ecg2arff extract first"
    )


def _provenance(path: Path) -> Provenance | None:
    try:
        return read_header(path).provenance
    except (OSError, FormatError):
        return None
