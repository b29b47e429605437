"""A reading laid over its sheet, for people to check."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..sheets.trace.lifting import oriented
from ..sheets.trace.shading import darkness
from ..signals.signal import LEADS
from ..signals.verdict import Verdict
from .canvas import warped
from .tracing import Tracing

_GREYS = 16
# Colours that tell neighbouring rows apart, and doubtful leads from both, with any colour vision.
_EVEN, _ODD, _DOUBTED, _TEXT = range(_GREYS, _GREYS + 4)
_COLOURS = [(0, 90, 220), (0, 150, 100), (230, 70, 0), (0, 0, 0)]
_HEADER, _MARGIN, _ABOVE, _BELOW, _GAP = 48, 30, 90, 45, 24  # pixels


def overlay(page: np.ndarray, is_negative: bool, tracing: Tracing, verdict: Verdict) -> Image.Image:
    """Only the traces' surroundings of the grey `page` are shown: its header names the patient."""
    heights = np.concatenate([one.points[:, 1] for one in tracing.stretches])
    top = max(0, round(min(heights.min(), tracing.baselines[0] - _ABOVE)) - 5)
    page = oriented(page, tracing.turns, is_negative)
    marks = darkness(warped(page, tracing.to_picture, tracing.size, tracing.zoom))
    greys = marks // (256 // _GREYS) * surroundings(tracing)
    shown = np.pad(greys[top : heights.max() + _MARGIN], ((_HEADER, 0), (0, 0)))
    labels = []
    for lead, row, _, points in tracing.stretches:
        colour = _DOUBTED if lead is None or lead in verdict.doubts else (_EVEN, _ODD)[row % 2]
        points = points.astype(np.int32) + np.array([0, _HEADER - top], np.int32)
        gaps = np.flatnonzero((np.diff(points[:, 0]) > _GAP) & (not tracing.is_exact))
        cv2.polylines(shown, np.split(points, gaps + 1), False, colour, 2)
        if lead is not None:
            labels.append(((points[0, 0] + 70, np.median(points[:, 1]) - 75), LEADS[lead], colour))
    picture = Image.fromarray(shown)
    shades = np.linspace(255, 110, _GREYS).round().repeat(3)
    picture.putpalette(np.r_[shades, np.ravel(_COLOURS)].astype(np.uint8).tobytes())
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(28)
    heading = ", ".join(filter(None, (verdict.status, tracing.layout, verdict.reason)))
    for place, text, colour in [((10, 8), heading, _TEXT), *labels]:
        pen.text(place, text, colour, font)
    return picture


def surroundings(tracing: Tracing) -> np.ndarray:
    """Mark all between the outer rows, and beyond them only their own ink."""
    near, baselines = np.zeros(tracing.size[::-1], np.uint8), tracing.baselines
    near[max(0, round(baselines[0]) - _ABOVE) : round(baselines[-1]) + _BELOW] = 1
    lines = [one.points.astype(np.int32) for one in tracing.stretches]
    return cv2.polylines(near, lines, False, 1, 9)
