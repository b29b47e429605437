"""Matching the lines of a user's spreadsheet to the images they name."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..errors import DataError, count, some
from .spreadsheets import Entry, Lookup, Wanted, unknown_heading

logger = logging.getLogger(__name__)

PATH_COLUMNS = ("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "name")


def match(
    lookup: Lookup, wanted: Wanted, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Entry | None]:
    """Return the entry that names each path of both lists, or None where there is none.

    An entry may give the path, its last parts, a longer path that ends in it, or any of those
    without the extension. Lines without an image and images without a line are each harmless
    alone; together they point to a misspelling, which is an error.
    """
    paths = [*required, *optional]
    among_required = _PathIndex(required)
    among_all = _PathIndex(paths) if optional else among_required
    matched: list[Entry | None] = [None] * len(paths)
    strays = []
    for entry in lookup.entries:
        found = among_all.find(entry.key)
        if len(found) > 1:  # as for scan.jpg and scan.txt, named without the extension
            found = among_required.find(entry.key) or found
        where = f"{lookup.path}, line {entry.line}"
        if len(found) > 1:
            candidates = some(paths[position] for position in found)
            raise DataError(f"{where}: {entry.key} could be any of {candidates}; give the path")
        if not found:
            if lookup.key_column is None and _may_be_header(entry, lookup):
                if not wanted.includes(entry.value):
                    raise unknown_heading(lookup.path, entry.value, wanted)
            else:
                strays.append(entry)
            continue
        earlier = matched[found[0]]
        if earlier and not wanted.same(earlier.value, entry.value):
            raise DataError(
                f"{where}: {entry.key} is given as '{entry.value}' here "
                f"and as '{earlier.value}' on line {earlier.line}"
            )
        matched[found[0]] = entry

    unlisted = [path for path, entry in zip(required, matched, strict=False) if entry is None]
    if strays and unlisted:
        raise DataError(
            f"{lookup.path}, line {strays[0].line}: nothing matches '{strays[0].key}', "
            f"while no line names {some(unlisted, 3)}; check the spelling"
        )
    if not any(matched):
        raise DataError(f"{lookup.path} names none of {some(paths, 3)}")
    if strays:
        logger.warning(
            "%s has %s with no match here: %s",
            lookup.path,
            count(len(strays), "line"),
            some(entry.key for entry in strays),
        )
    return matched


def _may_be_header(entry: Entry, lookup: Lookup) -> bool:
    first, *others = lookup.entries
    names_a_file = bool(PurePosixPath(entry.key).suffix)
    return entry is first and not names_a_file and all(one.value != first.value for one in others)


class _PathIndex:
    def __init__(self, paths: Sequence[str]) -> None:
        self._exact = {path: position for position, path in enumerate(paths)}
        self._whole: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, path in enumerate(paths):
            parts = _parts(path)
            for form in {parts, (*parts[:-1], PurePosixPath(parts[-1]).stem)}:
                self._whole[form].append(position)
                for start in range(1, len(form)):
                    self._endings[form[start:]].append(position)

    def find(self, key: str) -> list[int]:
        if key in self._exact:
            return [self._exact[key]]
        parts = _parts(key)
        for start in range(len(parts)):
            if parts[start:] in self._whole:
                return self._whole[parts[start:]]
            if start == 0 and parts in self._endings:
                return self._endings[parts]
        return []


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")).parts
