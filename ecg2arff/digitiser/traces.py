"""A sheet's rows in millimetres, with what was found beside them: pulses and borders."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..signals.layout import MM_PER_MILLIVOLT, MM_PER_SECOND
from ..signals.signal import SECONDS, runs
from .canvas import Canvas
from .maps import CELL, Maps
from .rows import find_rows
from .ruling import Axis, ruled_axes

USUAL_MM = SECONDS * MM_PER_SECOND
BORDER_STEP = 0.1  # mm
_SLANT_MM = 1.5
GAINS = np.array([2.5, 5, 10, 20])


class Row(NamedTuple):
    """The points that were found: `x` and `y` in pixels, and `across` and `up` in millimetres.

    `doubt` is from 0 to 1. `strays` are the places across of the points that no row took.
    """

    x: np.ndarray
    y: np.ndarray
    across: np.ndarray
    up: np.ndarray
    doubt: np.ndarray
    strays: np.ndarray


class Pulse(NamedTuple):
    """A stepped pulse has a lower `chest_gain`. Gains are millimetres a millivolt.

    `width_mm` includes the pen.
    """

    row: int
    across: float
    gain: float
    chest_gain: float
    width_mm: float


@dataclass(frozen=True, eq=False)
class Traces:
    """The rows run from 0 to `length`. `borders` has the evidence for one at each BORDER_STEP."""

    canvas: Canvas
    rows: list[Row]
    length: float
    pixels_per_mm: float
    is_ruled: bool
    pulses: list[Pulse]
    borders: np.ndarray
    is_askew: bool  # which only a grid could have corrected
    is_exact: bool = False


def find_traces(canvas: Canvas, maps: Maps) -> Traces | None:
    found = find_rows(maps)
    if found is None or not (
        kept := np.flatnonzero(np.isfinite(found.y).sum(axis=1) > 100).tolist()
    ):
        return None
    columns = [np.flatnonzero(np.isfinite(found.y[row])) for row in kept]
    starts, stops = (np.array([x[end] for x in columns]) for end in (0, -1))
    expected = (np.median(stops - starts) + 1) / USUAL_MM
    height, width = canvas.darkness.shape[:2]
    darkest = np.ascontiguousarray(canvas.darkness[..., 1])
    ruled_across, ruled_down = ruled_axes(darkest, maps.lines[:height, :width], expected)
    across = ruled_across or Axis(expected)
    down = ruled_down or Axis(across.pixels_per_mm)
    levels = found.baselines[kept]
    ends = [across.mm(x, levels[np.arange(len(kept)), x]) for x in (starts, stops)]
    half = 0.5 / across.pixels_per_mm
    origins = np.full(len(kept), np.median(ends[0]) - half)
    stretches, length = np.ones(len(kept)), float(np.median(ends[1]) + half - origins[0])
    if not ruled_across:
        origins, stretches = _squared_up(
            ends[0] - half, ends[1] + half, np.median(levels, axis=1), length
        )
    rows, borders = [], np.zeros(round(abs(length) / BORDER_STEP) + 1)
    for row, x, origin, stretch in zip(kept, columns, origins, stretches, strict=True):
        y, every, level = found.y[row, x], np.arange(found.y.shape[1]), found.baselines[row]
        places = (across.mm(every, level) - origin) * stretch
        own = (
            np.maximum.accumulate((across.mm(x, y) - origin) * stretch) + 1e-7 * x
        )  # always rising
        doubt = np.maximum(1 - found.strength[row, x], 0.7 * found.is_shared[row, x])
        rows.append(Row(x, y, own, -down.mm(y, x), doubt, places[found.strays[row]]))
        cells = (level / CELL).astype(int).clip(1, len(maps.borders) - 2)
        borders += np.interp(
            BORDER_STEP * np.arange(len(borders)), places, maps.borders[cells, every]
        )
    pulses = _pulses(maps, rows, down.pixels_per_mm)
    slant = np.ptp(origins) + length * np.ptp(stretches)
    is_askew = not ruled_across and (
        slant > _SLANT_MM or _converge(levels[:, starts.min() : stops.max()])
    )
    return Traces(
        canvas, rows, length, across.pixels_per_mm, across.is_from_grid, pulses, borders, is_askew
    )


def _converge(baselines: np.ndarray) -> bool:
    """Whether the rows draw together towards one side, as in a photo taken from the other."""
    first, *_, last = (
        np.ptp(np.median(one, axis=1)) + 1 for one in np.array_split(baselines, 4, axis=1)
    )
    return bool(abs(last / first - 1) > 0.05)


def _squared_up(
    starts: np.ndarray, stops: np.ndarray, levels: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """Without a grid, only the rows' ends show a slant. Return each one's origin and stretch."""

    def along_a_line(ends: np.ndarray) -> np.ndarray:
        first, second = np.triu_indices(len(ends), 1)
        slopes = (ends[second] - ends[first]) / (levels[second] - levels[first] + 1e-6)
        slope = np.median(slopes) if len(ends) > 2 else 0
        slope = slope if abs(slope) * np.ptp(levels) > 0.4 else 0
        return slope * levels + np.median(ends - slope * levels)

    origins = along_a_line(starts)
    return origins, length / (along_a_line(stops) - origins).clip(min=1)


def _pulses(maps: Maps, rows: list[Row], pixels_per_mm: float) -> list[Pulse]:
    """Keep the marks whose height is a gain that machines have."""
    count, parts, boxes, _ = cv2.connectedComponentsWithStats((maps.pulses > 0.3).view(np.uint8))
    pulses, cell_mm = [], CELL / pixels_per_mm
    for part in range(1, count):
        left, top, width, height, cells = boxes[part]
        if cells < 12:
            continue
        own = parts[top : top + height, left : left + width] == part
        tops = own.argmax(axis=0)
        tall = (height - 1.3) * cell_mm
        gain = GAINS[np.abs(np.log(max(tall, 0.1) / GAINS)).argmin()]
        x, foot = CELL * (left + width / 2), CELL * (top + height)
        near = [one.y[np.argsort(np.abs(one.x - x))[:400]] for one in rows]
        offsets = np.abs([np.median(one) - foot for one in near]) / pixels_per_mm
        legs = own[-max(2, height // 4) :].all(axis=0)
        # A wrong gain does more harm than none, and a cut-off pulse can pass for a low one.
        is_clear = gain == MM_PER_MILLIVOLT or (
            len(list(runs(legs))) == 2 and maps.pulses[parts == part].mean() > 0.55
        )
        if not (
            abs(tall / gain - 1) < 0.13 + 0.4 / gain
            and gain > GAINS[0]
            and 1.5 < width * cell_mm < 13
            and (tops <= 1).sum() * cell_mm > 1.2
            and offsets.min() < 8
            and top > 0
            and is_clear
        ):
            continue
        row = int(offsets.argmin())
        is_stepped = (np.abs(tops - (height - 1) / 2) <= 1.5).sum() * cell_mm >= 1.4
        place = float(np.interp(x, rows[row].x, rows[row].across))
        pulses.append(
            Pulse(
                row,
                place,
                float(gain),
                float(gain / 2 if is_stepped else gain),
                float((tops < 0.7 * height).sum() * cell_mm),
            )
        )
    return pulses
