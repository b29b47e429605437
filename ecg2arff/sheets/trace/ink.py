"""Lifting the ink off the grid."""

import cv2
import numpy as np

from .area import Area, filled
from .shading import darkness, levels, resized

TRACE_SIZE = 1280  # the longer side
_FRAME = 3  # pixels at the edge, where a grid's frame may lie
_GRID_AND_INK = (0.9, 0.995)  # quantiles of darkness
_MIN_INK = 40
_MIN_SPECK = 14
_EDGE = 0.04


def cut_out(pixels: np.ndarray, area: Area) -> np.ndarray:
    """Return the area, straightened, at the size of the trace view."""
    width, height = (max(1, round(TRACE_SIZE * min(1, a))) for a in (area.aspect, 1 / area.aspect))
    corners = area.corners() * pixels.shape[1::-1]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).max()
    if longest > 1.2 * TRACE_SIZE:  # warping alone would skip pixels, and thin lines with them
        pixels = resized(pixels, TRACE_SIZE / longest)
    return cv2.warpPerspective(
        pixels,
        area.to_pixels((height, width), pixels.shape[:2]),
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_CONSTANT if area.is_grid else cv2.BORDER_REPLICATE,
        borderValue=(255, 255, 255),
    )


def lift_ink(upright: np.ndarray, area: Area) -> np.ndarray:
    """Return ink on white, in grey bytes, from the result of `cut_out`."""
    # A coloured grid all but vanishes in its own colour.
    dark = max(map(darkness, cv2.split(upright)), key=_ink_over_grid)
    if area.is_grid:
        inside = filled(area.outline, *dark.shape)[_FRAME:-_FRAME, _FRAME:-_FRAME]
        dark = _without_ruling(dark) * np.pad(inside, _FRAME).view(np.uint8)
    grid, ink = levels(dark, *_GRID_AND_INK)
    full = max(ink, _MIN_INK)
    floor = min(max(0.2 * full, 1.3 * grid), 0.6 * full)

    # Faint strokes count where they join a strong one. That drops the grid's dots.
    is_marked = dark > floor
    strokes, stroke_of_pixel = cv2.connectedComponents(is_marked.view(np.uint8))
    marked = np.flatnonzero(is_marked)  # few, so the rest looks at these alone
    owners, shades = stroke_of_pixel.ravel()[marked], dark.ravel()[marked]
    is_ink = np.zeros(strokes, np.uint8)
    is_ink[owners[shades > (floor + 1.5 * full) / 2.5]] = 1
    is_ink[_is_litter(owners, *np.divmod(marked, dark.shape[1]), strokes, len(dark))] = 0
    ramp = np.interp(np.arange(256), (0.7 * floor, 0.9 * full), (0, 255)).astype(np.uint8)
    trace = np.full(dark.shape, 255, np.uint8)
    trace.ravel()[marked] = 255 - ramp[shades] * is_ink[owners]
    return trace


def _ink_over_grid(dark: np.ndarray) -> float:
    grid, ink = levels(dark, *_GRID_AND_INK)
    return ink - 1.5 * grid


def _is_litter(
    owners: np.ndarray, y: np.ndarray, x: np.ndarray, strokes: int, rows: int
) -> np.ndarray:
    """Mark specks, and the letters of a header or footer that the cut went through."""

    def span(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, last = np.full(strokes, TRACE_SIZE), np.zeros(strokes, places.dtype)
        np.minimum.at(first, owners, places)
        np.maximum.at(last, owners, places)
        return first, last + 1

    (top, bottom), (left, right) = span(y), span(x)
    is_at_edge = (bottom < _EDGE * rows) | (top > (1 - _EDGE) * rows)
    is_speck = np.bincount(owners, minlength=strokes) < _MIN_SPECK
    return is_speck | (is_at_edge & (right - left < _EDGE * TRACE_SIZE))


def _without_ruling(dark: np.ndarray) -> np.ndarray:
    """Fade lines that run the whole way, but no darker than the grid's: a baseline must stay."""
    columns, rows = _medians(dark[::8].T), _medians(dark[:, ::8])
    darkest = np.quantile(columns, 0.98)
    ruling = np.maximum.outer(
        *(np.minimum(line, darkest).astype(np.uint8) for line in (rows, columns))
    )
    return cv2.divide(cv2.subtract(dark, ruling), cv2.max(255 - ruling, 64), scale=255)


def _medians(rows: np.ndarray) -> np.ndarray:
    """Sorting is vectorised for 16-bit numbers, unlike np.median's search."""
    in_order, length = np.sort(rows.astype(np.int16, order="C")), rows.shape[1]
    return (in_order[:, (length - 1) // 2] + in_order[:, length // 2]) / 2
