"""The one rule for files that exist: we replace only what we can show that we wrote, and no input.

An ARFF file, a model or a heat map shows that by its content. Tables, plots and pages cannot, so
their folder gets a hidden list of their digests.
"""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .errors import OptionError
from .files import (
    OUTPUT_FOLDER,
    check_writable,
    file_digest,
    named_in_errors,
    numbered_paths,
    write_text,
)

PREVIEWS, DRAWN, DIGITISED = "previews", "render", "digitize"
HEATMAP_MARK, _REPORT_MARK = "ecg2arff explain", "<footer>Made by ecg2arff."
_SELECTION_PLOT = re.compile(r"\.(convergence|ranking)\.(png|pdf)$")
_LIST_FORMAT = 1
_LIST_NAME, _LOCK_NAME = ".ecg2arff-{}.json", ".ecg2arff.lock"
_LEADS_OUTSIDE = re.compile(r"^[/\\]|^\w:|(^|[/\\])\.\.([/\\]|$)")


class _List(NamedTuple):
    """`files` has the digests that each may have, and `sources` that of each stem's input."""

    key: str
    files: dict[str, list[str]]
    sources: dict[str, str]


def check_replaceable(
    path: Path, is_ours: Callable[[Path], bool], inputs: Iterable[Path] = ()
) -> None:
    if not path.exists():
        return
    if _is_among(path, inputs):
        raise OptionError(f"this would overwrite the input {path}; choose another output")
    if not path.is_file() or (path.stat().st_size and not is_ours(path)):
        raise OptionError(
            f"this would overwrite {path}, which this command did not write or which was changed "
            "since; choose another output, or move that file"
        )


def check_outside(folder: Path, source: Path, option: str) -> None:
    check_writable(folder)
    place, source = folder.resolve(), source.resolve()
    if place.is_relative_to(source) and OUTPUT_FOLDER.name not in place.relative_to(source).parts:
        raise OptionError(f"{option} must lie outside the images, or its files would join them")


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    """By identity and not by name, since links exist and disks may ignore case."""
    return path.exists() and any(other.exists() and other.samefile(path) for other in others)


@dataclass(frozen=True)
class OutputFolder:
    """The files of one `kind` of output in a folder, which may hold anything else beside them."""

    path: Path
    kind: str
    inputs: Iterable[Path] = ()

    @classmethod
    def claim(cls, parent: Path, stem: str, kind: str, key: str) -> Path:
        """Return the first of stem, stem-2... that is new, or holds the run `key` untouched."""
        parent.mkdir(parents=True, exist_ok=True)

        def is_won(folder: "OutputFolder") -> bool:
            try:
                folder.path.mkdir()  # which only one of several runs can do
            except FileExistsError:
                earlier_key, files, _ = _read_list(folder._list_path)
                present = (folder.path / name for name in files if (folder.path / name).exists())
                return earlier_key == key and all(map(folder._ownership(), present))
            folder._write_list(_List(key, {}, {}))
            return True

        return next(path for path in numbered_paths(parent, stem) if is_won(cls(path, kind)))

    def check(self, names: Iterable[str]) -> None:
        """Raise unless files of these names may be written."""
        check_writable(self.path)
        is_ours = self._ownership()
        for name in names:
            path = self.path / name
            check_writable(path.parent)
            # A picture in a subfolder that is the source is an input too.
            holders = [self.path / folder for folder in Path(name).parents[:-1]]
            is_in_source = any(_is_among(holder, self.inputs) for holder in holders)
            check_replaceable(path, is_ours, [path] if is_in_source else self.inputs)

    @property
    def sources(self) -> dict[str, str]:
        """The SHA-256 of the input behind each stem of its files, where that was recorded."""
        return _read_list(self._list_path).sources

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from adding to the folder meanwhile. It may be nested."""
        from filelock import FileLock

        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.resolve() / _LOCK_NAME, is_singleton=True):
            yield

    @contextmanager
    def filling(
        self, key: str = "", keep_earlier: bool = False, sources: Mapping[str, str] | None = None
    ) -> Iterator[Path]:
        """Yield an empty folder. Its files then move here: all of them, or none if one may not.

        What is left of an earlier run goes, since it would pass for part of this one. With
        `keep_earlier` it stays, and several runs may fill the folder at once.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        with (
            named_in_errors(self.path),
            tempfile.TemporaryDirectory(".part", ".", self.path) as name,
            named_in_errors(self.path, Path(name)),
        ):
            yield (scratch := Path(name))
            made = {
                file.relative_to(scratch).as_posix(): [file_digest(file)]
                for file in scratch.rglob("*")
                if file.is_file()
            }
            with self.locked() if keep_earlier else nullcontext():
                earlier, left = _read_list(self._list_path), []
                if not keep_earlier:
                    is_ours = self._ownership()
                    left = [n for n in earlier.files.keys() - made.keys() if is_ours(self.path / n)]
                self.check([*made, *left])
                # Both are listed meanwhile, so that a run killed here can be repeated.
                both = earlier.files | {n: earlier.files.get(n, []) + made[n] for n in made}
                sources = earlier.sources | dict(sources or {})
                self._write_list(_List(earlier.key, both, sources))
                for file in made:
                    (self.path / file).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / file).replace(self.path / file)
                for file in left:
                    (self.path / file).unlink()
                kept = earlier.files if keep_earlier else {}
                self._write_list(_List(key or earlier.key, kept | made, sources))

    @property
    def _list_path(self) -> Path:
        return self.path / _LIST_NAME.format(self.kind)

    def _ownership(self) -> Callable[[Path], bool]:
        files = _read_list(self._list_path).files
        return lambda path: (
            path.is_file()
            and file_digest(path) in files.get(path.relative_to(self.path).as_posix(), ())
        )

    def _write_list(self, listed: _List) -> None:
        write_text(self._list_path, json.dumps({"format": _LIST_FORMAT, **listed._asdict()}))


def outputs_in(folder: Path, with_previews: bool) -> set[Path]:
    """Return the files and subfolders of ours that could be taken for sheets."""
    listed = {
        folder / name
        for path in folder.glob(_LIST_NAME.format("*"))
        for name in _read_list(path).files
        if not _is_a_recording(name, path.name, with_previews)
    }
    # Those of 0.2.0 are in no list.
    listed.update(path for path in folder.iterdir() if _SELECTION_PLOT.search(path.name))
    if _contains(folder / "report.html", _REPORT_MARK):
        listed |= {folder / name for name in ("plots", "tables", "predictions.csv")}
    return listed | {p for p in folder.glob("*.png") if _contains(p, HEATMAP_MARK, within=200)}


def _is_a_recording(name: str, list_name: str, with_previews: bool) -> bool:
    """Of a digitised sheet's files, only the picture is not."""
    if list_name == _LIST_NAME.format(DIGITISED):
        return not name.endswith(".png")
    if list_name == _LIST_NAME.format(PREVIEWS):
        return not with_previews
    return list_name == _LIST_NAME.format(DRAWN)


def _contains(path: Path, mark: str, within: int = -1) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return mark.encode() in file.read(within)
    return False


def _read_list(path: Path) -> _List:
    """Without a whole list nothing can be shown to be ours, nor can anything outside."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads(path.read_bytes())
        files = {
            name: list(digests)
            for name, digests in record["files"].items()
            if not _LEADS_OUTSIDE.search(name)
        }
        return _List(record["key"], files, dict(record.get("sources", {})))
    return _List("", {}, {})
