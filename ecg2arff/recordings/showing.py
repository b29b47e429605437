"""A recording as a picture to mark: without the print round its traces, which names the patient."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..digitiser.canvas import mapped
from ..digitiser.overlay import surroundings
from ..sheets.facts import BLANK
from ..sheets.sheet import Sheet
from ..signals.drawing import drawn_boxes
from ..signals.signal import LEADS
from .reading import Reading
from .recording import Recording

_LONG_STROKE, _MARGIN = 0.08, 0.04  # of the trace view's width and height
_OUTER_INK = 0.04  # the share of the traces' ink that lies beyond the first or last baseline
_ILLEGIBLE = 48  # pixels along the longer side


class Box(NamedTuple):
    lead: str
    is_strip: bool
    corners: np.ndarray


def without_print(sheet: Sheet) -> Image.Image:
    """Keep the rows of traces and their peaks. A picture that shows no ECG is blurred."""
    image, trace = sheet.image, sheet.lifted.trace
    if sheet.area.is_whole_picture:
        small = image.reduce(max(1, max(image.size) // _ILLEGIBLE))
        return small.resize(image.size, Image.Resampling.BICUBIC)
    is_ink = cv2.dilate((trace < BLANK).view(np.uint8), np.ones((3, 5), np.uint8))
    _, stroke_of, stats, _ = cv2.connectedComponentsWithStats(is_ink)
    is_long = stats[:, cv2.CC_STAT_WIDTH] > _LONG_STROKE * trace.shape[1]
    kept = (is_long[stroke_of] & (stroke_of > 0)).view(np.uint8)
    if kept.any():
        first, last = np.quantile(np.nonzero(kept)[0], [_OUTER_INK, 1 - _OUTER_INK])
        margin = _MARGIN * len(kept)
        kept[max(0, round(first - margin)) : round(last + margin)] = 1
    return _only(image, kept, sheet.area.to_pixels(kept.shape, image.size[::-1]))


def with_leads(
    recording: Recording, reading: Reading, whole_page: bool
) -> tuple[Image.Image, list[Box]]:
    """Return it upright, with where each lead is printed."""
    image, tracing = recording.picture().image, reading.tracing
    if tracing is None:
        drawn = enumerate(drawn_boxes())
        return image, [
            Box(LEADS[lead], at >= len(LEADS), _corners(*box)) for at, (lead, box) in drawn
        ]
    image, boxes = image.rotate(90 * tracing.turns, expand=True), []
    reach = 0.45 * np.median(np.diff(tracing.baselines))
    for lead, _, is_strip, points in tracing.stretches:
        if lead is not None:
            x, middle = points[:, 0], np.median(points[:, 1])
            corners = _corners(x.min(), middle - reach, x.max(), middle + reach)
            boxes.append(Box(LEADS[lead], is_strip, mapped(tracing.to_picture, corners)))
    return image if whole_page else _only(image, surroundings(tracing), tracing.to_picture), boxes


def _corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def _only(image: Image.Image, kept: np.ndarray, to_image: np.ndarray) -> Image.Image:
    mask = Image.fromarray(cv2.warpPerspective(255 * kept, to_image, image.size))
    return Image.composite(image, Image.new(image.mode, image.size, "white"), mask)
