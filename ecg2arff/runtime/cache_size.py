"""Keeping the cache within its limit, by removing what was used longest ago.

Nothing is removed that a running command has used, and nothing that ecg2arff did not put there.
"""

import atexit
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ..errors import OptionError
from ..files import cache_root, write_text

GIGABYTE = 10**9
DEFAULT_LIMIT = 10 * GIGABYTE
KINDS = {
    "Features": r"features-v\d+",
    "Prepared ECGs": r"(prepared|inputs)-v\d+|facts|readings|verdicts|copies|converted",
    "Finished folds and selections": "sweeps|shortcuts|fitness",
    "Fine-tuned nets": "tuning",
    "Demo sheets": "sheets",
}
_OWN_FILE = re.compile(
    r"(\d+-\d+-)?[0-9a-f]{20,}(-\w+)?\.(npy|done|running)|\.[0-9a-f]{32}\.part|synthetic-\d+\.png"
)
_LIMIT, _SIZE, _USERS = "ecg2arff-limit", "ecg2arff-size", "ecg2arff-users"
_BLOCK = 4096  # the least that a file takes on most disks
_ROOM = 0.1  # of the limit; made at once, so that not every command has to look through it all
_unrecorded: dict[Path, int] = {}  # bytes that this process has written, by cache


class Entry(NamedTuple):
    last_used: float
    size: int
    path: str
    kind: str


def entries(root: Path) -> Iterator[Entry]:
    for kind, pattern in KINDS.items():
        for top in (one for one in root.glob("*") if re.fullmatch(pattern, one.name)):
            for folder, _, names in os.walk(top):
                for name in filter(_OWN_FILE.fullmatch, names):
                    with suppress(FileNotFoundError):
                        found = os.lstat(path := f"{folder}/{name}")
                        yield Entry(found.st_mtime, _on_disk(found.st_size), path, kind)


def limit_of(root: Path) -> int:
    return _number_in(root / _LIMIT, DEFAULT_LIMIT)


def set_limit(root: Path, gigabytes: float) -> None:
    if not 0 < gigabytes < 1e6:
        raise OptionError(f"--limit takes gigabytes above 0, such as 20, not {gigabytes:g}")
    write_text(root / _LIMIT, str(round(gigabytes * GIGABYTE)))
    trim(root, limit_of(root))


def trim(root: Path, limit: int) -> None:
    found, in_use_since = sorted(entries(root)), _first_user(root)
    size = sum(entry.size for entry in found)
    for entry in found if size > limit else ():
        if size <= (1 - _ROOM) * limit or entry.last_used >= in_use_since:
            break
        Path(entry.path).unlink(missing_ok=True)
        size -= entry.size
    write_text(root / _SIZE, str(size))


def note_use() -> None:
    """Protect what this process uses from now on."""
    if (root := cache_root().absolute()) not in _unrecorded:
        _unrecorded[root] = 0
        with suppress(OSError):
            write_text(root / _USERS / str(os.getpid()), "")


def note_read(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def note_written(size: int) -> None:
    note_use()
    _unrecorded[root := cache_root().absolute()] += _on_disk(size)
    if _unrecorded[root] > GIGABYTE // 4:
        _record(root)


@atexit.register
def release() -> None:
    """End this process's protection, and trim if its files took the cache past the limit."""
    for root in list(_unrecorded):
        with suppress(OSError):
            (root / _USERS / str(os.getpid())).unlink()
            _record(root)
        del _unrecorded[root]


def _record(root: Path) -> None:
    """Keep a running estimate, since looking through a full cache takes seconds."""
    limit = limit_of(root)
    size, _unrecorded[root] = _number_in(root / _SIZE, limit + 1) + _unrecorded[root], 0
    if size > limit:
        trim(root, limit)
    else:
        write_text(root / _SIZE, str(size))


def _first_user(root: Path) -> float:
    """Return when the oldest command that is still running began to use the cache."""
    first = math.inf
    for mark in (root / _USERS).glob("[0-9]*"):
        with suppress(FileNotFoundError):
            if psutil.pid_exists(int(mark.name)):
                first = min(first, mark.stat().st_mtime)
            else:
                mark.unlink()
    return first


def _number_in(path: Path, default: int) -> int:
    try:
        return int(path.read_bytes())
    except (OSError, ValueError):
        return default


def _on_disk(size: int) -> int:
    return math.ceil(size / _BLOCK) * _BLOCK
