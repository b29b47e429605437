"""The recordings in a folder, a zip or a list."""

import itertools
import logging
import os
import posixpath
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

from ..errors import DataError, OptionError, RecordingError, count, some
from ..files import OUTPUT_FOLDER, StrPath
from ..ownership import outputs_in
from .csv_signals import CsvSignal
from .dicom_files import DicomWaveform
from .digitised_files import CSV_SUFFIX, OVERLAY_SUFFIX, DigitisedRecord
from .machine_files import EdfFile, ScpFile, XmlFile
from .memory import or_its_error
from .picture_files import PictureFile
from .recording import Beside, Recording
from .wfdb_records import WfdbRecord

logger = logging.getLogger(__name__)

FORMATS: list[type[Recording]] = [
    PictureFile,
    DigitisedRecord,
    WfdbRecord,
    DicomWaveform,
    XmlFile,
    ScpFile,
    EdfFile,
    CsvSignal,
]
MAX_FILE_BYTES = 500_000_000
MAX_DEPTH = 50
_HEAD_BYTES = 4096
Images = StrPath | Iterable[StrPath]
_NO_RECORDINGS = (
    ".arff", ".arff.gz", ".rows.csv", ".copies.csv", ".ranking.csv", "folds.csv", ".safetensors",
    ".model", ".json", ".html", ".md", ".tex", ".log", ".py", ".pyc", ".ipynb", ".r",
    ".docx", ".xlsx",
)  # fmt: skip
_LITTER = {
    "__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information",
}  # fmt: skip


def _alone(name: str) -> bytes:
    raise RecordingError("no such file")


@dataclass(frozen=True)
class RecordingFile:
    """`path` is relative to the source, with forward slashes. `read` raises RecordingError.

    It returns all bytes, or as many as it is asked for. `page` is the one that the user chose,
    should the file have several.
    """

    path: str
    read: Callable[..., bytes]
    beside: Beside = _alone
    page: int | None = None

    def open(self) -> Recording:
        """A name that tells no format, as an upload may have, is taken for a picture's."""
        if header := self._header():
            return header.open()
        data = self.read()
        claimed = (k for k in FORMATS if k.claims(self.path, lambda: data[:_HEAD_BYTES]))
        named = (k for k in FORMATS if self.path.lower().endswith(k.SUFFIXES))
        return next(itertools.chain(claimed, named), PictureFile).opened(
            data, self.page, self.beside
        )

    def _header(self) -> "RecordingFile | None":
        """Return the WFDB header that stands for this file of samples, or this CSV of ours."""
        is_part = self.path.lower().endswith(WfdbRecord.PART_SUFFIXES)
        if not is_part and not self.path.endswith(CSV_SUFFIX):
            return None
        name = f"{PurePosixPath(self.path).stem}.hea"
        data = or_its_error(self.beside, name)
        if isinstance(data, RecordingError):
            if is_part:
                raise RecordingError("needs its .hea file beside it, for its leads, rate and units")
            return None
        is_its_own = is_part or DigitisedRecord.claims(name, lambda: data)
        return replace(self, path=name, read=lambda: data) if is_its_own else None

    def source_path(self) -> str | None:
        """Return its path under the name of the file that `digitize` or `render` made it from."""
        (kind, _), (folder, name) = self.claimed(), posixpath.split(self.path)
        head = or_its_error(self.read, _HEAD_BYTES)
        source = kind.source_name(name, head) if kind and isinstance(head, bytes) else None
        return posixpath.join(folder, source) if source else None

    def claimed(self) -> tuple[type[Recording] | None, bool]:
        """Return the format that it may have, and whether that is sure."""
        for kind in FORMATS:
            try:
                verdict = kind.claims(self.path, partial(self.read, _HEAD_BYTES))
            except RecordingError:
                verdict = None if self.path.lower().endswith(kind.SUFFIXES) else False
            if verdict is not False:
                return kind, bool(verdict)
        return None, False


class Listing(NamedTuple):
    """`others` are the paths of the files that are of no type that we read.

    All paths lie inside `root`.
    """

    files: list[RecordingFile]
    others: list[str]
    root: Path


@contextmanager
def open_recordings(
    given: Images, page: int | None = None, sheets: bool | None = None
) -> Iterator[Listing]:
    """Yield the images of a folder, a zip or a single file, sorted by path; or those listed.

    If `sheets` is true or false, a folder's recordings of the other kind count as other files.
    """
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
        elif _on_disk(source.name, source).claimed()[0] or _is_named_like_one(source):
            yield Listing([replace(_on_disk(source.name, source), page=page)], [], source)
            return
        else:
            files = list(_members(stack.enter_context(_open_zip(source))))
        images, others = _sorted_out(sorted(files, key=lambda file: file.path), sheets)
        if not images:
            found = f", only {some(others, 3)}" if others else ""
            kinds = {
                True: "pictures or PDFs",
                False: "signal files",
                None: "pictures, PDFs or signal files",
            }
            raise DataError(f"{source} holds no {kinds[sheets]}{found}")
        if others:
            logger.info("Ignoring %s: %s", count(len(others), "other file"), some(others, 3))
        yield Listing([replace(file, page=page) for file in images], others, source)


def source_paths(files: Iterable[RecordingFile]) -> dict[str, str]:
    return {file.path: source for file in files if (source := file.source_path())}


@contextmanager
def open_one(path: StrPath, page: int | None = None) -> Iterator[RecordingFile]:
    """Yield a file, or the only recording of a folder or zip."""
    with open_recordings(path, page) as (files, *_):
        if len(files) > 1:
            raise DataError(f"{path} holds {len(files):,} ECGs; give one")
        yield files[0]


def _sorted_out(
    files: list[RecordingFile], sheets: bool | None
) -> tuple[list[RecordingFile], list[str]]:
    """Return the recordings and the other files. A WFDB record's header stands for its parts."""
    claims = {file.path: file.claimed() for file in files}
    digitised = {_stem(path) for path, (kind, _) in claims.items() if kind is DigitisedRecord}
    for path, (kind, _) in claims.items():
        if _stem(path) in digitised and path.endswith((CSV_SUFFIX, OVERLAY_SUFFIX)):
            claims[path] = None, False
        if kind and kind is not DicomWaveform and sheets not in (None, kind.IS_SHEET):
            claims[path] = None, False
    pictures = {_stem(path) for path, (kind, _) in claims.items() if kind and kind.IS_SHEET}
    headers = {_stem(path) for path, (kind, _) in claims.items() if kind is WfdbRecord} | digitised
    recordings, others, shadowed = [], [], []
    for file in files:
        kind, is_sure = claims[file.path]
        # Among pictures, an XML or CSV file that names no leads is their metadata.
        if kind is None or (pictures and not is_sure):
            others += [] if _stem(file.path) in headers else [file.path]
        elif not kind.IS_SHEET and _stem(file.path) in pictures:
            shadowed.append(file.path)
        else:
            recordings.append(file)
    if shadowed:
        signals = count(len(shadowed), "signal file")
        logger.info(
            "Taking the picture, and not the %s of the same name: %s", signals, some(shadowed, 3)
        )
    return recordings, others


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _is_named_like_one(path: Path) -> bool:
    return path.name.lower().endswith((*WfdbRecord.PART_SUFFIXES, *CsvSignal.SUFFIXES))


def _on_disk(name: str, path: Path) -> RecordingFile:
    return RecordingFile(
        name, partial(_read_file, path), lambda part: _read_file(path.parent / part)
    )


def _listed(paths: list[Path], page: int | None) -> Listing:
    if not paths:
        raise DataError("the list of images is empty")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    files = (_on_disk(path.relative_to(root).as_posix(), path) for path in paths)
    return Listing([replace(file, page=page) for file in files], [], root)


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
            yield _on_disk(prefix + entry.name, entry)


def _read_file(path: Path, most: int = -1) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise RecordingError("not a regular file")
        _check_size(status.st_size)
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise RecordingError(os.strerror(error.errno or 0).lower()) from None


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        # macOS writes UTF-8 names without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except zipfile.BadZipFile:
        raise DataError(f"{path} is not a folder, an image or a whole zip file") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} has file names that are not UTF-8; unzip it first") from None


def _members(archive: zipfile.ZipFile) -> Iterator[RecordingFile]:
    members: dict[str, zipfile.ZipInfo] = {}

    def beside(folder: tuple[str, ...], name: str) -> bytes:
        member = members.get("/".join([*folder, name]))
        return _read_member(archive, member) if member else _alone(name)

    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        parts = PurePosixPath(name.lstrip("/")).parts
        if name.endswith("/") or any(map(_is_litter, parts)) or OUTPUT_FOLDER.name in parts:
            continue
        if member.flag_bits & 1:
            raise DataError(f"{archive.filename} has a password; unzip it first")
        members[path := "/".join(parts)] = member
        yield RecordingFile(
            path, partial(_read_member, archive, member), partial(beside, parts[:-1])
        )


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int = MAX_FILE_BYTES
) -> bytes:
    _check_size(member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(most)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, OSError) as error:
        raise RecordingError(f"cannot be unzipped: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise RecordingError(
            f"{size / 1e6:,.0f} MB, over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB"
        )
