"""`measure`: the measurements of one ECG, from Python."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from ...files import StrPath
from ...recordings.read_signal import read_signal
from ...recordings.reading import Reading
from ...text import Names
from ..columns import as_printed
from ..options import NetOptions
from .clinical import NAME, Clinical

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Measured(Mapping[str, float]):
    """Each attribute of `--net clinical` by its name, and NaN where it could not be measured.

    `remarks` say why. `reading` is the signal that was measured, with its verdict.
    """

    _values: dict[str, float]
    remarks: list[str]
    reading: Reading

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        printed = as_printed(Clinical.COLUMNS, list(self.values()))
        main = ", ".join(f"{name} {text}" for name, text in printed.items())
        return f"<Measured: {'; '.join(filter(None, (main, self.reading.reason, *self.remarks)))}>"


def measure(
    source: Reading | StrPath | ArrayLike,
    *,
    rate: float | None = None,
    unit: str | None = None,
    leads: Names = (),
    speed: float | None = None,
    gain: str | float | None = None,
    layout: str | None = None,
    order: str | None = None,
    page: int | None = None,
) -> Measured:
    """Return the rate, intervals, axes and waves of one ECG, as `extract` would write them.

    `source` is a Reading, or anything that `read_signal` takes with the same keywords.
    """
    keywords = {name: value for name, value in locals().items() if name != "source"}
    reading = source if isinstance(source, Reading) else read_signal(source, **keywords)
    extractor = Clinical.named(NAME, NetOptions())
    row, verdict = extractor.input_of(reading)
    assert verdict
    if verdict.reason:
        logger.warning("The reading is doubtful: %s", verdict.reason)
    values = (float(str(value)) for value in row)  # without the tail that float32 adds
    return Measured(
        dict(zip(extractor.names(), values, strict=True)), list(verdict.remarks), reading
    )
