"""Finding a sheet's area and lifting its trace, the right way up and in dark ink on light paper."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..sketches.sketch import Sketch, sketch_of
from .area import Area
from .grid import find_grid
from .ink import cut_out, lift_ink
from .shading import darkness, faint_marks, levels, resized
from .strokes import find_strokes, is_only_text
from .upright import uprightness

# Log-odds. High, since turning a sheet that was upright is worse than leaving one that was not.
_SURE = 2.5
_QUARTER_TURN = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]])  # undoes np.rot90, in shares
_SEARCH_SIZE = 1100
# Smaller pictures cannot resolve a trace.
_MIN_LONG_SIDE, _MIN_SHORT_SIDE = 160, 64

# Gives the area of the picture once it is `oriented`.
AreaOf = Callable[[int, bool], Area]


@dataclass(frozen=True, eq=False)
class Lifted:
    """`area` lies on the `grey` page. `cut_out` is that area straightened, and `trace` its ink.

    A picture with neither grid nor traces has no ink to lift, so both are the page itself.
    """

    grey: np.ndarray
    area: Area
    cut_out: np.ndarray
    trace: np.ndarray
    quarter_turns: int = 0  # anticlockwise, from the picture as it was given
    is_negative: bool = False
    sketch: Sketch | None = None
    tilt: int = 0  # degrees from the nearest quarter turn
    uprightness: int = 0  # lower for a mirrored copy

    @property
    def area_as_given(self) -> Area:
        back = np.linalg.matrix_power(_QUARTER_TURN, self.quarter_turns)
        return replace(self.area, to_sheet=back @ self.area.to_sheet)


def lifted_upright(pixels: np.ndarray, grey: np.ndarray, area_of: AreaOf) -> Lifted:
    """Only sheets are ever turned: in a plot of one beat, upside down may be the finding."""
    if is_negative := _is_negative(grey):
        pixels, grey = 255 - pixels, 255 - grey

    def turned(quarters: int) -> Lifted:
        return _lifted(
            oriented(pixels, quarters), oriented(grey, quarters), area_of(quarters, is_negative)
        )

    sketch, angle = sketch_of(grey) or (None, 0)
    may_lie_sideways = abs(np.sin(angle)) > abs(np.cos(angle))
    tried = {quarters: turned(quarters) for quarters in range(1 + may_lie_sideways)}
    scores = dict.fromkeys(range(4), -np.inf)
    for quarters, lifted in tried.items():
        area = lifted.area
        if sketch and (area.is_grid or (not area.is_whole_picture and sketch.has_rows_of_beats())):
            scores[quarters], scores[quarters + 2] = uprightness(lifted.trace)
    best = max(scores, key=scores.__getitem__)
    turns = best if scores[best] > scores[0] + _SURE else 0
    lifted = tried.get(turns) or turned(turns)
    if lifted.area.is_whole_picture:
        turns, lifted = 0, tried[0]
    return replace(
        lifted,
        quarter_turns=turns,
        is_negative=is_negative,
        sketch=sketch,
        tilt=round(abs((np.degrees(angle) + 45) % 90 - 45)),
        uprightness=round(scores[turns]) if np.isfinite(scores[turns]) else 0,
    )


def oriented(picture: np.ndarray, quarter_turns: int, is_negative: bool = False) -> np.ndarray:
    """Return the picture turned anticlockwise, and inverted if it is a negative."""
    return np.ascontiguousarray(np.rot90(255 - picture if is_negative else picture, quarter_turns))


def _lifted(pixels: np.ndarray, grey: np.ndarray, area: Area) -> Lifted:
    if area.is_whole_picture:
        return Lifted(grey, area, pixels, grey)
    upright = cut_out(pixels, area)
    return Lifted(grey, area, upright, lift_ink(upright, area))


def _is_negative(grey: np.ndarray) -> bool:
    """A dim photo is dark too, but its thin marks are darker still."""
    if np.median(grey[::8, ::8]) >= 128:
        return False
    small = resized(grey, min(1, 1024 / max(grey.shape)))
    marks = small.astype(np.int16) - cv2.medianBlur(small, 21)
    darker, lighter = np.quantile(marks, [0.002, 0.998])
    return bool(lighter > max(20, -2 * darker))


def find_area(grey: np.ndarray) -> Area:
    """Return the grid; failing that the traces' surroundings; failing that the whole picture."""
    small = resized(grey, min(_SEARCH_SIZE / max(grey.shape), 1.5))
    if max(grey.shape) < _MIN_LONG_SIDE or min(small.shape) < _MIN_SHORT_SIDE:
        return Area.whole(*grey.shape)
    dark = darkness(small)
    (darkest,) = levels(dark, 0.997)
    is_ink = (dark > max(0.3 * darkest, 40)).view(np.uint8)
    if is_only_text(is_ink):  # whose rows and columns can pass for a grid
        return Area.whole(*grey.shape)
    return find_grid(faint_marks(dark, darkest)) or find_strokes(is_ink) or Area.whole(*grey.shape)
