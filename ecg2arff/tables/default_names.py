"""The output folder: default file names, and the newest extracted file."""

from pathlib import Path

from ..csvfiles import read_records
from ..errors import DataError, FormatError
from ..files import free_path
from ..runtime.cache import digest
from .storage import companions, is_replaceable, peek_header, read_arff, side_file_path
from .table import Table


def default_path(table: Table, folder: Path) -> Path:
    """Return <source>-<net>-<view>.arff, numbered if that file holds something else."""
    made = table.provenance
    assert made is not None, "only extracted tables have a default name"
    task = "".join(f"-{plan.task}class" for plan in made.classes if plan.task in (2, 3))
    stem = f"{made.source}-{made.recipe.net}-{made.recipe.view}{task}"
    return free_path(folder, stem, ".arff", lambda path: _is_earlier_run(path, table), companions)


def derived_path(table: Table, folder: Path, stem: str) -> Path:
    """Return <stem>.arff for a step's result, numbered if those names hold something else."""

    def is_same(path: Path) -> bool:
        try:
            earlier = read_arff(path)
        except (OSError, FormatError):
            return False
        return _content(earlier) == _content(table) and is_replaceable(path)

    return free_path(folder, stem, ".arff", is_same, companions)


def _content(table: Table) -> tuple[object, ...]:
    return table.history, table.class_attribute, digest(table.X, table.class_values)


def _is_earlier_run(path: Path, table: Table) -> bool:
    """A folder refilled with other images is another source, so most images must be the same."""
    header, attributes = peek_header(path), (*table.attributes, table.class_attribute)
    if header is None or header.provenance != table.provenance or not is_replaceable(path):
        return False
    # A test set is for one training file, whereas a training folder may gain a class.
    if table.provenance and table.provenance.role == "test" and header.attributes != attributes:
        return False
    try:
        earlier = {record["image_sha256"] for record in read_records(side_file_path(path))}
    except (OSError, FormatError, KeyError):
        return False
    return len(earlier & {origin.sha256 for origin in table.origins}) > len(earlier) / 2


def newest_training_file(folder: Path) -> Path:
    """Return the labelled training file that `extract` wrote last."""
    files = [path for pattern in ("*.arff", "*.arff.gz") for path in folder.glob(pattern)]
    for path in sorted(filter(Path.is_file, files), key=lambda p: -p.stat().st_mtime_ns):
        header = peek_header(path)
        if header and header.provenance and header.provenance.role == "train":
            return path
    raise DataError(
        f"there is no labelled training file from extract in {folder}; "
        "name an ARFF file, or run ecg2arff extract first"
    )
