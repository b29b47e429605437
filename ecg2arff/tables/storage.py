"""An ARFF file and its side file, read and written together."""

import re
from dataclasses import replace
from pathlib import Path

from ..errors import OptionError
from ..files import StrPath, atomic_path
from . import arff
from .sidefile import read_side_file, write_side_file
from .table import Table

_ARFF_SUFFIX = re.compile(r"\.arff(\.gz)?$", re.IGNORECASE)


def arff_stem(path: Path) -> str:
    return _ARFF_SUFFIX.sub("", path.name)


def side_file_path(path: Path) -> Path:
    return path.with_name(f"{arff_stem(path)}.rows.csv")


def check_arff_name(path: Path) -> None:
    if not path.name.endswith((".arff", ".arff.gz")):
        raise OptionError(f"{path} must end in .arff or .arff.gz, or Weka will not open it")


def read_arff(path: StrPath) -> Table:
    """Read an .arff or .arff.gz file, with the row origins from its side file if that matches."""
    path = Path(path)
    table = arff.read_table(path)
    return replace(table, origins=read_side_file(side_file_path(path), table))


def write_arff(table: Table, path: StrPath) -> list[Path]:
    """Write a table, and its side file if it has row origins. Return the files written."""
    path = Path(path)
    check_arff_name(path)
    with atomic_path(path) as scratch:
        arff.write_table(table, scratch, compressed=path.suffix == ".gz")
        if table.origins is None:
            return [path]
        write_side_file(side_file_path(path), table, table.origins)
    return [path, side_file_path(path)]
