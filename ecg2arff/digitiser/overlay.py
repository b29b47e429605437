"""A reading laid over its sheet, for people to check."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..signals.signal import LEADS
from .digitising import Digitised
from .traces import Traces

_GREYS = 16
# Colours that tell neighbouring rows apart, and doubtful leads from both, with any colour vision.
_EVEN, _ODD, _DOUBTED, _TEXT = range(_GREYS, _GREYS + 4)
_COLOURS = [(0, 90, 220), (0, 150, 100), (230, 70, 0), (0, 0, 0)]
_HEADER, _MARGIN, _ABOVE, _BELOW = 48, 30, 90, 45  # pixels


def overlay(read: Digitised) -> Image.Image | None:
    """Only the traces' surroundings are shown, since a sheet's header names the patient."""
    if not (traces := read.traces):
        return None
    rows, made = traces.rows, read.arrangement
    top = max(0, round(min(min(row.y.min(), np.median(row.y) - _ABOVE) for row in rows)) - 5)
    bottom = round(max(row.y.max() for row in rows)) + _MARGIN
    greys = traces.canvas.darkness[..., 1] // (256 // _GREYS) * surroundings(traces)
    shown = np.pad(greys[top:bottom], ((_HEADER, 0), (0, 0)))
    named = (
        [(one.piece, one.lead) for one in (*made.leads, *made.strips)]
        if made and not read.verdict.failure
        else []
    )
    spans: list[tuple[int, float, float, int | None]] = [
        (p.row, p.left, p.right, lead) for p, lead in named
    ] or [(r, -9, 999, None) for r in range(len(rows))]
    labels = []
    for index, left, right, lead in spans:
        row = rows[index]
        colour = (
            _DOUBTED if lead is None or lead in read.verdict.doubts else (_EVEN, _ODD)[index % 2]
        )
        points = np.column_stack([row.x, row.y - top + _HEADER])[
            (row.across >= left) & (row.across < right)
        ]
        pieces = (
            np.split(points, np.flatnonzero(np.diff(points[:, 0]) > 24) + 1)
            if not traces.is_exact
            else [points]
        )
        cv2.polylines(shown, [np.rint(one).astype(np.int32) for one in pieces], False, colour, 2)
        if lead is not None and len(points):
            labels.append(((points[0, 0] + 70, np.median(points[:, 1]) - 75), LEADS[lead], colour))
    picture = Image.fromarray(shown)
    shades = np.linspace(255, 110, _GREYS).round().repeat(3)
    picture.putpalette(np.r_[shades, np.ravel(_COLOURS)].astype(np.uint8).tobytes())
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(28)
    layout = str(made.layout) if made and not read.verdict.failure else None
    heading = ", ".join(filter(None, (read.verdict.status, layout, read.verdict.reason)))
    for place, text, colour in [((10, 8), heading, _TEXT), *labels]:
        pen.text(place, text, colour, font)
    return picture


def surroundings(traces: Traces) -> np.ndarray:
    """Mark all between the outer rows, and beyond them only their own ink."""
    near = np.zeros(traces.canvas.darkness.shape[:2], np.uint8)
    first, last = (round(np.median(traces.rows[at].y)) for at in (0, -1))
    near[max(0, first - _ABOVE) : last + _BELOW] = 1
    lines = [np.column_stack([row.x, row.y]).astype(np.int32) for row in traces.rows]
    return cv2.polylines(near, lines, False, 1, 9)
