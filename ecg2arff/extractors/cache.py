"""What is cached for each image, under its SHA-256: facts, net inputs and features."""

import tempfile
import zlib
from collections.abc import Sequence

import numpy as np

from ..errors import DataError
from ..files import cache_folder, fingerprint, named_in_errors
from ..inputs.sheets.facts import COLUMNS, Facts
from ..inputs.sheets.views import GAMMA
from ..recipe import Recipe
from ..runtime.cache import ArrayCache
from ..runtime.run import Hardware

# Raise this when decoding or a view changes the picture that some file gives.
_VERSION = 2


def feature_cache(recipe: Recipe, hardware: Hardware) -> ArrayCache:
    return ArrayCache(f"features-v{_VERSION}", f"{recipe.key}-{hardware.arithmetic}")


def cached_rows(cache: ArrayCache, digests: Sequence[str]) -> np.ndarray:
    """Gather the rows in a mapped file, which the system can page out however long it is."""
    folder = cache_folder("scratch")
    with named_in_errors(folder), tempfile.TemporaryFile(dir=folder) as file:
        for sha256 in digests:
            row = cache.get(sha256)
            if row is None:
                raise DataError("the feature cache was emptied during the run; run it again")
            file.write(row.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+")).reshape(len(digests), -1)


class InputCache:
    """Each sheet as a net takes it. Nets with the same view and size share one."""

    def __init__(self, recipe: Recipe) -> None:
        self._shape = (recipe.height, recipe.width)
        key = fingerprint(recipe.view, self._shape, GAMMA in recipe.preprocess)
        self._cache = ArrayCache(f"inputs-v{_VERSION}", key)

    def get(self, sha256: str) -> np.ndarray | None:
        packed = self._cache.get(sha256)
        try:
            data = b"" if packed is None else zlib.decompress(packed.tobytes())
            return np.frombuffer(data, np.uint8).reshape(self._shape)
        except (zlib.error, ValueError):
            return None

    def put(self, sha256: str, picture: np.ndarray) -> None:
        self._cache.put(sha256, np.frombuffer(zlib.compress(picture.tobytes(), 1), np.uint8))


class FactsCache:
    def __init__(self) -> None:
        self._cache = ArrayCache("facts", f"v{_VERSION}")

    def get(self, sha256: str) -> Facts | None:
        text = self._cache.get(sha256)
        try:
            cells = [] if text is None else text.tobytes().decode().split()
            return Facts.from_cells(dict(zip(COLUMNS, cells, strict=True)))
        except ValueError:
            return None

    def put(self, sha256: str, facts: Facts) -> None:
        self._cache.put(sha256, np.frombuffer(" ".join(facts.cells()).encode(), np.uint8))
