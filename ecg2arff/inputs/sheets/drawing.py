"""Drawing a signal as a printed sheet: 3 x 4 leads and a rhythm strip, 25 mm/s and 10 mm/mV."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .waveforms import LEADS, SAMPLE_RATE

_PIXELS_PER_MM = 4
_INK_OVERSAMPLING = 2  # Pillow does not smooth lines
_PAGE_MM = (290, 200)
_LEFT, _TOP, _RIGHT, _BOTTOM = 10, 25, 280, 190
_BASELINES = (50, 90, 130, 170)
_TRACE_START = _LEFT + 15
_MM_PER_SECOND = 25
_MM_PER_MILLIVOLT = 10

Colour = tuple[int, int, int]


def draw_sheet(signal: np.ndarray, heading: str, paper: Colour, grid: Colour) -> Image.Image:
    sheet = _ruled_paper(paper, grid)
    sheet.paste((25, 25, 35), mask=_ink(signal))
    pen = ImageDraw.Draw(sheet)

    def write(text: str, x: float, y: float, height: float) -> None:
        font = ImageFont.load_default(height * _PIXELS_PER_MM)
        pen.text((x * _PIXELS_PER_MM, y * _PIXELS_PER_MM), text, "black", font)

    write(heading, _LEFT, 7, 5)
    write("Drawn by ecg2arff. Not a recording of any person.", _LEFT, 15, 3.5)
    write("25 mm/s    10 mm/mV", _LEFT, _BOTTOM + 2, 3.5)
    for lead, baseline, samples in _strips(signal.shape[1]):
        write(LEADS[lead], _x(samples[0]) + 1, baseline - 17, 3.5)
    return sheet


def _ruled_paper(paper: Colour, grid: Colour) -> Image.Image:
    sheet = Image.new("RGB", (_PAGE_MM[0] * _PIXELS_PER_MM, _PAGE_MM[1] * _PIXELS_PER_MM), paper)
    pen = ImageDraw.Draw(sheet)
    faint = tuple((2 * light + dark) // 3 for light, dark in zip(paper, grid, strict=True))
    for step, colour in ((1, faint), (5, grid)):
        upright = [(x, _TOP, x, _BOTTOM) for x in range(_LEFT, _RIGHT + 1, step)]
        level = [(_LEFT, y, _RIGHT, y) for y in range(_TOP, _BOTTOM + 1, step)]
        for line in upright + level:
            pen.line([mm * _PIXELS_PER_MM for mm in line], colour)
    return sheet


def _ink(signal: np.ndarray) -> Image.Image:
    scale = _PIXELS_PER_MM * _INK_OVERSAMPLING
    ink = Image.new("L", (_PAGE_MM[0] * scale, _PAGE_MM[1] * scale))
    pen = ImageDraw.Draw(ink)
    calibration = np.array([(3, 0), (5, 0), (5, -10), (10, -10), (10, 0), (12, 0)])
    lines = [np.add(calibration, (_LEFT, baseline)) for baseline in _BASELINES]
    for lead, baseline, samples in _strips(signal.shape[1]):
        heights = baseline - signal[lead, samples] * _MM_PER_MILLIVOLT
        lines.append(np.column_stack([_x(samples), heights]))
    for line in lines:
        pen.line((line * scale).ravel().tolist(), 255, width=3)
    return ink.reduce(_INK_OVERSAMPLING)


def _strips(length: int) -> list[tuple[int, int, np.ndarray]]:
    """Return the lead, baseline and samples of each strip. A short gap parts the columns."""
    columns = np.array_split(np.arange(length), 4)
    strips = [(lead, _BASELINES[lead % 3], columns[lead // 3][:-8]) for lead in range(len(LEADS))]
    return [*strips, (LEADS.index("II"), _BASELINES[3], np.arange(length))]


def _x(samples: np.ndarray) -> np.ndarray:
    return _TRACE_START + samples / SAMPLE_RATE * _MM_PER_SECOND
