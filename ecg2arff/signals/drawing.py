"""A signal as a standard sheet, at 25 mm/s and 10 mm/mV."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .beats import known_median
from .layout import MM_PER_MILLIVOLT, MM_PER_SECOND, STANDARD, Layout
from .signal import LEADS, RATE, SAMPLES, SECONDS, Signal, runs

Colour = tuple[int, int, int]
PAPER, GRID = (255, 252, 250), (238, 150, 150)
PIXELS_PER_MM = 8

# In millimetres.
_WIDTH, _LEFT, _TOP, _RIGHT, _FOOT = 290, 10, 25, 280, 10
_TRACE_START = _LEFT + 15
_ROW_HEIGHTS = {3: 40, 6: 30, 12: 20}
_PULSE = np.array([(3, 0), (5, 0), (5, -10), (10, -10), (10, 0), (12, 0)])
_PEN, _LETTERS = 0.2, 3.5

_COLUMN_GAP = 8  # samples
_INK, _OVERSAMPLING = (25, 25, 35), 2


def draw_sheet(
    mv: np.ndarray,
    heading: str = "",
    paper: Colour = PAPER,
    grid: Colour = GRID,
    layout: Layout = STANDARD,
    pixels_per_mm: float = PIXELS_PER_MM,
    note: str = "",
) -> Image.Image:
    """`mv` has ten seconds of each lead, at any rate. What is NaN stays blank."""
    pitch, baselines = _ROW_HEIGHTS[layout.rows], _baselines(layout)
    bottom = baselines[-1] + 20
    sheet = _ruled_paper(paper, grid, bottom, pixels_per_mm).copy()
    lines = [np.add(_PULSE, (_LEFT, baseline)) for baseline in baselines]
    words = [
        (heading, _LEFT, 7.0, 5.0),
        (note, _LEFT, 15, _LETTERS),
        ("25 mm/s    10 mm/mV", _LEFT, bottom + 2, _LETTERS),
    ]
    length = mv.shape[1]
    x = _TRACE_START + np.arange(length) / (length / SECONDS) * MM_PER_SECOND
    for lead, row, samples in layout.segments:
        first, last = (end * length // SAMPLES for end in (samples.start, samples.stop))
        shown = slice(first, last - _COLUMN_GAP if last - first < length else last)
        y = baselines[row] - mv[lead, shown] * MM_PER_MILLIVOLT
        lines += [np.column_stack([x[shown][run], y[run]]) for run in runs(np.isfinite(y))]
        words.append((LEADS[lead], x[first] + 1, baselines[row] - 17 * pitch / 40, _LETTERS))
    sheet.paste(_INK, mask=_ink(lines, sheet.size, pixels_per_mm))
    pen = ImageDraw.Draw(sheet)
    for text, left, top, height in words:
        font = ImageFont.load_default(height * pixels_per_mm)
        pen.text((left * pixels_per_mm, top * pixels_per_mm), text, "black", font)
    return sheet


def draw_what_is_known(signal: Signal) -> Image.Image:
    """Draw it small, in the layout that shows most of it."""
    layouts = map(Layout.parse, ("3x4", "6x2"))
    layout = max(layouts, key=lambda one: np.isfinite(one.printed(signal).mv).sum())
    return draw_sheet(on_baselines(signal.mv), layout=layout, pixels_per_mm=4)


def _baselines(layout: Layout) -> list[int]:
    rows = range(layout.rows + len(layout.strips))
    return [_TOP + 25 + _ROW_HEIGHTS[layout.rows] * row for row in rows]


def drawn_boxes() -> Iterator[tuple[int, np.ndarray]]:
    """Yield each lead, then each strip, with its left, top, right and bottom on the usual sheet."""
    reach = 0.45 * _ROW_HEIGHTS[STANDARD.rows]
    for lead, row, samples in STANDARD.segments:
        left, right = (
            _TRACE_START + end / RATE * MM_PER_SECOND for end in (samples.start, samples.stop)
        )
        baseline = _baselines(STANDARD)[row]
        yield lead, PIXELS_PER_MM * np.array([left, baseline - reach, right, baseline + reach])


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
    """Drawn large and then shrunk, since Pillow does not smooth lines."""
    ink = Image.new("L", (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
    fine = scale * _OVERSAMPLING
    pen = ImageDraw.Draw(ink)
    for line in lines:
        pen.line((line.clip(-1000, 1000) * fine).ravel().tolist(), 255, max(3, round(_PEN * fine)))
    return ink.reduce(_OVERSAMPLING)


def on_baselines(mv: np.ndarray) -> np.ndarray:
    """A file's leads may lie at any level."""
    return mv - known_median(mv, axis=1)[:, None]
