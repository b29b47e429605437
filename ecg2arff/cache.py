"""Arrays kept between runs, so that interrupted work resumes."""

import hashlib

import numpy as np

from .files import atomic_path, cache_folder


def digest(*arrays: np.ndarray) -> str:
    """Return a short name for the arrays' content."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:20]


class ArrayCache:
    """One file an array: safe under a kill, and when several runs share the cache."""

    def __init__(self, kind: str, key: str) -> None:
        self._folder = cache_folder(f"{kind}/{key}")

    def get(self, name: str) -> np.ndarray | None:
        """Return the array, or None if it is absent or damaged."""
        try:
            return np.load(self._folder / f"{name}.npy")
        except (OSError, ValueError, EOFError):
            return None

    def put(self, name: str, array: np.ndarray) -> None:
        with atomic_path(self._folder / f"{name}.npy") as scratch, scratch.open("wb") as file:
            np.save(file, array)
