"""Each image's class: from its folder, or from a CSV."""

import logging
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from ..classes import KHAN_CLASSES, short_name
from ..csvfiles import Entry, read_lookup
from ..errors import DataError, some
from ..matching import PATH_COLUMNS, match

logger = logging.getLogger(__name__)

_LABEL_COLUMNS = ("label", "class", "diagnosis", "category", "target")
_NO_LABEL = ("", "?")
_SPREADSHEET_BLANKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_SPLIT_FOLDERS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def labels_from_folders(
    paths: Sequence[str], source: Path, known_classes: Collection[str] = ()
) -> list[str | None]:
    """Label each image by its top folder, looking past a lone folder that wraps the classes."""
    folders = [path.split("/")[:-1] for path in paths]
    known = {*KHAN_CLASSES, *known_classes}
    while _is_wrapped(folders, source, known):
        if source.is_dir():
            logger.info("Taking the classes from inside the only folder, %s", folders[0][0])
        folders = [parts[1:] for parts in folders]
    _refuse_doubtful_folders(folders, source, known)
    return [_class_name(parts[0]) if parts else None for parts in folders]


def _refuse_doubtful_folders(folders: list[list[str]], source: Path, known: set[str]) -> None:
    top = sorted({parts[0] for parts in folders if parts})
    is_nested = any(len(parts) > 1 for parts in folders)
    if (is_nested or len(top) > 1) and {name.lower() for name in top} <= _SPLIT_FOLDERS:
        raise DataError(
            f"the folders {some(top)} in {source} are splits, not classes; "
            "extract the training folder, then the others with --like"
        )
    if is_nested and len(top) == 1 and _class_name(top[0]) not in known:
        raise DataError(
            f"{source} has images beside its only folder, {top[0]}, which may be a class or hold "
            "the classes; name that folder itself, or move the images"
        )
    spellings: dict[str, str] = {}
    for name in map(_class_name, top):
        if (first := spellings.setdefault(_loosely(name), name)) != name:
            raise DataError(
                f"the folders '{first}' and '{name}' may be one class; join or rename them"
            )


def _is_wrapped(folders: list[list[str]], source: Path, known_classes: set[str]) -> bool:
    if not all(folders) or len({parts[0] for parts in folders}) > 1:
        return False
    only = folders[0][0]
    if _class_name(only) in known_classes:
        return False
    zipped_under_its_name = source.is_file() and only == source.stem
    return zipped_under_its_name or any(len(parts) > 1 for parts in folders)


def labels_from_csv(paths: Sequence[str], csv_path: Path) -> list[str | None]:
    entries = match(read_lookup(csv_path, PATH_COLUMNS, _LABEL_COLUMNS), paths)
    _refuse_doubtful_labels([entry for entry in entries if entry], csv_path)
    return [
        None if entry is None or entry.value in _NO_LABEL else _class_name(entry.value)
        for entry in entries
    ]


def _refuse_doubtful_labels(entries: list[Entry], csv_path: Path) -> None:
    spellings: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.line):
        where = f"{csv_path}, line {entry.line}"
        if entry.value in _SPREADSHEET_BLANKS:
            raise DataError(
                f"{where}: '{entry.value}' may be a class or a missing label; "
                "leave the cell empty if it is missing, or else rename the class"
            )
        first = spellings.setdefault(_loosely(_class_name(entry.value)), entry)
        if _class_name(first.value) != _class_name(entry.value):
            raise DataError(
                f"{where}: '{entry.value}' differs from '{first.value}' on line {first.line} "
                "only in case, spacing or a stray character; spell each class one way"
            )


def _loosely(name: str) -> str:
    visible = filter(str.isprintable, unicodedata.normalize("NFKC", name).casefold())
    return "".join(visible).replace(" ", "").rstrip(".")


def _class_name(name: str) -> str:
    # macOS stores accents apart from their letters.
    return short_name(unicodedata.normalize("NFC", name))
