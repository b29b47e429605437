"""Each image's class: from its folder, or from a spreadsheet.

Where a name is doubtful, `named` settles it: the classes that the user has spelled out, in
--merge, --drop or the file of --like.
"""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..classes import KHAN_CLASSES, short_name
from ..errors import DataError, FormatError, some
from ..text import identifier
from .spreadsheets import BLANKS, Entry, Line, Matched, Spreadsheet, is_blank

logger = logging.getLogger(__name__)

CLASS_HEADINGS = ("label", "class", "diagnosis", "diagnoses", "category", "target")
_FLAG = re.compile(r"[01]([.,]0+)?")
# Commas and the like may be part of a name.
_SURE_SEPARATORS, _SEPARATORS = r"[;|\n]", r"[;|\n,+&/]| and "
SPLIT_NAME = re.compile(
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
    splits = sum(bool(SPLIT_NAME.fullmatch(name)) for name in top)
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
    classlike = [n for n in shared if not SPLIT_NAME.fullmatch(n) and not _NUMBERED.fullmatch(n)]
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
    matched: Matched, target: str | None, named: Collection[str] = ()
) -> list[str | None] | None:
    """`target` is COLUMN or COLUMN=VALUE. Without one, return None if no column holds classes."""
    spreadsheet, (name, has_value, value) = matched.spreadsheet, (target or "").partition("=")
    column = spreadsheet.column(name) if target else _class_column(spreadsheet)
    if column is None:
        marked = _one_hot(matched)
        return None if marked is None else labels_from_cells(marked, spreadsheet.name, named)
    if has_value:
        return _whether_listed(matched, column, value, named)
    cells = matched.cells(column, _without_zeros)
    _refuse_lists(
        cells,
        spreadsheet.name,
        spreadsheet.header[column] if spreadsheet.header else "label",
        named,
    )
    return labels_from_cells(cells, spreadsheet.name, named)


def _class_column(spreadsheet: Spreadsheet) -> int | None:
    if not (columns := spreadsheet.headed(CLASS_HEADINGS)):
        return None if spreadsheet.header else 1
    if len(columns) > 1 and len(usual := spreadsheet.headed(CLASS_HEADINGS[:1])) == 1:
        logger.info("Taking the column '%s' of %s", spreadsheet.header[usual[0]], spreadsheet.name)
        return usual[0]
    return spreadsheet.only_one(columns, "the labels, unless --target names one")


def _one_hot(matched: Matched) -> list[Entry] | None:
    """Return nothing unless all other columns, of which there are several, hold only 0 and 1."""
    spreadsheet = matched.spreadsheet
    columns = [
        column
        for column, name in enumerate(spreadsheet.header)
        if name and column != spreadsheet.key
    ]
    if len(columns) < 2 or not all(
        _FLAG.fullmatch(o.cells[c]) for o in spreadsheet.lines for c in columns
    ):
        return None
    lines = {}
    for line in spreadsheet.lines:
        marked = [
            spreadsheet.header[column] for column in columns if line.cells[column].startswith("1")
        ]
        if len(marked) != 1:
            raise FormatError(
                f"{spreadsheet.name}, line {line.number}: {line.cells[spreadsheet.key]} has a 1 "
                f"under {some(marked) or 'no heading'}, so the columns may not be classes, of "
                "which it has one; choose one with --target COLUMN"
            )
        lines[line.number] = Line(line.number, [*line.cells, *marked])
    logger.info(
        "Taking the columns %s of %s for classes",
        some(spreadsheet.header[c] for c in columns),
        spreadsheet.name,
    )
    return Matched(
        spreadsheet, [[lines[one.number] for one in own] for own in matched.lines]
    ).cells(-1, str)


def _items(text: str, separators: str = _SEPARATORS) -> set[str]:
    """Also takes a list as Python or R prints it."""
    return {identifier(item.strip(" []'\"")) for item in re.split(separators, text)} - {""}


def _refuse_lists(cells: Sequence[Entry], file: str, column: str, named: Collection[str]) -> None:
    """Beside a comma or a plus, only an item that also stands in another cell shows a list."""
    items = {cell.text: _items(cell.text) for cell in cells if not is_blank(cell.text)}
    uses = Counter(item for own in set(map(frozenset, items.values())) for item in own)
    for line, text in sorted(cells):
        if len(own := items.get(text, ())) < 2 or _class_name(text) in named:
            continue
        if len(_items(text, _SURE_SEPARATORS)) > 1 or all(uses[item] > 1 for item in own):
            example = re.split(_SEPARATORS, text)[0].strip(" []'\"")
            raise DataError(
                f"{file}, line {line}: '{text}' lists several findings, and a sheet has one class; "
                f'choose one to look for, as in --target "{column}={example}". If each such cell '
                "is a class, name it in --merge"
            )


def _whether_listed(
    matched: Matched, column: int, value: str, named: Collection[str]
) -> list[str | None]:
    """A recording may have a line for each finding. `value` may give alternatives, parted by ;."""
    wanted, name = _items(value, _SURE_SEPARATORS), matched.spreadsheet.header[column]
    texts = [{line.cells[column] for line in own} for own in matched.lines]
    listed = [
        {
            item
            for text in own
            if not is_blank(text)
            for by in (_SURE_SEPARATORS, _SEPARATORS)
            for item in _items(text, by)
        }
        for own in texts
    ]
    found = Counter(item for own in listed for item in sorted(own))
    # A test set may well have no case, and its training file has named the classes.
    if "yes" not in named and (absent := sorted(wanted - found.keys()) or ([] if wanted else [""])):
        commonest = some((item for item, _ in found.most_common()), 15) or "nothing"
        raise DataError(
            f"no cell under {name} in {matched.spreadsheet.name} lists '{absent[0]}'; "
            f"they list {commonest}"
        )
    near = [
        i
        for i in found
        if i not in wanted and any(re.search(rf"\b{re.escape(w)}\b", i) for w in wanted)
    ]
    if near := [item for item in near if not wanted & _items(item)]:
        logger.warning("These count as no, since they are not exactly %s: %s", value, some(near))
    return [("yes" if own & wanted else "no") if own else None for own in listed]


def labels_from_cells(
    cells: Sequence[Entry], file: str, named: Collection[str]
) -> list[str | None]:
    first_lines: dict[str, int] = {}
    for line, text in sorted(cells):
        if text in BLANKS:
            raise DataError(
                f"{file}, line {line}: '{text}' may be a class or a missing label; "
                "leave the cell empty if it is missing, or else rename the class"
            )
        if not is_blank(text):
            first_lines.setdefault(text, line)
    classes = _classes(first_lines, named)
    if pair := _look_alike(first_lines, classes, named):
        first, second = pair
        raise DataError(
            f"{file}, line {first_lines[second]}: '{second}' differs from '{first}' on line "
            f"{first_lines[first]} only in case, spacing, zeros or a stray character; spell each "
            "class one way, or if they differ name both in --merge"
        )
    return [classes.get(cell.text) for cell in cells]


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
