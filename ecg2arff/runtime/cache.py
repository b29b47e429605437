"""Arrays kept between runs, so that interrupted work resumes."""

import hashlib
import io

import numpy as np

from ..files import atomic_path, cache_folder

_SEAL_BYTES = 32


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

    def __init__(self, kind: str, key: str) -> None:
        self._folder = cache_folder(f"{kind}/{key}")

    def get(self, name: str) -> np.ndarray | None:
        """Return the array, or None if it is absent or damaged."""
        try:
            stored = (self._folder / f"{name}.npy").read_bytes()
        except OSError:
            return None
        content, seal = stored[:-_SEAL_BYTES], stored[-_SEAL_BYTES:]
        return np.load(io.BytesIO(content)) if hashlib.sha256(content).digest() == seal else None

    def put(self, name: str, array: np.ndarray) -> None:
        content = io.BytesIO()
        np.save(content, array)
        with atomic_path(self._folder / f"{name}.npy") as scratch:
            scratch.write_bytes(content.getvalue() + hashlib.sha256(content.getvalue()).digest())
