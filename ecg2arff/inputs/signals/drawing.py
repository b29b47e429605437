"""A signal as a standard sheet, at 25 mm/s and 10 mm/mV."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .layout import MM_PER_MILLIVOLT, MM_PER_SECOND, STANDARD, Layout
from .signal import LEADS, SAMPLES, SECONDS, runs

Colour = tuple[int, int, int]
PAPER, GRID = (255, 252, 250), (238, 150, 150)
PIXELS_PER_MM = 8

# In millimetres.
_WIDTH, _LEFT, _TOP, _RIGHT, _FOOT = 290, 10, 25, 280, 10
_TRACE_START, _TRACE_WIDTH = _LEFT + 15, SECONDS * MM_PER_SECOND
_ROW_HEIGHTS = {3: 40, 6: 30, 12: 20}
_PULSE = np.array([(3, 0), (5, 0), (5, -10), (10, -10), (10, 0), (12, 0)])
_PEN, _LETTERS, _COLUMN_GAP = 0.25, 3.5, 0.3
_INK, _OVERSAMPLING, _FRACTION_BITS = (25, 25, 35), 2, 4


def draw_sheet(
    mv: np.ndarray,
    heading: str = "",
    paper: Colour = PAPER,
    grid: Colour = GRID,
    layout: Layout = STANDARD,
    pixels_per_mm: float = PIXELS_PER_MM,
) -> Image.Image:
    """`mv` has ten seconds of each lead, at any rate. What is NaN stays blank."""
    pitch = _ROW_HEIGHTS[layout.rows]
    baselines = [_TOP + 25 + pitch * row for row in range(layout.rows + len(layout.strips))]
    bottom = baselines[-1] + 20
    sheet = _ruled_paper(paper, grid, bottom, pixels_per_mm).copy()
    lines = [np.add(_PULSE, (_LEFT, baseline)) for baseline in baselines]
    words = [(heading, _LEFT, 7.0, 5.0), ("25 mm/s    10 mm/mV", _LEFT, bottom + 2, _LETTERS)]
    x = np.linspace(0, _TRACE_WIDTH, mv.shape[1], endpoint=False)
    for lead, row, samples in layout.segments:
        left, right = (_TRACE_WIDTH * end / SAMPLES for end in (samples.start, samples.stop))
        gap = _COLUMN_GAP if right < _TRACE_WIDTH else 0
        is_drawn = np.isfinite(mv[lead]) & (x >= left) & (x < right - gap)
        words.append(
            (LEADS[lead], _TRACE_START + left + 1, baselines[row] - 0.425 * pitch, _LETTERS)
        )
        if is_drawn.any():
            y = baselines[row] - (mv[lead] - np.median(mv[lead, is_drawn])) * MM_PER_MILLIVOLT
            lines += [np.column_stack([_TRACE_START + x[run], y[run]]) for run in runs(is_drawn)]
    sheet.paste(_INK, mask=_ink(lines, sheet.size, pixels_per_mm))
    pen = ImageDraw.Draw(sheet)
    for text, left, top, height in words:
        font = ImageFont.load_default(height * pixels_per_mm)
        pen.text((left * pixels_per_mm, top * pixels_per_mm), text, "black", font)
    return sheet


@lru_cache(2)
def _ruled_paper(paper: Colour, grid: Colour, bottom: int, scale: float) -> Image.Image:
    sheet = Image.new("RGB", (round(_WIDTH * scale), round((bottom + _FOOT) * scale)), paper)
    pen = ImageDraw.Draw(sheet)
    faint = tuple((2 * light + dark) // 3 for light, dark in zip(paper, grid, strict=True))
    for step, colour in ((1, faint), (5, grid)):
        upright = [(x, _TOP, x, bottom) for x in range(_LEFT, _RIGHT + 1, step)]
        level = [(_LEFT, y, _RIGHT, y) for y in range(_TOP, bottom + 1, step)]
        for line in upright + level:
            pen.line([round(mm * scale) for mm in line], colour)
    return sheet


def _ink(lines: list[np.ndarray], size: tuple[int, int], scale: float) -> Image.Image:
    """Drawn large and then shrunk, for a pen of any width."""
    ink, fine = (
        np.zeros((size[1] * _OVERSAMPLING, size[0] * _OVERSAMPLING), np.uint8),
        scale * _OVERSAMPLING,
    )
    points = [
        np.rint((line.clip(-1000, 1000) * fine + 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        for line in lines
    ]
    cv2.polylines(ink, points, False, 255, max(2, round(_PEN * fine)), cv2.LINE_8, _FRACTION_BITS)
    return Image.fromarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA))
