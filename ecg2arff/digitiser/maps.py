"""What the net is shown of a sheet, and what it marks there."""

from typing import NamedTuple

import cv2
import numpy as np

from ..sheets.trace.shading import darkness

CELL = 4  # pixels a side


class Maps(NamedTuple):
    """Probabilities. `lines` are the traces, and `points` each one's height in each column.

    `borders`, where one lead gives way to the next, has a row for each row of cells. The
    calibration `pulses` have a value for each cell.
    """

    lines: np.ndarray
    points: np.ndarray
    borders: np.ndarray
    pulses: np.ndarray


def two_darknesses(pixels: np.ndarray) -> np.ndarray:
    """A coloured grid all but vanishes in a pixel's lightest colour, and shows in its darkest."""
    if pixels.ndim == 2:
        return cv2.merge([darkness(pixels)] * 2)
    red, green, blue = map(darkness, cv2.split(pixels))
    return cv2.merge([pick(pick(red, green), blue) for pick in (cv2.min, cv2.max)])
