"""Where files go, and how they get there whole."""

import hashlib
import itertools
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

OUTPUT_FOLDER = Path("arff_out")

StrPath = str | os.PathLike[str]


def cache_root() -> Path:
    return Path(os.environ.get("ECG2ARFF_CACHE") or user_cache_path("ecg2arff", appauthor=False))


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        error.strerror = f"{error.strerror}; set ECG2ARFF_CACHE to a folder that can hold the cache"
        raise
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with named_in_errors(path, scratch):
            yield scratch
            scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        if path.is_file() and not path.stat().st_size:  # the claim of `free_path`
            path.unlink()
        raise


@contextmanager
def named_in_errors(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Make an OSError name `path` where it names no file, as on a full disk, or its stand-in."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            error.filename, error.strerror = str(path), error.strerror or str(error)
        elif scratch and Path(error.filename).is_relative_to(scratch):
            error.filename = str(path / Path(error.filename).relative_to(scratch))
        del error.filename2
        raise


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def check_writable(folder: Path) -> None:
    """Raise OSError now, not after an hour's work, if `folder` cannot take files."""
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not existing.is_dir():
        raise NotADirectoryError(0, "is a file, where a folder is needed", str(existing))
    if not os.access(existing, os.W_OK):
        raise PermissionError(0, "cannot be written to", str(existing))


def path_inside(folder: Path, path: str) -> Path:
    """A zip's member may be named so as to lead out of the folder."""
    return folder.joinpath(*("_" if p == ".." else p.replace(":", "_") for p in path.split("/")))


def numbered_paths(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    """Yield stem, stem-2, stem-3..., spelled so that any disk takes them."""
    stem = re.sub(r"[^\w.+-]+", "_", stem).strip("._-")[:120]
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return (folder / f"{stem}{number}{suffix}" for number in numbers)


def free_path(
    folder: Path,
    stem: str,
    suffix: str,
    is_same_run: Callable[[Path], bool] = lambda path: False,
    companions: Callable[[Path], Iterable[Path]] = lambda path: (),
) -> Path:
    """Return the first numbered name that holds this run's earlier result, or is wholly unused.

    An unused one is claimed with an empty file, so that runs started together get one each.
    """
    folder.mkdir(parents=True, exist_ok=True)

    def is_won(path: Path) -> bool:
        if path.exists():
            return is_same_run(path)
        if any(beside.exists() for beside in companions(path)):
            return False
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    return next(filter(is_won, numbered_paths(folder, stem, suffix)))


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def fingerprint(*parts: object) -> str:
    """Return a short, stable digest of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
