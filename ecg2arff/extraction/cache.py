"""What is cached for each file, under its SHA-256: each extractor's input and its row."""

import tempfile
from collections.abc import Sequence

import numpy as np

from ..errors import DataError
from ..extractors.extractor import Input, SingleExtractor
from ..files import cache_folder, named_in_errors
from ..recordings.memory import READER_VERSION
from ..runtime.cache import ArrayCache, RecordCache
from ..runtime.run import Hardware
from ..signals.verdict import Verdict

_EMPTIED = "the feature cache was emptied during the run; run it again"


def feature_cache(source: SingleExtractor, hardware: Hardware) -> ArrayCache:
    arithmetic = hardware.arithmetic if source.USES_DEVICE else "any"
    key = f"{source.recipe.key}-{source.REVISION}-{arithmetic}"
    return ArrayCache(f"features-v{READER_VERSION}", key)


def cached_rows(cache: ArrayCache, digests: Sequence[str]) -> np.ndarray:
    """Gather the rows in a mapped file, which the system can page out however long it is."""
    folder = cache_folder("scratch")
    with named_in_errors(folder), tempfile.TemporaryFile(dir=folder) as file:
        for sha256 in digests:
            row = cache.get(sha256)
            if row is None:
                raise DataError(_EMPTIED)
            file.write(row.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r+")).reshape(len(digests), -1)


class InputCache:
    """Each input has a verdict beside it, if its extractor reads the signal."""

    def __init__(self, source: SingleExtractor) -> None:
        key = f"{source.input_key}-{source.REVISION}"
        self._values = ArrayCache(f"prepared-v{READER_VERSION}", key, packed=True)
        self._verdicts = None
        if source.recipe.reads_signal:
            self._verdicts = RecordCache("verdicts", f"v{READER_VERSION}-{key}")

    def lacks_verdict(self, sha256: str) -> bool:
        return self._verdicts is not None and self._verdicts.get(sha256) is None

    def verdict(self, sha256: str) -> Verdict | None:
        if self._verdicts is None:
            return None
        if (cells := self._verdicts.get(sha256)) is None:
            raise DataError(_EMPTIED)
        return Verdict.from_cells(cells)

    def get(self, sha256: str) -> np.ndarray | None:
        return None if self.lacks_verdict(sha256) else self._values.get(sha256)

    def put(self, sha256: str, given: Input) -> None:
        self._values.put(sha256, given.values)
        if self._verdicts and given.verdict:
            self._verdicts.put(sha256, given.verdict.cells())
