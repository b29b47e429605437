"""The extractor."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from ...errors import OptionError
from ...recipe import CLINICAL, Recipe
from ...recordings.recording import Recording
from ...sheets.views import TRACE
from ..extractor import Direct

if TYPE_CHECKING:
    from ..catalogue import NetOptions

_SLIGHT = {"_mv_ms": 4, "_mv": 0.08, "_ms": 10, "_deg": 15, "_pct": 8, "_bpm": 5}


class Clinical(Direct):
    """Its input is already its row, since a signal would fill the cache a hundred times as fast."""

    SIZE = (0, 0)
    READS_SIGNAL = True

    @classmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        if options.view not in (None, TRACE) or options.steps:
            raise OptionError(
                f"--net {CLINICAL} reads the signal; leave out --view and --preprocess"
            )
        return super().named(name, options)

    def prepare(self, recording: Recording) -> np.ndarray:
        from .measurements import Analysis

        found = Analysis.of(recording.signal()).measurements()
        # Four digits are more than is known, and a tree's thresholds then read well.
        return np.array([f"{found.get(name, np.nan):.4g}" for name in self.names()], np.float32)

    def rows(self, batch: np.ndarray) -> np.ndarray:
        return batch

    def names(self, width: int = 0) -> list[str]:
        from .measurements import measurement_names

        return measurement_names()

    def preview(self, prepared: np.ndarray, reopened: Callable[[], Recording]) -> Image.Image:
        from .measurements import Analysis
        from .preview import draw_analysis

        return draw_analysis(Analysis.of(reopened().signal()))


def is_a_measurement(column: str, recipe: Recipe) -> bool:
    if all(part.net != CLINICAL for part in recipe.parts):
        return False
    from .measurements import measurement_names

    return column in measurement_names()


def slight_difference(measurement: str) -> float:
    """Return one that another lead placement, printer or day can make."""
    return next((size for unit, size in _SLIGHT.items() if measurement.endswith(unit)), 0.15)
