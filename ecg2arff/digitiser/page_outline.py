"""The four edges of a photographed sheet, which straighten it where no grid does."""

from dataclasses import replace

import cv2
import numpy as np

from ..sheets.trace.area import Area

_SEARCH_SIZE, _LEAST_SHARE, _STEP = 500, 0.2, 6


def page_outline(grey: np.ndarray) -> Area | None:
    """Return the page, if all of it lies on something darker."""
    zoom = _SEARCH_SIZE / max(grey.shape)
    small = cv2.morphologyEx(
        cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA),
        cv2.MORPH_CLOSE,
        np.ones((5, 5), np.uint8),
    )
    edges = cv2.dilate(cv2.Canny(small, 20, 60), np.ones((2, 2), np.uint8))
    outlines, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    hull = max(map(cv2.convexHull, outlines), key=cv2.contourArea)
    corners = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True)[:, 0]
    if len(corners) != 4 or cv2.contourArea(corners) < _LEAST_SHARE * small.size:
        return None
    middle = corners - corners.mean(axis=0)
    corners = (corners[np.argsort(np.arctan2(middle[:, 1], middle[:, 0]))] + 0.5) / zoom
    sides = [_side(grey, corners[at], corners[(at + 1) % 4], _STEP / zoom) for at in range(4)]
    meetings = np.cross(np.roll(sides, 1, axis=0), sides)
    exact = meetings[:, :2] / meetings[:, 2:]
    if not np.abs(exact - corners).max() < 2 * _STEP / zoom:
        return None
    lengths = np.linalg.norm(exact - np.roll(exact, -1, axis=0), axis=1)
    return replace(
        Area.between(exact + 0.5, *grey.shape),
        aspect=float(lengths[::2].sum() / lengths[1::2].sum()),
    )


def _side(grey: np.ndarray, start: np.ndarray, stop: np.ndarray, reach: float) -> np.ndarray:
    """Return the line along which it grows lighter most steeply, inwards."""
    along, steps = stop - start, np.arange(-reach, reach, 0.5)
    inwards = np.array([-along[1], along[0]]) / np.linalg.norm(along)
    bases = start + np.linspace(0.08, 0.92, 60)[:, None] * along
    probes = (bases[:, None] + steps[:, None] * inwards).astype(np.float32)
    rises = np.gradient(
        cv2.blur(cv2.remap(grey, probes, None, cv2.INTER_LINEAR).astype(np.float32), (5, 1)), axis=1
    )
    points = bases + steps[rises.argmax(axis=1), None] * inwards
    dx, dy, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0, 0.01, 0.01).ravel()
    return np.cross([x, y, 1.0], [x + dx, y + dy, 1.0])
