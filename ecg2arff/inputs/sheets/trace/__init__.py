"""The trace view: a sheet's ink, without its margins, grid, paper, shadows or tilt."""

import numpy as np

from .area import Area
from .grid import find_grid
from .shading import darkness, faint_marks, levels, resized
from .strokes import find_strokes, is_only_text

_SEARCH_SIZE = 1100
# Smaller pictures cannot resolve a trace.
_MIN_LONG_SIDE, _MIN_SHORT_SIDE = 160, 64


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
