"""What is cached for each image, under its SHA-256: facts, net inputs and features."""

import tempfile
from collections.abc import Sequence

import numpy as np

from ..errors import DataError
from ..extractors.extractor import Direct
from ..files import cache_folder, named_in_errors
from ..runtime.cache import ArrayCache
from ..runtime.run import Hardware
from ..sheets.facts import COLUMNS, Facts

# Raise this when decoding or a view changes the picture that some file gives.
_VERSION = 2


def feature_cache(source: Direct, hardware: Hardware) -> ArrayCache:
    arithmetic = hardware.arithmetic if source.USES_DEVICE else "any"
    return ArrayCache(f"features-v{_VERSION}", f"{source.recipe.key}-{arithmetic}")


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


def input_cache(source: Direct) -> ArrayCache:
    return ArrayCache(f"prepared-v{_VERSION}", source.input_key, packed=True)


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
