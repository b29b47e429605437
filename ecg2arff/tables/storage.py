"""An ARFF file with its side file and its held-out rows: named, read and written together."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..csvfiles import read_records
from ..errors import DataError, FormatError, OptionError
from ..files import StrPath, atomic_path, check_writable, free_path
from ..ownership import check_replaceable
from ..runtime.cache import digest
from . import arff
from .from_frame import as_table
from .history import History
from .sidefile import (
    is_copy_list,
    is_side_file,
    matches_side_file,
    read_side_file,
    write_copy_list,
    write_side_file,
)
from .table import Table

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

_ARFF_SUFFIX = re.compile(r"\.arff(\.gz)?$", re.IGNORECASE)


def arff_stem(path: Path) -> str:
    return _ARFF_SUFFIX.sub("", path.name)


def side_file_path(path: Path) -> Path:
    return path.with_name(f"{arff_stem(path)}.rows.csv")


def copy_list_path(path: Path) -> Path:
    return path.with_name(f"{arff_stem(path)}.copies.csv")


def is_arff_name(path: Path) -> bool:
    return path.name.endswith((".arff", ".arff.gz"))


def check_arff_name(path: Path) -> None:
    if not is_arff_name(path):
        raise OptionError(f"{path} must end in .arff or .arff.gz, or Weka will not open it")


def held_out_path(path: Path) -> Path:
    stem = arff_stem(path)
    return path.with_name(f"{stem}.test{path.name.removeprefix(stem)}")


def check_output(path: Path, inputs: Iterable[Path] = (), with_held_out: bool = False) -> None:
    """Refuse an ARFF name that Weka would not open, or whose files may not be replaced."""
    check_arff_name(path)
    check_writable(path.parent)
    namesake = path.with_suffix("") if path.suffix == ".gz" else path.with_name(f"{path.name}.gz")
    if namesake.exists() and side_file_path(path).exists():
        raise OptionError(f"{path} would take the side file of {namesake}; choose another name")
    files = filter(Path.is_file, inputs)
    read = [file for source in files for file in _family(source, has_held_out_rows(source))]
    for file, is_ours in _family(path, with_held_out or has_held_out_rows(path)).items():
        check_replaceable(file, is_ours, read)


def is_replaceable(path: Path) -> bool:
    """Tell whether an ARFF file, and each file that goes with it, is as we wrote it."""
    try:
        check_output(path)
    except OptionError:
        return False
    return True


def companions(path: Path) -> list[Path]:
    """Return the other files that may be written with an ARFF file."""
    return list(_family(path, with_held_out=True))[1:]


def _family(path: Path, with_held_out: bool) -> dict[Path, Callable[[Path], bool]]:
    """Return each of an ARFF file's files, with what shows that we wrote it."""
    own: dict[Path, Callable[[Path], bool]] = {
        path: is_our_arff,
        side_file_path(path): is_side_file,
        copy_list_path(path): is_copy_list,
    }
    if not with_held_out:
        return own
    partner = held_out_path(path)
    return own | _family(partner, with_held_out=False) | {partner: _is_held_out_file}


def is_our_arff(path: Path) -> bool:
    if (is_as_written := arff.is_as_written(path)) is not None:
        return is_as_written
    try:
        return matches_side_file(side_file_path(path), arff.read_table(path))
    except (FormatError, DataError):
        return False


def _is_held_out_file(path: Path) -> bool:
    return _history(path).is_held_out and is_our_arff(path)


def has_held_out_rows(path: Path) -> bool:
    return _history(held_out_path(path)).is_held_out_from(_history(path))


def peek_header(path: Path) -> arff.Header | None:
    """Return the header, or None if the file is absent or no ARFF."""
    try:
        return arff.read_header(path)
    except (OSError, FormatError):
        return None


def _history(path: Path) -> History:
    header = peek_header(path)
    return History.parse(header.relation if header else "")


def read_arff(path: StrPath) -> Table:
    """Read an .arff or .arff.gz file, with its side file and held-out rows if they match it."""
    path = Path(path)
    table = _read_with_origins(path)
    if has_held_out_rows(path):
        return replace(table, held_out=_read_with_origins(held_out_path(path)))
    if table.history.held_out_step:
        logger.warning("The rows held out from %s are not in %s", path, held_out_path(path).name)
    return table


def _read_with_origins(path: Path) -> Table:
    table = arff.read_table(path)
    return replace(table, origins=read_side_file(side_file_path(path), table))


def write_arff(table: "Table | pd.DataFrame", path: StrPath) -> list[Path]:
    """Write a table, with its side file and held-out rows if it has them. Return the files."""
    table, path = as_table(table), Path(path)
    check_output(path, with_held_out=table.held_out is not None)
    leaves_stale_rows = table.held_out is None and has_held_out_rows(path)
    written = [path]
    with atomic_path(path) as scratch:
        arff.write_table(table, scratch, compressed=path.suffix == ".gz")
        if table.origins.are_known:
            write_side_file(side_file_path(path), table)
            written.append(side_file_path(path))
        if write_copy_list(copy_list_path(path), replace(table, held_out=None)):
            written.append(copy_list_path(path))
        if table.held_out is not None:
            written += write_arff(table.held_out, held_out_path(path))
    if leaves_stale_rows:  # they belonged to the file just replaced, and may now be training rows
        for stale in _family(held_out_path(path), with_held_out=False):
            stale.unlink(missing_ok=True)
    return written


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
