"""The extractor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from ...recipe import Recipe
from ...sheets.views import TRACE
from ...signals.signal import Signal
from ..columns import Column, Measurements
from ..extractor import Cite, SignalExtractor
from .columns import ADDED, COLUMNS, FORMER_NAMES

if TYPE_CHECKING:
    from .measurements import Analysis

NAME, SMOOTH = "clinical", "smooth"
_OF_RELEASE_0_3 = f"{NAME}.v1"  # which always smoothed


class Clinical(SignalExtractor):
    COLUMNS = COLUMNS
    METHODS = (
        "Rate and rhythm were measured on all beats, and intervals, axes and the waves of each "
        "lead on the median beat, whose boundaries a small network marked."
    )
    LEARNT_FROM = "half of LUDB and about 500 Chapman-Shaoxing records"
    STEPS = (SMOOTH,)
    VERSION = 2

    @classmethod
    def declared(cls) -> Sequence[Column]:
        renamed = (column for column in COLUMNS if column.name in FORMER_NAMES)
        return (*COLUMNS, *(replace(one, name=FORMER_NAMES[one.name]) for one in renamed))

    @classmethod
    def methods(cls, recipe: Recipe, cite: Cite) -> Iterator[str]:
        yield from super().methods(recipe, cite)
        if _is_smoothed(recipe):
            yield (
                "Each median beat was first smoothed to one sharpness, which lowers R and S waves "
                "by about a fifth."
            )

    def as_stored(self, recipe: Recipe) -> "Clinical":
        """Release 0.3.0 named the trace view, which is all that is left after Weka's Save."""
        if recipe.view != TRACE:
            return self
        return Clinical(replace(self.recipe, view=TRACE, weights=_OF_RELEASE_0_3, preprocess=()))

    def names(self, width: int = 0) -> list[str]:
        if self.recipe.weights != _OF_RELEASE_0_3:
            return super().names()
        return [FORMER_NAMES.get(name, name) for name in super().names() if name not in ADDED]

    def measure(self, signal: Signal) -> Measurements:
        analysis = self._analysis(signal)
        values = analysis.measurements()
        values |= {old: values[new] for new, old in FORMER_NAMES.items() if new in values}
        return Measurements(values, analysis.remarks())

    def drawn(self, signal: Signal) -> Image.Image:
        from .preview import draw_analysis

        return draw_analysis(self._analysis(signal))

    def _analysis(self, signal: Signal) -> "Analysis":
        from .measurements import Analysis

        return Analysis.of(signal, _is_smoothed(self.recipe))


def _is_smoothed(recipe: Recipe) -> bool:
    return SMOOTH in recipe.preprocess or recipe.weights == _OF_RELEASE_0_3
