"""The recordings in a folder, a zip or a list."""

import logging
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import DataError, ImageError, OptionError, count, some
from ..files import OUTPUT_FOLDER, StrPath
from ..ownership import outputs_in
from .picture_files import PictureFile
from .recording import Recording

logger = logging.getLogger(__name__)

FORMATS: list[type[Recording]] = [PictureFile]
MAX_FILE_BYTES = 500_000_000
MAX_DEPTH = 50
Images = StrPath | Iterable[StrPath]
_NO_RECORDINGS = (
    ".arff", ".arff.gz", ".rows.csv", ".copies.csv", ".ranking.csv", "folds.csv", ".safetensors",
    ".model", ".json", ".html", ".md", ".tex", ".log", ".py", ".pyc", ".ipynb", ".r",
    ".docx", ".xlsx",
)  # fmt: skip
_LITTER = {
    "__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information",
}  # fmt: skip


@dataclass(frozen=True)
class RecordingFile:
    """`path` is relative to the source, with forward slashes. `read` raises ImageError.

    `page` is the one asked for, should the file have several.
    """

    path: str
    read: Callable[[], bytes]
    page: int | None = None

    def open(self) -> Recording:
        """A name that tells no format, as an upload may have, is taken for a picture's."""
        return (_format_of(self.path) or PictureFile)(self.read(), self.page)


class Listing(NamedTuple):
    """`others` are the paths of the files that are of no type that we read.

    All paths lie inside `root`.
    """

    images: list[RecordingFile]
    others: list[str]
    root: Path


@contextmanager
def open_images(given: Images, page: int | None = None) -> Iterator[Listing]:
    """Yield the images of a folder, a zip or a single file, sorted by path; or those listed."""
    if page is not None and page < 1:
        raise OptionError(f"--page counts from 1, so it cannot be {page}")
    if not isinstance(given, str | PathLike):
        yield _listed([Path(os.path.abspath(path)) for path in given], page)  # noqa: PTH100
        return
    source = Path(given)
    with ExitStack() as stack:
        if source.is_dir():
            files = list(_walk(source, "", frozenset(), frozenset()))
        elif not source.exists():
            raise DataError(f"{source} does not exist")
        elif _format_of(source.name):
            files = [RecordingFile(source.name, partial(_read_file, source))]
        else:
            files = list(_members(stack.enter_context(_open_zip(source))))
        files.sort(key=lambda file: file.path)
        images = [replace(file, page=page) for file in files if _format_of(file.path)]
        others = [file.path for file in files if not _format_of(file.path)]
        if not images:
            found = f", only {some(others, 3)}" if others else ""
            kinds = " or ".join(kind.NAME for kind in FORMATS)
            raise DataError(f"{source} holds no {kinds} files{found}")
        if others:
            logger.info("Ignoring %s: %s", count(len(others), "non-image file"), some(others, 3))
        yield Listing(images, others, source)


def _listed(paths: list[Path], page: int | None) -> Listing:
    if not paths:
        raise DataError("the list of images is empty")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    files = (
        RecordingFile(p.relative_to(root).as_posix(), partial(_read_file, p), page) for p in paths
    )
    return Listing(list(files), [], root)


def _format_of(path: str) -> type[Recording] | None:
    return next((kind for kind in FORMATS if path.lower().endswith(kind.SUFFIXES)), None)


def may_be_a_recording(path: str) -> bool:
    return not path.lower().endswith(_NO_RECORDINGS)


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _walk(
    folder: Path, prefix: str, ancestors: frozenset[Path], outputs: frozenset[Path]
) -> Iterator[RecordingFile]:
    """Our own plots and previews are no sheets, unless the previews are the source itself."""
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    if len(ancestors) > MAX_DEPTH:
        top = prefix.partition("/")[0]
        raise DataError(f"the folders in {top} are nested over the limit of {MAX_DEPTH} deep")
    outputs |= outputs_in(folder, with_previews=bool(prefix))
    for entry in folder.iterdir():
        if _is_litter(entry.name) or entry in outputs or entry.name == OUTPUT_FOLDER.name:
            continue
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/", ancestors | {real}, outputs)
        else:
            yield RecordingFile(prefix + entry.name, partial(_read_file, entry))


def _read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ImageError("not a regular file")
        _check_size(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(os.strerror(error.errno or 0).lower()) from None


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        # macOS writes UTF-8 names without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except zipfile.BadZipFile:
        raise DataError(f"{path} is not a folder, an image or a whole zip file") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} has file names that are not UTF-8; unzip it first") from None


def _members(archive: zipfile.ZipFile) -> Iterator[RecordingFile]:
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        parts = PurePosixPath(name.lstrip("/")).parts
        if name.endswith("/") or any(map(_is_litter, parts)) or OUTPUT_FOLDER.name in parts:
            continue
        if member.flag_bits & 1:
            raise DataError(f"{archive.filename} has a password; unzip it first")
        yield RecordingFile("/".join(parts), partial(_read_member, archive, member))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    _check_size(member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(MAX_FILE_BYTES)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError) as error:
        raise ImageError(f"cannot be unzipped: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError(f"{size / 1e6:,.0f} MB, over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB")
