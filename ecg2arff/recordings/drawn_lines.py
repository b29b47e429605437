"""The lines of a PDF that was drawn and not scanned, which give its traces exactly."""

import ctypes
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pypdfium2 as pdfium

from ..digitiser.canvas import mapped
from ..digitiser.traces import BORDER_STEP, Row, Traces
from .pdf_files import FORM_DEPTH, pdf_document

_MM_A_POINT = 25.4 / 72
_LEAST_POINTS, _MOST_POINTS = 40, 1_500_000
_JOINED, _ON_THE_ROW = 0.05, 2.5  # pixels


def drawn_lines(data: bytes, index: int, size: tuple[int, int]) -> tuple[list[np.ndarray], float]:
    """Return the long lines, in pixels of a picture of the page; and its pixels a millimetre."""
    with pdf_document(data) as document:
        page, pieces, points = document[index], list[np.ndarray](), 0
        (left, bottom, right, top), turns = page.get_bbox(), page.get_rotation() // 90
        for path in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_PATH], FORM_DEPTH):
            if (points := points + pdfium.raw.FPDFPath_CountSegments(path)) > _MOST_POINTS:
                return [], 1
            pieces += _pieces(path)
        scale = size[0] / (page.get_width() * _MM_A_POINT)
    lines: list[list[np.ndarray]] = []
    for piece in pieces:
        x, y = ((piece - (left, top)) / (right - left, bottom - top)).T
        for _ in range(turns):
            x, y = 1 - y, x
        piece = np.column_stack([x, y]) * size - 0.5
        # Some programs draw each step of a trace as a line of its own.
        if lines and np.abs(lines[-1][-1][-1] - piece[0]).max() < _JOINED:
            lines[-1].append(piece[1:])
        else:
            lines.append([piece])
    return [line for parts in lines if len(line := np.vstack(parts)) >= _LEAST_POINTS], scale


def _pieces(path: pdfium.PdfObject) -> Iterator[np.ndarray]:
    raw, x, y = pdfium.raw, ctypes.c_float(), ctypes.c_float()
    points, starts = [], []
    for number in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, number)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        starts += (
            [number] if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO else []
        )
        points.append((x.value, y.value))
    placed, holder = np.reshape(points, (-1, 2)), path
    while holder is not None:
        a, b, c, d, e, f = holder.get_matrix().get()
        placed, holder = placed @ np.array([(a, b), (c, d)]) + (e, f), holder.container
    return (piece for piece in np.split(placed, starts[1:]) if len(piece) > 1)


def made_exact(lines: list[np.ndarray], pixels_per_mm: float, traces: Traces) -> Traces:
    """Put the lines in place of the rows that they lie on, if they cover them all."""
    to_canvas = np.linalg.inv(traces.canvas.to_picture)
    by_row = [list[np.ndarray]() for _ in traces.rows]
    for line in lines:
        x, y = mapped(to_canvas, line).T
        if np.diff(x).min() < -0.5 or np.ptp(x) < 15 * traces.pixels_per_mm:
            continue
        misses = [
            np.median(np.abs(np.interp(row.x[is_in], x, y) - row.y[is_in]))
            if (is_in := (row.x >= x[0]) & (row.x <= x[-1])).any()
            else np.inf
            for row in traces.rows
        ]
        if min(misses) < _ON_THE_ROW:
            by_row[int(np.argmin(misses))].append(np.vstack([x, y]))
    if any(
        sum(np.ptp(line[0]) for line in own) < 0.9 * np.ptp(row.x)
        for own, row in zip(by_row, traces.rows, strict=True)
    ):
        return traces
    # The page's own millimetres are exact, unless it was shrunk to fit.
    scale = pixels_per_mm * traces.canvas.zoom
    scale = scale if abs(scale / traces.pixels_per_mm - 1) < 0.004 else traces.pixels_per_mm
    joined = [np.hstack(sorted(own, key=lambda line: line[0, 0])) for own in by_row]
    found_start = np.median([np.interp(0, row.across, row.x) for row in traces.rows])
    start, stop = (np.median([x[end] for x, _ in joined]) for end in (0, -1))
    # A line may begin or end with the calibration pulse.
    start = start if abs(start - found_start) < 1.5 * scale else found_start
    length = (stop - start) / scale + BORDER_STEP / 2  # the last sample's own time
    rows = [
        Row(
            x,
            y,
            np.maximum.accumulate(x - start) / scale,
            -y / scale,
            np.zeros(len(x)),
            np.empty(0),
        )
        for x, y in joined
    ]
    borders = traces.borders.copy()
    for own in by_row:  # where a line begins, a lead does
        places = np.rint([(line[0, 0] - start) / scale / BORDER_STEP for line in own]).astype(int)
        borders[places.clip(0, len(borders) - 1)] += 10
    length = length if abs(length - traces.length) < 3 else traces.length
    return replace(traces, rows=rows, length=length, borders=borders, is_exact=True)
