"""Where files go, and how they get there whole."""

import hashlib
import itertools
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

OUTPUT_FOLDER = Path("arff_out")

StrPath = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    """Return a folder of the cache, which ECG2ARFF_CACHE moves."""
    root = os.environ.get("ECG2ARFF_CACHE") or user_cache_path("ecg2arff", appauthor=False)
    folder = Path(root) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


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


def free_path(folder: Path, stem: str, suffix: str, usable: Callable[[Path], bool]) -> Path:
    """Return the first of stem, stem-2, stem-3... that `usable` accepts."""
    stem = re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:120]
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(filter(usable, (folder / f"{stem}{number}{suffix}" for number in numbers)))


def run_folder(parent: Path, stem: str, key: str, record: str) -> Path:
    """Return `stem` in `parent`, numbered past folders whose `record` file lacks this run's key."""

    def is_free_or_same_run(folder: Path) -> bool:
        file = folder / record
        return key.encode() in file.read_bytes() if file.is_file() else not folder.exists()

    return free_path(parent, stem, "", is_free_or_same_run)


def check_report_folder(folder: Path, record: str) -> None:
    """A report may replace only one of its kind, which its `record` file shows."""
    if (folder / "report.html").exists() and not (folder / record).exists():
        raise FileExistsError(0, "holds another kind of report; choose another -o", str(folder))


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def fingerprint(*parts: object) -> str:
    """Return a short, stable digest of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]
