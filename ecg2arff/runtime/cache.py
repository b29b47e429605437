"""Arrays kept between runs, so that interrupted work resumes."""

import hashlib
import io
import json
import threading
import zlib
from typing import Any

import numpy as np

from ..files import atomic_path, cache_folder
from .cache_size import note_read, note_use, note_written

_SEAL_BYTES = 32
# np.load parses its header with `ast`, which in Python 3.11 can fail in two threads at once.
_PARSING = threading.Lock()


def digest(*arrays: np.ndarray) -> str:
    """Return a short name for the arrays' content."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:20]


class ArrayCache:
    """One file an array: safe under a kill, and when several runs share the cache.

    Each ends in its digest, since a crash can leave zeros that still read as numbers.
    """

    def __init__(self, kind: str, key: str, packed: bool = False) -> None:
        self._folder, self._packed = cache_folder(f"{kind}/{key}"), packed
        note_use()

    def get(self, name: str) -> np.ndarray | None:
        """Return the array, or None if it is absent or damaged."""
        try:
            stored = (path := self._folder / f"{name}.npy").read_bytes()
        except OSError:
            return None
        content, seal = stored[:-_SEAL_BYTES], stored[-_SEAL_BYTES:]
        if hashlib.sha256(content).digest() != seal:
            return None
        note_read(path)
        file = io.BytesIO(zlib.decompress(content) if self._packed else content)
        with _PARSING:
            return np.load(file)

    def put(self, name: str, array: np.ndarray) -> None:
        np.save(file := io.BytesIO(), array)
        content = zlib.compress(file.getvalue(), 1) if self._packed else file.getvalue()
        with atomic_path(self._folder / f"{name}.npy") as scratch:
            scratch.write_bytes(content + hashlib.sha256(content).digest())
        note_written(len(content))


class RecordCache:
    """The same for what JSON can hold."""

    def __init__(self, kind: str, key: str) -> None:
        self._arrays = ArrayCache(kind, key)

    def get(self, name: str) -> Any:
        text = self._arrays.get(name)
        return None if text is None else json.loads(text.tobytes())

    def put(self, name: str, record: object) -> None:
        self._arrays.put(name, np.frombuffer(json.dumps(record).encode(), np.uint8))
