"""Each image's class: from its folder, or from a spreadsheet.

Where a name is doubtful, `named` settles it: the classes that the user has spelled out, in
--merge, --drop or the file of --like.
"""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..classes import KHAN_CLASSES, short_name
from ..errors import DataError, some
from ..text import identifier
from .spreadsheets import PATH_COLUMNS, Entry, Wanted, match, read_lookup

logger = logging.getLogger(__name__)

_HEADINGS = ("label", "class", "diagnosis", "category", "target")
_NO_LABEL = ("", "?")
_SPREADSHEET_BLANKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_SPLIT = re.compile(
    r"(.*[ _.-])?(train(ing)?|test(ing)?|val(id(ation)?)?|dev|hold[ _-]?out|fold)"
    r"[ _-]?(set|data|images|split)?[ _-]?\d*",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"(p|pt|pat|patient|s|subject|id|case|record)[ _-]?\d+|.*\d\d\d.*|\d\d", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def labels_from_folders(
    paths: Sequence[str], source: Path, named: Collection[str] = ()
) -> list[str | None]:
    """Label each image by its top folder, looking past a lone folder that wraps the classes."""
    folders = [path.split("/")[:-1] for path in paths]
    known = {*KHAN_CLASSES, *named}
    while _is_wrapped(folders, source, known):
        if source.is_dir():
            logger.info("Taking the classes from inside the only folder, %s", folders[0][0])
        folders = [parts[1:] for parts in folders]
    top = sorted({parts[0] for parts in folders if parts})
    if not known & set(map(_class_name, top)):
        _refuse_folders_that_are_no_classes(folders, top, source)
    classes = _classes(top, named)
    if pair := _look_alike(top, classes, named):
        raise DataError(
            f"the folders '{pair[0]}' and '{pair[1]}' may be one class; join or rename them, or "
            "if they differ name both in --merge"
        )
    return [classes[parts[0]] if parts else None for parts in folders]


def folders_beside_the_classes(
    others: Sequence[str], paths: Sequence[str], labels: Sequence[str | None]
) -> list[str | None]:
    """Return the class that each of the `others` would have, were it an image."""
    example = next(
        ((path, label) for path, label in zip(paths, labels, strict=True) if label), None
    )
    if example is None:
        return [None] * len(others)
    folders = example[0].split("/")[:-1]
    names = [_without_zeros(_class_name(folder)) for folder in folders]
    wrapper = "".join(f"{one}/" for one in folders[: names.index(_without_zeros(example[1]))])
    inside = (path.removeprefix(wrapper) if path.startswith(wrapper) else "" for path in others)
    return [_class_name(path.partition("/")[0]) if "/" in path else None for path in inside]


def _refuse_folders_that_are_no_classes(
    folders: list[list[str]], top: list[str], source: Path
) -> None:
    is_nested = any(len(parts) > 1 for parts in folders)
    splits = sum(bool(_SPLIT.fullmatch(name)) for name in top)
    have_split_names = splits > 1 or (is_nested and splits == len(top))
    if have_split_names or _hold_the_same_classes(folders):
        raise DataError(
            f"the folders {some(top)} in {source} seem to be splits, not classes; extract the "
            "training folder, then the others with --like. If they are classes, name one in "
            f"--merge, as in --merge '{top[0]}={top[0]}'"
        )
    if is_nested and len(top) == 1:
        raise DataError(
            f"{source} has images beside its only folder, {top[0]}, which may be a class or hold "
            "the classes; name that folder itself, or move the images"
        )


def _hold_the_same_classes(folders: list[list[str]]) -> bool:
    """Classes may share subfolders for splits, years or numbered patients, but hardly others."""
    inner = defaultdict(set)
    for parts in filter(None, folders):
        inner[parts[0]].add(parts[-1] if len(parts) > 1 else "")
    if len(inner) < 2:
        return False
    shared = set.intersection(*inner.values()) - {""}
    classlike = [n for n in shared if not _SPLIT.fullmatch(n) and not _NUMBERED.fullmatch(n)]
    return len(classlike) > max(1, max(map(len, inner.values())) / 2)


def _is_wrapped(folders: list[list[str]], source: Path, known_classes: set[str]) -> bool:
    if not all(folders) or len({parts[0] for parts in folders}) > 1:
        return False
    only = folders[0][0]
    if _class_name(only) in known_classes:
        return False
    zipped_under_its_name = source.is_file() and only == source.stem
    return zipped_under_its_name or any(len(parts) > 1 for parts in folders)


def labels_from_spreadsheet(
    paths: Sequence[str], file: Path, named: Collection[str] = (), others: Sequence[str] = ()
) -> list[str | None]:
    """Also return the labels of the `others`, files that need have no line."""
    wanted = Wanted(_HEADINGS, usual_decides=True, one_hot=True, meaning=_without_zeros)
    entries = match(read_lookup(file, PATH_COLUMNS, wanted), wanted, paths, others)
    firsts: dict[str, Entry] = {}
    for entry in sorted(filter(None, entries), key=lambda entry: entry.line):
        if entry.value in _SPREADSHEET_BLANKS:
            raise DataError(
                f"{file}, line {entry.line}: '{entry.value}' may be a class or a missing label; "
                "leave the cell empty if it is missing, or else rename the class"
            )
        if entry.value not in _NO_LABEL:
            firsts.setdefault(entry.value, entry)
    classes = _classes(firsts, named)
    if pair := _look_alike(firsts, classes, named):
        first, second = (firsts[spelling] for spelling in pair)
        raise DataError(
            f"{file}, line {second.line}: '{second.value}' differs from '{first.value}' on line "
            f"{first.line} only in case, spacing, zeros or a stray character; spell each class "
            "one way, or if they differ name both in --merge"
        )
    return [classes.get(entry.value) if entry else None for entry in entries]


def _classes(spellings: Iterable[str], named: Collection[str]) -> dict[str, str]:
    """Return each spelling's class. A number is spelled as it was named, or else most briefly."""
    names = {spelling: _class_name(spelling) for spelling in spellings}
    by_value: dict[str, str] = {}
    for name in (*sorted(named, key=len), *sorted(names.values(), key=len)):
        by_value.setdefault(_without_zeros(name), name)
    return {
        spelling: name if name in named else by_value[_without_zeros(name)]
        for spelling, name in names.items()
    }


def _without_zeros(name: str) -> str:
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else name


def _look_alike(
    spellings: Iterable[str], classes: dict[str, str], named: Collection[str]
) -> tuple[str, str] | None:
    """Return two spellings of different classes that may be meant as one."""
    alike: dict[str, list[str]] = defaultdict(list)
    for spelling in spellings:
        earlier = alike[identifier(classes[spelling]).replace(" ", "").rstrip(".")]
        for other in earlier:
            pair = {classes[other], classes[spelling]}
            if len(pair) > 1 and not pair <= set(named):
                return other, spelling
        earlier.append(spelling)
    return None


def _class_name(name: str) -> str:
    # macOS stores accents apart from their letters.
    return short_name(unicodedata.normalize("NFC", name))
