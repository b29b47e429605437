"""An ARFF file with its side file and its held-out rows, read and written together."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from ..errors import FormatError, OptionError
from ..files import StrPath, atomic_path, check_writable
from . import arff, history
from .sidefile import read_side_file, write_side_file
from .table import Table

logger = logging.getLogger(__name__)

_ARFF_SUFFIX = re.compile(r"\.arff(\.gz)?$", re.IGNORECASE)


def arff_stem(path: Path) -> str:
    return _ARFF_SUFFIX.sub("", path.name)


def side_file_path(path: Path) -> Path:
    return path.with_name(f"{arff_stem(path)}.rows.csv")


def is_arff_name(path: Path) -> bool:
    return path.name.endswith((".arff", ".arff.gz"))


def check_arff_name(path: Path) -> None:
    if not is_arff_name(path):
        raise OptionError(f"{path} must end in .arff or .arff.gz, or Weka will not open it")


def held_out_path(path: Path) -> Path:
    stem = arff_stem(path)
    return path.with_name(f"{stem}.test{path.name.removeprefix(stem)}")


def check_output(path: Path, *inputs: Path | None, with_held_out: bool = False) -> None:
    """Refuse an ARFF name that Weka would not open, or whose files would replace others' data."""
    check_arff_name(path)
    check_writable(path.parent)
    written = {file.resolve() for file in _family(path, with_held_out)}
    for source in filter(None, inputs):
        if any(file.resolve() in written for file in _family(source, has_held_out_rows(source))):
            raise OptionError(f"-o {path} would overwrite the input {source} or a file of it")
    if with_held_out:
        _check_held_out_name(path)


def _check_held_out_name(path: Path) -> None:
    partner = held_out_path(path)
    if partner.exists() and not history.is_held_out(_relation(partner)):
        raise OptionError(f"the held-out rows would overwrite {partner}; choose another name")


def _family(path: Path, with_held_out: bool) -> list[Path]:
    arffs = [path, held_out_path(path)] if with_held_out else [path]
    return [*arffs, *map(side_file_path, arffs)]


def has_held_out_rows(path: Path) -> bool:
    return _is_partner_present(path, history.held_out_mark(_relation(path)))


def _is_partner_present(path: Path, mark: str) -> bool:
    return bool(mark) and _relation(held_out_path(path)).endswith(mark)


def peek_header(path: Path) -> arff.Header | None:
    """Return the header, or None if the file is absent or no ARFF."""
    try:
        return arff.read_header(path)
    except (OSError, FormatError):
        return None


def _relation(path: Path) -> str:
    header = peek_header(path)
    return header.relation if header else ""


def read_arff(path: StrPath) -> Table:
    """Read an .arff or .arff.gz file, with its side file and held-out rows if they match it."""
    path = Path(path)
    table = _read_with_origins(path)
    mark = history.held_out_mark(table.relation)
    if _is_partner_present(path, mark):
        return replace(table, held_out=_read_with_origins(held_out_path(path)))
    if mark:
        logger.warning("The rows held out from %s are not in %s", path, held_out_path(path).name)
    return table


def _read_with_origins(path: Path) -> Table:
    table = arff.read_table(path)
    return replace(table, origins=read_side_file(side_file_path(path), table))


def write_arff(table: Table, path: StrPath) -> list[Path]:
    """Write a table, with its side file and held-out rows if it has them. Return the files."""
    path = Path(path)
    check_arff_name(path)
    if table.held_out is not None:
        _check_held_out_name(path)
    leaves_stale_rows = table.held_out is None and has_held_out_rows(path)
    written = [path]
    with atomic_path(path) as scratch:
        arff.write_table(table, scratch, compressed=path.suffix == ".gz")
        if table.origins is not None:
            write_side_file(side_file_path(path), table, table.origins)
            written.append(side_file_path(path))
        if table.held_out is not None:
            written += write_arff(table.held_out, held_out_path(path))
    if leaves_stale_rows:  # they belonged to the file just replaced, and may now be training rows
        for stale in _family(held_out_path(path), with_held_out=False):
            stale.unlink(missing_ok=True)
    return written
